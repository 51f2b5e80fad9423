// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "json/doc.h"

#include <stdlib.h>
#include <string.h>

#include "base/list.h"

#define FLAGS (JSON_ENCODE_ANY | JSON_REAL_PRECISION(15))
/*
 * A hostile file could exhaust memory, since jansson takes over 200 bytes for "{}". So a file may
 * have FREE_ITEMS, which covers the dense but bounded parts of a result (histograms, samples and
 * ladders), and one more for each BYTES_PER_ITEM. The parts that grow with hosts and runs take
 * over 50 bytes an item.
 */
#define FREE_ITEMS 400000
#define BYTES_PER_ITEM 40

static void *watched_malloc(size_t size)
{
	return memory_check(malloc(size));
}

void doc_watch_memory(void)
{
	json_set_alloc_funcs(watched_malloc, free);
}

json_t *doc_get(const json_t *doc, const char *path)
{
	char *keys = memory_check(strdup(path));

	for (char *rest = *path ? keys : NULL; rest;)
		doc = json_object_get(doc, strsep(&rest, "."));
	free(keys);
	return (json_t *)doc;
}

void doc_set(json_t *doc, const char *path, json_t *value)
{
	char *keys = memory_check(strdup(path)), *rest = keys;
	const char *key;

	for (key = strsep(&rest, "."); rest; key = strsep(&rest, ".")) {
		if (!json_object_get(doc, key))
			json_object_set_new(doc, key, json_object());
		doc = json_object_get(doc, key);
	}
	json_object_set_new(doc, key, value);
	free(keys);
}

uint64_t doc_whole(const json_t *value)
{
	const double number = json_is_number(value) ? json_number_value(value) : -1;

	if (number < 0 || number > DOC_LARGEST || number != floor(number))
		return UNSET;
	return (uint64_t)number;
}

json_t *doc_of_number(double number)
{
	if (!isfinite(number))
		return json_null();
	number = fmax(fmin(number, DOC_LARGEST), -DOC_LARGEST);
	return number == floor(number) ? json_integer((json_int_t)number) :
					 json_real(round(number * 1e6) / 1e6);
}

json_t *doc_of_text(const char *text)
{
	char *printable;
	json_t *value;

	if (!text || !*text)
		return json_null();
	printable = memory_new(strlen(text) + 1, 1);
	text_copy(printable, strlen(text) + 1, text);
	value = json_string(printable);
	free(printable);
	return value;
}

static bool is_flat(const json_t *array)
{
	const json_t *first = json_array_get(array, 0);

	return json_is_number(first) || json_is_null(first) ||
	       (json_is_string(first) && json_string_length(first) < 16);
}

static void put(FILE *out, json_t *value, int depth) // NOLINT(misc-no-recursion)
{
	const char *key, *separator = "";
	json_t *item;
	size_t i;

	if (json_object_size(value)) {
		fputc('{', out);
		json_object_foreach(value, key, item) {
			json_t *name = json_string(key);

			fprintf(out, "%s\n%*s", separator, depth + 1, "");
			json_dumpf(name, out, FLAGS);
			json_decref(name);
			fputs(": ", out);
			put(out, item, depth + 1);
			separator = ",";
		}
		fprintf(out, "\n%*s}", depth, "");
	} else if (json_array_size(value) && !is_flat(value)) {
		fputc('[', out);
		json_array_foreach(value, i, item) {
			fprintf(out, "%s\n%*s", i ? "," : "", depth + 1, "");
			put(out, item, depth + 1);
		}
		fprintf(out, "\n%*s]", depth, "");
	} else {
		json_dumpf(value, out, FLAGS | JSON_COMPACT);
	}
}

void doc_write(FILE *out, json_t *doc)
{
	put(out, doc, 0);
	fputc('\n', out);
	json_decref(doc);
}

/* Counts one for each object or list, and one for each value that has no key. */
static size_t count_items(const char *text, const char *end)
{
	size_t containers = 0, commas = 0, colons = 0;
	bool in_string = false;

	for (; text < end; text++) {
		if (*text == '"') {
			in_string = !in_string;
		} else if (in_string) {
			text += *text == '\\' && text + 1 < end;
		} else {
			containers += *text == '{' || *text == '[';
			commas += *text == ',';
			colons += *text == ':';
		}
	}
	/* Every value follows a comma or an opening bracket, and those with a key also a colon. */
	return containers + containers + commas - min_u64(colons, containers + commas);
}

json_t *doc_parse(const char *text, size_t length, struct error *err)
{
	const char *start = text_skip_bom(text);
	json_error_t where;
	json_t *doc;

	if (count_items(start, text + length) > FREE_ITEMS + length / BYTES_PER_ITEM) {
		error_set(err, STATUS_USAGE,
			  "the file has far more objects and list items than a result of its size "
			  "can have");
		return NULL;
	}
	doc = json_loadb(start, length - (size_t)(start - text), JSON_REJECT_DUPLICATES, &where);
	if (memchr(text, '\0', min_u64(length, 4)))
		error_set(err, STATUS_USAGE,
			  "the file contains NUL bytes: save it as UTF-8, not UTF-16");
	else if (!doc)
		error_set(err, STATUS_USAGE, "the file is not JSON: line %d: %s", where.line,
			  where.text);
	return doc;
}

/* The recursion follows only keys that @doc has, so it goes no deeper than our own format. */
void doc_add_missing(json_t *doc, json_t *source) // NOLINT(misc-no-recursion)
{
	const char *key;
	json_t *value;

	json_object_foreach(source, key, value) {
		if (json_object_get(doc, key))
			doc_add_missing(json_object_get(doc, key), value);
		else
			json_object_set(doc, key, value);
	}
}
