/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Finds the highest value that passes: doubles, bisects, then confirms by repeating. */
#ifndef CMSTRESS_CMD_SEARCH_H
#define CMSTRESS_CMD_SEARCH_H

#include "base/base.h"

#define SEARCH_REMEMBERED 64

struct value_search {
	uint64_t from, to, repeats;
	uint64_t least; /* the search may go below @from, but not below this */
	/* Values that have passed every time so far, in rising order. */
	uint64_t passed[SEARCH_REMEMBERED];
	size_t passed_count;
	uint64_t lowest_failed; /* or 0 */
	uint64_t confirmations;
};

/* The value to try next, or 0 when the search is over. */
uint64_t search_next(const struct value_search *search);
void search_record(struct value_search *search, uint64_t value, bool passed);
/* 0 if nothing has passed. */
uint64_t search_best(const struct value_search *search);

#endif
