/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* A scenario with no "run" line: a conversation with the kernel at the server. */
#ifndef CMSTRESS_VERIFY_PACKET_SCENARIO_H
#define CMSTRESS_VERIFY_PACKET_SCENARIO_H

#include "script/run.h"
#include "verify/verdict.h"

/* Sets scenario->packet from its statements. Errors go through scenario_blame(). */
int packet_scenario_parse(struct scenario *scenario, struct error *err);
/* Takes NULL, and what a parse that failed has left. */
void packet_scenario_free(struct packet_scenario *packet);
const struct script *packet_scenario_script(const struct scenario *scenario);
/* Gives @try the ladder of @run. */
void packet_scenario_draw(struct scenario_try *try, const struct script_run *run);
/* Fails only if the batch cannot go on, as with no server. */
int packet_scenarios_run(const struct batch *batch, struct error *err);

#endif
