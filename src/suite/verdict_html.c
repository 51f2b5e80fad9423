// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* cmstress verify --html. A scenario that failed is open, and the others are folded. */
#include <stdlib.h>

#include "report/ladder.h"
#include "report/markup.h"
#include "report/page.h"
#include "suite/formats.h"

static const struct {
	const char *tag, *text;
} badges[SCENARIO_STATES] = {
	[SCENARIO_PENDING] = { "b class=\"s4\"", "not run" },
	[SCENARIO_PASSED] = { "b class=\"s1\"", "passed" },
	[SCENARIO_FAILED] = { "b class=\"s5\"", "FAILED" },
	[SCENARIO_SKIPPED] = { "b class=\"s4\"", "skipped" },
	[SCENARIO_DEVIATED] = { "b class=\"s2\"", "known deviation" },
};

static void put_explanation(FILE *out, const struct scenario_verdict *verdict)
{
	line_list lines = { 0 };

	if (verdict->state == SCENARIO_SKIPPED && verdict->reasons.count)
		lines_add(&lines, "%s", verdict->reasons.items->text);
	if (*verdict_todo(verdict))
		lines_add(&lines, "todo: %s", verdict_todo(verdict));
	verdict_explain(verdict, &lines);
	lines_add(&lines, "took %s", units_time(verdict->seconds).text);
	fputs("<pre>", out);
	EACH(line, lines) {
		markup_text(out, line->text);
		fputc('\n', out);
	}
	fputs("</pre>\n", out);
	free(lines.items);
}

static void put_verdict(FILE *out, const struct scenario_verdict *verdict)
{
	const enum scenario_state state = verdict_state(verdict);

	fprintf(out, "<details%s><summary>", state == SCENARIO_FAILED ? " open" : "");
	page_element(out, badges[state].tag, badges[state].text);
	fputc(' ', out);
	page_element(out, "b", verdict->scenario->name);
	fputc(' ', out);
	page_element(out, "span class=\"note\"", verdict->scenario->purpose);
	fputs("</summary>\n", out);
	put_explanation(out, verdict);
	if (verdict->ladder.count && verdict->caption.text[0])
		page_element(out, "p class=\"note\"", verdict->caption.text);
	ladder_svg(out, &verdict->ladder);
	fputs("</details>\n", out);
}

void verdicts_write_html(FILE *out, const struct verdicts *verdicts)
{
	const struct totals totals = verdicts_total(verdicts->list, verdicts->count);
	struct line headline = { "" };

	text_append(headline.text, sizeof(headline.text), "verify: %s%s", totals_text(&totals).text,
		    verdicts->complete ? "" : ", and then it was stopped");
	page_begin(out, headline.text,
		   verdicts->complete && totals_status(&totals) == STATUS_PASSED);
	for (size_t i = 0; i < verdicts->count; i++)
		put_verdict(out, &verdicts->list[i]);
	page_end(out);
}
