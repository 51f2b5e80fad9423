// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "conn/conn_pool.h"

#include <errno.h>
#include <stdlib.h>

#include "base/memory.h"
#include "conn/conn_steps.h"
#include "plan/waits.h"

/* The most work of each kind in one turn, so that events never wait for long. */
#define BATCH 32

static uint64_t window_share(const struct conn_pool *pool, uint64_t window)
{
	return window ? share_of(window, pool->index, pool->stride) : UINT64_MAX;
}

/*
 * When both ends close, one of them may win every race. Chance would then decide whether a fault on
 * a DREQ or a DREP is ever injected. So with such a fault, each end has one attempt that only it
 * closes.
 */
static void divide_closing(struct conn_pool *pool)
{
	const struct plan *plan = pool->plan;
	const struct faults *faults = &plan->faults;
	const bool delays = faults->share[FAULT_DELAY + DELAY_DREP];
	uint64_t first = 0;

	pool->closed_by[ROLE_CLIENT] = pool->closed_by[ROLE_SERVER] = UNSET;
	if (plan->closer != CLOSER_BOTH || !plan_peer_follows(plan) ||
	    !(delays || faults->repeat[CM_DREQ].share || faults->repeat[CM_DREP].share))
		return;
	while (delays && first < WHOLE_SHARE &&
	       !fault_hits(faults, FAULT_DELAY + DELAY_DREP, first))
		first++;
	pool->closed_by[ROLE_CLIENT] = first;
	pool->closed_by[ROLE_SERVER] = first ? 0 : 1;
}

void conn_pool_init(struct conn_pool *pool, const struct conn_pool_setup *setup)
{
	const struct plan *plan = setup->plan;
	const bool bare_server = plan->bare && setup->role == ROLE_SERVER;

	*pool = (struct conn_pool){
		.plan = plan,
		.ops = setup->ops,
		.context = setup->context,
		.role = setup->role,
		.has_cm_timers = setup->has_cm_timers,
		.peer_ack_delay = setup->peer_ack_delay,
		.cm_timeout = plan->cm_timeout,
		.pipeline = plan_pipeline(plan),
		/* A bare server has no phases, so it holds each connection on its own. */
		.lifetime_ns = or_default(plan->lifetime_ns, bare_server ? plan->hold_ns : NEVER),
		.index = setup->index,
		.stride = (uint32_t)plan->workers,
		.slots = (uint32_t)share_of(plan_slots(plan), setup->index, plan->workers),
		.most_open = share_of(plan->connections, setup->index, plan->workers),
		.end_attempt = bare_server ? setup->bare_limit : 0,
		.start_until_ns = NEVER,
	};
	pool->window = window_share(pool, plan->window);
	pool->disconnect_window = window_share(pool, plan->disconnect_window);
	divide_closing(pool);
	pool->conns = memory_new(pool->slots, sizeof(*pool->conns));
	pool->spare = memory_new(pool->slots, sizeof(*pool->spare));
	alarms_init(&pool->alarms, pool->slots);
}

void conn_pool_free(struct conn_pool *pool)
{
	for (uint32_t i = 0; i < pool->slots_used; i++) {
		free(pool->conns[i].peer_data);
		free(pool->conns[i].qp_attrs);
	}
	alarms_free(&pool->alarms);
	free(pool->conns);
	free(pool->spare);
}

static struct conn *conn_in(const struct conn_pool *pool, uint32_t slot)
{
	const uint32_t index = slot / pool->stride;

	return slot % pool->stride == pool->index && index < pool->slots ? &pool->conns[index] :
									   NULL;
}

static struct conn *occupy(struct conn_pool *pool, struct conn *conn, uint64_t attempt)
{
	const uint32_t index = conn_pool_index(pool, conn);

	*conn = (struct conn){
		.record = { .attempt = attempt,
			    .slot = index * pool->stride + pool->index,
			    .flags = RECORD_PRESENT },
		.started_below = attempt + 1,
		.requested_below = conn->requested_below,
		.uses = conn->uses + 1,
		.next = conn->next,
		.queued = conn->queued,
	};
	pool->slots_used = (uint32_t)max_u64(pool->slots_used, index + 1);
	pool->ops->started(pool->context, conn);
	return conn;
}

static bool has_free_slot(const struct conn_pool *pool)
{
	return (pool->spares && !pool->paused) || pool->slots_used < pool->slots;
}

static struct conn *free_slot(struct conn_pool *pool)
{
	return &pool->conns[pool->spares && !pool->paused ? pool->spare[--pool->spares] :
							    pool->slots_used];
}

static bool is_vacant_for(const struct conn *conn, uint64_t attempt)
{
	return conn->state == CONN_IDLE && !conn->awaits_release && attempt >= conn->started_below;
}

struct conn *conn_pool_admit(struct conn_pool *pool, uint32_t slot, uint64_t attempt)
{
	struct conn *conn = conn_in(pool, slot);

	if (!conn || !is_vacant_for(conn, attempt))
		return NULL;
	conn->requested_below = attempt + 1;
	return occupy(pool, conn, attempt);
}

/* A client reports a failed attempt over the control channel, and that can overtake its REQ. */
bool conn_pool_note_late_request(struct conn_pool *pool, uint32_t slot, uint64_t attempt)
{
	struct conn *conn = conn_in(pool, slot);

	if (!conn || attempt < conn->requested_below || attempt >= conn->started_below)
		return false;
	conn->requested_below = attempt + 1;
	return true;
}

struct conn *conn_pool_admit_bare(struct conn_pool *pool)
{
	if (!has_free_slot(pool) || pool->next_attempt >= pool->end_attempt || pool->stopping)
		return NULL;
	return occupy(pool, free_slot(pool), pool->next_attempt++);
}

static bool timed_out(const struct conn_record *record)
{
	return record->outcome == OUTCOME_CONNECT_TIMEOUT || record->status == -ETIMEDOUT;
}

/*
 * Gives up after a whole window has timed out with no connection ever made. More would only wait.
 */
static void note_silence(struct conn_pool *pool, const struct conn_record *record)
{
	if (pool->ever_established || pool->window == UINT64_MAX)
		return;
	if (timed_out(record) && !pool->plan->faults.share[FAULT_DELAY + DELAY_ACCEPT])
		pool->timeouts++;
	if (conn_pool_count(pool, CONNS_IN_WINDOW))
		return;
	pool->gave_up = pool->timeouts >= pool->window;
	pool->timeouts = 0;
}

void conn_pool_finished(struct conn_pool *pool, struct conn *conn)
{
	if (pool->role == ROLE_CLIENT && !conn->record.at_ns[MARK_ESTABLISHED]) {
		pool->last_connect_ns = conn->record.at_ns[MARK_DESTROY];
		note_silence(pool, &conn->record);
	}
	conn->awaits_release = true;
	pool->ops->finished(pool->context, conn);
}

void conn_pool_queue_close(struct conn_pool *pool, struct conn *conn)
{
	const uint32_t link = conn_pool_index(pool, conn) + 1;

	if (conn->record.attempt == pool->closed_by[!pool->role] &&
	    conn->record.outcome == OUTCOME_OK)
		return;
	conn->wants_close = true;
	if (conn->queued)
		return;
	conn->queued = true;
	conn->next = 0;
	if (pool->queue_head)
		pool->conns[pool->queue_tail - 1].next = link;
	else
		pool->queue_head = link;
	pool->queue_tail = link;
}

static void pace_departures(struct conn_pool *pool, double rate)
{
	pacer_start(&pool->departures, rate, (struct arrivals){ ARRIVALS_EVEN, 1 }, 0, pool->index,
		    pool->stride, conn_pool_now(pool));
}

static void begin_round(struct conn_pool *pool, uint64_t round)
{
	const struct plan *plan = pool->plan;
	const uint64_t now = conn_pool_now(pool);

	pool->next_attempt = round * plan->connections + pool->index;
	pool->end_attempt =
		plan_churns(plan) ? plan_attempts(plan) : (round + 1) * plan->connections;
	if (plan_churns(plan) && plan->duration_ns != UNSET)
		pool->start_until_ns = now + plan->duration_ns;
	/* Every slot is free between rounds. Taking them in order keeps rounds alike. */
	if (!conn_pool_count(pool, CONNS_LIVE))
		pool->slots_used = pool->spares = 0;
	pacer_start(&pool->arrivals, plan->rate, plan->arrivals, plan->seed + round, pool->index,
		    pool->stride, now);
}

static void disconnect_below(struct conn_pool *pool, uint64_t slot_limit)
{
	const struct plan *plan = pool->plan;
	const uint64_t end =
		min_u64(share_of(slot_limit, pool->index, pool->stride), pool->slots_used);

	/* When both ends close, they start from opposite ends of a batch so that DREQs cross. */
	const bool backwards = plan->closer == CLOSER_BOTH && pool->role == ROLE_SERVER;

	pool->batch_start = pool->close_cursor;
	for (; pool->close_cursor < end; pool->close_cursor++) {
		const uint64_t mirrored = end - 1 - (pool->close_cursor - pool->batch_start);
		struct conn *conn = &pool->conns[backwards ? mirrored : pool->close_cursor];

		if (conn->state != CONN_HELD)
			continue;
		if (plan_closes(plan, pool->role))
			conn_pool_queue_close(pool, conn);
		else if (!plan_peer_reports(plan)) /* a bare peer will not tell us if it gives up */
			conn_await(pool, conn, CM_WAIT_DISCONNECT,
				   wait_disconnect_ns(plan, ROLE_CLIENT, conn->timers));
	}
}

static void on_peer_settled(struct conn_pool *pool, struct conn *conn, uint64_t attempt)
{
	if (conn->state != CONN_IDLE && conn->record.attempt == attempt) {
		conn_signal(pool, conn, EVENT_PEER_SETTLED);
	} else if (pool->role == ROLE_SERVER && is_vacant_for(conn, attempt)) {
		/* No REQ came. Report an empty record, and refuse the REQ if it still comes. */
		occupy(pool, conn, attempt)->record.flags = 0;
		conn_pool_finished(pool, conn);
	}
}

static void release(struct conn_pool *pool, struct conn *conn)
{
	conn->awaits_release = false;
	free(conn->peer_data);
	conn->peer_data = NULL;
	free(conn->qp_attrs);
	conn->qp_attrs = NULL;
	/* A cmstress server is told which slot to use. */
	if (pool->role == ROLE_CLIENT || !plan_tags_requests(pool->plan))
		pool->spare[pool->spares++] = conn_pool_index(pool, conn);
}

static void stop(struct conn_pool *pool, enum order_type type, enum outcome abandon_as)
{
	if (pool->abandoned_as != OUTCOME_OK || (pool->stopping && type == ORDER_STOP))
		return;
	pool->goal = type;
	pool->stopping = true;
	pool->abandoned_as = abandon_as;
	pool->sweep_cursor = 0;
	pace_departures(pool, 0);
}

static void learn_timeout(struct conn_pool *pool, uint64_t cm_timeout)
{
	pool->cm_timeout = cm_timeout;
	for (struct conn *conn = pool->conns; conn < pool->conns + pool->slots_used; conn++)
		if (conn->state != CONN_IDLE)
			conn_learn_timeout(pool, conn);
}

void conn_pool_obey(struct conn_pool *pool, const struct order *order)
{
	struct conn *conn = conn_in(pool, order->slot);

	if (order_starts_phase(order->type)) {
		if (pool->stopping)
			return;
		pool->goal = order->type;
	}
	switch (order->type) {
	case ORDER_CONNECT:
		if (pool->role == ROLE_CLIENT)
			begin_round(pool, order->value);
		break;
	case ORDER_EXPECT_DREQ:
		pool->closing_below = order->value;
		pool->close_cursor = 0;
		break;
	case ORDER_DISCONNECT:
		if (!pool->close_cursor)
			pace_departures(pool, pool->plan->disconnect_rate);
		disconnect_below(pool, order->value);
		break;
	case ORDER_STOP:
		stop(pool, ORDER_STOP, OUTCOME_OK);
		break;
	case ORDER_ABANDON:
		stop(pool, ORDER_ABANDON, (enum outcome)order->value);
		break;
	case ORDER_PEER_SETTLED:
		if (conn)
			on_peer_settled(pool, conn, order->value);
		break;
	case ORDER_RELEASE:
		if (conn && conn->awaits_release)
			release(pool, conn);
		break;
	case ORDER_PORT_MOVED:
		pool->port_moved_ns = conn_pool_now(pool);
		break;
	case ORDER_PAUSE:
		pool->paused = order->value;
		break;
	case ORDER_CM_TIMEOUT:
		learn_timeout(pool, order->value);
		break;
	}
}

/* Tells each connection to stop. Returns true while some have yet to be told. */
static bool sweep(struct conn_pool *pool)
{
	const bool closes = pool->role == ROLE_CLIENT || !plan_peer_follows(pool->plan);

	for (int budget = BATCH; pool->stopping && pool->sweep_cursor < pool->slots_used;
	     pool->sweep_cursor++) {
		struct conn *conn = &pool->conns[pool->sweep_cursor];

		if (conn->state == CONN_IDLE)
			continue;
		if (!budget--)
			return true;
		conn_signal(pool, conn, pool->goal == ORDER_STOP ? EVENT_STOP : EVENT_ABANDON);
		if (conn->state == CONN_HELD && closes)
			conn_pool_queue_close(pool, conn);
	}
	return false;
}

static void fire_alarms(struct conn_pool *pool, uint64_t drained_ns)
{
	const uint64_t now = conn_pool_now(pool);

	for (int budget = BATCH;; budget--) {
		const struct alarm alarm = alarms_next(&pool->alarms);
		struct conn *conn = &pool->conns[alarm.item];

		if (!budget || alarm.at_ns > now ||
		    (conn->alarm_is_deadline && alarm.at_ns > drained_ns))
			return;
		alarms_set(&pool->alarms, alarm.item, NEVER);
		conn_signal(pool, conn, EVENT_ALARM);
	}
}

static bool has_more_to_start(const struct conn_pool *pool)
{
	return pool->role == ROLE_CLIENT && !pool->stopping && !pool->gave_up &&
	       pool->next_attempt < pool->end_attempt &&
	       (pool->start_until_ns == NEVER || conn_pool_now(pool) < pool->start_until_ns);
}

static bool has_room_to_start(const struct conn_pool *pool)
{
	return conn_pool_count(pool, CONNS_IN_WINDOW) < pool->window && has_free_slot(pool) &&
	       conn_pool_count(pool, CONNS_OPEN) < pool->most_open &&
	       (pool->ever_established || !pool->timeouts);
}

static uint64_t start_attempts(struct conn_pool *pool)
{
	for (int budget = BATCH; has_more_to_start(pool); budget--) {
		const uint64_t due = pacer_due_ns(&pool->arrivals);
		struct conn *conn;

		if (!has_room_to_start(pool))
			return pool->start_until_ns;
		if (!budget || (due && due > conn_pool_now(pool)))
			return min_u64(due, pool->start_until_ns);
		conn = occupy(pool, free_slot(pool), pool->next_attempt);
		conn->record.at_ns[MARK_DUE] = due;
		pool->next_attempt += pool->stride;
		pacer_advance(&pool->arrivals);
		conn_signal(pool, conn, EVENT_START);
	}
	return NEVER;
}

static uint64_t close_queued(struct conn_pool *pool)
{
	/* Under churn no DISCONNECT starts the schedule. */
	if (pool->queue_head && pool->lifetime_ns != NEVER && !pool->stopping &&
	    pacer_due_ns(&pool->departures) + SECOND < conn_pool_now(pool))
		pace_departures(pool, pool->plan->disconnect_rate);
	for (int budget = BATCH; pool->queue_head;) {
		struct conn *conn = &pool->conns[pool->queue_head - 1];
		const bool wanted = conn->wants_close && conn->state == CONN_HELD;
		const uint64_t due = pacer_due_ns(&pool->departures);

		if (wanted && pool->census.in_state[CONN_DREQ_SENT] >= pool->disconnect_window)
			break;
		if (wanted && (!budget-- || (due && due > conn_pool_now(pool))))
			return due;
		pool->queue_head = conn->next;
		conn->queued = conn->wants_close = false;
		if (wanted) {
			pacer_advance(&pool->departures);
			conn_signal(pool, conn, EVENT_CLOSE);
		}
	}
	return NEVER;
}

/* Under churn, connections that are closing or in timewait can hold every spare slot. */
static void time_lack_of_slots(struct conn_pool *pool)
{
	const bool lacks = !has_free_slot(pool) && !pool->paused && has_more_to_start(pool) &&
			   conn_pool_count(pool, CONNS_OPEN) < pool->most_open;

	if (pool->lacks_slot_since_ns)
		pool->slot_wait_ns += conn_pool_now(pool) - pool->lacks_slot_since_ns;
	pool->lacks_slot_since_ns = lacks ? conn_pool_now(pool) : 0;
}

uint64_t conn_pool_run(struct conn_pool *pool, uint64_t drained_ns)
{
	uint64_t next;

	conn_burst_send(pool);
	if (sweep(pool))
		return 0;
	fire_alarms(pool, drained_ns);
	next = close_queued(pool);
	next = min_u64(next, start_attempts(pool));
	time_lack_of_slots(pool);
	return min_u64(next, alarms_next(&pool->alarms).at_ns);
}

uint64_t conn_pool_count_overdue(struct conn_pool *pool, uint64_t now_ns)
{
	const bool awaits = conn_pool_count(pool, CONNS_AWAITING_ANSWER);

	if (awaits && now_ns < pool->overdue_counted_ns + SECOND)
		return pool->overdue_counted_ns + SECOND;
	pool->census.overdue = 0;
	if (!awaits)
		return NEVER;
	/* Each has a deadline, so the alarms lead to them without a walk through every slot. */
	for (uint32_t i = 1; i <= pool->alarms.count; i++) {
		const struct conn *conn = &pool->conns[pool->alarms.heap[i].item];

		if (conn_is_in(conn, CONNS_AWAITING_ANSWER) && conn->record.interval_ms &&
		    now_ns > conn_asked_ns(conn) + conn->record.interval_ms * MS)
			pool->census.overdue++;
	}
	pool->overdue_counted_ns = now_ns;
	return now_ns + SECOND;
}

static bool batch_closed(struct conn_pool *pool)
{
	for (; pool->batch_start < pool->close_cursor; pool->batch_start++)
		if (conn_is_in(&pool->conns[pool->batch_start],
			       CONN_SET(CONN_HELD) | CONNS_CLOSING))
			return false;
	return true;
}

bool conn_pool_settled(struct conn_pool *pool)
{
	if (pool->stopping)
		return !conn_pool_count(pool, CONNS_LIVE);
	if (pool->goal == ORDER_CONNECT)
		return !has_more_to_start(pool) &&
		       !conn_pool_count(pool, CONNS_CONNECTING | CONN_SET(CONN_DATA));
	return pool->goal != ORDER_DISCONNECT || batch_closed(pool);
}
