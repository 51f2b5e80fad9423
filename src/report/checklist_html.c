// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* A checklist on a page. A check that failed is unfolded, so that it also shows on paper. */
#include <stdlib.h>
#include <string.h>

#include "report/checklist.h"
#include "report/ladder.h"
#include "report/page.h"

static const struct {
	const char *tag, *meaning;
} badges[CHECKLIST_STATES] = {
	[CHECKLIST_FAILED] = { "b class=\"s5\"", NULL },
	[CHECKLIST_WARNED] = { "b class=\"s2\"",
			       "The check passed, but found something to look at." },
	[CHECKLIST_DEVIATED] = { "b class=\"s2\"",
				 "Unmodified Linux is known to get this wrong, and the kernel "
				 "under test got it wrong in just the same way. That is not "
				 "counted as a failure." },
	[CHECKLIST_SKIPPED] = { "b class=\"s4\"",
				"The check could not be made on these hosts, so it says nothing "
				"about them. Its line gives the reason." },
	[CHECKLIST_PASSED] = { "b class=\"s1\"", NULL },
};

static void put_title(FILE *out, const struct checklist_item *item, const char *name)
{
	const bool gives_reason = item->state == CHECKLIST_SKIPPED && item->reason.text[0];

	page_element(out, badges[item->state].tag, checklist_state_names[item->state]);
	fputc(' ', out);
	page_element(out, "b", name);
	fputc(' ', out);
	page_element(out, "span class=\"note\"",
		     gives_reason ? item->reason.text : item->purpose.text);
}

static void put_name_only(FILE *out, const struct checklist_item *item, const char *name)
{
	fputs("<div class=\"check\">", out);
	put_title(out, item, name);
	fputs("</div>\n", out);
}

static void put_item(FILE *out, const struct checklist_item *item, const char *name)
{
	line_list lines = { 0 };

	if (!item->details.count && !item->ladders.count) {
		put_name_only(out, item, name);
		return;
	}
	fprintf(out, "<details%s><summary>",
		item->state == CHECKLIST_FAILED ? " open" : " class=\"sound\"");
	put_title(out, item, name);
	fputs("</summary>\n", out);
	lines_append(&lines, &item->details);
	if (item->seconds > 0)
		lines_add(&lines, "took %s", units_time(item->seconds).text);
	page_lines(out, &lines);
	free(lines.items);
	EACH(ladder, item->ladders) {
		if (ladder->caption.text[0])
			page_note(out, ladder->caption.text);
		ladder_svg(out, &ladder->steps);
	}
	fputs("</details>\n", out);
}

void checklist_html_failures(FILE *out, const checklist *list)
{
	EACH(item, *list)
		if (item->state == CHECKLIST_FAILED)
			put_item(out, item, line_format("%s: %s", item->subject, item->name).text);
}

static void put_subject(FILE *out, const checklist *list, const char *subject,
			const struct check_counts *counts)
{
	fputs("<h3 class=\"subject\">", out);
	markup_text(out, subject);
	fputc(' ', out);
	page_element(out, "span class=\"note\"", check_counts_text(counts).text);
	fputs("</h3>\n", out);
	for (enum checklist_state state = 0; state < CHECKLIST_STATES; state++) {
		EACH(item, *list) {
			if (item->state != state || strcmp(item->subject, subject) != 0)
				continue;
			if (state == CHECKLIST_FAILED)
				put_name_only(out, item, item->name);
			else
				put_item(out, item, item->name);
		}
	}
}

void checklist_html_subjects(FILE *out, const checklist *list)
{
	line_list subjects = { 0 };

	EACH(item, *list)
		if (item->state == CHECKLIST_FAILED && !lines_contain(&subjects, item->subject))
			lines_add(&subjects, "%s", item->subject);
	EACH(item, *list)
		if (!lines_contain(&subjects, item->subject))
			lines_add(&subjects, "%s", item->subject);
	EACH(subject, subjects) {
		const struct check_counts counts = checklist_count(list, subject->text);

		put_subject(out, list, subject->text, &counts);
	}
	free(subjects.items);
}

void checklist_html_legend(FILE *out, const struct check_counts *counts)
{
	for (enum checklist_state state = 0; state < CHECKLIST_STATES; state++) {
		if (!counts->in_state[state] || !badges[state].meaning)
			continue;
		fputs("<p class=\"note\">", out);
		page_element(out, badges[state].tag, checklist_state_names[state]);
		fprintf(out, ": %s</p>\n", badges[state].meaning);
	}
}
