// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "result/plan_codec.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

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
		struct words key = words_format("%s", row->name);

		if (leave_out &&
		    (!set || (option_get(row, leave_out, usual) && strcmp(text, usual) == 0)))
			continue;
		for (char *dash; (dash = strchr(key.text, '-'));)
			*dash = '_';
		json_object_set_new(doc, key.text, set ? value_of(row, text) : json_null());
	}
	return doc;
}

json_t *plan_to_json(const struct plan *plan)
{
	return encode(plan, NULL);
}

json_t *plan_to_wire(const struct plan *plan)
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
		return error_set(err, STATUS_USAGE, "this version has no setting '%.60s'", key);
	if (json_is_string(value))
		return option_set(row, plan, json_string_value(value), err);
	if (json_is_boolean(value))
		text = words_format("%s", json_is_true(value) ? "true" : "false");
	else if (json_is_number(value))
		text = words_format("%.17g", json_number_value(value));
	else
		return error_set(err, STATUS_USAGE, "the setting '%s' is a list or an object",
				 row->name);
	return option_set(row, plan, text.text, err);
}

int plan_from_json(struct plan *plan, json_t *doc, struct error *err)
{
	const char *key;
	json_t *value;

	plan_init(plan);
	if (!json_is_object(doc))
		return error_set(err, STATUS_USAGE, "the plan is missing");
	json_object_foreach(doc, key, value)
		if (!json_is_null(value) && set_one(plan, key, value, err))
			return -1;
	return plan_complete(plan, err);
}
