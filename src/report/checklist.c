// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "report/checklist.h"

#include <stdlib.h>
#include <string.h>

#include "report/ladder.h"

const char *const checklist_state_names[CHECKLIST_STATES] = { "FAILED", "warning",
							      "known deviation", "skipped",
							      "passed" };

struct checklist_item *checklist_add(checklist *list, const char *subject, const char *name,
				     enum checklist_state state)
{
	struct checklist_item *item = LIST_ADD(*list);

	text_copy(item->subject, sizeof(item->subject), subject);
	text_copy(item->name, sizeof(item->name), name);
	item->state = state;
	return item;
}

void checklist_add_ladder(struct checklist_item *item, const char *caption,
			  const ladder_steps *steps)
{
	struct captioned_ladder *ladder;

	if (!steps->count)
		return;
	ladder = LIST_ADD(item->ladders);
	text_copy(ladder->caption.text, sizeof(ladder->caption.text), caption);
	EACH(step, *steps)
		*LIST_ADD(ladder->steps) = *step;
}

const struct checklist_item *checklist_find(const checklist *list,
					    const struct checklist_item *item)
{
	EACH(other, *list)
		if (!strcmp(other->name, item->name) && !strcmp(other->subject, item->subject))
			return other;
	return NULL;
}

void checklist_item_free(struct checklist_item *item)
{
	EACH(ladder, item->ladders)
		free(ladder->steps.items);
	free(item->ladders.items);
	free(item->details.items);
}

void checklist_free(checklist *list)
{
	EACH(item, *list)
		checklist_item_free(item);
	free(list->items);
	*list = (checklist){ 0 };
}

struct check_counts checklist_count(const checklist *list, const char *subject)
{
	struct check_counts counts = { { 0 } };

	EACH(item, *list)
		if (!subject || !strcmp(item->subject, subject))
			counts.in_state[item->state]++;
	return counts;
}

struct words check_counts_text(const struct check_counts *counts)
{
	static const struct {
		enum checklist_state state;
		const char *one, *several;
	} words[] = { { CHECKLIST_FAILED, "failed", "failed" },
		      { CHECKLIST_PASSED, "passed", "passed" },
		      { CHECKLIST_WARNED, "warning", "warnings" },
		      { CHECKLIST_DEVIATED, "known deviation", "known deviations" },
		      { CHECKLIST_SKIPPED, "skipped", "skipped" } };
	struct words text = { "" };

	for (size_t i = 0; i < COUNT_OF(words); i++) {
		const size_t count = counts->in_state[words[i].state];

		if (count)
			LINE_APPEND(text, "%s%s", text.text[0] ? ", " : "",
				    text_count(count, words[i].one, words[i].several).text);
	}
	return text;
}

void checklist_item_lines(const struct checklist_item *item, line_list *lines)
{
	lines_append(lines, &item->details);
	EACH(ladder, item->ladders) {
		if (ladder->caption.text[0])
			*LIST_ADD(*lines) = ladder->caption;
		ladder_lines(&ladder->steps, lines);
	}
}

/* JUnit has no warning, so a warning passes, with its text as the case's output. */
void checklist_add_to_junit(const checklist *list, struct junit_suite *suite)
{
	static const enum junit_state states[CHECKLIST_STATES] = {
		[CHECKLIST_FAILED] = JUNIT_FAILED,
		[CHECKLIST_WARNED] = JUNIT_PASSED,
		[CHECKLIST_DEVIATED] = JUNIT_SKIPPED,
		[CHECKLIST_SKIPPED] = JUNIT_SKIPPED,
		[CHECKLIST_PASSED] = JUNIT_PASSED
	};

	EACH(item, *list) {
		const struct line name = line_format("%s: %s", item->subject, item->name);
		struct junit_case *one = junit_add_case(suite, name.text, states[item->state]);

		one->seconds = item->seconds;
		*LIST_ADD(one->reasons) = item->reason;
		if (one->state != JUNIT_PASSED) {
			checklist_item_lines(item, &one->body);
			continue;
		}
		lines_add(&one->output, "%s: %s", checklist_state_names[item->state],
			  item->purpose.text);
		lines_append(&one->output, &item->details);
	}
}
