/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * The state machine of one connection, at either end. It does no I/O: it takes events, and it
 * performs actions and reads the time through its pool's struct conn_pool_ops.
 */
#ifndef CMSTRESS_CONN_CONN_H
#define CMSTRESS_CONN_CONN_H

#include "cm/timers.h"
#include "conn/event.h"
#include "conn/record.h"

struct conn_pool;

enum conn_state {
	CONN_IDLE,
	CONN_ADDR,
	CONN_ROUTE,
	CONN_REQ_SENT,
	CONN_REP_RCVD, /* the RTU is being delayed, or awaits its burst */
	CONN_REQ_RCVD, /* likewise the REP */
	CONN_REP_SENT,
	CONN_DATA,
	CONN_HELD,
	CONN_DREQ_SENT,
	CONN_DREQ_RCVD, /* the DREP is being delayed */
	CONN_TIMEWAIT,
	CONN_LINGER,
	CONN_STATE_COUNT,
};

#define CONN_SET(state) (1U << (state))

/* Sets of states, which combine with "|". */
enum conn_set {
	CONNS_RESOLVING = CONN_SET(CONN_ADDR) | CONN_SET(CONN_ROUTE),
	CONNS_IN_WINDOW = CONNS_RESOLVING | CONN_SET(CONN_REQ_SENT) | CONN_SET(CONN_REP_RCVD),
	CONNS_CONNECTING = CONNS_IN_WINDOW | CONN_SET(CONN_REQ_RCVD) | CONN_SET(CONN_REP_SENT),
	CONNS_UP = CONN_SET(CONN_DATA) | CONN_SET(CONN_HELD),
	CONNS_CLOSING = CONN_SET(CONN_DREQ_SENT) | CONN_SET(CONN_DREQ_RCVD),
	CONNS_CLOSED = CONN_SET(CONN_TIMEWAIT) | CONN_SET(CONN_LINGER),
	CONNS_OPEN = CONNS_CONNECTING | CONNS_UP,
	CONNS_AWAITING_ANSWER =
		CONN_SET(CONN_REQ_SENT) | CONN_SET(CONN_REP_SENT) | CONN_SET(CONN_DREQ_SENT),
	CONNS_NEEDING_PEER = CONNS_OPEN & ~CONNS_RESOLVING,
	CONNS_LIVE = CONNS_OPEN | CONNS_CLOSING | CONNS_CLOSED,
};

/*
 * Which of the kernel's waits a deadline allows for. Their lengths depend on its response timeout.
 */
enum cm_wait { CM_WAIT_NONE, CM_WAIT_CONNECT, CM_WAIT_DISCONNECT };

/* How many connections are in each state. */
struct census {
	uint32_t in_state[CONN_STATE_COUNT];
	uint32_t overdue; /* connections that have waited so long that the CM must have resent */
};

struct conn {
	struct conn_record record;
	struct blob *peer_data;
	struct qp_attrs *qp_attrs; /* NULL unless the attempt is in the sample */
	uint64_t started_below; /* one more than the last attempt that started in this slot */
	/* At a server: one more than the last attempt whose request was read for this slot. */
	uint64_t requested_below;
	uint32_t uses; /* how many attempts have used this slot, counting this one */
	uint32_t completed;
	uint32_t next; /* the next in the pool's closing queue, as its index plus one */
	enum conn_state state;
	struct cm_timers timers;
	uint8_t resolve_tries;
	uint8_t awaits; /* the enum cm_wait that the current deadline allows for */
	bool peer_settled : 1, is_up : 1, wants_close : 1, queued : 1;
	bool in_burst : 1; /* until it next enters a state */
	bool alarm_is_deadline : 1; /* as opposed to a planned pause */
	bool awaits_release : 1, skips_timewait : 1, ends_when_established : 1;
};

extern const char *const conn_state_names[];
extern const char *const conn_event_names[];

/* Handles any event in any state. An event that does not fit the state is counted as a stray. */
void conn_handle(struct conn_pool *pool, struct conn *conn, const struct conn_event *event);

/* Call this once pool->cm_timeout is known. It corrects a deadline that was set without it. */
void conn_learn_timeout(struct conn_pool *pool, struct conn *conn);

/* Times the wait for an answer from the departure, so that our own queue is no part of it. */
void conn_note_departure(struct conn_pool *pool, struct conn *conn,
			 const struct conn_departure *departure);

/* Keeps a copy of @attrs, unless that is NULL. */
void conn_keep_qp_attrs(struct conn *conn, const struct qp_attrs *attrs);

/* Fails the attempt without calling the engine, for use when an engine call is stuck. */
void conn_write_off(const struct conn_pool *pool, struct conn *conn);

/* Whether a failure with this negative errno means that something ran out. */
bool conn_is_shortage(enum action action, int error);

uint64_t census_count(const struct census *census, unsigned int set);

static inline bool conn_is_in(const struct conn *conn, unsigned int set)
{
	return CONN_SET(conn->state) & set;
}

/* For a connection in CONNS_AWAITING_ANSWER: when it sent its REQ, REP or DREQ. */
static inline uint64_t conn_asked_ns(const struct conn *conn)
{
	return conn->record.at_ns[conn->state == CONN_DREQ_SENT ? MARK_CLOSE : MARK_SENT];
}

static inline void conn_signal(struct conn_pool *pool, struct conn *conn, enum conn_event_type type)
{
	conn_handle(pool, conn, &(struct conn_event){ .type = type });
}

#endif
