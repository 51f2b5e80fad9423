// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "capture/impossible.h"

/* A repeat can be on its way through the MAD layer's queue while its id moves on. */
#define LONGEST_OVERTAKING (100 * MS)

/* What is known of one end's id from the packets that it has sent so far. */
struct sender_history {
	uint32_t states;
	const struct flow_packet *last;
	unsigned int counts[CM_CONNECTION_MESSAGES];
};

static struct sender_history first_history(const struct flow *flow, enum role role)
{
	return (struct sender_history){
		.states = cm_first_states(role) | (flow->roles_guessed ? cm_first_states(!role) : 0)
	};
}

/* The rows with CM_LINUX_KEEPS_RESENDING let a REQ or a REP follow the id's own REJ. */
static bool may_be_out_of_turn(const struct sender_history *history,
			       const struct flow_packet *packet)
{
	if (!history->counts[packet->message])
		return false;
	return packet->at_ns - history->last->at_ns < LONGEST_OVERTAKING ||
	       (history->counts[CM_REJ] &&
		(packet->message == CM_REQ || packet->message == CM_REP));
}

/* Returns whether the packet is possible. */
static bool follow(struct sender_history *history, const struct flow *flow,
		   const struct flow_packet *packet, const struct cm_sequences *sequences,
		   struct words *why)
{
	const enum cm_message message = packet->message;
	uint32_t states = cm_states_after(sequences, history->states, message,
					  message == CM_REJ && packet->value == CM_REASON_STALE);

	if (packet->flags & PACKET_WRONG_QPN) {
		*why = words_format("for a QP that is not the connection's");
		return false;
	}
	if (cm_timer_that_resends(message) != CM_TIMER_NONE &&
	    history->counts[message] > flow_retry_limit(flow)) {
		*why = words_format("more often than its limit of %u retries allows",
				    flow_retry_limit(flow));
		return false;
	}
	if (!states && !may_be_out_of_turn(history, packet)) {
		*why = history->last ?
			       words_format("after its %s",
					    cm_message_titles[history->last->message]) :
			       words_format("although it is the %s", role_names[packet->sender]);
		return false;
	}
	history->counts[message]++;
	if (states) {
		history->states = states;
		history->last = packet;
	}
	return true;
}

const struct flow_packet *flow_find_impossible(const struct flow *flow,
					       const struct cm_sequences *sequences,
					       struct words *why)
{
	struct sender_history histories[] = { first_history(flow, ROLE_CLIENT),
					      first_history(flow, ROLE_SERVER) };

	EACH_PACKET(packet, flow) {
		if (packet->flags & PACKET_NEW_ID)
			histories[ROLE_SERVER] = first_history(flow, ROLE_SERVER);
		if (!(packet->flags & PACKET_STRAY) &&
		    !follow(&histories[packet->sender], flow, packet, sequences, why))
			return packet;
	}
	return NULL;
}
