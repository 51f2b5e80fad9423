// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "verify/explore/call_draft.h"

#include <string.h>

#define INDENT "    "

void draft_add(call_draft *draft, bool is_judged, const char *format, ...)
{
	struct draft_line *line = LIST_ADD(*draft);
	va_list arguments;

	line->is_judged = is_judged;
	va_start(arguments, format);
	text_vformat(line->text, sizeof(line->text), format, arguments);
	va_end(arguments);
}

void draft_copy(call_draft *to, const call_draft *from)
{
	to->count = 0;
	EACH(line, *from)
		*LIST_ADD(*to) = *line;
}

static bool is(const struct draft_line *line, enum call_op op)
{
	const size_t length = strcspn(line->text, " ");

	return length == strlen(call_kinds[op].name) &&
	       !strncmp(line->text, call_kinds[op].name, length);
}

bool draft_is_structure(const struct draft_line *line)
{
	return !strchr(line->text, ':');
}

char *draft_text(const call_draft *draft, bool indents)
{
	char *text = memory_new(draft->count + 1,
				sizeof(draft->items->text) + CALL_DEEPEST * strlen(INDENT));
	char *end = text;
	size_t depth = 0;

	EACH(line, *draft) {
		depth -= depth && (is(line, CALL_WITH) || is(line, CALL_END));
		for (size_t i = 0; indents && i < min_u64(depth, CALL_DEEPEST); i++)
			end = stpcpy(end, INDENT);
		end = stpcpy(stpcpy(end, line->text), "\n");
		depth += is(line, CALL_RACE) || is(line, CALL_WITH) || is(line, CALL_REPEAT);
	}
	return text;
}

static void remove_line(call_draft *draft, size_t index)
{
	memmove(&draft->items[index], &draft->items[index + 1],
		(--draft->count - index) * sizeof(*draft->items));
}

/* Returns the "with" or "end" that comes next at the depth of the block that @opener opens. */
static size_t next_divider(const call_draft *draft, size_t opener)
{
	size_t depth = 0, at = opener + 1;

	for (; at + 1 < draft->count; at++) {
		const struct draft_line *line = &draft->items[at];

		if (!depth && (is(line, CALL_WITH) || is(line, CALL_END)))
			break;
		depth += is(line, CALL_RACE) || is(line, CALL_REPEAT);
		depth -= is(line, CALL_END);
	}
	return at;
}

static bool tidy_once(call_draft *draft)
{
	for (size_t i = 0; i + 1 < draft->count; i++) {
		const struct draft_line *line = &draft->items[i];
		const bool is_once = !strcmp(line->text, "repeat 1");
		size_t next;

		if (!is(line, CALL_RACE) && !is(line, CALL_WITH) && !is(line, CALL_REPEAT))
			continue;
		next = next_divider(draft, i);
		if (next == i + 1 && is(&draft->items[next], CALL_WITH)) {
			remove_line(draft, next);
		} else if (next == i + 1 && is(line, CALL_WITH)) {
			remove_line(draft, i);
		} else if (is(&draft->items[next], CALL_END) &&
			   (next == i + 1 || is_once || is(line, CALL_RACE))) {
			remove_line(draft, next);
			remove_line(draft, i);
		} else {
			continue;
		}
		return true;
	}
	return false;
}

void draft_tidy(call_draft *draft)
{
	while (tidy_once(draft))
		;
}
