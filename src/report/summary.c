// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* A result in labelled lines of prose. */
#include <inttypes.h>
#include <string.h>

#include "cm/timers.h"
#include "report/report.h"

#define DEVICES_SHOWN 3

struct line {
	char text[SUMMARY_LINE_SIZE];
};

#define ADD(line, ...) text_append((line)->text, sizeof((line)->text), __VA_ARGS__)
/* Adds an item to a list. */
#define ITEM(line, ...) (ADD(line, "%s", (line)->text[0] ? ", " : ""), ADD(line, __VA_ARGS__))

static void say(const struct summary_sink *sink, const char *label, struct line *line)
{
	if (line->text[0])
		sink->line(sink->context, label, line->text);
	line->text[0] = '\0';
}

struct words summary_us(const json_t *doc, const char *key)
{
	return units_time(doc_number(doc, "%s", key) / 1e6);
}

struct words summary_number(double value)
{
	return isnan(value) ? words_format("-") : words_format("%.0f", value);
}

static struct words count_at(const json_t *doc, const char *key)
{
	return summary_number(doc_number(doc, "%s", key));
}

static struct words ms_range(double least, double most)
{
	const struct words low = summary_number(least), high = summary_number(most);

	return strcmp(low.text, high.text) == 0 ? words_format("%s ms", low.text) :
						  words_format("%s-%s ms", low.text, high.text);
}

static struct words predicted(const json_t *doc)
{
	const double least = doc_number(doc, "predicted_min_ms");

	return isnan(least) ?
		       words_format("no prediction") :
		       words_format("predicted %s",
				    ms_range(least, doc_number(doc, "predicted_max_ms")).text);
}

struct words summary_headline(const json_t *result)
{
	const char *verdict = doc_text(result, "verdict");

	return words_format("%s: %" PRIu64 " of %" PRIu64 " connections ok, %" PRIu64 " up at once",
			    strcmp(verdict, "pass") == 0 ? "PASS" :
			    strcmp(verdict, "fail") == 0 ? "FAIL" :
							   "INTERRUPTED",
			    doc_count(result, "outcomes.ok"),
			    doc_count(result, "attempts") + doc_count(result, "not_started"),
			    doc_count(result, "peak_established"));
}

static void add_pace(struct line *line, const json_t *plan, const char *prefix)
{
	const double rate = doc_number(plan, "%srate", prefix),
		     window = doc_number(plan, "%swindow", prefix);

	ITEM(line, "%s", *prefix ? "disconnect" : "connect");
	if (rate > 0)
		ADD(line, " at %g/s%s%s", rate, *prefix ? "" : " ",
		    *prefix ? "" : doc_text(plan, "arrivals"));
	if (window > 0)
		ADD(line, " window %.0f", window);
	if (!(rate > 0) && !(window > 0))
		ADD(line, " unpaced");
}

void summary_plan(const json_t *plan, const struct summary_sink *sink)
{
	static const char *const times[] = { "hold", "lifetime", "duration", "linger", "deadline" };
	static const char *const flags[] = { "bare", "managed_qp", "no_qp",
					     "srq",  "trace",	   "no_listener" };
	static const char *const faults[] = { "drop",	"delay",   "abort",
					      "reject", "bad_key", "stale_qpn" };
	struct line line = { "" };

	ITEM(&line, "%s connections", count_at(plan, "connections").text);
	if (doc_count(plan, "rounds") > 1)
		ITEM(&line, "%s rounds", count_at(plan, "rounds").text);
	if (doc_count(plan, "messages"))
		ITEM(&line, "%s x %s B each way", count_at(plan, "messages").text,
		     count_at(plan, "size").text);
	ITEM(&line, "closer %s", doc_text(plan, "closer"));
	for (size_t i = 0; i < COUNT_OF(times); i++)
		if (doc_number(plan, "%s", times[i]) > 0)
			ITEM(&line, "%s %s", times[i],
			     units_time(doc_number(plan, "%s", times[i])).text);
	for (size_t i = 0; i < COUNT_OF(flags); i++)
		if (json_is_true(doc_get(plan, "%s", flags[i])))
			ITEM(&line, "%s", flags[i]);
	say(sink, "plan", &line);
	add_pace(&line, plan, "");
	add_pace(&line, plan, "disconnect_");
	if (doc_count(plan, "workers") > 1)
		ITEM(&line, "%s workers", count_at(plan, "workers").text);
	if (strcmp(doc_text(plan, "arrivals"), "poisson") == 0)
		ITEM(&line, "seed %s", count_at(plan, "seed").text);
	say(sink, "pacing", &line);
	for (size_t i = 0; i < COUNT_OF(faults); i++)
		if (*doc_text(plan, "%s", faults[i]))
			ITEM(&line, "%s %s", faults[i], doc_text(plan, "%s", faults[i]));
	say(sink, "faults", &line);
}

static void say_devices(const json_t *result, const struct summary_sink *sink)
{
	const json_t *devices = json_object_get(result, "devices");
	const size_t count = json_array_size(devices);
	struct line line = { "" };

	for (size_t i = 0; i < count && count <= DEVICES_SHOWN; i++) {
		const json_t *device = json_array_get(devices, i);

		ADD(&line, "%s %s, %s:%s (%s%s), Linux %s", doc_text(device, "host"),
		    doc_text(device, "address"), doc_text(device, "name"),
		    count_at(device, "port").text,
		    json_is_true(doc_get(device, "software")) ? "Soft-" : "",
		    doc_text(device, "transport"), doc_text(device, "kernel"));
		say(sink, strcmp(doc_text(device, "role"), "client") == 0 ? "client" : "server",
		    &line);
	}
	if (*doc_text(result, "pattern"))
		ITEM(&line, "%s", doc_text(result, "pattern"));
	if (count > DEVICES_SHOWN)
		ITEM(&line, "%zu pairs on %zu ports", json_array_size(doc_get(result, "peers")),
		     json_array_size(doc_get(result, "ports")));
	say(sink, "hosts", &line);
}

static void add_counts(struct line *line, json_t *counts, const char *prefix)
{
	const char *name;
	json_t *count;

	json_object_foreach(counts, name, count)
		if (json_number_value(count) > 0)
			ITEM(line, "%s%s %.0f", prefix, name, json_number_value(count));
}

static void say_times(const json_t *result, const struct summary_sink *sink)
{
	static const char *const phases[] = { "connect", "disconnect", "total" };
	const double asked = doc_number(result, "plan.rate");
	struct line line = { "" };

	for (size_t i = 0; i < COUNT_OF(phases); i++) {
		const double seconds = doc_number(result, "seconds.%s", phases[i]),
			     rate = doc_number(result, "rate.%s", phases[i]);

		if (!isnan(seconds))
			ITEM(&line, "%s %s", phases[i], units_time(seconds).text);
		if (!isnan(rate))
			ADD(&line, " (%.*f/s)", rate < 10 ? 1 : 0, rate);
	}
	say(sink, "time", &line);
	if (asked > 0 && doc_count(result, "steps.lag.count")) {
		ADD(&line, "started %.1f/s of %g/s; ", doc_number(result, "rate.start"), asked);
		ADD(&line,
		    doc_number(result, "steps.lag.max_us") > 50e3 ?
			    "it fell behind its schedule by up to %s" :
			    "at most %s behind schedule",
		    summary_us(result, "steps.lag.max_us").text);
	}
	say(sink, "generator", &line);
}

void summary_overview(const json_t *result, const struct summary_sink *sink)
{
	struct line line = { "" };
	const char *key;
	json_t *unused;

	say_devices(result, sink);
	summary_plan(json_object_get(result, "plan"), sink);
	if (doc_count(result, "merged") > 1)
		ADD(&line, "%s results", count_at(result, "merged").text);
	if (json_object_size(doc_get(result, "plans_differ")))
		ADD(&line, "; the first plan is shown, and the others differ in:");
	json_object_foreach(doc_get(result, "plans_differ"), key, unused)
		ADD(&line, " %s", key);
	say(sink, "merged", &line);
	add_counts(&line, json_object_get(result, "outcomes"), "");
	if (doc_count(result, "not_started"))
		ITEM(&line, "not started %s", count_at(result, "not_started").text);
	say(sink, "outcomes", &line);
	say_times(result, sink);
	if (doc_count(result, "plan.messages"))
		ADD(&line, "client sent %s and verified %s; server sent %s and verified %s",
		    count_at(result, "messages.sent").text,
		    count_at(result, "messages.verified").text,
		    count_at(result, "server_messages.sent").text,
		    count_at(result, "server_messages.verified").text);
	if (doc_count(result, "evidence.data_before_rtu"))
		ADD(&line, "; data overtook %s RTUs",
		    count_at(result, "evidence.data_before_rtu").text);
	say(sink, "messages", &line);
}

static void say_retries(const json_t *result, const struct summary_sink *sink)
{
	static const char *const labels[] = { "REQ", "REP", "DREQ" };
	const bool exact = strcmp(doc_text(result, "retries.source"), "trace") == 0;
	struct line line = { "" }, rest = { "" };

	for (int i = 0; i < RETRIED_COUNT; i++) {
		const double remainder =
			doc_number(result, "retries.remainder.%s", retried_names[i]);

		ITEM(&line, "%s %s", labels[i],
		     summary_number(doc_number(result, "retries.%s", retried_names[i])).text);
		if (remainder != 0 && !isnan(remainder))
			ITEM(&rest, "%s %+.0f", labels[i], remainder);
	}
	ADD(&line, exact ? " (exact, from tracepoints)" : " (estimated from timing)");
	if (rest.text[0])
		ADD(&line, "; the port counters differ by %s", rest.text);
	else if (json_is_object(doc_get(result, "all_ports")))
		ADD(&line, "; the port counters agree");
	if (doc_count(result, "ends.client.trace_lost") ||
	    doc_count(result, "ends.server.trace_lost"))
		ADD(&line, "; trace events were lost, so only %s attempts have exact counts",
		    count_at(result, "retries.traced").text);
	if (*doc_text(result, "retries.source"))
		say(sink, "retries", &line);
}

static void say_resends(const json_t *result, const struct summary_sink *sink)
{
	static const char *const labels[] = { "REQ", "REP", "client DREQ", "server DREQ" };
	struct line line = { "" };

	for (int i = 0; i < RESENDER_COUNT; i++) {
		const json_t *resends = doc_get(result, "resends.%s", resender_names[i]);

		if (isnan(doc_number(resends, "min_ms")))
			continue;
		ADD(&line, "%s every %s (%s), up to %s times; limit %s (predicted %s)", labels[i],
		    ms_range(doc_number(resends, "min_ms"), doc_number(resends, "max_ms")).text,
		    predicted(resends).text, count_at(resends, "most_retries").text,
		    count_at(resends, "retry_limit").text,
		    count_at(result, "plan.expect_cm_retries").text);
		if (doc_count(resends, "early") || doc_count(resends, "late"))
			ADD(&line, "; early on %s connections, late on %s",
			    count_at(resends, "early").text, count_at(resends, "late").text);
		say(sink, "resent", &line);
	}
	if (doc_count(result, "repeated_dreqs.received"))
		ADD(&line,
		    "%s repeated DREQs arrived: %s answered from timewait, %s statelessly, %s not "
		    "at all",
		    count_at(result, "repeated_dreqs.received").text,
		    count_at(result, "repeated_dreqs.from_timewait").text,
		    count_at(result, "repeated_dreqs.stateless").text,
		    count_at(result, "repeated_dreqs.unanswered").text);
	say(sink, "answers", &line);
	if (strcmp(doc_text(result, "plan.closer"), "both") == 0)
		ADD(&line, "%s pairs of DREQs, by %s", count_at(result, "crossed").text,
		    strcmp(doc_text(result, "retries.source"), "trace") == 0 ? "the trace" :
									       "the port counters");
	say(sink, "crossed", &line);
	add_counts(&line, json_object_get(result, "dropped"), "");
	say(sink, "dropped", &line);
}

static void say_timewait(const json_t *result, const struct summary_sink *sink)
{
	struct line line = { "" };

	if (strcmp(doc_text(result, "timewait.status"), "checked") != 0)
		ADD(&line, "%s", doc_text(result, "timewait.status"));
	for (enum role role = 0; role < ROLE_COUNT; role++) {
		const json_t *end = doc_get(result, "timewait.%s", role_names[role]);

		say(sink, "timewait", &line);
		if (doc_count(end, "count") || doc_count(end, "missing"))
			ADD(&line, "%s %s (%s): %s early, %s late, %s missing", role_names[role],
			    ms_range(doc_number(end, "min_us") / 1e3,
				     doc_number(end, "max_us") / 1e3)
				    .text,
			    predicted(end).text, count_at(end, "early").text,
			    count_at(end, "late").text, count_at(end, "missing").text);
	}
	say(sink, "timewait", &line);
}

static void say_timers(const json_t *result, const struct summary_sink *sink)
{
	const json_t *moved = doc_get(result, "ack_timeout_moved_cm_timers");
	const double qp = doc_number(result, "ends.client.qp_timeout"),
		     path = doc_number(result, "ends.client.packet_lifetime");
	struct line line = { "" };

	if (!isnan(qp))
		ITEM(&line, "QP ACK timeout read back as %.0f (%s)", qp,
		     qp > 0 ? units_time(cm_spec_seconds((uint64_t)fmin(qp, 255))).text :
			      "infinite");
	if (!isnan(path))
		ITEM(&line, "packet lifetime %.0f", path);
	if (json_is_boolean(moved))
		ADD(&line, "; -a %s moved %s", count_at(result, "plan.ack_timeout").text,
		    json_is_true(moved) ? "the CM's timers as well as the QP's" :
					  "only the QP's timer, not the CM's");
	say(sink, "timers", &line);
}

static struct words audit_words(const json_t *result)
{
	if (isnan(doc_number(result, "leaked")))
		return words_format("leaks not audited");
	for (enum role role = 0; role < ROLE_COUNT; role++) {
		const json_t *end = doc_get(result, "ends.%s", role_names[role]);

		if (json_is_object(end) && isnan(doc_number(end, "leaked.cm_ids")))
			return words_format("leaks not audited at the %s", role_names[role]);
	}
	return words_format("no leaks");
}

static void say_own_health(const json_t *result, const struct summary_sink *sink)
{
	const double total_us = doc_number(result, "seconds.total") * 1e6;
	struct line line = { "" }, odd = { "" };

	for (enum role role = 0; role < ROLE_COUNT; role++) {
		const json_t *end = doc_get(result, "ends.%s", role_names[role]);
		const struct words prefix = words_format("%s ", role_names[role]);

		if (json_is_object(end))
			ITEM(&line, "%s CPU %s and longest stall %s", role_names[role],
			     summary_us(end, "cpu_us").text,
			     summary_us(end, "longest_stall_us").text);
		add_counts(&odd, json_object_get(end, "strays"), prefix.text);
		add_counts(&odd, json_object_get(end, "async_events"), prefix.text);
		add_counts(&odd, json_object_get(end, "leaked"),
			   words_format("%sleaked ", prefix.text).text);
		if (doc_count(end, "repeated_requests"))
			ITEM(&odd, "second requests for one attempt %s",
			     count_at(end, "repeated_requests").text);
		if (doc_count(end, "foreign_requests"))
			ITEM(&odd, "requests refused as not this run's %s",
			     count_at(end, "foreign_requests").text);
	}
	if (line.text[0] && !doc_count(result, "leaked"))
		ADD(&line, "; %s", audit_words(result).text);
	if (total_us > 1e6 && doc_count(result, "merged") == 1 &&
	    doc_number(result, "ends.client.cpu_us") >
		    0.9 * total_us * doc_number(result, "plan.workers"))
		ADD(&line, "; the client was short of CPU, so it may have set the pace");
	say(sink, "own cost", &line);
	say(sink, "unexpected", &odd);
}

static void say_gates(const json_t *gates, const struct summary_sink *sink)
{
	struct line line = { "" };

	for (size_t i = 0; i < json_array_size(gates); i++) {
		const json_t *gate = json_array_get(gates, i);

		if (!json_is_true(doc_get(gate, "implied")))
			ADD(&line, "%s %s: %s",
			    json_is_true(doc_get(gate, "passed")) ? "pass" : "FAIL",
			    doc_text(gate, "gate"), doc_text(gate, "observed"));
		say(sink, "gate", &line);
	}
}

void summary_failure(const json_t *group, char *line, size_t size)
{
	const char *phase = doc_text(group, "phase"), *data = doc_text(group, "peer_private_data");

	line[0] = '\0';
	text_append(line, size, "%" PRIu64 " %s%s%s, first #%" PRIu64 ". %s%s%s",
		    doc_count(group, "count"), doc_text(group, "outcome"), *phase ? " in " : "",
		    phase, doc_count(group, "first_attempt"), doc_text(group, "detail"),
		    *data ? "; private data " : "", data);
}

void summary_details(const json_t *result, const struct summary_sink *sink)
{
	say_retries(result, sink);
	say_resends(result, sink);
	say_timewait(result, sink);
	say_timers(result, sink);
	say_own_health(result, sink);
	say_gates(json_object_get(result, "gates"), sink);
}
