// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Reads a saved result, which an editor or jq may have touched. */
#include <inttypes.h>
#include <string.h>

#include "result/histogram_codec.h"
#include "result/result.h"

#define DEEPEST 12

static int refuse(struct error *err, const char *path, const char *wanted)
{
	return error_set(err, STATUS_USAGE, "\"%s\" is missing or is not %s", path, wanted);
}

static bool is_printable(const char *text)
{
	char copy[1024];

	text_copy(copy, sizeof(copy), text);
	return strcmp(copy, text) == 0;
}

/* After this no reader need fear a string, a key or the size of a number. */
static int clean(json_t *value, int depth, struct error *err) // NOLINT(misc-no-recursion)
{
	const char *key;
	json_t *item;

	if (depth > DEEPEST)
		return error_set(err, STATUS_USAGE, "it is nested more than %d deep", DEEPEST);
	if (json_is_number(value) && fabs(json_number_value(value)) > DOC_LARGEST)
		return error_set(err, STATUS_USAGE, "the number %g is too large",
				 json_number_value(value));
	if (json_is_string(value) && !is_printable(json_string_value(value))) {
		item = doc_of_text(json_string_value(value));
		json_string_set(value, json_string_value(item));
		json_decref(item);
	}
	for (size_t i = 0; i < json_array_size(value); i++)
		if (clean(json_array_get(value, i), depth + 1, err))
			return -1;
	json_object_foreach(value, key, item) {
		if (!is_printable(key))
			return error_set(err, STATUS_USAGE, "the key \"%.60s\" is not printable",
					 key);
		if (clean(item, depth + 1, err))
			return -1;
	}
	return 0;
}

static int check_histogram(const json_t *result, const char *group, const char *name,
			   struct error *err)
{
	const struct words path = words_format("%s.%s", group, name);
	struct histogram histogram;

	if (histogram_from_json(&histogram, doc_get(result, "%s", path.text)))
		return 0;
	return refuse(err, path.text, "a histogram whose buckets add up to its count");
}

static int check_outcomes(const json_t *result, struct error *err)
{
	uint64_t sum = 0;

	for (int i = 0; outcome_names[i]; i++) {
		const struct words path = words_format("outcomes.%s", outcome_names[i]);
		const uint64_t count = doc_whole(doc_get(result, "%s", path.text));

		if (count == UNSET)
			return refuse(err, path.text, "a count");
		sum += count;
	}
	if (sum != doc_count(result, "attempts"))
		return error_set(err, STATUS_USAGE,
				 "the outcomes add up to %" PRIu64 ", but \"attempts\" is %" PRIu64,
				 sum, doc_count(result, "attempts"));
	return 0;
}

/* Anything else would pass for a figure that was not measured. */
// NOLINTNEXTLINE(misc-no-recursion)
static int check_figures(json_t *value, const char *path, struct error *err)
{
	const char *key;
	json_t *item;

	if ((json_is_string(value) || json_is_boolean(value)) &&
	    strcmp(path, "retries.source") != 0 && strcmp(path, "timewait.status") != 0)
		return error_set(err, STATUS_USAGE, "\"%s\" is not a number or null", path);
	json_object_foreach(value, key, item)
		if (check_figures(item, words_format("%s.%s", path, key).text, err))
			return -1;
	return 0;
}

static int check(const json_t *result, struct error *err)
{
	static const char *const figures[] = {
		"seconds", "rate",	     "messages", "server_messages", "retries",
		"resends", "repeated_dreqs", "crossed",	 "counters",	    "dropped",
		"faults",  "timewait",	     "steps"
	};
	static const char *const counts[] = { "format",	     "attempts",	 "not_started",
					      "established", "peak_established", "merged" };
	static const char *const objects[] = { "plan",	  "seconds", "messages", "retries",
					       "dropped", "ends",    "faults",	 "evidence" };
	static const char *const lists[] = { "errors", "gates",	   "devices",	     "ports",
					     "peers",  "failures", "failed_attempts" };

	if (!json_object_get(result, "format") || !json_object_get(result, "verdict"))
		return error_set(err, STATUS_USAGE,
				 "it is not the --json result of a cmstress run");
	if (doc_count(result, "format") > RESULT_FORMAT)
		return error_set(err, STATUS_USAGE,
				 "it has format %" PRIu64 ", and this cmstress reads up to %d",
				 doc_count(result, "format"), RESULT_FORMAT);
	for (size_t i = 0; i < COUNT_OF(counts); i++)
		if (doc_whole(json_object_get(result, counts[i])) == UNSET)
			return refuse(err, counts[i], "a count");
	for (size_t i = 0; i < COUNT_OF(objects); i++)
		if (!json_is_object(json_object_get(result, objects[i])))
			return refuse(err, objects[i], "an object");
	for (size_t i = 0; i < COUNT_OF(lists); i++)
		if (!json_is_array(json_object_get(result, lists[i])))
			return refuse(err, lists[i], "a list");
	for (size_t i = 0; i < COUNT_OF(figures); i++)
		if (check_figures(json_object_get(result, figures[i]), figures[i], err))
			return -1;
	for (int i = 0; step_names[i]; i++)
		if (check_histogram(result, "steps", step_names[i], err))
			return -1;
	for (int i = 0; role_names[i]; i++)
		if (check_histogram(result, "timewait", role_names[i], err))
			return -1;
	return check_outcomes(result, err);
}

json_t *result_read(const char *text, size_t length, struct error *err)
{
	const char *start = text_skip_bom(text);
	json_error_t where;
	json_t *result;

	if (memchr(text, '\0', min_u64(length, 4))) {
		error_set(err, STATUS_USAGE, "it holds NUL bytes: save it as UTF-8, not UTF-16");
		return NULL;
	}
	result = json_loadb(start, length - (size_t)(start - text), JSON_REJECT_DUPLICATES, &where);
	if (!result)
		error_set(err, STATUS_USAGE, "it is not JSON: line %d: %s", where.line, where.text);
	else if (!clean(result, 0, err) && !check(result, err) && !doc_incomplete())
		return result;
	/* What looks wrong with the file is then not its fault. */
	doc_require_complete(err);
	json_decref(result);
	return NULL;
}
