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
	const struct verify_choices *choices;
	struct outputs outputs;
	struct testbed testbed;
	/* Those of the plan scenarios come first, and those that need another client last. */
	LIST_OF(struct scenario_verdict) verdicts;
	size_t plan_count, reported;
	line_list not_reached;
	bool testbed_printed;
};

/* Packet scenarios need the userspace CM as the client, and call scenarios the kernel's. */
static bool suits_client(const struct verification *verify, const struct scenario *scenario)
{
	if (scenario->kind == SCENARIO_PLAN && !verify->choices->plans_need_kernel)
		return true;
	return (scenario->kind == SCENARIO_PACKET) ==
	       plan_has_userspace_cm(&verify->request.run.plan);
}

static const char *why_unsuited(const struct scenario *scenario)
{
	if (scenario->kind == SCENARIO_PACKET)
		return "a packet scenario, which needs -s, and --engine udp or umad";
	if (scenario->kind == SCENARIO_PLAN)
		return "a plan scenario for two kernels: leave out --engine";
	return "a call scenario, which needs the kernel's CM: leave out --engine";
}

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
		if (verdict->state != SCENARIO_PENDING) {
			verify->verdicts.items[kept++] = *verdict;
			continue;
		}
		lines_add(&verify->not_reached, "%s", scenario_operand(verdict->scenario).text);
		verdict_free(verdict);
	}
	verify->verdicts.count = kept;
	if (kept)
		report_progress(verify);
}

/* Returns how many there were. */
static size_t skip_unsuited(struct verification *verify)
{
	size_t count = 0;

	EACH(verdict, verify->verdicts) {
		if (suits_client(verify, verdict->scenario))
			continue;
		try_skip(verdict_add_try(verdict), "it is %s", why_unsuited(verdict->scenario));
		verdict_conclude(verdict);
		count++;
	}
	return count;
}

static int run_batches(struct verification *verify, struct error *err)
{
	const size_t other_count =
		verify->verdicts.count - verify->plan_count - skip_unsuited(verify);
	struct batch batch = { .request = &verify->request,
			       .repeats = verify->choices->repeats,
			       .testbed = &verify->testbed,
			       .verdicts = verify->verdicts.items,
			       .count = verify->plan_count,
			       .progress = report_progress,
			       .context = verify };
	int failed = 0;

	if (batch.count)
		failed = plan_scenarios_run(&batch, !other_count, err);
	batch.verdicts += verify->plan_count;
	batch.count = other_count;
	/* Only one of the other two kinds suits this client. */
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
static void drop_for_server(struct verification *verify)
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

/* With no operand, verify runs the built-in scenarios that suit this client, which is not all. */
static const char *how_to_run_others(const struct verification *verify)
{
	const struct testbed *testbed = &verify->testbed;

	if (verify->request.operand_count)
		return NULL;
	if (plan_has_userspace_cm(&verify->request.run.plan))
		return "the plan and call scenarios, which need the kernel's CM at the client. To "
		       "run them, leave out --engine.";
	if (!testbed->known || !testbed->devices[ROLE_SERVER].has_cm_timers)
		return NULL;
	if (testbed->devices[ROLE_SERVER].transport == TRANSPORT_INFINIBAND)
		return "the packet scenarios, which are most of the suite. To run them, add "
		       "--engine umad, on a client that can unload ib_cm.";
	return "the packet scenarios, which are most of the suite. To run them, add --engine udp, "
	       "on a client whose interface has no RDMA device.";
}

static bool has_run_any(const struct verification *verify)
{
	return verify->reported && suits_client(verify, verify->verdicts.items->scenario);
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
	drop_for_server(verify);
	fprintf(tap, "1..%zu\n", verify->verdicts.count);
	disturbance_write_tap(tap);
	broken = run_batches(verify, err);
	reached.count = verify->reported;
	reached.not_reached = &verify->not_reached;
	reached.others = how_to_run_others(verify);
	if (broken || signals_stop())
		reached.stopped = signals_stop() ? "interrupted" : err->text;
	if (broken && !signals_stop() && !has_run_any(verify)) {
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

/* Scenarios that need another client are skipped, but it is a mistake to name only such ones. */
static int add_verdicts(struct verification *verify, const scenario_list *scenarios,
			struct error *err)
{
	for (size_t i = 0; i < scenarios->count; i++) {
		if (!suits_client(verify, scenarios->items[i]))
			continue;
		LIST_ADD(verify->verdicts)->scenario = scenarios->items[i];
		if (scenarios->items[i]->kind == SCENARIO_PLAN)
			verify->plan_count++;
	}
	if (scenarios->count && !verify->verdicts.count && !verify->choices->is_part &&
	    !verify->choices->failed)
		return error_set(err, STATUS_USAGE, "%s is %s", scenarios->items[0]->path,
				 why_unsuited(scenarios->items[0]));
	for (size_t i = 0; i < scenarios->count; i++)
		if (!suits_client(verify, scenarios->items[i]))
			LIST_ADD(verify->verdicts)->scenario = scenarios->items[i];
	return 0;
}

static int run_scenarios(const struct command_request *request, const scenario_list *scenarios,
			 const struct verify_choices *choices, struct error *err)
{
	struct verification verify = { .request = *request,
				       .choices = choices,
				       .testbed = { .cm_timeout = request->run.plan.cm_timeout,
						    .began_unix_us = system_unix_us(),
						    .command = request->report->command.text } };
	int status = -1;

	if (!add_verdicts(&verify, scenarios, err) &&
	    !outputs_open(&verify.outputs, request->report, err)) {
		verify.request.run.pcap = outputs_pcap(&verify.outputs);
		status = run_and_report(&verify, err);
		outputs_discard(&verify.outputs);
	}
	EACH(verdict, verify.verdicts)
		verdict_free(verdict);
	free(verify.verdicts.items);
	free(verify.not_reached.items);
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
	if (plan_has_userspace_cm(&request->run.plan) && !request->run.hosts->count)
		return error_set(err, STATUS_USAGE, "%s", PLAN_USERSPACE_CM_NEEDS_SERVER);
	return run_scenarios(request, scenarios, choices, err);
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
