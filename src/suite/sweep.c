// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* cmstress sweep: the highest rate, window or count that passes with no retries. */
#include <inttypes.h>
#include <string.h>

#include "cli/commands.h"
#include "report/outputs.h"
#include "report/report.h"
#include "result/plan_codec.h"
#include "suite/search.h"
#include "suite/trial.h"

#define ROW "%11s %6s %8s %8s %10s %12s  %s\n"
/* A run that took this much longer than its schedule did not have the rate that was asked. */
#define LAG_ALLOWED 0.05
#define LEAST_LAG_SECONDS 0.05

enum swept { SWEPT_RATE, SWEPT_WINDOW, SWEPT_CONNECTIONS };

static const char *const swept_names[] = { "rate", "window", "connections", NULL };

struct sweep {
	const struct settings *settings;
	enum swept swept;
	struct value_search search;
	json_t *doc;
	FILE *text;
};

static int prepare(struct sweep *sweep, struct error *err)
{
	const struct settings *settings = sweep->settings;
	const int swept = settings->operand_count ? text_find(swept_names, settings->operands[0]) :
						    SWEPT_RATE;
	const uint64_t usual_from[] = { 100, 16, 1000 };
	const uint64_t usual_to[] = { 1000000, settings->plan.connections, 1000000 };

	if (swept < 0 || settings->operand_count > 1)
		return error_set(err, STATUS_USAGE, "sweep takes one of %s",
				 text_choices(swept_names).text);
	sweep->swept = (enum swept)swept;
	sweep->search.to =
		or_default(settings->to, max_u64(usual_to[swept], or_default(settings->from, 0)));
	sweep->search.from =
		or_default(settings->from, min_u64(usual_from[swept], sweep->search.to));
	sweep->search.repeats = settings->repeats;
	if (sweep->search.from > sweep->search.to)
		return error_set(err, STATUS_USAGE, "--from is above --to");
	return 0;
}

static void try_value(const struct sweep *sweep, uint64_t value, struct trial *trial)
{
	struct run_request request = settings_request(sweep->settings);
	const uint64_t seed = request.plan.seed;
	struct error err;

	/* From the plan as given, since other defaults depend on the value. */
	request.plan = sweep->settings->raw_plan;
	request.plan.seed = seed;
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

/* NULL if the step passed. */
static json_t *why_failed(const struct sweep *sweep, const struct trial *trial, uint64_t value)
{
	json_t *result = trial->result;
	double lag, schedule;

	if (!result)
		return doc_of_text(trial->err.text);
	if (report_judge(result, &sweep->settings->gates) != STATUS_PASSED)
		return json_deep_copy(json_array_size(doc_get(result, "problems")) ?
					      json_array_get(doc_get(result, "problems"), 0) :
					      doc_get(result, "verdict"));
	if (doc_count(result, "retries.total"))
		return json_string("retries");
	lag = doc_number(result, "steps.lag.max_us") / 1e6;
	schedule = doc_number(result, "attempts") / doc_number(result, "rounds") / (double)value;
	if (sweep->swept == SWEPT_RATE && lag > fmax(LAG_ALLOWED * schedule, LEAST_LAG_SECONDS))
		return doc_of_text(
			words_format("the generator fell %s behind", units_time(lag).text).text);
	return NULL;
}

static void add_step(struct sweep *sweep, uint64_t value, const json_t *result, json_t *why)
{
	static const char *const kept[][2] = { { "attempts", "attempts" },
					       { "ok", "outcomes.ok" },
					       { "retries", "retries.total" },
					       { "connects_per_second", "rate.connect" },
					       { "connect_p99_us", "steps.connect.p99_us" } };
	const bool repeat = value == search_best(&sweep->search);
	json_t *step = json_pack("{so sb sb so?}", "value", doc_of_count(value), "passed", !why,
				 "repeat", repeat, "why", why);

	for (size_t i = 0; i < COUNT_OF(kept); i++)
		json_object_set_new(step, kept[i][0],
				    doc_of_number(doc_number(result, "%s", kept[i][1])));
	if (!json_array_size(doc_get(sweep->doc, "steps")))
		fprintf(sweep->text, ROW, swept_names[sweep->swept], "result", "ok", "retries",
			"connects/s", "connect p99", "note");
	fprintf(sweep->text, ROW, summary_number((double)value).text, why ? "FAIL" : "pass",
		summary_number(doc_number(step, "ok")).text,
		summary_number(doc_number(step, "retries")).text,
		summary_number(doc_number(step, "connects_per_second")).text,
		summary_us(step, "connect_p99_us").text,
		why    ? doc_text(step, "why") :
		repeat ? "repeat" :
			 "");
	fflush(sweep->text);
	search_record(&sweep->search, value, !why);
	json_array_append_new(doc_get(sweep->doc, "steps"), step);
}

static int search(struct sweep *sweep, struct error *err)
{
	for (uint64_t value; !trial_signal() && (value = search_next(&sweep->search));) {
		struct trial trial;

		try_value(sweep, value, &trial);
		/* A host's limit is an answer to how many connections. Any other refusal is not. */
		if (!trial.result && !trial_signal() &&
		    (sweep->swept != SWEPT_CONNECTIONS || !search_best(&sweep->search))) {
			*err = trial.err;
			return -1;
		}
		if (!trial_signal())
			add_step(sweep, value, trial.result, why_failed(sweep, &trial, value));
		json_decref(trial.result);
	}
	return 0;
}

static int conclude(const struct sweep *sweep)
{
	const uint64_t best = search_best(&sweep->search);
	const bool confirmed = best && !trial_signal(),
		   at_top = best && !sweep->search.lowest_failed;

	doc_set(sweep->doc, doc_of_count(best ? best : UNSET), "best");
	doc_set(sweep->doc, json_boolean(confirmed), "confirmed");
	doc_set(sweep->doc,
		doc_of_count(sweep->search.lowest_failed ? sweep->search.lowest_failed : UNSET),
		"lowest_failed");
	if (best)
		fprintf(sweep->text,
			"\nHighest %s that passed with no retries: %" PRIu64 " (%s%s).\n",
			swept_names[sweep->swept], best,
			confirmed ? words_format("in %" PRIu64 " runs", sweep->search.repeats + 1)
					    .text :
				    "interrupted, so not confirmed",
			at_top ? "; nothing higher was tried" : "");
	else
		fprintf(sweep->text, "\nNo %s passed with no retries.\n",
			swept_names[sweep->swept]);
	return trial_signal() ? STATUS_SIGNAL + trial_signal() :
	       best	      ? STATUS_PASSED :
				STATUS_FAILED;
}

int command_sweep(struct settings *settings, struct error *err)
{
	struct sweep sweep = { .settings = settings };
	struct outputs outputs;
	int status;

	if (prepare(&sweep, err))
		return -1;
	if (settings->check_usage)
		return STATUS_PASSED;
	if (outputs_open(&outputs, settings, err))
		return -1;
	run_announce(settings);
	sweep.text = outputs.text;
	sweep.doc = json_pack("{si ss so s[]}", "format", RESULT_FORMAT, "sweep",
			      swept_names[sweep.swept], "plan", plan_to_json(&settings->raw_plan),
			      "steps");
	status = search(&sweep, err);
	/* The steps that were made are worth keeping, whatever ended the search. */
	if (json_array_size(doc_get(sweep.doc, "steps")) && status) {
		struct error ignored;

		doc_set(sweep.doc, doc_of_text(err->text), "error");
		if (outputs.of[OUTPUT_JSON].file)
			report_json(outputs.of[OUTPUT_JSON].file, sweep.doc);
		outputs_commit(&outputs, &ignored);
	} else if (!status) {
		status = conclude(&sweep);
		if (outputs.of[OUTPUT_JSON].file)
			report_json(outputs.of[OUTPUT_JSON].file, sweep.doc);
		status = outputs_commit(&outputs, err) ? -1 : status;
	}
	outputs_discard(&outputs);
	json_decref(sweep.doc);
	return status;
}
