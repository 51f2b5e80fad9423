// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* The state machine from the DREQ to the end of timewait. */
#include "cm/timers.h"
#include "conn/conn_steps.h"
#include "plan/waits.h"

static bool is_responder(const struct conn *conn)
{
	return !(conn->half.flags & HALF_CLOSER);
}

/* Without --linger the id goes at once: an idle one would ignore a repeated DREQ. */
static void after_timewait(struct lane *lane, struct conn *conn)
{
	if (!lane->plan->linger_ns || !is_responder(conn) || conn->peer_settled || lane->stopping) {
		conn_finish(lane, conn);
		return;
	}
	conn_enter(lane, conn, CONN_LINGER);
	conn_pause(lane, conn, lane->plan->linger_ns);
}

static void await_timewait(struct lane *lane, struct conn *conn)
{
	/* With no prediction, allow for the slowest device that the QP timeout fits. */
	const uint64_t unknown = cm_kernel_ns(max_u64(conn->timers.packet_lifetime + 2U, 22));
	const uint64_t length = conn->half.timewait_ms ? conn->half.timewait_ms * MS : unknown;

	if (conn->skips_timewait && lane->plan->timewait == TIMEWAIT_CHECK)
		conn->half.flags |= HALF_TIMEWAIT_TOO_LONG;
	if (!lane->has_cm_timers || lane->plan->timewait == TIMEWAIT_SKIP || conn->skips_timewait ||
	    lane->stopping) {
		after_timewait(lane, conn);
		return;
	}
	conn_enter(lane, conn, CONN_TIMEWAIT);
	conn_deadline(lane, conn, cm_late_after_ns(length));
}

void conn_answer_dreq(struct lane *lane, struct conn *conn)
{
	conn_enter(lane, conn, CONN_DREQ_RCVD);
	conn_mark(lane, conn, MARK_CLOSE);
	/* iWARP has closed the connection by now, and may refuse the call. */
	if (!lane->has_cm_timers)
		lane->ops->perform(lane->context, conn, ACTION_DISCONNECT);
	else if (!conn_try(lane, conn, ACTION_DISCONNECT, OUTCOME_CONNECT_ERROR)) {
		conn_finish(lane, conn);
		return;
	}
	await_timewait(lane, conn);
}

static void send_dreq(struct lane *lane, struct conn *conn)
{
	conn_count_up(lane, conn, false);
	conn_enter(lane, conn, CONN_DREQ_SENT);
	conn->half.flags |= HALF_CLOSER;
	conn_mark(lane, conn, MARK_CLOSE);
	if (!conn_try(lane, conn, ACTION_DISCONNECT, OUTCOME_CONNECT_ERROR))
		conn_finish(lane, conn);
	else if (!conn_aborts(lane, conn, ABORT_DREQ_SENT))
		conn_await(lane, conn, CM_WAIT_DISCONNECT,
			   wait_disconnect_ns(lane->plan, lane->role, conn->timers));
}

static bool dreq_is_planned(const struct lane *lane, const struct conn *conn)
{
	const struct plan *plan = lane->plan;
	const bool its_time =
		plan->bare || plan_churns(plan) || conn->half.attempt < lane->closing_below;

	/* The ACK of our last send may still be on its way; the other end checks that message. */
	return its_time &&
	       plan_closes(plan, lane->role == ROLE_CLIENT ? ROLE_SERVER : ROLE_CLIENT) &&
	       conn_is_in(conn, CONN_SET(CONN_REP_SENT) | CONNS_UP) &&
	       conn->half.verified == plan->messages && conn->half.sent == plan->messages;
}

static void on_dreq(struct lane *lane, struct conn *conn)
{
	if (!dreq_is_planned(lane, conn))
		conn_fail(lane, conn, OUTCOME_PEER_CLOSED, CAUSE_EARLY_DREQ, 0);
	else if (conn->state == CONN_REP_SENT)
		conn_mark(lane, conn, MARK_ESTABLISHED); /* the RTU was lost, but it was sent */
	conn_mark(lane, conn, MARK_DISCONNECTED);
	conn_count_up(lane, conn, false);
	if (!conn_delay(lane, conn, DELAY_DREP, CONN_DREQ_RCVD))
		conn_answer_dreq(lane, conn);
}

static void on_drep(struct lane *lane, struct conn *conn, int32_t status)
{
	conn_mark(lane, conn, MARK_DISCONNECTED);
	if (status)
		conn_fail(lane, conn, OUTCOME_DREQ_TIMEOUT, CAUSE_EVENT, status);
	/* If the DREQs crossed, a DREP is still owed. Otherwise this does nothing. */
	if (lane->has_cm_timers)
		lane->ops->perform(lane->context, conn, ACTION_DISCONNECT);
	await_timewait(lane, conn);
}

static void on_timewait_exit(struct lane *lane, struct conn *conn)
{
	struct half *half = &conn->half;

	conn_mark(lane, conn, MARK_TIMEWAIT);
	/* After an unplanned close the kernel may have begun timewait before our call. */
	if (half->outcome != OUTCOME_PEER_CLOSED &&
	    half_span_ns(half, MARK_CLOSE, MARK_TIMEWAIT) + CM_EARLY_TOLERANCE <
		    half->timewait_ms * MS) {
		half->flags |= HALF_TIMEWAIT_EARLY;
		conn_fail(lane, conn, OUTCOME_TIMEWAIT_ERROR, CAUSE_TIMEWAIT_EARLY, 0);
	}
	after_timewait(lane, conn);
}

bool conn_close_event(struct lane *lane, struct conn *conn, const struct conn_event *event)
{
	if (event->type == EVENT_CLOSE && conn->state == CONN_HELD)
		send_dreq(lane, conn);
	else if (event->type == EVENT_TIMEWAIT_EXIT && conn->state == CONN_TIMEWAIT)
		on_timewait_exit(lane, conn);
	else if (event->type == EVENT_DISCONNECTED && conn->state == CONN_DREQ_SENT)
		on_drep(lane, conn, event->status);
	else if (event->type == EVENT_DISCONNECTED && conn_is_in(conn, CONNS_NEEDING_PEER))
		on_dreq(lane, conn);
	else
		return false;
	return true;
}

static void timewait_overdue(struct lane *lane, struct conn *conn)
{
	if (!(conn->half.flags & HALF_TIMEWAIT_LATE)) {
		conn->half.flags |= HALF_TIMEWAIT_LATE;
		conn_deadline(lane, conn, CM_MISSING_AFTER);
		return;
	}
	conn->half.flags &= (uint16_t)~HALF_TIMEWAIT_LATE;
	conn->half.flags |= HALF_TIMEWAIT_MISSING;
	conn_end(lane, conn, OUTCOME_TIMEWAIT_ERROR, CAUSE_TIMEWAIT_MISSING, 0);
}

void conn_close_alarm(struct lane *lane, struct conn *conn)
{
	if (conn->state == CONN_DREQ_SENT)
		conn_end(lane, conn, OUTCOME_DISCONNECT_TIMEOUT, CAUSE_DEADLINE, 0);
	else if (conn->state == CONN_TIMEWAIT)
		timewait_overdue(lane, conn);
	else if (conn->state == CONN_DREQ_RCVD && !conn->alarm_is_deadline)
		conn_answer_dreq(lane, conn);
	else
		conn_finish(lane, conn);
}
