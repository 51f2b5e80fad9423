// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* A result as JUnit: the run as a whole, what it could not judge, then each gate. */

#include "report/kernel_quote.h"
#include "report/markup.h"
#include "report/report.h"

static void add_line(void *lines, const char *label, const char *text)
{
	lines_add(lines, "%s: %s", label, text);
}

static line_list account_of(const struct result *result, const struct kernel_log *log)
{
	line_list lines = { 0 };

	*LIST_ADD(lines) = summary_headline(result);
	EACH(line, result->warnings)
		add_line(&lines, "warning", line->text);
	summary_overview(result, &(struct summary_sink){ add_line, &lines });
	EACH(failure, result->failures) {
		struct line line;

		summary_failure(failure, line.text, sizeof(line.text));
		add_line(&lines, "failure", line.text);
	}
	EACH(line, result->diagnosis)
		add_line(&lines, "diagnosis", line->text);
	if (result->verdict == VERDICT_PASS)
		kernel_quote_lines(log, &lines);
	return lines;
}

void report_junit(FILE *out, const struct result *result)
{
	struct junit_suite suite = { .name = "cmstress" };
	struct junit_case *one = junit_add_case(
		&suite, "run", result->verdict == VERDICT_PASS ? JUNIT_PASSED : JUNIT_FAILED);
	struct kernel_log log = { 0 };

	result_kernel_log(result, &log);
	one->seconds = result->seconds.total;
	*LIST_ADD(one->reasons) = summary_headline(result);
	lines_append(&one->reasons, &result->problems);
	lines_append(&one->body, &result->diagnosis);
	kernel_quote_lines(&log, &one->body);
	one->output = account_of(result, &log);
	/* CI systems hide the output of a case that passed, so this needs a case of its own. */
	if (result->unjudged.count) {
		one = junit_add_case(&suite, "not judged", JUNIT_SKIPPED);
		lines_append(&one->reasons, &result->unjudged);
	}
	EACH(gate, result->gates) {
		one = junit_add_case(&suite, gate->text,
				     gate->passed ? JUNIT_PASSED : JUNIT_FAILED);
		lines_add(&one->reasons, "%s", gate->observed.text);
	}
	junit_write(out, &suite);
}
