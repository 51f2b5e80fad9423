// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "suite/measure.h"

#include <inttypes.h>
#include <stdlib.h>

#include "cm/timers.h"
#include "host/signals.h"
#include "suite/stage.h"

/* How long any one timer is watched. */
#define LONGEST_WATCH (40 * SECOND)
#define LONGEST_DESTROY (2 * SECOND)
#define MOST_TRIES 3
#define ROW "%3s %9s | %9s %7s | %8s %7s | %8s | %8s %s\n"

enum timer { TIMER_REP, TIMER_DREQ, TIMER_TIMEWAIT, TIMER_COUNT };

/* One timer with one exponent. What was not seen is UNSET. */
struct reading {
	enum timer timer;
	uint64_t exponent, retries;
	struct script script;
	uint64_t length_ns, resends, destroy_ns;
	bool ran_out; /* the kernel gave up, or timewait ended */
	bool unknown; /* the server could not take part */
	struct line problem;
};

struct survey_of_timers {
	struct reading readings[(CM_MAX_EXPONENT + 1) * TIMER_COUNT];
	struct act acts[(CM_MAX_EXPONENT + 1) * TIMER_COUNT];
	size_t count;
};

static const char *const timer_names[] = { "REP", "DREQ", "timewait" };

/* The longest that the kernel's timer wheel can make of @ns, with time to hear of it. */
static uint64_t with_slack(uint64_t ns)
{
	return cm_late_after_ns(ns) + SECOND;
}

/* As many resends as can be awaited, up to the field's 15. */
static uint64_t retries_for(uint64_t exponent)
{
	uint64_t retries = cm_largest(CM_RETRIES);

	while (retries > 1 &&
	       with_slack(cm_give_up_ns(cm_kernel_ns(exponent), retries)) > LONGEST_WATCH)
		retries--;
	return retries;
}

static uint64_t whole_length_ns(const struct reading *reading)
{
	const uint64_t nominal_ns = cm_kernel_ns(reading->exponent);

	return reading->timer == TIMER_TIMEWAIT ? nominal_ns :
						  cm_give_up_ns(nominal_ns, reading->retries);
}

/*
 * A short timer leaves no time for an RTU, so notify stands in for it. That cannot serve for all:
 * a disconnect right after it can leave the REP's timer running, and a destroy then awaits that.
 */
static const char *const *middle_of(const struct reading *reading)
{
	static const char *const rep[] = { "accept", NULL };
	static const char *const hasty_dreq[] = { "accept", "notify", "disconnect", NULL };
	static const char *const dreq[] = { "accept",	  "> REP", "< RTU", "event ESTABLISHED",
					    "disconnect", NULL };
	static const char *const timewait[] = { "accept",     "> REP",
						"< RTU",      "event ESTABLISHED",
						"< DREQ",     "event DISCONNECTED",
						"disconnect", NULL };

	if (reading->timer == TIMER_DREQ)
		return cm_kernel_ns(reading->exponent) < SECOND ? hasty_dreq : dreq;
	return reading->timer == TIMER_REP ? rep : timewait;
}

static int write_script(struct reading *reading, struct error *err)
{
	static const char *const ends[] = { "UNREACHABLE", "DISCONNECTED", "TIMEWAIT_EXIT" };
	const uint64_t watch_ms =
		min_u64(with_slack(whole_length_ns(reading)) + 2 * SECOND, LONGEST_WATCH) / MS;
	const struct words req =
		reading->timer == TIMER_TIMEWAIT ?
			words_format("< REQ ack_timeout=%" PRIu64, reading->exponent) :
			words_format("< REQ timeout=%" PRIu64 " retries=%" PRIu64 " ack_timeout=22",
				     reading->exponent, reading->retries);
	const struct words watch =
		words_format("watch %" PRIu64 "ms until=%s", watch_ms, ends[reading->timer]);
	const char *lines[16] = { "listen", req.text, "event CONNECT_REQUEST" };
	size_t count = 3;

	for (const char *const *middle = middle_of(reading); *middle; middle++)
		lines[count++] = *middle;
	lines[count++] = watch.text;
	lines[count++] = "destroy";
	/* Destroying a handshake that is still under way sends a REJ. */
	lines[count++] = "watch 200ms";
	for (size_t i = 0; i < count; i++)
		if (script_add(&reading->script, i + 1, lines[i], err))
			return -1;
	return 0;
}

/* What a talk saw of the timer. */
struct sighting {
	uint64_t called_ns; /* the call that led to the first packet */
	uint64_t first_ns, last_ns, packets, ended_ns, watched_until_ns, destroy_ns;
};

static struct sighting sight(const struct reading *reading, const struct talk *talk)
{
	static const enum cm_message messages[] = { CM_REP, CM_DREQ, CM_DREP };
	static const enum conn_event_type ends[] = { EVENT_UNREACHABLE, EVENT_DISCONNECTED,
						     EVENT_TIMEWAIT_EXIT };
	const enum verb verb = reading->timer == TIMER_REP ? VERB_ACCEPT : VERB_DISCONNECT;
	struct sighting seen = { .destroy_ns = UNSET };

	EACH(entry, talk->entries) {
		if (entry->kind == ENTRY_CALL && entry->verb == verb)
			seen.called_ns = entry->at_ns;
		if (entry->kind == ENTRY_CALL && entry->verb == VERB_DESTROY && !entry->open) {
			seen.watched_until_ns = entry->at_ns;
			seen.destroy_ns = entry->notice.took_us * US;
		}
		if (entry->kind == ENTRY_EVENT && entry->notice.event == ends[reading->timer])
			seen.ended_ns = entry->at_ns;
		if (entry->kind != ENTRY_HEARD || entry->mad.message != messages[reading->timer])
			continue;
		if (!seen.packets++)
			seen.first_ns = entry->at_ns;
		seen.last_ns = entry->at_ns;
	}
	return seen;
}

#define PROBLEM(reading, ...) \
	text_append((reading)->problem.text, sizeof((reading)->problem.text), __VA_ARGS__)

/* Early counts from before the call, and late from the first packet, so no delay of ours can cause either. */
static void judge_times(struct reading *reading, const struct talk *talk,
			const struct sighting *seen)
{
	const uint64_t nominal_ns = cm_kernel_ns(reading->exponent);
	const uint64_t rings = reading->timer == TIMER_TIMEWAIT ?
				       reading->ran_out :
				       reading->resends + reading->ran_out;
	const uint64_t last_ring_ns = reading->ran_out ? seen->ended_ns : seen->last_ns;
	/* A timer cannot be shorter than two ticks of the slowest kernel clock. */
	const uint64_t floor_ns = max_u64(nominal_ns, CM_EARLY_TOLERANCE);
	const uint64_t waited_ns = seen->watched_until_ns - seen->last_ns;

	if (rings)
		reading->length_ns = (last_ring_ns - min_u64(last_ring_ns, seen->first_ns)) / rings;
	if (rings && last_ring_ns + CM_EARLY_TOLERANCE + rings * nominal_ns / 16 <
			     seen->called_ns + rings * nominal_ns)
		PROBLEM(reading, "ran out after %s, which is early",
			units_ns(reading->length_ns).text);
	else if (rings &&
		 last_ring_ns > seen->first_ns + talk_latest_ns(talk, rings * (floor_ns +
									       CM_EARLY_TOLERANCE)))
		PROBLEM(reading, "ran out after %s, which is late",
			units_ns(reading->length_ns).text);
	else if (!reading->ran_out && waited_ns > talk_latest_ns(talk, floor_ns))
		PROBLEM(reading, "had not run out after %s", units_ns(waited_ns).text);
}

static void judge(struct reading *reading, const struct talk *talk)
{
	const struct sighting seen = sight(reading, talk);

	reading->problem.text[0] = '\0';
	reading->length_ns = reading->resends = UNSET;
	reading->destroy_ns = seen.destroy_ns;
	reading->ran_out = seen.ended_ns;
	if (talk->verdict == TALK_CANNOT_RUN) {
		PROBLEM(reading, "cannot be measured: %s", talk->observed);
	} else if (talk->verdict != TALK_PASSED) {
		PROBLEM(reading, "could not be measured: expected %s, observed %s", talk->expected,
			talk->observed);
	} else if (!seen.packets) {
		PROBLEM(reading, "never began: no packet came");
	} else {
		reading->resends = seen.packets - 1;
		judge_times(reading, talk, &seen);
	}
	if (reading->problem.text[0])
		return;
	if (reading->timer != TIMER_TIMEWAIT &&
	    (reading->ran_out ? reading->resends != reading->retries :
				reading->resends > reading->retries))
		PROBLEM(reading, "was resent %" PRIu64 " times, not %" PRIu64, reading->resends,
			reading->retries);
	else if (seen.destroy_ns > LONGEST_DESTROY)
		PROBLEM(reading, "held up rdma_destroy_id() for %s",
			units_ns(seen.destroy_ns).text);
}

/* A lost packet or a busy host can spoil one try, and a fault spoils them all. */
static bool on_tried(void *context, struct act *act)
{
	struct survey_of_timers *survey = context;
	struct reading *reading = &survey->readings[act - survey->acts];

	judge(reading, &act->talk);
	reading->unknown = act->talk.verdict == TALK_CANNOT_RUN;
	return reading->problem.text[0] && act->tries < MOST_TRIES &&
	       act->talk.verdict != TALK_STUCK;
}

static struct words length_text(const struct reading *reading)
{
	if (reading->length_ns != UNSET)
		return units_ns(reading->length_ns);
	return words_format(reading->resends == UNSET ? "-" : "pending");
}

static struct words resends_text(const struct reading *reading)
{
	if (reading->resends == UNSET)
		return words_format("-");
	if (!reading->ran_out)
		return words_format("%" PRIu64, reading->resends);
	return words_format("%" PRIu64 "/%" PRIu64, reading->resends, reading->retries);
}

static void put_row(FILE *out, const struct reading *of, const struct act *acts)
{
	const char *verdict = "ok";
	uint64_t destroy_ns = 0;

	for (enum timer timer = 0; timer < TIMER_COUNT; timer++) {
		destroy_ns = max_u64(destroy_ns, or_default(of[timer].destroy_ns, 0));
		if (!acts[timer].over || of[timer].unknown)
			verdict = "-";
	}
	for (enum timer timer = 0; timer < TIMER_COUNT; timer++)
		if (acts[timer].over && of[timer].problem.text[0] && !of[timer].unknown)
			verdict = "DIFFERS";
	fprintf(out, ROW, words_format("%" PRIu64, of->exponent).text,
		units_ns(cm_kernel_ns(of->exponent)).text, length_text(&of[TIMER_REP]).text,
		resends_text(&of[TIMER_REP]).text, length_text(&of[TIMER_DREQ]).text,
		resends_text(&of[TIMER_DREQ]).text, length_text(&of[TIMER_TIMEWAIT]).text,
		destroy_ns ? units_ns(destroy_ns).text : "-", verdict);
}

static int report(FILE *out, const struct survey_of_timers *survey,
		  const struct device_facts *server)
{
	size_t differing = 0, unknown = 0;

	fprintf(out, "Measured on %s, %s:%" PRIu64 ", Linux %s\n\n", server->host, server->name,
		server->port, server->kernel);
	fprintf(out, ROW, "EXP", "predicted", "REP every", "resends", "DREQ", "resends", "timewait",
		"destroy", "verdict");
	for (size_t i = 0; i < survey->count; i += TIMER_COUNT)
		put_row(out, &survey->readings[i], &survey->acts[i]);
	fprintf(out,
		"\nresends is those seen, of those that the REQ asked for if the kernel gave up.\n"
		"pending means that nothing had come after %s, which is right for a longer\n"
		"timer. destroy is the longest rdma_destroy_id(). No timer is shorter than a\n"
		"tick or two of the kernel's clock.\n\n",
		units_ns(LONGEST_WATCH).text);
	for (size_t i = 0; i < survey->count; i++) {
		const struct reading *reading = &survey->readings[i];

		if (!survey->acts[i].over || reading->unknown)
			unknown++;
		else if (reading->problem.text[0])
			differing++;
		if (survey->acts[i].over && reading->problem.text[0])
			fprintf(out, "%" PRIu64 ": the %s %s\n", reading->exponent,
				timer_names[reading->timer], reading->problem.text);
	}
	fprintf(out, "%zu of %zu timers are as predicted, %zu differ, and %zu were not measured.\n",
		survey->count - differing - unknown, survey->count, differing, unknown);
	if (signals_stop())
		return STATUS_SIGNAL + signals_stop();
	return differing ? STATUS_FAILED : unknown ? STATUS_CANNOT_RUN : STATUS_PASSED;
}

static int prepare(struct survey_of_timers *survey, uint64_t exponents, struct error *err)
{
	for (uint64_t exponent = 0; exponent <= CM_MAX_EXPONENT; exponent++) {
		for (enum timer timer = 0; exponents >> exponent & 1 && timer < TIMER_COUNT;
		     timer++) {
			struct reading *reading = &survey->readings[survey->count];

			*reading = (struct reading){ timer,
						     exponent,
						     retries_for(exponent),
						     .length_ns = UNSET,
						     .resends = UNSET,
						     .destroy_ns = UNSET };
			survey->acts[survey->count++].script = &reading->script;
			if (write_script(reading, err))
				return -1;
		}
	}
	return 0;
}

static int measure(const struct suite_request *request, struct survey_of_timers *survey,
		   struct error *err)
{
	struct programme programme = { .acts = survey->acts,
				       .count = survey->count,
				       .at_once = CALL_MOST_TALKS,
				       .tried = on_tried,
				       .context = survey };
	struct run_request run = request->run;
	struct outputs outputs;
	struct error unwritten;
	int status, failed;

	if (outputs_open(&outputs, request->report, err))
		return -1;
	run.pcap = outputs_pcap(&outputs);
	if (!request->report->quiet)
		fprintf(stderr, "cmstress: measuring, for up to %s if all is well\n",
			units_ns(LONGEST_WATCH).text);
	failed = stage_run(&run, &programme, err);
	if (failed && !programme.began) {
		outputs_discard(&outputs);
		return -1;
	}
	status = report(outputs.text, survey, &programme.server);
	if (outputs_commit(&outputs, failed ? &unwritten : err))
		return -1;
	if (failed && status == STATUS_FAILED)
		err->status = STATUS_FAILED;
	return failed ? -1 : status;
}

int suite_measure(const struct suite_request *request, uint64_t exponents, struct error *err)
{
	struct survey_of_timers *survey = calloc(1, sizeof(*survey));
	int status;

	if (!survey)
		return error_set(err, STATUS_CANNOT_RUN, "out of memory");
	status = prepare(survey, exponents, err) ? -1 : measure(request, survey, err);
	for (size_t i = 0; i < survey->count; i++) {
		talk_free(&survey->acts[i].talk);
		script_free(&survey->readings[i].script);
	}
	free(survey);
	return status;
}
