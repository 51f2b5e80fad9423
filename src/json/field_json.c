// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* A struct to and from JSON, by its table of fields. */
/* NOLINTBEGIN(misc-no-recursion): only as deep as our own tables are nested */
#include <string.h>

#include "json/field.h"

static json_t *write_value(const struct field *field, const void *at);

static json_t *write_row(const struct field *fields, const void *base)
{
	json_t *row = json_array();

	EACH_MEMBER(one, fields)
		json_array_append_new(row, base ? write_value(one.field, member_in(one, base)) :
						  json_string(member_key(one).text));
	return row;
}

static json_t *write_items(const struct field *field, const struct list *list)
{
	json_t *items = json_array();

	for (size_t i = 0; i < list->count; i++) {
		const void *item = (const char *)list->items + i * field->item_size;

		json_array_append_new(items, field->type == TYPE_LIST ?
						     fields_write(field->fields, item) :
						     write_row(field->fields, item));
	}
	if (field->type != TYPE_TABLE)
		return items;
	return json_pack("{so so}", "columns", write_row(field->fields, NULL), "rows", items);
}

static json_t *write_set(const struct field *field, uint64_t set)
{
	json_t *names = json_array();

	for (size_t i = 0; field->choices[i]; i++)
		if (set >> i & 1)
			json_array_append_new(names, json_string(field->choices[i]));
	return names;
}

static json_t *write_value(const struct field *field, const void *at)
{
	switch (field->type) {
	case TYPE_COUNT:
	case TYPE_MEASURE:
	case TYPE_REAL:
		return doc_of_number(field_number(field, at));
	case TYPE_FLAG:
		return json_boolean(*(const bool *)at);
	case TYPE_ANSWER:
		if (*(const enum answer *)at == ANSWER_UNKNOWN)
			return json_null();
		return json_boolean(*(const enum answer *)at == ANSWER_YES);
	case TYPE_CHOICE:
	case TYPE_TEXT:
		return doc_of_text(field_text(field, at));
	case TYPE_SET:
		return write_set(field, *(const uint64_t *)at);
	case TYPE_GROUP:
		return field->nullable && !*(const bool *)at ? json_null() :
							       fields_write(field->fields, at);
	case TYPE_LIST:
	case TYPE_ROWS:
	case TYPE_TABLE:
		return write_items(field, at);
	case TYPE_CUSTOM:
		break;
	}
	return field->write(at);
}

static bool is_empty(const json_t *value)
{
	return json_is_null(value) || json_is_false(value) || doc_whole(value) == 0 ||
	       (json_is_object(value) && !json_object_size(value)) ||
	       (json_is_array(value) && !json_array_size(value));
}

json_t *fields_write(const struct field *fields, const void *base)
{
	json_t *doc = *fields->key ? json_object() : NULL;

	EACH_MEMBER(one, fields) {
		json_t *value = write_value(one.field, member_in(one, base));

		if (!*one.field->key)
			doc = value;
		else if (one.field->sparse && is_empty(value))
			json_decref(value);
		else
			doc_set(doc, member_key(one).text, value);
	}
	return doc;
}

struct reader {
	struct error *err;
	bool failed;
};

static void read_member(struct reader *reader, struct member one, void *base, const json_t *value,
			const char *owner);

static void read_group(struct reader *reader, const struct field *fields, void *base,
		       const json_t *doc, const char *path)
{
	EACH_MEMBER(one, fields)
		read_member(reader, one, base, doc_get(doc, member_key(one).text), path);
}

static bool read_items(struct reader *reader, const struct field *field, struct list *list,
		       const json_t *items, const char *path)
{
	for (size_t i = 0; i < json_array_size(items); i++) {
		const json_t *value = json_array_get(items, i);
		void *item = list_add(list, field->item_size);
		size_t column = 0;

		fields_init(field->fields, item);
		if (field->type == TYPE_LIST && (json_is_object(value) || !*field->fields->key))
			read_group(reader, field->fields, item, value, path);
		else if (field->type == TYPE_LIST || !json_is_array(value))
			return false;
		else
			EACH_MEMBER(one, field->fields)
				read_member(reader, one, item, json_array_get(value, column++),
					    path);
	}
	return json_is_array(items);
}

static bool read_choice(const struct field *field, const json_t *value, unsigned int *choice)
{
	struct words name =
		words_format("%s", json_is_string(value) ? json_string_value(value) : "");
	const int found = text_find(field->choices, text_trim(name.text));

	if (found >= 0)
		*choice = (unsigned int)found;
	return found >= 0;
}

/* Returns what the value should have been, or NULL if it was. */
static const char *read_value(struct reader *reader, const struct field *field, void *at,
			      const json_t *value, const char *path)
{
	unsigned int choice;

	switch (field->type) {
	case TYPE_COUNT:
	case TYPE_MEASURE:
		if (doc_whole(value) == UNSET)
			return "a count";
		*(uint64_t *)at = doc_whole(value);
		break;
	case TYPE_REAL:
		if (!json_is_number(value) || fabs(json_number_value(value)) > DOC_LARGEST)
			return "a number or null";
		*(double *)at = json_number_value(value);
		break;
	case TYPE_FLAG:
		*(bool *)at = json_is_true(value);
		return json_is_boolean(value) ? NULL : "true or false";
	case TYPE_ANSWER:
		*(enum answer *)at = json_is_true(value) ? ANSWER_YES : ANSWER_NO;
		return json_is_boolean(value) ? NULL : "true, false or null";
	case TYPE_CHOICE:
		return read_choice(field, value, at) ? NULL : "a name that this release knows";
	case TYPE_SET:
		for (size_t i = 0; i < json_array_size(value); i++)
			if (read_choice(field, json_array_get(value, i), &choice))
				*(uint64_t *)at |= UINT64_C(1) << choice;
		return json_is_array(value) ? NULL : "a list of names";
	case TYPE_TEXT:
		if (!json_is_string(value))
			return "text";
		if (field->exact && json_string_length(value) >= field->size)
			return "short enough";
		text_copy(at, field->size, json_string_value(value));
		break;
	case TYPE_GROUP:
		if (!json_is_object(value))
			return "an object";
		if (field->nullable)
			*(bool *)at = true;
		read_group(reader, field->fields, at, value, path);
		break;
	case TYPE_LIST:
		return read_items(reader, field, at, value, path) ? NULL : "a list of objects";
	case TYPE_ROWS:
		return read_items(reader, field, at, value, path) ? NULL : "a list of rows";
	case TYPE_TABLE:
		return read_items(reader, field, at, doc_get(value, "rows"), path) ? NULL :
										     "a table";
	case TYPE_CUSTOM:
		break;
	}
	return NULL;
}

static void read_member(struct reader *reader, struct member one, void *base, const json_t *value,
			const char *owner)
{
	const struct field *field = one.field;
	const struct words path = words_format("%s%s%s", owner, *owner && *field->key ? "." : "",
					       member_key(one).text);
	const bool needed = field->required && !one.index;
	const bool may_be_null = field->type == TYPE_MEASURE || field->type == TYPE_REAL ||
				 field->nullable || !needed;
	const char *wanted = NULL;
	struct error err;
	int failed = 0;

	if (needed && !value)
		failed = error_set(&err, STATUS_USAGE, "\"%s\" is missing", path.text);
	else if (field->read)
		failed = field->read(member_in(one, base), value, &err);
	else if (value && !(json_is_null(value) && may_be_null))
		wanted = read_value(reader, field, member_in(one, base), value, path.text);
	if (wanted)
		failed = error_set(&err, STATUS_USAGE, "\"%s\" is not %s", path.text, wanted);
	if (failed && !reader->failed)
		*reader->err = err;
	reader->failed |= failed != 0;
}

int fields_read(const struct field *fields, void *base, const json_t *doc, struct error *err)
{
	struct reader reader = { err, false };

	fields_init(fields, base);
	read_group(&reader, fields, base, doc, "");
	return reader.failed ? -1 : 0;
}
/* NOLINTEND(misc-no-recursion) */
