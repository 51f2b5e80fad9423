/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * Runs a packet scenario against the model in virtual time, with no kernel and no network. That
 * shows whether the two agree, and which rows of the model the scenario reaches.
 */
#ifndef CMSTRESS_SCRIPT_DRY_RUN_H
#define CMSTRESS_SCRIPT_DRY_RUN_H

#include "script/model_agent.h"
#include "script/run.h"

struct dry_run {
	/*
	 * A test may change the agent's settings, and corrupt its packets and replies between
	 * steps.
	 */
	struct model_agent agent;
	LIST_OF(struct cm_mad) packets; /* that the agent has sent and the run has yet to receive */
	struct script_run run;
	struct script_io io;
	uint64_t now_ns;
};

/* The rows that the scenario's own statements reach will be added to @coverage, if it is given. */
struct dry_run *dry_run_new(const struct script *script, struct cm_coverage *coverage);
/* Moves the run from RoCE to InfiniBand. Call it before the first step. */
void dry_run_use_infiniband(struct dry_run *dry);
void dry_run_free(struct dry_run *dry);
/* Delivers what is on its way, and lets time pass. Returns false once the run is over. */
bool dry_run_step(struct dry_run *dry);

#endif
