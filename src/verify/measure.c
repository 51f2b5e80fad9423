// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "verify/measure.h"

#include <inttypes.h>
#include <stdlib.h>

#include "base/memory.h"
#include "cm/timers.h"
#include "os/system.h"
#include "verify/readings.h"

#define LONGEST_DESTROY (2 * SECOND)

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
	static const char *const dreq_by_notify[] = { "accept", "notify", "disconnect", NULL };
	static const char *const dreq[] = { "accept",	  "> REP", "< RTU", "event ESTABLISHED",
					    "disconnect", NULL };
	static const char *const timewait[] = { "accept",     "> REP",
						"< RTU",      "event ESTABLISHED",
						"< DREQ",     "event DISCONNECTED",
						"disconnect", NULL };

	if (reading->timer == TIMER_DREQ)
		return cm_kernel_ns(reading->exponent) < SECOND ? dreq_by_notify : dreq;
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
	/* The event can overtake the last packet. */
	lines[count++] = "watch 200ms";
	lines[count++] = "destroy";
	/* Destroying a handshake that is still under way sends a REJ. */
	lines[count++] = "watch 200ms";
	for (size_t i = 0; i < count; i++)
		if (script_add(&reading->script, i + 1, lines[i], err))
			return -1;
	EACH(statement, reading->script.statements)
		statement->may_not_come = statement->kind == STATEMENT_WATCH;
	return 0;
}

/* What a talk saw of the timer. */
struct observation {
	uint64_t called_ns; /* the call that led to the first packet */
	uint64_t first_ns, last_ns, packets, ended_ns, watched_until_ns, destroy_ns;
};

static struct observation observe(const struct reading *reading, const struct script_run *run)
{
	static const enum cm_message messages[] = { CM_REP, CM_DREQ, CM_DREP };
	static const enum conn_event_type ends[] = { EVENT_UNREACHABLE, EVENT_DISCONNECTED,
						     EVENT_TIMEWAIT_EXIT };
	const enum agent_op op = reading->timer == TIMER_REP ? AGENT_ACCEPT : AGENT_DISCONNECT;
	struct observation seen = { .destroy_ns = UNSET };

	EACH(entry, run->entries) {
		if (entry->kind == ENTRY_CALL && entry->op == op)
			seen.called_ns = entry->at_ns;
		if (entry->kind == ENTRY_CALL && entry->op == AGENT_DESTROY && !entry->open) {
			seen.watched_until_ns = entry->at_ns;
			seen.destroy_ns = entry->reply.took_us * US;
		}
		if (entry->kind == ENTRY_EVENT && entry->reply.event == ends[reading->timer])
			seen.ended_ns = entry->at_ns;
		if (entry->kind != ENTRY_HEARD || entry->mad.message != messages[reading->timer])
			continue;
		if (!seen.packets++)
			seen.first_ns = entry->at_ns;
		seen.last_ns = entry->at_ns;
	}
	return seen;
}

#define REMARK(reading, new_state, ...)  \
	((reading)->state = (new_state), \
	 text_append((reading)->remark.text, sizeof((reading)->remark.text), __VA_ARGS__))

/* A time beyond its bound shows a fault, unless lag can account for the excess. */
static void judge_excess(struct reading *reading, const struct script_run *run, uint64_t excess_ns,
			 struct words what)
{
	if (excess_ns > run->lag_ns)
		REMARK(reading, READING_DIFFERS, "%s, which is late", what.text);
	else
		REMARK(reading, READING_INCONCLUSIVE, "%s, but a host was %s behind", what.text,
		       units_ns(run->lag_ns).text);
}

/* Early counts from before the call, so that no delay of ours can cause it. */
static void judge_times(struct reading *reading, const struct script_run *run,
			const struct observation *seen)
{
	const uint64_t nominal_ns = cm_kernel_ns(reading->exponent);
	const uint64_t expiries = reading->timer == TIMER_TIMEWAIT ?
					  reading->ran_out :
					  reading->resends + reading->ran_out;
	const uint64_t last_expiry_ns = reading->ran_out ? seen->ended_ns : seen->last_ns;
	const uint64_t took_ns = last_expiry_ns - min_u64(last_expiry_ns, seen->first_ns);
	/* A timer cannot be shorter than two ticks of the slowest kernel clock. */
	const uint64_t floor_ns = max_u64(nominal_ns, CM_EARLY_TOLERANCE);
	const uint64_t latest_ns = script_latest_ns(expiries * (floor_ns + CM_EARLY_TOLERANCE));
	const uint64_t waited_ns =
		seen->watched_until_ns - min_u64(seen->watched_until_ns, seen->last_ns);
	struct words ran_out;

	if (expiries)
		reading->length_ns = took_ns / expiries;
	ran_out = words_format("ran out after %s", units_ns(reading->length_ns).text);
	if (expiries && last_expiry_ns + CM_EARLY_TOLERANCE + expiries * nominal_ns / 16 <
				seen->called_ns + expiries * nominal_ns)
		REMARK(reading, READING_DIFFERS, "%s, which is early", ran_out.text);
	else if (expiries && took_ns > latest_ns)
		judge_excess(reading, run, took_ns - latest_ns, ran_out);
	else if (!reading->ran_out && waited_ns > script_latest_ns(floor_ns))
		judge_excess(reading, run, waited_ns - script_latest_ns(floor_ns),
			     words_format("had not run out after %s", units_ns(waited_ns).text));
	else if (script_latest_ns(took_ns) < expiries * nominal_ns)
		REMARK(reading, READING_INCONCLUSIVE, "%s, but its start was seen %s late",
		       ran_out.text, units_ns(seen->first_ns - seen->called_ns).text);
}

/* Lag cannot change a count of resends, so this is judged even where the times cannot be. */
static bool judge_counts(struct reading *reading, const struct script_run *run)
{
	const bool too_few = reading->ran_out && reading->resends < reading->retries;

	if (reading->timer != TIMER_TIMEWAIT && (too_few || reading->resends > reading->retries))
		REMARK(reading, too_few && run->overran ? READING_INCONCLUSIVE : READING_DIFFERS,
		       "was resent %" PRIu64 " times, not %" PRIu64, reading->resends,
		       reading->retries);
	else if (reading->destroy_ns > LONGEST_DESTROY)
		REMARK(reading, READING_DIFFERS, "held up rdma_destroy_id() for %s",
		       units_ns(reading->destroy_ns).text);
	return reading->state == READING_AS_PREDICTED;
}

static void judge(struct reading *reading, const struct script_run *run)
{
	const struct observation seen = observe(reading, run);
	const struct words excuse = script_run_lag_excuse(run);

	reading->state = READING_AS_PREDICTED;
	reading->remark.text[0] = '\0';
	reading->length_ns = reading->resends = UNSET;
	reading->destroy_ns = seen.destroy_ns;
	reading->ran_out = seen.ended_ns;
	if (run->verdict == SCRIPT_CANNOT_RUN) {
		REMARK(reading, READING_NOT_MADE, "cannot be measured: %s", run->observed);
	} else if (run->verdict != SCRIPT_PASSED) {
		REMARK(reading, excuse.text[0] ? READING_INCONCLUSIVE : READING_DIFFERS,
		       "went wrong: expected %s, observed %s%s%s", run->expected, run->observed,
		       excuse.text[0] ? "; but " : "", excuse.text);
	} else if (!seen.packets) {
		REMARK(reading, READING_DIFFERS, "never began: no packet came");
	} else {
		reading->resends = seen.packets - 1;
		if (judge_counts(reading, run))
			judge_times(reading, run, &seen);
	}
}

static enum next_try on_tried(void *context, const struct job *job)
{
	struct timer_readings *timers = context;
	struct reading *reading = &timers->readings[job - timers->jobs];

	judge(reading, &job->run);
	if (reading->remark.text[0] || job->tries > 1)
		lines_add(&reading->tries, "try %u: %s", job->tries,
			  reading->remark.text[0] ? reading->remark.text : "was as predicted");
	return reading->state == READING_INCONCLUSIVE && job->retries < RUNNER_MOST_RETRIES ?
		       NEXT_TRY_RETRY :
		       NEXT_TRY_NONE;
}

static void on_logged(void *context, const struct job *job, const struct kernel_log *log)
{
	struct timer_readings *timers = context;

	timers->readings[job - timers->jobs].logged |= kernel_log_fails(log);
}

static int prepare(struct timer_readings *timers, uint64_t exponents, struct error *err)
{
	for (uint64_t exponent = 0; exponent <= CM_MAX_EXPONENT; exponent++) {
		for (enum timer timer = 0; exponents >> exponent & 1 && timer < TIMER_COUNT;
		     timer++) {
			struct reading *reading = &timers->readings[timers->count];

			*reading = (struct reading){ timer,
						     exponent,
						     retries_for(exponent),
						     .length_ns = UNSET,
						     .resends = UNSET,
						     .destroy_ns = UNSET };
			timers->jobs[timers->count++].script = &reading->script;
			if (write_script(reading, err))
				return -1;
		}
	}
	return 0;
}

static int measure(const struct command_request *request, struct timer_readings *timers,
		   struct error *err)
{
	struct job_list job_list = { .jobs = timers->jobs,
				     .count = timers->count,
				     .at_once = AGENT_MAX_RUNS,
				     .tried = on_tried,
				     .logged = on_logged,
				     .context = timers,
				     .testbed = &timers->testbed };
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
	timers->testbed.began_unix_us = system_unix_us();
	timers->testbed.command = request->report->command.text;
	failed = script_runner_run(&run, &job_list, err);
	if (failed && !job_list.began) {
		outputs_discard(&outputs);
		return -1;
	}
	status = readings_report(outputs.text, timers);
	if (outputs_commit(&outputs, failed ? &unwritten : err))
		return -1;
	if (failed && status == STATUS_FAILED)
		err->status = STATUS_FAILED;
	return failed ? -1 : status;
}

int measure_timers(const struct command_request *request, uint64_t exponents, struct error *err)
{
	struct timer_readings *timers = memory_new(1, sizeof(*timers));
	int status;

	if (!timers)
		return error_set(err, STATUS_CANNOT_RUN, "out of memory");
	status = prepare(timers, exponents, err) ? -1 : measure(request, timers, err);
	for (size_t i = 0; i < timers->count; i++) {
		script_run_free(&timers->jobs[i].run);
		script_free(&timers->readings[i].script);
		free(timers->readings[i].tries.items);
	}
	free(timers);
	return status;
}
