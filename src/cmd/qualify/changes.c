// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* cmstress compare, for results that are made of checks: lists those whose state changed. */
#include <stdlib.h>
#include <string.h>

#include "cmd/qualify/qualification.h"
#include "report/compare.h"

#define FIGURE_ROW "  %-22s %12s %12s\n"

enum change {
	NEWLY_FAILING,
	NO_LONGER_RUN,
	STILL_FAILING,
	FIXED,
	NEWLY_RUN,
	OTHER_CHANGE,
	UNCHANGED
};

static const char *const headings[] = {
	[NEWLY_FAILING] = "Fails in B, and did not in A",
	[NO_LONGER_RUN] = "Was checked in A, but not in B",
	[STILL_FAILING] = "Fails in both",
	[FIXED] = "Failed in A, and does not in B",
	[NEWLY_RUN] = "Was checked in B, but not in A",
	[OTHER_CHANGE] = "Changed in another way",
};

struct change_list {
	line_list lines;
	size_t count; /* of checks, which may share a line */
	bool has_whole_subject;
};

static bool has_subject(const checklist *checks, const char *subject)
{
	EACH(item, *checks)
		if (!strcmp(item->subject, subject))
			return true;
	return false;
}

static void keep_worst(checklist *worst, const struct checklist_item *item)
{
	const struct checklist_item *found = checklist_find(worst, item);
	struct checklist_item *kept;

	if (item->state == CHECKLIST_SKIPPED || (found && found->state <= item->state))
		return;
	kept = found ? &worst->items[found - worst->items] :
		       checklist_add(worst, item->subject, item->name, item->state);
	kept->state = item->state;
	kept->reason = item->reason;
}

/* Each check that ran, once, in its worst state. A part that failed with no check counts as one. */
static checklist checks_of(const struct qualification *all)
{
	checklist worst = { 0 };

	EACH(part, all->parts) {
		const bool checks_failed =
			checklist_count(&part->checks, NULL).in_state[CHECKLIST_FAILED];
		struct checklist_item whole = { .subject = "part",
						.state = CHECKLIST_FAILED,
						.reason = part->reason };

		EACH(item, part->checks)
			keep_worst(&worst, item);
		text_copy(whole.name, sizeof(whole.name), part_names[part->kind]);
		if (part->state == PART_FAILED && !checks_failed)
			keep_worst(&worst, &whole);
	}
	return worst;
}

/* Either may be NULL, for a check that did not run. */
static enum change change_of(const struct checklist_item *a, const struct checklist_item *b)
{
	if (b && b->state == CHECKLIST_FAILED)
		return a && a->state == CHECKLIST_FAILED ? STILL_FAILING : NEWLY_FAILING;
	if (!a || !b)
		return a ? NO_LONGER_RUN : NEWLY_RUN;
	if (a->state == CHECKLIST_FAILED)
		return FIXED;
	return a->state == b->state ? UNCHANGED : OTHER_CHANGE;
}

static struct line describe_change(const struct checklist_item *item,
				   const struct checklist_item *a, const struct checklist_item *b)
{
	struct line line = line_format("%s: %s: %s -> %s", item->subject, item->name,
				       a ? checklist_state_names[a->state] : "not run",
				       b ? checklist_state_names[b->state] : "not run");

	if (b && b->state != CHECKLIST_PASSED)
		LINE_APPEND(line, ": %s", b->reason.text);
	return line;
}

/* @item is on @side, and @other_side may lack it. */
static void add_change(struct change_list *lists, const struct checklist_item *item, enum side side,
		       const checklist *other_side)
{
	const struct checklist_item *other = checklist_find(other_side, item);
	const struct checklist_item *a = side == SIDE_A ? item : other;
	const struct checklist_item *b = side == SIDE_A ? other : item;
	struct change_list *list = &lists[change_of(a, b)];
	struct line line = describe_change(item, a, b);

	/* A part that ran on one side only would otherwise take hundreds of lines. */
	if (item->state != CHECKLIST_FAILED && !has_subject(other_side, item->subject)) {
		line = line_format("%s: the whole subject", item->subject);
		list->has_whole_subject = true;
	}
	if (list != &lists[UNCHANGED] && !lines_contain(&list->lines, line.text))
		*LIST_ADD(list->lines) = line;
	list->count++;
}

static struct result *scale_run_of(const struct qualification *all)
{
	struct error ignored;

	EACH(part, all->parts)
		if (part->kind == PART_SCALE && part->checks.count)
			return part_read_run(part->result, &ignored);
	return NULL;
}

static void put_figures(FILE *out, struct result *const *runs)
{
	const struct compare_request request = {
		{ { .results = runs, .count = 1 }, { .results = runs + 1, .count = 1 } },
		.rows = "connects a second,disconnects a second,connect,disconnect,retries"
	};
	const struct figures figures = compare_figures(&request);

	fprintf(out,
		"%s. These figures are not judged, since one run\non each side cannot tell a "
		"change from noise.\n",
		part_titles[PART_SCALE]);
	fprintf(out, FIGURE_ROW, "", "A", "B");
	for (const struct figure *figure = figures.list; figure < figures.list + figures.count;
	     figure++)
		fprintf(out, FIGURE_ROW, figure->label.text,
			figure_text(figure, figure_value(figure, runs[SIDE_A])).text,
			figure_text(figure, figure_value(figure, runs[SIDE_B])).text);
}

static void compare_scale(FILE *out, const struct qualification *a, const struct qualification *b)
{
	struct result *const runs[SIDES] = { scale_run_of(a), scale_run_of(b) };

	if (runs[SIDE_A] && runs[SIDE_B])
		put_figures(out, runs);
	result_free(runs[SIDE_A]);
	result_free(runs[SIDE_B]);
}

static void put_side(FILE *out, const char *name, const struct qualification *all)
{
	report_text_line(out, name, qualification_headline(all).text);
	qualification_describe(all, &(struct summary_sink){ report_text_line, out });
	fputc('\n', out);
}

struct check_changes qualification_compare(FILE *out, const struct qualification *a,
					   const struct qualification *b)
{
	checklist of_a = checks_of(a), of_b = checks_of(b);
	struct change_list lists[UNCHANGED + 1] = { 0 };
	struct check_changes changes;

	EACH(item, of_b)
		add_change(lists, item, SIDE_B, &of_a);
	EACH(item, of_a)
		if (!checklist_find(&of_b, item))
			add_change(lists, item, SIDE_A, &of_b);
	changes.newly_failing = lists[NEWLY_FAILING].count;
	changes.lacks_subject = lists[NO_LONGER_RUN].has_whole_subject;
	changes.in_both = lists[STILL_FAILING].count + lists[FIXED].count +
			  lists[OTHER_CHANGE].count + lists[UNCHANGED].count;
	fprintf(out,
		"Checks: %zu newly failing, %zu fixed, %zu still failing, %zu no longer run, %zu "
		"unchanged\n\n",
		changes.newly_failing, lists[FIXED].count, lists[STILL_FAILING].count,
		lists[NO_LONGER_RUN].count, lists[UNCHANGED].count);
	put_side(out, "A", a);
	put_side(out, "B", b);
	for (enum change change = 0; change < UNCHANGED; change++) {
		if (!lists[change].count)
			continue;
		fprintf(out, "%s (%zu):\n", headings[change], lists[change].count);
		lines_flush(out, "  ", &lists[change].lines);
		fputc('\n', out);
	}
	compare_scale(out, a, b);
	checklist_free(&of_a);
	checklist_free(&of_b);
	return changes;
}
