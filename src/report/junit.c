// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* A result as JUnit: the run as a whole, what it could not judge, then each gate. */
#include <stdlib.h>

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

/* The body of the run's failure. */
static line_list causes_of(const struct result *result, const struct kernel_log *log)
{
	line_list lines = { 0 };

	EACH(line, result->diagnosis)
		*LIST_ADD(lines) = *line;
	kernel_quote_lines(log, &lines);
	return lines;
}

void report_junit(FILE *out, const struct result *result)
{
	const struct line headline = summary_headline(result);
	struct junit_case cases[MOST_GATES + 3];
	struct kernel_log log = { 0 };
	line_list account, causes;
	size_t count = 0;

	result_kernel_log(result, &log);
	account = account_of(result, &log);
	causes = causes_of(result, &log);
	cases[count++] = (struct junit_case){
		.name = "run",
		.message = headline.text,
		.reasons = &result->problems,
		.state = result->verdict == VERDICT_PASS ? JUNIT_PASSED : JUNIT_FAILED,
		.seconds = result->seconds.total,
		.body = &causes,
		.output = &account,
	};
	/* A CI system shows nothing of a case that passed. */
	if (result->unjudged.count)
		cases[count++] = (struct junit_case){ .name = "not judged",
						      .reasons = &result->unjudged,
						      .state = JUNIT_SKIPPED };
	EACH(gate, result->gates)
		if (count < COUNT_OF(cases))
			cases[count++] =
				(struct junit_case){ .name = gate->text,
						     .message = gate->observed.text,
						     .state = gate->passed ? JUNIT_PASSED :
									     JUNIT_FAILED };
	junit_write(out, "cmstress", cases, count);
	free(account.items);
	free(causes.items);
}
