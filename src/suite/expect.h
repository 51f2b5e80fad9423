/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Holds a scenario's result against what was expected of it. */
#ifndef CMSTRESS_SUITE_EXPECT_H
#define CMSTRESS_SUITE_EXPECT_H

#include "result/result.h"
#include "suite/scenarios.h"

enum expectation {
	EXPECTED_HELD,
	EXPECTED_MISSED, /* @reasons has a line for each miss */
	EXPECTED_NOT_ARISEN,
	EXPECTED_DISTURBED, /* it cannot tell, and another run might: @reasons says why */
	EXPECTED_CANNOT_RUN, /* and @reasons says why */
};

enum expectation expect_check(const struct result *result, const struct scenario_run *run,
			      line_list *reasons);

#endif
