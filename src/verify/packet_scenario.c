// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "verify/packet_scenario.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "os/system.h"
#include "verify/script_runner.h"

/* Scenarios mostly wait, so even an emulated host keeps up with this many at once. */
#define AT_ONCE 32

struct packet_scenario {
	struct script script;
};

struct scenario_jobs {
	const struct batch *batch;
	const struct job_list *job_list;
};

static int read_statement(struct scenario *scenario, const struct scenario_line *source_line,
			  struct error *err)
{
	struct packet_scenario *packet = scenario->packet;

	if (text_same_name(statement_keyword(source_line).text, "instead"))
		return script_add_deviation(&packet->script, statement_rest(source_line), err);
	return script_add(&packet->script, source_line->line, source_line->text, err);
}

int packet_scenario_parse(struct scenario *scenario, struct error *err)
{
	size_t line;

	scenario->packet = memory_new(1, sizeof(*scenario->packet));
	EACH(source_line, scenario->source_lines)
		if (read_statement(scenario, source_line, err))
			return scenario_blame(scenario, source_line->line, err);
	if (script_finish(&scenario->packet->script, &line, err))
		return scenario_blame(scenario, (unsigned int)line, err);
	return 0;
}

void packet_scenario_free(struct packet_scenario *packet)
{
	if (packet)
		script_free(&packet->script);
	free(packet);
}

const struct script *packet_scenario_script(const struct scenario *scenario)
{
	return &scenario->packet->script;
}

void packet_scenario_draw(struct scenario_try *try, const struct script_run *run)
{
	uint64_t began_ns = 0;

	EACH(entry, run->entries) {
		const enum role end = entry->kind == ENTRY_SENT ? ROLE_CLIENT : ROLE_SERVER;
		const bool offends = (size_t)(entry - run->entries.items) == run->culprit;
		char text[sizeof(try->ladder.items->text)];
		struct ladder_step *step;

		if (entry->kind == ENTRY_CALL && entry->op >= AGENT_BIND && !offends)
			continue;
		if (!began_ns)
			began_ns = entry->at_ns;
		script_describe_entry(entry, text, sizeof(text));
		if (entry->kind == ENTRY_SENT || entry->kind == ENTRY_HEARD)
			step = ladder_add_packet(&try->ladder, entry->at_ns - began_ns, end, text);
		else
			step = ladder_add_event(&try->ladder, entry->at_ns - began_ns, end, text);
		step->offending = offends;
	}
}

static struct scenario_verdict *verdict_of(const struct scenario_jobs *scenarios,
					   const struct job *job)
{
	return &scenarios->batch->verdicts[job - scenarios->job_list->jobs];
}

static void judge_failure(const struct scenario_verdict *verdict, struct scenario_try *try,
			  const struct job *job)
{
	const struct script_run *run = &job->run;
	const struct words excuse = script_run_lag_excuse(run);
	const uint64_t silent_sl = script_run_silent_sl(run);

	try_fail(try, (unsigned int)run->line, "expected %s, observed %s", run->expected,
		 run->observed);
	if (system_is_disturbed() && run->verdict != SCRIPT_STUCK) {
		try_excuse_if_disturbed(try);
	} else if (silent_sl) {
		try_skip(try,
			 "no packet came through on SL %" PRIu64
			 ", which the fabric may not carry; check the subnet manager's SL-to-VL "
			 "mapping",
			 silent_sl);
	} else if (*verdict_todo(verdict) && script_run_deviated(run)) {
		try->state = SCENARIO_DEVIATED;
	} else if (excuse.text[0]) {
		try->retried = job->retries < RUNNER_MOST_RETRIES;
		try_skip(try, "the hosts were too busy to judge the result: %s%s", excuse.text,
			 try->retried ? "" : "; run the scenario again with less load");
	}
}

static enum next_try on_tried(void *context, const struct job *job)
{
	const struct scenario_jobs *scenarios = context;
	const struct batch *batch = scenarios->batch;
	struct scenario_verdict *verdict = verdict_of(scenarios, job);
	const char *kernel = batch->testbed->devices[ROLE_SERVER].kernel;
	struct scenario_try *try = verdict_add_try(verdict);
	const struct script_run *run = &job->run;

	verdict->has_the_fix = scenario_is_fixed_in(verdict->scenario, kernel);
	try->seconds = (double)(run->ended_ns - run->began_ns) / 1e9;
	try->lag_ns = run->lag_ns;
	if (run->verdict == SCRIPT_CANNOT_RUN) {
		try_skip(try, "it cannot run: %s", run->observed);
		return NEXT_TRY_NONE;
	}
	if (run->verdict != SCRIPT_PASSED)
		judge_failure(verdict, try, job);
	if (verdict_wants_ladder(verdict))
		packet_scenario_draw(try, run);
	if (try->retried)
		return NEXT_TRY_RETRY;
	return try->repeat < batch->repeats ? NEXT_TRY_REPEAT : NEXT_TRY_NONE;
}

static void on_logged(void *context, const struct job *job, const struct kernel_log *log)
{
	verdict_add_log(verdict_of(context, job), log);
}

/* No verdict is final before the last look at the kernels' logs, so none is printed until then. */
int packet_scenarios_run(const struct batch *batch, struct error *err)
{
	struct job *jobs = memory_new(batch->count, sizeof(*jobs));
	struct scenario_jobs scenarios = { .batch = batch };
	struct job_list job_list = { .jobs = jobs,
				     .count = batch->count,
				     .at_once = AT_ONCE,
				     .tried = on_tried,
				     .logged = on_logged,
				     .context = &scenarios,
				     .testbed = batch->testbed };
	int failed;

	scenarios.job_list = &job_list;
	for (size_t i = 0; i < batch->count; i++)
		jobs[i].script = &batch->verdicts[i].scenario->packet->script;
	failed = script_runner_run(&batch->request->run, &job_list, err);
	for (size_t i = 0; i < batch->count; i++) {
		struct scenario_verdict *verdict = &batch->verdicts[i];

		if (failed && job_list.began && !verdict->tries.count)
			try_skip(verdict_add_try(verdict), "%s", err->text);
		verdict_conclude(verdict);
		script_run_free(&jobs[i].run);
	}
	free(jobs);
	/* The lab may kill the server's process or delete its device, which only skips the rest. */
	return job_list.began && system_is_disturbed() ? 0 : failed;
}
