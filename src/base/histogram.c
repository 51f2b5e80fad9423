// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "base/histogram.h"

#include <math.h>

#define SUB_BITS 6
#define SUB_BUCKETS (UINT64_C(1) << SUB_BITS)

size_t histogram_bucket_of(uint64_t us)
{
	unsigned int shift;

	us = min_u64(us, HISTOGRAM_LARGEST_US);
	if (us < SUB_BUCKETS)
		return us;
	shift = (unsigned int)(63 - __builtin_clzll(us) - SUB_BITS);
	return shift * SUB_BUCKETS + (us >> shift);
}

uint64_t histogram_bucket_start(size_t bucket)
{
	if (bucket < SUB_BUCKETS)
		return bucket;
	return (SUB_BUCKETS + bucket % SUB_BUCKETS) << (bucket / SUB_BUCKETS - 1);
}

void histogram_add(struct histogram *histogram, uint64_t us)
{
	us = min_u64(us, HISTOGRAM_LARGEST_US);
	histogram->min_us = histogram->count++ ? min_u64(histogram->min_us, us) : us;
	histogram->max_us = max_u64(histogram->max_us, us);
	histogram->sum_us += (double)us;
	histogram->buckets[histogram_bucket_of(us)]++;
}

void histogram_merge(struct histogram *into, const struct histogram *from)
{
	if (!from->count)
		return;
	into->min_us = into->count ? min_u64(into->min_us, from->min_us) : from->min_us;
	into->max_us = max_u64(into->max_us, from->max_us);
	into->count += from->count;
	into->sum_us += from->sum_us;
	for (size_t i = 0; i < HISTOGRAM_BUCKETS; i++)
		into->buckets[i] += from->buckets[i];
}

uint64_t histogram_percentile(const struct histogram *histogram, double percent)
{
	const double rank = ceil(percent / 100 * (double)histogram->count - 1e-9);
	uint64_t seen = 0;

	if (rank <= 1)
		return histogram->min_us;
	for (size_t i = 0; i < HISTOGRAM_BUCKETS && rank < (double)histogram->count; i++) {
		seen += histogram->buckets[i];
		if ((double)seen >= rank) {
			const uint64_t middle =
				(histogram_bucket_start(i) + histogram_bucket_start(i + 1)) / 2;

			return min_u64(max_u64(middle, histogram->min_us), histogram->max_us);
		}
	}
	return histogram->max_us;
}
