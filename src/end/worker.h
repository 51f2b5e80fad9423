/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * A thread with its own loop, lane and engine. Every engine call of a run is made
 * on one, so a slow driver cannot hold up heartbeats, records or signals.
 */
#ifndef CMSTRESS_END_WORKER_H
#define CMSTRESS_END_WORKER_H

#include <ev.h>
#include <pthread.h>
#include <stdatomic.h>

#include "conn/conn_pool.h"
#include "engine/engine.h"

/* Established connections in the whole process. */
struct up_gauge {
	atomic_int_fast64_t now, peak;
};

enum worker_state { WORKER_OPENING, WORKER_READY, WORKER_CLOSED };

struct worker_status {
	enum worker_state state;
	uint64_t goals_settled; /* how many of the orders that start a phase or stop */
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
	/* Sent when there is something to collect. */
	struct ev_loop *main_loop;
	ev_async *update;
};

struct orders {
	struct order *list;
	size_t count;
};

struct finished {
	uint32_t *indexes; /* into the lane's connections */
	size_t count;
};

struct worker {
	struct worker_setup setup;
	pthread_t thread;
	bool started;
	struct ev_loop *loop;
	ev_async wakeup;
	atomic_bool has_orders, must_close;
	atomic_uint_fast64_t in_call; /* the number of the engine call under way, or 0 */
	uint64_t watched_call, watched_for_ns; /* the main thread's */

	/* Under the lock. The lists are swapped with the two below, so they need no copying. */
	pthread_mutex_t lock;
	struct orders orders;
	struct finished finished;
	struct worker_status status;
	struct end_facts facts;
	size_t order_room;
	struct orders obeying; /* the thread's */
	struct finished collected; /* the main thread's */

	/* Held to change the lane, and never across a call into the engine, which may hang. */
	pthread_mutex_t pool_lock;
	struct conn_pool pool;

	/* The thread's. */
	void *engine;
	struct end_facts seen; /* copied to @facts after each turn */
	struct error err; /* final once the status says failed */
	ev_io sources[ENGINE_FDS];
	ev_timer alarm;
	void *spare_maps; /* see worker_reserve_maps() */
	uint64_t calls, goals, drained_ns, busy_since_ns, told_ns, listen_at_ns, qps, qp_ceiling;
	uint64_t turns_ns; /* all that they took */
	int ceiling_error;
	bool has_update, failed, device_removed;
};

int worker_start(struct worker *worker, const struct worker_setup *setup, struct error *err);
/* False if the queue is full, which only a peer that breaks the protocol can cause. */
bool worker_order(struct worker *worker, const struct order *order);
/* Wakes it for the orders given. */
void worker_wake(struct worker *worker);
/* Fills worker->collected, and returns the status from the same moment. */
struct worker_status worker_collect(struct worker *worker);
/* Every connection must have ended. */
void worker_close(struct worker *worker);
/* How long it has been in one call. Ask at each tick: time that the process stood still is no tick. */
uint64_t worker_stuck_for_ns(struct worker *worker, uint64_t tick_ns);
/* Halts it for good, and makes its lane the caller's. */
void worker_seize(struct worker *worker);
/* Once it has closed or been seized. */
void worker_add_facts(struct worker *worker, struct end_facts *facts);
void worker_free(struct worker *worker);

/* The thread's side: worker_loop.c, over worker_calls.c. */
void *worker_main(void *context);
extern const struct conn_pool_ops worker_pool_ops;
/* Takes one event from the engine. Deliver it before polling again. */
enum engine_poll worker_poll(struct worker *worker, enum engine_queue queue,
			     struct engine_event *event);
void worker_deliver(struct worker *worker, struct engine_event *event);

/*
 * Reserves a few mappings. Releasing them once vm.max_map_count is hit leaves the process enough
 * to make its report. Releasing twice is harmless.
 */
void worker_reserve_maps(struct worker *worker);
void worker_release_maps(struct worker *worker);

static inline void worker_enter_call(struct worker *worker)
{
	atomic_store_explicit(&worker->in_call, ++worker->calls, memory_order_relaxed);
}

static inline void worker_leave_call(struct worker *worker)
{
	atomic_store_explicit(&worker->in_call, 0, memory_order_relaxed);
}

#endif
