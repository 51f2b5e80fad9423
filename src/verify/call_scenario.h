/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* A scenario that makes ids with create_id or create_ep: rdma_cm calls at both ends, and races. */
#ifndef CMSTRESS_VERIFY_CALL_SCENARIO_H
#define CMSTRESS_VERIFY_CALL_SCENARIO_H

#include "verify/verdict.h"

struct call_scenario {
	char *text; /* its statements, each on the line that it has in the file */
	unsigned int transports; /* as in struct call_program */
};

/* Sets scenario->calls from its statements. Errors go through scenario_blame(). */
int call_scenario_parse(struct scenario *scenario, struct error *err);
/* Takes NULL. */
void call_scenario_free(struct call_scenario *calls);
/* Whether both kernels are too new for its "todo" to excuse them. */
bool call_scenario_is_fixed(const struct scenario *scenario, const struct testbed *testbed);
bool call_scenario_runs_on(const struct call_scenario *calls, enum transport transport);
/* Fails only if the batch cannot go on, as with no server. */
int call_scenarios_run(const struct batch *batch, struct error *err);

#endif
