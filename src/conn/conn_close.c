// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* The state machine from the DREQ to the end of timewait. */
#include "cm/timers.h"
#include "conn/conn_steps.h"
#include "plan/waits.h"

static bool is_responder(const struct conn *conn)
{
	return !(conn->record.flags & RECORD_CLOSER);
}

/* Without --linger the id is destroyed at once, since an idle id would ignore a repeated DREQ. */
static void after_timewait(struct conn_pool *pool, struct conn *conn)
{
	if (!pool->plan->linger_ns || !is_responder(conn) || conn->peer_settled || pool->stopping) {
		conn_finish(pool, conn);
		return;
	}
	conn_enter(pool, conn, CONN_LINGER);
	conn_pause(pool, conn, pool->plan->linger_ns);
}

static void await_timewait(struct conn_pool *pool, struct conn *conn)
{
	/* With no prediction, allow for the slowest device that the QP timeout fits. */
	const uint64_t unknown = cm_kernel_ns(max_u64(conn->timers.packet_lifetime + 2U, 22));
	const uint64_t length = conn->record.timewait_ms ? conn->record.timewait_ms * MS : unknown;

	if (conn->skips_timewait && pool->plan->timewait == TIMEWAIT_CHECK)
		conn->record.flags |= RECORD_TIMEWAIT_TOO_LONG;
	if (!pool->has_cm_timers || pool->plan->timewait == TIMEWAIT_SKIP || conn->skips_timewait ||
	    pool->stopping) {
		after_timewait(pool, conn);
		return;
	}
	conn_enter(pool, conn, CONN_TIMEWAIT);
	conn_deadline(pool, conn, cm_late_after_ns(length));
}

void conn_answer_dreq(struct conn_pool *pool, struct conn *conn)
{
	conn_enter(pool, conn, CONN_DREQ_RCVD);
	conn_mark(pool, conn, MARK_CLOSE);
	/* iWARP has closed the connection by now, and may refuse the call. */
	if (!pool->has_cm_timers)
		pool->ops->perform(pool->context, conn, ACTION_DISCONNECT);
	else if (!conn_try(pool, conn, ACTION_DISCONNECT, OUTCOME_CONNECT_ERROR)) {
		conn_finish(pool, conn);
		return;
	}
	await_timewait(pool, conn);
}

static void send_dreq(struct conn_pool *pool, struct conn *conn)
{
	conn_count_up(pool, conn, false);
	conn_enter(pool, conn, CONN_DREQ_SENT);
	conn->record.flags |= RECORD_CLOSER;
	conn_mark(pool, conn, MARK_CLOSE);
	if (!conn_try(pool, conn, ACTION_DISCONNECT, OUTCOME_CONNECT_ERROR))
		conn_finish(pool, conn);
	else if (!conn_aborts(pool, conn, ABORT_DREQ_SENT))
		conn_await(pool, conn, CM_WAIT_DISCONNECT,
			   wait_disconnect_ns(pool->plan, pool->role, conn->timers));
}

static bool dreq_is_planned(const struct conn_pool *pool, const struct conn *conn)
{
	const struct plan *plan = pool->plan;
	const bool its_time = !plan_peer_follows(plan) || plan_churns(plan) ||
			      conn->record.attempt < pool->closing_below;

	/* Our last send need not have completed: its ACK may be late, and the peer verifies it. */
	return its_time &&
	       plan_closes(plan, pool->role == ROLE_CLIENT ? ROLE_SERVER : ROLE_CLIENT) &&
	       conn_is_in(conn, CONN_SET(CONN_REP_SENT) | CONNS_UP) &&
	       conn->record.verified == plan->messages && conn->record.sent == plan->messages;
}

static void on_dreq(struct conn_pool *pool, struct conn *conn)
{
	if (!dreq_is_planned(pool, conn))
		conn_fail(pool, conn, OUTCOME_PEER_CLOSED, CAUSE_EARLY_DREQ, 0);
	else if (conn->state == CONN_REP_SENT)
		conn_mark(pool, conn, MARK_ESTABLISHED); /* the RTU was lost, but it was sent */
	conn_mark(pool, conn, MARK_DISCONNECTED);
	conn_count_up(pool, conn, false);
	if (!conn_delay(pool, conn, DELAY_DREP, CONN_DREQ_RCVD))
		conn_answer_dreq(pool, conn);
}

static void on_drep(struct conn_pool *pool, struct conn *conn, int32_t status)
{
	conn_mark(pool, conn, MARK_DISCONNECTED);
	if (status)
		conn_fail(pool, conn, OUTCOME_DREQ_TIMEOUT, CAUSE_EVENT, status);
	/* If the DREQs crossed, a DREP is still owed. Otherwise this does nothing. */
	if (pool->has_cm_timers)
		pool->ops->perform(pool->context, conn, ACTION_DISCONNECT);
	await_timewait(pool, conn);
}

static void on_timewait_exit(struct conn_pool *pool, struct conn *conn)
{
	struct conn_record *record = &conn->record;

	conn_mark(pool, conn, MARK_TIMEWAIT);
	/* After an unplanned close the kernel may have begun timewait before our call. */
	if (record->outcome != OUTCOME_PEER_CLOSED &&
	    conn_record_span_ns(record, MARK_CLOSE, MARK_TIMEWAIT) + CM_EARLY_TOLERANCE <
		    record->timewait_ms * MS) {
		record->flags |= RECORD_TIMEWAIT_EARLY;
		conn_fail(pool, conn, OUTCOME_TIMEWAIT_ERROR, CAUSE_TIMEWAIT_EARLY, 0);
	}
	after_timewait(pool, conn);
}

bool conn_close_event(struct conn_pool *pool, struct conn *conn, const struct conn_event *event)
{
	if (event->type == EVENT_CLOSE && conn->state == CONN_HELD)
		send_dreq(pool, conn);
	else if (event->type == EVENT_TIMEWAIT_EXIT && conn->state == CONN_TIMEWAIT)
		on_timewait_exit(pool, conn);
	else if (event->type == EVENT_DISCONNECTED && conn->state == CONN_DREQ_SENT)
		on_drep(pool, conn, event->status);
	else if (event->type == EVENT_DISCONNECTED && conn_is_in(conn, CONNS_NEEDING_PEER))
		on_dreq(pool, conn);
	else
		return false;
	return true;
}

static void timewait_overdue(struct conn_pool *pool, struct conn *conn)
{
	if (!(conn->record.flags & RECORD_TIMEWAIT_LATE)) {
		conn->record.flags |= RECORD_TIMEWAIT_LATE;
		conn_deadline(pool, conn, CM_MISSING_AFTER);
		return;
	}
	conn->record.flags &= (uint16_t)~RECORD_TIMEWAIT_LATE;
	conn->record.flags |= RECORD_TIMEWAIT_MISSING;
	conn_end(pool, conn, OUTCOME_TIMEWAIT_ERROR, CAUSE_TIMEWAIT_MISSING, 0);
}

void conn_close_alarm(struct conn_pool *pool, struct conn *conn)
{
	if (conn->state == CONN_DREQ_SENT)
		conn_end(pool, conn, OUTCOME_DISCONNECT_TIMEOUT, CAUSE_DEADLINE, 0);
	else if (conn->state == CONN_TIMEWAIT)
		timewait_overdue(pool, conn);
	else if (conn->state == CONN_DREQ_RCVD && !conn->alarm_is_deadline)
		conn_answer_dreq(pool, conn);
	else
		conn_finish(pool, conn);
}
