/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Checks a run's result against its scenario's expectations. */
#ifndef CMSTRESS_VERIFY_EXPECT_H
#define CMSTRESS_VERIFY_EXPECT_H

#include "verify/plan_scenario.h"

/*
 * Sets the state of @try, which has passed so far, by one run of @scenario. The kernels' logs
 * are the caller's to judge. Returns whether it was skipped for a reason that may soon pass.
 */
bool expect_judge(struct result *result, const struct scenario *scenario,
		  const struct scenario_run *run, struct scenario_try *try);

#endif
