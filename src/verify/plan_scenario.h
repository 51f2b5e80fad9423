/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* A scenario of ordinary runs, each with what is expected of its result. */
#ifndef CMSTRESS_VERIFY_PLAN_SCENARIO_H
#define CMSTRESS_VERIFY_PLAN_SCENARIO_H

#include "verify/verdict.h"

#define SCENARIO_MOST_RUNS 32

/* Statements made of gates, which have been checked to parse. */
typedef LIST_OF(struct scenario_line) gate_lines;

struct scenario_run {
	unsigned int line;
	char options[SCENARIO_LINE_BYTES + 1]; /* for plan_set_options() */
	gate_lines expects;
	/* Preconditions. If one fails the try is skipped, unless an attempt failed. */
	gate_lines needs;
	const char *otherwise; /* the reason for such a skip, or NULL */
	/* What must hold if the known deviation fails an "expect". Each has that one's line. */
	gate_lines insteads;
};

struct plan_scenario {
	LIST_OF(struct scenario_run) runs;
	bool on_iwarp;
	bool needs_cm_timeout; /* a time or a gate in it depends on the response timeout */
	/* The scenario mostly waits, so it runs last, together with the other slow ones. */
	bool slow;
};

/* Sets scenario->plan from its statements. */
int plan_scenario_parse(struct scenario *scenario, struct error *err);
void plan_scenario_free(struct plan_scenario *plan);

/* Room for a line in which each relative time has become a number. */
struct scenario_text {
	char text[2 * SCENARIO_LINE_BYTES];
};

/* Replaces each relative time in @text, such as "2*response+1s", by its value for @cm_timeout. */
struct scenario_text scenario_resolve_times(const char *text, uint64_t cm_timeout);
/* Applies the run's options to @plan, using its response timeout, and completes the plan. */
int scenario_run_plan(const struct scenario_run *run, struct plan *plan, struct error *err);

/*
 * plan_batch.c. Checks the path with a minimal run, and fills in @testbed. A missing device or
 * server is an error, and not a reason to skip every scenario.
 */
int plan_scenarios_probe(const struct command_request *request, struct testbed *testbed,
			 struct error *err);
/*
 * Call after the probe, with the slow scenarios last. With @is_last, a server with --once exits
 * afterwards, and it is an error if the server or its CM has stopped answering by then.
 */
int plan_scenarios_run(const struct batch *batch, bool is_last, struct error *err);

#endif
