/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * The state machine of one connection, at either end. It does no I/O and reads
 * no clock: events come in, and actions go out through the lane's operations.
 */
#ifndef CMSTRESS_CONN_CONN_H
#define CMSTRESS_CONN_CONN_H

#include "conn/record.h"

struct lane;

enum conn_state {
	CONN_IDLE,
	CONN_ADDR,
	CONN_ROUTE,
	CONN_REQ_SENT,
	CONN_REP_RCVD, /* the RTU is being delayed */
	CONN_REQ_RCVD, /* the REP is being delayed */
	CONN_REP_SENT,
	CONN_DATA,
	CONN_HELD,
	CONN_DREQ_SENT,
	CONN_DREQ_RCVD, /* the DREP is being delayed */
	CONN_TIMEWAIT,
	CONN_LINGER,
	CONN_STATE_COUNT,
};

enum conn_event_type {
	EVENT_START,
	EVENT_CONNECT_REQUEST,
	EVENT_ADDR_RESOLVED,
	EVENT_ADDR_ERROR,
	EVENT_ROUTE_RESOLVED,
	EVENT_ROUTE_ERROR,
	EVENT_CONNECT_RESPONSE,
	EVENT_ESTABLISHED,
	EVENT_CONNECT_ERROR,
	EVENT_UNREACHABLE,
	EVENT_REJECTED,
	EVENT_DISCONNECTED,
	EVENT_TIMEWAIT_EXIT,
	EVENT_DEVICE_REMOVAL,
	EVENT_ADDR_CHANGE,
	EVENT_OTHER, /* a CM event that no RC connection should get */
	EVENT_COMPLETIONS,
	EVENT_COMPLETION_ERROR,
	EVENT_WRONG_MESSAGE,
	EVENT_CLOSE,
	EVENT_ALARM,
	EVENT_PEER_SETTLED,
	EVENT_STOP,
	EVENT_ABANDON,
	EVENT_COUNT,
};

struct conn_event {
	enum conn_event_type type;
	int32_t status;
	/* ROUTE_RESOLVED and CONNECT_REQUEST: the path's. */
	uint8_t packet_lifetime;
	/* COMPLETIONS: messages just received, and all sends now complete (0 for no news). */
	uint32_t received, completed;
	/* Private data that is not cmstress's own. */
	const uint8_t *data;
	size_t data_length;
};

struct conn {
	struct half half;
	struct blob *peer_data;
	uint64_t claimed; /* one more than the last attempt that this slot was for */
	uint32_t completed;
	uint32_t next; /* in the lane's closing queue */
	enum conn_state state;
	uint8_t packet_lifetime, resolve_tries;
	bool peer_settled : 1, is_up : 1, wants_close : 1, queued : 1;
	bool alarm_is_deadline : 1; /* as opposed to a planned pause */
	bool awaits_release : 1;
};

extern const char *const conn_state_names[];
extern const char *const conn_event_names[];

/* Takes any event in any state. One that makes no sense there is counted as a stray. */
void conn_handle(struct lane *lane, struct conn *conn, const struct conn_event *event);

/* Gives it its outcome with no call into the fabric, for when one has not returned. */
void conn_write_off(const struct lane *lane, struct conn *conn);

/* Whether a failure with this negative errno means that something ran out. */
bool conn_is_shortage(enum action action, int error);

static inline void conn_signal(struct lane *lane, struct conn *conn, enum conn_event_type type)
{
	conn_handle(lane, conn, &(struct conn_event){ .type = type });
}

#endif
