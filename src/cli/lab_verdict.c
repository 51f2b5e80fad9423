// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * cmstress --lab-verdict KEY=VALUE... [-- CLIENT'S ARGUMENTS], which cmstress-lab runs on the host
 * once its guests have gone. It judges their consoles, and makes the result files agree.
 *
 *   status=N       the status that the lab would exit with, but for the consoles
 *   console=FILE   of the next guest
 *   error=TEXT     what else went wrong
 *   json=FILE      a file that the client wrote; likewise junit, html and csv
 *
 * A file that the arguments name and the client did not write gets a result that only fails.
 *
 * A file that the client did write is amended in place, by report/amend.c. It cannot be rendered
 * again: the user may have asked for no JSON, and the JSON of verify and doctor cannot be read
 * back. So JUnit and HTML are searched for markup that cmstress itself wrote. Text from elsewhere
 * is escaped in both formats, and cannot be taken for that markup.
 *
 * The exit status is 1 if a console has trouble.
 */
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "cli/commands.h"
#include "observe/kernel_scan.h"
#include "os/async_writer.h"
#include "os/system.h"
#include "report/amend.h"
#include "report/health.h"
#include "report/kernel_quote.h"
#include "report/report.h"

/* The kernel's release follows. */
#define RUN_BEGINS "cmstress-lab: the run begins on Linux "

static const struct {
	const char *key;
	enum output_kind kind;
	const struct amend_ops *ops;
} formats[] = {
	{ "json", OUTPUT_JSON, &amend_json },
	{ "junit", OUTPUT_JUNIT, &amend_junit },
	{ "html", OUTPUT_HTML, &amend_html },
	{ "csv", OUTPUT_CSV, NULL },
};

struct lab {
	long status;
	unsigned int guests;
	struct amendment found;
	bool only_status; /* @found holds only the exit status, which the reports show already */
	const char *written[OUTPUT_KINDS];
};

static void take_failures(struct kernel_scan *scan, struct kernel_log *log)
{
	struct kernel_log found = { 0 };

	kernel_scan_take(scan, &found);
	for (size_t i = 0; i < found.count; i++)
		if (found.reports[i].fails)
			kernel_log_add(log, &found.reports[i]);
}

/*
 * A boot under emulation may print warnings about the emulator. So of the reports before the run,
 * only those that involve RDMA are kept.
 */
static void begin_run(struct kernel_scan *scan, const char *release, struct kernel_log *log)
{
	take_failures(scan, log);
	text_append(scan->release, sizeof(scan->release), "%.*s", (int)strcspn(release, "\r\n"),
		    release);
	scan->open = false;
	scan->dedicated = true;
}

static int read_console(struct lab *lab, const char *path, struct error *err)
{
	struct kernel_scan scan = { 0 };
	FILE *file = fopen(path, "re");
	char *line = NULL;
	size_t room = 0;

	if (!file)
		return error_set(err, STATUS_CANNOT_RUN, "cannot read %s: %s", path,
				 strerror(errno));
	text_append(scan.host, sizeof(scan.host), "guest%u", ++lab->guests);
	while (getline(&line, &room, file) > 0) {
		const char *mark = strstr(line, RUN_BEGINS);

		if (!scan.dedicated && mark)
			begin_run(&scan, mark + strlen(RUN_BEGINS), &lab->found.log);
		kernel_scan_console(&scan, line);
	}
	take_failures(&scan, &lab->found.log);
	free(line);
	fclose(file);
	return 0;
}

static int read_word(struct lab *lab, const char *word, struct error *err)
{
	const size_t length = strcspn(word, "=");
	const struct words key = words_format("%.*s", (int)length, word);
	const char *value = word + length + (word[length] == '=');

	if (strcmp(key.text, "console") == 0)
		return read_console(lab, value, err);
	if (strcmp(key.text, "status") == 0) {
		lab->status = strtol(value, NULL, 10);
		return 0;
	}
	if (strcmp(key.text, "error") == 0) {
		lines_add(&lab->found.errors, "%s", value);
		return 0;
	}
	for (size_t i = 0; i < COUNT_OF(formats); i++) {
		if (strcmp(key.text, formats[i].key) == 0) {
			lab->written[formats[i].kind] = value;
			return 0;
		}
	}
	return error_set(err, STATUS_USAGE, "--lab-verdict takes no '%s'", key.text);
}

/* A report is left alone if it fails already, and tells all that the lab has found. */
static bool needs_amending(const struct lab *lab, const struct amend_ops *ops, const char *text)
{
	const struct kernel_log *log = &lab->found.log;

	for (size_t i = 0; i < log->count; i++)
		if (!ops->quotes(text, log->reports[i].first_line))
			return true;
	return ops->passes(text) || (lab->found.errors.count && !lab->only_status);
}

static int amend_file(const struct lab *lab, enum output_kind kind, const struct amend_ops *ops,
		      struct error *err)
{
	struct report_request request = { 0 };
	struct outputs outputs;
	size_t length;
	char *text = system_read_file(lab->written[kind], RESULT_FILE_BYTES, &length, err);
	int failed = 0;

	if (!text)
		return -1;
	request.paths[kind] = lab->written[kind];
	if (!needs_amending(lab, ops, text))
		goto free_text;
	failed = outputs_open(&outputs, &request, err);
	if (failed)
		goto free_text;
	if (ops->write(outputs.of[kind].file, text, &lab->found))
		failed = outputs_commit(&outputs, err);
	else
		failed = error_set(err, STATUS_CANNOT_RUN, "%s is not a whole report",
				   lab->written[kind]);
	outputs_discard(&outputs);
free_text:
	free(text);
	return failed;
}

/* Nobody knows how many attempts a client that died had made, so this result counts none. */
static struct result *result_of(const struct lab *lab, const struct settings *settings)
{
	struct result *result = result_new(&settings->plan);

	result->began_unix_us = system_unix_us();
	text_copy(result->command, sizeof(result->command), settings->report.command.text);
	result->console_log = lab->found.log;
	lines_append(&result->errors, &lab->found.errors);
	result->problems = amendment_problems(&lab->found);
	result_derive(result);
	return result;
}

static int append_to_watch(const struct result *result, const char *path, struct error *err)
{
	const bool to_stdout = strcmp(path, "-") == 0;
	FILE *file = to_stdout ? async_stdout() : fopen(path, "ae");
	struct health health = { .host = { "lab" } };

	health_add(&health, result, system_unix_us());
	if (file)
		health_write_json(file, &health, result);
	if (file && !(to_stdout ? fflush(file) : fclose(file)))
		return 0;
	return error_set(err, STATUS_CANNOT_RUN, "cannot write %s: %s", path, strerror(errno));
}

/* Writes the files that the client did not, so that no PASS from an earlier run is left there. */
static int write_missing(const struct lab *lab, const struct result *result,
			 const struct report_request *asked, struct error *err)
{
	struct report_request request = { 0 };
	struct outputs outputs;
	const struct output *of = outputs.of;

	for (size_t i = 0; i < COUNT_OF(formats); i++)
		if (!lab->written[formats[i].kind])
			request.paths[formats[i].kind] = asked->paths[formats[i].kind];
	if (outputs_open(&outputs, &request, err))
		return -1;
	if (of[OUTPUT_JSON].file)
		result_write(of[OUTPUT_JSON].file, result);
	if (of[OUTPUT_JUNIT].file)
		report_junit(of[OUTPUT_JUNIT].file, result);
	if (of[OUTPUT_HTML].file)
		report_html(of[OUTPUT_HTML].file, result);
	if (of[OUTPUT_CSV].file)
		report_csv_header(of[OUTPUT_CSV].file);
	return outputs_commit(&outputs, err);
}

static int settle_unwritten(const struct lab *lab, char **arguments, struct error *err)
{
	struct settings settings;
	struct result *result = NULL;
	int failed = settings_parse(&settings, arguments, err);
	const char *json = settings.report.paths[OUTPUT_JSON];

	if (!failed && !settings.dry_run)
		result = result_of(lab, &settings);
	if (result && settings.command != COMMAND_WATCH)
		failed = write_missing(lab, result, &settings.report, err);
	else if (result && json && !lab->only_status)
		failed = append_to_watch(result, json, err);
	result_free(result);
	settings_free(&settings);
	return failed;
}

/* One file that cannot be written must not leave a pass in the others. */
static int settle_files(const struct lab *lab, char **arguments, struct error *err)
{
	int failed = 0;

	for (size_t i = 0; i < COUNT_OF(formats); i++)
		if (formats[i].ops && lab->written[formats[i].kind])
			failed |= amend_file(lab, formats[i].kind, formats[i].ops, err);
	if (arguments)
		failed |= settle_unwritten(lab, arguments, err);
	return failed;
}

int command_lab_verdict(char **words, struct error *err)
{
	struct lab lab = { .found.log.read = true };
	int failed = 0;

	for (; !failed && *words && strcmp(*words, "--") != 0; words++)
		failed = read_word(&lab, *words, err);
	lab.only_status = !lab.found.log.count && !lab.found.errors.count;
	if (lab.only_status && lab.status)
		lines_add(&lab.found.errors, "the client exited with status %ld", lab.status);
	for (size_t i = 0; i < lab.found.log.count; i++)
		fprintf(async_stderr(), "cmstress-lab: %s\n",
			kernel_report_describe(&lab.found.log.reports[i]).text);
	kernel_quote_text(async_stderr(), &lab.found.log);
	if (!failed && (lab.status || !lab.only_status))
		failed = settle_files(&lab, *words ? words + 1 : NULL, err);
	free(lab.found.errors.items);
	if (failed && !lab.found.log.count)
		return -1;
	if (failed)
		fprintf(async_stderr(), "cmstress: %s\n", err->text);
	return lab.found.log.count ? STATUS_FAILED : STATUS_PASSED;
}
