/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Passes actions from a worker's pool to its engine, and events the other way. */
#include <sys/mman.h>
#include <unistd.h>

#include "base/list.h"
#include "conn/private_data.h"
#include "end/worker.h"
#include "os/qpn_range.h"

/* check/ceiling.c allows for twice this many when it blames vm.max_map_count. */
#define SPARE_MAPS 64

static uint64_t now_ns(void *context)
{
	return cached_clock_now(&((struct worker *)context)->clock);
}

void worker_reserve_maps(struct worker *worker)
{
	const size_t page = (size_t)getpagesize();
	char *pages = mmap(NULL, SPARE_MAPS * page, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	if (pages == MAP_FAILED)
		return;
	/* The kernel would merge neighbouring pages that have the same protection. */
	for (size_t i = 1; i < SPARE_MAPS; i += 2)
		mprotect(pages + i * page, page, PROT_READ);
	worker->spare_maps = pages;
}

void worker_release_maps(struct worker *worker)
{
	if (worker->spare_maps)
		munmap(worker->spare_maps, SPARE_MAPS * (size_t)getpagesize());
	worker->spare_maps = NULL;
}

/* Records which limit caused the first call that failed for lack of a resource. */
static void name_limit(struct worker *worker, enum action action, int error)
{
	const struct check_context context = { .device = worker->setup.engine.device,
					       .failure = { action, error, worker->qps } };
	struct finding limit;

	worker_release_maps(worker);
	host_checks_first(ceiling_checks, &context, &limit);
	cached_clock_expire(&worker->clock);
	text_copy(worker->seen.limit, sizeof(worker->seen.limit), limit.found);
	if (limit.level == FINDING_FATAL) {
		worker->qp_ceiling = worker->qps;
		worker->ceiling_error = error;
	}
}

/*
 * Chooses the QP number for a connection that has no QP. A late copy of a REQ would make the next
 * connection with the same number look stale. The userspace CM has its own GUID, so all numbers are
 * free to it, and each use of a slot takes one from the next lower range.
 */
static uint32_t qpn_to_announce(const struct worker *worker, const struct conn_record *record)
{
	const struct conn_pool *pool = &worker->pool;
	const bool stale = conn_record_has_fault(record, FAULT_STALE_QPN) && record->slot;
	const uint32_t slot = stale ? record->slot - 1 : record->slot,
		       base = worker->setup.qpn_base;
	uint32_t ranges;

	if (!plan_has_userspace_cm(pool->plan) || pool->plan->qpn_base != UNSET ||
	    base < QPN_RANGE_LOWEST)
		return base + slot;
	ranges = (base - QPN_RANGE_LOWEST) / pool->slots + 1;
	return base + slot - (pool->conns[slot].uses - 1) % ranges * pool->slots;
}

static struct engine_call call_for(const struct worker *worker, const struct conn *conn,
				   enum action action, uint8_t tag[PRIVATE_DATA_SIZE])
{
	const struct plan *plan = worker->pool.plan;
	const struct conn_record *record = &conn->record;
	struct engine_call call = {
		.action = action,
		.slot = conn_pool_index(&worker->pool, conn),
		.attempt = record->attempt,
		.bad_key = conn_record_has_fault(record, FAULT_BAD_KEY),
		.send_from = record->sent,
		.send_to = worker->pool.send_up_to,
		.data = plan->private_data.length ? plan->private_data.bytes : NULL,
		.data_length = plan->private_data.length,
		.qpn = record->qpn,
	};

	if (action == ACTION_CREATE_QP && !plan_has_qps(plan))
		call.qpn = qpn_to_announce(worker, record);
	if (action == ACTION_CONNECT && plan_tags_requests(plan)) {
		private_data_write(&(struct request_tag){ worker->setup.engine.token,
							  record->attempt, record->slot },
				   tag);
		call.data = tag;
		call.data_length = PRIVATE_DATA_SIZE;
	}
	return call;
}

static int perform(void *context, struct conn *conn, enum action action)
{
	struct worker *worker = context;
	uint8_t tag[PRIVATE_DATA_SIZE];
	struct engine_call call = call_for(worker, conn, action, tag);
	int error;

	/* Another QP would use up the mappings or memory that the report needs. */
	if (action == ACTION_CREATE_QP && worker->qps >= worker->qp_ceiling)
		return worker->ceiling_error;
	worker_enter_call(worker);
	error = worker->setup.ops->perform(worker->engine, &call);
	worker_leave_call(worker);
	conn->record.qpn = call.qpn;
	conn_keep_qp_attrs(conn, call.qp_attrs);
	if (call.timewait_ms)
		conn->record.timewait_ms = call.timewait_ms;
	if (action == ACTION_CREATE_QP && !error && plan_has_qps(worker->pool.plan))
		worker->qps++;
	if (action == ACTION_DESTROY && conn->record.at_ns[MARK_QP])
		worker->qps--;
	if (error && !worker->seen.limit[0] && conn_is_shortage(action, error))
		name_limit(worker, action, error);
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
	const struct worker *worker = context;

	atomic_store_explicit(&worker->setup.started_below[conn->record.slot], conn->started_below,
			      memory_order_release);
}

static void finished(void *context, const struct conn *conn)
{
	struct worker *worker = context;

	worker->just_finished.indexes[worker->just_finished.count++] =
		conn_pool_index(&worker->pool, conn);
	worker->has_update = true;
}

const struct conn_pool_ops worker_pool_ops = { now_ns, perform, count_up, started, finished };

enum engine_poll worker_poll(struct worker *worker, enum engine_queue queue,
			     struct engine_event *event)
{
	enum engine_poll polled;

	worker_enter_call(worker);
	polled = worker->setup.ops->poll(worker->engine, queue, event);
	worker_leave_call(worker);
	return polled;
}

void worker_flush(struct worker *worker)
{
	struct engine_departures departures;

	if (!worker->setup.ops->flush)
		return;
	worker_enter_call(worker);
	departures = worker->setup.ops->flush(worker->engine);
	worker_leave_call(worker);
	EACH(departure, departures)
		conn_note_departure(&worker->pool, &worker->pool.conns[departure->slot],
				    &departure->what);
}

static void on_request(struct worker *worker, struct conn_event *request)
{
	const struct engine_ops *ops = worker->setup.ops;
	struct conn_pool *pool = &worker->pool;
	struct conn *conn = NULL;
	struct request_tag tag;
	bool ours = false, late = false;

	if (!plan_tags_requests(pool->plan)) {
		conn = request->must_refuse ? NULL : conn_pool_admit_bare(pool);
	} else if (!request->must_refuse) {
		ours = private_data_read(request->data, request->data_length, &tag) &&
		       tag.token == worker->setup.engine.token;
		conn = ours ? conn_pool_admit(pool, tag.slot, tag.attempt) : NULL;
		late = ours && !conn && conn_pool_note_late_request(pool, tag.slot, tag.attempt);
		request->data_length = 0;
	}
	if (conn) {
		ops->adopt(worker->engine, conn_pool_index(pool, conn));
		conn_handle(pool, conn, request);
		return;
	}
	worker_enter_call(worker);
	if (ours) {
		worker->seen.late_requests += late;
		worker->seen.repeated_requests += !late;
		ops->refuse(worker->engine, PRIVATE_DATA_REPEAT, sizeof(PRIVATE_DATA_REPEAT));
	} else {
		/* A bare server's --pkey leaves the other partitions out of its results. */
		if (!pool->plan->bare || !request->must_refuse)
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
	if (event->slot != ENGINE_NO_SLOT) {
		conn_keep_qp_attrs(&worker->pool.conns[event->slot], event->what.qp_attrs);
		conn_handle(&worker->pool, &worker->pool.conns[event->slot], &event->what);
	} else if (type != EVENT_DEVICE_REMOVAL) {
		worker->pool.strays[type][CONN_IDLE]++;
	}
}
