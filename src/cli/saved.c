// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* cmstress report and cmstress compare, which read saved results. */
#include <stdlib.h>
#include <sys/stat.h>

#include "base/ranks.h"
#include "cli/commands.h"
#include "host/system.h"
#include "report/compare.h"
#include "report/outputs.h"
#include "report/report.h"
#include "report/sweep.h"

static struct result *load(const char *path, struct error *err)
{
	size_t length;
	char *text = system_read_file(path, RESULT_FILE_BYTES, &length, err);
	struct result *result = text ? result_read(text, length, false, err) : NULL;

	free(text);
	if (!result)
		error_prefix(err, path);
	return result;
}

static struct result *load_all(struct settings *settings, struct error *err)
{
	const size_t count = settings->operand_count;
	struct result **results = memory_watch(calloc(count, sizeof(struct result *))), *sum = NULL;
	size_t loaded = 0;

	if (!results) {
		memory_require(err);
		return NULL;
	}
	while (loaded < count && (results[loaded] = load(settings->operands[loaded], err)))
		loaded++;
	if (loaded == count) {
		result_sort(results, count);
		sum = result_merge(results, count);
		result_derive(sum);
	}
	while (!sum && loaded)
		result_free(results[--loaded]);
	free(results);
	return sum;
}

static int report_sweep(const struct sweep_result *sweep, const struct report_request *request,
			struct error *err)
{
	struct outputs outputs;

	if (request->paths[OUTPUT_CSV] || request->paths[OUTPUT_JUNIT] || request->gates.count)
		return error_set(err, STATUS_USAGE,
				 "it is a sweep's, which has only text, --json and --html");
	if (outputs_open(&outputs, request, err))
		return -1;
	EACH(step, sweep->steps)
		report_sweep_step(outputs.text, sweep, step);
	fprintf(outputs.text, "\n%s\n",
		sweep->broken_by.text[0] ? sweep->broken_by.text :
					   report_sweep_conclusion(sweep).text);
	if (report_sweep_files(&outputs, sweep, err))
		return -1;
	return sweep->confirmed ? STATUS_PASSED : STATUS_FAILED;
}

/* A file on its own may be a run's or a sweep's. With no result, *@status is the command's. */
static struct result *load_alone(const struct settings *settings, int *status, struct error *err)
{
	size_t length;
	char *text = system_read_file(settings->operands[0], RESULT_FILE_BYTES, &length, err);
	struct result *result = text ? result_read(text, length, true, err) : NULL;
	struct sweep_result sweep = { .source = NULL };

	if (text && !result && !sweep_read(&sweep, text, length, err))
		*status = report_sweep(&sweep, &settings->report, err);
	if (result)
		result_derive(result);
	else if (*status < 0)
		error_prefix(err, settings->operands[0]);
	sweep_free(&sweep);
	free(text);
	return result;
}

int command_report(struct settings *settings, struct error *err)
{
	struct gates *gates = &settings->report.gates;
	struct outputs outputs;
	struct output *csv = &outputs.of[OUTPUT_CSV];
	struct result *result;
	int status = -1;

	if (!settings->operand_count)
		return error_set(err, STATUS_USAGE,
				 "report needs the --json result of at least one run");
	if (settings->check_usage)
		return STATUS_PASSED;
	result = settings->operand_count == 1 ? load_alone(settings, &status, err) :
						load_all(settings, err);
	if (result && (gates->count || !result_saved_gates(result, gates, err)) &&
	    !outputs_open(&outputs, &settings->report, err)) {
		if (csv->file) {
			report_csv_header(csv->file);
			report_csv_saved(csv->file, result);
			output_check(csv);
		}
		if (csv->file && !settings->report.quiet)
			fputs("cmstress: a saved result holds only a sample of its attempts, and "
			      "few columns of those that were ok\n",
			      stderr);
		status = outputs_report(&outputs, result, &settings->report, err);
	}
	result_free(result);
	return status;
}

/* Copies of one run would make any difference look certain. Patterns that overlap give them. */
static int check_distinct(const struct settings *settings, struct error *err)
{
	struct stat one, other;

	for (size_t i = 0; i < settings->operand_count; i++)
		for (size_t j = 0; j < i && !stat(settings->operands[i], &one); j++)
			if (!stat(settings->operands[j], &other) && one.st_dev == other.st_dev &&
			    one.st_ino == other.st_ino)
				return error_set(err, STATUS_USAGE,
						 "%s is given twice, and a run counts once",
						 settings->operands[i]);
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
	if (settings->vs && check_distinct(settings, err))
		return -1;
	return compare_check_rows(settings->rows, err);
}

int command_compare(struct settings *settings, struct error *err)
{
	const size_t count = settings->operand_count,
		     first = settings->vs ? settings->operands_before_vs : 1;
	struct result *results[SIDES * SAMPLE_MOST];
	size_t loaded = 0;
	int status = -1;

	if (check_sides(settings, err))
		return -1;
	if (settings->check_usage)
		return STATUS_PASSED;
	while (loaded < count && (results[loaded] = load(settings->operands[loaded], err)))
		loaded++;
	if (loaded == count) {
		const struct contrast contrast = {
			{ { settings->operands, results, first },
			  { settings->operands + first, results + first, count - first } },
			(double)settings->tolerance / (double)WHOLE_SHARE,
			settings->rows,
		};
		bool too_few = false;
		const size_t worse = settings->vs ? compare_runs(stdout, &contrast, &too_few) :
						    compare_pair(stdout, &contrast);

		status = worse && settings->fail_on_regression ? STATUS_FAILED : STATUS_PASSED;
		if (!worse && too_few && settings->fail_on_regression)
			status = error_set(err, STATUS_CANNOT_RUN,
					   "these are too few runs to tell whether B is worse");
	}
	while (loaded)
		result_free(results[--loaded]);
	return status;
}
