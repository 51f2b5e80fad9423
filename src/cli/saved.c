// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* cmstress report and cmstress compare, which read saved results. */
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "base/ranks.h"
#include "cli/clashes.h"
#include "cli/commands.h"
#include "cmd/qualify/qualification.h"
#include "judge/parts.h"
#include "os/async_writer.h"
#include "os/input.h"
#include "os/system.h"
#include "report/compare.h"
#include "report/kernel_quote.h"
#include "report/outputs.h"
#include "report/report.h"
#include "report/sweep.h"
#include "result/identity.h"

char *saved_read_text(const char *path, FILE *stream, size_t *length, struct error *err)
{
	char *text = NULL;

	if (!stream)
		stream = input_open(path, err);
	if (!stream)
		return NULL;
	if (input_holds_capture(stream))
		error_set(err, STATUS_USAGE,
			  "it is a capture, where a result is needed. Make one with 'cmstress "
			  "report CAPTURE --json FILE'");
	else
		text = system_read_stream(stream, RESULT_FILE_BYTES, length, err);
	fclose(stream);
	return text;
}

/* Returns NULL, and leaves @err alone, unless @text is the JSON of another command than a run. */
static json_t *parse_checks(const char *text, size_t length)
{
	struct error ignored;
	json_t *doc = doc_parse(text, length, &ignored);

	if (saved_kind_of(doc) != SAVED_RUN)
		return doc;
	json_decref(doc);
	return NULL;
}

/* Returns a run's result. The JSON of verify, doctor or timeouts goes to *@checks instead. */
static struct result *load(const char *path, FILE *stream, json_t **checks, struct error *err)
{
	size_t length;
	char *text = saved_read_text(path, stream, &length, err);
	struct result *result = text ? result_read(text, length, false, err) : NULL;

	*checks = text && !result ? parse_checks(text, length) : NULL;
	free(text);
	if (!result)
		error_prefix(err, path);
	return result;
}

/*
 * Reads every operand into @results. If one is not a run's, *@docs becomes a list with the JSON of
 * each, and is otherwise NULL. The caller frees both, even on failure.
 */
static int load_operands(const struct settings *settings, FILE *first, struct result **results,
			 json_t **docs, struct error *err)
{
	bool has_checks = false;

	*docs = json_array();
	for (size_t i = 0; i < settings->operand_count; i++) {
		json_t *checks;

		results[i] = load(settings->operands[i], i ? NULL : first, &checks, err);
		if (!results[i] && !checks)
			return -1;
		json_array_append_new(*docs, checks ? checks : json_null());
		has_checks |= checks != NULL;
	}
	for (size_t i = 0; has_checks && i < settings->operand_count; i++)
		if (results[i])
			json_array_set_new(*docs, i, fields_write(result_fields, results[i]));
	if (!has_checks) {
		json_decref(*docs);
		*docs = NULL;
	}
	return 0;
}

static void note_copies(const struct saved_part *parts, size_t count)
{
	for (const struct saved_part *part = parts; part < parts + count; part++) {
		struct line line;

		if (!part->held_by)
			continue;
		if (strcmp(part->file, part->held_by) == 0)
			line = line_format("%s is given twice, and a run counts once", part->file);
		else
			line = line_format(
				"%s is left out, since %s has its runs, and a run counts once",
				part->file, part->held_by);
		fprintf(async_stderr(), "cmstress: %s\n", line.text);
	}
}

/* A capture has no plan and no ports, so the sum would describe neither it nor the run. */
static int check_alike(const struct saved_part *parts, size_t count, struct error *err)
{
	for (size_t i = 1; i < count; i++)
		if (parts[i].result->capture.known != parts->result->capture.known)
			return error_set(err, STATUS_USAGE,
					 "%s and %s cannot be merged, since one is the result of a "
					 "run and the other that of a capture",
					 parts->file, parts[i].file);
	return 0;
}

static struct result *merge(const struct settings *settings, struct result **results,
			    struct error *err)
{
	const size_t count = settings->operand_count;
	struct saved_part *parts = memory_new(count, sizeof(*parts));
	struct result *sum = NULL;

	for (size_t i = 0; i < count; i++)
		parts[i] = (struct saved_part){ .file = input_title(settings->operands[i]),
						.result = results[i] };
	if (!check_alike(parts, count, err))
		sum = parts_merge(parts, count, settings->report.gates.count, err);
	if (sum && !settings->report.quiet)
		note_copies(parts, count);
	for (size_t i = 0; i < count; i++)
		results[i] = parts[i].result;
	free(parts);
	return sum;
}

/* As load_alone(), for several operands. */
static struct result *load_all(const struct settings *settings, FILE *first, int *status,
			       struct error *err)
{
	struct result **results = memory_new(settings->operand_count, sizeof(void *));
	struct result *sum = NULL;
	json_t *docs;

	if (!load_operands(settings, first, results, &docs, err)) {
		if (docs)
			*status = command_report_checks(settings, docs, err);
		else
			sum = merge(settings, results, err);
	}
	for (size_t i = 0; i < settings->operand_count; i++)
		result_free(results[i]);
	free(results);
	json_decref(docs);
	return sum;
}

static int report_sweep(const struct sweep_result *sweep, const struct report_request *request,
			struct error *err)
{
	struct outputs outputs;

	if (request->paths[OUTPUT_CSV] || request->paths[OUTPUT_JUNIT] || request->gates.count)
		return error_set(err, STATUS_USAGE,
				 "it is a sweep's result, which has only text, --json and --html");
	if (outputs_open(&outputs, request, err))
		return -1;
	EACH(step, sweep->steps)
		report_sweep_step(outputs.text, sweep, step);
	fprintf(outputs.text, "\n%s\n",
		sweep->broken_by.text[0] ? sweep->broken_by.text :
					   report_sweep_conclusion(sweep).text);
	kernel_quote_text(outputs.text, &sweep->kernel_log);
	if (report_sweep_files(&outputs, sweep, err))
		return -1;
	return sweep->confirmed ? STATUS_PASSED : STATUS_FAILED;
}

/*
 * Loads report's only operand. A result that is not a run's is reported here: then this returns NULL, with the
 * command's exit status in *@status.
 */
static struct result *load_alone(const struct settings *settings, FILE *stream, int *status,
				 struct error *err)
{
	size_t length;
	char *text = saved_read_text(settings->operands[0], stream, &length, err);
	struct result *result = text ? result_read(text, length, true, err) : NULL;
	struct saved_part part = { .file = input_title(settings->operands[0]) };
	struct sweep_result sweep = { .source = NULL };
	json_t *checks = text && !result ? parse_checks(text, length) : NULL;

	if (checks)
		*status =
			saved_checks_render(settings->operands[0], checks, &settings->report, err);
	else if (text && !result && !sweep_read(&sweep, text, length, err))
		*status = report_sweep(&sweep, &settings->report, err);
	if (!result && !checks && *status < 0)
		error_prefix(err, settings->operands[0]);
	json_decref(checks);
	sweep_free(&sweep);
	free(text);
	part.result = result;
	if (result && part_prepare_alone(&part, settings->report.gates.count, err)) {
		result_free(result);
		return NULL;
	}
	return result;
}

/*
 * In "report --json r-*.json" the shell makes the first result the output's name. Saving over an
 * older result is usual, so this is refused only if a run would be lost and a pattern fits.
 */
static int check_lost_run(const struct settings *settings, const struct result *sum,
			  struct error *err)
{
	const char *path = settings->report.paths[OUTPUT_JSON];
	struct result *earlier;
	struct error ignored;
	json_t *checks;
	bool lost;

	if (!clashes_json_is_from_pattern(settings))
		return 0;
	earlier = load(path, NULL, &checks, &ignored);
	lost = checks != NULL;
	json_decref(checks);
	/* A merge can be made again from its parts. */
	if (earlier && !earlier->run_ids.count && (earlier->merged == 1 || earlier->pattern[0]))
		lost = !result_has_run(sum, result_identity(earlier));
	result_free(earlier);
	if (!lost)
		return 0;
	return error_set(err, STATUS_USAGE,
			 "--json %s would overwrite another run's result, and seems to be the "
			 "first match of a shell pattern. If that is meant, write --json=%s",
			 path, path);
}

int command_report(struct settings *settings, struct error *err)
{
	struct gates *gates = &settings->report.gates;
	struct outputs outputs;
	struct output *csv = &outputs.of[OUTPUT_CSV];
	struct result *result;
	int status = -1;
	FILE *first;

	if (!settings->operand_count)
		return error_set(
			err, STATUS_USAGE,
			"report needs the --json result of at least one run, or a capture");
	if (settings->check_usage)
		return STATUS_PASSED;
	for (size_t i = 0; i < settings->operand_count; i++)
		input_outlast_interrupt(settings->operands[i]);
	first = input_open(settings->operands[0], err);
	if (!first)
		return error_prefix(err, settings->operands[0]);
	if (input_holds_capture(first))
		return command_report_captures(settings, first, err);
	result = settings->operand_count == 1 ? load_alone(settings, first, &status, err) :
						load_all(settings, first, &status, err);
	if (result && (gates->count || !result_saved_gates(result, gates, err)) &&
	    !check_lost_run(settings, result, err) &&
	    !outputs_open(&outputs, &settings->report, err)) {
		if (csv->file) {
			report_csv_header(csv->file);
			report_csv_saved(csv->file, result);
			output_check(csv);
		}
		if (csv->file && !settings->report.quiet)
			fputs("cmstress: a saved result holds only a sample of its attempts, and "
			      "few columns of those that were ok\n",
			      async_stderr());
		status = outputs_report(&outputs, result, &settings->report, err);
	}
	result_free(result);
	return status;
}

/*
 * Refuses copies of one run, which overlapping shell patterns can give. They would make any
 * difference look certain.
 */
static int check_distinct(const struct settings *settings, struct result *const *results,
			  struct error *err)
{
	for (size_t i = 0; i < settings->operand_count; i++) {
		result_list_runs(results[i]);
		for (size_t j = 0; j < i; j++)
			if (results_share_a_run(results[j], results[i]))
				return error_set(err, STATUS_USAGE,
						 "the run in %s is given twice, the first time in "
						 "%s, and a run counts once",
						 settings->operands[i], settings->operands[j]);
	}
	return 0;
}

static int check_sides(const struct settings *settings, struct error *err)
{
	const size_t before = settings->operands_before_vs,
		     after = settings->operand_count - before;

	if (!settings->vs && settings->operand_count != SIDES)
		return error_set(
			err, STATUS_USAGE,
			"compare needs two --json results, A and B, or several as A... --vs B...");
	if (settings->vs && (!before || !after || max_u64(before, after) > SAMPLE_MOST))
		return error_set(err, STATUS_USAGE, "--vs needs from 1 to %d results on each side",
				 SAMPLE_MOST);
	return compare_check_rows(settings->rows, err);
}

static int compare(const struct settings *settings, struct result *const *results,
		   struct error *err)
{
	const size_t first = settings->vs ? settings->operands_before_vs : 1;
	const struct compare_request contrast = {
		{ { settings->operands, results, first },
		  { settings->operands + first, results + first,
		    settings->operand_count - first } },
		(double)settings->tolerance / (double)WHOLE_SHARE,
		settings->rows,
	};
	const struct compared found = settings->vs ? compare_runs(async_stdout(), &contrast) :
						     compare_pair(async_stdout(), &contrast);

	if (!settings->fail_on_regression)
		return STATUS_PASSED;
	if (found.worse)
		return STATUS_FAILED;
	if (found.cannot_tell)
		return error_set(err, STATUS_CANNOT_RUN, "cannot tell whether B is worse: %s",
				 found.cannot_tell);
	return STATUS_PASSED;
}

int command_compare(struct settings *settings, struct error *err)
{
	const size_t count = settings->operand_count;
	struct result *results[SIDES * SAMPLE_MOST] = { NULL };
	int status = -1;
	json_t *docs;

	if (check_sides(settings, err))
		return -1;
	if (settings->check_usage)
		return STATUS_PASSED;
	if (!load_operands(settings, NULL, results, &docs, err)) {
		if (docs)
			status = command_compare_checks(settings, docs, err);
		else if (!settings->vs || !check_distinct(settings, results, err))
			status = compare(settings, results, err);
	}
	for (size_t i = 0; i < count; i++)
		result_free(results[i]);
	json_decref(docs);
	return status;
}
