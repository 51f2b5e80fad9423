// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "conn/conn_pool.h"

#include <errno.h>
#include <stdlib.h>

#include "conn/conn_steps.h"
#include "plan/waits.h"

/* Work of each kind in one turn, so that events are never left waiting for long. */
#define BATCH 32

static uint64_t window_share(const struct lane *lane, uint64_t window)
{
	return window ? share_of(window, lane->index, lane->stride) : UINT64_MAX;
}

/*
 * Either of two closers can win every race, and so decide by chance whether a fault on a DREQ or a
 * DREP is injected. With such a fault, each of them therefore has one attempt to itself.
 */
static void divide_closing(struct lane *lane)
{
	const struct plan *plan = lane->plan;
	const struct faults *faults = &plan->faults;
	const bool delays = faults->share[FAULT_DELAY + DELAY_DREP];
	uint64_t first = 0;

	lane->closed_by[ROLE_CLIENT] = lane->closed_by[ROLE_SERVER] = UNSET;
	if (plan->closer != CLOSER_BOTH || plan->bare ||
	    !(delays || faults->repeat[CM_DREQ].share || faults->repeat[CM_DREP].share))
		return;
	while (delays && first < WHOLE_SHARE &&
	       !fault_hits(faults, FAULT_DELAY + DELAY_DREP, first))
		first++;
	lane->closed_by[ROLE_CLIENT] = first;
	lane->closed_by[ROLE_SERVER] = first ? 0 : 1;
}

int lane_init(struct lane *lane, const struct lane_setup *setup)
{
	const struct plan *plan = setup->plan;
	const bool bare_server = plan->bare && setup->role == ROLE_SERVER;

	*lane = (struct lane){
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
	lane->window = window_share(lane, plan->window);
	lane->disconnect_window = window_share(lane, plan->disconnect_window);
	divide_closing(lane);
	lane->conns = calloc(lane->slots, sizeof(*lane->conns));
	lane->spare = calloc(lane->slots, sizeof(*lane->spare));
	return alarms_init(&lane->alarms, lane->slots) || !lane->conns || !lane->spare ? -ENOMEM :
											 0;
}

void lane_free(struct lane *lane)
{
	for (uint32_t i = 0; i < lane->fresh; i++)
		free(lane->conns[i].peer_data);
	alarms_free(&lane->alarms);
	free(lane->conns);
	free(lane->spare);
}

static struct conn *conn_in(const struct lane *lane, uint32_t slot)
{
	const uint32_t index = slot / lane->stride;

	return slot % lane->stride == lane->index && index < lane->slots ? &lane->conns[index] :
									   NULL;
}

static struct conn *occupy(struct lane *lane, struct conn *conn, uint64_t attempt)
{
	const uint32_t index = lane_index(lane, conn);

	*conn = (struct conn){
		.half = { .attempt = attempt,
			  .slot = index * lane->stride + lane->index,
			  .flags = HALF_PRESENT },
		.claimed = attempt + 1,
		.requested = conn->requested,
		.uses = conn->uses + 1,
		.next = conn->next,
		.queued = conn->queued,
	};
	lane->fresh = (uint32_t)max_u64(lane->fresh, index + 1);
	lane->ops->started(lane->context, conn);
	return conn;
}

static bool has_free_slot(const struct lane *lane)
{
	return (lane->spares && !lane->paused) || lane->fresh < lane->slots;
}

static struct conn *free_slot(struct lane *lane)
{
	return &lane->conns[lane->spares && !lane->paused ? lane->spare[--lane->spares] :
							    lane->fresh];
}

static bool is_vacant_for(const struct conn *conn, uint64_t attempt)
{
	return conn->state == CONN_IDLE && !conn->awaits_release && attempt >= conn->claimed;
}

struct conn *lane_admit(struct lane *lane, uint32_t slot, uint64_t attempt)
{
	struct conn *conn = conn_in(lane, slot);

	if (!conn || !is_vacant_for(conn, attempt))
		return NULL;
	conn->requested = attempt + 1;
	return occupy(lane, conn, attempt);
}

/* A client that gives up says so over the control channel, which can overtake its REQ. */
bool lane_note_late_request(struct lane *lane, uint32_t slot, uint64_t attempt)
{
	struct conn *conn = conn_in(lane, slot);

	if (!conn || attempt < conn->requested || attempt >= conn->claimed)
		return false;
	conn->requested = attempt + 1;
	return true;
}

struct conn *lane_admit_bare(struct lane *lane)
{
	if (!has_free_slot(lane) || lane->next_attempt >= lane->end_attempt || lane->stopping)
		return NULL;
	return occupy(lane, free_slot(lane), lane->next_attempt++);
}

static bool timed_out(const struct half *half)
{
	return half->outcome == OUTCOME_CONNECT_TIMEOUT || half->status == -ETIMEDOUT;
}

/* Against a peer that never answers, further windows would only repeat the wait. */
static void note_silence(struct lane *lane, const struct half *half)
{
	if (lane->ever_established || lane->window == UINT64_MAX)
		return;
	if (timed_out(half) && !lane->plan->faults.share[FAULT_DELAY + DELAY_ACCEPT])
		lane->timeouts++;
	if (lane_count(lane, CONNS_IN_WINDOW))
		return;
	lane->gave_up = lane->timeouts >= lane->window;
	lane->timeouts = 0;
}

void lane_finished(struct lane *lane, struct conn *conn)
{
	if (lane->role == ROLE_CLIENT && !conn->half.at_ns[MARK_ESTABLISHED]) {
		lane->last_connect_ns = conn->half.at_ns[MARK_DESTROY];
		note_silence(lane, &conn->half);
	}
	conn->awaits_release = true;
	lane->ops->finished(lane->context, conn);
}

void lane_queue_close(struct lane *lane, struct conn *conn)
{
	const uint32_t link = lane_index(lane, conn) + 1;

	if (conn->half.attempt == lane->closed_by[!lane->role] && conn->half.outcome == OUTCOME_OK)
		return;
	conn->wants_close = true;
	if (conn->queued)
		return;
	conn->queued = true;
	conn->next = 0;
	if (lane->queue_head)
		lane->conns[lane->queue_tail - 1].next = link;
	else
		lane->queue_head = link;
	lane->queue_tail = link;
}

static void pace_departures(struct lane *lane, double rate)
{
	pacer_start(&lane->departures, rate, (struct arrivals){ ARRIVALS_EVEN, 1 }, 0, lane->index,
		    lane->stride, lane_now(lane));
}

static void begin_round(struct lane *lane, uint64_t round)
{
	const struct plan *plan = lane->plan;
	const uint64_t now = lane_now(lane);

	lane->next_attempt = round * plan->connections + lane->index;
	lane->end_attempt =
		plan_churns(plan) ? plan_attempts(plan) : (round + 1) * plan->connections;
	if (plan_churns(plan) && plan->duration_ns != UNSET)
		lane->start_until_ns = now + plan->duration_ns;
	/* Every slot is free between rounds. Taking them in order keeps rounds alike. */
	if (!lane_count(lane, CONNS_LIVE))
		lane->fresh = lane->spares = 0;
	pacer_start(&lane->arrivals, plan->rate, plan->arrivals, plan->seed + round, lane->index,
		    lane->stride, now);
}

static void disconnect_below(struct lane *lane, uint64_t slot_limit)
{
	const struct plan *plan = lane->plan;
	const uint64_t end = min_u64(share_of(slot_limit, lane->index, lane->stride), lane->fresh);

	/* Two closers start from opposite ends of a batch, so that their DREQs must meet. */
	const bool backwards = plan->closer == CLOSER_BOTH && lane->role == ROLE_SERVER;

	lane->batch_start = lane->close_cursor;
	for (; lane->close_cursor < end; lane->close_cursor++) {
		const uint64_t mirrored = end - 1 - (lane->close_cursor - lane->batch_start);
		struct conn *conn = &lane->conns[backwards ? mirrored : lane->close_cursor];

		if (conn->state != CONN_HELD)
			continue;
		if (plan_closes(plan, lane->role))
			lane_queue_close(lane, conn);
		else if (plan->bare) /* no record will tell us that it gave up */
			conn_await(lane, conn, CM_WAIT_DISCONNECT,
				   wait_disconnect_ns(plan, ROLE_CLIENT, conn->timers));
	}
}

static void on_peer_settled(struct lane *lane, struct conn *conn, uint64_t attempt)
{
	if (conn->state != CONN_IDLE && conn->half.attempt == attempt) {
		conn_signal(lane, conn, EVENT_PEER_SETTLED);
	} else if (lane->role == ROLE_SERVER && is_vacant_for(conn, attempt)) {
		/* No REQ came. Say so, and turn it away if it still does. */
		occupy(lane, conn, attempt)->half.flags = 0;
		lane_finished(lane, conn);
	}
}

static void release(struct lane *lane, struct conn *conn)
{
	conn->awaits_release = false;
	free(conn->peer_data);
	conn->peer_data = NULL;
	/* A cmstress server is told which slot to use. */
	if (lane->role == ROLE_CLIENT || lane->plan->bare)
		lane->spare[lane->spares++] = lane_index(lane, conn);
}

static void stop(struct lane *lane, enum order_type type, enum outcome abandon_as)
{
	if (lane->abandoned_as != OUTCOME_OK || (lane->stopping && type == ORDER_STOP))
		return;
	lane->goal = type;
	lane->stopping = true;
	lane->abandoned_as = abandon_as;
	lane->sweep_cursor = 0;
	pace_departures(lane, 0);
}

static void learn_timeout(struct lane *lane, uint64_t cm_timeout)
{
	lane->cm_timeout = cm_timeout;
	for (struct conn *conn = lane->conns; conn < lane->conns + lane->slots; conn++)
		if (conn->state != CONN_IDLE)
			conn_learn_timeout(lane, conn);
}

void lane_obey(struct lane *lane, const struct order *order)
{
	struct conn *conn = conn_in(lane, order->slot);

	if (order_starts_phase(order->type)) {
		if (lane->stopping)
			return;
		lane->goal = order->type;
	}
	switch (order->type) {
	case ORDER_CONNECT:
		if (lane->role == ROLE_CLIENT)
			begin_round(lane, order->value);
		break;
	case ORDER_EXPECT_DREQ:
		lane->closing_below = order->value;
		lane->close_cursor = 0;
		break;
	case ORDER_DISCONNECT:
		if (!lane->close_cursor)
			pace_departures(lane, lane->plan->disconnect_rate);
		disconnect_below(lane, order->value);
		break;
	case ORDER_STOP:
		stop(lane, ORDER_STOP, OUTCOME_OK);
		break;
	case ORDER_ABANDON:
		stop(lane, ORDER_ABANDON, (enum outcome)order->value);
		break;
	case ORDER_PEER_SETTLED:
		if (conn)
			on_peer_settled(lane, conn, order->value);
		break;
	case ORDER_RELEASE:
		if (conn && conn->awaits_release)
			release(lane, conn);
		break;
	case ORDER_PORT_MOVED:
		lane->port_moved_ns = lane_now(lane);
		break;
	case ORDER_PAUSE:
		lane->paused = order->value;
		break;
	case ORDER_CM_TIMEOUT:
		learn_timeout(lane, order->value);
		break;
	}
}

/* Tells each connection to stop. Returns true while some have yet to be told. */
static bool sweep(struct lane *lane)
{
	const bool closes = lane->role == ROLE_CLIENT || lane->plan->bare;

	for (int budget = BATCH; lane->stopping && lane->sweep_cursor < lane->fresh;
	     lane->sweep_cursor++) {
		struct conn *conn = &lane->conns[lane->sweep_cursor];

		if (conn->state == CONN_IDLE)
			continue;
		if (!budget--)
			return true;
		conn_signal(lane, conn, lane->goal == ORDER_STOP ? EVENT_STOP : EVENT_ABANDON);
		if (conn->state == CONN_HELD && closes)
			lane_queue_close(lane, conn);
	}
	return false;
}

static void ring_alarms(struct lane *lane, uint64_t drained_ns)
{
	const uint64_t now = lane_now(lane);

	for (int budget = BATCH;; budget--) {
		const struct alarm alarm = alarms_next(&lane->alarms);
		struct conn *conn = &lane->conns[alarm.item];

		if (!budget || alarm.at_ns > now ||
		    (conn->alarm_is_deadline && alarm.at_ns > drained_ns))
			return;
		alarms_set(&lane->alarms, alarm.item, NEVER);
		conn_signal(lane, conn, EVENT_ALARM);
	}
}

static bool has_more_to_start(const struct lane *lane)
{
	return lane->role == ROLE_CLIENT && !lane->stopping && !lane->gave_up &&
	       lane->next_attempt < lane->end_attempt &&
	       (lane->start_until_ns == NEVER || lane_now(lane) < lane->start_until_ns);
}

static bool has_room_to_start(const struct lane *lane)
{
	return lane_count(lane, CONNS_IN_WINDOW) < lane->window && has_free_slot(lane) &&
	       lane_count(lane, CONNS_OPEN) < lane->most_open &&
	       (lane->ever_established || !lane->timeouts);
}

static uint64_t start_attempts(struct lane *lane)
{
	for (int budget = BATCH; has_more_to_start(lane); budget--) {
		const uint64_t due = pacer_due_ns(&lane->arrivals);
		struct conn *conn;

		if (!has_room_to_start(lane))
			return lane->start_until_ns;
		if (!budget || (due && due > lane_now(lane)))
			return min_u64(due, lane->start_until_ns);
		conn = occupy(lane, free_slot(lane), lane->next_attempt);
		conn->half.at_ns[MARK_DUE] = due;
		lane->next_attempt += lane->stride;
		pacer_advance(&lane->arrivals);
		conn_signal(lane, conn, EVENT_START);
	}
	return NEVER;
}

static uint64_t close_queued(struct lane *lane)
{
	/* Under churn no DISCONNECT starts the schedule. */
	if (lane->queue_head && lane->lifetime_ns != NEVER && !lane->stopping &&
	    pacer_due_ns(&lane->departures) + SECOND < lane_now(lane))
		pace_departures(lane, lane->plan->disconnect_rate);
	for (int budget = BATCH; lane->queue_head;) {
		struct conn *conn = &lane->conns[lane->queue_head - 1];
		const bool wanted = conn->wants_close && conn->state == CONN_HELD;
		const uint64_t due = pacer_due_ns(&lane->departures);

		if (wanted && lane->census.in_state[CONN_DREQ_SENT] >= lane->disconnect_window)
			break;
		if (wanted && (!budget-- || (due && due > lane_now(lane))))
			return due;
		lane->queue_head = conn->next;
		conn->queued = conn->wants_close = false;
		if (wanted) {
			pacer_advance(&lane->departures);
			conn_signal(lane, conn, EVENT_CLOSE);
		}
	}
	return NEVER;
}

/* Under churn, connections that are closing or in timewait can hold every spare slot. */
static void time_lack_of_slots(struct lane *lane)
{
	const bool lacks = !has_free_slot(lane) && !lane->paused && has_more_to_start(lane) &&
			   lane_count(lane, CONNS_OPEN) < lane->most_open;

	if (lane->lacks_slot_since_ns)
		lane->slot_wait_ns += lane_now(lane) - lane->lacks_slot_since_ns;
	lane->lacks_slot_since_ns = lacks ? lane_now(lane) : 0;
}

uint64_t lane_run(struct lane *lane, uint64_t drained_ns)
{
	uint64_t next;

	if (sweep(lane))
		return 0;
	ring_alarms(lane, drained_ns);
	next = close_queued(lane);
	next = min_u64(next, start_attempts(lane));
	time_lack_of_slots(lane);
	return min_u64(next, alarms_next(&lane->alarms).at_ns);
}

uint64_t lane_count_overdue(struct lane *lane, uint64_t now_ns)
{
	const bool awaits = lane_count(lane, CONNS_AWAITING_ANSWER);

	if (awaits && now_ns < lane->overdue_counted_ns + SECOND)
		return lane->overdue_counted_ns + SECOND;
	lane->census.overdue = 0;
	if (!awaits)
		return NEVER;
	/* Each has a deadline, so the alarms lead to them without a walk through every slot. */
	for (uint32_t i = 1; i <= lane->alarms.count; i++) {
		const struct conn *conn = &lane->conns[lane->alarms.heap[i].item];
		const enum mark sent = conn->state == CONN_DREQ_SENT ? MARK_CLOSE : MARK_SENT;

		if (conn_is_in(conn, CONNS_AWAITING_ANSWER) && conn->half.interval_ms &&
		    now_ns > conn->half.at_ns[sent] + conn->half.interval_ms * MS)
			lane->census.overdue++;
	}
	lane->overdue_counted_ns = now_ns;
	return now_ns + SECOND;
}

static bool batch_closed(struct lane *lane)
{
	for (; lane->batch_start < lane->close_cursor; lane->batch_start++)
		if (conn_is_in(&lane->conns[lane->batch_start],
			       CONN_SET(CONN_HELD) | CONNS_CLOSING))
			return false;
	return true;
}

bool lane_settled(struct lane *lane)
{
	if (lane->stopping)
		return !lane_count(lane, CONNS_LIVE);
	if (lane->goal == ORDER_CONNECT)
		return !has_more_to_start(lane) &&
		       !lane_count(lane, CONNS_CONNECTING | CONN_SET(CONN_DATA));
	return lane->goal != ORDER_DISCONNECT || batch_closed(lane);
}
