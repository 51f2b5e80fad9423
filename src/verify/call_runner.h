/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Runs call scenarios one at a time, with a server or with both ends on this host. */
#ifndef CMSTRESS_VERIFY_CALL_RUNNER_H
#define CMSTRESS_VERIFY_CALL_RUNNER_H

#include "calls/messages.h"
#include "verify/verdict.h"

struct call_runner;

/* What came of one round. */
struct call_outcome {
	struct call_result result; /* of the end that fared worse, with the counts of both */
	enum role end; /* that end, or ROLE_COUNT if both are on this host */
	struct kernel_log log; /* what either kernel has reported since the round before */
	bool server_is_lost;
};

/*
 * Returns NULL if either end cannot make calls. It fills in @testbed, and keeps it. A process can
 * open only one runner, and only if it has not used librdmacm.
 */
struct call_runner *call_runner_open(const struct run_request *request, struct testbed *testbed,
				     struct error *err);
/* Whether both ends have an address of that kind. */
bool call_runner_has(const struct call_runner *runner, enum host_address kind);
/* Has @alert called as soon as a kernel reports trouble, since that kernel may not last. */
void call_runner_on_report(struct call_runner *runner,
			   void (*alert)(void *context, const struct kernel_report *report),
			   void *context);
/* Fails after a signal, or if an end is lost. @outcome then has what is known. */
int call_runner_run(struct call_runner *runner, const char *text, uint64_t seed,
		    uint64_t patience_ns, struct call_outcome *outcome, struct error *err);
/* Waits for work that the kernels have deferred, and adds what they report to @outcome. */
void call_runner_settle(struct call_runner *runner, uint64_t wait_ns, struct call_outcome *outcome);
/* Draws the last calls and events of the last round. */
void call_runner_draw(struct call_runner *runner, ladder_steps *ladder);
void call_runner_close(struct call_runner *runner);

/* Gives @try the state and the reasons of the outcome's result. It leaves the log to the caller. */
void call_outcome_judge(const struct call_outcome *outcome, struct scenario_try *try);

#endif
