// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Compares what a timer's script observed with what was predicted. */
#include <inttypes.h>

#include "verify/readings.h"

#define LONGEST_DESTROY (2 * SECOND)

/* What one run of the script saw of the timer. */
struct timer_observation {
	uint64_t called_ns; /* the call that led to the first packet */
	uint64_t first_ns, last_ns, packets, ended_ns, watched_until_ns, destroy_ns;
};

static struct timer_observation observe(const struct reading *reading, const struct script_run *run)
{
	static const enum cm_message messages[] = { CM_REP, CM_DREQ, CM_DREP };
	static const enum conn_event_type ends[] = { EVENT_UNREACHABLE, EVENT_DISCONNECTED,
						     EVENT_TIMEWAIT_EXIT };
	const enum agent_op op = reading->timer == TIMER_REP ? AGENT_ACCEPT : AGENT_DISCONNECT;
	struct timer_observation seen = { .destroy_ns = UNSET };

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

#define REMARK(reading, new_state, ...) \
	((reading)->state = (new_state), LINE_APPEND((reading)->remark, __VA_ARGS__))

/* A time beyond its bound shows a fault, unless lag can account for the excess. */
static void judge_excess(struct reading *reading, const struct script_run *run, uint64_t excess_ns,
			 struct words what)
{
	if (excess_ns > run->lag_ns)
		REMARK(reading, READING_DIFFERS, "%s, which is late", what.text);
	else
		REMARK(reading, READING_INCONCLUSIVE, "%s, but a host was delayed by %s", what.text,
		       units_ns(run->lag_ns).text);
}

/* Earliness is measured from before the call, so that no delay of ours can cause it. */
static void judge_times(struct reading *reading, const struct script_run *run,
			const struct timer_observation *seen)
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
		REMARK(reading, READING_INCONCLUSIVE, "%s, but the client saw its start %s late",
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

void reading_judge(struct reading *reading, const struct script_run *run)
{
	const struct timer_observation seen = observe(reading, run);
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
		       "the measurement failed: expected %s, observed %s%s%s", run->expected,
		       run->observed, excuse.text[0] ? "; but " : "", excuse.text);
	} else if (!seen.packets) {
		REMARK(reading, READING_DIFFERS, "never started: no packet came from the server");
	} else {
		reading->resends = seen.packets - 1;
		if (judge_counts(reading, run))
			judge_times(reading, run, &seen);
	}
}
