// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* cmstress sweep: the highest rate, window or count that passes with no retries. */
#include <inttypes.h>

#include "host/signals.h"
#include "report/report.h"
#include "result/plan_codec.h"
#include "suite/search.h"
#include "suite/suite.h"
#include "suite/trial.h"

#define ROW "%11s %6s %8s %8s %10s %12s  %s\n"
/* A run that took this much longer than its schedule did not have the rate that was asked. */
#define LAG_ALLOWED 0.05
#define LEAST_LAG_SECONDS 0.05

enum swept { SWEPT_RATE, SWEPT_WINDOW, SWEPT_CONNECTIONS };

static const char *const swept_names[] = { "rate", "window", "connections", NULL };

struct sweep_step {
	uint64_t value;
	bool passed, repeat;
	struct line why;
	uint64_t attempts, ok, retries, connect_p99_us;
	double connects_per_second;
};

struct sweep {
	const struct suite_request *request;
	struct value_search search;
	FILE *text;
	const char *pcap;

	uint64_t format;
	enum swept swept;
	struct plan plan;
	LIST_OF(struct sweep_step) steps;
	uint64_t best, lowest_failed;
	bool confirmed;
	struct error broken_by;
};

#define OWNER struct sweep_step
static const struct field step_fields[] = {
	{ COUNT("value", value, NONE) },
	{ FLAG("passed", passed) },
	{ FLAG("repeat", repeat) },
	{ TEXT("why", why.text, NONE) },
	{ MEASURE("attempts", attempts, NONE) },
	{ MEASURE("ok", ok, NONE) },
	{ MEASURE("retries", retries, NONE) },
	{ REAL("connects_per_second", connects_per_second, NONE) },
	{ MEASURE("connect_p99_us", connect_p99_us, NONE) },
	{ 0 },
};
#undef OWNER

#define OWNER struct sweep
static const struct field sweep_fields[] = {
	{ COUNT("format", format, NONE) },
	{ CHOICE("sweep", swept, NONE, swept_names) },
	{ CUSTOM("plan", plan, NONE, plan_write, NULL) },
	{ ITEMS("steps", LIST, steps, NONE, step_fields) },
	{ MEASURE("best", best, NONE) },
	{ FLAG("confirmed", confirmed) },
	{ MEASURE("lowest_failed", lowest_failed, NONE) },
	{ TEXT("error", broken_by.text, NONE), .sparse = true },
	{ 0 },
};

static int prepare(struct sweep *sweep, const struct sweep_range *range, struct error *err)
{
	const struct suite_request *request = sweep->request;
	const int swept =
		request->operand_count ? text_find(swept_names, request->operands[0]) : SWEPT_RATE;
	const uint64_t usual_from[] = { 100, 16, 1000 };
	const uint64_t usual_to[] = { 1000000, request->run.plan.connections, 1000000 };

	if (swept < 0 || request->operand_count > 1)
		return error_set(err, STATUS_USAGE, "sweep takes one of %s",
				 text_choices(swept_names).text);
	sweep->swept = (enum swept)swept;
	sweep->search.to =
		or_default(range->to, max_u64(usual_to[swept], or_default(range->from, 0)));
	sweep->search.from = or_default(range->from, min_u64(usual_from[swept], sweep->search.to));
	sweep->search.repeats = range->repeats;
	if (sweep->search.from > sweep->search.to)
		return error_set(err, STATUS_USAGE, "--from is above --to");
	return 0;
}

static void try_value(const struct sweep *sweep, uint64_t value, struct trial *trial)
{
	struct run_request request = sweep->request->run;
	struct error err;

	request.pcap = sweep->pcap;
	request.plan = request.raw_plan;
	request.plan.seed = sweep->request->run.plan.seed;
	if (sweep->swept == SWEPT_RATE)
		request.plan.rate = (double)value;
	else if (sweep->swept == SWEPT_WINDOW)
		request.plan.window = max_u64(value, request.plan.workers);
	else
		request.plan.connections = max_u64(value, request.hosts->count);
	if (plan_complete(&request.plan, &err)) {
		*trial = (struct trial){ .err = err };
		return;
	}
	trial_start(trial, &request);
	trial_finish(trial);
}

/* Leaves the step's "why" empty if it passed. */
static void judge_step(const struct sweep *sweep, struct sweep_step *step, struct result *result)
{
	const double lag = real_of(result->steps[STEP_LAG].max_us) / 1e6;
	const double schedule =
		(double)result->attempts / (double)result->rounds / (double)step->value;
	char *why = step->why.text;

	if (result_judge(result, &sweep->request->report->gates) != STATUS_PASSED)
		text_copy(why, sizeof(step->why),
			  result->problems.count ? result->problems.items->text :
						   verdict_names[result->verdict]);
	else if (or_default(result->retries.total, 0))
		text_copy(why, sizeof(step->why), "retries");
	else if (sweep->swept == SWEPT_RATE &&
		 lag > fmax(LAG_ALLOWED * schedule, LEAST_LAG_SECONDS))
		text_append(why, sizeof(step->why), "the generator fell %s behind",
			    units_time(lag).text);
	step->attempts = result->attempts;
	step->ok = result->outcomes[OUTCOME_OK];
	step->retries = result->retries.total;
	step->connects_per_second = result->rate.connect;
	step->connect_p99_us = result->steps[STEP_CONNECT].p99_us;
}

static void add_step(struct sweep *sweep, uint64_t value, const struct trial *trial)
{
	struct sweep_step *step = LIST_ADD(sweep->steps);

	fields_init(step_fields, step);
	step->value = value;
	step->repeat = value == search_best(&sweep->search);
	if (trial->result)
		judge_step(sweep, step, trial->result);
	else
		text_copy(step->why.text, sizeof(step->why.text), trial->err.text);
	step->passed = !step->why.text[0];
	if (sweep->steps.count == 1)
		fprintf(sweep->text, ROW, swept_names[sweep->swept], "result", "ok", "retries",
			"connects/s", "connect p99", "note");
	fprintf(sweep->text, ROW, summary_count(value).text, step->passed ? "pass" : "FAIL",
		summary_count(step->ok).text, summary_count(step->retries).text,
		summary_number(step->connects_per_second).text,
		summary_us(step->connect_p99_us).text,
		step->passed && step->repeat ? "repeat" : step->why.text);
	fflush(sweep->text);
	search_record(&sweep->search, value, step->passed);
}

static int search(struct sweep *sweep, struct error *err)
{
	for (uint64_t value; !signals_stop() && (value = search_next(&sweep->search));) {
		struct trial trial;

		try_value(sweep, value, &trial);
		/* A host's limit is an answer to how many connections. Any other refusal is not. */
		if (!trial.result && !signals_stop() &&
		    (sweep->swept != SWEPT_CONNECTIONS || !search_best(&sweep->search))) {
			*err = trial.err;
			return -1;
		}
		if (!signals_stop())
			add_step(sweep, value, &trial);
		result_free(trial.result);
	}
	return 0;
}

static int conclude(struct sweep *sweep)
{
	const uint64_t best = search_best(&sweep->search), failed = sweep->search.lowest_failed;

	sweep->best = best ? best : UNSET;
	sweep->lowest_failed = failed ? failed : UNSET;
	sweep->confirmed = best && !signals_stop();
	if (best)
		fprintf(sweep->text,
			"\nHighest %s that passed with no retries: %" PRIu64 " (%s%s).\n",
			swept_names[sweep->swept], best,
			sweep->confirmed ?
				words_format("in %" PRIu64 " runs", sweep->search.repeats + 1)
					.text :
				"interrupted, so not confirmed",
			failed ? "" : "; nothing higher was tried");
	else if (signals_stop())
		fprintf(sweep->text, "\nInterrupted before any %s had passed.\n",
			swept_names[sweep->swept]);
	else
		fprintf(sweep->text, "\nNo %s passed with no retries.\n",
			swept_names[sweep->swept]);
	return signals_stop() ? STATUS_SIGNAL + signals_stop() :
	       best	      ? STATUS_PASSED :
				STATUS_FAILED;
}

int suite_sweep(const struct suite_request *request, const struct sweep_range *range,
		struct error *err)
{
	struct sweep sweep = { .request = request,
			       .format = RESULT_FORMAT,
			       .plan = request->run.raw_plan };
	struct outputs outputs;
	struct error unwritten;
	int status;

	if (prepare(&sweep, range, err))
		return -1;
	if (request->only_check)
		return STATUS_PASSED;
	if (outputs_open(&outputs, request->report, err))
		return -1;
	report_long_timewait(stderr, &request->run.plan);
	fields_init(sweep_fields, &sweep);
	sweep.text = outputs.text;
	sweep.pcap = outputs_pcap(&outputs);
	status = search(&sweep, &sweep.broken_by) ? -1 : conclude(&sweep);
	*err = sweep.broken_by;
	/* The steps that were made are worth keeping, whatever ended the search. */
	if (sweep.steps.count || status >= 0) {
		if (outputs.of[OUTPUT_JSON].file)
			doc_write(outputs.of[OUTPUT_JSON].file, fields_write(sweep_fields, &sweep));
		if (outputs_commit(&outputs, status < 0 ? &unwritten : err))
			status = -1;
	} else {
		outputs_report_failure(&outputs, &request->run.plan, request->report, err);
	}
	outputs_discard(&outputs);
	fields_free(sweep_fields, &sweep);
	return status;
}
