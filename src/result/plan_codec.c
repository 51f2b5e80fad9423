// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "result/plan_codec.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

struct words plan_key(const struct option_row *row)
{
	struct words key = words_format("%s", row->name);

	for (char *dash; (dash = strchr(key.text, '-'));)
		*dash = '_';
	return key;
}

static json_t *value_of(const struct option_row *row, const char *text)
{
	if (row->kind == OPTION_FLAG)
		return json_boolean(strcmp(text, "true") == 0);
	if (row->kind == OPTION_CHOICE || row->kind == OPTION_CUSTOM)
		return doc_of_text(text);
	return strpbrk(text, ".e") ? json_real(strtod(text, NULL)) :
				     json_integer(strtoll(text, NULL, 10));
}

static json_t *encode(const struct plan *plan, const struct plan *leave_out)
{
	json_t *doc = json_object();

	for (const struct option_row *row = plan_options; row->name; row++) {
		char text[OPTION_TEXT_SIZE], usual[OPTION_TEXT_SIZE];
		const bool set = option_get(row, plan, text);

		if (leave_out &&
		    (!set || (option_get(row, leave_out, usual) && strcmp(text, usual) == 0)))
			continue;
		json_object_set_new(doc, plan_key(row).text,
				    set ? value_of(row, text) : json_null());
	}
	return doc;
}

json_t *plan_write(const void *plan)
{
	return encode(plan, NULL);
}

json_t *plan_write_changes(const void *plan)
{
	struct plan defaults;

	plan_init(&defaults);
	return encode(plan, &defaults);
}

static int set_one(struct plan *plan, const char *key, const json_t *value, struct error *err)
{
	const struct option_row *row = option_find(plan_options, key);
	struct words text;

	if (!row)
		return error_set(err, STATUS_USAGE,
				 "this release of cmstress has no setting '%.60s'", key);
	if (json_is_string(value))
		return option_set(row, plan, json_string_value(value), err);
	if (json_is_boolean(value))
		text = words_format("%s", json_is_true(value) ? "true" : "false");
	else if (json_is_number(value))
		text = words_format("%.17g", json_number_value(value));
	else
		return error_set(err, STATUS_USAGE,
				 "the setting '%s' must be a single value, not a list or an object",
				 row->name);
	return option_set(row, plan, text.text, err);
}

static int decode(struct plan *plan, const json_t *doc, bool only_known, struct error *err)
{
	const char *key;
	json_t *value;

	plan_init(plan);
	if (!json_is_object(doc))
		return error_set(err, STATUS_USAGE, "the plan is missing");
	json_object_foreach((json_t *)doc, key, value) {
		if (json_is_null(value) || (only_known && !option_find(plan_options, key)))
			continue;
		if (set_one(plan, key, value, err))
			return -1;
	}
	return 0;
}

int plan_read(void *plan, const json_t *doc, struct error *err)
{
	return decode(plan, doc, true, err) ? error_prefix(err, "\"plan\"") : 0;
}

int plan_read_changes(void *plan, const json_t *doc, struct error *err)
{
	return decode(plan, doc, false, err) ? -1 : plan_complete(plan, err);
}
