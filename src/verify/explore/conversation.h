/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * What exploring packets does to a kernel, without what it expects in return. The model supplies
 * that, so any steps can be left out of a conversation and the rest still make a scenario.
 */
#ifndef CMSTRESS_VERIFY_EXPLORE_CONVERSATION_H
#define CMSTRESS_VERIFY_EXPLORE_CONVERSATION_H

#include "base/list.h"
#include "cm/model.h"

/* A scenario has one more, which transcript.c keeps for itself. */
#define CONVERSATION_CONNECTIONS 3
#define CONVERSATION_MOST_STEPS 160
/* The listener is no part of the model, so destroying it has no input of its own. */
#define STEP_UNLISTEN CM_INPUT_COUNT

/* The one thing that is wrong with a packet or a call. */
enum defect {
	DEFECT_NONE,
	DEFECT_LOCAL_ID,
	DEFECT_ZERO_LOCAL_ID, /* which is what an active id expects until a REP has come */
	DEFECT_REMOTE_ID,
	DEFECT_TID,
	DEFECT_QPN,
	DEFECT_ZERO_LOCAL_ID_AND_QPN,
	DEFECT_GUID, /* in a REJ for a timeout */
	DEFECT_PORT,
	DEFECT_PKEY,
	DEFECT_TRANSPORT,
	DEFECT_ALT_PATH,
	DEFECT_REQUEST_ID,
	DEFECT_Q_KEY,
	DEFECT_LONG_DATA, /* more than a SIDR_REP holds */
	DEFECT_COUNT,
};

/* A packet to send, a call to make, or a timer to wait for. */
struct conversation_step {
	unsigned int connection;
	enum cm_input input;
	enum defect defect;
	enum cm_answered answers; /* of an MRA or a REJ */
	uint16_t reason; /* of a REJ, or the status of a SIDR_REP */
	bool is_datagram; /* the call is on an id of the datagram service */
	uint32_t fields; /* a bit for each of the optional fields of step_values.c that it gives */
	uint64_t seed; /* of their values */
	bool is_stray; /* the step changes no state; set by transcript_add() */
};

/* What the model needs to know of the kernel. Until it is known, such steps are left out. */
struct kernel_traits {
	bool is_known;
	bool is_infiniband;
	bool cancels_rep_after_mra; /* when a DREQ comes */
	bool survives_bad_lap; /* on InfiniBand: its id can still be destroyed afterwards */
};

struct conversation_setup {
	struct kernel_traits kernel;
	bool listens_for_datagrams;
	/* Connections that share one of these have the same QP number, or the same id. */
	bool shares_qpn[CONVERSATION_CONNECTIONS], shares_id[CONVERSATION_CONNECTIONS];
	/* The first connection may have short timers. Those of the others never run out. */
	bool has_short_timers;
	uint8_t timeout, ack_timeout, service_timeout, retries;
};

struct conversation {
	struct conversation_setup setup;
	struct conversation_step steps[CONVERSATION_MOST_STEPS];
	size_t count;
};

typedef LIST_OF(struct conversation) conversation_list;

/* The message that the step sends, or CM_NO_MESSAGE. */
enum cm_message step_message(const struct conversation_step *step);

static inline bool step_is_request(const struct conversation_step *step)
{
	return step->input == CM_INPUT_REQ || step->input == CM_INPUT_SIDR_REQ;
}

static inline bool step_has_zero_id(const struct conversation_step *step)
{
	return step->defect == DEFECT_ZERO_LOCAL_ID || step->defect == DEFECT_ZERO_LOCAL_ID_AND_QPN;
}

/* Orders conversations by how much a reader has to take in. */
size_t conversation_size(const struct conversation *conversation);
/* Adds conversations that each leave something out, starting with those that leave out most. */
void conversation_simplify(const struct conversation *conversation, conversation_list *simpler);

#endif
