// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* cmstress verify --html: the verdict, the failures, and then every scenario by subject. */
#include <stdlib.h>

#include "report/page.h"
#include "verify/formats.h"

static struct line headline_of(const struct verdicts *verdicts, const struct totals *totals)
{
	const struct words unread = testbed_unread(verdicts->testbed);
	const char *verdict = "PASS";

	if (totals_status(totals) == STATUS_FAILED)
		verdict = "FAIL";
	else if (verdicts->stopped || totals_status(totals) != STATUS_PASSED)
		verdict = "INCOMPLETE";
	return line_format("%s: %s%s%s%s", verdict, totals_text(totals).text,
			   verdicts->stopped ? ", and then it was stopped" : "",
			   unread.text[0] ? "; " : "", unread.text);
}

void verdicts_write_html(FILE *out, const struct verdicts *verdicts)
{
	const struct totals totals = verdicts_total(verdicts->list, verdicts->count);
	struct check_counts counts;
	line_list warnings = { 0 };
	checklist checks = { 0 };

	verdicts_list_checks(verdicts, &checks);
	counts = checklist_count(&checks, NULL);
	page_begin(out, headline_of(verdicts, &totals).text,
		   !verdicts->stopped && totals_status(&totals) == STATUS_PASSED);
	page_element(out, "p",
		     "Each scenario is a short test of the connection manager (CM) in a host's "
		     "kernel, with a known right answer.");
	fputs("<dl>", out);
	testbed_describe(verdicts->testbed, &(struct summary_sink){ page_line, out });
	if (verdicts->stopped)
		page_line(out, "stopped", verdicts->stopped);
	if (verdicts->others)
		page_line(out, "not run", verdicts->others);
	fputs("</dl>\n", out);
	testbed_warn(verdicts->testbed, &warnings);
	page_lines(out, &warnings);
	free(warnings.items);
	if (counts.in_state[CHECKLIST_FAILED])
		fputs("<h2>Failures</h2>\n", out);
	checklist_html_failures(out, &checks);
	fputs("<h2>Scenarios by subject</h2>\n", out);
	checklist_html_legend(out, &counts);
	checklist_html_subjects(out, &checks);
	page_end(out);
	checklist_free(&checks);
}
