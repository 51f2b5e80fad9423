// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* cmstress verify --explore: starts an explorer, and reports each of its findings as a verdict. */
#include "verify/explore/exploration.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "os/signals.h"
#include "os/system.h"
#include "result/command_line.h"
#include "verify/explore/finding_file.h"
#include "verify/formats.h"

struct named_count {
	struct words name;
	uint64_t count;
};

struct exploration_report {
	const char *kind; /* "packets" or "calls" */
	struct line command; /* with the seed, whether or not that was given */
	struct outputs outputs;
	LIST_OF(struct named_count) counts;
	LIST_OF(struct scenario_verdict) verdicts;
	scenario_list scenarios; /* those of the verdicts */
	json_t *findings;
	uint64_t began_ns;
	bool testbed_printed;
};

void exploration_say(struct exploration *exploration, const char *format, ...)
{
	FILE *tap = exploration->report->outputs.text;
	struct line line;
	va_list args;

	va_start(args, format);
	text_vformat(line.text, sizeof(line.text), format, args);
	va_end(args);
	text_copy(line.text, sizeof(line.text), line.text);
	fprintf(tap, "# %s\n", line.text);
	fflush(tap);
}

void exploration_count(struct exploration *exploration, const char *name, uint64_t count)
{
	struct exploration_report *report = exploration->report;

	EACH(known, report->counts) {
		if (strcmp(known->name.text, name) == 0) {
			known->count = count;
			return;
		}
	}
	*LIST_ADD(report->counts) = (struct named_count){ words_format("%s", name), count };
}

/* The text is only split into statements, so it may be a scenario of any kind. */
static struct scenario_verdict *add_verdict(struct exploration_report *report, const char *path,
					    const char *text)
{
	struct scenario *scenario = memory_new(1, sizeof(*scenario));
	struct scenario_verdict *verdict = LIST_ADD(report->verdicts);
	struct error err;

	if (scenario_read(scenario, path, text, strlen(text), &err))
		lines_add(&verdict->notes, "verify cannot read this scenario: %s", err.text);
	*(struct scenario **)list_add(&report->scenarios.list, sizeof(void *)) = scenario;
	verdict->scenario = scenario;
	return verdict;
}

static void print_last_verdict(struct exploration *exploration)
{
	struct exploration_report *report = exploration->report;
	struct scenario_verdict *verdict = &report->verdicts.items[report->verdicts.count - 1];

	verdict_conclude(verdict);
	if (!report->testbed_printed)
		testbed_write_tap(report->outputs.text, exploration->testbed);
	report->testbed_printed = true;
	verdict_write_tap(report->outputs.text, verdict, report->verdicts.count,
			  exploration->request->report->verbose);
	fflush(report->outputs.text);
}

static void quote_text(const char *text, line_list *lines)
{
	while (*text) {
		const size_t length = strcspn(text, "\n");

		/* lines_add() would drop a statement that repeats the one before it. */
		*LIST_ADD(*lines) = line_format("  %.*s", (int)length, text);
		text += length + (text[length] == '\n');
	}
}

static void add_notes(const struct exploration *exploration, const struct explore_finding *finding,
		      const struct finding_file *file, line_list *notes)
{
	lines_add(notes, "found: %s", finding->what);
	lines_add(notes, "seed %" PRIu64 "; explore again with: %s", exploration->seed,
		  exploration->report->command.text);
	if (finding->tried)
		lines_add(notes, "%s", finding_frequency(finding).text);
	if (finding->caveat)
		lines_add(notes, "%s", finding->caveat);
	if (file->is_saved) {
		lines_add(notes, "saved as %s; give that file to cmstress verify to run it again",
			  file->path.text);
	} else if (file->has_statements) {
		if (exploration->save)
			lines_add(notes, "the scenario could not be saved: %s", file->err.text);
		lines_add(notes, "to run the scenario again, save these lines in a .cms file and "
				 "give it to cmstress verify:");
		quote_text(file->text, notes);
	}
}

static json_t *write_finding(const struct explore_finding *finding, const struct finding_file *file,
			     const struct scenario *scenario)
{
	json_t *doc = json_object();

	doc_set(doc, "name", doc_of_text(scenario->name));
	doc_set(doc, "what", doc_of_text(finding->what));
	doc_set(doc, "text", file->has_statements ? json_string(file->text) : json_null());
	doc_set(doc, "saved", doc_of_text(file->is_saved ? file->path.text : NULL));
	doc_set(doc, "shown", doc_of_number((double)finding->shown));
	doc_set(doc, "tried", doc_of_number((double)finding->tried));
	doc_set(doc, "caveat", doc_of_text(finding->caveat));
	return doc;
}

void exploration_add_finding(struct exploration *exploration, struct explore_finding *finding)
{
	struct exploration_report *report = exploration->report;
	const struct finding_origin origin = { .kind = report->kind,
					       .seed = exploration->seed,
					       .number = report->verdicts.count + 1,
					       .testbed = exploration->testbed };
	struct scenario_verdict *verdict;
	struct scenario_try *try;
	struct finding_file file;

	finding_file_make(&file, finding, &origin);
	if (exploration->save && file.has_statements)
		finding_file_save(&file, exploration->save, &origin);
	verdict = add_verdict(report, file.path.text, file.text);
	try = verdict_add_try(verdict);
	*try = finding->try;
	finding->try = (struct scenario_try){ 0 };
	try->repeat = 1;
	try->retried = false;
	try->state = SCENARIO_FAILED;
	EACH(reason, try->reasons)
		reason->line += reason->line ? file.heading_lines : 0;
	if (finding->log)
		verdict_add_log(verdict, finding->log);
	if (!try->reasons.count)
		try_fail(try, 0, "%s", finding->what);
	add_notes(exploration, finding, &file, &verdict->notes);
	json_array_append_new(report->findings, write_finding(finding, &file, verdict->scenario));
	print_last_verdict(exploration);
	free(file.text);
}

static bool did_anything(const struct exploration_report *report)
{
	EACH(known, report->counts)
		if (known->count)
			return true;
	return false;
}

/* Returns plain words for a count whose JSON key does not explain itself, or else the key. */
static const char *count_label(const char *key)
{
	static const char *const labels[][2] = {
		{ "rows_reached", "model transitions reached" },
		{ "pairs_reached", "pairs of transitions reached" },
		{ "own_crashes", "rounds whose process died" },
		{ "failed_once", "rounds that failed only once" },
	};

	for (size_t i = 0; i < COUNT_OF(labels); i++)
		if (strcmp(key, labels[i][0]) == 0)
			return labels[i][1];
	return key;
}

static struct line describe_counts(const struct exploration_report *report)
{
	struct line line = { "" };

	EACH(known, report->counts)
		LINE_APPEND(line, "%s%s %" PRIu64, line.text[0] ? ", " : "",
			    count_label(known->name.text), known->count);
	for (char *at = line.text; (at = strchr(at, '_'));)
		*at = ' ';
	return line;
}

static double seconds_spent(const struct exploration_report *report)
{
	return (double)(system_now_ns() - report->began_ns) / 1e9;
}

/* The one test of an exploration that found nothing. */
static void add_summary(struct exploration *exploration)
{
	struct exploration_report *report = exploration->report;
	struct scenario_verdict *verdict =
		add_verdict(report, words_format("explore-%s", report->kind).text,
			    words_format("# Random %s reveal no fault.", report->kind).text);
	struct scenario_try *try = verdict_add_try(verdict);

	try->seconds = seconds_spent(report);
	if (did_anything(report))
		lines_add(&verdict->notes, "nothing found with seed %" PRIu64 ": %s",
			  exploration->seed, describe_counts(report).text);
	else
		try_skip(try,
			 "nothing was explored in the time given; give --explore a longer time");
	print_last_verdict(exploration);
}

static json_t *write_exploration(const struct exploration *exploration)
{
	const struct exploration_report *report = exploration->report;
	json_t *doc = json_object(), *counts = json_object();

	doc_set(doc, "kind", doc_of_text(report->kind));
	doc_set(doc, "seed", doc_of_number((double)exploration->seed));
	doc_set(doc, "seconds", doc_of_number(seconds_spent(report)));
	EACH(known, report->counts)
		doc_set(counts, known->name.text, doc_of_number((double)known->count));
	doc_set(doc, "counts", counts);
	doc_set(doc, "findings", json_incref(report->findings));
	return doc;
}

/* @broken says that the explorer failed with @err. Returns the exit status, or -1. */
static int conclude(struct exploration *exploration, bool broken, struct error *err)
{
	struct exploration_report *report = exploration->report;
	const struct command_request *request = exploration->request;
	struct verdicts reached = { .testbed = exploration->testbed };
	const bool found = report->verdicts.count;
	struct error unwritten;
	struct totals totals;
	int failed;

	if (broken && !found && !did_anything(report) && !signals_stop()) {
		fprintf(report->outputs.text, "Bail out! %s\n", err->text);
		return outputs_report_failure(&report->outputs, &request->run.plan, request->report,
					      err);
	}
	/* A server that was lost may have crashed, so that is no pass. */
	if (found || broken)
		exploration_say(exploration, "explored: %s", describe_counts(report).text);
	else
		add_summary(exploration);
	if (broken || signals_stop())
		reached.stopped = signals_stop() ? "interrupted" : err->text;
	reached.list = report->verdicts.items;
	reached.count = report->verdicts.count;
	reached.exploration = write_exploration(exploration);
	fprintf(report->outputs.text, "1..%zu\n", reached.count);
	verdicts_end_tap(report->outputs.text, &reached);
	OUTPUTS_WRITE(&report->outputs, OUTPUT_JSON, verdicts_write_json, &reached);
	OUTPUTS_WRITE(&report->outputs, OUTPUT_HTML, verdicts_write_html, &reached);
	OUTPUTS_WRITE(&report->outputs, OUTPUT_JUNIT, verdicts_write_junit, &reached);
	json_decref(reached.exploration);
	failed = outputs_commit(&report->outputs, broken ? &unwritten : err);
	if (!failed && signals_stop())
		return STATUS_SIGNAL + signals_stop();
	if (broken && found)
		err->status = STATUS_FAILED;
	totals = verdicts_total(reached.list, reached.count);
	return broken || failed ? -1 : (int)totals_status(&totals);
}

static int explore(struct exploration *exploration, explore_function *run, struct error *err)
{
	struct exploration_report *report = exploration->report;
	const struct command_request *request = exploration->request;

	if (exploration->save && finding_folder_prepare(exploration->save, err))
		return outputs_report_failure(&report->outputs, &request->run.plan, request->report,
					      err);
	exploration_say(exploration, "seed %" PRIu64 ": exploring %s for %s", exploration->seed,
			report->kind, units_time((double)exploration->duration_ns / 1e9).text);
	disturbance_write_tap(report->outputs.text);
	return conclude(exploration, run(exploration, err), err);
}

int exploration_run(const struct command_request *given, uint64_t duration_ns, const char *save,
		    explore_function *run, struct error *err)
{
	struct command_request request = *given;
	struct testbed testbed = { .cm_timeout = given->run.plan.cm_timeout,
				   .began_unix_us = system_unix_us() };
	struct exploration_report report = {
		.kind = plan_has_userspace_cm(&given->run.plan) ? "packets" : "calls",
		.command = command_line_with_seed(&given->report->command, given->run.raw_plan.seed,
						  given->run.plan.seed),
		.findings = json_array(),
		.began_ns = system_now_ns()
	};
	struct exploration exploration = { .request = &request,
					   .seed = given->run.plan.seed,
					   .duration_ns = duration_ns,
					   .save = save,
					   .disturbed = system_is_disturbed(),
					   .testbed = &testbed,
					   .report = &report };
	int status = -1;

	testbed.command = report.command.text;
	request.run.explores = true;
	if (!outputs_open(&report.outputs, given->report, err)) {
		request.run.pcap = outputs_pcap(&report.outputs);
		status = explore(&exploration, run, err);
		outputs_discard(&report.outputs);
	}
	EACH(verdict, report.verdicts)
		verdict_free(verdict);
	free(report.verdicts.items);
	free(report.counts.items);
	scenarios_free(&report.scenarios);
	json_decref(report.findings);
	return status;
}
