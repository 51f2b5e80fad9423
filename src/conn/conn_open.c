// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* The state machine from the first call to the RTU. */
#include <errno.h>

#include "cm/timers.h"
#include "conn/conn_steps.h"
#include "plan/waits.h"

/* Its timewait is about a minute. */
#define LONGEST_BARE_LIFETIME 23

static bool try_or_finish(struct lane *lane, struct conn *conn, enum action action,
			  enum outcome on_failure)
{
	if (conn_try(lane, conn, action, on_failure))
		return true;
	conn_finish(lane, conn);
	return false;
}

static void resolve(struct lane *lane, struct conn *conn, enum conn_state state)
{
	const bool addr = state == CONN_ADDR;

	conn_enter(lane, conn, state);
	if (try_or_finish(lane, conn, addr ? ACTION_RESOLVE_ADDR : ACTION_RESOLVE_ROUTE,
			  addr ? OUTCOME_ADDR_ERROR : OUTCOME_ROUTE_ERROR))
		conn_deadline(lane, conn, wait_resolve_ns(lane->plan));
}

static void resolve_failed(struct lane *lane, struct conn *conn, enum cause cause, int32_t status)
{
	if (cause == CAUSE_EVENT && status == -ETIMEDOUT &&
	    conn->resolve_tries++ < lane->plan->resolve_retries)
		resolve(lane, conn, conn->state);
	else
		conn_end(lane, conn,
			 conn->state == CONN_ADDR ? OUTCOME_ADDR_ERROR : OUTCOME_ROUTE_ERROR, cause,
			 status);
}

/* Anyone's REQ can announce hours, and a bare server has no control channel to say that its sender has gone. */
static void take_timers(const struct lane *lane, struct conn *conn, const struct conn_event *event)
{
	const struct cm_timers planned = wait_planned_timers(lane->plan);

	conn->timers = planned;
	conn->timers.packet_lifetime = event->packet_lifetime;
	conn->timers.timeout = (uint8_t)or_default(lane->cm_timeout, planned.timeout);
	/* iWARP has no response timeout, so its deadlines are simply those of upstream's CM. */
	if (!lane->has_cm_timers) {
		conn->timers.timeout = (uint8_t)or_default(lane->cm_timeout, CM_UPSTREAM_TIMEOUT);
		return;
	}
	if (event->has_req_timers &&
	    event->cm_timeout <= max_u64(CM_LONGEST_MEASURED_TIMEOUT, planned.timeout)) {
		conn->timers.timeout = event->cm_timeout;
		conn->timers.retries = event->cm_retries;
	} else if (lane->cm_timeout == UNSET) {
		conn->half.flags |= HALF_TIMEOUT_UNKNOWN;
	}
	if (lane->plan->bare && lane->role == ROLE_SERVER &&
	    event->packet_lifetime > max_u64(LONGEST_BARE_LIFETIME, planned.packet_lifetime)) {
		conn->timers.packet_lifetime = CM_ASSUMED_LIFETIME;
		conn->skips_timewait = true;
	}
}

static void predict_timers(const struct lane *lane, struct conn *conn,
			   const struct conn_event *event)
{
	const uint8_t packet_lifetime = event->packet_lifetime;
	uint64_t exponent = packet_lifetime + 1U; /* the REQ told the server this much */

	take_timers(lane, conn, event);
	if (!lane->has_cm_timers)
		return;
	conn->half.interval_ms = (uint32_t)(cm_resend_interval_ns(lane->role, packet_lifetime,
								  conn->timers.timeout) /
					    MS);
	if (lane->role == ROLE_CLIENT) {
		/* For a bare peer, the engine learns it from the REP. */
		if (lane->peer_ack_delay == UNSET)
			return;
		exponent = cm_ack_exponent(lane->peer_ack_delay, packet_lifetime);
	}
	conn->half.timewait_ms = (uint32_t)(cm_kernel_ns(exponent) / MS);
}

static bool create_qp(struct lane *lane, struct conn *conn)
{
	conn_mark(lane, conn, MARK_ROUTE);
	conn_fault(lane, conn, lane->role == ROLE_CLIENT ? FAULT_STALE_QPN : FAULT_BAD_KEY);
	if (!try_or_finish(lane, conn, ACTION_CREATE_QP, OUTCOME_RESOURCE_ERROR))
		return false;
	if (plan_has_qps(lane->plan))
		conn_mark(lane, conn, MARK_QP);
	return true;
}

/* The client's REQ or the server's REP. */
static void send_handshake(struct lane *lane, struct conn *conn)
{
	const bool client = lane->role == ROLE_CLIENT;

	conn_enter(lane, conn, client ? CONN_REQ_SENT : CONN_REP_SENT);
	conn_mark(lane, conn, MARK_SENT);
	if (!conn_try(lane, conn, client ? ACTION_CONNECT : ACTION_ACCEPT, OUTCOME_CONNECT_ERROR)) {
		conn->half.at_ns[MARK_SENT] = 0;
		conn_finish(lane, conn);
	} else if (!conn_aborts(lane, conn, client ? ABORT_REQ_SENT : ABORT_REP_SENT)) {
		conn_await(lane, conn, CM_WAIT_CONNECT,
			   wait_connect_ns(lane->plan, lane->role, conn->timers));
	}
}

static void send_rep(struct lane *lane, struct conn *conn)
{
	if (create_qp(lane, conn) &&
	    try_or_finish(lane, conn, ACTION_READY_QP, OUTCOME_CONNECT_ERROR))
		send_handshake(lane, conn);
}

static void send_rtu(struct lane *lane, struct conn *conn)
{
	if (try_or_finish(lane, conn, ACTION_READY_QP, OUTCOME_CONNECT_ERROR) &&
	    try_or_finish(lane, conn, ACTION_ESTABLISH, OUTCOME_CONNECT_ERROR))
		conn_established(lane, conn);
}

static void on_start(struct lane *lane, struct conn *conn)
{
	conn_enter(lane, conn, CONN_ADDR);
	conn_mark(lane, conn, MARK_START);
	if (try_or_finish(lane, conn, ACTION_CREATE_ID, OUTCOME_RESOURCE_ERROR))
		resolve(lane, conn, CONN_ADDR);
}

static void on_request(struct lane *lane, struct conn *conn, const struct conn_event *event)
{
	conn_enter(lane, conn, CONN_REQ_RCVD);
	conn_mark(lane, conn, MARK_START);
	predict_timers(lane, conn, event);
	conn_fault(lane, conn, FAULT_DELAY + DELAY_LISTEN);
	if (lane->stopping) {
		conn_signal(lane, conn,
			    lane->abandoned_as != OUTCOME_OK ? EVENT_ABANDON : EVENT_STOP);
	} else if (conn_fault(lane, conn, FAULT_REJECT)) {
		conn_try(lane, conn, ACTION_REJECT, OUTCOME_CONNECT_ERROR);
		conn_end(lane, conn, OUTCOME_REJECTED, CAUSE_PLANNED, 0);
	} else if (!conn_aborts(lane, conn, ABORT_REQ_RCVD) &&
		   !conn_delay(lane, conn, DELAY_ACCEPT, CONN_REQ_RCVD)) {
		send_rep(lane, conn);
	}
}

static void on_response(struct lane *lane, struct conn *conn)
{
	conn_enter(lane, conn, CONN_REP_RCVD);
	conn_mark(lane, conn, MARK_REPLY);
	if (!conn_aborts(lane, conn, ABORT_REP_RCVD) &&
	    !conn_delay(lane, conn, DELAY_RTU, CONN_REP_RCVD))
		send_rtu(lane, conn);
}

bool conn_open_event(struct lane *lane, struct conn *conn, const struct conn_event *event)
{
	const enum conn_event_type type = event->type;
	const enum conn_state state = conn->state;

	if (type == EVENT_START && lane->role == ROLE_CLIENT) {
		on_start(lane, conn);
	} else if (type == EVENT_CONNECT_REQUEST && lane->role == ROLE_SERVER) {
		on_request(lane, conn, event);
	} else if (type == EVENT_ADDR_RESOLVED && state == CONN_ADDR) {
		conn_mark(lane, conn, MARK_ADDR);
		conn->resolve_tries = 0;
		resolve(lane, conn, CONN_ROUTE);
	} else if (type == EVENT_ROUTE_RESOLVED && state == CONN_ROUTE) {
		predict_timers(lane, conn, event);
		if (create_qp(lane, conn))
			send_handshake(lane, conn);
	} else if ((type == EVENT_ADDR_ERROR && state == CONN_ADDR) ||
		   (type == EVENT_ROUTE_ERROR && state == CONN_ROUTE)) {
		resolve_failed(lane, conn, CAUSE_EVENT, event->status);
	} else if (type == EVENT_CONNECT_RESPONSE && state == CONN_REQ_SENT) {
		on_response(lane, conn);
	} else if (type == EVENT_ESTABLISHED && conn->ends_when_established) {
		conn_finish(lane, conn);
	} else if (type == EVENT_ESTABLISHED &&
		   (state == CONN_REQ_SENT || state == CONN_REP_SENT)) {
		/* A client gets this when librdmacm, or iWARP, has finished the handshake. */
		if (state == CONN_REQ_SENT)
			conn_mark(lane, conn, MARK_REPLY);
		if (event->timewait_ms)
			conn->half.timewait_ms = event->timewait_ms;
		conn_established(lane, conn);
	} else {
		return false;
	}
	return true;
}

void conn_open_alarm(struct lane *lane, struct conn *conn)
{
	if (conn_is_in(conn, CONNS_RESOLVING))
		resolve_failed(lane, conn, CAUSE_DEADLINE, 0);
	else if (conn->alarm_is_deadline)
		conn_end(lane, conn, OUTCOME_CONNECT_TIMEOUT, CAUSE_DEADLINE, 0);
	else if (conn->state == CONN_REQ_RCVD)
		send_rep(lane, conn);
	else
		send_rtu(lane, conn);
}
