// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* The parts of a result that follow from the rest, so that a merge need not know them. */
#include <string.h>

#include "result/result.h"

#define MOST_SAMPLES (2 * TALLY_SAMPLES)
#define RETRIES_COLUMN 5

/* NAN only if neither is known. */
static double sum_known(double a, double b)
{
	return isnan(a) ? b : isnan(b) ? a : a + b;
}

static double ratio(double count, double seconds)
{
	return seconds > 0 && count > 0 ? count / seconds : NAN;
}

static double distinct_sent(const json_t *result, const char *message)
{
	return doc_number(result, "all_ports.tx_msgs.%s", message) -
	       doc_number(result, "all_ports.tx_retries.%s", message);
}

static bool has_all_counters(const json_t *result)
{
	const json_t *ports = json_object_get(result, "ports");

	for (size_t i = 0; i < json_array_size(ports); i++)
		if (!json_is_object(doc_get(json_array_get(ports, i), "counters")))
			return false;
	return json_is_true(doc_get(result, "plan.bare")) ||
	       json_is_object(doc_get(result, "ends.server"));
}

static void derive_all_ports(json_t *result)
{
	json_t *sum = has_all_counters(result) ? json_object() : json_null();
	double extra;

	result_add_up(sum, doc_get(result, "counters.client"));
	result_add_up(sum, doc_get(result, "counters.server"));
	doc_set(result, sum, "all_ports");
	/* This run sends one REQ and one REP an attempt, and at most a DREQ from each end. */
	extra = fmax(distinct_sent(result, "req") - doc_number(result, "evidence.requests_sent"),
		     distinct_sent(result, "rep") - doc_number(result, "evidence.replies_sent"));
	extra = fmax(extra, distinct_sent(result, "dreq") - 2 * doc_number(result, "attempts"));
	doc_set(result, isnan(extra) ? json_null() : json_boolean(extra > 0), "foreign_traffic");
}

static void derive_statuses(json_t *result)
{
	const json_t *groups = json_object_get(result, "failures");

	doc_set(result, json_pack("{s{}s{}}", "client", "server"), "statuses");
	for (size_t i = 0; i < json_array_size(groups); i++) {
		const json_t *group = json_array_get(groups, i);

		for (enum role role = 0; role < ROLE_COUNT; role++) {
			const int outcome = text_find(
				outcome_names, doc_text(group, "%s_outcome", role_names[role]));
			struct words path;

			if (outcome < 0)
				continue;
			path = words_format("statuses.%s.%s.%.0f", role_names[role],
					    outcome_names[outcome],
					    doc_number(group, "%s_status", role_names[role]));
			doc_set(result,
				doc_of_count(doc_count(result, "%s", path.text) +
					     doc_count(group, "count")),
				"%s", path.text);
		}
	}
}

static void derive_retries(json_t *result)
{
	const uint64_t attempts = doc_count(result, "attempts");
	const bool exact = attempts && doc_count(result, "retries.traced") == attempts;
	double total = NAN, crossed = NAN;

	for (int i = 0; i < RETRIED_COUNT; i++) {
		const char *name = retried_names[i];
		const double own = doc_number(result, "retries.%s", name);
		const double counted = doc_number(result, "all_ports.tx_retries.%s", name);

		total = sum_known(total, own);
		doc_set(result, doc_of_number(counted - own), "retries.remainder.%s", name);
	}
	doc_set(result, doc_of_number(total), "retries.total");
	doc_set(result,
		doc_of_text(isnan(total) ? NULL :
			    exact	 ? "trace" :
					   "timing"),
		"retries.source");
	doc_set(result,
		doc_of_number(doc_number(result, "repeated_dreqs.received") -
			      doc_number(result, "repeated_dreqs.from_timewait") -
			      doc_number(result, "repeated_dreqs.stateless")),
		"repeated_dreqs.unanswered");

	/* A call that comes after the other end's DREQ sends none, so only DREQs prove a crossing. */
	if (exact || !doc_count(result, "evidence.closed_by_both"))
		crossed = doc_number(result, "evidence.closed_by_both");
	else if (has_all_counters(result))
		crossed = fmin(
			doc_number(result, "evidence.closed_by_both"),
			fmax(distinct_sent(result, "dreq") - doc_number(result, "evidence.closed"),
			     0));
	doc_set(result, doc_of_number(crossed), "crossed");
}

static void derive_timewait(json_t *result)
{
	static const char *const counts[] = { "early", "late", "missing" };
	const json_t *client = doc_get(result, "timewait.client"),
		     *server = doc_get(result, "timewait.server");
	const bool iwarp =
		strcmp(doc_text(json_array_get(doc_get(result, "devices"), 0), "transport"),
		       transport_names[TRANSPORT_IWARP]) == 0;
	const bool skipped = strcmp(doc_text(result, "plan.timewait"), "skip") == 0;

	doc_set(result,
		json_string(iwarp   ? "not applicable" :
			    skipped ? "skipped" :
				      "checked"),
		"timewait.status");
	doc_set(result,
		doc_of_number(fmin(doc_number(client, "min_us"), doc_number(server, "min_us")) /
			      1e3),
		"timewait.min_ms");
	doc_set(result,
		doc_of_number(fmax(doc_number(client, "max_us"), doc_number(server, "max_us")) /
			      1e3),
		"timewait.max_ms");
	for (size_t i = 0; i < COUNT_OF(counts); i++)
		doc_set(result,
			doc_of_number(sum_known(doc_number(client, "%s", counts[i]),
						doc_number(server, "%s", counts[i]))),
			"timewait.%s", counts[i]);
}

static double sum_of(json_t *counts)
{
	double sum = NAN;
	const char *name;
	json_t *count;

	json_object_foreach(counts, name, count)
		if (json_is_number(count))
			sum = sum_known(sum, json_number_value(count));
	return sum;
}

static void derive_ends(json_t *result)
{
	const double asked = doc_number(result, "plan.ack_timeout");
	const double lifetime = doc_number(result, "ends.client.packet_lifetime");
	const bool roce =
		strcmp(doc_text(json_array_get(doc_get(result, "devices"), 0), "transport"),
		       transport_names[TRANSPORT_ROCE]) == 0;
	const bool moved =
		roce && isnan(doc_number(result, "plan.packet_lifetime")) && lifetime == asked - 1;

	doc_set(result,
		doc_of_number(
			sum_known(0, sum_known(sum_of(doc_get(result, "ends.client.strays")),
					       sum_of(doc_get(result, "ends.server.strays"))))),
		"strays");
	doc_set(result,
		doc_of_number(sum_known(sum_of(doc_get(result, "ends.client.leaked")),
					sum_of(doc_get(result, "ends.server.leaked")))),
		"leaked");
	doc_set(result, isnan(asked) || isnan(lifetime) ? json_null() : json_boolean(moved),
		"ack_timeout_moved_cm_timers");
}

static void drop_repeated_devices(json_t *result)
{
	const json_t *devices = json_object_get(result, "devices");
	json_t *seen = json_object(), *kept = json_array();

	for (size_t i = 0; i < json_array_size(devices); i++) {
		json_t *device = json_array_get(devices, i);
		char key[512] = "";

		text_append(key, sizeof(key), "%s %s %s %s", doc_text(device, "role"),
			    doc_text(device, "boot_id"), doc_text(device, "name"),
			    doc_text(device, "address"));
		if (json_object_get(seen, key))
			continue;
		json_object_set_nocheck(seen, key, device);
		json_array_append(kept, device);
	}
	json_object_set_new(result, "devices", kept);
	json_decref(seen);
}

/* Attempts with retries and those without are thinned apart, as they were sampled. */
static void thin_samples(json_t *result)
{
	const json_t *rows = doc_get(result, "samples.rows");
	uint64_t total[2] = { 0, 0 }, seen[2] = { 0, 0 };
	json_t *kept;

	if (json_array_size(rows) <= (size_t)MOST_SAMPLES)
		return;
	kept = json_array();
	for (size_t i = 0; i < json_array_size(rows); i++)
		total[!!doc_whole(json_array_get(json_array_get(rows, i), RETRIES_COLUMN))]++;
	for (size_t i = 0; i < json_array_size(rows); i++) {
		const bool retried =
			doc_whole(json_array_get(json_array_get(rows, i), RETRIES_COLUMN));

		if (seen[retried]++ * TALLY_SAMPLES % total[retried] < TALLY_SAMPLES)
			json_array_append(kept, json_array_get(rows, i));
	}
	doc_set(result, kept, "samples.rows");
}

void result_derive(json_t *result)
{
	const double attempts = doc_number(result, "attempts");

	drop_repeated_devices(result);
	thin_samples(result);
	result_join_ports(result);
	doc_set(result, doc_of_number(attempts - doc_number(result, "outcomes.ok")), "failed");
	doc_set(result,
		doc_of_number(ratio(attempts - doc_number(result, "merged"),
				    doc_number(result, "seconds.starting"))),
		"rate.start");
	doc_set(result,
		doc_of_number(ratio(doc_number(result, "established"),
				    doc_number(result, "seconds.connect"))),
		"rate.connect");
	/* Under churn most connections close before the last phase. */
	doc_set(result,
		doc_of_number(ratio(doc_number(result, "evidence.closed"),
				    json_is_number(doc_get(result, "plan.lifetime")) ?
					    NAN :
					    doc_number(result, "seconds.disconnect"))),
		"rate.disconnect");
	derive_all_ports(result);
	derive_statuses(result);
	derive_retries(result);
	derive_timewait(result);
	derive_ends(result);
}
