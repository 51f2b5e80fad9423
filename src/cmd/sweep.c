// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* cmstress sweep: the highest rate, window or count that passes with no retries. */
#include "report/sweep.h"
#include "os/async_writer.h"
#include "result/command_line.h"

#include <inttypes.h>

#include "client/child_run.h"
#include "cmd/cmd.h"
#include "cmd/search.h"
#include "os/signals.h"
#include "os/system.h"
#include "report/kernel_quote.h"
#include "report/report.h"

/* A shorter run is absorbed by the queues on its path, and so shows no sustained rate. */
#define LEAST_SCHEDULE_SECONDS 2
/* How late attempts may start, and how much their wait may grow, as parts of the schedule. */
#define LAG_ALLOWED 0.05
#define BACKLOG_ALLOWED 0.1

struct sweep {
	const struct command_request *request;
	struct value_search search;
	FILE *text;
	const char *pcap;
	struct sweep_result found;
};

/* Each worker needs a part of the window, and each server at least one connection. */
static uint64_t least_value(const struct run_request *run, enum swept swept)
{
	if (swept == SWEPT_WINDOW)
		return run->plan.workers;
	return swept == SWEPT_CONNECTIONS ? max_u64(run->hosts->count, 1) : 1;
}

static int prepare(struct sweep *sweep, const struct sweep_range *range, struct error *err)
{
	const struct command_request *request = sweep->request;
	const int swept =
		request->operand_count ? text_find(swept_names, request->operands[0]) : SWEPT_RATE;
	const uint64_t usual_from[] = { 100, 16, 1000 };
	const uint64_t usual_to[] = { 1000000, request->run.plan.connections, 1000000 };
	struct value_search *search = &sweep->search;

	if (swept < 0 || request->operand_count > 1)
		return error_set(err, STATUS_USAGE, "sweep takes one of %s",
				 text_choices(swept_names).text);
	sweep_init(&sweep->found, (enum swept)swept, &request->run.raw_plan);
	sweep->found.command = command_line_with_seed(
		&request->report->command, request->run.raw_plan.seed, request->run.plan.seed);
	search->least = least_value(&request->run, (enum swept)swept);
	search->to = or_default(range->to, max_u64(usual_to[swept], or_default(range->from, 0)));
	search->from = or_default(range->from, min_u64(usual_from[swept], search->to));
	search->repeats = range->repeats;
	if (search->from > search->to)
		return error_set(err, STATUS_USAGE, "--from must not be above --to");
	/* No more than -c can be in flight. */
	if (swept == SWEPT_WINDOW)
		search->to = min_u64(search->to, request->run.plan.connections);
	if (search->to < search->least)
		return error_set(err, STATUS_USAGE,
				 "--to must be at least %" PRIu64
				 ", which is the number of %s that share it",
				 search->least, swept == SWEPT_WINDOW ? "workers" : "servers");
	search->from = max_u64(min_u64(search->from, search->to), search->least);
	return 0;
}

static void set_rate(struct plan *plan, const struct plan *whole, uint64_t rate)
{
	const uint64_t attempts = min_u64(rate * LEAST_SCHEDULE_SECONDS, PLAN_MAX_CONNECTIONS);

	plan->rate = (double)rate;
	if (!plan_churns(plan))
		plan->connections = max_u64(whole->connections, attempts);
	else if (plan->duration_ns == UNSET)
		plan->rounds = max_u64(whole->rounds, divide_up(attempts, whole->connections));
	else
		plan->duration_ns = max_u64(plan->duration_ns, LEAST_SCHEDULE_SECONDS * SECOND);
}

static void try_value(const struct sweep *sweep, uint64_t value, struct child_run *child)
{
	struct run_request request = sweep->request->run;
	struct error err;

	request.pcap = sweep->pcap;
	request.plan = request.raw_plan;
	request.plan.seed = sweep->request->run.plan.seed;
	if (sweep->found.swept == SWEPT_RATE)
		set_rate(&request.plan, &sweep->request->run.plan, value);
	else if (sweep->found.swept == SWEPT_WINDOW)
		request.plan.window = value;
	else
		request.plan.connections = value;
	if (plan_complete(&request.plan, &err)) {
		*child = (struct child_run){ .err = err };
		return;
	}
	child_run_start(child, &request);
	child_run_finish(child);
}

/*
 * Retries while the server is busy with other runs, since that is not the limit being sought. One
 * of those runs may be our previous step, which is still ending.
 */
static void try_when_free(const struct sweep *sweep, uint64_t value, struct child_run *child)
{
	const uint64_t until_ns = system_now_ns() + sweep->request->run.plan.peer_timeout_ns;

	try_value(sweep, value, child);
	while (!child->result && child->err.busy && system_now_ns() < until_ns && !signals_stop() &&
	       signals_await(1) == STOP_NONE)
		try_value(sweep, value, child);
}

/* Leaves the step's "why" empty if it passed. */
static void judge_step(const struct sweep *sweep, struct sweep_step *step, struct result *result)
{
	const struct times *waits = &result->steps[STEP_FROM_DUE];
	const bool by_rate = sweep->found.swept == SWEPT_RATE;
	const double schedule =
		(double)result->attempts / (double)result->rounds / (double)step->value;
	const double lag = real_of(result->steps[STEP_LAG].max_us) / 1e6;
	const double backlog = (real_of(waits->p90_us) - real_of(waits->min_us)) / 1e6;
	const bool behind = by_rate && lag > LAG_ALLOWED * schedule;
	char *why = step->why.text;

	if (result_judge(result, &sweep->request->report->gates) != STATUS_PASSED)
		text_copy(why, sizeof(step->why),
			  result->problems.count ? result->problems.items->text :
						   verdict_names[result->verdict]);
	else if (or_default(result->retries.total, 0))
		text_copy(why, sizeof(step->why), "retries");
	else if (behind)
		text_append(why, sizeof(step->why), "the client fell %s behind its schedule",
			    units_time(lag).text);
	else if (by_rate && backlog > BACKLOG_ALLOWED * schedule)
		text_append(why, sizeof(step->why), "handshakes queued up for %s",
			    units_time(backlog).text);
	if (*why)
		step->limit = result_limit_owner(result, behind);
	step->attempts = result->attempts;
	step->ok = result->outcomes[OUTCOME_OK];
	step->retries = result->retries.total;
	step->connects_per_second = result->rate.connect;
	step->connect_p50_us = result->steps[STEP_CONNECT].p50_us;
	step->connect_p99_us = result->steps[STEP_CONNECT].p99_us;
}

static void add_step(struct sweep *sweep, uint64_t value, const struct child_run *child)
{
	struct sweep_step *step = sweep_add_step(&sweep->found, value);

	step->repeat = value == search_best(&sweep->search);
	if (child->result) {
		judge_step(sweep, step, child->result);
		result_kernel_log(child->result, &sweep->found.kernel_log);
	} else {
		text_copy(step->why.text, sizeof(step->why.text), child->err.text);
		step->limit = child->err.at_server ? LIMIT_SERVER : LIMIT_OURS;
	}
	step->passed = !step->why.text[0];
	report_sweep_step(sweep->text, &sweep->found, step);
	fflush(sweep->text);
	search_record(&sweep->search, value, step->passed);
}

/*
 * Returns whether the step says something about the swept value. A refusal for a host's limit
 * bounds the connections, and with them the rate. A server that has gone away says nothing.
 */
static bool is_an_answer(const struct sweep *sweep, const struct child_run *child)
{
	if (child->result)
		return true;
	if (sweep->found.swept == SWEPT_WINDOW || child->err.busy)
		return false;
	if (child->err.unsupported)
		return true;
	return sweep->found.swept == SWEPT_CONNECTIONS && search_best(&sweep->search) &&
	       !child->err.at_server;
}

/* If even the least value is refused, the cause is not the size of the run. */
static bool nothing_can_run(const struct sweep *sweep, const struct child_run *child,
			    uint64_t value)
{
	return !child->result && value <= sweep->search.least;
}

static void search(struct sweep *sweep)
{
	for (uint64_t value; !signals_stop() && (value = search_next(&sweep->search));) {
		struct child_run child;

		try_when_free(sweep, value, &child);
		if (!signals_stop() &&
		    (!is_an_answer(sweep, &child) || nothing_can_run(sweep, &child, value))) {
			sweep->found.broken_by = child.err;
			return;
		}
		if (!signals_stop())
			add_step(sweep, value, &child);
		result_free(child.result);
		/* A kernel that logs trouble has a bug, so searching below it is pointless. */
		if (kernel_log_fails(&sweep->found.kernel_log))
			return;
	}
}

static int conclude(struct sweep *sweep)
{
	const uint64_t best = search_best(&sweep->search), failed = sweep->search.lowest_failed;
	struct sweep_result *found = &sweep->found;
	const bool broken = found->broken_by.text[0];

	found->best = best ? best : UNSET;
	found->lowest_failed = failed ? failed : UNSET;
	found->confirmed = best && !signals_stop() && !broken;
	sweep_derive(found);
	if (broken && !best)
		return -1;
	if (!best && signals_stop())
		fprintf(sweep->text, "\nInterrupted before any %s had passed.\n",
			swept_names[found->swept]);
	else
		fprintf(sweep->text, "\n%s\n", report_sweep_conclusion(found).text);
	kernel_quote_text(sweep->text, &found->kernel_log);
	if (signals_stop())
		return STATUS_SIGNAL + signals_stop();
	if (broken)
		return -1;
	return found->confirmed ? STATUS_PASSED : STATUS_FAILED;
}

int cmd_sweep(const struct command_request *request, const struct sweep_range *range,
	      struct error *err)
{
	struct sweep sweep = { .request = request };
	struct outputs outputs;
	struct error unwritten;
	int status;

	if (prepare(&sweep, range, err))
		return -1;
	if (request->only_check)
		return STATUS_PASSED;
	if (outputs_open(&outputs, request->report, err))
		return -1;
	report_long_timewait(async_stderr(), &request->run.plan);
	sweep.text = outputs.text;
	sweep.pcap = outputs_pcap(&outputs);
	search(&sweep);
	status = conclude(&sweep);
	*err = sweep.found.broken_by;
	/* The steps that were made are worth keeping, whatever ended the search. */
	if (!sweep.found.steps.count && status < 0)
		outputs_report_failure(&outputs, &request->run.plan, request->report, err);
	else if (report_sweep_files(&outputs, &sweep.found, status < 0 ? &unwritten : err))
		status = -1;
	sweep_free(&sweep.found);
	return status;
}
