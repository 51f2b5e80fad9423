// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Makes a result from what a run measured. */
#include "config.h"
#include "result/attempt.h"
#include "result/facts_codec.h"
#include "result/histogram_codec.h"
#include "result/plan_codec.h"
#include "result/result.h"

static void put(json_t *doc, const char *path, uint64_t count)
{
	doc_set(doc, doc_of_count(count), "%s", path);
}

static json_t *names_to_json(const char *const *names)
{
	json_t *list = json_array();

	for (size_t i = 0; names[i]; i++)
		json_array_append_new(list, json_string(names[i]));
	return list;
}

static void put_range(json_t *doc, const char *prefix, const struct range *range, uint64_t per_ms)
{
	doc_set(doc, doc_of_number(range->count ? (double)range->min / (double)per_ms : NAN),
		"%smin_ms", prefix);
	doc_set(doc, doc_of_number(range->count ? (double)range->max / (double)per_ms : NAN),
		"%smax_ms", prefix);
}

static void put_retries(json_t *result, const struct tally *tally)
{
	for (int i = 0; i < RETRIED_COUNT; i++)
		doc_set(result, doc_of_count(tally->retries_known[i] ? tally->retries[i] : UNSET),
			"retries.%s", retried_names[i]);
	put(result, "retries.attempts", tally->retried);
	put(result, "retries.traced", tally->traced);
	for (int i = 0; i < RESENDER_COUNT; i++) {
		const struct resend_tally *resends = &tally->resends[i];
		json_t *doc = json_object();

		put_range(doc, "", &resends->gap_ns, MS);
		put_range(doc, "predicted_", &resends->predicted_ms, 1);
		put(doc, "retry_limit", resends->limit.count ? resends->limit.max : UNSET);
		put(doc, "most_retries", resends->limit.count ? resends->most_retries : UNSET);
		put(doc, "early", resends->gap_ns.count ? resends->early : UNSET);
		put(doc, "late", resends->gap_ns.count ? resends->late : UNSET);
		doc_set(result, doc, "resends.%s", resender_names[i]);
	}
	put(result, "repeated_dreqs.received", tally->traced ? tally->dreq_repeats : UNSET);
	put(result, "repeated_dreqs.from_timewait", tally->traced ? tally->from_timewait : UNSET);
	put(result, "repeated_dreqs.stateless", tally->traced ? tally->stateless : UNSET);
}

static void put_timewait(json_t *result, const struct tally *tally)
{
	for (enum role role = 0; role < ROLE_COUNT; role++) {
		const struct timewait_tally *timewait = &tally->timewait[role];
		const bool seen = timewait->lengths.count || timewait->missing;
		json_t *doc = json_object();

		put_range(doc, "predicted_", &timewait->predicted_ms, 1);
		put(doc, "early", seen && timewait->predicted_ms.count ? timewait->early : UNSET);
		put(doc, "late", seen ? timewait->late : UNSET);
		put(doc, "missing", seen ? timewait->missing : UNSET);
		doc_set(result, histogram_to_json(doc, &timewait->lengths), "timewait.%s",
			role_names[role]);
	}
}

static void put_evidence(json_t *result, const struct tally *tally)
{
	const struct range *start = &tally->start_ns;

	put(result, "evidence.closed", tally->closed);
	put(result, "evidence.closed_by_both", tally->crossed);
	put(result, "evidence.data_before_rtu", tally->notified);
	put(result, "evidence.requests_sent", tally->handshakes[ROLE_CLIENT]);
	put(result, "evidence.replies_sent", tally->handshakes[ROLE_SERVER]);
	put(result, "evidence.requests_delivered", tally->server_saw);
	put(result, "evidence.server_records_missing", tally->server_missing);
	put(result, "evidence.dreq_timeouts_clean_at_client",
	    tally->clean_at_responder[ROLE_CLIENT]);
	put(result, "evidence.dreq_timeouts_clean_at_server",
	    tally->clean_at_responder[ROLE_SERVER]);
	doc_set(result, doc_of_ns(start->count > 1 ? start->max - start->min : UNSET, SECOND),
		"seconds.starting");
	for (int fault = 0; fault < FAULT_COUNT; fault++)
		doc_set(result, doc_of_count(tally->faults[fault]), "faults.%s",
			fault_names[fault]);
}

static void put_failures(json_t *result, const struct tally *tally)
{
	json_t *groups = json_array(), *rows = json_array();

	for (size_t i = 0; i < tally->group_count; i++) {
		json_t *first = row_to_json(&tally->groups[i].first), *group = json_object();
		static const char *const kept[] = { "outcome",	      "phase",
						    "client_outcome", "server_outcome",
						    "client_status",  "server_status",
						    "detail",	      "peer_private_data" };

		put(group, "count", tally->groups[i].count);
		for (size_t j = 0; j < COUNT_OF(kept); j++)
			json_object_set(group, kept[j], json_object_get(first, kept[j]));
		json_object_set(group, "first_attempt", json_object_get(first, "attempt"));
		json_array_append_new(groups, group);
		json_decref(first);
	}
	for (size_t i = 0; i < tally->failed_count; i++)
		json_array_append_new(rows, row_to_json(&tally->failed[i]));
	json_object_set_new(result, "failures", groups);
	json_object_set_new(result, "failed_attempts", rows);
}

static void add_samples(json_t *rows, const struct reservoir *reservoir)
{
	for (size_t i = 0; i < min_u64(reservoir->offered, TALLY_SAMPLES); i++) {
		const struct sample *sample = &reservoir->samples[i];

		json_array_append_new(rows, json_pack("[ooooooso]", doc_of_count(sample->number),
						      doc_of_ns(sample->start_ns, US),
						      doc_of_ns(sample->connect_ns, US),
						      doc_of_ns(sample->close_ns, US),
						      doc_of_ns(sample->disconnect_ns, US),
						      doc_of_count(sample->retries),
						      outcome_names[sample->outcome],
						      doc_of_count(sample->dreq_retries)));
	}
}

static void put_tables(json_t *result, const struct tally *tally, const struct series *series)
{
	static const char *const sample_columns[] = { "attempt",  "start_us",	   "connect_us",
						      "close_us", "disconnect_us", "retries",
						      "outcome",  "dreq_retries",  NULL };
	json_t *samples = json_array(), *points = json_array(),
	       *columns = names_to_json(gauge_names);

	add_samples(samples, &tally->plain);
	add_samples(samples, &tally->with_retries);
	doc_set(result, names_to_json(sample_columns), "samples.columns");
	doc_set(result, samples, "samples.rows");
	for (size_t i = 0; i < series->count; i++) {
		json_t *point = json_pack("[o]", doc_of_count(series->points[i].ms));

		for (int gauge = 0; gauge < GAUGE_COUNT; gauge++)
			json_array_append_new(point, doc_of_count(series->points[i].gauges[gauge]));
		json_array_append_new(points, point);
	}
	json_array_insert_new(columns, 0, json_string("ms"));
	doc_set(result, columns, "series.columns");
	doc_set(result, points, "series.rows");
}

static void put_totals(json_t *result, const struct plan *plan, const struct run_totals *totals,
		       const struct tally *tally)
{
	put(result, "attempts", tally->attempts);
	put(result, "not_started", totals->not_started);
	put(result, "established", tally->established);
	put(result, "peak_established", totals->peak_established);
	put(result, "rounds", totals->rounds);
	for (int outcome = 0; outcome < OUTCOME_COUNT; outcome++)
		doc_set(result, doc_of_count(tally->outcomes[outcome]), "outcomes.%s",
			outcome_names[outcome]);
	doc_set(result, doc_of_ns(totals->connect_ns, SECOND), "seconds.connect");
	doc_set(result, doc_of_ns(totals->disconnect_ns, SECOND), "seconds.disconnect");
	doc_set(result, doc_of_ns(totals->total_ns, SECOND), "seconds.total");
	for (enum role role = 0; role < ROLE_COUNT; role++) {
		const char *key = role == ROLE_CLIENT ? "messages" : "server_messages";
		const bool unchecked = plan->bare && plan->messages;

		doc_set(result, doc_of_count(tally->sent[role]), "%s.sent", key);
		doc_set(result, doc_of_count(tally->verified[role]), "%s.received", key);
		doc_set(result, doc_of_count(unchecked ? UNSET : tally->verified[role]),
			"%s.verified", key);
	}
}

json_t *result_new(const struct plan *plan, const struct run_totals *totals,
		   const struct tally *tally, const struct series *series)
{
	json_t *result = json_pack("{si ss ss s[] s[] s[] s[]}", "format", RESULT_FORMAT, "version",
				   PACKAGE_VERSION, "verdict", "fail", "problems", "errors",
				   "gates", "diagnosis");

	doc_set(result, doc_of_text(totals->stopped), "stopped");
	put(result, "signal", totals->signal ? (uint64_t)totals->signal : UNSET);
	put(result, "job", totals->job);
	put(result, "began_unix_us", totals->began_unix_us);
	put(result, "merged", 1);
	put_totals(result, plan, totals, tally);
	put_retries(result, tally);
	for (int message = 0; message < CM_MESSAGE_COUNT; message++)
		doc_set(result, json_integer(0), "dropped.%s", cm_message_names[message]);
	put_evidence(result, tally);
	put_failures(result, tally);
	doc_set(result, plan_to_json(plan), "plan");
	doc_set(result, json_pack("{snsn}", "client", "server"), "ends");
	doc_set(result, json_array(), "devices");
	doc_set(result, json_array(), "ports");
	doc_set(result, json_array(), "peers");
	put_timewait(result, tally);
	for (int step = 0; step < STEP_COUNT; step++)
		doc_set(result, histogram_to_json(json_object(), &tally->steps[step]), "steps.%s",
			step_names[step]);
	put_tables(result, tally, series);
	return result;
}

static void add_device(json_t *result, enum role role, const struct device_facts *device)
{
	json_t *doc = device_to_json(device);

	json_object_set_new(doc, "role", json_string(role_names[role]));
	json_array_append_new(json_object_get(result, "devices"), doc);
}

static void add_port(json_t *result, enum role role, const struct end_facts *facts)
{
	const struct device_facts *device = &facts->device;

	json_array_append_new(
		json_object_get(result, "ports"),
		json_pack("{so so so so s[s] so so so so}", "host", doc_of_text(device->host),
			  "boot_id", doc_of_text(device->boot_id), "device",
			  doc_of_text(device->name), "port", doc_of_count(device->port), "roles",
			  role_names[role], "from_us", doc_of_count(facts->from_us), "to_us",
			  doc_of_count(facts->to_us), "counters",
			  facts->has_counters ? counters_to_json(&facts->change) : json_null(),
			  "before",
			  facts->has_counters ? counters_to_json(&facts->before) : json_null()));
}

void result_add_end(json_t *result, enum role role, const struct end_facts *facts)
{
	json_t *part = json_object();

	doc_set(part, end_totals_to_json(facts), "ends.%s", role_names[role]);
	for (int message = 0; message < CM_MESSAGE_COUNT; message++)
		doc_set(part, doc_of_count(facts->dropped[message]), "dropped.%s",
			cm_message_names[message]);
	result_add_up(result, part);
	json_decref(part);
	add_device(result, role, &facts->device);
	add_port(result, role, facts);
}

void result_add_lost_end(json_t *result, enum role role, const struct plan *plan,
			 const struct device_facts *device)
{
	add_device(result, role, device);
	for (enum cm_message message = 0; message < CM_MESSAGE_COUNT; message++)
		if (plan_drops_at(plan, message, role) &&
		    !doc_count(result, "dropped.%s", cm_message_names[message]))
			doc_set(result, json_null(), "dropped.%s", cm_message_names[message]);
}

void result_add_peer(json_t *result, const struct peer_names *names, const struct peer_tally *tally,
		     uint64_t not_started, const char *error)
{
	const struct histogram *connect = &tally->connect;
	json_t *doc =
		json_pack("{so so so so s{}}", "client", doc_of_text(names->client), "peer",
			  doc_of_text(names->peer), "client_host", doc_of_text(names->client_host),
			  "server_host", doc_of_text(names->server_host), "outcomes");

	for (int outcome = 0; outcome < OUTCOME_COUNT; outcome++)
		if (tally->outcomes[outcome] || outcome == OUTCOME_OK)
			doc_set(doc, doc_of_count(tally->outcomes[outcome]), "outcomes.%s",
				outcome_names[outcome]);
	put(doc, "attempts", tally->attempts);
	put(doc, "not_started", not_started);
	put(doc, "troubled", tally->troubled);
	put(doc, "retries",
	    tally->retries[RETRIED_REQ] + tally->retries[RETRIED_REP] +
		    tally->retries[RETRIED_DREQ]);
	put(doc, "connect_p50_us", connect->count ? histogram_percentile(connect, 50) : UNSET);
	put(doc, "connect_p99_us", connect->count ? histogram_percentile(connect, 99) : UNSET);
	doc_set(doc, doc_of_text(error), "error");
	json_array_append_new(json_object_get(result, "peers"), doc);
}
