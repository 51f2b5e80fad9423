// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* NOLINTBEGIN(misc-no-recursion): only as deep as our own tables are nested */
#include "json/field.h"

#include <stdlib.h>
#include <string.h>

struct member member_after(struct member member)
{
	if (member.field->names && member.field->names[member.index + 1])
		return (struct member){ member.field, member.index + 1 };
	return (struct member){ member.field + 1, 0 };
}

struct words member_key(struct member member)
{
	const char *key = member.field->key, *star = strchr(key, '*');

	if (!star)
		return words_format("%s", key);
	return words_format("%.*s%s%s", (int)(star - key), key, member.field->names[member.index],
			    star + 1);
}

void *member_in(struct member member, const void *base)
{
	return (char *)base + member.field->at + member.index * member.field->size;
}

double field_number(const struct field *field, const void *at)
{
	if (field->type == TYPE_COUNT || field->type == TYPE_MEASURE)
		return real_of(*(const uint64_t *)at);
	return field->type == TYPE_REAL ? *(const double *)at : NAN;
}

const char *field_text(const struct field *field, const void *at)
{
	if (field->type == TYPE_CHOICE)
		return field->choices[*(const unsigned int *)at];
	return field->type == TYPE_TEXT && *(const char *)at ? at : NULL;
}

static bool is_null_group(const struct field *field, const void *at)
{
	return field->type == TYPE_GROUP && field->nullable && !*(const bool *)at;
}

static double custom_number(const struct field *field, const void *at, const char *path)
{
	json_t *doc = field->write(at);
	const json_t *value = doc_get(doc, path);
	const bool counts = json_is_number(value) || (field->sparse && !value);
	const double number = counts ? json_number_value(value) : NAN;

	json_decref(doc);
	return number;
}

double fields_number(const struct field *fields, const void *base, const char *path)
{
	double number = NAN;

	EACH_MEMBER(one, fields) {
		const struct words key = member_key(one);
		const size_t length = strlen(key.text);
		const void *at = member_in(one, base);

		if (strcmp(path, key.text) == 0)
			return field_number(one.field, at);
		if (length && (strncmp(path, key.text, length) != 0 || path[length] != '.'))
			continue;
		if (one.field->type == TYPE_CUSTOM)
			return custom_number(one.field, at, path + length + 1);
		if (one.field->type == TYPE_GROUP && !is_null_group(one.field, at) && isnan(number))
			number = fields_number(one.field->fields, at,
					       length ? path + length + 1 : path);
	}
	return number;
}

void fields_init(const struct field *fields, void *base)
{
	EACH_MEMBER(one, fields) {
		const struct field *field = one.field;
		void *at = member_in(one, base);

		if (field->type == TYPE_MEASURE)
			*(uint64_t *)at = UNSET;
		else if (field->type == TYPE_REAL)
			*(double *)at = NAN;
		else if (field->type == TYPE_GROUP)
			fields_init(field->fields, at);
		while (field->nullable && field_text(field, at))
			++*(unsigned int *)at;
	}
}

void fields_free(const struct field *fields, void *base)
{
	EACH_MEMBER(one, fields) {
		const struct field *field = one.field;
		struct list *list = member_in(one, base);

		if (field->type == TYPE_GROUP)
			fields_free(field->fields, list);
		if (!field->item_size)
			continue;
		for (size_t i = 0; field->fields && i < list->count; i++)
			fields_free(field->fields, (char *)list->items + i * field->item_size);
		free(list->items);
		*list = (struct list){ 0 };
	}
}

static double combine(enum merge_rule rule, double a, double b, bool together)
{
	if (isnan(a))
		return b;
	if (isnan(b) || rule == MERGE_FIRST)
		return a;
	if (rule == MERGE_SUM || rule == (together ? MERGE_PEAK : MERGE_SPAN))
		return fmin(a + b, DOC_LARGEST);
	return rule == MERGE_LEAST ? fmin(a, b) : fmax(a, b);
}

static void move_items(const struct field *field, struct list *into, struct list *from)
{
	const size_t size = field->item_size;

	for (size_t i = 0; i < from->count; i++) {
		char *item = (char *)from->items + i * size;

		if (field->most_merged && into->count >= field->most_merged)
			return;
		memcpy(list_add(into, size), item, size);
		memset(item, 0, size);
	}
}

static void merge_one(const struct field *field, void *into, void *from, bool together)
{
	const double number = combine(field->rule, field_number(field, into),
				      field_number(field, from), together);

	if (field->merge) {
		field->merge(into, from);
	} else if (field->type == TYPE_GROUP) {
		fields_merge(field->fields, into, from, together);
		if (field->nullable)
			*(bool *)into = true;
	} else if (field->item_size) {
		move_items(field, into, from);
	} else if (field->type == TYPE_SET) {
		*(uint64_t *)into |= *(const uint64_t *)from;
	} else if (field->type == TYPE_REAL) {
		*(double *)into = number;
	} else if (!isnan(number)) {
		*(uint64_t *)into = (uint64_t)number;
	} else if (field_text(field, from) && !field_text(field, into)) {
		memcpy(into, from, field->size);
	}
}

void fields_merge(const struct field *fields, void *into, void *from, bool together)
{
	EACH_MEMBER(one, fields)
		if (one.field->rule != MERGE_NONE &&
		    !is_null_group(one.field, member_in(one, from)))
			merge_one(one.field, member_in(one, into), member_in(one, from), together);
}
/* NOLINTEND(misc-no-recursion) */
