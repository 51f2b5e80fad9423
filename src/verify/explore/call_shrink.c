// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Shortens a round that shows a finding, by taking lines and arguments out while it still does. */
#include <stdlib.h>
#include <string.h>

#include "verify/explore/call_draft.h"

struct call_shrinker {
	call_draft *best, candidate;
	bool (*shows)(void *context, const call_draft *candidate);
	void *context;
};

static bool parses(const call_draft *draft)
{
	struct call_program program = { .name_count = 0 };
	char *text = draft_text(draft, false);
	unsigned int line;
	struct error err;
	const int failed = call_program_parse(&program, text, &line, &err);

	call_program_free(&program);
	free(text);
	return !failed;
}

static bool try_candidate(struct call_shrinker *shrinker)
{
	draft_tidy(&shrinker->candidate);
	if (!parses(&shrinker->candidate) ||
	    !shrinker->shows(shrinker->context, &shrinker->candidate))
		return false;
	draft_copy(shrinker->best, &shrinker->candidate);
	return true;
}

/* Takes out the lines from @first to before @end that start with @prefix. */
static bool try_without(struct call_shrinker *shrinker, size_t first, size_t end,
			const char *prefix, bool is_judged)
{
	shrinker->candidate.count = 0;
	for (size_t i = 0; i < shrinker->best->count; i++) {
		const struct draft_line *line = &shrinker->best->items[i];

		if (i < first || i >= end || draft_is_structure(line) ||
		    line->is_judged != is_judged ||
		    strncmp(line->text, prefix, strlen(prefix)) != 0)
			*LIST_ADD(shrinker->candidate) = *line;
	}
	return shrinker->candidate.count < shrinker->best->count && try_candidate(shrinker);
}

static void drop_ids(struct call_shrinker *shrinker)
{
	char tried[CALL_MOST_NAMES * (CALL_NAME_BYTES + 2)] = "";

	/* The last names go first, since a request's id needs its listener. */
	for (size_t i = shrinker->best->count; i--;) {
		const char *text = shrinker->best->items[i].text;
		const struct words prefix = words_format(" %.*s:", (int)strcspn(text, ":"), text);

		if (draft_is_structure(&shrinker->best->items[i]) || strstr(tried, prefix.text))
			continue;
		text_append(tried, sizeof(tried), "%s", prefix.text);
		if (try_without(shrinker, 0, SIZE_MAX, prefix.text + 1, false))
			i = shrinker->best->count;
	}
}

static void drop_lines(struct call_shrinker *shrinker)
{
	for (size_t size = shrinker->best->count / 2; size; size /= 2) {
		for (size_t end = shrinker->best->count; end;) {
			const size_t first = end - min_u64(end, size);

			try_without(shrinker, first, end, "", false);
			end = min_u64(first, shrinker->best->count);
		}
	}
}

/* A fault that needs no race, or no repeats, is far easier to study without them. */
static void drop_blocks(struct call_shrinker *shrinker)
{
	shrinker->candidate.count = 0;
	EACH(line, *shrinker->best) {
		/* The two branches of a correct sequence wait for each other. */
		if (line->is_judged)
			return;
		if (!draft_is_structure(line))
			*LIST_ADD(shrinker->candidate) = *line;
	}
	if (shrinker->candidate.count < shrinker->best->count)
		try_candidate(shrinker);
}

/* Takes out the last argument of a line that ends at or before @limit. Returns where it began. */
static size_t drop_argument(struct call_shrinker *shrinker, size_t index, size_t limit)
{
	char *text, *equals, *start;

	draft_copy(&shrinker->candidate, shrinker->best);
	text = shrinker->candidate.items[index].text;
	equals = memrchr(text, '=', min_u64(limit, strlen(text)));
	if (!equals)
		return 0;
	start = memrchr(text, ' ', (size_t)(equals - text));
	equals += strcspn(equals, " ");
	memmove(start, equals, strlen(equals) + 1);
	limit = (size_t)(start - text);
	try_candidate(shrinker);
	return limit;
}

void draft_shrink(call_draft *draft, bool (*shows)(void *context, const call_draft *candidate),
		  void *context)
{
	struct call_shrinker shrinker = { .best = draft, .shows = shows, .context = context };
	size_t count;

	try_without(&shrinker, 0, SIZE_MAX, "", false);
	try_without(&shrinker, 0, SIZE_MAX, "", true);
	do {
		count = draft->count;
		drop_blocks(&shrinker);
		drop_ids(&shrinker);
		drop_lines(&shrinker);
	} while (draft->count < count);
	for (size_t i = 0; i < draft->count; i++)
		for (size_t limit = draft->items[i].is_judged ? 0 : SIZE_MAX; limit;)
			limit = drop_argument(&shrinker, i, limit);
	free(shrinker.candidate.items);
}
