// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Finds the row of model.c that a packet, a call or a timer leads to. */
#include <stdlib.h>
#include <string.h>

#include "cm/model.h"

const char *const cm_state_names[] = {
	"no-id",     "idle",	 "req-sent",	  "req-rcvd",	   "mra-req-sent", "mra-req-rcvd",
	"rep-sent",  "rep-rcvd", "mra-rep-sent",  "mra-rep-rcvd",  "established",  "dreq-sent",
	"dreq-rcvd", "timewait", "sidr-req-sent", "sidr-req-rcvd", "lap-rcvd",	   NULL
};
_Static_assert(COUNT_OF(cm_state_names) == CM_STATE_COUNT + 1, "every state has a name");

const struct cm_row *cm_model_find(enum cm_state state, enum cm_input input,
				   unsigned int conditions)
{
	const struct cm_rows *table = &cm_model[input];

	for (const struct cm_row *row = table->rows; row < table->rows + table->count; row++)
		if (row->states >> state & 1 && (row->condition & conditions) == row->condition)
			return row;
	/* A unit test shows that the table has no gap. */
	abort();
}

enum cm_input cm_input_of(enum cm_message message)
{
	switch (message) {
	case CM_REQ:
		return CM_INPUT_REQ;
	case CM_MRA:
		return CM_INPUT_MRA;
	case CM_REJ:
		return CM_INPUT_REJ;
	case CM_REP:
		return CM_INPUT_REP;
	case CM_RTU:
		return CM_INPUT_RTU;
	case CM_DREQ:
		return CM_INPUT_DREQ;
	case CM_DREP:
		return CM_INPUT_DREP;
	case CM_LAP:
		return CM_INPUT_LAP;
	case CM_APR:
		return CM_INPUT_APR;
	case CM_SIDR_REQ:
		return CM_INPUT_SIDR_REQ;
	case CM_SIDR_REP:
		return CM_INPUT_SIDR_REP;
	case CM_MESSAGE_COUNT:
		break;
	}
	return CM_INPUT_COUNT;
}

unsigned int cm_conditions_of(const struct cm_mad *mad)
{
	if (mad->message == CM_REJ && cm_get(mad, CM_REASON) == CM_REASON_STALE)
		return CM_IF_STALE;
	if (mad->message == CM_MRA && cm_get(mad, CM_ANSWERS) == CM_ANSWERS_REQ)
		return CM_IF_FOR_REQ;
	if (mad->message == CM_MRA && cm_get(mad, CM_ANSWERS) == CM_ANSWERS_REP)
		return CM_IF_FOR_REP;
	if (mad->message == CM_SIDR_REP && cm_get(mad, CM_STATUS) != CM_SIDR_SUCCESS)
		return CM_IF_BAD_STATUS;
	return mad->message == CM_SIDR_REQ ? CM_IF_DATAGRAM : 0;
}

/*
 * A REQ has an alternate path if it gives the sender's LID (cm_req_has_alt_path). Linux finds the
 * port of that path by the receiver's GID alone, and on RoCE has no interface to route it from.
 */
unsigned int cm_alt_path_conditions(const struct cm_mad *mad, const uint8_t *gid, bool infiniband)
{
	if (mad->message != CM_LAP && !cm_get(mad, CM_ALT_LOCAL_LID))
		return 0;
	if (!infiniband)
		return CM_IF_ROCE | CM_IF_BAD_ALT_PATH;
	return memcmp(cm_bytes(mad, CM_ALT_REMOTE_GID), gid, CM_GID_BYTES) ? CM_IF_BAD_ALT_PATH : 0;
}

const char *cm_condition_text(enum cm_condition condition)
{
	switch (condition) {
	case CM_IF_STALE:
		return "the connection is stale";
	case CM_IF_ID_TAKEN:
		return "another connection has the sender's id";
	case CM_IF_NO_LISTENER:
		return "nothing listens";
	case CM_IF_NO_PATH:
		return "there is no path back";
	case CM_IF_REFUSED:
		return "rdma_cm refuses it";
	case CM_IF_PEER_UNKNOWN:
		return "no REP came before";
	case CM_IF_WRONG_QPN:
		return "the QPN is wrong";
	case CM_IF_FOR_REQ:
		return "it is for a REQ";
	case CM_IF_FOR_REP:
		return "it is for a REP";
	case CM_IF_RETRIES_LEFT:
		return "retries are left";
	case CM_IF_DISCONNECTED:
		return "DISCONNECTED came before";
	case CM_IF_DATAGRAM:
		return "the id is for datagrams";
	case CM_IF_BAD_STATUS:
		return "its status is not 0";
	case CM_IF_WRONG_Q_KEY:
		return "the Q_Key is wrong";
	case CM_IF_TOO_MUCH_DATA:
		return "the private data is too long";
	case CM_IF_ROCE:
		return "the link is RoCE";
	case CM_IF_BAD_ALT_PATH:
		return "the alternate path cannot be used";
	}
	return "";
}

/* The sender of a REJ for a timeout may never have learnt our id (cm_acquire_rejected_id). */
bool cm_is_addressed_by_sender(const struct cm_mad *mad)
{
	return mad->message == CM_REQ || mad->message == CM_SIDR_REQ ||
	       (mad->message == CM_REJ && cm_get(mad, CM_REASON) == CM_REASON_TIMEOUT);
}

/* The cases follow the calls of cm_acquire_id() in each message's handler. */
bool cm_reaches_id(const struct cm_mad *mad, uint32_t peer_id)
{
	const uint64_t answers = cm_get(mad, CM_ANSWERS);

	if (mad->message == CM_MRA && answers > CM_ANSWERS_OTHER)
		return false;
	if (mad->message == CM_SIDR_REP)
		return !peer_id;
	if (cm_has(mad->message, CM_ANSWERS) && answers == CM_ANSWERS_REQ)
		return !peer_id;
	if (mad->message == CM_REP && !peer_id)
		return true;
	return cm_get(mad, CM_LOCAL_ID) == peer_id;
}

enum cm_timer cm_timer_that_resends(enum cm_message message)
{
	if (message == CM_REQ || message == CM_REP || message == CM_SIDR_REQ)
		return CM_TIMER_HANDSHAKE;
	return message == CM_DREQ ? CM_TIMER_DREQ : CM_TIMER_NONE;
}

enum cm_timer cm_timer_in(enum cm_state state)
{
	if (state == CM_STATE_TIMEWAIT)
		return CM_TIMER_TIMEWAIT;
	return cm_timer_that_resends(
		cm_model_find(state, CM_INPUT_TIMER, CM_IF_RETRIES_LEFT)->sends.message);
}

const struct cm_row *cm_timer_row_for(enum cm_event_type event)
{
	const struct cm_rows *table = &cm_model[CM_INPUT_TIMER];

	for (const struct cm_row *row = table->rows; row < table->rows + table->count; row++)
		if (event != CM_EVENT_NONE && row->event == event)
			return row;
	return NULL;
}

enum cm_timer cm_timer_that_raises(enum cm_event_type event)
{
	const struct cm_row *row = cm_timer_row_for(event);

	/* All the states of a row run the same timer, so the first speaks for them. */
	return row ? cm_timer_in((enum cm_state)__builtin_ctz(row->states)) : CM_TIMER_NONE;
}
