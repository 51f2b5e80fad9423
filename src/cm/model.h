/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * Linux's CM, as a program sees it through rdma_cm, written down as one table in model.c. A row
 * takes a state and an input to the next state, the message that is sent and the event that is
 * raised. The table says what to expect of a kernel, and never stands in for one.
 *
 * The table covers RC connections, their alternate paths, and the datagram service (SIDR).
 */
#ifndef CMSTRESS_CM_MODEL_H
#define CMSTRESS_CM_MODEL_H

#include "cm/message.h"

/* The states of enum ib_cm_state except IB_CM_LISTEN, and two more. */
enum cm_state {
	CM_STATE_NO_ID, /* the id has been destroyed, or never was made */
	CM_STATE_IDLE, /* the connection is over, but the program still has its id */
	CM_STATE_REQ_SENT,
	CM_STATE_REQ_RCVD,
	CM_STATE_MRA_REQ_SENT,
	CM_STATE_MRA_REQ_RCVD,
	CM_STATE_REP_SENT,
	CM_STATE_REP_RCVD,
	CM_STATE_MRA_REP_SENT,
	CM_STATE_MRA_REP_RCVD,
	CM_STATE_ESTABLISHED,
	CM_STATE_DREQ_SENT,
	CM_STATE_DREQ_RCVD,
	CM_STATE_TIMEWAIT,
	CM_STATE_SIDR_REQ_SENT,
	CM_STATE_SIDR_REQ_RCVD,
	CM_STATE_LAP_RCVD, /* established, with IB_CM_LAP_RCVD as its enum ib_cm_lap_state */
	CM_STATE_COUNT,
};

enum cm_input {
	/* A message arrives. */
	CM_INPUT_REQ,
	CM_INPUT_MRA,
	CM_INPUT_REJ,
	CM_INPUT_REP,
	CM_INPUT_RTU,
	CM_INPUT_DREQ,
	CM_INPUT_DREP,
	CM_INPUT_SIDR_REQ,
	CM_INPUT_SIDR_REP,
	CM_INPUT_LAP,
	CM_INPUT_APR,
	/* The program calls rdma_connect(), rdma_accept() and so on. */
	CM_INPUT_CONNECT,
	CM_INPUT_ACCEPT,
	CM_INPUT_REJECT,
	CM_INPUT_ESTABLISH,
	CM_INPUT_NOTIFY,
	CM_INPUT_DISCONNECT,
	CM_INPUT_DESTROY,
	/* rdma_cm has told the program of a REQ or a REP, and asks the CM to answer repeats of it. */
	CM_INPUT_PREPARE_MRA,
	/* The state's timer runs out. */
	CM_INPUT_TIMER,
	CM_INPUT_COUNT,
};

/* What a row may depend on, besides the state and the input. Each is a bit. */
enum cm_condition {
	CM_IF_STALE = 1 << 0, /* another connection has the sender's QPN; or a REJ says so */
	CM_IF_ID_TAKEN = 1 << 1, /* another connection has the sender's id */
	CM_IF_NO_LISTENER = 1 << 2,
	CM_IF_NO_PATH = 1 << 3, /* a REQ's GIDs or P_Key give no path back */
	CM_IF_REFUSED = 1 << 4, /* rdma_cm cannot use a request's transport, header or address */
	CM_IF_PEER_UNKNOWN = 1 << 5, /* no REP has told this id the peer's id */
	CM_IF_WRONG_QPN = 1 << 6, /* a DREQ names a QP that is not this connection's */
	CM_IF_FOR_REQ = 1 << 7, /* an MRA is for a REQ */
	CM_IF_FOR_REP = 1 << 8,
	CM_IF_RETRIES_LEFT = 1 << 9,
	CM_IF_DISCONNECTED = 1 << 10, /* the program has had the event DISCONNECTED */
	CM_IF_DATAGRAM = 1 << 11, /* the program's id is for a UD QP */
	CM_IF_BAD_STATUS = 1 << 12, /* a SIDR_REP's status is not 0 */
	CM_IF_WRONG_Q_KEY = 1 << 13, /* a SIDR_REP's Q_Key is not that of the program's QP */
	CM_IF_TOO_MUCH_DATA = 1 << 14, /* a call's private data does not fit in a SIDR_REP */
	CM_IF_ROCE = 1 << 15,
	CM_IF_BAD_ALT_PATH = 1 << 16, /* the receiver cannot use a REQ's or LAP's alternate path */
};

/* The events of enum rdma_cm_event_type that the CM causes. */
enum cm_event_type {
	CM_EVENT_NONE,
	CM_EVENT_CONNECT_REQUEST,
	CM_EVENT_CONNECT_RESPONSE,
	CM_EVENT_ESTABLISHED,
	CM_EVENT_REJECTED,
	CM_EVENT_UNREACHABLE,
	CM_EVENT_DISCONNECTED,
	CM_EVENT_TIMEWAIT_EXIT,
	CM_EVENT_ADDR_ERROR,
	CM_EVENT_COUNT,
};

/* An id runs at most one timer, which its state determines. */
enum cm_timer {
	CM_TIMER_NONE,
	CM_TIMER_HANDSHAKE, /* resends the REQ, the REP or the SIDR_REQ */
	CM_TIMER_DREQ,
	CM_TIMER_TIMEWAIT,
	CM_TIMER_COUNT,
};

enum cm_basis {
	CM_RULE, /* any sound CM does this */
	CM_HABIT, /* Linux does this, and another CM may differ */
	CM_DEVIATION, /* what Linux is known to do in place of the row above */
	CM_IMPOSSIBLE, /* the input cannot reach an id in this state */
};

enum cm_row_flag {
	CM_DUPLICATE = 1 << 0, /* the port counts the message in cm_rx_duplicates */
	CM_FAILS = 1 << 1, /* the call returns an error */
	CM_CLOSES_OLDER = 1 << 2, /* the connection that has the stale QPN is sent a DREQ */
	/*
	 * Linux fails to cancel its REQ or REP here. It goes on resending that message, and
	 * rdma_destroy_id() sleeps until the last resend has timed out.
	 */
	CM_LINUX_KEEPS_RESENDING = 1 << 3,
};

#define CM_SAME_STATE CM_STATE_COUNT
#define CM_NO_MESSAGE CM_MESSAGE_COUNT

struct cm_row {
	uint32_t states; /* a bit for each enum cm_state in which the row applies */
	unsigned int condition; /* one enum cm_condition that must hold, or 0 */
	enum cm_state next; /* or CM_SAME_STATE */
	struct {
		enum cm_message message; /* or CM_NO_MESSAGE */
		enum cm_reason reason; /* of a REJ */
		enum cm_sidr_status status; /* of a SIDR_REP */
	} sends;
	enum cm_event_type event;
	enum cm_basis basis;
	unsigned int flags; /* enum cm_row_flag */
	const char *source; /* the function in Linux that the row was read from */
};

/* The rows of one input. The first that applies is the one that is taken. */
struct cm_rows {
	const char *name;
	const struct cm_row *rows;
	size_t count;
};

extern const struct cm_rows cm_model[CM_INPUT_COUNT];
/* Such as "mra-req-sent". */
extern const char *const cm_state_names[];

/* Returns the row that applies. There always is one, and it is never a deviation. */
const struct cm_row *cm_model_find(enum cm_state state, enum cm_input input,
				   unsigned int conditions);

static inline enum cm_state cm_row_next(const struct cm_row *row, enum cm_state state)
{
	return row->next == CM_SAME_STATE ? state : row->next;
}

enum cm_input cm_input_of(enum cm_message message);
/* The conditions that a message shows by itself, whichever id it reaches. */
unsigned int cm_conditions_of(const struct cm_mad *mad);
/*
 * The conditions of the alternate path in a REQ or a LAP. @gid is the receiver's, and @infiniband
 * its link layer.
 */
unsigned int cm_alt_path_conditions(const struct cm_mad *mad, const uint8_t *gid, bool infiniband);
/* Such as "the QPN is wrong". */
const char *cm_condition_text(enum cm_condition condition);

/* Whether the message finds its id by what the sender calls it, and not by the receiver's id. */
bool cm_is_addressed_by_sender(const struct cm_mad *mad);
/*
 * Whether any other message reaches the id that it names. @peer_id is the peer's id as that id
 * has it, which is 0 at the active end until a REP comes.
 */
bool cm_reaches_id(const struct cm_mad *mad, uint32_t peer_id);

/* The receiver's id, as such a message names it. */
static inline uint64_t cm_receivers_id(const struct cm_mad *mad)
{
	return cm_get(mad, mad->message == CM_SIDR_REP ? CM_REQUEST_ID : CM_REMOTE_ID);
}

enum cm_timer cm_timer_in(enum cm_state state);
enum cm_timer cm_timer_that_resends(enum cm_message message);
/* Returns a row by which a timer that runs out raises @event, or NULL if there is none. */
const struct cm_row *cm_timer_row_for(enum cm_event_type event);
enum cm_timer cm_timer_that_raises(enum cm_event_type event);

#endif
