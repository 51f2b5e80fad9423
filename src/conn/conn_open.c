// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* The state machine from the first call to the RTU. */
#include <errno.h>

#include "cm/timers.h"
#include "conn/conn_steps.h"
#include "plan/waits.h"

/*
 * The longest packet lifetime that a bare server waits out. It gives a timewait of about a minute.
 */
#define LONGEST_BARE_LIFETIME 23

static bool try_or_finish(struct conn_pool *pool, struct conn *conn, enum action action,
			  enum outcome on_failure)
{
	if (conn_try(pool, conn, action, on_failure))
		return true;
	conn_finish(pool, conn);
	return false;
}

static void resolve(struct conn_pool *pool, struct conn *conn, enum conn_state state)
{
	const bool addr = state == CONN_ADDR;

	conn_enter(pool, conn, state);
	if (try_or_finish(pool, conn, addr ? ACTION_RESOLVE_ADDR : ACTION_RESOLVE_ROUTE,
			  addr ? OUTCOME_ADDR_ERROR : OUTCOME_ROUTE_ERROR))
		conn_deadline(pool, conn, wait_resolve_ns(pool->plan));
}

static void resolve_failed(struct conn_pool *pool, struct conn *conn, enum cause cause,
			   int32_t status)
{
	if (cause == CAUSE_EVENT && status == -ETIMEDOUT &&
	    conn->resolve_tries++ < pool->plan->resolve_retries)
		resolve(pool, conn, conn->state);
	else
		conn_end(pool, conn,
			 conn->state == CONN_ADDR ? OUTCOME_ADDR_ERROR : OUTCOME_ROUTE_ERROR, cause,
			 status);
}

/*
 * Sets the connection's timers, ignoring excessive values in the REQ. Anyone's REQ can ask for
 * hours, and a bare server has no control channel to tell it that the sender has gone.
 */
static void take_timers(const struct conn_pool *pool, struct conn *conn,
			const struct conn_event *event)
{
	const struct cm_timers planned = wait_planned_timers(pool->plan);

	conn->timers = planned;
	conn->timers.packet_lifetime = event->packet_lifetime;
	conn->timers.timeout = (uint8_t)or_default(pool->cm_timeout, planned.timeout);
	/* iWARP has no response timeout, so its deadlines are simply those of upstream's CM. */
	if (!pool->has_cm_timers) {
		conn->timers.timeout = (uint8_t)or_default(pool->cm_timeout, CM_UPSTREAM_TIMEOUT);
		return;
	}
	if (event->has_req_timers &&
	    event->cm_timeout <= max_u64(CM_LONGEST_MEASURED_TIMEOUT, planned.timeout)) {
		conn->timers.timeout = event->cm_timeout;
		conn->timers.retries = event->cm_retries;
	} else if (pool->cm_timeout == UNSET) {
		conn->record.flags |= RECORD_TIMEOUT_UNKNOWN;
	}
	if (pool->plan->bare && pool->role == ROLE_SERVER &&
	    event->packet_lifetime > max_u64(LONGEST_BARE_LIFETIME, planned.packet_lifetime)) {
		conn->timers.packet_lifetime = CM_ASSUMED_LIFETIME;
		conn->skips_timewait = true;
	}
}

static void predict_timers(const struct conn_pool *pool, struct conn *conn,
			   const struct conn_event *event)
{
	const uint8_t packet_lifetime = event->packet_lifetime;
	uint64_t exponent = packet_lifetime + 1U; /* the ACK timeout that the REQ gave the server */

	take_timers(pool, conn, event);
	if (!pool->has_cm_timers)
		return;
	conn->record.interval_ms = (uint32_t)(cm_resend_interval_ns(pool->role, packet_lifetime,
								    conn->timers.timeout) /
					      MS);
	if (pool->role == ROLE_CLIENT) {
		/* For a bare peer, the engine learns it from the REP. */
		if (pool->peer_ack_delay == UNSET)
			return;
		exponent = cm_ack_exponent(pool->peer_ack_delay, packet_lifetime);
	}
	conn->record.timewait_ms = (uint32_t)(cm_kernel_ns(exponent) / MS);
}

static bool create_qp(struct conn_pool *pool, struct conn *conn)
{
	conn_mark(pool, conn, MARK_ROUTE);
	conn_fault(pool, conn, pool->role == ROLE_CLIENT ? FAULT_STALE_QPN : FAULT_BAD_KEY);
	if (!try_or_finish(pool, conn, ACTION_CREATE_QP, OUTCOME_RESOURCE_ERROR))
		return false;
	if (plan_has_qps(pool->plan))
		conn_mark(pool, conn, MARK_QP);
	return true;
}

/* Sends the client's REQ or the server's REP. */
static void send_handshake(struct conn_pool *pool, struct conn *conn)
{
	const bool client = pool->role == ROLE_CLIENT;

	conn_enter(pool, conn, client ? CONN_REQ_SENT : CONN_REP_SENT);
	conn_mark(pool, conn, MARK_SENT);
	if (!conn_try(pool, conn, client ? ACTION_CONNECT : ACTION_ACCEPT, OUTCOME_CONNECT_ERROR)) {
		conn->record.at_ns[MARK_SENT] = 0;
		conn_finish(pool, conn);
	} else if (!conn_aborts(pool, conn, client ? ABORT_REQ_SENT : ABORT_REP_SENT)) {
		conn_await(pool, conn, CM_WAIT_CONNECT,
			   wait_connect_ns(pool->plan, pool->role, conn->timers));
	}
}

void conn_send_prepared(struct conn_pool *pool, struct conn *conn)
{
	if (conn->state != CONN_REP_RCVD)
		send_handshake(pool, conn);
	else if (try_or_finish(pool, conn, ACTION_ESTABLISH, OUTCOME_CONNECT_ERROR))
		conn_established(pool, conn);
}

static bool ready_qp(struct conn_pool *pool, struct conn *conn)
{
	return try_or_finish(pool, conn, ACTION_READY_QP, OUTCOME_CONNECT_ERROR);
}

static bool prepare_rep(struct conn_pool *pool, struct conn *conn)
{
	return create_qp(pool, conn) && ready_qp(pool, conn);
}

static void on_start(struct conn_pool *pool, struct conn *conn)
{
	conn_enter(pool, conn, CONN_ADDR);
	conn_mark(pool, conn, MARK_START);
	if (try_or_finish(pool, conn, ACTION_CREATE_ID, OUTCOME_RESOURCE_ERROR))
		resolve(pool, conn, CONN_ADDR);
}

static void on_request(struct conn_pool *pool, struct conn *conn, const struct conn_event *event)
{
	conn_enter(pool, conn, CONN_REQ_RCVD);
	conn_mark(pool, conn, MARK_START);
	predict_timers(pool, conn, event);
	conn_fault(pool, conn, FAULT_DELAY + DELAY_LISTEN);
	if (pool->stopping) {
		conn_signal(pool, conn,
			    pool->abandoned_as != OUTCOME_OK ? EVENT_ABANDON : EVENT_STOP);
	} else if (conn_fault(pool, conn, FAULT_REJECT)) {
		conn_try(pool, conn, ACTION_REJECT, OUTCOME_CONNECT_ERROR);
		conn_end(pool, conn, OUTCOME_REJECTED, CAUSE_PLANNED, 0);
	} else if (conn_aborts(pool, conn, ABORT_REQ_RCVD)) {
		return;
	} else if (pool->plan->accepts_none) {
		conn_never_answer(pool, conn, CM_WAIT_CONNECT);
	} else if (!conn_delay(pool, conn, DELAY_ACCEPT, CONN_REQ_RCVD) &&
		   prepare_rep(pool, conn)) {
		conn_burst_add(pool, conn, MARK_START);
	}
}

static void on_response(struct conn_pool *pool, struct conn *conn)
{
	conn_enter(pool, conn, CONN_REP_RCVD);
	conn_mark(pool, conn, MARK_REPLY);
	if (!conn_aborts(pool, conn, ABORT_REP_RCVD) &&
	    !conn_delay(pool, conn, DELAY_RTU, CONN_REP_RCVD) && ready_qp(pool, conn))
		conn_burst_add(pool, conn, MARK_REPLY);
}

bool conn_open_event(struct conn_pool *pool, struct conn *conn, const struct conn_event *event)
{
	const enum conn_event_type type = event->type;
	const enum conn_state state = conn->state;

	if (type == EVENT_START && pool->role == ROLE_CLIENT) {
		on_start(pool, conn);
	} else if (type == EVENT_CONNECT_REQUEST && pool->role == ROLE_SERVER) {
		on_request(pool, conn, event);
	} else if (type == EVENT_ADDR_RESOLVED && state == CONN_ADDR) {
		conn_mark(pool, conn, MARK_ADDR);
		conn->resolve_tries = 0;
		resolve(pool, conn, CONN_ROUTE);
	} else if (type == EVENT_ROUTE_RESOLVED && state == CONN_ROUTE && !conn->in_burst) {
		predict_timers(pool, conn, event);
		if (create_qp(pool, conn))
			conn_burst_add(pool, conn, MARK_ROUTE);
	} else if ((type == EVENT_ADDR_ERROR && state == CONN_ADDR) ||
		   (type == EVENT_ROUTE_ERROR && state == CONN_ROUTE)) {
		resolve_failed(pool, conn, CAUSE_EVENT, event->status);
	} else if (type == EVENT_CONNECT_RESPONSE && state == CONN_REQ_SENT) {
		on_response(pool, conn);
	} else if (type == EVENT_ESTABLISHED && conn->ends_when_established) {
		conn_finish(pool, conn);
	} else if (type == EVENT_ESTABLISHED &&
		   (state == CONN_REQ_SENT || state == CONN_REP_SENT)) {
		/* A client gets this when librdmacm, or iWARP, has finished the handshake. */
		if (state == CONN_REQ_SENT)
			conn_mark(pool, conn, MARK_REPLY);
		if (event->timewait_ms)
			conn->record.timewait_ms = event->timewait_ms;
		conn_established(pool, conn);
	} else {
		return false;
	}
	return true;
}

void conn_open_alarm(struct conn_pool *pool, struct conn *conn)
{
	if (conn_is_in(conn, CONNS_RESOLVING))
		resolve_failed(pool, conn, CAUSE_DEADLINE, 0);
	else if (conn->alarm_is_deadline)
		conn_end(pool, conn, OUTCOME_CONNECT_TIMEOUT, CAUSE_DEADLINE, 0);
	else if (conn->state == CONN_REQ_RCVD ? prepare_rep(pool, conn) : ready_qp(pool, conn))
		conn_send_prepared(pool, conn);
}
