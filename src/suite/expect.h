/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Holds a scenario's result against what was expected of it. */
#ifndef CMSTRESS_SUITE_EXPECT_H
#define CMSTRESS_SUITE_EXPECT_H

#include "result/result.h"

/*
 * Adds a line to @misses for each expectation that does not hold. Those on port
 * counters are passed over where the counters cannot speak for this run alone.
 * Returns how many were.
 */
size_t expect_check(const struct result *result, const char *expectations, line_list *misses);
bool expect_holds(const struct result *result, const char *expectation);

#endif
