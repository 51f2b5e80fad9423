/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* The Mann-Whitney U test of whether two samples come from one distribution, of any shape. */
#ifndef CMSTRESS_BASE_RANKS_H
#define CMSTRESS_BASE_RANKS_H

#include "base/base.h"

#define SAMPLE_MOST 200

struct sample_set {
	double values[SAMPLE_MOST];
	size_t count;
};

void sample_sort(struct sample_set *set);
/* The sample must be sorted. Returns NAN if it is empty. */
double sample_median(const struct sample_set *set);
double sample_mean(const struct sample_set *set);
/* Returns the two-sided p-value. It is exact unless both samples are large. */
double ranks_chance(const struct sample_set *a, const struct sample_set *b);
/* Returns the smallest p-value that samples of these sizes can give. */
double ranks_least_chance(size_t a, size_t b);

#endif
