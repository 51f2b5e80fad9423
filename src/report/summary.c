// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* A result in labelled lines of prose. */
#include <inttypes.h>
#include <string.h>

#include "cm/timers.h"
#include "judge/capture.h"
#include "report/capture_summary.h"
#include "report/leaks.h"
#include "report/summary.h"
#include "result/plan_codec.h"

#define DEVICES_SHOWN 3

#define ADD(line, ...) LINE_APPEND(*(line), __VA_ARGS__)
/* Adds an item to a list. */
#define ITEM(line, ...) (ADD(line, "%s", (line)->text[0] ? ", " : ""), ADD(line, __VA_ARGS__))

static void say(const struct summary_sink *sink, const char *label, struct line *line)
{
	if (line->text[0])
		sink->line(sink->context, label, line->text);
	line->text[0] = '\0';
}

struct words summary_us(uint64_t us)
{
	return units_time(real_of(us) / 1e6);
}

struct words summary_number(double value)
{
	return isnan(value) ? words_format("-") : words_format("%.0f", value);
}

struct words summary_count(uint64_t count)
{
	return summary_number(real_of(count));
}

static struct words ms_range(double least, double most)
{
	const struct words low = summary_number(least), high = summary_number(most);

	return strcmp(low.text, high.text) == 0 ? words_format("%s ms", low.text) :
						  words_format("%s-%s ms", low.text, high.text);
}

static struct words predicted(double least_ms, double most_ms)
{
	return isnan(least_ms) ? words_format("no prediction") :
				 words_format("predicted %s", ms_range(least_ms, most_ms).text);
}

struct line summary_headline(const struct result *result)
{
	static const char *const verdicts[] = { "FAIL", "PASS", "INTERRUPTED" };
	struct line line = { "" }, ungated = { "" };

	ADD(&line, "%s: %" PRIu64 " of %" PRIu64 " connections ok, %" PRIu64 " up at once",
	    capture_decides_nothing(result) ? "CANNOT TELL" : verdicts[result->verdict],
	    result->outcomes[OUTCOME_OK], result_planned(result), result->peak_established);
	for (int outcome = 0; outcome < OUTCOME_COUNT; outcome++)
		if (result->ungated >> outcome & 1)
			ITEM(&ungated, "%" PRIu64 " %s", result->outcomes[outcome],
			     outcome_names[outcome]);
	if (result->ungated)
		ADD(&line, "; no gate covers %s", ungated.text);
	EACH(unjudged, result->unjudged)
		ADD(&line, "; %s", unjudged->text);
	if (result->warnings.count)
		ADD(&line, "; %zu warning%s", result->warnings.count,
		    result->warnings.count == 1 ? "" : "s");
	return line;
}

static void add_pace(struct line *line, const char *phase, double rate, const char *shape,
		     uint64_t window)
{
	ITEM(line, "%s", phase);
	if (rate > 0)
		ADD(line, " at %g/s%s%s", rate, *shape ? " " : "", shape);
	if (or_default(window, 0))
		ADD(line, " window %" PRIu64, window);
	else if (rate == 0)
		ADD(line, " unpaced");
}

/* Each of the options that is in use, with its value. */
static void add_options(struct line *line, const struct plan *plan, const char *const *names)
{
	for (; *names; names++) {
		const struct option_row *row = option_find(plan_options, *names);
		const void *value = (const char *)plan + row->at;
		char text[OPTION_TEXT_SIZE];

		if (!option_get(row, plan, text))
			continue;
		if (row->kind == OPTION_FLAG && *(const bool *)value)
			ITEM(line, "%s", *names);
		else if (row->kind == OPTION_TIME && *(const uint64_t *)value)
			ITEM(line, "%s %s", *names, units_ns(*(const uint64_t *)value).text);
		else if (row->kind != OPTION_FLAG && row->kind != OPTION_TIME)
			ITEM(line, "%s %s", *names, text);
	}
}

/* Without a rate or more workers, the pacing is only the two windows. */
static bool has_only_windows(const struct plan *plan)
{
	return plan->rate == 0 && plan->disconnect_rate == 0 && plan->workers == 1 &&
	       or_default(plan->window, 0) && or_default(plan->disconnect_window, 0);
}

static void say_plan(const struct plan *plan, bool full, const struct summary_sink *sink)
{
	static const char *const shape[] = { "closer",	  "hold",	"lifetime",   "duration",
					     "linger",	  "deadline",	"bare",	      "managed_qp",
					     "no_qp",	  "srq",	"trace",      "no_listener",
					     "shrink_cq", "cm_timeout", "cm_retries", NULL };
	static const char *const faults[] = { "drop",	"repeat",  "delay",	"abort",
					      "reject", "bad_key", "stale_qpn", NULL };
	char arrivals[OPTION_TEXT_SIZE];
	struct line line = { "" };

	ITEM(&line, "%s connections", summary_count(plan->connections).text);
	if (or_default(plan->rounds, 1) > 1)
		ITEM(&line, "%" PRIu64 " rounds", plan->rounds);
	if (or_default(plan->messages, 0))
		ITEM(&line, "%" PRIu64 " x %" PRIu64 " B each way", plan->messages, plan->size);
	add_options(&line, plan, shape);
	say(sink, "plan", &line);
	option_get(option_find(plan_options, "arrivals"), plan, arrivals);
	add_pace(&line, "connect", plan->rate, arrivals, plan->window);
	add_pace(&line, "disconnect", plan->disconnect_rate, "", plan->disconnect_window);
	if (plan->workers > 1)
		ITEM(&line, "%" PRIu64 " workers", plan->workers);
	if (plan->arrivals.shape == ARRIVALS_POISSON)
		ITEM(&line, "seed %s", summary_count(plan->seed).text);
	if (!full && has_only_windows(plan))
		line.text[0] = '\0';
	say(sink, "pacing", &line);
	add_options(&line, plan, faults);
	say(sink, "faults", &line);
}

void summary_plan(const struct plan *plan, const struct summary_sink *sink)
{
	say_plan(plan, true, sink);
}

struct words summary_lid_and_pkey(const struct device_facts *device)
{
	if (device->lid == UNSET || device->pkey == UNSET)
		return words_format("%s", "");
	return words_format(", LID %" PRIu64 ", P_Key %#06x", device->lid, (uint16_t)device->pkey);
}

static void say_devices(const struct result *result, const struct summary_sink *sink)
{
	const bool many = result->devices.count > DEVICES_SHOWN;
	struct line line = { "" };

	for (size_t i = 0; !many && i < result->devices.count; i++) {
		const struct device_facts *device = &result->devices.items[i].facts;

		ADD(&line, "%s %s, %s:%s (%s)%s, ", device->host, device->address, device->name,
		    summary_count(device->port).text, device_kind(device),
		    summary_lid_and_pkey(device).text);
		if (device->mtu != UNSET)
			ADD(&line, "MTU %" PRIu64 ", ", device->mtu);
		if (!engine_traits[device->engine].userspace_cm)
			ADD(&line, "Linux %s", device->kernel);
		else
			ADD(&line, "cmstress's userspace CM");
		say(sink, role_names[result->devices.items[i].role], &line);
	}
	ADD(&line, "%s", result->pattern);
	if (many)
		ITEM(&line, "%zu pairs on %zu ports", result->pairs.count, result->ports.count);
	say(sink, "hosts", &line);
}

static void say_path(const struct result *result, bool full, const struct summary_sink *sink)
{
	const struct end_facts *end =
		&result->ends[result->ends[ROLE_CLIENT].known ? ROLE_CLIENT : ROLE_SERVER];
	struct line line = { "" };

	if (end->known && end->path_pkey != UNSET)
		ITEM(&line, "P_Key %#06x, SL %s", (uint16_t)end->path_pkey,
		     summary_count(end->path_sl).text);
	if (end->known && end->cm_timeout != UNSET && result->plan.cm_timeout == UNSET &&
	    (full || end->cm_timeout != CM_UPSTREAM_TIMEOUT))
		ITEM(&line, "CM response timeout %" PRIu64 " (measured)", end->cm_timeout);
	say(sink, "path", &line);
}

static void add_count(struct line *line, const char *prefix, const char *name, uint64_t count)
{
	if (or_default(count, 0))
		ITEM(line, "%s%s %" PRIu64, prefix, name, count);
}

static void add_counts(struct line *line, const char *prefix, const char *const *names,
		       const uint64_t *counts)
{
	for (size_t i = 0; names[i]; i++)
		add_count(line, prefix, names[i], counts[i]);
}

static void add_phase(struct line *line, const char *name, double seconds, double rate)
{
	if (!isnan(seconds))
		ITEM(line, "%s %s", name, units_time(seconds).text);
	if (!isnan(rate))
		ADD(line, " (%.*f/s)", rate < 10 ? 1 : 0, rate);
}

static void say_times(const struct result *result, const struct summary_sink *sink)
{
	const struct times *lag = &result->steps[STEP_LAG];
	struct line line = { "" };

	add_phase(&line, "connect", result->seconds.connect, result->rate.connect);
	add_phase(&line, "disconnect", result->seconds.disconnect, result->rate.disconnect);
	add_phase(&line, "total", result->seconds.total, NAN);
	say(sink, "time", &line);
	if (result->plan.rate > 0 && lag->count) {
		ADD(&line, "started %.1f/s of the %g/s asked for; ", result->rate.start,
		    result->plan.rate);
		ADD(&line,
		    lag->max_us > 50000 ? "the client fell behind its schedule by up to %s" :
					  "at most %s behind schedule",
		    summary_us(lag->max_us).text);
	}
	say(sink, "generator", &line);
}

/* Whether adding the plan's seed to the command gives a command that repeats the run. */
static bool command_lacks_seed(const struct result *result)
{
	const char *command = result->command;

	/* Each rank of a mesh, and each run of a merge, has a seed of its own. */
	if (result->capture.known || result->merged > 1 || result->pattern[0])
		return false;
	/* A result without attempts may be that of a command that takes no --seed. */
	if (!result->attempts || result->plan.seed == UNSET)
		return false;
	return !strcasestr(command, " --seed ") && !strcasestr(command, " --seed=");
}

static void say_command(const struct result *result, const struct summary_sink *sink)
{
	char text[sizeof(result->command) + sizeof(" --seed 18446744073709551615")];

	if (!result->command[0])
		return;
	text_copy(text, sizeof(text), result->command);
	if (command_lacks_seed(result))
		text_append(text, sizeof(text), " --seed %" PRIu64, result->plan.seed);
	sink->line(sink->context, "command", text);
}

static void say_messages(const struct result *result, const struct summary_sink *sink)
{
	const struct messages *client = &result->messages[ROLE_CLIENT],
			      *server = &result->messages[ROLE_SERVER];
	const uint64_t sent = client->sent, early = result->evidence.data_before_rtu;
	const bool planned = or_default(result->plan.messages, 0) && !result->capture.known;
	struct line line = { "" };

	if (planned && server->sent == sent && client->verified == sent && server->verified == sent)
		ADD(&line, "%" PRIu64 " sent and verified each way", sent);
	else if (planned)
		ADD(&line,
		    "client sent %" PRIu64 " and verified %s; server sent %" PRIu64
		    " and verified %s",
		    sent, summary_count(client->verified).text, server->sent,
		    summary_count(server->verified).text);
	if (early)
		ADD(&line, "%s%" PRIu64 " arrived before their RTU", planned ? "; " : "", early);
	say(sink, "messages", &line);
}

static void say_overview(const struct result *result, bool full, const struct summary_sink *sink)
{
	struct line line = { "" };

	if (result->began_unix_us)
		sink->line(sink->context, "date", units_date(result->began_unix_us, false).text);
	say_command(result, sink);
	say_devices(result, sink);
	say_path(result, full, sink);
	if (result->capture.known)
		summary_capture_contents(&result->capture, sink);
	else
		say_plan(&result->plan, full, sink);
	if (result->merged > 1)
		ADD(&line, "%" PRIu64 " results", result->merged);
	if (result->plans_differ)
		ADD(&line, "; the first plan is shown, and the others differ in:");
	for (size_t i = 0; plan_options[i].name; i++)
		if (result->plans_differ >> i & 1)
			ADD(&line, " %s", plan_key(&plan_options[i]).text);
	say(sink, "merged", &line);
	/* The headline already gives the number that were ok. */
	if (full || result->outcomes[OUTCOME_OK] != result_planned(result))
		add_counts(&line, "", outcome_names, result->outcomes);
	add_count(&line, "", "not started", result->not_started);
	say(sink, "outcomes", &line);
	say_times(result, sink);
	say_messages(result, sink);
}

void summary_overview(const struct result *result, const struct summary_sink *sink)
{
	say_overview(result, true, sink);
}

void summary_brief_overview(const struct result *result, const struct summary_sink *sink)
{
	say_overview(result, false, sink);
}

static void say_retries(const struct result *result, const struct summary_sink *sink)
{
	static const char *const labels[] = { "REQ", "REP", "DREQ" };
	static const char *const sources[] = { [RETRIES_TIMED] = "estimated from timing",
					       [RETRIES_TRACED] = "exact, from tracepoints",
					       [RETRIES_COUNTED] =
						       "exact, counted by the userspace CM",
					       [RETRIES_CAPTURED] = "counted in the capture" };
	struct line line = { "" }, rest = { "" };
	uint64_t unconfirmed = 0;

	if (result->retries.source == RETRIES_UNKNOWN)
		return;
	for (int i = 0; i < RETRIED_COUNT; i++) {
		ITEM(&line, "%s %s", labels[i], summary_count(result->retries.of[i]).text);
		unconfirmed += result->retries.unconfirmed[i];
		if (fabs(result->retries.remainder[i]) > 0)
			ITEM(&rest, "%s %+.0f", labels[i], result->retries.remainder[i]);
	}
	ADD(&line, " (%s)", sources[result->retries.source]);
	if (unconfirmed)
		ADD(&line,
		    "; %" PRIu64
		    " other waits were long enough for a resend, but the ports counted none",
		    unconfirmed);
	if (rest.text[0])
		ADD(&line, "; the port counters differ by %s", rest.text);
	else if (result->all_ports.known && !unconfirmed)
		ADD(&line, "; the port counters agree");
	if (or_default(result->ends[ROLE_CLIENT].trace_lost, 0) ||
	    or_default(result->ends[ROLE_SERVER].trace_lost, 0))
		ADD(&line,
		    "; trace events were lost, so only %" PRIu64 " attempts have exact counts",
		    result->retries.traced);
	say(sink, "retries", &line);
}

/* A capture has no plan to predict from, and a gap in it may hide a resend. */
static struct line captured_resends(const char *label, const struct resends *resends)
{
	struct line line = line_format(
		"%s after %s, %s", label, ms_range(resends->min_ms, resends->max_ms).text,
		resends->most_retries == 1 ?
			"once" :
			words_format("up to %s times", summary_number(resends->most_retries).text)
				.text);

	if (resends->retry_limit > 0)
		ADD(&line, "; retry limit %s", summary_number(resends->retry_limit).text);
	return line;
}

static void say_resends(const struct result *result, const struct summary_sink *sink)
{
	static const char *const labels[] = { "REQ", "REP", "client DREQ", "server DREQ" };
	struct line line = { "" };

	for (int i = 0; i < RESENDER_COUNT; i++) {
		const struct resends *resends = &result->resends[i];

		if (isnan(resends->min_ms))
			continue;
		if (result->capture.known) {
			sink->line(sink->context, "resent",
				   captured_resends(labels[i], resends).text);
			continue;
		}
		ADD(&line,
		    "%s every %s (%s), up to %s times; retry limit %s (predicted %" PRIu64 ")",
		    labels[i], ms_range(resends->min_ms, resends->max_ms).text,
		    predicted(resends->predicted_min_ms, resends->predicted_max_ms).text,
		    summary_number(resends->most_retries).text,
		    summary_number(resends->retry_limit).text, result->plan.cm_retries);
		if (or_default(resends->early, 0) || or_default(resends->late, 0))
			ADD(&line, "; early on %s connections, late on %s",
			    summary_count(resends->early).text, summary_count(resends->late).text);
		say(sink, "resent", &line);
	}
	if (or_default(result->repeated_dreqs.received, 0))
		ADD(&line,
		    "%" PRIu64 " repeated DREQs arrived: %s answered from timewait, %s answered "
		    "statelessly, %s not answered",
		    result->repeated_dreqs.received,
		    summary_count(result->repeated_dreqs.from_timewait).text,
		    summary_count(result->repeated_dreqs.stateless).text,
		    summary_number(result->repeated_dreqs.unanswered).text);
	say(sink, "answers", &line);
	if (result->plan.closer == CLOSER_BOTH)
		ADD(&line, "%s pairs of DREQs, according to %s",
		    summary_number(result->crossed).text,
		    result->retries.source == RETRIES_TRACED  ? "the trace" :
		    result->retries.source == RETRIES_COUNTED ? "the userspace CM" :
								"the port counters");
	say(sink, "crossed", &line);
	add_counts(&line, "", fault_message_names, result->dropped);
	say(sink, "dropped", &line);
	for (enum cm_message message = 0; message < FAULT_MESSAGE_COUNT; message++)
		add_count(&line, "", fault_message_names[message],
			  result_repeated(result, message));
	say(sink, "repeated", &line);
}

static void say_timewait(const struct result *result, const struct summary_sink *sink)
{
	struct line line = { "" };

	if (result->timewait.status != TIMEWAIT_CHECKED)
		sink->line(sink->context, "timewait",
			   timewait_status_names[result->timewait.status]);
	for (enum role role = 0; role < ROLE_COUNT; role++) {
		const struct timewait *end = &result->timewait.at[role];

		if (end->lengths.count || end->untimed || or_default(end->missing, 0))
			ADD(&line, "%s %s (%s): %s early, %s late, %s missing", role_names[role],
			    ms_range(real_of(end->lengths.min_us) / 1e3,
				     real_of(end->lengths.max_us) / 1e3)
				    .text,
			    predicted(end->predicted_min_ms, end->predicted_max_ms).text,
			    summary_count(end->early).text, summary_count(end->late).text,
			    summary_count(end->missing).text);
		if (end->untimed)
			ADD(&line,
			    "; %" PRIu64 " of %" PRIu64
			    " not timed, because cmstress read their events late%s",
			    end->untimed, end->untimed + end->lengths.count,
			    result->plan.bare && role == ROLE_SERVER ?
				    " or they were too long to wait for" :
				    "");
		say(sink, "timewait", &line);
	}
}

static void say_timers(const struct result *result, bool full, const struct summary_sink *sink)
{
	const struct end_facts *client = &result->ends[ROLE_CLIENT];
	const enum answer moved = result->ack_timeout_moved_cm_timers;
	struct line line = { "" };

	if (!full && result->plan.ack_timeout == UNSET && result->plan.packet_lifetime == UNSET)
		return;
	if (client->qp_timeout != UNSET)
		ITEM(&line, "QP ACK timeout read back as %" PRIu64 " (%s)", client->qp_timeout,
		     client->qp_timeout ?
			     units_time(cm_spec_seconds(min_u64(client->qp_timeout, 255))).text :
			     "infinite");
	if (client->packet_lifetime != UNSET)
		ITEM(&line, "packet lifetime %" PRIu64, client->packet_lifetime);
	if (moved != ANSWER_UNKNOWN)
		ADD(&line, "; -a %s changed %s", summary_count(result->plan.ack_timeout).text,
		    moved == ANSWER_YES ? "the CM's timers as well as the QP's" :
					  "only the QP's timer, not the CM's");
	say(sink, "timers", &line);
}

static void say_qp_checks(const struct result *result, const struct summary_sink *sink)
{
	const struct qp_checks *checks = &result->qp_checks;
	struct line line = { "" };

	if (!checks->checked)
		return;
	ITEM(&line, "attributes of %" PRIu64 " checked (%" PRIu64 " at both ends)", checks->checked,
	     checks->at_both_ends);
	ITEM(&line, "%" PRIu64 " wrong", checks->wrong);
	say(sink, "QPs", &line);
}

static void add_named_counts(struct line *line, const char *prefix,
			     const struct named_counts *counts)
{
	for (size_t i = 0; i < counts->count; i++)
		add_count(line, prefix, counts->list[i].name, counts->list[i].count);
}

static void say_driver_waits(const struct result *result, const struct summary_sink *sink)
{
	const double working =
		fmax(result->seconds.connect, 0) + fmax(result->seconds.disconnect, 0);
	const enum role role =
		or_default(result->ends[ROLE_SERVER].driver_wait_us, 0) >
				or_default(result->ends[ROLE_CLIENT].driver_wait_us, 0) ?
			ROLE_SERVER :
			ROLE_CLIENT;
	const double waited = real_of(result->ends[role].driver_wait_us) / 1e6;
	struct line line = { "" };

	if (result->plan.workers == 1 && plan_has_qps(&result->plan) &&
	    waited > fmax(working / 2, 0.1))
		ADD(&line,
		    "the %s slept for %s inside driver calls, as happens when an adapter waits for "
		    "its firmware. Use --workers auto to overlap those calls",
		    result_end_name(result, role).text, units_time(waited).text);
	say(sink, "suggestion", &line);
}

/* What cmstress itself cost. A brief report has this only if it may have limited the run. */
static void say_overhead(const struct result *result, bool full, const struct summary_sink *sink)
{
	const double busy_seconds = real_of(result->ends[ROLE_CLIENT].cpu_us) / 1e6;
	const bool short_of_cpu =
		result->seconds.total > 1 && result->merged == 1 &&
		busy_seconds > 0.9 * result->seconds.total * (double)result->plan.workers;
	struct line line = { "" };

	if (!full && !short_of_cpu)
		return;
	for (enum role role = 0; role < ROLE_COUNT; role++) {
		const struct end_facts *end = &result->ends[role];

		if (end->known)
			ADD(&line, "%sthe %s used %s of CPU, and its longest stall was %s",
			    line.text[0] ? "; " : "", role_names[role],
			    summary_us(end->cpu_us).text, summary_us(end->longest_stall_us).text);
	}
	if (short_of_cpu)
		ADD(&line, "; the client was short of CPU, which may have limited the rate");
	say(sink, "overhead", &line);
}

/* Resources that did leak are listed by say_unexpected(). */
static void say_leaks(const struct result *result, const struct summary_sink *sink)
{
	struct line line = leaks_kernel_memory(result);

	if ((result->ends[ROLE_CLIENT].known || result->ends[ROLE_SERVER].known) &&
	    !or_default(result->leaked, 0))
		sink->line(sink->context, "resources", leaks_audit_words(result).text);
	say(sink, "memory", &line);
}

static void say_unexpected(const struct result *result, const struct summary_sink *sink)
{
	struct line line = { "" };

	for (enum role role = 0; role < ROLE_COUNT; role++) {
		const struct end_facts *end = &result->ends[role];
		const struct words prefix = words_format("%s ", role_names[role]);

		add_named_counts(&line, prefix.text, &end->strays);
		add_named_counts(&line, prefix.text, &end->async_events);
		add_named_counts(&line, words_format("%signored ", prefix.text).text,
				 &end->ignored);
		add_counts(&line, words_format("%sleaked ", prefix.text).text, resource_names,
			   end->leaked);
		add_count(&line, "", "repeated requests for the same attempt",
			  end->repeated_requests);
		add_count(&line, "", "refused requests that were not from this run",
			  end->foreign_requests);
	}
	say(sink, "unexpected", &line);
}

static void say_kernel_logs(const struct result *result, const struct summary_sink *sink)
{
	struct line line = { "" };

	for (enum role role = 0; role < ROLE_COUNT; role++) {
		const struct kernel_log *log = &result->ends[role].kernel_log;

		if (!result->ends[role].known)
			continue;
		ITEM(&line, "%s ", role_names[role]);
		if (!log->read)
			ADD(&line, "not read");
		else if (log->count)
			ADD(&line, "%zu report%s", log->count, log->count == 1 ? "" : "s");
		else
			ADD(&line, "clean");
		if (log->read && log->missed[0])
			ADD(&line, " in the part that was read");
		if (log->missed[0])
			ADD(&line, " (%s)", log->missed);
	}
	say(sink, "kernel log", &line);
}

void summary_failure(const struct failure *failure, char *line, size_t size)
{
	const struct attempt *first = &failure->first;
	const char *phase = phase_names[first->phase], *data = first->peer_private_data;

	line[0] = '\0';
	text_append(line, size, "%" PRIu64 " %s%s%s, first #%" PRIu64 ". %s%s%s", failure->count,
		    outcome_names[first->outcome], phase ? " in " : "", phase ? phase : "",
		    first->number, first->detail, *data ? "; private data " : "", data);
}

struct words summary_slowness(const struct attempt *attempt)
{
	return words_format("connect %s, disconnect %s",
			    summary_us(attempt->step_us[STEP_CONNECT]).text,
			    summary_us(attempt->step_us[STEP_DISCONNECT]).text);
}

struct line summary_identifiers(const struct attempt *attempt)
{
	struct line line = { "" };

	if (attempt->zero_unix_us != UNSET)
		ITEM(&line, "time 0 is %s", units_date(attempt->zero_unix_us, true).text);
	for (enum role role = 0; role < ROLE_COUNT; role++)
		if (attempt->zero_uptime_us[role] != UNSET)
			ITEM(&line, "[%.3f] in the %s's dmesg",
			     (double)attempt->zero_uptime_us[role] / 1e6, role_names[role]);
	for (enum role role = 0; role < ROLE_COUNT; role++) {
		if (attempt->qpn[role] != UNSET)
			ITEM(&line, "%s QPN 0x%06" PRIx64, role_names[role], attempt->qpn[role]);
		if (attempt->comm_id[role] != UNSET)
			ITEM(&line, "%s comm ID 0x%08" PRIx64, role_names[role],
			     attempt->comm_id[role]);
	}
	return line;
}

bool summary_leads_group(const struct result *result, const struct attempt *attempt,
			 struct line *others)
{
	others->text[0] = '\0';
	EACH(other, result->failed_attempts) {
		if (other == attempt || !attempts_are_alike(attempt, other))
			continue;
		if (other < attempt)
			return false;
		ITEM(others, "#%" PRIu64, other->number);
	}
	return true;
}

static void say_details(const struct result *result, bool full, const struct summary_sink *sink)
{
	struct line line = { "" };

	/* Retries, resends and timers belong to the InfiniBand CM, so iWARP has none. */
	if (result->capture.known) {
		say_retries(result, sink);
		say_resends(result, sink);
		summary_capture_details(&result->capture, sink);
	} else if (!result_is_on(result, TRANSPORT_IWARP)) {
		say_retries(result, sink);
		say_resends(result, sink);
		say_timewait(result, sink);
		say_timers(result, full, sink);
	}
	say_qp_checks(result, sink);
	say_kernel_logs(result, sink);
	say_overhead(result, full, sink);
	say_leaks(result, sink);
	say_unexpected(result, sink);
	say_driver_waits(result, sink);
	EACH(gate, result->gates) {
		if (!gate->implied)
			ADD(&line, "%s %s: %s", gate->passed ? "pass" : "FAIL", gate->text,
			    gate->observed.text);
		say(sink, "gate", &line);
	}
}

void summary_details(const struct result *result, const struct summary_sink *sink)
{
	say_details(result, true, sink);
}

void summary_brief_details(const struct result *result, const struct summary_sink *sink)
{
	say_details(result, false, sink);
}
