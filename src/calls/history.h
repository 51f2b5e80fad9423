/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* The calls and events of one id so far, and what can and cannot follow them. No I/O. */
#ifndef CMSTRESS_CALLS_HISTORY_H
#define CMSTRESS_CALLS_HISTORY_H

#include "calls/call.h"

/* Start from zeros. */
struct id_history {
	/*
	 * Calls that have begun and have not failed. A call counts from its start, since its event
	 * can be read before it returns. A migration counts only until it returns.
	 */
	uint32_t calls[CALL_OP_COUNT];
	uint32_t events[ON_UNKNOWN + 1];
	uint32_t groups; /* a bit for each that it has joined, or is joining or leaving */
	bool is_datagram, is_request;
	bool lacks_interface; /* it has been given a link-local destination with no scope */
	bool aims_nowhere; /* its destination is not an end's RDMA port */
};

void history_begin(struct id_history *history, const struct call *call);
/* @started_nothing says that the call failed in a way that can bring no event. */
void history_end(struct id_history *history, const struct call *call, bool started_nothing);
/* Records the event. Returns why it cannot have come, such as "came twice", or NULL. */
const char *history_take(struct id_history *history, enum call_event event);
/* Whether a call has been made that could still bring the event. */
bool history_awaits(const struct id_history *history, enum call_event event);
/* Whether the kernel may still be waiting for the answer to this id's REQ, REP or SIDR_REQ. */
bool history_is_unanswered(const struct id_history *history);
/* Whether the call would meet a fault of unmodified kernels that cmstress-calls(5) lists. */
bool history_meets_known_fault(const struct id_history *history, const struct call *call);

#endif
