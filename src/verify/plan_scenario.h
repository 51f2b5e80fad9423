/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* A scenario of ordinary runs, each with what is expected of its result. */
#ifndef CMSTRESS_VERIFY_PLAN_SCENARIO_H
#define CMSTRESS_VERIFY_PLAN_SCENARIO_H

#include "verify/verdict.h"

#define SCENARIO_MOST_RUNS 32

/* Statements of gates, which are known to read. */
typedef LIST_OF(struct scenario_line) gate_lines;

struct scenario_run {
	unsigned int line;
	char options[SCENARIO_LINE_BYTES + 1]; /* for plan_set_options() */
	gate_lines expects;
	/* Unless these hold the situation did not arise, and only a failed attempt can fail it. */
	gate_lines needs;
	const char *otherwise; /* the reason for such a skip, or NULL */
	/* What holds when the known deviation fails an "expect". Each has the line of that one. */
	gate_lines insteads;
};

struct plan_scenario {
	LIST_OF(struct scenario_run) runs;
	bool on_iwarp;
	bool needs_cm_timeout; /* some time in it is relative to that */
	/* It mostly waits, so it runs beside the others that do, after the rest. */
	bool slow;
};

/* Sets scenario->plan from its statements. */
int plan_scenario_parse(struct scenario *scenario, struct error *err);
void plan_scenario_free(struct plan_scenario *plan);

/* Room for a line in which each relative time has become a number. */
struct scenario_text {
	char text[2 * SCENARIO_LINE_BYTES];
};

/* Options or gates, with each time such as "2*response+1s" worked out for that response timeout. */
struct scenario_text scenario_resolve_times(const char *text, uint64_t cm_timeout);
/* Puts the run's options on top of those in @plan, whose response timeout they use, and completes it. */
int scenario_run_plan(const struct scenario_run *run, struct plan *plan, struct error *err);

/* plan_batch.c. A missing device or server must be an error, not a reason to skip everything. */
int plan_scenarios_probe(const struct command_request *request, struct testbed *testbed,
			 struct error *err);
/* After the probe. The slow ones must come last. With @is_last, a --once server then exits. */
void plan_scenarios_run(const struct batch *batch, bool is_last);

#endif
