// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* The main thread's side of a worker. */
#include "end/worker.h"

#include <sched.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "os/child.h"
#include "os/loop.h"
#include "result/facts_fields.h"

#define SPARE_ORDERS 64

static void on_wakeup(struct ev_loop *loop, ev_async *watcher, int events)
{
	/* Waking the loop is all it takes. */
}

/* The lists are sized for the worst case, so that they never grow during a run. */
static void allocate_lists(struct worker *worker)
{
	const size_t slots = worker->pool.slots;

	worker->order_room = 3 * slots + SPARE_ORDERS;
	worker->orders.list = memory_new(worker->order_room, sizeof(struct order));
	worker->obeying.list = memory_new(worker->order_room, sizeof(struct order));
	worker->just_finished.indexes = memory_new(slots, sizeof(uint32_t));
	worker->finished.indexes = memory_new(slots, sizeof(uint32_t));
	worker->collected.indexes = memory_new(slots, sizeof(uint32_t));
}

int worker_start(struct worker *worker, const struct worker_setup *setup, struct error *err)
{
	worker->setup = *setup;
	worker->setup.pool.ops = &worker_pool_ops;
	worker->setup.pool.context = worker;
	worker->setup.engine.facts = &worker->seen;
	worker->setup.engine.clock = &worker->clock;
	worker->qp_ceiling = UNSET;
	pthread_mutex_init(&worker->lock, NULL);
	end_facts_init(&worker->facts);
	end_facts_init(&worker->seen);
	conn_pool_init(&worker->pool, &worker->setup.pool);
	allocate_lists(worker);
	worker->setup.engine.slots = worker->pool.slots;
	worker->loop = loop_new(err);
	if (!worker->loop)
		return -1;
	ev_async_init(&worker->wakeup, on_wakeup);
	ev_async_start(worker->loop, &worker->wakeup);
	worker->started = !thread_start(&worker->thread, worker_main, worker, err);
	return worker->started ? 0 : -1;
}

static void send_orders(struct worker *worker)
{
	pthread_mutex_lock(&worker->lock);
	memcpy(worker->orders.list + worker->orders.count, worker->unsent_orders,
	       worker->unsent_order_count * sizeof(struct order));
	worker->orders.count += worker->unsent_order_count;
	worker->orders_waiting = worker->orders.count;
	worker->has_orders = true;
	pthread_mutex_unlock(&worker->lock);
	worker->unsent_order_count = 0;
}

static bool has_room_for(const struct worker *worker, const struct order *order)
{
	/* Keep room in the queue for an order to stop. */
	return worker->orders_waiting + worker->unsent_order_count +
		       (order->type == ORDER_ABANDON ? 0 : 8) <
	       worker->order_room;
}

bool worker_order(struct worker *worker, const struct order *order)
{
	if (worker->unsent_order_count == WORKER_ORDER_BATCH || !has_room_for(worker, order))
		send_orders(worker);
	if (!has_room_for(worker, order))
		return false;
	worker->unsent_orders[worker->unsent_order_count++] = *order;
	return true;
}

void worker_wake(struct worker *worker)
{
	if (worker->unsent_order_count)
		send_orders(worker);
	if (worker->started && worker->has_orders)
		ev_async_send(worker->loop, &worker->wakeup);
}

struct worker_status worker_collect(struct worker *worker)
{
	const struct finished empty = { worker->collected.indexes, 0 };
	struct worker_status status;

	pthread_mutex_lock(&worker->lock);
	worker->collected = worker->finished;
	worker->finished = empty;
	status = worker->status;
	pthread_mutex_unlock(&worker->lock);
	return status;
}

void worker_close(struct worker *worker)
{
	worker->must_close = true;
	if (worker->started)
		ev_async_send(worker->loop, &worker->wakeup);
}

uint64_t worker_stuck_for_ns(struct worker *worker, uint64_t tick_ns)
{
	const uint64_t call = worker->in_call;

	if (call != worker->watched_call)
		worker->watched_for_ns = 0;
	worker->watched_call = call;
	if (call != WORKER_ASLEEP && call != WORKER_IN_POOL)
		worker->watched_for_ns += tick_ns;
	return worker->watched_for_ns;
}

void worker_seize(struct worker *worker)
{
	uint_fast64_t seen;

	/* A worker is never in its pool for long. */
	while ((seen = worker->in_call) == WORKER_IN_POOL ||
	       !atomic_compare_exchange_weak(&worker->in_call, &seen, WORKER_SEIZED))
		sched_yield();
	pthread_mutex_lock(&worker->lock);
	worker_list_finished(worker);
	pthread_mutex_unlock(&worker->lock);
}

void worker_add_facts(struct worker *worker, struct end_facts *facts)
{
	pthread_mutex_lock(&worker->lock);
	fields_merge(end_fields, facts, &worker->facts, true);
	pthread_mutex_unlock(&worker->lock);
	for (int event = 0; event < EVENT_COUNT; event++)
		for (int state = 0; state < CONN_STATE_COUNT; state++)
			if (worker->pool.strays[event][state])
				named_counts_add(&facts->strays,
						 words_format("%s in %s", conn_event_names[event],
							      conn_state_names[state])
							 .text,
						 worker->pool.strays[event][state]);
}

void worker_free(struct worker *worker)
{
	if (worker->started)
		pthread_join(worker->thread, NULL);
	if (worker->loop)
		ev_loop_destroy(worker->loop);
	conn_pool_free(&worker->pool);
	free(worker->orders.list);
	free(worker->obeying.list);
	free(worker->finished.indexes);
	free(worker->collected.indexes);
	free(worker->just_finished.indexes);
}
