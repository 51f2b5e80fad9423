// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * The table of Linux's CM, read from cm.c, cma.c and mad.c in drivers/infiniband/core of Linux
 * 6.12. Each input has its own rows, of which the first that applies is taken. A row reads:
 *
 *	{ states, condition,
 *	  next state, message sent, event raised, basis, flags, function in Linux }
 *
 * STAY leaves the state's timer running, and any change of state starts the new state's timer.
 * The basis says whether every CM must do this, or only Linux does. A row whose basis is
 * CM_DEVIATION is never taken: it records where Linux breaks the row above it.
 *
 * No row says "any other state". So when a state is added, tests/unit/test_model.c names each
 * input that has no row for it.
 */
#include "cm/model.h"

#define NO_ID (1U << CM_STATE_NO_ID)
#define IDLE (1U << CM_STATE_IDLE)
#define REQ_SENT (1U << CM_STATE_REQ_SENT)
#define REQ_RCVD (1U << CM_STATE_REQ_RCVD)
#define MRA_REQ_SENT (1U << CM_STATE_MRA_REQ_SENT)
#define MRA_REQ_RCVD (1U << CM_STATE_MRA_REQ_RCVD)
#define REP_SENT (1U << CM_STATE_REP_SENT)
#define REP_RCVD (1U << CM_STATE_REP_RCVD)
#define MRA_REP_SENT (1U << CM_STATE_MRA_REP_SENT)
#define MRA_REP_RCVD (1U << CM_STATE_MRA_REP_RCVD)
#define ESTABLISHED (1U << CM_STATE_ESTABLISHED)
#define DREQ_SENT (1U << CM_STATE_DREQ_SENT)
#define DREQ_RCVD (1U << CM_STATE_DREQ_RCVD)
#define TIMEWAIT (1U << CM_STATE_TIMEWAIT)
#define SIDR_REQ_SENT (1U << CM_STATE_SIDR_REQ_SENT)
#define SIDR_REQ_RCVD (1U << CM_STATE_SIDR_REQ_RCVD)
#define LAP_RCVD (1U << CM_STATE_LAP_RCVD)

/* Each step of the handshake has two states: before an MRA, and after one. */
#define AWAITS_REP (REQ_SENT | MRA_REQ_RCVD)
#define OWES_REP (REQ_RCVD | MRA_REQ_SENT)
#define AWAITS_RTU (REP_SENT | MRA_REP_RCVD)
#define OWES_RTU (REP_RCVD | MRA_REP_SENT)
#define HANDSHAKE (AWAITS_REP | OWES_REP | AWAITS_RTU | OWES_RTU)
#define CONNECTED (ESTABLISHED | LAP_RCVD)
#define CLOSING (DREQ_SENT | DREQ_RCVD)
#define SIDR (SIDR_REQ_SENT | SIDR_REQ_RCVD)

/* clang-format off */
#define ALWAYS 0
#define TO(state) CM_STATE_##state
#define STAY CM_SAME_STATE
#define SEND(message) { CM_##message, 0, 0 }
#define REJ(reason) { CM_REJ, CM_REASON_##reason, 0 }
#define SIDR_REP(status) { CM_SIDR_REP, 0, CM_SIDR_##status }
#define SILENT { CM_NO_MESSAGE, 0, 0 }
#define EVENT(name) CM_EVENT_##name
#define NO_EVENT CM_EVENT_NONE

/*
 * A REQ finds its id by the sender's GUID and id. One that finds none asks for a new connection.
 * The rows for NO_ID are in the order in which Linux tests their conditions.
 */
static const struct cm_row on_req[] = {
	{ NO_ID, CM_IF_STALE,
	  STAY, REJ(STALE), NO_EVENT, CM_RULE, CM_CLOSES_OLDER, "cm_match_req" },
	{ NO_ID, CM_IF_NO_LISTENER,
	  STAY, REJ(NO_LISTENER), NO_EVENT, CM_RULE, 0, "cm_match_req" },
	{ NO_ID, CM_IF_NO_PATH,
	  STAY, REJ(INVALID_GID), NO_EVENT, CM_HABIT, 0, "cm_req_handler" },
	/* From 5.14 on, unless it has commit 9b2207bc5cdb, Linux cannot send that REJ. */
	{ NO_ID, CM_IF_NO_PATH,
	  STAY, SILENT, NO_EVENT, CM_DEVIATION, 0, "cm_req_handler" },
	{ NO_ID, CM_IF_BAD_ALT_PATH,
	  STAY, REJ(INVALID_ALT_GID), NO_EVENT, CM_HABIT, 0, "cm_req_handler" },
	{ NO_ID, CM_IF_REFUSED,
	  STAY, REJ(CONSUMER), NO_EVENT, CM_HABIT, 0, "cma_ib_req_handler" },
	{ NO_ID, ALWAYS,
	  TO(REQ_RCVD), SILENT, EVENT(CONNECT_REQUEST), CM_RULE, 0, "cm_req_handler" },
	{ MRA_REQ_SENT, ALWAYS,
	  STAY, SEND(MRA), NO_EVENT, CM_HABIT, CM_DUPLICATE, "cm_dup_req_handler" },
	{ TIMEWAIT, ALWAYS,
	  STAY, REJ(STALE), NO_EVENT, CM_RULE, CM_DUPLICATE, "cm_dup_req_handler" },
	/* Linux forgets the peer's id as timewait begins, so a new id takes the REQ. */
	{ TIMEWAIT, ALWAYS,
	  TO(REQ_RCVD), SILENT, EVENT(CONNECT_REQUEST), CM_DEVIATION, 0, "cm_enter_timewait" },
	{ REQ_RCVD | AWAITS_RTU | OWES_RTU | CONNECTED | CLOSING, ALWAYS,
	  STAY, SILENT, NO_EVENT, CM_RULE, CM_DUPLICATE, "cm_dup_req_handler" },
	{ IDLE | AWAITS_REP | SIDR, ALWAYS,
	  STAY, SILENT, NO_EVENT, CM_IMPOSSIBLE, 0, "cm_insert_remote_id" },
};

/* An MRA makes the resend timer start again, with a longer interval. Only the first one counts. */
static const struct cm_row on_mra[] = {
	{ REQ_SENT, CM_IF_FOR_REQ,
	  TO(MRA_REQ_RCVD), SILENT, NO_EVENT, CM_HABIT, 0, "cm_mra_handler" },
	{ REP_SENT, CM_IF_FOR_REP,
	  TO(MRA_REP_RCVD), SILENT, NO_EVENT, CM_HABIT, 0, "cm_mra_handler" },
	{ MRA_REQ_RCVD | MRA_REP_RCVD, ALWAYS,
	  STAY, SILENT, NO_EVENT, CM_HABIT, CM_DUPLICATE, "cm_mra_handler" },
	{ NO_ID | IDLE | REQ_SENT | OWES_REP | REP_SENT | OWES_RTU | CONNECTED | CLOSING |
	  TIMEWAIT | SIDR_REQ_SENT, ALWAYS,
	  STAY, SILENT, NO_EVENT, CM_RULE, 0, "cm_mra_handler" },
	{ SIDR_REQ_RCVD, ALWAYS,
	  STAY, SILENT, NO_EVENT, CM_IMPOSSIBLE, 0, "cm_sidr_req_handler" },
};

/*
 * A REJ ends in timewait if the peer may already have sent data. ucma_event_handler() discards the
 * event of an id that the program has yet to accept.
 */
static const struct cm_row on_rej[] = {
	{ AWAITS_REP | OWES_REP | AWAITS_RTU, CM_IF_STALE,
	  TO(TIMEWAIT), SILENT, EVENT(REJECTED), CM_HABIT, 0, "cm_rej_handler" },
	{ AWAITS_REP | OWES_REP | AWAITS_RTU, ALWAYS,
	  TO(IDLE), SILENT, EVENT(REJECTED), CM_RULE, 0, "cm_rej_handler" },
	{ ESTABLISHED, ALWAYS,
	  TO(TIMEWAIT), SILENT, EVENT(REJECTED), CM_RULE, 0, "cm_rej_handler" },
	/* A peer that has sent a LAP must have finished the handshake, so it has nothing to reject. */
	{ LAP_RCVD, ALWAYS,
	  STAY, SILENT, NO_EVENT, CM_HABIT, 0, "cm_rej_handler" },
	{ OWES_RTU | DREQ_SENT, ALWAYS,
	  TO(TIMEWAIT), SILENT, EVENT(REJECTED), CM_HABIT, 0, "cm_rej_handler" },
	{ NO_ID | IDLE | DREQ_RCVD | TIMEWAIT | SIDR_REQ_SENT, ALWAYS,
	  STAY, SILENT, NO_EVENT, CM_RULE, 0, "cm_rej_handler" },
	{ SIDR_REQ_RCVD, ALWAYS,
	  STAY, SILENT, NO_EVENT, CM_IMPOSSIBLE, 0, "cm_sidr_req_handler" },
};

/* After a REP that it cannot use, the id goes on resending its REQ, and the program hears nothing. */
static const struct cm_row on_rep[] = {
	{ AWAITS_REP, CM_IF_ID_TAKEN,
	  STAY, SILENT, NO_EVENT, CM_HABIT, 0, "cm_rep_handler" },
	{ AWAITS_REP, CM_IF_STALE,
	  STAY, REJ(STALE), NO_EVENT, CM_RULE, CM_CLOSES_OLDER, "cm_rep_handler" },
	{ AWAITS_REP, ALWAYS,
	  TO(REP_RCVD), SILENT, EVENT(CONNECT_RESPONSE), CM_RULE, 0, "cm_rep_handler" },
	{ MRA_REP_SENT, ALWAYS,
	  STAY, SEND(MRA), NO_EVENT, CM_HABIT, CM_DUPLICATE, "cm_dup_rep_handler" },
	{ CONNECTED, ALWAYS,
	  STAY, SEND(RTU), NO_EVENT, CM_RULE, CM_DUPLICATE, "cm_dup_rep_handler" },
	{ SIDR_REQ_SENT, ALWAYS,
	  STAY, SILENT, NO_EVENT, CM_RULE, 0, "cm_rep_handler" },
	{ IDLE | TIMEWAIT, CM_IF_PEER_UNKNOWN,
	  STAY, SILENT, NO_EVENT, CM_HABIT, 0, "cm_rep_handler" },
	{ IDLE | OWES_REP | AWAITS_RTU | REP_RCVD | CLOSING | TIMEWAIT, ALWAYS,
	  STAY, SILENT, NO_EVENT, CM_HABIT, CM_DUPLICATE, "cm_dup_rep_handler" },
	{ NO_ID, ALWAYS,
	  STAY, SILENT, NO_EVENT, CM_HABIT, 0, "cm_dup_rep_handler" },
	{ SIDR_REQ_RCVD, ALWAYS,
	  STAY, SILENT, NO_EVENT, CM_IMPOSSIBLE, 0, "cm_sidr_req_handler" },
};

static const struct cm_row on_rtu[] = {
	{ AWAITS_RTU, ALWAYS,
	  TO(ESTABLISHED), SILENT, EVENT(ESTABLISHED), CM_RULE, 0, "cm_rtu_handler" },
	{ IDLE | AWAITS_REP | OWES_REP | OWES_RTU | CONNECTED | CLOSING | TIMEWAIT | SIDR_REQ_SENT,
	  ALWAYS,
	  STAY, SILENT, NO_EVENT, CM_RULE, CM_DUPLICATE, "cm_rtu_handler" },
	{ NO_ID, ALWAYS,
	  STAY, SILENT, NO_EVENT, CM_HABIT, 0, "cm_rtu_handler" },
	{ SIDR_REQ_RCVD, ALWAYS,
	  STAY, SILENT, NO_EVENT, CM_IMPOSSIBLE, 0, "cm_sidr_req_handler" },
};

/*
 * The CM does not answer the first DREQ by itself: the DREP leaves when the program disconnects or
 * destroys the id. The peer repeats its DREQ if that DREP is lost, and what happens then depends on
 * how far this end has got. In timewait it sends the DREP again, without an event and without
 * restarting timewait. After timewait an id that still exists stays silent, so the peer times out.
 * Once the id has been destroyed, the CM makes a DREP out of the DREQ alone.
 */
static const struct cm_row on_dreq[] = {
	{ NO_ID, ALWAYS,
	  STAY, SEND(DREP), NO_EVENT, CM_HABIT, CM_DUPLICATE, "cm_issue_drep" },
	{ IDLE | AWAITS_REP | OWES_REP | AWAITS_RTU | OWES_RTU | CONNECTED | CLOSING | TIMEWAIT,
	  CM_IF_WRONG_QPN,
	  STAY, SILENT, NO_EVENT, CM_HABIT, 0, "cm_dreq_handler" },
	/* In DREQ_SENT, the two ends' DREQs have crossed. */
	{ CONNECTED | DREQ_SENT, ALWAYS,
	  TO(DREQ_RCVD), SILENT, EVENT(DISCONNECTED), CM_RULE, 0, "cm_dreq_handler" },
	/* Here the DREQ stands for an RTU that was lost. */
	{ AWAITS_RTU, ALWAYS,
	  TO(DREQ_RCVD), SILENT, EVENT(DISCONNECTED), CM_HABIT, 0, "cm_dreq_handler" },
	/* Before 5.18, which has commit 107dd7beba40, Linux did not cancel its REP here. */
	{ MRA_REP_RCVD, ALWAYS,
	  TO(DREQ_RCVD), SILENT, EVENT(DISCONNECTED), CM_DEVIATION, CM_LINUX_KEEPS_RESENDING,
	  "cm_dreq_handler" },
	{ DREQ_RCVD, ALWAYS,
	  STAY, SILENT, NO_EVENT, CM_RULE, CM_DUPLICATE, "cm_dreq_handler" },
	/*
	 * This DREP should have the DREQ's TID, and the userspace CM's does. Linux gives it the
	 * last TID that the id kept, which is the REQ's unless an earlier DREQ came.
	 */
	{ TIMEWAIT, ALWAYS,
	  STAY, SEND(DREP), NO_EVENT, CM_RULE, CM_DUPLICATE, "cm_dreq_handler" },
	{ IDLE | AWAITS_REP | OWES_REP | OWES_RTU | SIDR_REQ_SENT, ALWAYS,
	  STAY, SILENT, NO_EVENT, CM_HABIT, 0, "cm_dreq_handler" },
	{ SIDR_REQ_RCVD, ALWAYS,
	  STAY, SILENT, NO_EVENT, CM_IMPOSSIBLE, 0, "cm_sidr_req_handler" },
};

static const struct cm_row on_drep[] = {
	{ DREQ_SENT, ALWAYS,
	  TO(TIMEWAIT), SILENT, EVENT(DISCONNECTED), CM_RULE, 0, "cm_drep_handler" },
	/* The DREQs crossed, so cma_ib_handler() has reported DISCONNECTED already. */
	{ DREQ_RCVD, ALWAYS,
	  TO(TIMEWAIT), SILENT, NO_EVENT, CM_HABIT, 0, "cm_drep_handler" },
	{ NO_ID | IDLE | HANDSHAKE | CONNECTED | TIMEWAIT | SIDR_REQ_SENT, ALWAYS,
	  STAY, SILENT, NO_EVENT, CM_RULE, 0, "cm_drep_handler" },
	{ SIDR_REQ_RCVD, ALWAYS,
	  STAY, SILENT, NO_EVENT, CM_IMPOSSIBLE, 0, "cm_sidr_req_handler" },
};

/*
 * A SIDR_REQ finds its id by its request id and the sender's LID, until that id has answered. So a
 * SIDR_REP is never sent again: a repeat that comes after it is a new request. No other message can
 * reach the id, since it is not in the table of local ids.
 */
static const struct cm_row on_sidr_req[] = {
	{ NO_ID, CM_IF_NO_LISTENER,
	  STAY, SIDR_REP(UNSUPPORTED), NO_EVENT, CM_RULE, 0, "cm_sidr_req_handler" },
	{ NO_ID, CM_IF_REFUSED,
	  STAY, SIDR_REP(REJECT), NO_EVENT, CM_HABIT, 0, "cma_ib_req_handler" },
	{ NO_ID, ALWAYS,
	  TO(SIDR_REQ_RCVD), SILENT, EVENT(CONNECT_REQUEST), CM_RULE, 0, "cm_sidr_req_handler" },
	{ SIDR_REQ_RCVD, ALWAYS,
	  STAY, SILENT, NO_EVENT, CM_HABIT, CM_DUPLICATE, "cm_sidr_req_handler" },
	{ IDLE | HANDSHAKE | CONNECTED | CLOSING | TIMEWAIT | SIDR_REQ_SENT, ALWAYS,
	  STAY, SILENT, NO_EVENT, CM_IMPOSSIBLE, 0, "cm_insert_remote_sidr" },
};

/*
 * A SIDR_REP finds its id by the request id alone, among the ids that know no peer's id. The status
 * of UNREACHABLE is that of the SIDR_REP, and the status of ADDR_ERROR is -EINVAL.
 */
static const struct cm_row on_sidr_rep[] = {
	{ SIDR_REQ_SENT, CM_IF_BAD_STATUS,
	  TO(IDLE), SILENT, EVENT(UNREACHABLE), CM_RULE, 0, "cma_sidr_rep_handler" },
	{ SIDR_REQ_SENT, CM_IF_WRONG_Q_KEY,
	  TO(IDLE), SILENT, EVENT(ADDR_ERROR), CM_HABIT, 0, "cma_sidr_rep_handler" },
	{ SIDR_REQ_SENT, ALWAYS,
	  TO(IDLE), SILENT, EVENT(ESTABLISHED), CM_RULE, 0, "cma_sidr_rep_handler" },
	{ NO_ID | IDLE | AWAITS_REP | TIMEWAIT, ALWAYS,
	  STAY, SILENT, NO_EVENT, CM_RULE, 0, "cm_sidr_rep_handler" },
	{ OWES_REP | AWAITS_RTU | OWES_RTU | CONNECTED | CLOSING | SIDR_REQ_RCVD, ALWAYS,
	  STAY, SILENT, NO_EVENT, CM_IMPOSSIBLE, 0, "cm_acquire_id" },
};

/*
 * Linux never sends a LAP or an APR. On InfiniBand its CM takes the first usable LAP of an
 * established connection, but rdma_cm only logs that as an unexpected event, so the id stays in
 * LAP_RCVD until the connection closes.
 */
static const struct cm_row on_lap[] = {
	{ ESTABLISHED, CM_IF_ROCE,
	  STAY, SILENT, NO_EVENT, CM_HABIT, 0, "cm_lap_handler" },
	{ CONNECTED, CM_IF_BAD_ALT_PATH,
	  STAY, SILENT, NO_EVENT, CM_HABIT, 0, "cm_lap_handler" },
	{ ESTABLISHED, ALWAYS,
	  TO(LAP_RCVD), SILENT, NO_EVENT, CM_HABIT, 0, "cm_lap_handler" },
	{ LAP_RCVD, ALWAYS,
	  STAY, SILENT, NO_EVENT, CM_HABIT, CM_DUPLICATE, "cm_lap_handler" },
	{ NO_ID | IDLE | HANDSHAKE | CLOSING | TIMEWAIT | SIDR_REQ_SENT, ALWAYS,
	  STAY, SILENT, NO_EVENT, CM_HABIT, 0, "cm_lap_handler" },
	{ SIDR_REQ_RCVD, ALWAYS,
	  STAY, SILENT, NO_EVENT, CM_IMPOSSIBLE, 0, "cm_sidr_req_handler" },
};

static const struct cm_row on_apr[] = {
	{ NO_ID | IDLE | HANDSHAKE | CONNECTED | CLOSING | TIMEWAIT | SIDR_REQ_SENT, ALWAYS,
	  STAY, SILENT, NO_EVENT, CM_RULE, 0, "cm_apr_handler" },
	{ SIDR_REQ_RCVD, ALWAYS,
	  STAY, SILENT, NO_EVENT, CM_IMPOSSIBLE, 0, "cm_sidr_req_handler" },
};

/* rdma_connect() makes the CM's id, so it works once. */
static const struct cm_row on_connect[] = {
	{ NO_ID, CM_IF_DATAGRAM,
	  TO(SIDR_REQ_SENT), SEND(SIDR_REQ), NO_EVENT, CM_RULE, 0, "ib_send_cm_sidr_req" },
	{ NO_ID, ALWAYS,
	  TO(REQ_SENT), SEND(REQ), NO_EVENT, CM_RULE, 0, "ib_send_cm_req" },
	{ IDLE | HANDSHAKE | CONNECTED | CLOSING | TIMEWAIT | SIDR, ALWAYS,
	  STAY, SILENT, NO_EVENT, CM_HABIT, CM_FAILS, "rdma_connect_locked" },
};

/* An rdma_accept() or rdma_establish() that fails goes on to do what rdma_reject() would. */
static const struct cm_row on_accept[] = {
	{ OWES_REP, ALWAYS,
	  TO(REP_SENT), SEND(REP), NO_EVENT, CM_RULE, 0, "ib_send_cm_rep" },
	{ AWAITS_REP, ALWAYS,
	  TO(IDLE), REJ(CONSUMER), NO_EVENT, CM_HABIT, CM_FAILS | CM_LINUX_KEEPS_RESENDING,
	  "rdma_accept" },
	{ AWAITS_RTU, ALWAYS,
	  TO(TIMEWAIT), REJ(CONSUMER), NO_EVENT, CM_HABIT, CM_FAILS | CM_LINUX_KEEPS_RESENDING,
	  "rdma_accept" },
	{ OWES_RTU, ALWAYS,
	  TO(IDLE), REJ(CONSUMER), NO_EVENT, CM_HABIT, CM_FAILS, "rdma_accept" },
	{ SIDR_REQ_RCVD, CM_IF_TOO_MUCH_DATA,
	  TO(IDLE), SIDR_REP(REJECT), NO_EVENT, CM_HABIT, CM_FAILS, "rdma_accept" },
	{ SIDR_REQ_RCVD, ALWAYS,
	  TO(IDLE), SIDR_REP(SUCCESS), NO_EVENT, CM_RULE, 0, "cm_send_sidr_rep_locked" },
	{ SIDR_REQ_SENT, ALWAYS,
	  STAY, SILENT, NO_EVENT, CM_RULE, CM_FAILS, "cm_send_sidr_rep_locked" },
	{ NO_ID | IDLE | CONNECTED | CLOSING | TIMEWAIT, ALWAYS,
	  STAY, SILENT, NO_EVENT, CM_RULE, CM_FAILS, "ib_send_cm_rep" },
};

static const struct cm_row on_establish[] = {
	{ OWES_RTU, ALWAYS,
	  TO(ESTABLISHED), SEND(RTU), NO_EVENT, CM_RULE, 0, "ib_send_cm_rtu" },
	{ AWAITS_REP, ALWAYS,
	  TO(IDLE), REJ(CONSUMER), NO_EVENT, CM_HABIT, CM_FAILS | CM_LINUX_KEEPS_RESENDING,
	  "cma_rep_recv" },
	{ AWAITS_RTU, ALWAYS,
	  TO(TIMEWAIT), REJ(CONSUMER), NO_EVENT, CM_HABIT, CM_FAILS | CM_LINUX_KEEPS_RESENDING,
	  "cma_rep_recv" },
	{ OWES_REP, ALWAYS,
	  TO(IDLE), REJ(CONSUMER), NO_EVENT, CM_HABIT, CM_FAILS, "cma_rep_recv" },
	/* To the kernel this call is an accept with no parameters, so the QP number is 0. */
	{ SIDR_REQ_RCVD, ALWAYS,
	  TO(IDLE), SIDR_REP(SUCCESS), NO_EVENT, CM_HABIT, 0, "rdma_accept" },
	{ SIDR_REQ_SENT, ALWAYS,
	  STAY, SILENT, NO_EVENT, CM_RULE, CM_FAILS, "cm_send_sidr_rep_locked" },
	{ NO_ID | IDLE | CONNECTED | CLOSING | TIMEWAIT, ALWAYS,
	  STAY, SILENT, NO_EVENT, CM_RULE, CM_FAILS, "ib_send_cm_rtu" },
};

static const struct cm_row on_reject[] = {
	{ OWES_REP | OWES_RTU, ALWAYS,
	  TO(IDLE), REJ(CONSUMER), NO_EVENT, CM_RULE, 0, "cm_send_rej_locked" },
	{ AWAITS_REP, ALWAYS,
	  TO(IDLE), REJ(CONSUMER), NO_EVENT, CM_RULE, CM_LINUX_KEEPS_RESENDING,
	  "cm_send_rej_locked" },
	{ AWAITS_RTU, ALWAYS,
	  TO(TIMEWAIT), REJ(CONSUMER), NO_EVENT, CM_RULE, CM_LINUX_KEEPS_RESENDING,
	  "cm_send_rej_locked" },
	{ SIDR_REQ_RCVD, CM_IF_TOO_MUCH_DATA,
	  STAY, SILENT, NO_EVENT, CM_RULE, CM_FAILS, "cm_send_sidr_rep_locked" },
	{ SIDR_REQ_RCVD, ALWAYS,
	  TO(IDLE), SIDR_REP(REJECT), NO_EVENT, CM_RULE, 0, "cm_send_sidr_rep_locked" },
	{ SIDR_REQ_SENT, ALWAYS,
	  STAY, SILENT, NO_EVENT, CM_RULE, CM_FAILS, "cm_send_sidr_rep_locked" },
	{ NO_ID | IDLE | CONNECTED | CLOSING | TIMEWAIT, ALWAYS,
	  STAY, SILENT, NO_EVENT, CM_RULE, CM_FAILS, "cm_send_rej_locked" },
};

/* rdma_notify() says that data has arrived, which shows that the RTU was sent. */
static const struct cm_row on_notify[] = {
	{ AWAITS_RTU, ALWAYS,
	  TO(ESTABLISHED), SILENT, EVENT(ESTABLISHED), CM_RULE, 0, "cm_establish" },
	{ NO_ID | IDLE | AWAITS_REP | OWES_REP | OWES_RTU | CONNECTED | CLOSING | TIMEWAIT | SIDR,
	  ALWAYS,
	  STAY, SILENT, NO_EVENT, CM_HABIT, CM_FAILS, "cm_establish" },
};

/* rdma_disconnect() tries a DREQ and then a DREP, and succeeds even if it sends neither. */
static const struct cm_row on_disconnect[] = {
	{ CONNECTED, ALWAYS,
	  TO(DREQ_SENT), SEND(DREQ), NO_EVENT, CM_RULE, 0, "cm_send_dreq_locked" },
	{ DREQ_RCVD, ALWAYS,
	  TO(TIMEWAIT), SEND(DREP), NO_EVENT, CM_RULE, 0, "cm_send_drep_locked" },
	{ IDLE | HANDSHAKE | DREQ_SENT | TIMEWAIT | SIDR, ALWAYS,
	  STAY, SILENT, NO_EVENT, CM_HABIT, 0, "rdma_disconnect" },
	{ NO_ID, ALWAYS,
	  STAY, SILENT, NO_EVENT, CM_HABIT, CM_FAILS, "rdma_disconnect" },
};

/* rdma_destroy_id() tells the peer once. Nothing resends that message, since the id is gone. */
static const struct cm_row on_destroy[] = {
	{ AWAITS_REP, ALWAYS,
	  TO(NO_ID), REJ(TIMEOUT), NO_EVENT, CM_HABIT, 0, "cm_destroy_id" },
	{ OWES_REP | AWAITS_RTU | OWES_RTU, ALWAYS,
	  TO(NO_ID), REJ(CONSUMER), NO_EVENT, CM_HABIT, 0, "cm_destroy_id" },
	{ CONNECTED, ALWAYS,
	  TO(NO_ID), SEND(DREQ), NO_EVENT, CM_HABIT, 0, "cm_destroy_id" },
	{ DREQ_RCVD, ALWAYS,
	  TO(NO_ID), SEND(DREP), NO_EVENT, CM_RULE, 0, "cm_destroy_id" },
	{ SIDR_REQ_RCVD, ALWAYS,
	  TO(NO_ID), SIDR_REP(REJECT), NO_EVENT, CM_HABIT, 0, "cm_destroy_id" },
	{ IDLE | DREQ_SENT | TIMEWAIT | SIDR_REQ_SENT, ALWAYS,
	  TO(NO_ID), SILENT, NO_EVENT, CM_HABIT, 0, "cm_destroy_id" },
	{ NO_ID, ALWAYS,
	  STAY, SILENT, NO_EVENT, CM_IMPOSSIBLE, 0, "cm_destroy_id" },
};

/* Despite the names of these states, no MRA is sent until the peer repeats its REQ or REP. */
static const struct cm_row on_prepare_mra[] = {
	{ REQ_RCVD, ALWAYS,
	  TO(MRA_REQ_SENT), SILENT, NO_EVENT, CM_HABIT, 0, "cma_ib_req_handler" },
	{ REP_RCVD, ALWAYS,
	  TO(MRA_REP_SENT), SILENT, NO_EVENT, CM_HABIT, 0, "cma_ib_handler" },
	{ NO_ID | IDLE | AWAITS_REP | MRA_REQ_SENT | AWAITS_RTU | MRA_REP_SENT | CONNECTED |
	  CLOSING | TIMEWAIT | SIDR, ALWAYS,
	  STAY, SILENT, NO_EVENT, CM_IMPOSSIBLE, 0, "ib_send_cm_mra" },
};

/* The event of a timer that gives up has the status -ETIMEDOUT. timers.c has the lengths. */
static const struct cm_row on_timer[] = {
	{ AWAITS_REP, CM_IF_RETRIES_LEFT,
	  STAY, SEND(REQ), NO_EVENT, CM_RULE, 0, "retry_send" },
	{ AWAITS_RTU, CM_IF_RETRIES_LEFT,
	  STAY, SEND(REP), NO_EVENT, CM_RULE, 0, "retry_send" },
	{ DREQ_SENT, CM_IF_RETRIES_LEFT,
	  STAY, SEND(DREQ), NO_EVENT, CM_RULE, 0, "retry_send" },
	{ SIDR_REQ_SENT, CM_IF_RETRIES_LEFT,
	  STAY, SEND(SIDR_REQ), NO_EVENT, CM_RULE, 0, "retry_send" },
	{ AWAITS_REP | AWAITS_RTU | SIDR_REQ_SENT, ALWAYS,
	  TO(IDLE), SILENT, EVENT(UNREACHABLE), CM_HABIT, 0, "cm_process_send_error" },
	{ DREQ_SENT, ALWAYS,
	  TO(TIMEWAIT), SILENT, EVENT(DISCONNECTED), CM_RULE, 0, "cm_process_send_error" },
	{ TIMEWAIT, CM_IF_DISCONNECTED,
	  TO(IDLE), SILENT, EVENT(TIMEWAIT_EXIT), CM_RULE, 0, "cm_timewait_handler" },
	{ TIMEWAIT, ALWAYS,
	  TO(IDLE), SILENT, NO_EVENT, CM_HABIT, 0, "cma_ib_handler" },
	{ NO_ID | IDLE | OWES_REP | OWES_RTU | CONNECTED | DREQ_RCVD | SIDR_REQ_RCVD, ALWAYS,
	  STAY, SILENT, NO_EVENT, CM_IMPOSSIBLE, 0, "cm_process_send_error" },
};

#define ROWS(name, rows) { name, rows, COUNT_OF(rows) }

const struct cm_rows cm_model[CM_INPUT_COUNT] = {
	[CM_INPUT_REQ] = ROWS("REQ", on_req),
	[CM_INPUT_MRA] = ROWS("MRA", on_mra),
	[CM_INPUT_REJ] = ROWS("REJ", on_rej),
	[CM_INPUT_REP] = ROWS("REP", on_rep),
	[CM_INPUT_RTU] = ROWS("RTU", on_rtu),
	[CM_INPUT_DREQ] = ROWS("DREQ", on_dreq),
	[CM_INPUT_DREP] = ROWS("DREP", on_drep),
	[CM_INPUT_SIDR_REQ] = ROWS("SIDR_REQ", on_sidr_req),
	[CM_INPUT_SIDR_REP] = ROWS("SIDR_REP", on_sidr_rep),
	[CM_INPUT_LAP] = ROWS("LAP", on_lap),
	[CM_INPUT_APR] = ROWS("APR", on_apr),
	[CM_INPUT_CONNECT] = ROWS("rdma_connect()", on_connect),
	[CM_INPUT_ACCEPT] = ROWS("rdma_accept()", on_accept),
	[CM_INPUT_ESTABLISH] = ROWS("rdma_establish()", on_establish),
	[CM_INPUT_REJECT] = ROWS("rdma_reject()", on_reject),
	[CM_INPUT_NOTIFY] = ROWS("rdma_notify()", on_notify),
	[CM_INPUT_DISCONNECT] = ROWS("rdma_disconnect()", on_disconnect),
	[CM_INPUT_DESTROY] = ROWS("rdma_destroy_id()", on_destroy),
	[CM_INPUT_PREPARE_MRA] = ROWS("rdma_cm's MRA", on_prepare_mra),
	[CM_INPUT_TIMER] = ROWS("the timer", on_timer),
};
/* clang-format on */
