// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* The top of a result's page: what was checked, and what was found. */
#include <inttypes.h>
#include <stdlib.h>

#include "report/checks.h"
#include "report/html_sections.h"
#include "report/kernel_quote.h"
#include "report/markup.h"
#include "report/page.h"
#include "report/terms.h"

#define LINES_SHOWN 50

static const struct {
	const char *tag, *text;
} badges[CHECK_STATES] = {
	[CHECK_FAILED] = { "b class=\"s5\"", "failed" },
	[CHECK_WARNED] = { "b class=\"s2\"", "warning" },
	[CHECK_PASSED] = { "b class=\"s1\"", "passed" },
	[CHECK_PARTLY_JUDGED] = { "b class=\"s2\"", "partly judged" },
	[CHECK_NOT_JUDGED] = { "b class=\"s4\"", "not judged" },
};

static void put_check(FILE *out, const struct result_check *check)
{
	fputs("<li>", out);
	page_element(out, badges[check->state].tag, badges[check->state].text);
	fputc(' ', out);
	page_element(out, "b", check->name);
	fputc(' ', out);
	page_element(out, "span", check->finding.text);
	fputs("</li>\n", out);
}

void html_checks(FILE *out, const struct result *result)
{
	result_checks checks = checks_of(result);

	fputs("<h2>What was checked</h2>\n", out);
	if (result->merged > 1)
		page_note(
			out,
			line_format("These checks are on the sum of %" PRIu64
				    " results. One that only some of them made covers only those.",
				    result->merged)
				.text);
	fputs("<ul class=\"checks\">\n", out);
	for (enum check_state state = 0; state < CHECK_STATES; state++)
		EACH(check, checks)
			if (check->state == state)
				put_check(out, check);
	fputs("</ul>\n", out);
	free(checks.items);
}

static void put_lines(FILE *out, const char *title, const line_list *lines)
{
	if (!lines->count)
		return;
	page_element(out, "h3", title);
	fputs("<ul>\n", out);
	for (size_t i = 0; i < min_u64(lines->count, LINES_SHOWN); i++) {
		page_element(out, "li", lines->items[i].text);
		fputc('\n', out);
	}
	if (lines->count > LINES_SHOWN)
		fprintf(out, "<li>and %zu more, which --json has</li>\n",
			lines->count - LINES_SHOWN);
	fputs("</ul>\n", out);
}

static void put_causes(FILE *out, const struct result *result, enum outcome outcome)
{
	fprintf(out, "<p class=\"outcome\"><b class=\"s5\">%" PRIu64 " %s</b> ",
		result->outcomes[outcome], outcome_names[outcome]);
	markup_text(out, terms_outcome(outcome));
	fputs("</p><ul>\n", out);
	EACH(failure, result->failures) {
		char line[2 * sizeof(struct line)];

		if (failure->first.outcome != outcome)
			continue;
		summary_failure(failure, line, sizeof(line));
		page_element(out, "li", line);
		fputc('\n', out);
	}
	fputs("</ul>\n", out);
}

static void put_failures(FILE *out, const struct result *result)
{
	if (!result->failed)
		return;
	fputs("<h3>Failures by cause</h3>\n", out);
	page_note(out,
		  "Under each outcome, a line gives the attempts that failed in one way: how many, "
		  "in which step, the number of the first, and what is known of the cause.");
	for (enum outcome outcome = OUTCOME_OK + 1; outcome < OUTCOME_COUNT; outcome++)
		if (result->outcomes[outcome])
			put_causes(out, result, outcome);
}

void html_findings(FILE *out, const struct result *result)
{
	struct kernel_log log = { 0 };

	result_kernel_log(result, &log);
	if (result->problems.count || result->failed)
		fputs("<h2>Failures</h2>\n", out);
	else if (result->warnings.count || result->diagnosis.count || log.count)
		fputs("<h2>Remarks</h2>\n", out);
	put_lines(out, "Reasons for the verdict", &result->problems);
	put_failures(out, result);
	put_lines(out, "Diagnosis", &result->diagnosis);
	put_lines(out, "Warnings, which do not change the verdict", &result->warnings);
	kernel_quote_html(out, &log);
}
