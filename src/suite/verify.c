// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* cmstress verify: hands each kind of scenario to its runner, and their verdicts to the outputs. */
#include <stdlib.h>

#include "host/signals.h"
#include "suite/formats.h"
#include "suite/packet_scenario.h"
#include "suite/plan_scenario.h"

struct suite {
	struct suite_request request;
	struct outputs outputs;
	/* Those of the plan scenarios come first. */
	LIST_OF(struct scenario_verdict) verdicts;
	size_t plan_count, reported;
};

/* What a signal cut short has no verdict. */
static void report_progress(void *context)
{
	struct suite *suite = context;

	while (!signals_stop() && suite->reported < suite->verdicts.count) {
		const struct scenario_verdict *verdict = &suite->verdicts.items[suite->reported];

		if (verdict->state == SCENARIO_PENDING)
			break;
		verdict_write_tap(suite->outputs.text, verdict, ++suite->reported,
				  suite->request.report->verbose);
	}
	fflush(suite->outputs.text);
}

static int run_batches(struct suite *suite, bool iwarp, struct error *err)
{
	struct batch batch = { &suite->request, suite->verdicts.items, suite->plan_count,
			       report_progress, suite };
	int failed = 0;

	plan_scenarios_run(&batch, iwarp);
	batch.verdicts += suite->plan_count;
	batch.count = suite->verdicts.count - suite->plan_count;
	if (batch.count && !signals_stop())
		failed = packet_scenarios_run(&batch, err);
	report_progress(suite);
	return failed;
}

static int write_files(struct suite *suite, struct error *err)
{
	static void (*const writers[OUTPUT_KINDS])(FILE *, const struct verdicts *) = {
		[OUTPUT_JSON] = verdicts_write_json,
		[OUTPUT_HTML] = verdicts_write_html,
		[OUTPUT_JUNIT] = verdicts_write_junit,
	};
	const struct verdicts reached = { suite->verdicts.items, suite->reported,
					  suite->reported == suite->verdicts.count };

	for (int kind = 0; kind < OUTPUT_KINDS; kind++) {
		struct output *output = &suite->outputs.of[kind];

		if (!output->file || !writers[kind])
			continue;
		writers[kind](output->file, &reached);
		output_check(output);
	}
	if (memory_require(err))
		return -1;
	return outputs_commit(&suite->outputs, err);
}

static int could_not_start(struct suite *suite, const struct error *why)
{
	return outputs_report_failure(&suite->outputs, &suite->request.run.plan,
				      suite->request.report, why);
}

static int run_and_report(struct suite *suite, struct error *err)
{
	FILE *tap = suite->outputs.text;
	struct error unwritten;
	struct totals totals;
	bool iwarp = false;
	int broken;

	if (suite->plan_count && plan_scenarios_probe(&suite->request, &iwarp, err))
		return could_not_start(suite, err);
	fprintf(tap, "1..%zu\n", suite->verdicts.count);
	broken = run_batches(suite, iwarp, err);
	if (broken || signals_stop())
		fprintf(tap, "Bail out! %s\n", signals_stop() ? "interrupted" : err->text);
	if (broken && !suite->reported && !signals_stop())
		return could_not_start(suite, err);
	totals = verdicts_total(suite->verdicts.items, suite->reported);
	fprintf(tap, "# %s\n", totals_text(&totals).text);
	if (write_files(suite, broken ? &unwritten : err))
		return -1;
	if (signals_stop())
		return STATUS_SIGNAL + signals_stop();
	if (broken && totals.in_state[SCENARIO_FAILED])
		err->status = STATUS_FAILED;
	return broken ? -1 : (int)totals_status(&totals);
}

static int verify(const struct suite_request *request, const scenario_list *scenarios,
		  struct error *err)
{
	struct suite suite = { .request = *request };
	int status = -1;

	for (size_t i = 0; i < scenarios->count; i++) {
		LIST_ADD(suite.verdicts)->scenario = scenarios->items[i];
		if (scenarios->items[i]->kind == SCENARIO_PLAN)
			suite.plan_count++;
	}
	if (!memory_require(err) && !outputs_open(&suite.outputs, request->report, err)) {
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

int suite_verify(const struct suite_request *request, const struct verify_choices *choices,
		 struct error *err)
{
	scenario_list scenarios = { 0 };
	int status = load(&scenarios, request, choices, err);

	if (!status && !request->only_check) {
		if (choices->show)
			fputs(scenarios.items[0]->text, stdout);
		else if (choices->list)
			listing_write(stdout, &scenarios, request->report->verbose);
		else
			status = check_engine(&scenarios, &request->run, err) ?
					 -1 :
					 verify(request, &scenarios, err);
	}
	scenarios_free(&scenarios);
	return status;
}
