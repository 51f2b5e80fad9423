// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* A qualification as TAP, with a test for each part, and as JUnit, with a suite for each. */
#include <stdlib.h>

#include "cmd/qualify/qualification.h"
#include "verify/formats.h"

static void add_check(const struct checklist_item *item, line_list *lines)
{
	line_list details = { 0 };

	lines_add(lines, "%s: %s: %s: %s", checklist_state_names[item->state], item->subject,
		  item->name,
		  item->state == CHECKLIST_DEVIATED ? item->reason.text : item->purpose.text);
	if (item->state == CHECKLIST_FAILED)
		checklist_item_lines(item, &details);
	EACH(line, details)
		*LIST_ADD(*lines) = line_format("%s%s", line->text[0] ? "  " : "", line->text);
	free(details.items);
}

static void put_part(FILE *out, const struct qualification *all, const struct part *part,
		     bool verbose)
{
	const bool is_ok = part->state == PART_PASSED || part->state == PART_SKIPPED;
	const struct line name =
		line_format("%s: %s", part_names[part->kind], part_label(all, part).text);
	line_list lines = { 0 };

	fprintf(out, "%sok %zu - ", is_ok ? "" : "not ", (size_t)(part - all->parts.items) + 1);
	tap_write_name(out, name.text);
	if (part->state == PART_SKIPPED)
		fprintf(out, " # SKIP %s", part->reason.text);
	else if (is_ok || part->state == PART_FAILED)
		lines_add(&lines, "%s", part_outcome(part).text);
	else
		lines_add(&lines, "%s: %s", part_state_names[part->state], part_outcome(part).text);
	fputc('\n', out);
	lines_append(&lines, &part->details);
	if (part->command.text[0] && (verbose || part->state != PART_PASSED))
		lines_add(&lines, "to run it: %s", part->command.text);
	for (enum checklist_state state = 0;
	     state <= (verbose ? CHECKLIST_PASSED : CHECKLIST_WARNED); state++)
		EACH(item, part->checks)
			if (item->state == state && state != CHECKLIST_SKIPPED)
				add_check(item, &lines);
	part_list_skips(part, &lines);
	lines_append(&lines, &part->cautions);
	lines_flush(out, "#   ", &lines);
}

static void write_tap(FILE *out, const struct qualification *all, bool verbose)
{
	const struct line headline = qualification_headline(all);

	fprintf(out, "# %s\n", headline.text);
	qualification_describe(all, &(struct summary_sink){ tap_write_fact, out });
	fprintf(out, "1..%zu\n", all->parts.count);
	EACH(part, all->parts)
		put_part(out, all, part, verbose);
	/* A failure's details can scroll the first line out of sight. */
	fprintf(out, "# %s\n", headline.text);
	fflush(out);
}

/* What the part's checks do not show needs a case of its own, or the suite would read as a pass. */
static void add_part_case(struct junit_suite *suite, const struct part *part)
{
	const bool checks_failed = checklist_count(&part->checks, NULL).in_state[CHECKLIST_FAILED];
	struct junit_case *one;

	if (part->state == PART_PASSED || checks_failed)
		return;
	one = junit_add_case(suite, part_names[part->kind],
			     part->state == PART_SKIPPED ? JUNIT_SKIPPED : JUNIT_FAILED);
	*LIST_ADD(one->reasons) = part->reason;
	lines_append(&one->body, &part->details);
	if (part->command.text[0])
		lines_add(&one->body, "to run it: %s", part->command.text);
}

static void write_junit(FILE *out, const struct qualification *all)
{
	struct junit_suite suite = { .name = "cmstress.all" };
	const bool passed = qualification_status(all) == STATUS_PASSED;
	struct junit_case *one =
		junit_add_case(&suite, "verdict", passed ? JUNIT_PASSED : JUNIT_FAILED);

	*LIST_ADD(one->reasons) = *LIST_ADD(one->output) = qualification_headline(all);
	qualification_describe(all, &(struct summary_sink){ junit_add_property, &suite });
	junit_begin(out);
	junit_write_suite(out, &suite);
	EACH(part, all->parts) {
		const struct words name = words_format("cmstress.%s", part_names[part->kind]);

		suite = (struct junit_suite){ .name = name.text };
		junit_add_property(&suite, "command", part->command.text);
		checklist_add_to_junit(&part->checks, &suite);
		add_part_case(&suite, part);
		if (part->cautions.count)
			lines_append(&junit_add_case(&suite, "warnings", JUNIT_SKIPPED)->reasons,
				     &part->cautions);
		junit_write_suite(out, &suite);
	}
	junit_end(out);
}

int qualification_report(const struct qualification *all, struct outputs *outputs, bool verbose,
			 struct error *err)
{
	FILE *text = outputs->text;
	int failed;

	OUTPUTS_WRITE(outputs, OUTPUT_JSON, doc_write, qualification_to_json(all));
	OUTPUTS_WRITE(outputs, OUTPUT_HTML, qualification_write_html, all);
	OUTPUTS_WRITE(outputs, OUTPUT_JUNIT, write_junit, all);
	failed = outputs_commit(outputs, err);
	write_tap(text, all, verbose);
	return failed ? -1 : (int)qualification_status(all);
}
