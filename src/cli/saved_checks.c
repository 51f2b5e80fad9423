// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* cmstress report and cmstress compare, for the results of verify, doctor and timeouts. */
#include <stdlib.h>
#include <unistd.h>

#include "base/memory.h"
#include "cli/clashes.h"
#include "cli/commands.h"
#include "cmd/doctor_report.h"
#include "cmd/qualify/qualification.h"
#include "os/async_writer.h"
#include "os/input.h"
#include "verify/saved.h"

static int check_outputs(const struct report_request *request, bool has_csv, struct error *err)
{
	if (request->gates.count)
		return error_set(err, STATUS_USAGE,
				 "--require judges the figures of a run, and does not apply to the "
				 "results of verify, doctor or timeouts");
	if (request->paths[OUTPUT_CSV] && !has_csv)
		return error_set(
			err, STATUS_USAGE,
			"there is no --csv of such a result: use --json, --junit or --html");
	return 0;
}

static int write_verdicts(const struct verdicts *verdicts, json_t *doc,
			  const struct report_request *request, struct error *err)
{
	const struct totals totals = verdicts_total(verdicts->list, verdicts->count);
	const enum status status = totals_status(&totals);
	struct outputs outputs;

	if (outputs_open(&outputs, request, err))
		return -1;
	fprintf(outputs.text, "1..%zu\n", verdicts->count);
	testbed_write_tap(outputs.text, verdicts->testbed);
	for (size_t i = 0; i < verdicts->count; i++)
		verdict_write_tap(outputs.text, &verdicts->list[i], i + 1, request->verbose);
	verdicts_end_tap(outputs.text, verdicts);
	OUTPUTS_WRITE(&outputs, OUTPUT_JSON, doc_write, json_incref(doc));
	OUTPUTS_WRITE(&outputs, OUTPUT_HTML, verdicts_write_html, verdicts);
	OUTPUTS_WRITE(&outputs, OUTPUT_JUNIT, verdicts_write_junit, verdicts);
	if (outputs_commit(&outputs, err))
		return -1;
	return verdicts->stopped && status == STATUS_PASSED ? STATUS_CANNOT_RUN : (int)status;
}

static int render_verify(const char *path, json_t *doc, const struct report_request *request,
			 struct error *err)
{
	struct saved_verdicts *saved = memory_new(1, sizeof(*saved));
	const int status = saved_verdicts_read(saved, doc, err) ?
				   error_prefix(err, path) :
				   write_verdicts(&saved->verdicts, doc, request, err);

	saved_verdicts_free(saved);
	free(saved);
	return status;
}

static int render_doctor(const char *path, json_t *doc, const struct report_request *request,
			 struct error *err)
{
	struct saved_doctor saved = { .report.command = "" };
	struct outputs outputs;
	int status = -1;

	if (saved_doctor_read(&saved, doc, err)) {
		error_prefix(err, path);
	} else if (!outputs_open(&outputs, request, err)) {
		doctor_write_text(outputs.text, &saved.report, request->quiet);
		OUTPUTS_WRITE(&outputs, OUTPUT_JSON, doc_write, json_incref(doc));
		doctor_write_files(&outputs, &saved.report);
		if (!outputs_commit(&outputs, err))
			status = doctor_passes(&saved.report) ? STATUS_PASSED : STATUS_CANNOT_RUN;
	}
	saved_doctor_free(&saved);
	return status;
}

/* Reads and joins @count of the @docs, from @first on. Free @all even if this fails. */
static int join(struct qualification *all, const char *const *paths, json_t *docs, size_t first,
		size_t count, struct error *err)
{
	*all = (struct qualification){ .seed = UNSET };
	for (size_t i = first; i < first + count; i++)
		if (qualification_read(all, json_array_get(docs, i), err))
			return error_prefix(err, input_title(paths[i]));
	return qualification_join(all, err);
}

static int render_joined(const char *const *paths, json_t *docs,
			 const struct report_request *request, struct error *err)
{
	struct qualification all;
	struct outputs outputs;
	int status = -1;

	if (!join(&all, paths, docs, 0, json_array_size(docs), err) &&
	    !outputs_open(&outputs, request, err))
		status = qualification_report(&all, &outputs, request->verbose, err);
	qualification_free(&all);
	return status;
}

int saved_checks_render(const char *path, json_t *doc, const struct report_request *request,
			struct error *err)
{
	const enum saved_kind kind = saved_kind_of(doc);
	json_t *docs;
	int status;

	if (check_outputs(request, kind == SAVED_DOCTOR, err))
		return -1;
	if (saved_check_format(doc, err))
		return error_prefix(err, path);
	if (kind == SAVED_VERIFY)
		return render_verify(path, doc, request, err);
	if (kind == SAVED_DOCTOR)
		return render_doctor(path, doc, request, err);
	docs = json_pack("[O]", doc);
	status = render_joined(&path, docs, request, err);
	json_decref(docs);
	return status;
}

int command_report_checks(const struct settings *settings, json_t *docs, struct error *err)
{
	const char *json = settings->report.paths[OUTPUT_JSON];

	if (check_outputs(&settings->report, false, err))
		return -1;
	/* In "report --json r-*.json" the shell makes the first result the output's name. */
	if (clashes_json_is_from_pattern(settings) && !access(json, F_OK))
		return error_set(err, STATUS_USAGE,
				 "--json %s would overwrite a file, and seems to be the first "
				 "match of a shell pattern. If that is meant, write --json=%s",
				 json, json);
	return render_joined(settings->operands, docs, &settings->report, err);
}

static int judge_changes(const struct check_changes *changes, const struct qualification *b,
			 struct error *err)
{
	if (changes->newly_failing)
		return STATUS_FAILED;
	if (qualification_count(b, PART_NOT_REACHED) || qualification_count(b, PART_INCOMPLETE))
		return error_set(err, STATUS_CANNOT_RUN,
				 "cannot tell whether B is worse: it did not get to its end");
	if (!changes->in_both)
		return error_set(err, STATUS_CANNOT_RUN,
				 "cannot tell whether B is worse: no check ran in both");
	if (changes->lacks_subject)
		return error_set(
			err, STATUS_CANNOT_RUN,
			"cannot tell whether B is worse: it lacks whole subjects that A has");
	return STATUS_PASSED;
}

int command_compare_checks(const struct settings *settings, json_t *docs, struct error *err)
{
	const size_t first = settings->vs ? settings->operands_before_vs : 1;
	struct qualification a, b = { .seed = UNSET };
	struct check_changes changes;
	int status = -1;

	if (settings->rows)
		return error_set(err, STATUS_USAGE,
				 "--rows picks figures of runs, and does not apply to the results "
				 "of verify, doctor or timeouts");
	if (!join(&a, settings->operands, docs, 0, first, err) &&
	    !join(&b, settings->operands, docs, first, settings->operand_count - first, err)) {
		changes = qualification_compare(async_stdout(), &a, &b);
		status = settings->fail_on_regression ? judge_changes(&changes, &b, err) :
							STATUS_PASSED;
	}
	qualification_free(&a);
	qualification_free(&b);
	return status;
}
