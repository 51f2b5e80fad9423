/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* What happened at the two ends of a connection, and between them, in order. */
#ifndef CMSTRESS_RESULT_LADDER_H
#define CMSTRESS_RESULT_LADDER_H

#include "json/field.h"

/* A call or event at @end, or a packet from @end to the other end. */
struct ladder_step {
	uint64_t at_us;
	enum role end;
	char text[256];
	bool packet;
	bool lost; /* a packet that did not arrive */
	bool offending; /* where things went wrong */
};

/* The steps are drawn in the order in which they were added. The owner frees the items. */
typedef LIST_OF(struct ladder_step) ladder_steps;

extern const struct field ladder_step_fields[];

/* Each returns the new last step, which stays valid until another is added. */
struct ladder_step *ladder_add_event(ladder_steps *ladder, uint64_t at_ns, enum role end,
				     const char *text);
struct ladder_step *ladder_add_packet(ladder_steps *ladder, uint64_t at_ns, enum role from,
				      const char *text);

#endif
