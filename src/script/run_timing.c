// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* A talk's account of time: when the kernel's timers started, and how far the hosts are behind. */
#include "cm/timers.h"
#include "script/run_steps.h"

/* A few ticks of the slowest kernel clock, and the time to be woken. */
#define TIMER_SLACK (80 * MS)
/* Lag is only sampled, so a sample speaks for this long before and after it. */
#define REACH (500 * MS)

uint64_t talk_latest_ns(uint64_t nominal_ns)
{
	return nominal_ns + nominal_ns / 8 + TIMER_SLACK;
}

uint64_t timing_length_ns(const struct talk *talk, const struct cue *cue)
{
	const uint64_t response_ns =
		cm_kernel_ns(talk->connections[cue->connection].response_timeout);

	return cue_has_time(cue) ? relative_time_ns(cue->time, response_ns) : UNSET;
}

static const struct kernel_timer *timer_of(const struct connection *connection,
					   const struct cue *cue)
{
	if (cue->kind == CUE_PACKET)
		return cue->message == CM_DREQ ? &connection->dreq_timer :
						 &connection->handshake_timer;
	if (cue->event == EVENT_TIMEWAIT_EXIT)
		return &connection->timewait;
	return cue->event == EVENT_DISCONNECTED ? &connection->dreq_timer :
						  &connection->handshake_timer;
}

struct kernel_timer timing_start_of(const struct talk *talk, const struct cue *cue)
{
	const struct kernel_timer *timer = timer_of(&talk->connections[cue->connection], cue);

	if (timer->latest_ns)
		return *timer;
	return (struct kernel_timer){ .earliest_ns = talk->cause_ns, .latest_ns = talk->cause_ns };
}

/*
 * We see things late, by an amount that varies. So "early" counts from the first moment at which
 * the timer can have started, and "late" from the last.
 */
struct window timing_window(const struct talk *talk, const struct cue *cue)
{
	const struct kernel_timer start = timing_start_of(talk, cue);
	const uint64_t length_ns = timing_length_ns(talk, cue);

	return (struct window){ start.earliest_ns + length_ns - CM_EARLY_TOLERANCE,
				start.latest_ns + talk_latest_ns(length_ns) };
}

struct kernel_timer timing_started_by(const struct talk *talk, const struct entry *entry,
				      uint64_t earliest_ns, bool is_timewait)
{
	const uint64_t length_ns =
		packets_shortest_timer_ns(&talk->connections[entry->connection], is_timewait);

	return (struct kernel_timer){ earliest_ns, entry->at_ns, earliest_ns + length_ns,
				      talk->behind_at_cause_ns };
}

uint64_t timing_recent_lag_ns(const struct talk *talk, uint64_t now_ns)
{
	return now_ns <= talk->recent_lag_at_ns + REACH ? talk->recent_lag_ns : 0;
}

void talk_note_lag(struct talk *talk, uint64_t lag_ns, uint64_t now_ns)
{
	talk->lag_ns = max_u64(talk->lag_ns, lag_ns);
	if (lag_ns >= timing_recent_lag_ns(talk, now_ns)) {
		talk->recent_lag_ns = lag_ns;
		talk->recent_lag_at_ns = now_ns;
	}
	for (size_t i = talk->entries.count; i-- > 0;) {
		struct entry *entry = &talk->entries.items[i];

		if (entry->at_ns + REACH + lag_ns < now_ns)
			break;
		entry->lag_ns = max_u64(entry->lag_ns, lag_ns);
	}
}

/* What a statement took beyond its own time is put down to lag, as far as lag was measured. */
void timing_end_step(struct talk *talk, uint64_t planned_ns, uint64_t now_ns)
{
	const uint64_t took_ns = now_ns - talk->stepped_ns;

	talk->behind_ns +=
		min_u64(took_ns - min_u64(took_ns, planned_ns), timing_recent_lag_ns(talk, now_ns));
	talk->stepped_ns = now_ns;
}
