// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "verify/call_scenario.h"

#include <stdlib.h>
#include <string.h>

#include "os/signals.h"
#include "os/system.h"
#include "verify/call_runner.h"

int call_scenario_parse(struct scenario *scenario, struct error *err)
{
	const size_t size = strlen(scenario->text) + 1;
	struct call_program program = { .name_count = 0 };
	char *text = memory_new(size, 1), *end = text;
	unsigned int line = 1;
	int failed;

	scenario->calls = memory_new(1, sizeof(*scenario->calls));
	scenario->calls->text = text;
	EACH(source_line, scenario->source_lines) {
		for (; line < source_line->line; line++)
			*end++ = '\n';
		end = stpcpy(end, source_line->text);
	}
	failed = call_program_parse(&program, text, &line, err);
	scenario->calls->transports = program.transports;
	call_program_free(&program);
	return failed ? scenario_blame(scenario, line, err) : 0;
}

void call_scenario_free(struct call_scenario *calls)
{
	if (calls)
		free(calls->text);
	free(calls);
}

bool call_scenario_runs_on(const struct call_scenario *calls, enum transport transport)
{
	return !calls->transports || calls->transports & 1U << transport;
}

bool call_scenario_is_fixed(const struct scenario *scenario, const struct testbed *testbed)
{
	return scenario_is_fixed_in(scenario, testbed->devices[ROLE_CLIENT].kernel) &&
	       scenario_is_fixed_in(scenario, testbed->devices[ROLE_SERVER].kernel);
}

static int try_once(struct call_runner *runner, struct scenario_verdict *verdict, bool is_last,
		    struct error *err)
{
	const uint64_t began_ns = system_now_ns();
	struct call_outcome outcome;
	struct scenario_try *try;
	const int failed = call_runner_run(runner, verdict->scenario->calls->text,
					   verdict->tries.count, CALL_PATIENCE, &outcome, err);

	if (signals_stop() && !kernel_log_fails(&outcome.log))
		return failed;
	try = verdict_add_try(verdict);
	try->seconds = (double)(system_now_ns() - began_ns) / 1e9;
	if (outcome.server_is_lost)
		try_fail(try, 0, "the server was lost during these calls: %s", err->text);
	else if (failed)
		try_skip(try, "%s", err->text);
	else
		call_outcome_judge(&outcome, try);
	/* A known deviation excuses a wrong result, and never a hang, a leak or a kernel's report. */
	if (outcome.result.verdict == CALLS_UNEXPECTED && *verdict_todo(verdict) && !failed)
		try->state = SCENARIO_DEVIATED;
	if (outcome.result.verdict <= CALLS_IMPOSSIBLE)
		try_excuse_if_disturbed(try);
	if (is_last || kernel_log_fails(&outcome.log))
		call_runner_settle(runner, LOG_GRACE_PERIOD, &outcome);
	verdict_add_log(verdict, &outcome.log);
	if (try->state != SCENARIO_SKIPPED && verdict_wants_ladder(verdict))
		call_runner_draw(runner, &try->ladder);
	return failed;
}

static bool suits(const struct batch *batch, size_t index)
{
	return call_scenario_runs_on(batch->verdicts[index].scenario->calls,
				     batch->testbed->devices[ROLE_SERVER].transport);
}

static int run_one(struct call_runner *runner, const struct batch *batch, size_t index,
		   struct error *err)
{
	struct scenario_verdict *verdict = &batch->verdicts[index];
	bool is_last = true;

	if (!suits(batch, index)) {
		try_skip(verdict_add_try(verdict),
			 "it does not apply to %s; use a transport that its 'on' line names",
			 transport_names[batch->testbed->devices[ROLE_SERVER].transport]);
		return 0;
	}
	verdict->has_the_fix = call_scenario_is_fixed(verdict->scenario, batch->testbed);
	for (size_t later = index + 1; later < batch->count; later++)
		is_last &= !suits(batch, later);
	for (uint64_t repeat = 1; repeat <= batch->repeats; repeat++) {
		if (try_once(runner, verdict, is_last && repeat == batch->repeats, err))
			return -1;
		if (verdict->tries.items->state == SCENARIO_SKIPPED)
			break;
	}
	return 0;
}

int call_scenarios_run(const struct batch *batch, struct error *err)
{
	struct call_runner *runner = call_runner_open(&batch->request->run, batch->testbed, err);
	bool is_broken = !runner;

	if (!runner && !err->unsupported)
		return -1;
	for (size_t i = 0; i < batch->count && !signals_stop(); i++) {
		if (is_broken)
			try_skip(verdict_add_try(&batch->verdicts[i]), "it cannot run: %s",
				 err->text);
		else
			is_broken = run_one(runner, batch, i, err);
		verdict_conclude(&batch->verdicts[i]);
		batch->progress(batch->context);
	}
	if (runner)
		call_runner_close(runner);
	return runner && is_broken ? -1 : 0;
}
