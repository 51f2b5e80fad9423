// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Decides which parts these hosts can run, and runs them one after another. */
#include "cmd/qualify/run.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "cmd/qualify/child.h"
#include "judge/kernel_verdict.h"
#include "os/async_writer.h"
#include "os/signals.h"
#include "os/system.h"
#include "report/kernel_quote.h"
#include "result/command_line.h"
#include "verify/minimal_run.h"

#define EXPLORE_TIME (10 * SECOND)

enum client_need { ANY_CLIENT, KERNEL_CLIENT, USERSPACE_CLIENT };

/*
 * For the DREP parts, a packet lifetime of 19 makes timewait at least 4 s, in which a response
 * timeout of 18 resends every second. A lifetime of 13 ends timewait well before the first resend.
 */
static const struct recipe {
	enum client_need client;
	bool takes_seed, runs_scenarios, explores;
	const char *words;
} recipes[PART_RUN] = {
	[PART_DOCTOR] = { ANY_CLIENT, .words = "doctor" },
	[PART_SCENARIOS] = { KERNEL_CLIENT, .words = "verify", .runs_scenarios = true },
	[PART_SCALE] = { KERNEL_CLIENT, .words = "-c 3000 -C 10 -S 200", .takes_seed = true },
	[PART_PACKETS] = { USERSPACE_CLIENT, .words = "verify", .runs_scenarios = true },
	[PART_TIMERS] = { USERSPACE_CLIENT, .words = "timeouts --measure" },
	[PART_DREP_IN_TIMEWAIT] = { USERSPACE_CLIENT,
				    .words = "-c 300 --drop drep=10% --closer server "
					     "--packet-lifetime 19 --cm-timeout 18 --require "
					     ".repeated_dreqs.from_timewait>0",
				    .takes_seed = true },
	[PART_DREP_AFTER_TIMEWAIT] = { USERSPACE_CLIENT,
				       .words = "-c 300 --drop drep=10% --packet-lifetime 13 "
						"--cm-timeout 19 --require retries.dreq>0",
				       .takes_seed = true },
	[PART_OWN_SCENARIOS] = { ANY_CLIENT, .words = "verify", .runs_scenarios = true },
	[PART_EXPLORE_CALLS] = { KERNEL_CLIENT, .words = "verify", .takes_seed = true,
				 .explores = true },
	[PART_EXPLORE_PACKETS] = { USERSPACE_CLIENT, .words = "verify", .takes_seed = true,
				   .explores = true },
};

struct qualifier {
	const struct qualify_request *request;
	struct qualification all;
	struct run_request run; /* for the small runs that ask the server something */
	bool is_userspace, is_quiet;
	struct device_facts server; /* its host is empty until a part has reached it */
	struct line blocked; /* why no more parts can run, or empty */
};

static void add_all(operand_list *words, const operand_list *more)
{
	for (size_t i = 0; i < more->count; i++)
		operands_add(words, more->items[i]);
}

static void add_split(operand_list *words, const char *text)
{
	struct line copy = line_format("%s", text);

	for (char *rest = copy.text; rest;)
		operands_add(words, strsep(&rest, " "));
}

static struct line command_of(operand_list *words)
{
	struct line command;

	list_add(&words->list, sizeof(char *));
	command = command_line_of((const char *const *)words->items);
	words->count--;
	return command;
}

static void add_exploring(operand_list *words, const struct verify_choices *choices)
{
	const uint64_t ns = or_default(choices->explore_ns, EXPLORE_TIME);

	add_split(words, words_format("--explore %.15gs", (double)ns / 1e9).text);
	if (!choices->save)
		return;
	operands_add(words, "--save");
	operands_add(words, choices->save);
}

static void write_arguments(const struct qualifier *qualifier, const struct planned_part *planned,
			    operand_list *words)
{
	const struct recipe *recipe = &recipes[planned->kind];
	const struct qualify_request *request = qualifier->request;
	const struct verify_choices *choices = request->choices;

	add_split(words, recipe->words);
	if (planned->kind == PART_DOCTOR && !qualifier->is_userspace)
		add_split(words, recipes[PART_SCALE].words);
	add_all(words, request->server_options);
	add_all(words, request->client_options);
	if (recipe->explores)
		add_exploring(words, choices);
	if (recipe->takes_seed)
		add_split(words, words_format("--seed %" PRIu64, qualifier->all.seed).text);
	if (recipe->runs_scenarios && choices->repeats > 1)
		add_split(words, words_format("--repeats %" PRIu64, choices->repeats).text);
	if (planned->scenarios.count)
		operands_add(words, "--");
	add_all(words, &planned->scenarios);
}

/* Says which client can run the part, and with what command. */
static void skip_for_client(const struct qualifier *qualifier, struct part *part)
{
	const struct command_request *command = qualifier->request->command;
	const struct verify_choices *choices = qualifier->request->choices;
	const bool is_infiniband =
		qualifier->server.host[0] && qualifier->server.transport == TRANSPORT_INFINIBAND;
	operand_list words = { 0 };

	add_split(&words, choices->failed ? "verify --failed" : "verify --all");
	if (choices->failed)
		operands_add(&words, choices->failed);
	add_all(&words, qualifier->request->server_options);
	if (!qualifier->run.hosts->count)
		add_split(&words, "-s SERVER");
	if (qualifier->is_userspace) {
		part->reason = line_format(
			"it needs a client that uses its kernel's CM, on an RDMA device");
	} else if (is_infiniband) {
		part->reason = line_format("it needs the userspace CM, on an InfiniBand client "
					   "that has root and can unload ib_cm");
		add_split(&words, "--engine umad");
	} else {
		part->reason = line_format("it needs the userspace CM, on a client whose interface "
					   "has no RDMA device");
		add_split(&words, "--engine udp");
	}
	if (choices->repeats > 1)
		add_split(&words, words_format("--repeats %" PRIu64, choices->repeats).text);
	if (choices->explore_ns != UNSET)
		add_exploring(&words, choices);
	for (size_t i = 0; i < command->operand_count; i++)
		operands_add(&words, command->operands[i]);
	part->needs_other_client = true;
	part->command = command_of(&words);
	operands_free(&words);
}

/* Returns whether the server would take the run. No connection is made. */
static bool server_accepts(const struct qualifier *qualifier, bool explores)
{
	struct run_request run = qualifier->run;
	struct child_run child;
	bool accepted;

	run.dry = true;
	run.explores = explores;
	child_run_start(&child, &run);
	child_run_finish(&child);
	accepted = child.result != NULL;
	result_free(child.result);
	return accepted;
}

/* A server that refuses every run has not declined exploring, and the part will then say why. */
static bool declines_exploring(const struct qualifier *qualifier, struct part *part)
{
	if (!qualifier->run.hosts->count) {
		part->reason = line_format("exploring can crash a faulty kernel, so --all explores "
					   "only against a server that has --allow-explore");
		return true;
	}
	if (server_accepts(qualifier, true) || !server_accepts(qualifier, false))
		return false;
	part->reason = line_format("exploring can crash a faulty kernel, so the server must be "
				   "started with --allow-explore");
	return true;
}

/* Returns whether these hosts cannot run the part, whose reason then says why. */
static bool must_skip(const struct qualifier *qualifier, struct part *part)
{
	const struct recipe *recipe = &recipes[part->kind];
	const struct device_facts *server = &qualifier->server;

	if (recipe->client == USERSPACE_CLIENT && server->host[0] &&
	    server->transport == TRANSPORT_IWARP) {
		part->reason = line_format(
			"it tests CM packets, and the server's device is iWARP, which has none");
		part->command = line_format("%s", "");
		return true;
	}
	if (recipe->client == (qualifier->is_userspace ? KERNEL_CLIENT : USERSPACE_CLIENT)) {
		skip_for_client(qualifier, part);
		return true;
	}
	return recipe->explores && !qualifier->blocked.text[0] &&
	       declines_exploring(qualifier, part);
}

/* After a part that did not pass: on a dead path, the rest would only take long to fail. */
static void check_path(struct qualifier *qualifier, const struct part *part)
{
	struct child_run child;

	minimal_run_make(&qualifier->run, &(struct minimal_run){ .is_patient = true }, &child);
	if (!child.result || !child.result->established)
		qualifier->blocked =
			line_format("no connection could be made after the part '%s'%s%s",
				    part_names[part->kind], child.result ? "" : ": ",
				    child.result ? "" : child.err.text);
	result_free(child.result);
}

static void carry_out(struct qualifier *qualifier, struct part *part, const operand_list *words,
		      const char *place)
{
	if (must_skip(qualifier, part)) {
		part->state = PART_SKIPPED;
		return;
	}
	if (signals_stop() || qualifier->blocked.text[0]) {
		part->state = PART_NOT_REACHED;
		part->reason =
			signals_stop() ? line_format("it was interrupted") : qualifier->blocked;
		return;
	}
	if (!qualifier->is_quiet)
		async_log("cmstress: %s %s...\n", place, part_titles[part->kind]);
	part_run(part, words, !qualifier->is_quiet);
	if (part->testbed->known)
		qualifier->server = part->testbed->devices[ROLE_SERVER];
	if (!signals_stop() && (part->state == PART_FAILED || part->state == PART_INCOMPLETE))
		check_path(qualifier, part);
}

/* A part that failed before must not turn into a pass by being left out. */
static void run_or_keep_open(struct qualifier *qualifier, const struct planned_part *planned,
			     struct part *part, const char *place)
{
	operand_list words = { 0 };

	if (planned->kind == PART_RUN ||
	    (planned->kind == PART_OWN_SCENARIOS && !planned->scenarios.count)) {
		part->state = PART_NOT_REACHED;
		part->reason = line_format("--failed cannot run this part: repeat its own command");
		part->command = planned->went_wrong ? planned->went_wrong->command : part->command;
		return;
	}
	for (size_t i = 0; i < planned->scenarios.count; i++)
		lines_add(&part->operands, "%s", planned->scenarios.items[i]);
	part->is_partial = qualifier->all.is_rerun && planned->scenarios.count;
	write_arguments(qualifier, planned, &words);
	part->command = command_of(&words);
	carry_out(qualifier, part, &words, place);
	operands_free(&words);
	if (part->state == PART_SKIPPED && planned->went_wrong && !part->result) {
		part->state = PART_NOT_REACHED;
		part->reason = line_format("it went wrong before, and was not run again: %s",
					   part->reason.text);
	}
}

static void run_parts(struct qualifier *qualifier, const part_plan *plan)
{
	EACH(planned, *plan) {
		const struct words place =
			words_format("[%zu/%zu]", qualifier->all.parts.count + 1, plan->count);
		struct part *part = qualification_add(&qualifier->all, planned->kind);

		run_or_keep_open(qualifier, planned, part, place.text);
		if (qualifier->is_quiet)
			continue;
		if (part->seconds > 0)
			async_log("cmstress: %s %s in %s\n", place.text,
				  part_state_names[part->state], units_time(part->seconds).text);
		else
			async_log("cmstress: %s %s: not run\n", place.text,
				  part_titles[part->kind]);
	}
}

static void judge_last_run(struct part *part, const struct child_run *child)
{
	struct kernel_log log = { 0 };

	if (child->result)
		result_kernel_log(child->result, &log);
	if (kernel_log_fails(&log)) {
		part->state = PART_FAILED;
		part->reason = line_format("just after this part, %s",
					   kernel_report_describe(log.reports).text);
		kernel_quote_lines(&log, &part->details);
		return;
	}
	if (part->state != PART_PASSED || (child->result && child->result->established))
		return;
	part->state = PART_INCOMPLETE;
	if (child->result)
		part->reason = line_format("no connection could be made just after this part");
	else
		part->reason = line_format("the server was lost just after this part: %s",
					   child->err.text);
}

/*
 * A kernel may crash a moment after the last part, so one small run follows. The parts' runs
 * do not count with a server that has --once, and it exits after this one.
 */
static void make_last_run(struct qualifier *qualifier)
{
	struct part *last = NULL;
	struct child_run child;

	if (!qualifier->run.hosts->count || signals_stop() || qualifier->blocked.text[0])
		return;
	minimal_run_make(&qualifier->run,
			 &(struct minimal_run){ .is_patient = true, .is_last = true }, &child);
	EACH(part, qualifier->all.parts)
		if (part->result && part->state != PART_SKIPPED)
			last = part;
	if (last && !signals_stop())
		judge_last_run(last, &child);
	result_free(child.result);
}

static int run_and_report(struct qualifier *qualifier, const part_plan *plan, struct error *err)
{
	const struct command_request *command = qualifier->request->command;
	struct outputs outputs;
	int status;

	if (outputs_open(&outputs, command->report, err))
		return -1;
	*LIST_ADD(qualifier->all.commands) = command_line_with_seed(
		&command->report->command, command->run.raw_plan.seed, qualifier->all.seed);
	run_parts(qualifier, plan);
	make_last_run(qualifier);
	status = qualification_report(&qualifier->all, &outputs, command->report->verbose, err);
	outputs_discard(&outputs);
	return status >= 0 && signals_stop() ? STATUS_SIGNAL + signals_stop() : status;
}

int qualify_run(const struct qualify_request *request, struct error *err)
{
	const struct run_request *run = &request->command->run;
	struct qualifier qualifier = { .request = request,
				       .all = { .began_unix_us = system_unix_us(),
						.seed = run->plan.seed,
						.is_rerun = request->earlier != NULL },
				       .run = *run,
				       .is_userspace = plan_has_userspace_cm(&run->plan),
				       .is_quiet = request->command->report->quiet };
	part_plan plan = part_plan_make(request->command, request->earlier);
	int status;

	if (request->earlier && run->raw_plan.seed == UNSET)
		qualifier.all.seed = or_default(request->earlier->seed, run->plan.seed);
	if (request->earlier)
		EACH(part, request->earlier->parts)
			if (part->testbed->known)
				qualifier.server = part->testbed->devices[ROLE_SERVER];
	status = run_and_report(&qualifier, &plan, err);
	part_plan_free(&plan);
	qualification_free(&qualifier.all);
	return status;
}
