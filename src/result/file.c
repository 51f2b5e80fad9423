// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Reads and writes a result file. An editor or jq may have changed it, so it is checked. */
#include <inttypes.h>
#include <stdlib.h>

#include "base/memory.h"
#include "result/result.h"
#include "json/list_limit.h"

static int check_times(const struct times *times, const char *group, const char *name,
		       struct error *err)
{
	struct histogram histogram;

	if (times_to_histogram(times, &histogram))
		return 0;
	return error_set(err, STATUS_USAGE, "the buckets of \"%s.%s\" do not add up to its count",
			 group, name);
}

static int read_and_check(struct result *result, const json_t *doc, struct error *err)
{
	const uint64_t format = or_default(doc_whole(doc_get(doc, "format")), 0);
	uint64_t outcomes = 0;

	if (doc_get(doc, "sweep") && !doc_get(doc, "verdict"))
		return error_set(err, STATUS_USAGE,
				 "this is the result of a sweep. Only 'cmstress report' can open "
				 "it, and not together with other files");
	if (!doc_get(doc, "format") || !doc_get(doc, "verdict"))
		return error_set(err, STATUS_USAGE,
				 "this is not the --json result of a cmstress run, or of verify, "
				 "doctor, sweep or timeouts. The log of watch cannot be opened");
	if (format > RESULT_FORMAT)
		return error_set(
			err, STATUS_USAGE,
			"the file has format %" PRIu64
			", and this cmstress reads only up to format %d. Use a newer release",
			format, RESULT_FORMAT);
	if (fields_read(result_fields, result, doc, err))
		return -1;
	for (int step = 0; step < STEP_COUNT; step++)
		if (check_times(&result->steps[step], "steps", step_names[step], err))
			return -1;
	for (int role = 0; role < ROLE_COUNT; role++)
		if (check_times(&result->timewait.at[role].lengths, "timewait", role_names[role],
				err))
			return -1;
	for (int outcome = 0; outcome < OUTCOME_COUNT; outcome++)
		outcomes += result->outcomes[outcome];
	if (outcomes != result->attempts)
		return error_set(err, STATUS_USAGE,
				 "the outcomes add up to %" PRIu64 ", but \"attempts\" is %" PRIu64,
				 outcomes, result->attempts);
	return 0;
}

struct result *result_read(const char *text, size_t length, bool whole, struct error *err)
{
	struct result *result = memory_new(1, sizeof(*result));
	json_t *doc = doc_parse(text, length, err);

	if (!doc || list_limit_check(result_fields, doc, length, err) ||
	    read_and_check(result, doc, err)) {
		json_decref(doc);
		result_free(result);
		return NULL;
	}
	if (whole)
		result->source = doc;
	else
		json_decref(doc);
	for (size_t i = 0; i < length; i++)
		result->digest = result->digest * 131 + (unsigned char)text[i];
	return result;
}

void result_write(FILE *out, const struct result *result)
{
	json_t *doc = fields_write(result_fields, result);

	/* Other programs made the traffic of a capture, so our defaults would describe nothing. */
	if (result->capture.known)
		doc_set(doc, "plan", json_object());
	doc_add_missing(doc, result->source);
	doc_write(out, doc);
}

void result_write_line(FILE *out, const struct result *result)
{
	json_t *doc = fields_write(result_fields, result);

	json_dumpf(doc, out, JSON_COMPACT);
	fputc('\n', out);
	json_decref(doc);
}
