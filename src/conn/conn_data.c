// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* The state machine while a connection is up: messages, then holding. */
#include "cm/timers.h"
#include "conn/conn_steps.h"
#include "plan/waits.h"

/* Gives the other end time to see its side of a data error, before our DREQ flushes its QP. */
#define PAUSE_AFTER_ERROR (250 * MS)

static void await_data(struct conn_pool *pool, struct conn *conn)
{
	const uint64_t by_path =
		cm_ack_exponent(or_default(pool->peer_ack_delay, 0), conn->timers.packet_lifetime);

	conn_await(pool, conn, CM_WAIT_CONNECT,
		   wait_data_ns(pool->plan, conn->timers,
				or_default(pool->plan->ack_timeout, by_path)));
}

/*
 * A held connection that this end will not close needs no deadline. The end that closes it has
 * deadlines, and tells us when it is done with the attempt.
 */
static void hold(struct conn_pool *pool, struct conn *conn)
{
	const uint64_t age = conn_pool_now(pool) - conn->record.at_ns[MARK_ESTABLISHED];

	conn_enter(pool, conn, CONN_HELD);
	if (conn->record.outcome != OUTCOME_OK)
		conn_pause(pool, conn, PAUSE_AFTER_ERROR);
	else if (pool->lifetime_ns != NEVER && plan_closes(pool->plan, pool->role))
		conn_pause(pool, conn, pool->lifetime_ns - min_u64(age, pool->lifetime_ns));
	else
		conn_deadline(pool, conn, NEVER);
}

/*
 * Returns how many messages may have been sent by now. The other end answers each message of the
 * first sender with one, so staying within this limit means that a receive is always posted.
 */
static uint32_t sendable(const struct conn_pool *pool, const struct conn *conn)
{
	const struct plan *plan = pool->plan;
	uint64_t limit = conn->record.verified;

	/* A bare peer may answer only when it has had them all. */
	if (plan->first == pool->role)
		limit += plan_peer_follows(plan) ? pool->pipeline : plan->messages;
	return (uint32_t)min_u64(min_u64(limit, plan->messages), conn->completed + pool->pipeline);
}

static void exchange(struct conn_pool *pool, struct conn *conn)
{
	const uint64_t messages = pool->plan->messages;

	pool->send_up_to = sendable(pool, conn);
	if (conn->record.outcome == OUTCOME_OK && conn->record.sent < pool->send_up_to &&
	    conn_try(pool, conn, ACTION_SEND, OUTCOME_DATA_ERROR))
		conn->record.sent = pool->send_up_to;
	if (conn->record.outcome != OUTCOME_OK) {
		hold(pool, conn);
	} else if (conn->record.verified == messages && conn->completed == messages) {
		if (messages)
			conn_mark(pool, conn, MARK_DATA);
		hold(pool, conn);
	} else {
		await_data(pool, conn);
	}
}

void conn_established(struct conn_pool *pool, struct conn *conn)
{
	conn_enter(pool, conn, CONN_DATA);
	conn_mark(pool, conn, MARK_ESTABLISHED);
	conn_count_up(pool, conn, true);
	pool->ever_established = true;
	pool->last_connect_ns = conn->record.at_ns[MARK_ESTABLISHED];
	if (pool->role == ROLE_SERVER || !conn_aborts(pool, conn, ABORT_ESTABLISHED))
		exchange(pool, conn);
}

static void on_completions(struct conn_pool *pool, struct conn *conn,
			   const struct conn_event *event)
{
	const uint64_t room = pool->plan->messages - conn->record.verified;

	/* Data proves that the client has the REP, so there is no need to await the RTU. */
	if (pool->has_cm_timers && conn->state == CONN_REP_SENT && event->received &&
	    !conn->record.verified && !pool->ops->perform(pool->context, conn, ACTION_NOTIFY))
		conn->record.flags |= RECORD_NOTIFIED;
	conn->record.verified += (uint32_t)min_u64(event->received, room);
	conn->completed =
		(uint32_t)max_u64(conn->completed, min_u64(event->completed, conn->record.sent));
	if (event->received > room)
		conn_fail(pool, conn, OUTCOME_DATA_ERROR, CAUSE_PAYLOAD,
			  (int32_t)conn->record.verified + 1);
	else if (event->received)
		conn_try(pool, conn, ACTION_RECEIVE, OUTCOME_DATA_ERROR);
}

void conn_data_event(struct conn_pool *pool, struct conn *conn, const struct conn_event *event)
{
	/* Ignore the flushes that follow a disconnect or an error. Only the first error counts. */
	if (!conn_is_in(conn, CONNS_NEEDING_PEER) || conn->record.outcome != OUTCOME_OK)
		return;
	if (event->type == EVENT_COMPLETIONS) {
		on_completions(pool, conn, event);
	} else {
		conn_fail(pool, conn, OUTCOME_DATA_ERROR,
			  event->type == EVENT_WRONG_MESSAGE ? CAUSE_PAYLOAD : CAUSE_COMPLETION,
			  event->status);
		conn->record.phase = (uint8_t)max_u64(conn->record.phase, PHASE_DATA);
	}
	if (conn->state == CONN_DATA)
		exchange(pool, conn);
	else if (conn->state == CONN_HELD && conn->record.outcome != OUTCOME_OK)
		hold(pool, conn);
}

void conn_data_alarm(struct conn_pool *pool, struct conn *conn)
{
	if (conn->state == CONN_DATA) {
		conn_fail(pool, conn, OUTCOME_DATA_ERROR, CAUSE_DEADLINE, 0);
		hold(pool, conn);
	} else if (conn->alarm_is_deadline) {
		conn_end(pool, conn, OUTCOME_DISCONNECT_TIMEOUT, CAUSE_DEADLINE, 0);
	} else {
		conn_pool_queue_close(pool, conn);
	}
}
