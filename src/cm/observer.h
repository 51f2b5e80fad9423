/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * Follows one end of one connection by its messages, and keeps that end's state, its counts and
 * their times. It takes a message that arrives through the model. From a message that leaves, it
 * infers which call the program must have made. It does no I/O.
 *
 * The caller decides which connection a message belongs to, since each caller has other evidence:
 * the userspace CM has its slots, a trace has only TIDs, and a scenario must expect wrong ids.
 */
#ifndef CMSTRESS_CM_OBSERVER_H
#define CMSTRESS_CM_OBSERVER_H

#include "cm/model.h"

/* As the observed end sees it. */
enum cm_direction { CM_OUTBOUND, CM_INBOUND, CM_DIRECTIONS };

/* The messages that are resent, and so are counted. The first is the request or the REP. */
enum cm_counted { CM_COUNTED_HANDSHAKE, CM_COUNTED_DREQ, CM_COUNTED_KINDS };

/* The transmissions of one message, the first one included. */
struct sends {
	uint32_t count;
	uint32_t limit; /* the most resends that the sender would make, or 0 if that is not known */
	uint64_t first_ns, last_ns;
	uint64_t least_gap_ns, most_gap_ns; /* 0 if no gap was timed */
};

/* The DREQs that the other end repeated, and how many of them were answered in each way. */
struct cm_dreq_answers {
	uint32_t repeats, from_timewait, stateless;
};

/*
 * An observer starts as all zeros. There can be millions, so what few connections need is in
 * @repeats.
 */
struct cm_observer {
	struct cm_repeats *repeats; /* NULL until a message is repeated */
	uint64_t first_sent_ns[CM_COUNTED_KINDS];
	uint16_t seen[CM_DIRECTIONS]; /* a bit for each enum cm_message */
	/* An enum cm_state. A caller that knows it better, as from a tracepoint, may set it. */
	uint8_t state;
};

/* Frees what the observer holds, and makes it ready for a new connection. */
void cm_observer_clear(struct cm_observer *observer);

/*
 * Takes a message, with the conditions of enum cm_condition that are known to hold for it. Returns
 * the timer that it starts or restarts at the observed end, or CM_TIMER_NONE.
 */
enum cm_timer cm_observe(struct cm_observer *observer, uint64_t now_ns, enum cm_direction direction,
			 enum cm_message message, unsigned int conditions);
/* The same for an event by which the observed end reports that a timer has run out. */
enum cm_timer cm_observe_timeout(struct cm_observer *observer, enum cm_event_type event);

static inline bool cm_observer_has_seen(const struct cm_observer *observer,
					enum cm_direction direction, enum cm_message message)
{
	return observer->seen[direction] >> message & 1;
}

/* Inbound messages have only their count, and the time of their last repeat. */
struct sends cm_observer_sends(const struct cm_observer *observer, enum cm_direction direction,
			       enum cm_counted kind);
struct cm_dreq_answers cm_observer_dreq_answers(const struct cm_observer *observer);

#endif
