// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* A worker's own thread. It handles orders, events and alarms in turns of bounded length. */
#include <errno.h>
#include <string.h>

#include "end/worker.h"
#include "os/system.h"

#define EVENTS_PER_TURN 64
/*
 * Routine updates are batched for this long, since waking the main thread may preempt the worker.
 */
#define UPDATE_INTERVAL (100 * MS)

static uint64_t now_ns(struct worker *worker)
{
	return cached_clock_now(&worker->clock);
}

static void obey(struct worker *worker)
{
	const struct orders empty = { worker->obeying.list, 0 };

	if (!worker->has_orders)
		return;
	pthread_mutex_lock(&worker->lock);
	worker->obeying = worker->orders;
	worker->orders = empty;
	worker->has_orders = false;
	pthread_mutex_unlock(&worker->lock);
	/* Nothing that an order starts may seem to come before the order. */
	cached_clock_expire(&worker->clock);
	for (size_t i = 0; i < worker->obeying.count; i++) {
		const enum order_type type = worker->obeying.list[i].type;

		if (order_starts_phase(type) || order_stops(type))
			worker->goals++;
		conn_pool_obey(&worker->pool, &worker->obeying.list[i]);
	}
}

static void abandon(struct worker *worker, enum outcome why)
{
	conn_pool_obey(&worker->pool, &(struct order){ .type = ORDER_ABANDON, .value = why });
}

/* --delay listen: leaves the event channel unread for a time, once the first request is in it. */
static bool delays_listening(struct worker *worker)
{
	if (!worker->listen_at_ns)
		return false;
	if (now_ns(worker) < worker->listen_at_ns && !worker->pool.stopping)
		return true;
	worker->listen_at_ns = 0;
	ev_io_start(worker->loop, &worker->sources[0]);
	return false;
}

/* Delivers a bounded number of events. Returns true if some may be left. */
static bool read_events(struct worker *worker, enum engine_queue queue)
{
	for (int i = 0; i < EVENTS_PER_TURN; i++) {
		struct engine_event event;

		switch (worker_poll(worker, queue, &event)) {
		case ENGINE_DRAINED:
			return false;
		case ENGINE_BROKEN:
			error_set(&worker->err, STATUS_FAILED, "cannot read CM events: %s",
				  strerror(errno));
			ev_io_stop(worker->loop, &worker->sources[0]);
			worker->failed = true;
			abandon(worker, OUTCOME_RESOURCE_ERROR);
			return false;
		case ENGINE_GOT_EVENT:
			/* An order that was given before this event must be handled first. */
			obey(worker);
			worker_deliver(worker, &event);
			conn_pool_send_if_due(&worker->pool);
			break;
		}
	}
	return true;
}

static void tell_main(struct worker *worker)
{
	worker->has_update = false;
	worker->told_ns = now_ns(worker);
	ev_async_send(worker->setup.main_loop, worker->setup.update);
}

static void publish(struct worker *worker)
{
	struct conn_pool *pool = &worker->pool;
	const bool settled = conn_pool_settled(pool);
	struct worker_status *status = &worker->status;
	const uint64_t cm_timeout = worker->setup.engine.measures_cm_timeout ?
					    or_default(worker->seen.cm_timeout, 0) :
					    0;
	bool urgent;

	pthread_mutex_lock(&worker->lock);
	worker_list_finished(worker);
	worker->has_update |= memcmp(&status->census, &pool->census, sizeof(pool->census)) != 0;
	urgent = (settled && status->goals_settled != worker->goals) ||
		 status->state != WORKER_READY || status->cm_timeout != cm_timeout ||
		 status->device_removed != worker->device_removed ||
		 status->failed != worker->failed ||
		 (worker->finished.count && !conn_pool_count(pool, CONNS_LIVE));
	status->state = WORKER_READY;
	status->goals_settled = settled ? worker->goals : status->goals_settled;
	status->census = pool->census;
	status->last_connect_ns = pool->last_connect_ns;
	status->packet_lifetime = or_default(worker->seen.packet_lifetime, 0);
	status->next_alarm_ns = alarms_next(&pool->alarms).at_ns;
	status->cm_timeout = cm_timeout;
	status->gave_up = pool->gave_up;
	status->device_removed = worker->device_removed;
	status->failed = worker->failed;
	urgent |= worker->has_update && now_ns(worker) - worker->told_ns >= UPDATE_INTERVAL;
	/* The facts are too large to copy at every turn. */
	if (urgent)
		worker->facts = worker->seen;
	pthread_mutex_unlock(&worker->lock);
	if (urgent)
		tell_main(worker);
}

/* Returns when the next turn is due, unless something happens first. */
static uint64_t turn(struct worker *worker)
{
	const uint64_t began_ns = now_ns(worker);
	bool more = false, listens;
	uint64_t next_ns, backlog_us, took_ns;

	obey(worker);
	listens = !worker->failed && !delays_listening(worker);
	if (listens)
		more = read_events(worker, ENGINE_CM);
	if (!more)
		worker->drained_ns = began_ns;
	if (!worker->busy_since_ns)
		worker->busy_since_ns = began_ns;
	backlog_us = (now_ns(worker) - worker->busy_since_ns) / US;
	worker->seen.longest_backlog_us =
		max_u64(or_default(worker->seen.longest_backlog_us, 0), backlog_us);
	if (!more)
		worker->busy_since_ns = 0;
	if (worker->device_removed)
		abandon(worker, OUTCOME_DEVICE_REMOVED);
	more |= read_events(worker, ENGINE_COMPLETIONS);
	next_ns = conn_pool_run(&worker->pool, worker->drained_ns);
	next_ns = min_u64(next_ns, conn_pool_count_overdue(&worker->pool, began_ns));
	worker_flush(worker);
	cached_clock_expire(&worker->clock);
	took_ns = now_ns(worker) - began_ns;
	worker->turns_ns += took_ns;
	worker->seen.longest_stall_us = max_u64(worker->seen.longest_stall_us, took_ns / US);
	publish(worker);
	if (listens)
		next_ns = min_u64(next_ns, worker->setup.ops->next_due_ns(worker->engine));
	if (worker->has_update)
		next_ns = min_u64(next_ns, worker->told_ns + UPDATE_INTERVAL);
	if (worker->listen_at_ns)
		next_ns = min_u64(next_ns, worker->listen_at_ns);
	return more ? 0 : next_ns;
}

static void on_source(struct ev_loop *loop, ev_io *watcher, int events)
{
	struct worker *worker = watcher->data;
	const int which = (int)(watcher - worker->sources);

	worker_enter_pool(worker);
	worker_enter_call(worker);
	if (!worker->setup.ops->wake(worker->engine, which))
		ev_io_stop(loop, watcher);
	worker_leave_call(worker);
	if (!which && worker->listen_at_ns == NEVER) {
		worker->listen_at_ns =
			system_now_ns() + worker->pool.plan->faults.delay_ns[DELAY_LISTEN];
		ev_io_stop(loop, watcher);
	}
}

static void on_alarm(struct ev_loop *loop, ev_timer *watcher, int events)
{
	/* Waking the loop is all it takes. */
}

static void sleep_until(struct worker *worker, uint64_t next_ns)
{
	const uint64_t now = next_ns && next_ns != NEVER ? system_now_ns() : 0;

	ev_timer_stop(worker->loop, &worker->alarm);
	if (next_ns > now && next_ns != NEVER) {
		ev_now_update(worker->loop);
		ev_timer_set(&worker->alarm, (double)(next_ns - now) / 1e9, 0);
		ev_timer_start(worker->loop, &worker->alarm);
	}
	worker_leave_pool(worker, WORKER_ASLEEP);
	ev_run(worker->loop, next_ns <= now ? EVRUN_NOWAIT : EVRUN_ONCE);
	worker_enter_pool(worker);
	cached_clock_expire(&worker->clock);
}

static void serve(struct worker *worker)
{
	int fds[ENGINE_FDS];

	ev_timer_init(&worker->alarm, on_alarm, 0, 0);
	worker->setup.ops->fds(worker->engine, fds);
	for (int i = 0; i < ENGINE_FDS; i++) {
		if (fds[i] < 0)
			continue;
		ev_io_init(&worker->sources[i], on_source, fds[i], EV_READ);
		worker->sources[i].data = worker;
		ev_io_start(worker->loop, &worker->sources[i]);
	}
	if (worker->pool.role == ROLE_SERVER &&
	    worker->pool.plan->faults.share[FAULT_DELAY + DELAY_LISTEN])
		worker->listen_at_ns = NEVER;
	for (;;) {
		const uint64_t next_ns = turn(worker);

		if (worker->must_close && !worker->has_orders &&
		    !conn_pool_count(&worker->pool, CONNS_LIVE))
			return;
		sleep_until(worker, next_ns);
	}
}

/*
 * Only engine calls can sleep during a turn. So any time in turns that the thread spent neither
 * running nor runnable was spent waiting for the driver.
 */
static void note_waits(struct worker *worker, uint64_t awake_before_ns)
{
	const uint64_t awake_ns = system_awake_ns();

	if (awake_ns != UNSET)
		worker->seen.driver_wait_us =
			(worker->turns_ns -
			 min_u64(worker->turns_ns, awake_ns - or_default(awake_before_ns, 0))) /
			US;
	if (worker->pool.role == ROLE_CLIENT)
		worker->seen.slot_wait_us = worker->pool.slot_wait_ns / US;
}

void *worker_main(void *context)
{
	struct worker *worker = context;

	worker_enter_pool(worker);
	worker_enter_call(worker);
	worker->engine = worker->setup.ops->open(&worker->setup.engine, &worker->err);
	worker_leave_call(worker);
	if (worker->engine) {
		const uint64_t awake_ns = system_awake_ns();

		worker_reserve_maps(worker);
		serve(worker);
		note_waits(worker, awake_ns);
		worker_release_maps(worker);
		worker_enter_call(worker);
		worker->setup.ops->close(worker->engine);
		worker_leave_call(worker);
	}
	pthread_mutex_lock(&worker->lock);
	worker->facts = worker->seen;
	worker->status.failed = worker->failed || !worker->engine;
	worker->status.state = WORKER_CLOSED;
	pthread_mutex_unlock(&worker->lock);
	tell_main(worker);
	worker_leave_pool(worker, WORKER_ASLEEP);
	return NULL;
}
