// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* A talk's account of time: when the kernel's timers started, and how far the hosts are behind. */
#include "cm/timers.h"
#include "script/run_steps.h"

/* A few ticks of the slowest kernel clock, and the time to be woken. */
#define TIMER_SLACK (80 * MS)
/* Lag is only sampled, so a sample speaks for this long before and after it. */
#define REACH (500 * MS)

uint64_t script_latest_ns(uint64_t nominal_ns)
{
	return nominal_ns + nominal_ns / 8 + TIMER_SLACK;
}

uint64_t timing_length_ns(const struct script_run *run, const struct statement *statement)
{
	const uint64_t response_ns =
		cm_kernel_ns(run->connections[statement->connection].response_timeout);

	return statement_has_time(statement) ? relative_time_ns(statement->time, response_ns) :
					       UNSET;
}

static const struct kernel_timer *timer_of(const struct script_conn *connection,
					   const struct statement *statement)
{
	if (statement->kind == STATEMENT_PACKET)
		return statement->message == CM_DREQ ? &connection->dreq_timer :
						       &connection->handshake_timer;
	if (statement->event == EVENT_TIMEWAIT_EXIT)
		return &connection->timewait;
	return statement->event == EVENT_DISCONNECTED ? &connection->dreq_timer :
							&connection->handshake_timer;
}

struct kernel_timer timing_start_of(const struct script_run *run, const struct statement *statement)
{
	const struct kernel_timer *timer =
		timer_of(&run->connections[statement->connection], statement);

	if (timer->latest_ns)
		return *timer;
	return (struct kernel_timer){ .earliest_ns = run->cause_ns, .latest_ns = run->cause_ns };
}

/*
 * We see things late, by an amount that varies. So "early" counts from the first moment at which
 * the timer can have started, and "late" from the last.
 */
struct window timing_window(const struct script_run *run, const struct statement *statement)
{
	const struct kernel_timer start = timing_start_of(run, statement);
	const uint64_t length_ns = timing_length_ns(run, statement);

	return (struct window){ start.earliest_ns + length_ns - CM_EARLY_TOLERANCE,
				start.latest_ns + script_latest_ns(length_ns) };
}

struct kernel_timer timing_started_by(const struct script_run *run,
				      const struct script_entry *entry, uint64_t earliest_ns,
				      bool is_timewait)
{
	const uint64_t length_ns =
		packets_shortest_timer_ns(&run->connections[entry->connection], is_timewait);

	return (struct kernel_timer){ earliest_ns, entry->at_ns, earliest_ns + length_ns,
				      run->behind_at_cause_ns };
}

uint64_t timing_recent_lag_ns(const struct script_run *run, uint64_t now_ns)
{
	return now_ns <= run->recent_lag_at_ns + REACH ? run->recent_lag_ns : 0;
}

void script_run_note_lag(struct script_run *run, uint64_t lag_ns, uint64_t now_ns)
{
	run->lag_ns = max_u64(run->lag_ns, lag_ns);
	if (lag_ns >= timing_recent_lag_ns(run, now_ns)) {
		run->recent_lag_ns = lag_ns;
		run->recent_lag_at_ns = now_ns;
	}
	for (size_t i = run->entries.count; i-- > 0;) {
		struct script_entry *entry = &run->entries.items[i];

		if (entry->at_ns + REACH + lag_ns < now_ns)
			break;
		entry->lag_ns = max_u64(entry->lag_ns, lag_ns);
	}
}

/* What a statement took beyond its own time is put down to lag, as far as lag was measured. */
void timing_end_step(struct script_run *run, uint64_t planned_ns, uint64_t now_ns)
{
	const uint64_t took_ns = now_ns - run->stepped_ns;

	run->behind_ns +=
		min_u64(took_ns - min_u64(took_ns, planned_ns), timing_recent_lag_ns(run, now_ns));
	run->stepped_ns = now_ns;
}
