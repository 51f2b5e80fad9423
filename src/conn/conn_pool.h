/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * The connections that one event loop drives, and their pacing.
 *
 * An attempt lives in a slot, which has the same number at both ends. With N
 * lanes, lane i has the slots and the attempts that leave i when divided by N.
 * Times are nanoseconds on a monotonic clock, and are never 0.
 */
#ifndef CMSTRESS_CONN_CONN_POOL_H
#define CMSTRESS_CONN_CONN_POOL_H

#include "base/alarms.h"
#include "conn/conn.h"
#include "plan/pacer.h"

struct conn_pool_ops {
	uint64_t (*now_ns)(void *context);
	/* Returns 0 or a negative errno. Must not call back into the lane. */
	int (*perform)(void *context, struct conn *conn, enum action action);
	void (*count_up)(void *context, int change);
	void (*started)(void *context, const struct conn *conn);
	/* Once for each attempt. Its half and peer data stay as they are until ORDER_RELEASE. */
	void (*finished)(void *context, const struct conn *conn);
};

enum order_type {
	ORDER_CONNECT, /* a client starts round @value; a server only settles */
	ORDER_EXPECT_DREQ, /* from now on, for attempts below @value */
	ORDER_DISCONNECT, /* the slots below @value */
	ORDER_STOP, /* end in an orderly way */
	ORDER_ABANDON, /* destroy everything, with the outcome @value */
	ORDER_PEER_SETTLED, /* the other end is done with attempt @value in @slot */
	ORDER_RELEASE, /* @slot may be used again */
	ORDER_PORT_MOVED, /* the port is done with more REQs or DREQs, whoever sent them */
	ORDER_PAUSE, /* if @value is not 0, no slot is used a second time until it is */
	ORDER_CM_TIMEOUT, /* the client's kernel was measured to have the response timeout @value */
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

	uint32_t send_up_to; /* for ACTION_SEND, which starts at half.sent */
	uint64_t last_connect_ns, overdue_counted_ns;
	/* When a REQ or DREQ of ours last ended, one did so late, and the port was done with any. */
	uint64_t answer_ns, slow_answer_ns, port_moved_ns;
	uint64_t strays[EVENT_COUNT][CONN_STATE_COUNT];
};

void conn_pool_init(struct conn_pool *pool, const struct conn_pool_setup *setup);
void conn_pool_free(struct conn_pool *pool);
/* Performs no action: that is left to conn_pool_run(). */
void conn_pool_obey(struct conn_pool *pool, const struct order *order);

/*
 * Does a bounded amount of what is due, and returns when to call again. The
 * caller last found no unread event at @drained_ns; later deadlines must wait.
 */
uint64_t conn_pool_run(struct conn_pool *pool, uint64_t drained_ns);
/* Keeps the census's count of overdue answers fresh, and returns when to call again. */
uint64_t conn_pool_count_overdue(struct conn_pool *pool, uint64_t now_ns);
/* Whether the last order that starts a phase or stops is carried out. */
bool conn_pool_settled(struct conn_pool *pool);

/* Server: the connection for a request, or NULL if the attempt was had before or has no slot. */
struct conn *conn_pool_admit(struct conn_pool *pool, uint32_t slot, uint64_t attempt);
/* For a request that was not admitted: true if it is the first of an attempt that has ended. */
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
