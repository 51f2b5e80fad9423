/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * Correct sequences of calls, with their choices made at random. Exploring runs them as they are,
 * and also cuts them short and disturbs them, since they lead to every state of an id.
 */
#ifndef CMSTRESS_VERIFY_EXPLORE_CALL_FLOWS_H
#define CMSTRESS_VERIFY_EXPLORE_CALL_FLOWS_H

#include "calls/messages.h"
#include "facts/facts.h"

#define FLOW_MOST_IDS 5
#define FLOW_MOST_STEPS 56

/* The hosts that the calls are for, and the state of the random choices. */
struct call_dice {
	uint64_t random;
	enum transport transport;
	bool has[HOST_ADDRESSES]; /* at both ends */
	unsigned int most_depth; /* of RDMA reads, that both devices allow */
};

struct flow_id {
	char name[CALL_NAME_BYTES];
	enum role end;
	enum call_via via;
	const char *family;
	bool is_datagram, has_qp, is_passive;
};

struct flow_step {
	size_t id;
	bool may_fail; /* even in a correct sequence */
	char call[200];
	char checks[200]; /* what must come of it, if nothing disturbs the sequence */
};

struct call_flow {
	struct call_dice *dice;
	unsigned int number; /* gives the flow's ids names of their own */
	unsigned int port; /* from 1 to 6, unless it is judged */
	bool is_judged; /* the flow runs unchanged, so it uses only what is sure to work */
	struct flow_id ids[FLOW_MOST_IDS];
	size_t id_count;
	struct flow_step steps[FLOW_MOST_STEPS];
	size_t count;
	size_t listening; /* how many steps come before the first that needs a listener */
};

/* Returns a number below @count. */
unsigned int dice_roll(struct call_dice *dice, size_t count);
bool dice_percent(struct call_dice *dice, unsigned int percent);
/* Returns one of the words, which spaces separate. */
struct words dice_pick(struct call_dice *dice, const char *words);

/* Fills in @flow, which has its first four members set and the rest zero. */
void call_flow_make(struct call_flow *flow);

#endif
