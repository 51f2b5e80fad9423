// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* cmstress verify --html. A scenario that failed is open, and the others are folded. */
#include <stdlib.h>

#include "report/ladder.h"
#include "report/markup.h"
#include "report/page.h"
#include "verify/formats.h"

static const struct {
	const char *tag, *text;
} badges[SCENARIO_STATES] = {
	[SCENARIO_PENDING] = { "b class=\"s4\"", "not run" },
	[SCENARIO_PASSED] = { "b class=\"s1\"", "passed" },
	[SCENARIO_FAILED] = { "b class=\"s5\"", "FAILED" },
	[SCENARIO_SKIPPED] = { "b class=\"s4\"", "skipped" },
	[SCENARIO_DEVIATED] = { "b class=\"s2\"", "known deviation" },
};

/* Frees the lines. */
static void put_lines(FILE *out, line_list *lines)
{
	if (lines->count) {
		fputs("<pre>", out);
		markup_lines(out, lines);
		fputs("</pre>\n", out);
	}
	free(lines->items);
}

static void put_explanation(FILE *out, const struct scenario_verdict *verdict)
{
	line_list lines = { 0 };

	if (verdict->state == SCENARIO_SKIPPED && verdict->decisive->reasons.count)
		lines_add(&lines, "%s", verdict->decisive->reasons.items->text);
	if (*verdict_todo(verdict) && verdict->state != SCENARIO_FAILED)
		lines_add(&lines, "todo: %s", verdict_todo(verdict));
	verdict_explain(verdict, &lines);
	verdict_list_tries(verdict, &lines);
	verdict_quote_log(verdict, &lines);
	lines_add(&lines, "took %s", units_time(verdict->seconds).text);
	put_lines(out, &lines);
}

static void put_verdict(FILE *out, const struct scenario_verdict *verdict)
{
	const enum scenario_state state = verdict->state;

	fprintf(out, "<details%s><summary>", state == SCENARIO_FAILED ? " open" : "");
	page_element(out, badges[state].tag, badges[state].text);
	fputc(' ', out);
	page_element(out, "b", verdict->scenario->name);
	fputc(' ', out);
	if (verdict->tries.count > 1)
		fprintf(out, "(%zu tries) ", verdict->tries.count);
	page_element(out, "span class=\"note\"", verdict->scenario->purpose);
	fputs("</summary>\n", out);
	put_explanation(out, verdict);
	EACH(try, verdict->tries) {
		const struct line caption = verdict_caption(verdict, try);

		if (try->ladder.count && caption.text[0])
			page_element(out, "p class=\"note\"", caption.text);
		ladder_svg(out, &try->ladder);
	}
	fputs("</details>\n", out);
}

void verdicts_write_html(FILE *out, const struct verdicts *verdicts)
{
	const struct totals totals = verdicts_total(verdicts->list, verdicts->count);
	const struct words unread = testbed_unread(verdicts->testbed);
	line_list warnings = { 0 };
	const struct line headline =
		line_format("verify: %s%s%s%s", totals_text(&totals).text,
			    verdicts->stopped ? ", and then it was stopped" : "",
			    unread.text[0] ? "; " : "", unread.text);

	page_begin(out, headline.text,
		   !verdicts->stopped && totals_status(&totals) == STATUS_PASSED);
	fputs("<dl>", out);
	testbed_describe(verdicts->testbed, &(struct summary_sink){ page_line, out });
	if (verdicts->stopped)
		page_line(out, "stopped", verdicts->stopped);
	fputs("</dl>\n", out);
	testbed_warn(verdicts->testbed, &warnings);
	put_lines(out, &warnings);
	for (size_t i = 0; i < verdicts->count; i++)
		put_verdict(out, &verdicts->list[i]);
	page_end(out);
}
