// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "suite/expect.h"

#include <string.h>

#include "report/report.h"

/* Figures that only the scenarios ask for: what was observed over what was predicted. */
static void add_figures(json_t *result)
{
	const double limit = doc_number(result, "plan.expect_cm_retries");

	const json_t *first = json_array_get(doc_get(result, "failed_attempts"), 0),
		     *timeline = doc_get(first, "timeline");
	const double interval = doc_number(result, "resends.%s_dreq.predicted_min_ms",
					   doc_text(result, "plan.closer")) /
				1e3;
	double waited = NAN;

	for (size_t i = 0; i < json_array_size(timeline); i++) {
		const json_t *moment = json_array_get(timeline, i);

		if (strcmp(doc_text(moment, "event"), "DREQ sent") == 0)
			waited = -doc_number(moment, "at_us") / 1e6;
		else if (strstr(doc_text(moment, "event"), "ETIMEDOUT"))
			waited += doc_number(moment, "at_us") / 1e6;
	}
	doc_set(result, doc_of_number(waited / (interval * (limit + 1))), "give_up_ratio");
	doc_set(result,
		doc_of_number(doc_number(result, "resends.client_dreq.retry_limit") / limit),
		"retry_limit_ratio");
	doc_set(result,
		doc_of_count(doc_count(result, "ends.client.cq_resizes_refused") +
			     doc_count(result, "ends.server.cq_resizes_refused")),
		"cq_resizes_refused");
}

/* Returns whether any alternative holds, and the value that the first one found. */
static bool evaluate(const json_t *result, const char *expectation, struct words *observed)
{
	char copy[256], *rest = copy, *one;
	bool holds = false;

	text_copy(copy, sizeof(copy), expectation);
	while ((one = strsep(&rest, "|"))) {
		struct error err;
		struct gate gate;
		double value;

		if (gate_read_any(&gate, one, &err)) {
			*observed = words_format("%.90s", err.text);
			return false;
		}
		value = gate_measure(&gate, result);
		/* Only statuses that occurred are listed. */
		if (isnan(value) && strncmp(one, ".statuses.", strlen(".statuses.")) == 0)
			value = 0;
		if (one == copy)
			*observed = gate_value_text(&gate, value);
		holds |= !isnan(value) && gate_holds(&gate, value);
	}
	return holds;
}

bool expect_holds(json_t *result, const char *expectation)
{
	struct words observed;

	return evaluate(result, expectation, &observed);
}

static bool cannot_tell(const json_t *result, const char *expectation)
{
	const bool iwarp = strcmp(doc_text(result, "timewait.status"), "not applicable") == 0;

	if (strncmp(expectation, ".all_ports.", strlen(".all_ports.")) == 0)
		return iwarp || json_is_true(doc_get(result, "foreign_traffic"));
	return iwarp && strncmp(expectation, "retries.", strlen("retries.")) == 0;
}

void expect_check(json_t *result, const char *expectations, char *misses, size_t size,
		  size_t *passed_over)
{
	const json_t *errors = json_object_get(result, "errors");
	char all[1024] = "", *rest = all, *one;
	struct words observed;

	add_figures(result);
	text_append(all, sizeof(all), "%s .not_started==0 .evidence.server_records_missing==0",
		    expectations);
	if (!isnan(doc_number(result, "leaked")))
		text_append(all, sizeof(all), " .leaked==0");
	while ((one = strsep(&rest, " "))) {
		if (cannot_tell(result, one))
			++*passed_over;
		else if (!evaluate(result, one, &observed))
			text_append(misses, size, "expected %s, observed %s; ", one + (*one == '.'),
				    observed.text);
	}
	for (size_t i = 0; i < json_array_size(errors); i++)
		text_append(misses, size, "%s; ", json_string_value(json_array_get(errors, i)));
}
