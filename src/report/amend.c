// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "report/amend.h"

#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "report/kernel_quote.h"
#include "report/markup.h"
#include "report/page.h"
#include "result/lines_json.h"

line_list amendment_problems(const struct amendment *amendment)
{
	line_list lines = { 0 };

	kernel_log_judge(&amendment->log, &lines, &lines);
	lines_append(&lines, &amendment->errors);
	return lines;
}

static bool has_verdict(const json_t *doc, enum verdict verdict)
{
	const char *name = json_string_value(doc_get(doc, "verdict"));

	return name && strcmp(name, verdict_names[verdict]) == 0;
}

static bool json_passes(const char *text)
{
	json_t *doc = json_loads(text, 0, NULL);
	const bool passes =
		has_verdict(doc, VERDICT_PASS) || json_is_true(doc_get(doc, "confirmed")) ||
		(json_is_true(doc_get(doc, "complete")) && doc_whole(doc_get(doc, "failed")) == 0);

	json_decref(doc);
	return passes;
}

static bool json_quotes(const char *text, const char *line)
{
	json_t *value = json_string(line);
	char *quoted = json_dumps(value, JSON_ENCODE_ANY);
	const bool found = quoted && strstr(text, quoted);

	free(quoted);
	json_decref(value);
	return found;
}

static void append_lines(json_t *list, const line_list *lines)
{
	EACH(line, *lines) {
		json_t *text = doc_of_text(line->text);
		size_t i = 0;

		while (i < json_array_size(list) && !json_equal(json_array_get(list, i), text))
			i++;
		if (i == json_array_size(list))
			json_array_append(list, text);
		json_decref(text);
	}
}

static void count_failure(json_t *doc)
{
	doc_set(doc, "failed",
		doc_of_number((double)or_default(doc_whole(doc_get(doc, "failed")), 0) + 1));
}

static void add_failed_scenario(json_t *doc, const line_list *problems)
{
	json_t *reasons = json_array();

	EACH(problem, *problems)
		json_array_append_new(reasons, json_pack("{sn sn so}", "line", "statement", "text",
							 doc_of_text(problem->text)));
	json_array_append_new(doc_get(doc, "scenarios"),
			      json_pack("{ss ss so s[]}", "name", "lab", "state", "failed",
					"reasons", reasons, "timeline"));
	count_failure(doc);
}

static void add_failed_part(json_t *doc, const line_list *problems, const struct kernel_log *log)
{
	line_list details = { 0 };

	lines_append(&details, problems);
	kernel_quote_lines(log, &details);
	json_array_append_new(doc_get(doc, "parts"),
			      json_pack("{ss ss so so}", "name", "lab", "state", "failed", "reason",
					doc_of_text(problems->items->text), "details",
					lines_write_json(&details)));
	doc_set(doc, "verdict", doc_of_text(verdict_names[VERDICT_FAIL]));
	count_failure(doc);
	free(details.items);
}

static void set_error(json_t *doc, const line_list *problems)
{
	if (!json_is_string(doc_get(doc, "error")))
		doc_set(doc, "error", doc_of_text(problems->items->text));
}

/* A disturbed run's own errors fail nothing, so the lab's go into a list of their own. */
static json_t *errors_of(json_t *doc)
{
	if (!doc_get(doc, "disturbed"))
		return doc_get(doc, "errors");
	if (!doc_get(doc, "lab_errors"))
		doc_set(doc, "lab_errors", json_array());
	return doc_get(doc, "lab_errors");
}

static bool json_write(FILE *out, const char *text, const struct amendment *amendment)
{
	json_t *doc = json_loads(text, 0, NULL);
	line_list problems;

	if (!json_is_object(doc)) {
		json_decref(doc);
		return false;
	}
	problems = amendment_problems(amendment);
	if (has_verdict(doc, VERDICT_PASS))
		doc_set(doc, "verdict", doc_of_text(verdict_names[VERDICT_FAIL]));
	if (doc_get(doc, "scenarios")) {
		add_failed_scenario(doc, &problems);
	} else if (doc_get(doc, "qualification")) {
		add_failed_part(doc, &problems, &amendment->log);
	} else if (doc_get(doc, "timers")) {
		set_error(doc, &problems);
	} else if (doc_get(doc, "doctor")) {
		count_failure(doc);
		set_error(doc, &problems);
	} else if (doc_get(doc, "sweep")) {
		doc_set(doc, "confirmed", json_false());
		set_error(doc, &problems);
	} else {
		/* "cmstress report" derives the problems again from the errors and logs. */
		append_lines(doc_get(doc, "problems"), &problems);
		append_lines(errors_of(doc), &amendment->errors);
	}
	doc_set(doc, "console_log", fields_write(kernel_log_fields, &amendment->log));
	doc_write(out, doc);
	free(problems.items);
	return true;
}

const struct amend_ops amend_json = { json_passes, json_quotes, json_write };

static bool markup_quotes(const char *text, const char *line)
{
	char *quoted = NULL;
	size_t length;
	FILE *out = memory_check(open_memstream(&quoted, &length));
	bool found;

	markup_text(out, line);
	found = !fclose(out) && strstr(text, quoted);
	free(quoted);
	return found;
}

static bool junit_passes(const char *text)
{
	return !strstr(text, "<failure");
}

static bool junit_amend(FILE *out, const char *text, const struct amendment *amendment)
{
	const char *end = strstr(text, "</testsuites>");
	struct junit_suite suite = { .name = "cmstress.lab" };
	struct junit_case *failed;

	if (!end)
		return false;
	failed = junit_add_case(&suite, "lab", JUNIT_FAILED);
	failed->reasons = amendment_problems(amendment);
	kernel_quote_lines(&amendment->log, &failed->body);
	fwrite(text, 1, (size_t)(end - text), out);
	junit_write_suite(out, &suite);
	fputs(end, out);
	return true;
}

const struct amend_ops amend_junit = { junit_passes, markup_quotes, junit_amend };

static bool html_passes(const char *text)
{
	return strstr(text, "<h1 class=\"pass\">") != NULL;
}

static bool html_amend(FILE *out, const char *text, const struct amendment *amendment)
{
	const char *heading = strstr(text, "<h1");
	const char *end = heading ? strstr(heading, "</h1>") : NULL;
	line_list problems;

	if (!end)
		return false;
	problems = amendment_problems(amendment);
	page_begin(out, line_format("FAIL: %s", problems.items->text).text, false);
	fputs("<dl>\n", out);
	EACH(problem, problems)
		page_line(out, "because", problem->text);
	fputs("</dl>\n", out);
	kernel_quote_html(out, &amendment->log);
	/* Keep the old headline for its counts. It is already escaped. */
	heading = strchr(heading, '>') + 1;
	if (strncmp(heading, "PASS: ", 6) == 0)
		heading += 6;
	fprintf(out, "<h2>The client reported: %.*s</h2>%s", (int)(end - heading), heading,
		end + strlen("</h1>"));
	free(problems.items);
	return true;
}

const struct amend_ops amend_html = { html_passes, markup_quotes, html_amend };
