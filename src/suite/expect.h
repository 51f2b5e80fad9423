/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Holds a scenario's result against what was expected of it. */
#ifndef CMSTRESS_SUITE_EXPECT_H
#define CMSTRESS_SUITE_EXPECT_H

#include "result/doc.h"

/*
 * Appends "expected X, observed Y; " to @misses for each expectation that does
 * not hold. Those on port counters are passed over where the counters cannot
 * speak for this run alone; @passed_over counts them.
 */
void expect_check(json_t *result, const char *expectations, char *misses, size_t size,
		  size_t *passed_over);
/* Whether one expectation holds, of a result that expect_check() has seen. */
bool expect_holds(json_t *result, const char *expectation);

#endif
