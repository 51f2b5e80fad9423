// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* The state machine while a connection is up: messages, then holding. */
#include "cm/timers.h"
#include "conn/conn_steps.h"
#include "plan/waits.h"

/* Lets the other end see its side of a failure, before a DREQ flushes it away. */
#define PAUSE_AFTER_ERROR (250 * MS)

static void await_data(struct lane *lane, struct conn *conn)
{
	const uint64_t by_path =
		cm_ack_exponent(or_default(lane->peer_ack_delay, 0), conn->timers.packet_lifetime);

	conn_await(lane, conn, CM_WAIT_CONNECT,
		   wait_data_ns(lane->plan, conn->timers,
				or_default(lane->plan->ack_timeout, by_path)));
}

/*
 * A connection that is merely held has no alarm of its own. The closer's waits
 * bound it, and it hears when they end.
 */
static void hold(struct lane *lane, struct conn *conn)
{
	const uint64_t age = lane_now(lane) - conn->half.at_ns[MARK_ESTABLISHED];

	conn_enter(lane, conn, CONN_HELD);
	if (conn->half.outcome != OUTCOME_OK)
		conn_pause(lane, conn, PAUSE_AFTER_ERROR);
	else if (lane->lifetime_ns != NEVER && plan_closes(lane->plan, lane->role))
		conn_pause(lane, conn, lane->lifetime_ns - min_u64(age, lane->lifetime_ns));
	else
		conn_deadline(lane, conn, NEVER);
}

/* Each message of the first sender is answered by one, so a receive always awaits it. */
static uint32_t sendable(const struct lane *lane, const struct conn *conn)
{
	const struct plan *plan = lane->plan;
	uint64_t limit = conn->half.verified;

	/* A bare peer may answer only when it has had them all. */
	if (plan->first == lane->role)
		limit += plan->bare ? plan->messages : lane->pipeline;
	return (uint32_t)min_u64(min_u64(limit, plan->messages), conn->completed + lane->pipeline);
}

static void exchange(struct lane *lane, struct conn *conn)
{
	const uint64_t messages = lane->plan->messages;

	lane->send_up_to = sendable(lane, conn);
	if (conn->half.outcome == OUTCOME_OK && conn->half.sent < lane->send_up_to &&
	    conn_try(lane, conn, ACTION_SEND, OUTCOME_DATA_ERROR))
		conn->half.sent = lane->send_up_to;
	if (conn->half.outcome != OUTCOME_OK) {
		hold(lane, conn);
	} else if (conn->half.verified == messages && conn->completed == messages) {
		if (messages)
			conn_mark(lane, conn, MARK_DATA);
		hold(lane, conn);
	} else {
		await_data(lane, conn);
	}
}

void conn_established(struct lane *lane, struct conn *conn)
{
	conn_enter(lane, conn, CONN_DATA);
	conn_mark(lane, conn, MARK_ESTABLISHED);
	conn_count_up(lane, conn, true);
	lane->ever_established = true;
	lane->last_connect_ns = conn->half.at_ns[MARK_ESTABLISHED];
	if (lane->role == ROLE_SERVER || !conn_aborts(lane, conn, ABORT_ESTABLISHED))
		exchange(lane, conn);
}

static void on_completions(struct lane *lane, struct conn *conn, const struct conn_event *event)
{
	const uint64_t room = lane->plan->messages - conn->half.verified;

	/* Data proves that the client has the REP, so there is no need to await the RTU. */
	if (lane->has_cm_timers && conn->state == CONN_REP_SENT && event->received &&
	    !conn->half.verified && !lane->ops->perform(lane->context, conn, ACTION_NOTIFY))
		conn->half.flags |= HALF_NOTIFIED;
	conn->half.verified += (uint32_t)min_u64(event->received, room);
	conn->completed =
		(uint32_t)max_u64(conn->completed, min_u64(event->completed, conn->half.sent));
	if (event->received > room)
		conn_fail(lane, conn, OUTCOME_DATA_ERROR, CAUSE_PAYLOAD,
			  (int32_t)conn->half.verified + 1);
	else if (event->received)
		conn_try(lane, conn, ACTION_RECEIVE, OUTCOME_DATA_ERROR);
}

void conn_data_event(struct lane *lane, struct conn *conn, const struct conn_event *event)
{
	/* Disconnecting flushes the queues. So does an error, of which the first says most. */
	if (!conn_is_in(conn, CONNS_NEEDING_PEER) || conn->half.outcome != OUTCOME_OK)
		return;
	if (event->type == EVENT_COMPLETIONS) {
		on_completions(lane, conn, event);
	} else {
		conn_fail(lane, conn, OUTCOME_DATA_ERROR,
			  event->type == EVENT_WRONG_MESSAGE ? CAUSE_PAYLOAD : CAUSE_COMPLETION,
			  event->status);
		conn->half.phase = (uint8_t)max_u64(conn->half.phase, PHASE_DATA);
	}
	if (conn->state == CONN_DATA)
		exchange(lane, conn);
	else if (conn->state == CONN_HELD && conn->half.outcome != OUTCOME_OK)
		hold(lane, conn);
}

void conn_data_alarm(struct lane *lane, struct conn *conn)
{
	if (conn->state == CONN_DATA) {
		conn_fail(lane, conn, OUTCOME_DATA_ERROR, CAUSE_DEADLINE, 0);
		hold(lane, conn);
	} else if (conn->alarm_is_deadline) {
		conn_end(lane, conn, OUTCOME_DISCONNECT_TIMEOUT, CAUSE_DEADLINE, 0);
	} else {
		lane_queue_close(lane, conn);
	}
}
