// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* A qualification as a page: the verdict, the parts, what failed, what was not run, and the rest. */
#include <stdlib.h>

#include "cmd/qualify/qualification.h"
#include "report/page.h"

static const struct {
	const char *tag, *text;
} badges[PART_STATES] = {
	[PART_PASSED] = { "b class=\"s1\"", "passed" },
	[PART_FAILED] = { "b class=\"s5\"", "FAILED" },
	[PART_SKIPPED] = { "b class=\"s4\"", "not run" },
	[PART_INCOMPLETE] = { "b class=\"s5\"", "did not finish" },
	[PART_NOT_REACHED] = { "b class=\"s2\"", "not reached" },
};

static size_t number_of(const struct qualification *all, const struct part *part)
{
	return (size_t)(part - all->parts.items) + 1;
}

static void put_table(FILE *out, const struct qualification *all)
{
	fputs("<h2>What was checked</h2>\n<div class=\"wide\"><table class=\"parts\">\n"
	      "<tr><th>Part</th><th>State</th><th>Outcome</th><th>Time</th></tr>\n",
	      out);
	EACH(part, all->parts) {
		fprintf(out, "<tr><td><a href=\"#part-%zu\">", number_of(all, part));
		markup_text(out, part_label(all, part).text);
		fputs("</a></td><td>", out);
		page_element(out, badges[part->state].tag, badges[part->state].text);
		fputs("</td>", out);
		page_element(out, "td", part_outcome(part).text);
		page_element(out, "td", part->seconds > 0 ? units_time(part->seconds).text : "");
		fputs("</tr>\n", out);
	}
	fputs("</table></div>\n", out);
}

static void put_command(FILE *out, const char *lead, const struct part *part)
{
	if (!part->command.text[0])
		return;
	fprintf(out, "<p class=\"note\">%s ", lead);
	page_element(out, "code", part->command.text);
	fputs("</p>\n", out);
}

static void put_failures(FILE *out, const struct qualification *all)
{
	const char *heading = "<h2>Failures</h2>\n";

	EACH(part, all->parts) {
		if (part->state != PART_FAILED && part->state != PART_INCOMPLETE)
			continue;
		fputs(heading, out);
		heading = "";
		page_element(out, "h3 class=\"subject\"", part_label(all, part).text);
		if (part->reason.text[0])
			page_element(out, "p", part->reason.text);
		page_lines(out, &part->details);
		put_command(out, "To run this part alone:", part);
		checklist_html_failures(out, &part->checks);
	}
}

static void put_not_run(FILE *out, const struct qualification *all)
{
	const char *heading = "<h2>What was not run</h2>\n";

	EACH(part, all->parts) {
		const bool is_whole =
			part->state == PART_SKIPPED || part->state == PART_NOT_REACHED;
		line_list skips = { 0 };

		part_list_skips(part, &skips);
		if (!is_whole && !skips.count)
			continue;
		fputs(heading, out);
		heading = "";
		page_element(out, "h3 class=\"subject\"", part_label(all, part).text);
		if (is_whole) {
			page_element(out, "p", part->reason.text);
			put_command(out, "To run it:", part);
		}
		EACH(skip, skips)
			page_element(out, "p", skip->text);
		free(skips.items);
	}
}

static void put_warnings(FILE *out, const struct qualification *all)
{
	const char *heading = "<h2>Warnings</h2>\n";

	EACH(part, all->parts) {
		line_list lines = { 0 };

		EACH(item, part->checks)
			if (item->state == CHECKLIST_WARNED)
				lines_add(&lines, "%s: %s: %s", item->subject, item->name,
					  item->reason.text);
		lines_append(&lines, &part->cautions);
		if (!lines.count)
			continue;
		fputs(heading, out);
		heading = "";
		page_element(out, "h3 class=\"subject\"", part_label(all, part).text);
		page_lines(out, &lines);
		free(lines.items);
	}
}

static void put_part(FILE *out, const struct qualification *all, const struct part *part)
{
	const struct check_counts counts = checklist_count(&part->checks, NULL);

	fprintf(out, "<h2 id=\"part-%zu\">", number_of(all, part));
	markup_text(out, part_label(all, part).text);
	fputs(": ", out);
	page_element(out, badges[part->state].tag, badges[part->state].text);
	fputs("</h2>\n", out);
	page_element(out, "p", part_purposes[part->kind]);
	if (part->result)
		put_command(out, "Command:", part);
	checklist_html_legend(out, &counts);
	checklist_html_subjects(out, &part->checks);
}

void qualification_write_html(FILE *out, const struct qualification *all)
{
	page_begin(out, qualification_headline(all).text,
		   qualification_status(all) == STATUS_PASSED);
	page_element(out, "p",
		     "This report qualifies the RDMA connection manager (CM) of the server below. "
		     "The CM is the part of the kernel that opens and closes InfiniBand and RoCE "
		     "connections. The verdict covers only the parts that ran.");
	fputs("<dl>\n", out);
	qualification_describe(all, &(struct summary_sink){ page_line, out });
	fputs("</dl>\n", out);
	put_table(out, all);
	put_failures(out, all);
	put_not_run(out, all);
	put_warnings(out, all);
	EACH(part, all->parts)
		put_part(out, all, part);
	page_end(out);
}
