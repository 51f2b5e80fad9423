// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* The state machine's bookkeeping, and the events that any state can get. */
#include <assert.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "cm/timers.h"
#include "conn/conn_steps.h"
#include "conn/private_data.h"
#include "plan/waits.h"

#define MOST_WAITS_FOR_OTHERS 10

const char *const conn_state_names[] = { "idle",      "addr",	  "route",  "req-sent", "rep-rcvd",
					 "req-rcvd",  "rep-sent", "data",   "held",	"dreq-sent",
					 "dreq-rcvd", "timewait", "linger", NULL };

const char *const conn_event_names[] = { "START",
					 "CONNECT_REQUEST",
					 "ADDR_RESOLVED",
					 "ADDR_ERROR",
					 "ROUTE_RESOLVED",
					 "ROUTE_ERROR",
					 "CONNECT_RESPONSE",
					 "ESTABLISHED",
					 "CONNECT_ERROR",
					 "UNREACHABLE",
					 "REJECTED",
					 "DISCONNECTED",
					 "TIMEWAIT_EXIT",
					 "DEVICE_REMOVAL",
					 "ADDR_CHANGE",
					 "OTHER",
					 "COMPLETIONS",
					 "COMPLETION_ERROR",
					 "WRONG_MESSAGE",
					 "CLOSE",
					 "ALARM",
					 "PEER_SETTLED",
					 "STOP",
					 "ABANDON",
					 NULL };

/* The allowed transitions. Any state may also stay as it is, or go to CONN_IDLE. */
static const unsigned int moves[CONN_STATE_COUNT] = {
	[CONN_IDLE] = CONN_SET(CONN_ADDR) | CONN_SET(CONN_REQ_RCVD),
	[CONN_ADDR] = CONN_SET(CONN_ROUTE),
	[CONN_ROUTE] = CONN_SET(CONN_REQ_SENT),
	[CONN_REQ_SENT] = CONN_SET(CONN_REP_RCVD) | CONN_SET(CONN_DATA) | CONN_SET(CONN_DREQ_RCVD),
	[CONN_REP_RCVD] = CONN_SET(CONN_DATA) | CONN_SET(CONN_DREQ_RCVD),
	[CONN_REQ_RCVD] = CONN_SET(CONN_REP_SENT) | CONN_SET(CONN_DREQ_RCVD),
	[CONN_REP_SENT] = CONN_SET(CONN_DATA) | CONN_SET(CONN_DREQ_RCVD),
	[CONN_DATA] = CONN_SET(CONN_HELD) | CONN_SET(CONN_DREQ_RCVD),
	[CONN_HELD] = CONN_SET(CONN_DREQ_SENT) | CONN_SET(CONN_DREQ_RCVD),
	[CONN_DREQ_SENT] = CONN_SET(CONN_TIMEWAIT),
	[CONN_DREQ_RCVD] = CONN_SET(CONN_TIMEWAIT) | CONN_SET(CONN_LINGER),
	[CONN_TIMEWAIT] = CONN_SET(CONN_LINGER),
};

void conn_enter(struct conn_pool *pool, struct conn *conn, enum conn_state state)
{
	assert(state == conn->state || state == CONN_IDLE || moves[conn->state] & CONN_SET(state));
	if (conn->state != CONN_IDLE)
		pool->census.in_state[conn->state]--;
	if (state != CONN_IDLE)
		pool->census.in_state[state]++;
	conn->state = state;
	conn->in_burst = false;
}

uint64_t census_count(const struct census *census, unsigned int set)
{
	uint64_t count = 0;

	for (; set; set &= set - 1)
		count += census->in_state[__builtin_ctz(set)];
	return count;
}

void conn_mark(struct conn_pool *pool, struct conn *conn, enum mark mark)
{
	conn->record.at_ns[mark] = conn_pool_now(pool);
}

static void set_alarm(struct conn_pool *pool, struct conn *conn, uint64_t after_ns,
		      bool is_deadline)
{
	if (conn->peer_settled && conn_is_in(conn, CONNS_NEEDING_PEER)) {
		after_ns = WAIT_LAST_PACKET;
		is_deadline = true;
	}
	conn->alarm_is_deadline = is_deadline;
	conn->awaits = CM_WAIT_NONE;
	alarms_set(&pool->alarms, conn_pool_index(pool, conn),
		   after_ns == NEVER ? NEVER : conn_pool_now(pool) + after_ns);
}

void conn_deadline(struct conn_pool *pool, struct conn *conn, uint64_t after_ns)
{
	set_alarm(pool, conn, after_ns, true);
}

void conn_await(struct conn_pool *pool, struct conn *conn, enum cm_wait wait, uint64_t after_ns)
{
	conn_deadline(pool, conn, after_ns);
	if (!conn->peer_settled || !conn_is_in(conn, CONNS_NEEDING_PEER))
		conn->awaits = (uint8_t)wait;
}

static uint64_t wait_ns(const struct conn_pool *pool, const struct conn *conn, enum cm_wait wait,
			enum role role)
{
	return wait == CM_WAIT_CONNECT ? wait_connect_ns(pool->plan, role, conn->timers) :
					 wait_disconnect_ns(pool->plan, role, conn->timers);
}

void conn_learn_timeout(struct conn_pool *pool, struct conn *conn)
{
	const uint32_t index = conn_pool_index(pool, conn);
	const uint64_t alarm_ns = alarms_of(&pool->alarms, index);
	const uint64_t before_ns = wait_ns(pool, conn, conn->awaits, pool->role);

	if (!(conn->record.flags & RECORD_TIMEOUT_UNKNOWN))
		return;
	conn_record_learn_timeout(&conn->record, pool->cm_timeout);
	conn->timers.timeout = (uint8_t)pool->cm_timeout;
	if (conn->awaits != CM_WAIT_NONE && alarm_ns != NEVER)
		alarms_set(&pool->alarms, index,
			   alarm_ns + wait_ns(pool, conn, conn->awaits, pool->role) - before_ns);
}

void conn_note_departure(struct conn_pool *pool, struct conn *conn,
			 const struct conn_departure *departure)
{
	const enum cm_message message = departure->message;
	const enum conn_state waiting = message == CM_DREQ ? CONN_DREQ_SENT :
					message == CM_REP  ? CONN_REP_SENT :
							     CONN_REQ_SENT;
	const uint32_t index = conn_pool_index(pool, conn);
	const uint64_t alarm_ns = alarms_of(&pool->alarms, index);

	if (message == CM_RTU) {
		pool->last_connect_ns = max_u64(pool->last_connect_ns, departure->after_ns);
		return;
	}
	if (conn->state != waiting)
		return;
	if (alarm_ns != NEVER && departure->after_ns - conn_asked_ns(conn) > CM_PROMPT_SEND)
		alarms_set(&pool->alarms, index,
			   alarm_ns + departure->after_ns - conn_asked_ns(conn));
	conn->record.at_ns[message == CM_DREQ ? MARK_CLOSE : MARK_SENT] = departure->before_ns;
}

void conn_pause(struct conn_pool *pool, struct conn *conn, uint64_t for_ns)
{
	set_alarm(pool, conn, for_ns, false);
}

bool conn_fault(const struct conn_pool *pool, struct conn *conn, unsigned int fault)
{
	if (!fault_hits(&pool->plan->faults, fault, conn->record.attempt))
		return false;
	conn->record.faults |= (uint16_t)(1U << fault);
	return true;
}

void conn_never_answer(struct conn_pool *pool, struct conn *conn, enum cm_wait wait)
{
	conn_await(pool, conn, wait, wait_ns(pool, conn, wait, ROLE_CLIENT) + WAIT_LAST_PACKET);
}

bool conn_delay(struct conn_pool *pool, struct conn *conn, enum delay_step step,
		enum conn_state state)
{
	const struct plan *plan = pool->plan;
	const enum cm_wait wait = step == DELAY_DREP ? CM_WAIT_DISCONNECT : CM_WAIT_CONNECT;

	if (pool->stopping || !conn_fault(pool, conn, FAULT_DELAY + step))
		return false;
	conn_enter(pool, conn, state);
	if (plan->faults.delay_ns[step] == NEVER)
		conn_never_answer(pool, conn, wait);
	else
		conn_pause(pool, conn, plan->faults.delay_ns[step]);
	return true;
}

bool conn_aborts(struct conn_pool *pool, struct conn *conn, enum abort_state state)
{
	if (!conn_fault(pool, conn, FAULT_ABORT + state))
		return false;
	conn_end(pool, conn, OUTCOME_ABORTED, CAUSE_PLANNED, 0);
	return true;
}

static enum phase phase_of(const struct conn_pool *pool, const struct conn *conn)
{
	static const enum phase phases[CONN_STATE_COUNT] = {
		[CONN_IDLE] = PHASE_ADDR,
		[CONN_ADDR] = PHASE_ADDR,
		[CONN_ROUTE] = PHASE_ROUTE,
		[CONN_REQ_SENT] = PHASE_CONNECT,
		[CONN_REP_RCVD] = PHASE_CONNECT,
		[CONN_REQ_RCVD] = PHASE_CONNECT,
		[CONN_REP_SENT] = PHASE_CONNECT,
		[CONN_DATA] = PHASE_DATA,
		[CONN_HELD] = PHASE_HOLD,
		[CONN_DREQ_SENT] = PHASE_DISCONNECT,
		[CONN_DREQ_RCVD] = PHASE_DISCONNECT,
		[CONN_TIMEWAIT] = PHASE_TIMEWAIT,
		[CONN_LINGER] = PHASE_TIMEWAIT,
	};

	if (conn->record.at_ns[MARK_DESTROY])
		return PHASE_DESTROY;
	if (conn->state == CONN_HELD && conn->record.attempt < pool->closing_below)
		return PHASE_DISCONNECT;
	return phases[conn->state];
}

void conn_fail(const struct conn_pool *pool, struct conn *conn, enum outcome outcome,
	       enum cause cause, int32_t status)
{
	if (conn->record.outcome != OUTCOME_OK)
		return;
	conn->record.outcome = (uint8_t)outcome;
	conn->record.phase = (uint8_t)phase_of(pool, conn);
	conn->record.cause = (uint8_t)cause;
	conn->record.status = status;
}

void conn_write_off(const struct conn_pool *pool, struct conn *conn)
{
	conn_fail(pool, conn, OUTCOME_INTERRUPTED, CAUSE_STUCK, 0);
}

bool conn_is_shortage(enum action action, int error)
{
	return action == ACTION_CREATE_ID || action == ACTION_CREATE_QP || error == -ENOMEM ||
	       error == -EMFILE || error == -ENFILE || error == -ENOSPC || error == -ENOBUFS ||
	       error == -EADDRINUSE || error == -EADDRNOTAVAIL;
}

bool conn_try(struct conn_pool *pool, struct conn *conn, enum action action,
	      enum outcome on_failure)
{
	const int error = pool->ops->perform(pool->context, conn, action);

	if (error && conn->record.outcome == OUTCOME_OK) {
		conn_fail(pool, conn,
			  conn_is_shortage(action, error) ? OUTCOME_RESOURCE_ERROR : on_failure,
			  CAUSE_CALL, error);
		conn->record.action = (uint8_t)action;
		if (action == ACTION_CREATE_QP)
			conn->record.phase = PHASE_QP;
	}
	return !error;
}

void conn_count_up(struct conn_pool *pool, struct conn *conn, bool up)
{
	if (conn->is_up != up)
		pool->ops->count_up(pool->context, up ? 1 : -1);
	conn->is_up = up;
}

void conn_finish(struct conn_pool *pool, struct conn *conn)
{
	conn_count_up(pool, conn, false);
	conn_mark(pool, conn, MARK_DESTROY);
	conn_try(pool, conn, ACTION_DESTROY, OUTCOME_RESOURCE_ERROR);
	conn_mark(pool, conn, MARK_END);
	conn_enter(pool, conn, CONN_IDLE);
	alarms_set(&pool->alarms, conn_pool_index(pool, conn), NEVER);
	conn->wants_close = false;
	conn_pool_finished(pool, conn);
}

void conn_end(struct conn_pool *pool, struct conn *conn, enum outcome outcome, enum cause cause,
	      int32_t status)
{
	conn_fail(pool, conn, outcome, cause, status);
	conn_finish(pool, conn);
}

void conn_keep_qp_attrs(struct conn *conn, const struct qp_attrs *attrs)
{
	if (!attrs)
		return;
	if (!conn->qp_attrs)
		conn->qp_attrs = memory_new(1, sizeof(*attrs));
	*conn->qp_attrs = *attrs;
	conn->record.flags |= RECORD_QP_SAMPLED;
}

static void keep_peer_data(struct conn *conn, const struct conn_event *event)
{
	static const struct blob zeros;
	size_t length = min_u64(event->data_length, sizeof(zeros.bytes));

	if (!length || memcmp(event->data, zeros.bytes, length) == 0)
		return;
	while (!event->data[length - 1])
		length--;
	if (!conn->peer_data)
		conn->peer_data = memory_new(1, sizeof(*conn->peer_data));
	*conn->peer_data = (struct blob){ .length = (uint8_t)length };
	memcpy(conn->peer_data->bytes, event->data, length);
}

static bool on_rejected(struct conn_pool *pool, struct conn *conn, const struct conn_event *event)
{
	const bool repeat =
		event->data_length >= sizeof(PRIVATE_DATA_REPEAT) &&
		memcmp(event->data, PRIVATE_DATA_REPEAT, sizeof(PRIVATE_DATA_REPEAT)) == 0;

	if (!conn_is_in(conn, CONNS_NEEDING_PEER | CONNS_CLOSING))
		return false;
	/* Any other REJ only tells us that the other end gave up or went away. */
	if (conn->state != CONN_REQ_SENT || repeat)
		conn->record.flags |= RECORD_FOLLOWS;
	conn_end(pool, conn, OUTCOME_REJECTED, CAUSE_EVENT, event->status);
	return true;
}

/* When the connection sent the REQ or DREQ that is still unanswered, or 0. */
static uint64_t asked_ns(const struct conn *conn)
{
	return conn->state == CONN_REQ_SENT || conn->state == CONN_DREQ_SENT ? conn_asked_ns(conn) :
									       0;
}

static void note_answer(struct conn_pool *pool, const struct conn *conn, enum conn_event_type type)
{
	const bool answers = type == EVENT_CONNECT_RESPONSE || type == EVENT_ESTABLISHED ||
			     type == EVENT_REJECTED || type == EVENT_UNREACHABLE ||
			     type == EVENT_DISCONNECTED;

	if (!answers || !asked_ns(conn))
		return;
	pool->answer_ns = conn_pool_now(pool);
	if (pool->answer_ns - asked_ns(conn) > conn->record.interval_ms * MS)
		pool->slow_answer_ns = pool->answer_ns;
}

/*
 * Some kernels queue REQs and DREQs, and start each one's timer only when it is sent. So a default
 * deadline is extended, to run from the last sign that such a queue moved. That sign is a late
 * answer to us or, if we have had no answer since asking, a rise in the port's counters. Returns
 * true if it extended the deadline.
 */
static bool may_be_queued(struct conn_pool *pool, struct conn *conn)
{
	const struct plan *plan = pool->plan;
	const bool connecting = conn->state == CONN_REQ_SENT;
	const uint64_t now = conn_pool_now(pool);
	const enum cm_wait wait = connecting ? CM_WAIT_CONNECT : CM_WAIT_DISCONNECT;
	const uint64_t length_ns = wait_ns(pool, conn, wait, pool->role);
	const uint64_t moved_ns =
		pool->answer_ns < asked_ns(conn) ? pool->port_moved_ns : pool->slow_answer_ns;

	if (!asked_ns(conn) || moved_ns <= asked_ns(conn) || moved_ns + length_ns <= now ||
	    plan->resends_awaited ||
	    (connecting ? plan->connect_timeout_ns : plan->disconnect_timeout_ns) != UNSET ||
	    (now - asked_ns(conn)) / length_ns >
		    MOST_WAITS_FOR_OTHERS + plan->connections / CM_LEAST_OUTSTANDING)
		return false;
	conn_await(pool, conn, wait, moved_ns + length_ns - now);
	return true;
}

static void on_alarm(struct conn_pool *pool, struct conn *conn)
{
	if (conn->peer_settled && conn_is_in(conn, CONNS_NEEDING_PEER))
		conn_end(pool, conn, OUTCOME_PEER_CLOSED, CAUSE_PEER_ENDED, 0);
	else if (may_be_queued(pool, conn))
		return;
	else if (conn_is_in(conn, CONNS_CONNECTING))
		conn_open_alarm(pool, conn);
	else if (conn_is_in(conn, CONNS_UP))
		conn_data_alarm(pool, conn);
	else
		conn_close_alarm(pool, conn);
}

static void on_peer_settled(struct conn_pool *pool, struct conn *conn)
{
	if (conn->peer_settled)
		return;
	conn->peer_settled = true;
	/* Only set an alarm. The caller may hold an event for this id, which must stay valid. */
	if (conn->state == CONN_LINGER)
		conn_pause(pool, conn, 0);
	else if (conn->state == CONN_DREQ_RCVD && conn->alarm_is_deadline)
		conn_deadline(pool, conn, 0);
	else if (conn_is_in(conn, CONNS_NEEDING_PEER))
		conn_deadline(pool, conn, WAIT_LAST_PACKET);
}

/*
 * After rdma_notify(), the REP is cancelled only by cm_establish_handler(), which also raises
 * ESTABLISHED. If the id were destroyed before that, rdma_destroy_id() would wait for every resend
 * of the REP, with timers that the client chose.
 */
static void finish_when_safe(struct conn_pool *pool, struct conn *conn)
{
	if (conn->state != CONN_REP_SENT || !(conn->record.flags & RECORD_NOTIFIED)) {
		conn_finish(pool, conn);
		return;
	}
	conn->ends_when_established = true;
	conn_deadline(pool, conn, WAIT_LAST_PACKET);
}

/* Begins an orderly stop. An established connection stays up, to be closed with a DREQ. */
static void on_stop(struct conn_pool *pool, struct conn *conn)
{
	if (conn->state != CONN_LINGER)
		conn_fail(pool, conn, OUTCOME_INTERRUPTED, CAUSE_STOPPED, 0);
	if (conn_is_in(conn, CONNS_UP)) {
		conn_enter(pool, conn, CONN_HELD);
		conn_deadline(pool, conn, NEVER);
	} else if (conn->state == CONN_DREQ_RCVD) {
		conn_answer_dreq(pool, conn);
	} else if (conn->state != CONN_DREQ_SENT) {
		finish_when_safe(pool, conn);
	}
}

static void on_abandon(struct conn_pool *pool, struct conn *conn, enum outcome why)
{
	const enum cause cause = why == OUTCOME_DEVICE_REMOVED ? CAUSE_EVENT :
				 why == OUTCOME_PEER_CLOSED    ? CAUSE_CONTROL_LOST :
								 CAUSE_STOPPED;

	/* A device that is being removed flushes its QPs before the CM reports the removal. */
	if (why == OUTCOME_DEVICE_REMOVED && conn->record.outcome == OUTCOME_DATA_ERROR &&
	    conn_is_in(conn, CONNS_OPEN))
		conn->record.outcome = OUTCOME_OK;
	if (conn->state != CONN_LINGER)
		conn_fail(pool, conn, why, cause, 0);
	if (why == OUTCOME_DEVICE_REMOVED)
		conn_finish(pool, conn);
	else
		finish_when_safe(pool, conn);
}

static bool dispatch(struct conn_pool *pool, struct conn *conn, const struct conn_event *event)
{
	switch (event->type) {
	case EVENT_START:
	case EVENT_CONNECT_REQUEST:
	case EVENT_ADDR_RESOLVED:
	case EVENT_ADDR_ERROR:
	case EVENT_ROUTE_RESOLVED:
	case EVENT_ROUTE_ERROR:
	case EVENT_CONNECT_RESPONSE:
	case EVENT_ESTABLISHED:
		return conn_open_event(pool, conn, event);
	case EVENT_COMPLETIONS:
	case EVENT_COMPLETION_ERROR:
	case EVENT_WRONG_MESSAGE:
		conn_data_event(pool, conn, event);
		return true;
	case EVENT_CLOSE:
	case EVENT_DISCONNECTED:
	case EVENT_TIMEWAIT_EXIT:
		return conn_close_event(pool, conn, event);
	case EVENT_REJECTED:
		return on_rejected(pool, conn, event);
	case EVENT_CONNECT_ERROR:
		conn_end(pool, conn, OUTCOME_CONNECT_ERROR, CAUSE_EVENT, event->status);
		return true;
	case EVENT_UNREACHABLE:
		conn_end(pool, conn, OUTCOME_UNREACHABLE, CAUSE_EVENT, event->status);
		return true;
	case EVENT_DEVICE_REMOVAL:
		on_abandon(pool, conn, OUTCOME_DEVICE_REMOVED);
		return true;
	case EVENT_ABANDON:
		on_abandon(pool, conn, pool->abandoned_as);
		return true;
	case EVENT_ALARM:
		on_alarm(pool, conn);
		return true;
	case EVENT_PEER_SETTLED:
		on_peer_settled(pool, conn);
		return true;
	case EVENT_STOP:
		on_stop(pool, conn);
		return true;
	case EVENT_ADDR_CHANGE:
	case EVENT_OTHER:
	case EVENT_COUNT:
		break;
	}
	return false;
}

void conn_handle(struct conn_pool *pool, struct conn *conn, const struct conn_event *event)
{
	const enum conn_state state = conn->state;
	const bool begins = event->type == EVENT_START || event->type == EVENT_CONNECT_REQUEST;

	if ((state == CONN_IDLE) == begins) {
		keep_peer_data(conn, event);
		note_answer(pool, conn, event->type);
		if (dispatch(pool, conn, event))
			return;
	}
	pool->strays[event->type][state]++;
}
