// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "result/times.h"

#define OWNER struct bucket
static const struct field bucket_fields[] = {
	{ COUNT("start_us", start_us, NONE), .required = true },
	{ COUNT("count", count, NONE), .required = true },
	{ 0 },
};
#undef OWNER

/* The fields of struct times merge as a whole, by times_merge(). */
#define OWNER struct times
const struct field times_fields[] = {
	{ COUNT("count", count, NONE), .required = true },
	{ MEASURE("min_us", min_us, NONE) },
	{ MEASURE("p50_us", p50_us, NONE) },
	{ MEASURE("p90_us", p90_us, NONE) },
	{ MEASURE("p99_us", p99_us, NONE) },
	{ MEASURE("p999_us", p999_us, NONE) },
	{ MEASURE("max_us", max_us, NONE) },
	{ REAL("mean_us", mean_us, NONE) },
	{ ITEMS("histogram", ROWS, buckets, NONE, bucket_fields) },
	{ 0 },
};

void times_set(struct times *times, const struct histogram *histogram)
{
	if (!histogram->count)
		return;
	times->count = histogram->count;
	times->min_us = histogram->min_us;
	times->p50_us = histogram_percentile(histogram, 50);
	times->p90_us = histogram_percentile(histogram, 90);
	times->p99_us = histogram_percentile(histogram, 99);
	times->p999_us = histogram_percentile(histogram, 99.9);
	times->max_us = histogram->max_us;
	times->mean_us = histogram->sum_us / (double)histogram->count;
	times->buckets.count = 0;
	for (size_t i = 0; i < HISTOGRAM_BUCKETS; i++)
		if (histogram->buckets[i])
			*LIST_ADD(times->buckets) =
				(struct bucket){ histogram_bucket_start(i), histogram->buckets[i] };
}

bool times_to_histogram(const struct times *times, struct histogram *histogram)
{
	*histogram = (struct histogram){ .min_us = or_default(times->min_us, 0),
					 .max_us = or_default(times->max_us, 0),
					 .sum_us = fmax(times->mean_us, 0) * (double)times->count };
	EACH(bucket, times->buckets) {
		histogram->buckets[histogram_bucket_of(bucket->start_us)] += bucket->count;
		histogram->count += bucket->count;
		if (histogram->count > times->count)
			return false;
	}
	return histogram->count == times->count;
}

void times_merge(void *into, const void *from)
{
	struct histogram sum, other;

	times_to_histogram(into, &sum);
	times_to_histogram(from, &other);
	histogram_merge(&sum, &other);
	times_set(into, &sum);
}
