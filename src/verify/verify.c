// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* cmstress verify: hands each kind of scenario to its runner, and their verdicts to the outputs. */
#include "verify/verify.h"

#include <stdlib.h>

#include "os/async_writer.h"
#include "os/signals.h"
#include "os/system.h"
#include "verify/call_scenario.h"
#include "verify/explore/exploration.h"
#include "verify/formats.h"
#include "verify/packet_scenario.h"
#include "verify/plan_scenario.h"

struct verification {
	struct command_request request;
	uint64_t repeats;
	struct outputs outputs;
	struct testbed testbed;
	/* Those of the plan scenarios come first. */
	LIST_OF(struct scenario_verdict) verdicts;
	size_t plan_count, reported;
	bool testbed_printed;
};

static void report_progress(void *context)
{
	struct verification *verify = context;

	if (!verify->testbed_printed)
		testbed_write_tap(verify->outputs.text, &verify->testbed);
	verify->testbed_printed = true;
	while (verify->reported < verify->verdicts.count) {
		const struct scenario_verdict *verdict = &verify->verdicts.items[verify->reported];

		if (verdict->state == SCENARIO_PENDING)
			break;
		verdict_write_tap(verify->outputs.text, verdict, ++verify->reported,
				  verify->request.report->verbose);
	}
	fflush(verify->outputs.text);
}

/* After a signal, judges each scenario by its finished tries, and drops those with none. */
static void report_rest(struct verification *verify)
{
	size_t kept = 0;

	EACH(verdict, verify->verdicts) {
		verdict_conclude(verdict);
		if (verdict->state == SCENARIO_PENDING)
			verdict_free(verdict);
		else
			verify->verdicts.items[kept++] = *verdict;
	}
	verify->verdicts.count = kept;
	if (kept)
		report_progress(verify);
}

static int run_batches(struct verification *verify, struct error *err)
{
	const size_t other_count = verify->verdicts.count - verify->plan_count;
	struct batch batch = { .request = &verify->request,
			       .repeats = verify->repeats,
			       .testbed = &verify->testbed,
			       .verdicts = verify->verdicts.items,
			       .count = verify->plan_count,
			       .progress = report_progress,
			       .context = verify };
	int failed = 0;

	if (batch.count)
		plan_scenarios_run(&batch, !other_count);
	batch.verdicts += verify->plan_count;
	batch.count = other_count;
	/* check_engine() has seen to it that the others are all of one kind. */
	if (batch.count && !signals_stop())
		failed = batch.verdicts->scenario->kind == SCENARIO_CALLS ?
				 call_scenarios_run(&batch, err) :
				 packet_scenarios_run(&batch, err);
	report_rest(verify);
	return failed;
}

static int write_files(struct verification *verify, const struct verdicts *reached,
		       struct error *err)
{
	OUTPUTS_WRITE(&verify->outputs, OUTPUT_JSON, verdicts_write_json, reached);
	OUTPUTS_WRITE(&verify->outputs, OUTPUT_HTML, verdicts_write_html, reached);
	OUTPUTS_WRITE(&verify->outputs, OUTPUT_JUNIT, verdicts_write_junit, reached);
	return outputs_commit(&verify->outputs, err);
}

static int could_not_start(struct verification *verify, const struct error *why)
{
	return outputs_report_failure(&verify->outputs, &verify->request.run.plan,
				      verify->request.report, why);
}

/* Leaves out the call scenarios that nobody named, and that this server can have no part in. */
static void drop_unsuited(struct verification *verify)
{
	const struct device_facts *server = &verify->testbed.devices[ROLE_SERVER];
	size_t kept = verify->plan_count;

	if (verify->request.operand_count || !verify->plan_count)
		return;
	for (size_t i = kept; i < verify->verdicts.count; i++)
		if (server->engine == ENGINE_RDMACM &&
		    call_scenario_runs_on(verify->verdicts.items[i].scenario->calls,
					  server->transport))
			verify->verdicts.items[kept++] = verify->verdicts.items[i];
	verify->verdicts.count = kept;
}

static int run_and_report(struct verification *verify, struct error *err)
{
	struct verdicts reached = { .list = verify->verdicts.items, .testbed = &verify->testbed };
	FILE *tap = verify->outputs.text;
	struct error unwritten;
	struct totals totals;
	int broken;

	if (verify->plan_count && plan_scenarios_probe(&verify->request, &verify->testbed, err))
		return could_not_start(verify, err);
	drop_unsuited(verify);
	fprintf(tap, "1..%zu\n", verify->verdicts.count);
	disturbance_write_tap(tap);
	broken = run_batches(verify, err);
	reached.count = verify->reported;
	if (broken || signals_stop())
		reached.stopped = signals_stop() ? "interrupted" : err->text;
	if (broken && !reached.count && !signals_stop()) {
		fprintf(tap, "Bail out! %s\n", err->text);
		return could_not_start(verify, err);
	}
	verdicts_end_tap(tap, &reached);
	if (write_files(verify, &reached, broken ? &unwritten : err))
		return -1;
	if (signals_stop())
		return STATUS_SIGNAL + signals_stop();
	totals = verdicts_total(reached.list, reached.count);
	if (broken && totals.in_state[SCENARIO_FAILED])
		err->status = STATUS_FAILED;
	/* Disturbances may spoil every scenario, and the lab then judges the recovery. */
	if (!broken && !totals.in_state[SCENARIO_FAILED] && system_is_disturbed() &&
	    (verify->testbed.known || verify->testbed.had_result))
		return STATUS_PASSED;
	return broken ? -1 : (int)totals_status(&totals);
}

static int run_scenarios(const struct command_request *request, const scenario_list *scenarios,
			 uint64_t repeats, struct error *err)
{
	struct verification verify = { .request = *request,
				       .repeats = repeats,
				       .testbed = { .cm_timeout = request->run.plan.cm_timeout,
						    .began_unix_us = system_unix_us(),
						    .command = request->report->command.text } };
	int status = -1;

	for (size_t i = 0; i < scenarios->count; i++) {
		LIST_ADD(verify.verdicts)->scenario = scenarios->items[i];
		if (scenarios->items[i]->kind == SCENARIO_PLAN)
			verify.plan_count++;
	}
	if (!outputs_open(&verify.outputs, request->report, err)) {
		verify.request.run.pcap = outputs_pcap(&verify.outputs);
		status = run_and_report(&verify, err);
		outputs_discard(&verify.outputs);
	}
	EACH(verdict, verify.verdicts)
		verdict_free(verdict);
	free(verify.verdicts.items);
	return status;
}

static int load(scenario_list *scenarios, const struct command_request *request,
		const struct verify_choices *choices, struct error *err)
{
	const enum scenario_kind usual =
		plan_has_userspace_cm(&request->run.plan) ? SCENARIO_PACKET : SCENARIO_PLAN;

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
	const bool own = plan_has_userspace_cm(&run->plan);

	if (own && !run->hosts->count)
		return error_set(err, STATUS_USAGE, "%s", PLAN_USERSPACE_CM_NEEDS_SERVER);
	for (size_t i = 0; i < scenarios->count && !own; i++)
		if (scenarios->items[i]->kind == SCENARIO_PACKET)
			return error_set(
				err, STATUS_USAGE,
				"%s is a packet scenario, which needs -s, and --engine udp or umad",
				scenarios->items[i]->path);
	for (size_t i = 0; i < scenarios->count && own; i++)
		if (scenarios->items[i]->kind == SCENARIO_CALLS)
			return error_set(err, STATUS_USAGE,
					 "%s is a call scenario, which needs the kernel's CM: "
					 "leave out --engine",
					 scenarios->items[i]->path);
	return 0;
}

static int perform(const struct command_request *request, const struct verify_choices *choices,
		   const scenario_list *scenarios, struct error *err)
{
	if (choices->show) {
		listing_show(async_stdout(), scenarios->items[0]);
		return STATUS_PASSED;
	}
	if (choices->list) {
		listing_write(async_stdout(), scenarios, request->report->verbose);
		if (!request->report->verbose)
			return STATUS_PASSED;
		return unreached_write(async_stdout(), scenarios, !request->operand_count, err);
	}
	if (check_engine(scenarios, &request->run, err))
		return -1;
	return run_scenarios(request, scenarios, choices->repeats, err);
}

static int explore(const struct command_request *request, const struct verify_choices *choices,
		   struct error *err)
{
	const bool packets = plan_has_userspace_cm(&request->run.plan);

	if (packets && !request->run.hosts->count)
		return error_set(err, STATUS_USAGE, "%s", PLAN_USERSPACE_CM_NEEDS_SERVER);
	if (request->only_check)
		return STATUS_PASSED;
	return exploration_run(request, choices->explore_ns, choices->save,
			       packets ? explore_packets : explore_calls, err);
}

int verify_run(const struct command_request *request, const struct verify_choices *choices,
	       struct error *err)
{
	scenario_list scenarios = { 0 };
	int status;

	if (choices->explore_ns != UNSET)
		return explore(request, choices, err);
	status = load(&scenarios, request, choices, err);
	if (!status && !request->only_check)
		status = perform(request, choices, &scenarios, err);
	scenarios_free(&scenarios);
	return status;
}
