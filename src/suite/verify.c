// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* cmstress verify: runs the scenarios and prints TAP. */
#include <inttypes.h>
#include <stdlib.h>

#include "host/signals.h"
#include "report/markup.h"
#include "suite/expect.h"
#include "suite/scenarios.h"
#include "suite/suite.h"
#include "suite/trial.h"

#define FAILURES_SHOWN 3
#define MOST_TRIES 3

struct check {
	const struct scenario *scenario;
	struct trial trial;
	enum junit_state state;
	line_list reasons; /* why it failed or was skipped */
	double seconds;
};

struct suite {
	const struct suite_request *request;
	FILE *tap;
	bool iwarp;
	LIST_OF(struct check) checks;
	size_t reported;
};

static int choose(struct suite *suite, struct error *err)
{
	const struct suite_request *request = suite->request;

	for (size_t i = 0; i < request->operand_count; i++) {
		struct nearest nearest = { "", 0 };

		for (size_t j = 0; j < scenario_count; j++)
			nearest_offer(&nearest, request->operands[i], scenarios[j].name);
		if (nearest.distance)
			return error_set(err, STATUS_USAGE,
					 "there is no scenario '%.60s'; the nearest is '%s'",
					 request->operands[i], nearest.name);
	}
	for (size_t j = 0; j < scenario_count; j++) {
		bool wanted = !request->operand_count;

		for (size_t i = 0; i < request->operand_count; i++)
			wanted |= text_same_name(request->operands[i], scenarios[j].name);
		if (wanted)
			LIST_ADD(suite->checks)->scenario = &scenarios[j];
	}
	return memory_require(err);
}

/* The scenario's options go on top of the few that the user may give. */
static void start(const struct suite *suite, struct check *check, size_t run)
{
	struct run_request request = suite->request->run;
	struct error err;

	request.plan = request.raw_plan;
	request.plan.seed = 1;
	if (plan_set_options(&request.plan, check->scenario->runs[run].plan, &err) ||
	    plan_complete(&request.plan, &err))
		check->trial = (struct trial){ .pid = -1, .fd = -1, .err = err };
	else
		trial_start(&check->trial, &request);
}

static void end_as(struct check *check, enum junit_state state, const char *reason)
{
	check->state = state;
	check->reasons.count = 0;
	lines_add(&check->reasons, "%s", reason);
}

static void explain(struct check *check, const struct result *result, const char *plan)
{
	check->state = JUNIT_FAILED;
	for (size_t i = 0; i < min_u64(result->failures.count, FAILURES_SHOWN); i++) {
		const struct failure *failure = &result->failures.items[i];

		lines_add(&check->reasons, "%" PRIu64 " %s (%s)", failure->count,
			  outcome_names[failure->first.outcome], failure->first.detail);
	}
	lines_add(&check->reasons, "plan: %s", plan);
}

/* Returns whether another try could tell more. */
static bool finish(struct check *check, size_t run)
{
	const struct scenario *scenario = check->scenario;
	struct trial *trial = &check->trial;
	enum expectation met;

	trial_finish(trial);
	check->seconds += trial->seconds;
	check->state = JUNIT_PASSED;
	check->reasons.count = 0;
	if (!trial->result) {
		end_as(check, trial->err.unsupported ? JUNIT_SKIPPED : JUNIT_FAILED,
		       trial->err.text);
		return false;
	}
	met = expect_check(trial->result, &scenario->runs[run], &check->reasons);
	if (met == EXPECTED_MISSED)
		explain(check, trial->result, scenario->runs[run].plan);
	else if (met == EXPECTED_NOT_ARISEN)
		end_as(check, JUNIT_SKIPPED, scenario->if_not_arisen);
	else if (met != EXPECTED_HELD)
		check->state = JUNIT_SKIPPED;
	result_free(trial->result);
	return met == EXPECTED_DISTURBED || met == EXPECTED_NOT_ARISEN;
}

static void try_run(const struct suite *suite, struct check *check, size_t run)
{
	for (int tries = 0; tries < MOST_TRIES && !signals_stop(); tries++) {
		start(suite, check, run);
		if (!finish(check, run))
			return;
	}
}

static void report(struct suite *suite, const struct check *check)
{
	if (signals_stop())
		return;
	fprintf(suite->tap, "%sok %zu - %s", check->state == JUNIT_FAILED ? "not " : "",
		++suite->reported, check->scenario->name);
	EACH(reason, check->reasons)
		fprintf(suite->tap, check->state == JUNIT_SKIPPED ? " # SKIP %s" : "\n#   %s",
			reason->text);
	fputc('\n', suite->tap);
	if (suite->request->report->verbose)
		fprintf(suite->tap, "#   took %s\n", units_time(check->seconds).text);
	fflush(suite->tap);
}

static bool can_run(const struct suite *suite, struct check *check)
{
	if (suite->iwarp && !check->scenario->on_iwarp)
		end_as(check, JUNIT_SKIPPED, "iWARP does not use the InfiniBand CM");
	return check->state == JUNIT_PASSED && !signals_stop();
}

static void run_all(struct suite *suite)
{
	struct check *check = suite->checks.items, *const end = check + suite->checks.count;

	for (; check < end && !check->scenario->slow; check++) {
		for (size_t run = 0; run < SCENARIO_RUNS && check->scenario->runs[run].plan &&
				     can_run(suite, check);
		     run++)
			try_run(suite, check, run);
		report(suite, check);
	}
	for (struct check *slow = check; slow < end; slow++)
		if (can_run(suite, slow))
			start(suite, slow, 0);
	for (; check < end; check++) {
		if (check->trial.pid)
			finish(check, 0);
		report(suite, check);
	}
}

/* A missing device or server must be an error, not a reason to skip everything. */
static int probe(struct suite *suite, struct error *err)
{
	struct run_request request = suite->request->run;
	struct trial trial;

	request.plan.connections = 1;
	request.plan.deadline_ns = SECOND;
	request.plan.timewait = TIMEWAIT_SKIP;
	trial_start(&trial, &request);
	trial_finish(&trial);
	*err = trial.err;
	if (!trial.result)
		return -1;
	suite->iwarp = result_is_on(trial.result, TRANSPORT_IWARP);
	result_free(trial.result);
	return 0;
}

static int conclude(const struct suite *suite, struct outputs *outputs, struct error *err)
{
	LIST_OF(struct junit_case) cases = { 0 };
	size_t in_state[JUNIT_SKIPPED + 1] = { 0 };

	for (size_t i = 0; i < suite->reported; i++) {
		const struct check *check = &suite->checks.items[i];

		*LIST_ADD(cases) =
			(struct junit_case){ check->scenario->name, NULL, &check->reasons,
					     check->state, check->seconds };
		in_state[check->state]++;
	}
	if (signals_stop())
		fputs("Bail out! interrupted\n", suite->tap);
	fprintf(suite->tap, "# %zu passed, %zu failed, %zu skipped\n", in_state[JUNIT_PASSED],
		in_state[JUNIT_FAILED], in_state[JUNIT_SKIPPED]);
	if (outputs->of[OUTPUT_JUNIT].file)
		junit_write(outputs->of[OUTPUT_JUNIT].file, "cmstress.verify", cases.items,
			    cases.count);
	free(cases.items);
	if (outputs_commit(outputs, err))
		return -1;
	if (signals_stop())
		return STATUS_SIGNAL + signals_stop();
	return in_state[JUNIT_FAILED] ? STATUS_FAILED :
	       in_state[JUNIT_PASSED] ? STATUS_PASSED :
					STATUS_CANNOT_RUN;
}

static void list(const struct suite *suite)
{
	for (size_t i = 0; i < suite->checks.count; i++) {
		const struct scenario *scenario = suite->checks.items[i].scenario;

		printf("%-25s %s\n", scenario->name, scenario->purpose);
		for (size_t run = 0; suite->request->report->verbose && run < SCENARIO_RUNS &&
				     scenario->runs[run].plan;
		     run++) {
			printf("    plan:   %s\n    expect: %s\n", scenario->runs[run].plan,
			       scenario->runs[run].expect);
			if (scenario->runs[run].arose)
				printf("    needs:  %s\n", scenario->runs[run].arose);
		}
	}
}

static int verify(struct suite *suite, struct error *err)
{
	struct outputs outputs;

	if (outputs_open(&outputs, suite->request->report, err))
		return -1;
	if (probe(suite, err)) {
		outputs_discard(&outputs);
		return -1;
	}
	suite->tap = outputs.text;
	fprintf(suite->tap, "1..%zu\n", suite->checks.count);
	run_all(suite);
	return conclude(suite, &outputs, err);
}

int suite_verify(const struct suite_request *request, bool only_list, struct error *err)
{
	struct suite suite = { .request = request };
	int status = choose(&suite, err);

	if (!status && !request->only_check && only_list)
		list(&suite);
	else if (!status && !request->only_check)
		status = verify(&suite, err);
	EACH(check, suite.checks)
		free(check->reasons.items);
	free(suite.checks.items);
	return status;
}
