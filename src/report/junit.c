// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* A result as JUnit: the run as a whole, then each gate. */
#include <stdlib.h>

#include "report/markup.h"
#include "report/report.h"

static void add_line(void *lines, const char *label, const char *text)
{
	lines_add(lines, "%s: %s", label, text);
}

static line_list account_of(const struct result *result)
{
	line_list lines = { 0 };

	summary_overview(result, &(struct summary_sink){ add_line, &lines });
	EACH(failure, result->failures) {
		struct line line;

		summary_failure(failure, line.text, sizeof(line.text));
		add_line(&lines, "failure", line.text);
	}
	EACH(line, result->diagnosis)
		add_line(&lines, "diagnosis", line->text);
	return lines;
}

void report_junit(FILE *out, const struct result *result)
{
	const struct line headline = summary_headline(result);
	const line_list account = account_of(result);
	struct junit_case cases[MOST_GATES + 2] = {
		{ .name = "run",
		  .message = headline.text,
		  .reasons = &result->problems,
		  .state = result->verdict == VERDICT_PASS ? JUNIT_PASSED : JUNIT_FAILED,
		  .seconds = result->seconds.total,
		  .body = &result->diagnosis,
		  .output = &account }
	};
	size_t count = 1;

	EACH(gate, result->gates)
		if (count < COUNT_OF(cases))
			cases[count++] =
				(struct junit_case){ .name = gate->text,
						     .message = gate->observed.text,
						     .state = gate->passed ? JUNIT_PASSED :
									     JUNIT_FAILED };
	junit_write(out, "cmstress", cases, count);
	free(account.items);
}
