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

struct lane_ops {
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

struct lane_setup {
	const struct plan *plan;
	enum role role;
	uint32_t index;
	bool has_cm_timers; /* false on iWARP */
	uint64_t peer_ack_delay; /* UNSET for a bare peer */
	uint64_t bare_limit; /* requests that a bare server takes, or UNSET */
	const struct lane_ops *ops;
	void *context;
};

struct lane {
	const struct plan *plan;
	const struct lane_ops *ops;
	void *context;
	enum role role;
	bool has_cm_timers;
	uint64_t peer_ack_delay, pipeline, lifetime_ns;
	uint64_t cm_timeout; /* UNSET until it is known */
	uint32_t index, stride;

	struct conn *conns;
	uint32_t slots, fresh, *spare, spares;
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

int lane_init(struct lane *lane, const struct lane_setup *setup);
void lane_free(struct lane *lane);
/* Performs no action: that is left to lane_run(). */
void lane_obey(struct lane *lane, const struct order *order);

/*
 * Does a bounded amount of what is due, and returns when to call again. The
 * caller last found no unread event at @drained_ns; later deadlines must wait.
 */
uint64_t lane_run(struct lane *lane, uint64_t drained_ns);
/* Keeps the census's count of overdue answers fresh, and returns when to call again. */
uint64_t lane_count_overdue(struct lane *lane, uint64_t now_ns);
/* Whether the last order that starts a phase or stops is carried out. */
bool lane_settled(struct lane *lane);

/* Server: the connection for a request, or NULL if the attempt was had before or has no slot. */
struct conn *lane_admit(struct lane *lane, uint32_t slot, uint64_t attempt);
/* For a request that was not admitted: true if it is the first of an attempt that has ended. */
bool lane_note_late_request(struct lane *lane, uint32_t slot, uint64_t attempt);
struct conn *lane_admit_bare(struct lane *lane);

static inline uint64_t lane_count(const struct lane *lane, unsigned int set)
{
	return census_count(&lane->census, set);
}

static inline uint32_t lane_index(const struct lane *lane, const struct conn *conn)
{
	return (uint32_t)(conn - lane->conns);
}

static inline uint64_t lane_now(const struct lane *lane)
{
	return lane->ops->now_ns(lane->context);
}

/* For the state machine. */
void lane_queue_close(struct lane *lane, struct conn *conn);
void lane_finished(struct lane *lane, struct conn *conn);

#endif
