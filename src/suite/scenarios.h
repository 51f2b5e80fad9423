/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* The scenarios of cmstress verify. cmstress(7) says what a failure of each points to. */
#ifndef CMSTRESS_SUITE_SCENARIOS_H
#define CMSTRESS_SUITE_SCENARIOS_H

#include "base/base.h"

#define SCENARIO_RUNS 6

struct scenario_run {
	const char *plan; /* options, as on a command line */
	/* Gates separated by spaces. ".a.b" is a path in the result, and "x|y" needs either. */
	const char *expect;
	/* Unless these hold the situation did not arise, and only a failed attempt can fail it. */
	const char *arose;
};

struct scenario {
	const char *name, *purpose;
	struct scenario_run runs[SCENARIO_RUNS];
	const char *if_not_arisen; /* the reason for such a skip */
	bool on_iwarp;
	/* Waits for a DREQ to be given up, so it runs beside the others that do, after the rest. */
	bool slow;
};

extern const struct scenario scenarios[];
extern const size_t scenario_count;

#endif
