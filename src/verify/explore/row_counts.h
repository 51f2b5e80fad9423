/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* How often each row of the model was taken in each state, and each pair of those in a row. */
#ifndef CMSTRESS_VERIFY_EXPLORE_ROW_COUNTS_H
#define CMSTRESS_VERIFY_EXPLORE_ROW_COUNTS_H

#include "verify/explore/transcript.h"

struct row_counts {
	size_t first_row[CM_INPUT_COUNT], cells;
	uint32_t *of_row, *of_pair;
	uint64_t rows_reached, pairs_reached;
};

void row_counts_init(struct row_counts *counts);
void row_counts_free(struct row_counts *counts);
/* A pair is two rows that one connection takes, one right after the other. */
void row_counts_add(struct row_counts *counts, const struct transcript *transcript);
uint32_t row_count(const struct row_counts *counts, const struct taken_row *taken);
uint32_t row_pair_count(const struct row_counts *counts, const struct taken_row *first,
			const struct taken_row *second);

#endif
