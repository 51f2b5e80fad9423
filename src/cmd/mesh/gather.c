// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Rank 0's report process, which joins every rank's CSV rows, result and errors. */
#include <stdlib.h>

#include "cmd/mesh/lines.h"
#include "cmd/mesh/mesh.h"
#include "os/async_writer.h"
#include "os/signals.h"
#include "report/report.h"

#define ERRORS_SHOWN 10

struct gathering {
	struct result *sum;
	line_list errors;
	uint64_t lost_pairs;
};

static void take_line(struct gathering *gathering, struct output *csv, char *line, size_t length)
{
	struct result *both[] = { gathering->sum, NULL };
	struct error err;

	if (line[0] == MESH_ROW && csv->file && !csv->error) {
		fputs(line + 1, csv->file);
		output_end_row(csv);
		async_writer_wait(csv->file, ASYNC_WRITER_ROW_BYTES, NEVER);
	} else if (line[0] == MESH_ERROR) {
		gathering->lost_pairs += strtoull(line + 1, &line, 10);
		lines_add(&gathering->errors, "%s", text_trim(line));
	} else if (line[0] == MESH_RESULT) {
		both[1] = result_read(line + 1, length - 1, false, &err);
		if (both[1])
			gathering->sum = both[0] ? result_merge(both, 2) : both[1];
		else
			lines_add(&gathering->errors,
				  "the result of one MPI rank cannot be used: %s", err.text);
	}
}

static void complete(struct gathering *gathering, const struct mesh_request *mesh)
{
	const struct plan *plan = &mesh->run.plan;
	struct result *sum = gathering->sum;
	const line_list later = sum->errors;
	const uint64_t seed = sum->plan.seed;

	/* List the failed ranks first, since the other errors are their consequences. */
	lines_append(&gathering->errors, &later);
	sum->errors = gathering->errors;
	gathering->errors = later;
	sum->plan = *plan;
	sum->plan.seed = seed;
	sum->plans_differ = 0;
	text_copy(sum->pattern, sizeof(sum->pattern), pattern_names[mesh->pattern]);
	sum->not_started +=
		gathering->lost_pairs * or_default(plan_attempts(plan), plan->connections);
	result_derive(sum);
}

int mesh_gather(const struct mesh_request *mesh, FILE *in, struct error *err)
{
	struct gathering gathering = { .sum = NULL };
	struct outputs outputs;
	char *line = NULL;
	size_t room = 0;
	int status = -1;

	if (outputs_open(&outputs, mesh->report, err))
		return -1;
	/* A signal must not lose the results. It only ends the wait for a stuck reader. */
	signals_block(true);
	report_long_timewait(async_stderr(), &mesh->run.plan);
	dprintf(MESH_FD, "%c\n", MESH_GO);
	if (outputs.of[OUTPUT_CSV].file)
		report_csv_header(outputs.of[OUTPUT_CSV].file);
	for (ssize_t length; (length = getline(&line, &room, in)) > 0;)
		take_line(&gathering, &outputs.of[OUTPUT_CSV], line, (size_t)length);
	if (gathering.sum) {
		complete(&gathering, mesh);
		status = outputs_report(&outputs, gathering.sum, mesh->report, err);
	} else {
		for (size_t i = 0; i < min_u64(gathering.errors.count, ERRORS_SHOWN); i++)
			fprintf(async_stderr(), "cmstress: %s\n", gathering.errors.items[i].text);
		error_set(err, STATUS_CANNOT_RUN, "no MPI rank could run");
		outputs_report_failure(&outputs, &mesh->run.plan, mesh->report, err);
	}
	outputs_discard(&outputs);
	free(line);
	result_free(gathering.sum);
	free(gathering.errors.items);
	return status;
}
