/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * A thread with its own loop, lane and fabric. Every RDMA call of a run is made
 * on one, so a slow driver cannot hold up heartbeats, records or signals.
 */
#ifndef CMSTRESS_END_WORKER_H
#define CMSTRESS_END_WORKER_H

#include <ev.h>
#include <pthread.h>
#include <stdatomic.h>

#include "engine/engine.h"
#include "host/ceiling.h"

/* Established connections in the whole process. */
struct up_gauge {
	atomic_int_fast64_t now, peak;
};

enum worker_stage { WORKER_OPENING, WORKER_READY, WORKER_CLOSED };

struct worker_status {
	enum worker_stage stage;
	uint64_t
		goals_settled; /* how many CONNECT, EXPECT_DREQ, DISCONNECT, STOP and ABANDON orders */
	struct census census;
	uint64_t last_connect_ns, next_alarm_ns;
	uint64_t packet_lifetime; /* 0 until a path has been seen */
	bool gave_up, device_removed, broken;
};

struct worker_setup {
	struct lane_setup lane;
	struct fabric_setup fabric;
	struct up_gauge *up;
	/* By slot: one more than the last attempt that started in it. */
	atomic_uint_fast64_t *claimed;
	/* Sent when there is something to collect. */
	struct ev_loop *main_loop;
	ev_async *news;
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
	ev_async bell;
	atomic_bool has_orders, must_close;
	atomic_uint_fast64_t busy_since_ns; /* 0 while it sleeps */

	/* Under the lock. The lists are swapped with the two below, so they need no copying. */
	pthread_mutex_t lock;
	struct orders orders;
	struct finished finished;
	struct worker_status status;
	size_t order_room;
	struct orders obeying; /* the thread's */
	struct finished collected; /* the main thread's */

	/* Held to change the lane, and never across a call into the RDMA stack, which may hang. */
	pthread_mutex_t lane_lock;

	/* The thread's, until its stage is WORKER_CLOSED or it is seized. */
	struct lane lane;
	struct fabric *fabric;
	struct end_facts facts;
	struct error err;
	ev_io sources[FABRIC_SOURCES];
	ev_timer alarm;

	struct spare_maps spare;
	uint64_t goals, drained_ns, told_ns, deaf_until_ns, qp_ceiling;
	int ceiling_error;
	bool has_news, broken;
};

int worker_start(struct worker *worker, const struct worker_setup *setup, struct error *err);
/* False if the queue is full, which only a peer that breaks the protocol can cause. */
bool worker_order(struct worker *worker, const struct order *order);
/* Wakes it for the orders given. */
void worker_ring(struct worker *worker);
/* Fills worker->collected, and returns the status from the same moment. */
struct worker_status worker_collect(struct worker *worker);
/* Every connection must have ended. */
void worker_close(struct worker *worker);
/* Halts it for good, and makes its lane and facts the caller's. */
void worker_seize(struct worker *worker);
void worker_free(struct worker *worker);

/* The thread's side, in worker_loop.c. */
extern const struct lane_ops worker_lane_ops;
void *worker_main(void *context);
/* Moves the lane's counts of stray events into the facts. Hold the lane's lock. */
void worker_name_strays(struct worker *worker);

#endif
