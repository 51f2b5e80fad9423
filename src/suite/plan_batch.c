// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Runs plan scenarios: one at a time, and then the slow ones together. */
#include <inttypes.h>

#include "host/signals.h"
#include "suite/expect.h"
#include "suite/trial.h"

#define FAILURES_SHOWN 3
#define MOST_TRIES 3
#define MOST_TOGETHER 8

int plan_scenarios_probe(const struct suite_request *request, bool *iwarp, struct error *err)
{
	struct run_request run = request->run;
	struct trial trial;

	run.plan.connections = 1;
	run.plan.deadline_ns = SECOND;
	run.plan.timewait = TIMEWAIT_SKIP;
	trial_start(&trial, &run);
	trial_finish(&trial);
	*err = trial.err;
	if (!trial.result)
		return -1;
	*iwarp = result_is_on(trial.result, TRANSPORT_IWARP);
	result_free(trial.result);
	return 0;
}

/* The scenario's options go on top of the few that the user may give. */
static void start(const struct batch *batch, const struct scenario_run *run, struct trial *trial)
{
	struct run_request request = batch->request->run;
	struct error err;

	request.plan = request.raw_plan;
	request.plan.seed = 1;
	if (!scenario_run_plan(run, &request.plan, &err)) {
		request.raw_plan.messages = request.plan.messages;
		trial_start(trial, &request);
		return;
	}
	/* It was sound when it was loaded, so it asks for what this engine cannot do. */
	err.unsupported = true;
	*trial = (struct trial){ .pid = -1, .fd = -1, .err = err };
}

static void explain(struct scenario_verdict *verdict, const struct result *result,
		    const struct scenario_run *run)
{
	for (size_t i = 0; i < min_u64(result->failures.count, FAILURES_SHOWN); i++) {
		const struct failure *failure = &result->failures.items[i];

		verdict_fail(verdict, 0, "%" PRIu64 " %s (%s)", failure->count,
			     outcome_names[failure->first.outcome], failure->first.detail);
	}
	verdict_fail(verdict, 0, "plan: %s", run->options);
}

/* One attempt stands for the run: the first that failed, or else the slowest. */
static void keep_ladder(struct scenario_verdict *verdict, const struct result *result)
{
	const struct attempt *attempt;

	if (result->failed_attempts.count)
		attempt = result->failed_attempts.items;
	else if (result->slow_attempts.count)
		attempt = result->slow_attempts.items;
	else
		return;
	verdict->caption =
		words_format("attempt #%" PRIu64 " (%s), the %s:", attempt->number,
			     outcome_names[attempt->outcome],
			     attempt->outcome == OUTCOME_OK ? "slowest" : "first that was not ok");
	EACH(moment, attempt->timeline) {
		struct moment *copy = LIST_ADD(verdict->ladder);

		*copy = *moment;
		/* A scenario may well expect its attempts to fail. */
		if (verdict->state != SCENARIO_FAILED)
			copy->offending = false;
	}
}

/* Returns whether another try could tell more. */
static bool finish(struct scenario_verdict *verdict, const struct scenario_run *run,
		   struct trial *trial)
{
	bool again;

	trial_finish(trial);
	verdict->seconds += trial->seconds;
	verdict->reasons.count = verdict->ladder.count = 0;
	if (!trial->result) {
		if (trial->err.unsupported)
			verdict_skip(verdict, "%s", trial->err.text);
		else
			verdict_fail(verdict, run->line, "%s", trial->err.text);
		return false;
	}
	again = expect_check(trial->result, run, verdict);
	if (verdict->state == SCENARIO_FAILED)
		explain(verdict, trial->result, run);
	if (verdict->state != SCENARIO_SKIPPED)
		keep_ladder(verdict, trial->result);
	result_free(trial->result);
	return again;
}

static bool can_run(const struct batch *batch, struct scenario_verdict *verdict, bool iwarp)
{
	if (verdict->scenario->built_in && plan_has_own_cm(&batch->request->run.plan)) {
		verdict_skip(verdict, "it tests the kernels at both ends: leave out --engine");
		return false;
	}
	if (iwarp && !verdict->scenario->plan->on_iwarp) {
		verdict_skip(verdict, "iWARP does not use the InfiniBand CM");
		return false;
	}
	return !signals_stop();
}

static void run_alone(const struct batch *batch, struct scenario_verdict *verdict)
{
	EACH(run, verdict->scenario->plan->runs) {
		bool again = true;

		for (int tries = 0; again && tries < MOST_TRIES && !signals_stop(); tries++) {
			struct trial trial;

			start(batch, run, &trial);
			again = finish(verdict, run, &trial);
		}
		if (verdict->state != SCENARIO_PASSED)
			return;
	}
}

static void run_together(const struct batch *batch, struct scenario_verdict *verdicts, size_t count,
			 bool iwarp)
{
	struct trial trials[MOST_TOGETHER] = { 0 };

	for (size_t i = 0; i < count; i++)
		if (can_run(batch, &verdicts[i], iwarp))
			start(batch, verdicts[i].scenario->plan->runs.items, &trials[i]);
	for (size_t i = 0; i < count; i++) {
		if (trials[i].pid)
			finish(&verdicts[i], verdicts[i].scenario->plan->runs.items, &trials[i]);
		batch->progress(batch->context);
	}
}

void plan_scenarios_run(const struct batch *batch, bool iwarp)
{
	size_t i = 0;

	for (; i < batch->count && !batch->verdicts[i].scenario->plan->slow; i++) {
		if (can_run(batch, &batch->verdicts[i], iwarp))
			run_alone(batch, &batch->verdicts[i]);
		batch->progress(batch->context);
	}
	for (; i < batch->count; i += MOST_TOGETHER)
		run_together(batch, &batch->verdicts[i], min_u64(batch->count - i, MOST_TOGETHER),
			     iwarp);
}
