// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Keeps a run's times: when the kernel's timers started, and how far the hosts are behind. */
#include <errno.h>

#include "cm/timers.h"
#include "script/run_steps.h"

/* A few ticks of the slowest kernel clock, and the time to be woken. */
#define TIMER_SLACK (80 * MS)
/* Lag is only sampled, so a sample is taken to hold for this long before and after it. */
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

enum cm_timer timer_behind(const struct script_entry *entry)
{
	if (entry->kind == ENTRY_HEARD)
		return cm_timer_that_resends(entry->mad.message);
	if (entry->kind != ENTRY_EVENT)
		return CM_TIMER_NONE;
	if (entry->reply.event != EVENT_TIMEWAIT_EXIT &&
	    agent_reply_status(&entry->reply) != -ETIMEDOUT)
		return CM_TIMER_NONE;
	return cm_timer_that_raises(cm_event_type_of(entry->reply.event));
}

struct kernel_timer timing_start_of(const struct script_run *run, const struct statement *statement)
{
	const struct kernel_timer *timer =
		&run->connections[statement->connection].timers[statement_timer(statement)];

	if (timer->latest_ns)
		return *timer;
	return (struct kernel_timer){ .earliest_ns = run->cause_ns, .latest_ns = run->cause_ns };
}

/*
 * A packet or an event reaches us after a delay that varies. So "early" counts from the first
 * moment at which the timer can have started, and "late" from the last.
 */
struct window timing_window(const struct script_run *run, const struct statement *statement)
{
	const struct kernel_timer start = timing_start_of(run, statement);
	const uint64_t length_ns = timing_length_ns(run, statement);

	return (struct window){ start.earliest_ns + length_ns - CM_EARLY_TOLERANCE,
				start.latest_ns + script_latest_ns(length_ns) };
}

/* The least that the timer can last, by the fields of the handshake. */
static uint64_t shortest_ns(const struct script_run *run, const struct script_conn *connection,
			    enum cm_timer timer)
{
	const struct cm_mad *ours = packet_at(run, connection->handshake);

	if (!kernel_is_active(connection))
		return cm_kernel_ns(
			cm_get(ours, timer == CM_TIMER_TIMEWAIT ? CM_ACK_TIMEOUT : CM_TIMEOUT));
	if (kernel_request(connection) == CM_SIDR_REQ)
		return cm_kernel_ns(connection->response_timeout);
	if (timer == CM_TIMER_TIMEWAIT)
		return cm_kernel_ns(cm_ack_exponent(cm_get(ours, CM_ACK_DELAY),
						    or_default(connection->packet_lifetime, 0)));
	return cm_kernel_ns(cm_get(packet_at(run, connection->kernel_req), CM_REMOTE_TIMEOUT));
}

void timing_note_started(struct script_run *run, const struct script_entry *entry,
			 enum cm_timer timer, uint64_t earliest_ns)
{
	struct script_conn *connection = &run->connections[entry->connection];

	connection->timers[timer] =
		(struct kernel_timer){ earliest_ns, entry->at_ns,
				       earliest_ns + shortest_ns(run, connection, timer),
				       run->behind_at_cause_ns };
}

void timing_note_caused(struct script_run *run, const struct script_entry *entry,
			enum cm_timer timer)
{
	struct script_conn *connection = &run->connections[entry->connection];
	struct kernel_timer *started = &connection->timers[timer];
	const uint64_t now_ns = entry->at_ns;

	started->earliest_ns = started->latest_ns = now_ns;
	if (entry->mad.message == CM_MRA) {
		/* The MRA may arrive too late to stretch the timer. */
		started->due_ns =
			min_u64(started->due_ns,
				now_ns + cm_kernel_ns(cm_get(&entry->mad, CM_SERVICE_TIMEOUT)));
	} else {
		started->due_ns = now_ns + shortest_ns(run, connection, timer);
		started->behind_ns = run->behind_ns;
	}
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

/* Time that a statement took beyond its own counts as lag, up to the lag that was measured. */
void timing_end_step(struct script_run *run, uint64_t planned_ns, uint64_t now_ns)
{
	const uint64_t took_ns = now_ns - run->stepped_ns;

	run->behind_ns +=
		min_u64(took_ns - min_u64(took_ns, planned_ns), timing_recent_lag_ns(run, now_ns));
	run->stepped_ns = now_ns;
}
