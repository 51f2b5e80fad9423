// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "base/ranks.h"

#include <stdlib.h>
#include <string.h>

/*
 * The exact test is used while the size of the smaller sample, times the size of both together, is
 * at most this. The smaller sample then has at most 32 values.
 */
#define EXACT_UP_TO 2100
#define MOST_PICKED 32
#define LARGEST_SUM (2 * (size_t)EXACT_UP_TO)

static int ascending(const void *a, const void *b)
{
	const double left = *(const double *)a, right = *(const double *)b;

	return (left > right) - (left < right);
}

void sample_sort(struct sample_set *set)
{
	qsort(set->values, set->count, sizeof(*set->values), ascending);
}

double sample_median(const struct sample_set *set)
{
	return set->count ? (set->values[(set->count - 1) / 2] + set->values[set->count / 2]) / 2 :
			    NAN;
}

double sample_mean(const struct sample_set *set)
{
	double sum = 0;

	for (size_t i = 0; i < set->count; i++)
		sum += set->values[i];
	return set->count ? sum / (double)set->count : NAN;
}

/* Tied values share the mean of their ranks. Ranks are doubled so that this is an integer. */
static size_t doubled_rank(const struct sample_set *const both[2], double value)
{
	size_t rank = 1;

	for (int side = 0; side < 2; side++)
		for (size_t i = 0; i < both[side]->count; i++)
			rank += both[side]->values[i] < value ? 2 : both[side]->values[i] == value;
	return rank;
}

/* Finds the p-value by counting, for each sum, the ways to pick @picked ranks with that sum. */
static double exact_chance(const size_t *ranks, size_t count, size_t picked, double off_by)
{
	static double ways[MOST_PICKED + 1][LARGEST_SUM + 1];
	double as_far = 0, all = 0;

	memset(ways, 0, sizeof(ways));
	ways[0][0] = 1;
	for (size_t i = 0; i < count; i++)
		for (size_t taken = picked; taken; taken--)
			for (size_t sum = ranks[i]; sum <= LARGEST_SUM; sum++)
				ways[taken][sum] += ways[taken - 1][sum - ranks[i]];
	for (size_t sum = 0; sum <= LARGEST_SUM; sum++) {
		all += ways[picked][sum];
		if (fabs((double)sum - (double)(picked * (count + 1))) >= off_by)
			as_far += ways[picked][sum];
	}
	return as_far / all;
}

static double normal_chance(const size_t *ranks, size_t count, size_t picked, double off_by)
{
	double squares = 0, variance;

	for (size_t i = 0; i < count; i++)
		squares += pow((double)ranks[i] - (double)(count + 1), 2);
	variance = squares * (double)(picked * (count - picked)) / (double)(count * (count - 1));
	return variance > 0 ? erfc(fmax(off_by - 1, 0) / sqrt(2 * variance)) : 1;
}

double ranks_chance(const struct sample_set *a, const struct sample_set *b)
{
	const struct sample_set *const both[] = { a, b };
	const size_t count = a->count + b->count;
	size_t ranks[2 * SAMPLE_MOST], sum = 0;

	if (a->count > b->count) {
		a = both[1];
		b = both[0];
	}
	for (size_t i = 0; i < count; i++) {
		ranks[i] =
			doubled_rank(both, i < a->count ? a->values[i] : b->values[i - a->count]);
		sum += i < a->count ? ranks[i] : 0;
	}
	return (a->count * count <= EXACT_UP_TO ? exact_chance : normal_chance)(
		ranks, count, a->count, fabs((double)sum - (double)(a->count * (count + 1))));
}

double ranks_least_chance(size_t a, size_t b)
{
	double splits = 1;

	for (size_t i = 1; i <= a; i++)
		splits = splits * (double)(b + i) / (double)i;
	return fmin(2 / splits, 1);
}
