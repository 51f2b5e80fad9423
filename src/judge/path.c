// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "judge/path.h"

#include <stdlib.h>
#include <string.h>

#include "result/plan_codec.h"
#include "result/result.h"

struct path_search {
	const char *wanted;
	struct words *found;
	struct nearest *nearest; /* NULL in the first pass: suggestions are slow to find */
};

static void offer(const struct path_search *search, struct words path)
{
	if (search->nearest)
		nearest_offer(search->nearest, search->wanted, path.text);
	else if (text_same_name(path.text, search->wanted))
		*search->found = path;
}

static void offer_settings(const struct path_search *search, const char *owner)
{
	for (const struct option_row *row = plan_options; row->name; row++)
		if (row->kind != OPTION_FLAG && row->kind != OPTION_CHOICE &&
		    row->kind != OPTION_TEXT && row->kind != OPTION_CUSTOM)
			offer(search, words_format("%s.%s", owner, plan_key(row).text));
}

/* Any status can occur, so offer the wanted one under every end and outcome. */
static void offer_statuses(const struct path_search *search, const char *owner)
{
	const char *dot = strrchr(search->wanted, '.');
	const int status = dot ? (int)strtol(dot + 1, NULL, 10) : 0;

	for (enum role role = 0; role < ROLE_COUNT; role++)
		for (enum outcome outcome = 0; outcome < OUTCOME_COUNT; outcome++)
			offer(search, words_format("%s.%s.%s.%d", owner, role_names[role],
						   outcome_names[outcome], status));
}

/* NOLINTNEXTLINE(misc-no-recursion): only as deep as our own tables are nested */
static void offer_fields(const struct path_search *search, const struct field *fields,
			 const char *owner)
{
	EACH_MEMBER(one, fields) {
		const struct field *field = one.field;
		const struct words path = words_format(
			"%s%s%s", owner, *owner && *field->key ? "." : "", member_key(one).text);

		if (field->type == TYPE_COUNT || field->type == TYPE_MEASURE ||
		    field->type == TYPE_REAL)
			offer(search, path);
		else if (field->type == TYPE_GROUP)
			offer_fields(search, field->fields, path.text);
	}
}

static void offer_all(const struct path_search *search)
{
	offer_fields(search, result_fields, "");
	/* The table does not describe what is inside these. */
	offer_settings(search, "plan");
	offer_statuses(search, "statuses");
}

int path_find(const char *wanted, struct words *path, struct error *err)
{
	struct nearest nearest = { "", 0 };

	path->text[0] = '\0';
	offer_all(&(struct path_search){ .wanted = wanted, .found = path });
	if (path->text[0])
		return 0;
	offer_all(&(struct path_search){ .wanted = wanted, .nearest = &nearest });
	return error_set(err, STATUS_USAGE, "no result has a figure at '.%s'; the nearest is '.%s'",
			 wanted, nearest.name);
}
