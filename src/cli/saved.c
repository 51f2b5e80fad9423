// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* cmstress report and cmstress compare, which read saved results. */
#include <stdlib.h>

#include "cli/commands.h"
#include "host/system.h"
#include "report/outputs.h"
#include "report/report.h"

static struct result *load(const char *path, bool whole, struct error *err)
{
	size_t length;
	char *text = system_read_file(path, RESULT_FILE_BYTES, &length, err);
	struct result *result = text ? result_read(text, length, whole, err) : NULL;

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
	while (loaded < count &&
	       (results[loaded] = load(settings->operands[loaded], count == 1, err)))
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
	result = load_all(settings, err);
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

int command_compare(struct settings *settings, struct error *err)
{
	struct result *results[2] = { NULL, NULL };
	int status = -1;

	if (settings->operand_count != 2)
		return error_set(err, STATUS_USAGE, "compare needs two --json results, A and B");
	if (settings->check_usage)
		return STATUS_PASSED;
	results[0] = load(settings->operands[0], false, err);
	results[1] = results[0] ? load(settings->operands[1], false, err) : NULL;
	if (results[1]) {
		const size_t worse =
			report_compare(stdout, settings->operands, results, settings->tolerance);

		status = worse && settings->fail_on_regression ? STATUS_FAILED : STATUS_PASSED;
	}
	result_free(results[0]);
	result_free(results[1]);
	return status;
}
