/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * The connections that one worker drives, with their windows, rates and alarms.
 *
 * An attempt lives in a slot, which has the same number at both ends. With N pools, pool i has the
 * slots and the attempts whose numbers are i modulo N. Times are nanoseconds on a monotonic clock,
 * and are never 0.
 */
#ifndef CMSTRESS_CONN_CONN_POOL_H
#define CMSTRESS_CONN_CONN_POOL_H

#include "base/alarms.h"
#include "conn/conn.h"
#include "plan/pacer.h"

struct conn_pool_ops {
	uint64_t (*now_ns)(void *context);
	/* Returns 0 or a negative errno. It must not call back into the pool. */
	int (*perform)(void *context, struct conn *conn, enum action action);
	void (*count_up)(void *context, int change);
	void (*started)(void *context, const struct conn *conn);
	/* Called once for each attempt. Its record and peer data stay valid until ORDER_RELEASE. */
	void (*finished)(void *context, const struct conn *conn);
};

enum order_type {
	ORDER_CONNECT, /* a client starts round @value; a server only waits for it */
	ORDER_EXPECT_DREQ, /* DREQs are now planned for the attempts below @value */
	ORDER_DISCONNECT, /* close the connections in the slots below @value */
	ORDER_STOP, /* end in an orderly way */
	ORDER_ABANDON, /* destroy everything, with the outcome @value */
	ORDER_PEER_SETTLED, /* the other end is done with attempt @value in @slot */
	ORDER_RELEASE, /* @slot may be used again */
	ORDER_PORT_MOVED, /* the port has counted more REQs or DREQs, from any process */
	ORDER_PAUSE, /* while @value is not 0, no slot is used a second time */
	ORDER_CM_TIMEOUT, /* the client's kernel has the response timeout @value */
};

struct order {
	enum order_type type;
	uint32_t slot;
	uint64_t value;
};

static inline bool order_starts_phase(enum order_type type)
{
	return type == ORDER_CONNECT || type == ORDER_EXPECT_DREQ || type == ORDER_DISCONNECT;
}

static inline bool order_stops(enum order_type type)
{
	return type == ORDER_STOP || type == ORDER_ABANDON;
}

struct conn_pool_setup {
	const struct plan *plan;
	enum role role;
	uint32_t index;
	bool has_cm_timers; /* false on iWARP */
	uint64_t peer_ack_delay; /* UNSET for a bare peer */
	uint64_t bare_limit; /* requests that a bare server takes, or UNSET */
	const struct conn_pool_ops *ops;
	void *context;
};

/* The connections whose REQ, REP or RTU is ready to send. */
struct burst {
	uint32_t indexes[64];
	size_t count;
	uint64_t due_ns;
};

struct conn_pool {
	const struct plan *plan;
	const struct conn_pool_ops *ops;
	void *context;
	enum role role;
	bool has_cm_timers;
	uint64_t peer_ack_delay, pipeline, lifetime_ns;
	uint64_t cm_timeout; /* UNSET until it is known */
	uint32_t index, stride;

	struct conn *conns;
	uint32_t slots, slots_used, *spare, spares;
	struct census census;
	struct alarms alarms;

	/* Starting attempts. */
	uint64_t next_attempt, end_attempt, start_until_ns;
	uint64_t window, most_open, timeouts;
	struct pacer arrivals;
	struct burst burst;
	uint64_t slot_wait_ns, lacks_slot_since_ns;
	bool ever_established, gave_up;

	/* Closing them. Queue links are indexes plus one. */
	uint64_t closing_below, disconnect_window;
	uint32_t close_cursor, batch_start, queue_head, queue_tail;
	struct pacer departures;
	/* When both ends close: an attempt that only this end closes, or UNSET. */
	uint64_t closed_by[ROLE_COUNT];

	enum order_type goal;
	bool stopping, paused;
	enum outcome abandoned_as; /* OUTCOME_OK until then */
	uint32_t sweep_cursor;

	uint32_t send_up_to; /* for ACTION_SEND, which starts at the record's @sent */
	uint64_t last_connect_ns, overdue_counted_ns;
	/*
	 * When a REQ or DREQ of ours was last answered, when one was last answered late, and when
	 * ORDER_PORT_MOVED last came. See may_be_queued() in conn.c.
	 */
	uint64_t answer_ns, slow_answer_ns, port_moved_ns;
	uint64_t strays[EVENT_COUNT][CONN_STATE_COUNT];
};

void conn_pool_init(struct conn_pool *pool, const struct conn_pool_setup *setup);
void conn_pool_free(struct conn_pool *pool);
/* Takes note of an order. The engine calls that it needs are left to conn_pool_run(). */
void conn_pool_obey(struct conn_pool *pool, const struct order *order);

/*
 * Does a bounded amount of the work that is due, and returns when to call again. @drained_ns is
 * when the caller last found no unread event. Deadlines after that do not expire yet, since the
 * awaited event may be in the queue.
 */
uint64_t conn_pool_run(struct conn_pool *pool, uint64_t drained_ns);
/* Call this between events, so that messages which are ready never wait long for conn_pool_run(). */
void conn_pool_send_if_due(struct conn_pool *pool);
/* Updates census.overdue, at most once a second. Returns when to call again. */
uint64_t conn_pool_count_overdue(struct conn_pool *pool, uint64_t now_ns);
/* Whether the last order to start a phase or to stop has been carried out in full. */
bool conn_pool_settled(struct conn_pool *pool);

/*
 * At a server: takes @slot for a request. Returns NULL if the attempt is old or the slot is busy.
 */
struct conn *conn_pool_admit(struct conn_pool *pool, uint32_t slot, uint64_t attempt);
/* For a request that was not admitted: true if it is late, and false if it is a repeat. */
bool conn_pool_note_late_request(struct conn_pool *pool, uint32_t slot, uint64_t attempt);
struct conn *conn_pool_admit_bare(struct conn_pool *pool);

static inline uint64_t conn_pool_count(const struct conn_pool *pool, unsigned int set)
{
	return census_count(&pool->census, set);
}

static inline uint32_t conn_pool_index(const struct conn_pool *pool, const struct conn *conn)
{
	return (uint32_t)(conn - pool->conns);
}

static inline uint64_t conn_pool_now(const struct conn_pool *pool)
{
	return pool->ops->now_ns(pool->context);
}

/* For the state machine. */
void conn_pool_queue_close(struct conn_pool *pool, struct conn *conn);
void conn_pool_finished(struct conn_pool *pool, struct conn *conn);

#endif
