// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Adds results together: counts add, extremes widen, and histograms merge. */
#include <string.h>

#include "result/histogram_codec.h"
#include "result/result.h"

#define MERGED_POINTS 256

static bool widens_upward(const char *key)
{
	static const char *const keys[] = { "retry_limit",
					    "most_retries",
					    "longest_stall_us",
					    "peak_rss_kib",
					    "qp_timeout",
					    "packet_lifetime",
					    NULL };

	return strstr(key, "max_") || text_find(keys, key) >= 0;
}

static void add_histograms(json_t *into, const json_t *ours, const json_t *theirs)
{
	struct histogram sum, other;

	histogram_from_json(&sum, ours);
	histogram_from_json(&other, theirs);
	histogram_merge(&sum, &other);
	histogram_to_json(into, &sum);
}

/* jansson and result_read() both bound the depth. */
void result_add_up(json_t *into, json_t *from) // NOLINT(misc-no-recursion)
{
	json_t *before = json_object_get(from, "histogram") ? json_copy(into) : NULL;
	const char *key;
	json_t *theirs;

	json_object_foreach(from, key, theirs) {
		json_t *ours = json_object_get(into, key);
		const double a = json_number_value(ours), b = json_number_value(theirs);

		if (!ours || json_is_null(ours))
			json_object_set_new(into, key, json_deep_copy(theirs));
		else if (json_is_object(ours) && json_is_object(theirs))
			result_add_up(ours, theirs);
		else if (json_is_number(ours) && json_is_number(theirs))
			json_object_set_new(into, key,
					    doc_of_number(strstr(key, "min_") ? fmin(a, b) :
							  widens_upward(key)  ? fmax(a, b) :
										a + b));
	}
	if (before)
		add_histograms(into, before, from);
	json_decref(before);
}

static void add_failures(json_t *into, const json_t *from)
{
	json_t *groups = json_object_get(into, "failures"),
	       *rows = json_object_get(into, "failed_attempts");
	const json_t *new_groups = json_object_get(from, "failures");
	const json_t *new_rows = json_object_get(from, "failed_attempts");

	for (size_t i = 0; i < json_array_size(new_groups); i++) {
		json_t *theirs = json_array_get(new_groups, i), *ours;
		size_t at = 0;

		for (; (ours = json_array_get(groups, at)); at++)
			if (json_equal(doc_get(ours, "detail"), doc_get(theirs, "detail")) &&
			    json_equal(doc_get(ours, "phase"), doc_get(theirs, "phase")) &&
			    json_equal(doc_get(ours, "peer_private_data"),
				       doc_get(theirs, "peer_private_data")))
				break;
		if (ours)
			doc_set(ours,
				doc_of_count(doc_count(ours, "count") + doc_count(theirs, "count")),
				"count");
		else if (at < TALLY_GROUPS)
			json_array_append(groups, theirs);
	}
	for (size_t i = 0;
	     i < json_array_size(new_rows) && json_array_size(rows) < TALLY_FAILED_ROWS; i++)
		json_array_append(rows, json_array_get(new_rows, i));
}

/* Reads a series forwards: nothing before its start, and its last values after its end. */
struct cursor {
	const json_t *rows;
	double offset_ms;
	size_t passed;
};

static double time_of(const struct cursor *cursor, size_t row)
{
	return cursor->offset_ms +
	       json_number_value(json_array_get(json_array_get(cursor->rows, row), 0));
}

static const json_t *row_at(struct cursor *cursor, double ms)
{
	while (cursor->passed < json_array_size(cursor->rows) &&
	       time_of(cursor, cursor->passed) <= ms)
		cursor->passed++;
	return json_array_get(cursor->rows, cursor->passed - 1);
}

static void add_series(json_t *into, const json_t *from, double offset_ms)
{
	struct cursor ours = { doc_get(into, "series.rows"), 0, 0 };
	struct cursor theirs = { doc_get(from, "series.rows"), offset_ms, 0 };
	const double end = fmax(time_of(&ours, json_array_size(ours.rows) - 1),
				time_of(&theirs, json_array_size(theirs.rows) - 1));
	/* A power of two, so that merging again lands on the same moments. */
	const double step = exp2(ceil(log2(fmax(end / MERGED_POINTS, 1))));
	json_t *rows = json_array();

	for (int i = 0; (i - 1) * step < end; i++) {
		const json_t *a = row_at(&ours, i * step), *b = row_at(&theirs, i * step);
		json_t *row = json_pack("[o]", doc_of_number(fmin(i * step, end)));

		for (size_t column = 1; column <= GAUGE_COUNT; column++)
			json_array_append_new(
				row, doc_of_number(json_number_value(json_array_get(a, column)) +
						   json_number_value(json_array_get(b, column))));
		json_array_append_new(rows, row);
	}
	doc_set(into, rows, "series.rows");
}

static void add_samples(json_t *into, const json_t *from, double offset_ms)
{
	static const size_t moments[] = { 1, 3 }; /* start_us and close_us */
	json_t *rows = doc_get(from, "samples.rows");

	for (size_t i = 0; offset_ms > 0 && i < json_array_size(rows); i++) {
		for (size_t j = 0; j < COUNT_OF(moments); j++) {
			const json_t *at = json_array_get(json_array_get(rows, i), moments[j]);

			if (json_is_number(at))
				json_array_set_new(json_array_get(rows, i), moments[j],
						   doc_of_number(round(json_number_value(at) +
								       offset_ms * 1e3)));
		}
	}
	json_array_extend(doc_get(into, "samples.rows"), rows);
}

static void combine(json_t *into, const json_t *from, const char *path, bool add)
{
	const double a = doc_number(into, "%s", path), b = doc_number(from, "%s", path);

	doc_set(into, doc_of_number(add && !isnan(a + b) ? a + b : fmax(a, b)), "%s", path);
}

/* The ranks of one job ran side by side, and so did runs whose clocks overlap. */
static bool ran_together(const json_t *a, const json_t *b)
{
	const double apart =
		(doc_number(b, "began_unix_us") - doc_number(a, "began_unix_us")) / 1e6;

	return (doc_count(a, "job") && doc_count(a, "job") == doc_count(b, "job")) ||
	       (apart < doc_number(a, "seconds.total") && -apart < doc_number(b, "seconds.total"));
}

static void add_times(json_t *into, const json_t *from)
{
	static const char *const spans[] = { "seconds.connect", "seconds.disconnect",
					     "seconds.starting", "seconds.total", "rounds" };
	const bool together = ran_together(into, from);
	const double offset_ms = together ? 0 : fmax(doc_number(into, "seconds.total"), 0) * 1e3;

	add_series(into, from, offset_ms);
	add_samples(into, from, offset_ms);
	for (size_t i = 0; i < COUNT_OF(spans); i++)
		combine(into, from, spans[i], !together);
	combine(into, from, "peak_established", together);
}

static void compare_plans(json_t *into, const json_t *from)
{
	const char *key;
	json_t *value;

	json_object_foreach(json_object_get(into, "plan"), key, value)
		if (strcmp(key, "seed") != 0 &&
		    !json_equal(value, json_object_get(doc_get(from, "plan"), key)))
			doc_set(into, json_true(), "plans_differ.%s", key);
}

void result_merge(json_t *into, json_t *from)
{
	static const char *const added[] = { "attempts",	"not_started", "established",
					     "merged",		"outcomes",    "messages",
					     "server_messages", "retries",     "resends",
					     "repeated_dreqs",	"dropped",     "evidence",
					     "faults",		"ends",	       "timewait",
					     "steps",		"stopped",     "plans_differ" };
	static const char *const listed[] = { "errors", "devices", "ports", "peers" };
	json_t *part = json_object();

	for (size_t i = 0; i < COUNT_OF(added); i++)
		json_object_set(part, added[i], json_object_get(from, added[i]));
	result_add_up(into, part);
	json_decref(part);
	for (size_t i = 0; i < COUNT_OF(listed); i++)
		json_array_extend(json_object_get(into, listed[i]),
				  json_object_get(from, listed[i]));
	combine(into, from, "signal", false);
	add_times(into, from);
	add_failures(into, from);
	compare_plans(into, from);
}
