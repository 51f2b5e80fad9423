/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* A histogram as a result keeps it: its percentiles, and the buckets that hold something. */
#ifndef CMSTRESS_RESULT_TIMES_H
#define CMSTRESS_RESULT_TIMES_H

#include "base/histogram.h"
#include "json/field.h"

struct bucket {
	uint64_t start_us, count;
};

/* All but the count are UNSET or NAN while that is 0. */
struct times {
	uint64_t count, min_us, p50_us, p90_us, p99_us, p999_us, max_us;
	double mean_us;
	LIST_OF(struct bucket) buckets;
};

extern const struct field times_fields[];

void times_set(struct times *times, const struct histogram *histogram);
void times_merge(void *into, const void *from);
/* False if the buckets do not add up to the count. */
bool times_to_histogram(const struct times *times, struct histogram *histogram);

#endif
