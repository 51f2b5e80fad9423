/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Between a worker's lane and its engine: actions one way, events the other. */
#include "conn/private_data.h"
#include "end/worker.h"
#include "os/qpn_range.h"
#include "os/system.h"

static uint64_t now_ns(void *context)
{
	return system_now_ns();
}

static void note_failure(struct worker *worker, enum action action, int error)
{
	struct end_facts *facts = &worker->seen;

	if (facts->limit[0] || !conn_is_shortage(action, error))
		return;
	spare_maps_release(&worker->spare);
	if (ceiling_name(action, error, worker->qps, worker->setup.engine.device, facts->limit,
			 sizeof(facts->limit))) {
		worker->qp_ceiling = worker->qps;
		worker->ceiling_error = error;
	}
}

/*
 * A late copy of a REQ would make the next connection with its QP number look stale. A userspace
 * CM has a GUID, and so numbers, of its own: each use of a slot takes the next lower range.
 */
static uint32_t qpn_to_claim(const struct worker *worker, const struct half *half)
{
	const struct lane *lane = &worker->lane;
	const bool stale = half_has_fault(half, FAULT_STALE_QPN) && half->slot;
	const uint32_t slot = stale ? half->slot - 1 : half->slot, base = worker->setup.qpn_base;
	uint32_t ranges;

	if (!plan_has_own_cm(lane->plan) || lane->plan->qpn_base != UNSET ||
	    base < QPN_RANGE_LOWEST)
		return base + slot;
	ranges = (base - QPN_RANGE_LOWEST) / lane->slots + 1;
	return base + slot - (lane->conns[slot].uses - 1) % ranges * lane->slots;
}

static struct engine_call call_for(const struct worker *worker, const struct conn *conn,
				   enum action action, uint8_t claim[PRIVATE_DATA_SIZE])
{
	const struct plan *plan = worker->lane.plan;
	const struct half *half = &conn->half;
	struct engine_call call = {
		.action = action,
		.slot = lane_index(&worker->lane, conn),
		.attempt = half->attempt,
		.bad_key = half_has_fault(half, FAULT_BAD_KEY),
		.send_from = half->sent,
		.send_to = worker->lane.send_up_to,
		.data = plan->private_data.length ? plan->private_data.bytes : NULL,
		.data_length = plan->private_data.length,
		.qpn = half->qpn,
	};

	if (action == ACTION_CREATE_QP && !plan_has_qps(plan))
		call.qpn = qpn_to_claim(worker, half);
	if (action == ACTION_CONNECT && !plan->bare) {
		private_data_write(
			&(struct claim){ worker->setup.engine.token, half->attempt, half->slot },
			claim);
		call.data = claim;
		call.data_length = PRIVATE_DATA_SIZE;
	}
	return call;
}

static int perform(void *context, struct conn *conn, enum action action)
{
	struct worker *worker = context;
	uint8_t claim[PRIVATE_DATA_SIZE];
	struct engine_call call = call_for(worker, conn, action, claim);
	int error;

	/* Trying again would take what was freed for the report. */
	if (action == ACTION_CREATE_QP && worker->qps >= worker->qp_ceiling)
		return worker->ceiling_error;
	pthread_mutex_unlock(&worker->lane_lock);
	worker_enter_call(worker);
	error = worker->setup.ops->perform(worker->engine, &call);
	worker_leave_call(worker);
	pthread_mutex_lock(&worker->lane_lock);
	conn->half.qpn = call.qpn;
	if (call.timewait_ms)
		conn->half.timewait_ms = call.timewait_ms;
	if (action == ACTION_CREATE_QP && !error && plan_has_qps(worker->lane.plan))
		worker->qps++;
	if (action == ACTION_DESTROY && conn->half.at_ns[MARK_QP])
		worker->qps--;
	if (error)
		note_failure(worker, action, error);
	return error;
}

static void count_up(void *context, int change)
{
	struct up_gauge *up = ((struct worker *)context)->setup.up;
	const int_fast64_t now = atomic_fetch_add(&up->now, change) + change;
	int_fast64_t peak = up->peak;

	while (now > peak && !atomic_compare_exchange_weak(&up->peak, &peak, now))
		;
}

static void started(void *context, const struct conn *conn)
{
	((struct worker *)context)->setup.claimed[conn->half.slot] = conn->claimed;
}

static void finished(void *context, const struct conn *conn)
{
	struct worker *worker = context;

	pthread_mutex_lock(&worker->lock);
	worker->finished.indexes[worker->finished.count++] = lane_index(&worker->lane, conn);
	pthread_mutex_unlock(&worker->lock);
	worker->has_news = true;
}

const struct lane_ops worker_lane_ops = { now_ns, perform, count_up, started, finished };

enum engine_poll worker_poll(struct worker *worker, enum engine_queue queue,
			     struct engine_event *event)
{
	enum engine_poll polled;

	worker_enter_call(worker);
	polled = worker->setup.ops->poll(worker->engine, queue, event);
	worker_leave_call(worker);
	return polled;
}

static void on_request(struct worker *worker, struct conn_event *request)
{
	const struct engine_ops *ops = worker->setup.ops;
	struct lane *lane = &worker->lane;
	struct conn *conn = NULL;
	struct claim claim;
	bool ours = false, late = false;

	pthread_mutex_lock(&worker->lane_lock);
	if (lane->plan->bare) {
		conn = lane_admit_bare(lane);
	} else {
		ours = private_data_read(request->data, request->data_length, &claim) &&
		       claim.token == worker->setup.engine.token;
		conn = ours ? lane_admit(lane, claim.slot, claim.attempt) : NULL;
		late = ours && !conn && lane_note_late_request(lane, claim.slot, claim.attempt);
		request->data_length = 0;
	}
	if (conn) {
		ops->adopt(worker->engine, lane_index(lane, conn));
		conn_handle(lane, conn, request);
	}
	pthread_mutex_unlock(&worker->lane_lock);
	if (conn)
		return;
	worker_enter_call(worker);
	if (ours) {
		worker->seen.late_requests += late;
		worker->seen.repeated_requests += !late;
		ops->refuse(worker->engine, PRIVATE_DATA_REPEAT, sizeof(PRIVATE_DATA_REPEAT));
	} else {
		worker->seen.foreign_requests++;
		ops->refuse(worker->engine, NULL, 0);
	}
	worker_leave_call(worker);
}

void worker_deliver(struct worker *worker, struct engine_event *event)
{
	const enum conn_event_type type = event->what.type;

	if (type == EVENT_CONNECT_REQUEST) {
		on_request(worker, &event->what);
		return;
	}
	if (type == EVENT_DEVICE_REMOVAL)
		worker->device_removed = true;
	pthread_mutex_lock(&worker->lane_lock);
	if (event->slot != ENGINE_NO_SLOT)
		conn_handle(&worker->lane, &worker->lane.conns[event->slot], &event->what);
	else if (type != EVENT_DEVICE_REMOVAL)
		worker->lane.strays[type][CONN_IDLE]++;
	pthread_mutex_unlock(&worker->lane_lock);
}
