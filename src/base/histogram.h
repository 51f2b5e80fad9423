/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * A log-linear histogram of microseconds. Each power of two has 64 buckets and
 * a percentile is a bucket's middle, so it is off by at most 1/128.
 */
#ifndef CMSTRESS_BASE_HISTOGRAM_H
#define CMSTRESS_BASE_HISTOGRAM_H

#include "base/base.h"

#define HISTOGRAM_LARGEST_US ((UINT64_C(1) << 46) - 1)
#define HISTOGRAM_BUCKETS (41 * 64)

struct histogram {
	uint64_t count, min_us, max_us;
	double sum_us;
	uint64_t buckets[HISTOGRAM_BUCKETS];
};

void histogram_add(struct histogram *histogram, uint64_t us);
void histogram_merge(struct histogram *into, const struct histogram *from);
/* Returns a percentile by the nearest-rank method. The histogram must not be empty. */
uint64_t histogram_percentile(const struct histogram *histogram, double percent);

size_t histogram_bucket_of(uint64_t us);
uint64_t histogram_bucket_start(size_t bucket);

#endif
