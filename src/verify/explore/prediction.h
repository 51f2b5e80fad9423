/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * Follows a conversation through the model: which row each step takes, and which steps must be
 * left out because Linux is known to deviate or hang there, or a scenario cannot say them.
 */
#ifndef CMSTRESS_VERIFY_EXPLORE_PREDICTION_H
#define CMSTRESS_VERIFY_EXPLORE_PREDICTION_H

#include "verify/explore/conversation.h"

/* The exponent of a timer that outlasts any conversation: 33 s. */
#define LONG_TIMEOUT 23
#define NO_CONNECTION CONVERSATION_CONNECTIONS

/* The kernel's id of one connection, and what the scenario knows of it. */
struct predicted_id {
	enum cm_state state;
	bool has_begun, is_active, is_datagram;
	bool is_accepted; /* or active: the program gets its events, and the id has a QP number */
	bool knows_peer; /* the kernel has taken our REQ or REP */
	bool is_known; /* a packet has told us the kernel's id */
	bool is_disconnected, took_dreq;

	/* Our first sound REQ or REP, of which later ones are copies; and the kernel's. */
	struct conversation_step ours, theirs;
	bool has_ours;
	bool last_had_wrong_id, last_dreq_had_wrong_id;

	/* How script_harm.c sees the connection, which is more wary than the model. */
	bool has_been_opened, may_be_resending, may_have_mra;
};

/* The one timer that can run out, which is the first connection's. */
struct predicted_timer {
	bool is_running;
	bool adds_response; /* the kernel's own response timeout comes on top of @interval_ns */
	uint64_t interval_ns, left_ns;
	unsigned int resends_left;
	uint64_t stopped_ns; /* the interval of a resend timer that was stopped, or 0 */
};

struct prediction {
	struct conversation_setup setup;
	struct predicted_id ids[CONVERSATION_CONNECTIONS];
	struct predicted_timer timer;
	bool has_listened, has_unlistened;
	unsigned int abandoned_ids; /* idle ids whose connections have had a new request since */
	uint64_t spent_ns; /* the most that the steps so far can have taken */
	uint64_t sidr_req_sent_ns; /* what that was when the kernel last sent a SIDR_REQ */
};

struct step_effect {
	const struct cm_row *row; /* NULL for what is not in the model */
	enum cm_state state; /* of the id that the step reaches */
	unsigned int older; /* the connection that a stale QP number closes, or NO_CONNECTION */
};

/* Returns false if the step must be left out. */
bool prediction_consider(const struct prediction *prediction, const struct conversation_step *step,
			 struct step_effect *effect);
void prediction_apply(struct prediction *prediction, const struct conversation_step *step,
		      const struct step_effect *effect);
void prediction_pass_time(struct prediction *prediction, uint64_t ns);

static inline bool prediction_is_timed(const struct prediction *prediction, unsigned int connection)
{
	return prediction->setup.has_short_timers && !connection;
}

/* The exponent of timewait in our REQ. An active id is given a packet lifetime of one less. */
static inline unsigned int prediction_ack_timeout(const struct prediction *prediction,
						  unsigned int connection)
{
	return prediction_is_timed(prediction, connection) ? prediction->setup.ack_timeout :
							     LONG_TIMEOUT;
}

/* Whether the step sends the message by which this connection names itself to the kernel. */
static inline bool step_is_handshake(const struct predicted_id *id,
				     const struct conversation_step *step)
{
	return step->input == (id->is_active ? CM_INPUT_REP : CM_INPUT_REQ);
}

/* Whether the program hears of the row's event. */
static inline bool prediction_reports(const struct predicted_id *id, const struct cm_row *row)
{
	return row->event == CM_EVENT_CONNECT_REQUEST ||
	       (row->event != CM_EVENT_NONE && id->is_accepted);
}

#endif
