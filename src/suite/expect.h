/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Holds a run's result against what its scenario expects of it. */
#ifndef CMSTRESS_SUITE_EXPECT_H
#define CMSTRESS_SUITE_EXPECT_H

#include "suite/plan_scenario.h"

/* Passes, fails or skips @verdict, which has no reasons yet. Returns whether another try could tell more. */
bool expect_check(const struct result *result, const struct scenario_run *run,
		  struct scenario_verdict *verdict);

#endif
