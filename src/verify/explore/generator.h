/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * Makes up conversations, and favours the rows and pairs of rows that it has used least. It never
 * looks at what a kernel made of them, so a seed always gives the same ones.
 */
#ifndef CMSTRESS_VERIFY_EXPLORE_GENERATOR_H
#define CMSTRESS_VERIFY_EXPLORE_GENERATOR_H

#include "verify/explore/row_counts.h"

#define GENERATOR_SITUATIONS 16384

struct generator {
	uint64_t random;
	struct kernel_traits kernel; /* the caller sets this once it knows the kernel */
	struct row_counts used;
	/* By a hash of the step, its defect, and the state and role of its connection. */
	uint32_t situations[GENERATOR_SITUATIONS];
};

void generator_init(struct generator *generator, uint64_t seed);
void generator_free(struct generator *generator);
/* Returns a conversation at the brisk pace, which still needs transcript_finish(). */
struct transcript *generator_next(struct generator *generator);

#endif
