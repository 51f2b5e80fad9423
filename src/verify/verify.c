// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* cmstress verify: hands each kind of scenario to its runner, and their verdicts to the outputs. */
#include <stdlib.h>

#include "os/signals.h"
#include "os/system.h"
#include "verify/formats.h"
#include "verify/packet_scenario.h"
#include "verify/plan_scenario.h"

struct suite {
	struct suite_request request;
	uint64_t repeats;
	struct outputs outputs;
	struct testbed testbed;
	/* Those of the plan scenarios come first. */
	LIST_OF(struct scenario_verdict) verdicts;
	size_t plan_count, reported;
	bool introduced;
};

static void report_progress(void *context)
{
	struct suite *suite = context;

	if (!suite->introduced)
		testbed_write_tap(suite->outputs.text, &suite->testbed);
	suite->introduced = true;
	while (suite->reported < suite->verdicts.count) {
		const struct scenario_verdict *verdict = &suite->verdicts.items[suite->reported];

		if (verdict->state == SCENARIO_PENDING)
			break;
		verdict_write_tap(suite->outputs.text, verdict, ++suite->reported,
				  suite->request.report->verbose);
	}
	fflush(suite->outputs.text);
}

/* After a signal, each scenario is judged by the tries that had ended. Those with none are left out. */
static void report_rest(struct suite *suite)
{
	size_t kept = 0;

	EACH(verdict, suite->verdicts) {
		verdict_conclude(verdict);
		if (verdict->state == SCENARIO_PENDING)
			verdict_free(verdict);
		else
			suite->verdicts.items[kept++] = *verdict;
	}
	suite->verdicts.count = kept;
	if (kept)
		report_progress(suite);
}

static int run_batches(struct suite *suite, struct error *err)
{
	const size_t packet_count = suite->verdicts.count - suite->plan_count;
	struct batch batch = { .request = &suite->request,
			       .repeats = suite->repeats,
			       .testbed = &suite->testbed,
			       .verdicts = suite->verdicts.items,
			       .count = suite->plan_count,
			       .progress = report_progress,
			       .context = suite };
	int failed = 0;

	if (batch.count)
		plan_scenarios_run(&batch, !packet_count);
	batch.verdicts += suite->plan_count;
	batch.count = packet_count;
	if (batch.count && !signals_stop())
		failed = packet_scenarios_run(&batch, err);
	report_rest(suite);
	return failed;
}

static int write_files(struct suite *suite, const struct verdicts *reached, struct error *err)
{
	static void (*const writers[OUTPUT_KINDS])(FILE *, const struct verdicts *) = {
		[OUTPUT_JSON] = verdicts_write_json,
		[OUTPUT_HTML] = verdicts_write_html,
		[OUTPUT_JUNIT] = verdicts_write_junit,
	};

	for (int kind = 0; kind < OUTPUT_KINDS; kind++) {
		struct output *output = &suite->outputs.of[kind];

		if (!output->file || !writers[kind])
			continue;
		writers[kind](output->file, reached);
		output_check(output);
	}
	return outputs_commit(&suite->outputs, err);
}

static int could_not_start(struct suite *suite, const struct error *why)
{
	return outputs_report_failure(&suite->outputs, &suite->request.run.plan,
				      suite->request.report, why);
}

static int run_and_report(struct suite *suite, struct error *err)
{
	struct verdicts reached = { .list = suite->verdicts.items, .testbed = &suite->testbed };
	FILE *tap = suite->outputs.text;
	struct error unwritten;
	struct totals totals;
	int broken;

	if (suite->plan_count && plan_scenarios_probe(&suite->request, &suite->testbed, err))
		return could_not_start(suite, err);
	fprintf(tap, "1..%zu\n", suite->verdicts.count);
	broken = run_batches(suite, err);
	reached.count = suite->reported;
	if (broken || signals_stop())
		reached.stopped = signals_stop() ? "interrupted" : err->text;
	if (broken && !reached.count && !signals_stop()) {
		fprintf(tap, "Bail out! %s\n", err->text);
		return could_not_start(suite, err);
	}
	verdicts_end_tap(tap, &reached);
	if (write_files(suite, &reached, broken ? &unwritten : err))
		return -1;
	if (signals_stop())
		return STATUS_SIGNAL + signals_stop();
	totals = verdicts_total(reached.list, reached.count);
	if (broken && totals.in_state[SCENARIO_FAILED])
		err->status = STATUS_FAILED;
	return broken ? -1 : (int)totals_status(&totals);
}

static int verify(const struct suite_request *request, const scenario_list *scenarios,
		  uint64_t repeats, struct error *err)
{
	struct suite suite = { .request = *request,
			       .repeats = repeats,
			       .testbed = { .cm_timeout = request->run.plan.cm_timeout,
					    .began_unix_us = system_unix_us(),
					    .command = request->report->command.text } };
	int status = -1;

	for (size_t i = 0; i < scenarios->count; i++) {
		LIST_ADD(suite.verdicts)->scenario = scenarios->items[i];
		if (scenarios->items[i]->kind == SCENARIO_PLAN)
			suite.plan_count++;
	}
	if (!outputs_open(&suite.outputs, request->report, err)) {
		suite.request.run.pcap = outputs_pcap(&suite.outputs);
		status = run_and_report(&suite, err);
		outputs_discard(&suite.outputs);
	}
	EACH(verdict, suite.verdicts)
		verdict_free(verdict);
	free(suite.verdicts.items);
	return status;
}

static int load(scenario_list *scenarios, const struct suite_request *request,
		const struct verify_choices *choices, struct error *err)
{
	const enum scenario_kind usual =
		plan_has_own_cm(&request->run.plan) ? SCENARIO_PACKET : SCENARIO_PLAN;

	if (!choices->show)
		return scenarios_load(scenarios, request->operands, request->operand_count, usual,
				      err);
	if (request->operand_count || choices->list)
		return error_set(err, STATUS_USAGE, "--show takes one name, and no --list");
	if (scenarios_load(scenarios, &choices->show, 1, usual, err))
		return -1;
	if (scenarios->count > 1)
		return error_set(
			err, STATUS_USAGE,
			"--show takes one scenario, and '%.60s' has %zu; --list names them",
			choices->show, scenarios->count);
	return 0;
}

static int check_engine(const scenario_list *scenarios, const struct run_request *run,
			struct error *err)
{
	const bool own = plan_has_own_cm(&run->plan);

	if (own && !run->hosts->count)
		return error_set(err, STATUS_USAGE, "%s", PLAN_OWN_CM_NEEDS_SERVER);
	for (size_t i = 0; i < scenarios->count && !own; i++)
		if (scenarios->items[i]->kind == SCENARIO_PACKET)
			return error_set(
				err, STATUS_USAGE,
				"%s is a packet scenario, which needs -s, and --engine udp or umad",
				scenarios->items[i]->path);
	return 0;
}

int verify_run(const struct suite_request *request, const struct verify_choices *choices,
	       struct error *err)
{
	scenario_list scenarios = { 0 };
	int status = load(&scenarios, request, choices, err);

	if (!status && !request->only_check) {
		if (choices->show)
			listing_show(stdout, scenarios.items[0]);
		else if (choices->list)
			listing_write(stdout, &scenarios, request->report->verbose);
		else
			status = check_engine(&scenarios, &request->run, err) ?
					 -1 :
					 verify(request, &scenarios, choices->repeats, err);
	}
	scenarios_free(&scenarios);
	return status;
}
