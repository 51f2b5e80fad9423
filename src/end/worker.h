/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * A worker is a thread with its own event loop, connection pool and engine. Every engine call of a
 * run is made on a worker, so a slow driver cannot hold up heartbeats, records or signals.
 */
#ifndef CMSTRESS_END_WORKER_H
#define CMSTRESS_END_WORKER_H

#include <ev.h>
#include <pthread.h>
#include <stdatomic.h>
#include <unistd.h>

#include "conn/conn_pool.h"
#include "engine/engine.h"

/* Established connections in the whole process. */
struct up_gauge {
	atomic_int_fast64_t now, peak;
};

enum worker_state { WORKER_OPENING, WORKER_READY, WORKER_CLOSED };

struct worker_status {
	enum worker_state state;
	uint64_t goals_settled; /* how many orders to start a phase or to stop are carried out */
	struct census census;
	uint64_t last_connect_ns, next_alarm_ns;
	uint64_t packet_lifetime; /* 0 until a path has been seen */
	uint64_t cm_timeout; /* 0 unless this worker has measured it */
	bool gave_up, device_removed, failed;
};

struct worker_setup {
	struct conn_pool_setup pool;
	const struct engine_ops *ops;
	struct engine_setup engine;
	uint32_t qpn_base;
	struct up_gauge *up;
	/* By slot: one more than the last attempt that started in it. */
	atomic_uint_fast64_t *started_below;
	/* The worker signals @update on @main_loop when there is something to collect. */
	struct ev_loop *main_loop;
	ev_async *update;
};

/* Values of worker.in_call that are no call's number. */
#define WORKER_ASLEEP 0
#define WORKER_IN_POOL UINT64_MAX
#define WORKER_SEIZED (UINT64_MAX - 1)

/* The main thread takes the worker's lock once for this many orders. */
#define WORKER_ORDER_BATCH 256

struct orders {
	struct order *list;
	size_t count;
};

struct finished {
	uint32_t *indexes; /* into pool.conns */
	size_t count;
};

struct worker {
	struct worker_setup setup;
	pthread_t thread;
	bool started;
	struct ev_loop *loop;
	ev_async wakeup;
	atomic_bool has_orders, must_close;

	/* Used only by the main thread. */
	uint64_t watched_call, watched_for_ns;
	struct order unsent_orders[WORKER_ORDER_BATCH];
	size_t unsent_order_count;
	size_t orders_waiting; /* no fewer than @orders now has */

	/* Protected by @lock. @orders and @finished are swapped with the two lists below. */
	pthread_mutex_t lock;
	struct orders orders;
	struct finished finished;
	struct worker_status status;
	struct end_facts facts;
	size_t order_room;
	struct orders obeying; /* the thread's */
	struct finished collected; /* the main thread's */

	/*
	 * The number of the engine call under way, or one of the three values above. A call may hang,
	 * so the main thread can seize the next two members whenever this is not WORKER_IN_POOL.
	 */
	atomic_uint_fast64_t in_call;
	struct conn_pool pool;
	struct finished just_finished; /* until the end of the turn */

	/* Used only by the worker's thread. */
	void *engine;
	struct cached_clock clock;
	struct end_facts seen; /* copied to @facts after each turn */
	struct error err; /* final once the status says failed */
	ev_io sources[ENGINE_FDS];
	ev_timer alarm;
	void *spare_maps; /* see worker_reserve_maps() */
	uint64_t calls, goals, drained_ns, busy_since_ns, told_ns, listen_at_ns, qps, qp_ceiling;
	uint64_t turns_ns; /* the total time spent in turns */
	int ceiling_error;
	bool has_update, failed, device_removed;
};

int worker_start(struct worker *worker, const struct worker_setup *setup, struct error *err);
/*
 * The worker may not see the order until worker_wake(). False if the queue is full, which only a
 * peer that breaks the protocol can cause.
 */
bool worker_order(struct worker *worker, const struct order *order);
/* Wakes the worker if it has orders waiting. */
void worker_wake(struct worker *worker);
/* Fills worker->collected, and returns the status from the same moment. */
struct worker_status worker_collect(struct worker *worker);
/* Tells the worker to close its engine and exit, once every connection has ended. */
void worker_close(struct worker *worker);
/*
 * How long the worker has been in its current engine call. Call this at each tick. It adds up
 * @tick_ns, so time in which the process was suspended does not count.
 */
uint64_t worker_stuck_for_ns(struct worker *worker, uint64_t tick_ns);
/* Halts the worker for good, and gives the caller its pool. */
void worker_seize(struct worker *worker);
/* Merges the worker's facts into @facts. The worker must have closed or been seized. */
void worker_add_facts(struct worker *worker, struct end_facts *facts);
void worker_free(struct worker *worker);

/* The rest runs on the worker's thread: worker_loop.c, which calls worker_calls.c. */
void *worker_main(void *context);
extern const struct conn_pool_ops worker_pool_ops;
/* Takes one event from the engine. Deliver it before polling again. */
enum engine_poll worker_poll(struct worker *worker, enum engine_queue queue,
			     struct engine_event *event);
void worker_deliver(struct worker *worker, struct engine_event *event);
/* Has the engine send what it has queued. */
void worker_flush(struct worker *worker);

/*
 * Reserves a few mappings. Releasing them once vm.max_map_count is hit leaves the process enough
 * to make its report. Releasing twice is harmless.
 */
void worker_reserve_maps(struct worker *worker);
void worker_release_maps(struct worker *worker);

/* Moves @just_finished to @finished. The caller holds the lock, and owns the pool. */
static inline void worker_list_finished(struct worker *worker)
{
	for (size_t i = 0; i < worker->just_finished.count; i++)
		worker->finished.indexes[worker->finished.count++] =
			worker->just_finished.indexes[i];
	worker->just_finished.count = 0;
}

static inline void worker_leave_pool(struct worker *worker, uint64_t in_call)
{
	atomic_store_explicit(&worker->in_call, in_call, memory_order_release);
}

/* Never returns if the main thread has seized the pool meanwhile. */
static inline void worker_enter_pool(struct worker *worker)
{
	if (atomic_exchange_explicit(&worker->in_call, WORKER_IN_POOL, memory_order_acquire) ==
	    WORKER_SEIZED)
		for (;;)
			pause();
}

static inline void worker_enter_call(struct worker *worker)
{
	worker_leave_pool(worker, ++worker->calls);
}

static inline void worker_leave_call(struct worker *worker)
{
	worker_enter_pool(worker);
	if (!worker->setup.ops->flush)
		cached_clock_expire(&worker->clock);
}

#endif
