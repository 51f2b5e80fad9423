/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Infers from an attempt's own times which of its CM messages were late or lost. */
#ifndef CMSTRESS_RESULT_LEGS_H
#define CMSTRESS_RESULT_LEGS_H

#include "result/conn_result.h"

/* The messages that one end sent, each counted once however often it was resent. */
struct legs {
	uint64_t sent;
	uint64_t late; /* only a resend can have arrived */
	uint64_t unheard; /* the other end's program never saw it */
};

/*
 * Adds to @from, by sender. Returns the shortest round trip, or UNSET. The time that the other end
 * took to answer is left out, except for the client's time to send its RTU.
 */
uint64_t legs_count(const struct conn_result *conn, struct legs from[ROLE_COUNT]);

#endif
