// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "verify/minimal_run.h"

#include "plan/waits.h"

/*
 * The run does not wait for resends, so it takes several connections to tell loss from a dead path.
 */
#define PATIENT_CONNECTIONS 8
#define PATIENCE (8 * SECOND)

void minimal_run_make(const struct run_request *request, const struct minimal_run *minimal,
		      struct child_run *child)
{
	struct run_request run = *request;
	struct plan *plan = &run.plan;

	plan->connections = 1;
	plan->timewait = TIMEWAIT_SKIP;
	plan->hold_ns = minimal->hold_ns;
	plan->deadline_ns = SECOND + minimal->hold_ns;
	if (minimal->is_patient) {
		plan->connections = PATIENT_CONNECTIONS;
		plan->messages = 0;
		plan->connect_timeout_ns = PATIENCE;
		plan->disconnect_timeout_ns = SECOND;
		plan->deadline_ns = PATIENCE + wait_resolve_ns(plan) * (plan->resolve_retries + 1);
	}
	run.probe |= !minimal->is_last;
	child_run_start(child, &run);
	child_run_finish(child);
}
