// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* cmstress report and cmstress compare, which read saved results. */
#include <inttypes.h>
#include <stdlib.h>

#include "cli/commands.h"
#include "host/system.h"
#include "report/outputs.h"
#include "report/report.h"

static json_t *load(const char *path, struct error *err)
{
	size_t length;
	char *text = system_read_file(path, RESULT_FILE_BYTES, &length, err);
	json_t *result = text ? result_read(text, length, err) : NULL;

	free(text);
	if (!result)
		error_prefix(err, path);
	return result;
}

static json_t *load_all(struct settings *settings, struct error *err)
{
	const bool new_gates = settings->gates.count;
	json_t *sum = NULL;

	for (size_t i = 0; i < settings->operand_count; i++) {
		json_t *one = load(settings->operands[i], err);

		if (!one || (!new_gates && report_saved_gates(one, &settings->gates, err))) {
			json_decref(one);
			json_decref(sum);
			return NULL;
		}
		if (sum) {
			result_merge(sum, one);
			json_decref(one);
		} else {
			sum = one;
		}
	}
	result_derive(sum);
	return sum;
}

int command_report(struct settings *settings, struct error *err)
{
	struct outputs outputs;
	struct output *csv = &outputs.of[OUTPUT_CSV];
	json_t *result;
	int status = -1;

	if (!settings->operand_count)
		return error_set(err, STATUS_USAGE,
				 "report needs the --json result of at least one run");
	if (settings->check_usage)
		return STATUS_PASSED;
	result = load_all(settings, err);
	if (result && !outputs_open(&outputs, settings, err)) {
		if (csv->file) {
			report_csv_header(csv->file);
			report_csv_saved(csv->file, result);
			output_check(csv);
		}
		if (csv->file && !settings->server.quiet)
			fputs("cmstress: a saved result holds only a sample of its attempts, and "
			      "few columns of those that were ok\n",
			      stderr);
		status = outputs_report(&outputs, result, settings, err);
	}
	json_decref(result);
	return status;
}

int command_compare(struct settings *settings, struct error *err)
{
	json_t *results[2] = { NULL, NULL };
	int status = -1;

	if (settings->operand_count != 2)
		return error_set(err, STATUS_USAGE, "compare needs two --json results, A and B");
	if (settings->check_usage)
		return STATUS_PASSED;
	results[0] = load(settings->operands[0], err);
	results[1] = results[0] ? load(settings->operands[1], err) : NULL;
	if (results[1]) {
		const size_t worse =
			report_compare(stdout, settings->operands, results, settings->tolerance);

		status = worse && settings->fail_on_regression ? STATUS_FAILED : STATUS_PASSED;
	}
	json_decref(results[0]);
	json_decref(results[1]);
	return status;
}
