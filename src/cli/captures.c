// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* cmstress report, when its operands are packet captures. */
#include "capture/analysis.h"
#include "cli/commands.h"
#include "os/async_writer.h"
#include "report/report.h"

static void write_row(void *context, const struct conn_result *conn)
{
	struct output *csv = context;

	if (!csv->file || csv->error)
		return;
	report_csv_row(csv->file, conn);
	output_end_row(csv);
	if (!csv->error)
		csv->error = async_writer_wait(csv->file, ASYNC_WRITER_ROW_BYTES, NEVER);
}

int command_report_captures(struct settings *settings, FILE *first, struct error *err)
{
	struct outputs outputs;
	struct output *csv = &outputs.of[OUTPUT_CSV];
	const struct run_sinks sinks = { .conn = write_row, .context = csv };
	struct result *result;
	int status;

	if (outputs_open(&outputs, &settings->report, err)) {
		fclose(first);
		return -1;
	}
	if (csv->file)
		report_csv_header(csv->file);
	result = capture_analyse(settings->operands, settings->operand_count, first, &sinks, err);
	if (!result) {
		outputs_discard(&outputs);
		return -1;
	}
	status = outputs_report(&outputs, result, &settings->report, err);
	result_free(result);
	return status;
}
