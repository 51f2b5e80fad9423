/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * Offers simpler forms of a conversation until none of them shows its fault. It does no I/O, and
 * many forms can be on trial at once.
 */
#ifndef CMSTRESS_VERIFY_EXPLORE_SHRINKER_H
#define CMSTRESS_VERIFY_EXPLORE_SHRINKER_H

#include "verify/explore/transcript.h"

struct shrinker {
	struct conversation best;
	enum pace pace;
	uint64_t rounds; /* how often each form is tried before it is given up */
	conversation_list forms;
	LIST_OF(uint64_t) hashes; /* of the texts of the first forms, which have been offered */
	size_t first, next; /* a few forms from @first on take turns */
	uint64_t round; /* of those few */
	uint64_t misses; /* since @best last changed */
};

void shrinker_init(struct shrinker *shrinker, const struct conversation *conversation,
		   enum pace pace, uint64_t rounds);
void shrinker_free(struct shrinker *shrinker);
/* Returns a form to try, which the caller frees, or NULL once the best cannot be bettered. */
struct transcript *shrinker_next(struct shrinker *shrinker);
/* Tell it of each form that has been tried. Returns whether this one is the new best. */
bool shrinker_hear(struct shrinker *shrinker, const struct conversation *tried, bool showed_fault);

#endif
