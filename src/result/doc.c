// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "result/doc.h"

#include <stdarg.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define PATH_SIZE 160
#define LINE_SIZE 1024

#define FORMAT_INTO(buffer, format)                              \
	do {                                                     \
		va_list args;                                    \
		va_start(args, format);                          \
		vsnprintf(buffer, sizeof(buffer), format, args); \
		va_end(args);                                    \
	} while (0)

static atomic_bool lacked_memory;

static void *watched_malloc(size_t size)
{
	void *memory = malloc(size);

	if (!memory)
		lacked_memory = true;
	return memory;
}

void doc_watch_memory(void)
{
	json_set_alloc_funcs(watched_malloc, free);
}

bool doc_incomplete(void)
{
	return lacked_memory;
}

int doc_require_complete(struct error *err)
{
	if (!lacked_memory)
		return 0;
	return error_set(err, STATUS_CANNOT_RUN,
			 "out of memory: the result could not be put together");
}

static json_t *walk(const json_t *doc, char *path)
{
	json_t *value = json_object_get(doc, strsep(&path, "."));

	while (path)
		value = json_object_get(value, strsep(&path, "."));
	return value;
}

json_t *doc_get(const json_t *doc, const char *path, ...)
{
	char keys[PATH_SIZE];

	FORMAT_INTO(keys, path);
	return walk(doc, keys);
}

double doc_number(const json_t *doc, const char *path, ...)
{
	char keys[PATH_SIZE];
	const json_t *value;

	FORMAT_INTO(keys, path);
	value = walk(doc, keys);
	return json_is_number(value) ? json_number_value(value) : NAN;
}

uint64_t doc_whole(const json_t *value)
{
	const double number = json_is_number(value) ? json_number_value(value) : -1;

	return number >= 0 && number <= DOC_LARGEST && number == floor(number) ? (uint64_t)number :
										 UNSET;
}

uint64_t doc_count(const json_t *doc, const char *path, ...)
{
	char keys[PATH_SIZE];

	FORMAT_INTO(keys, path);
	return or_default(doc_whole(walk(doc, keys)), 0);
}

const char *doc_text(const json_t *doc, const char *path, ...)
{
	char keys[PATH_SIZE];
	const char *text;

	FORMAT_INTO(keys, path);
	text = json_string_value(walk(doc, keys));
	return text ? text : "";
}

void doc_set(json_t *doc, json_t *value, const char *path, ...)
{
	char keys[PATH_SIZE], *rest = keys;
	const char *key;

	FORMAT_INTO(keys, path);
	for (key = strsep(&rest, "."); rest; key = strsep(&rest, ".")) {
		if (!json_is_object(json_object_get(doc, key)))
			json_object_set_new(doc, key, json_object());
		doc = json_object_get(doc, key);
	}
	json_object_set_new(doc, key, value);
}

void doc_add_line(json_t *doc, const char *key, const char *format, ...)
{
	char line[LINE_SIZE];
	json_t *lines, *value;

	FORMAT_INTO(line, format);
	if (!json_is_array(json_object_get(doc, key)))
		json_object_set_new(doc, key, json_array());
	lines = json_object_get(doc, key);
	value = doc_of_text(line);
	if (!json_equal(value, json_array_get(lines, json_array_size(lines) - 1)))
		json_array_append(lines, value);
	json_decref(value);
}

json_t *doc_of_count(uint64_t count)
{
	return count == UNSET ? json_null() :
				json_integer((json_int_t)min_u64(count, (uint64_t)DOC_LARGEST));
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
	char printable[LINE_SIZE];

	if (!text)
		return json_null();
	text_copy(printable, sizeof(printable), text);
	return json_string(printable);
}

json_t *doc_of_ns(uint64_t ns, uint64_t unit_ns)
{
	if (ns == UNSET)
		return json_null();
	return unit_ns == US ? doc_of_count(ns / US) :
			       doc_of_number(floor((double)ns / 1e3) * 1e3 / (double)unit_ns);
}
