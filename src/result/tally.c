// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "result/tally.h"

#include <string.h>

#include "cm/timers.h"
#include "os/signals.h"
#include "os/system.h"

/* One common failure must not crowd the rest out of the failed attempts. */
#define KEPT_OF_ONE_CAUSE 20

void tally_open(struct tally *tally, const struct plan *plan, uint64_t job)
{
	tally->result = result_new(plan);
	tally->result->job = job;
	tally->result->disturbed = system_is_disturbed();
	tally->random = plan->seed;
	tally->first_start_us = tally->last_start_us = NAN;
}

void tally_start_clock(struct tally *tally)
{
	tally->result->began_unix_us = system_unix_us();
	tally->began_ns = system_now_ns();
}

static void widen(double *least, double *most, double value)
{
	*least = fmin(*least, value);
	*most = fmax(*most, value);
}

static void add_ns(struct histogram *histogram, uint64_t ns)
{
	if (ns != UNSET)
		histogram_add(histogram, ns / US);
}

static void add_sends(struct resends *resends, const struct sends *sends,
		      const struct conn_record *record)
{
	const uint64_t predicted_ns = record->interval_ms * MS;
	const bool is_predicted = record->interval_ms && !(record->flags & RECORD_TIMEOUT_UNKNOWN);

	if (is_predicted)
		widen(&resends->predicted_min_ms, &resends->predicted_max_ms, record->interval_ms);
	if (!(record->flags & RECORD_TRACED) || !sends->count)
		return;
	resends->retry_limit = fmax(resends->retry_limit, sends->limit);
	resends->most_retries = fmax(resends->most_retries, sends->count - 1);
	if (!sends->most_gap_ns)
		return;
	widen(&resends->min_ms, &resends->max_ms, (double)sends->least_gap_ns / 1e6);
	widen(&resends->min_ms, &resends->max_ms, (double)sends->most_gap_ns / 1e6);
	if (!is_predicted)
		return;
	measure_add(&resends->early, sends->least_gap_ns + CM_EARLY_TOLERANCE < predicted_ns);
	measure_add(&resends->late, sends->most_gap_ns > cm_late_after_ns(predicted_ns));
}

static void add_timewait(struct timewait *timewait, const struct conn_result *conn, enum role role)
{
	const struct conn_record *record = &conn->end[role].record;
	const bool early = record->flags & RECORD_TIMEWAIT_EARLY,
		   late = record->flags & RECORD_TIMEWAIT_LATE;
	const bool missing = record->flags & RECORD_TIMEWAIT_MISSING;

	if (record->timewait_ms)
		widen(&timewait->predicted_min_ms, &timewait->predicted_max_ms,
		      record->timewait_ms);
	if (record->flags & RECORD_TIMEWAIT_TOO_LONG)
		timewait->untimed++;
	if (!record->at_ns[MARK_TIMEWAIT] && !late && !missing)
		return;
	if (conn->untimed[role])
		timewait->untimed++;
	if (record->timewait_ms)
		measure_add(&timewait->early, early);
	measure_add(&timewait->late, late);
	measure_add(&timewait->missing, missing);
}

static void add_end(struct result *result, const struct conn_result *conn, enum role role)
{
	const struct conn_record *record = &conn->end[role].record;
	const struct traced *traced = &conn->end[role].traced;
	struct evidence *evidence = &result->evidence;

	result->messages[role].sent += record->sent;
	result->messages[role].received += record->verified;
	if (record->at_ns[MARK_SENT])
		evidence->handshakes_sent[role]++;
	if (record->flags & RECORD_NOTIFIED)
		evidence->data_before_rtu++;
	if (conn->outcome == OUTCOME_DREQ_TIMEOUT && record->outcome == OUTCOME_OK)
		evidence->dreq_timeouts_clean_at[role]++;
	if (record->outcome == OUTCOME_DREQ_TIMEOUT)
		evidence->longest_dreq_timeout_ms = fmax(
			evidence->longest_dreq_timeout_ms,
			real_of(conn_record_span_ns(record, MARK_CLOSE, MARK_DISCONNECTED)) / 1e6);
	add_timewait(&result->timewait.at[role], conn, role);
	add_sends(&result->resends[RESENDER_REQ + (int)role], &traced->handshake, record);
	add_sends(&result->resends[RESENDER_CLIENT_DREQ + (int)role], &traced->dreq, record);
	if (!conn->answers_known && !(record->flags & RECORD_TRACED))
		return;
	measure_add(&result->repeated_dreqs.received, traced->dreq_repeats);
	measure_add(&result->repeated_dreqs.from_timewait, traced->from_timewait);
	measure_add(&result->repeated_dreqs.stateless, traced->stateless);
}

static bool same_failure(const struct conn_record *a, const struct conn_record *b)
{
	return a->outcome == b->outcome && a->phase == b->phase && a->cause == b->cause &&
	       a->status == b->status && a->action == b->action &&
	       (a->flags & RECORD_PRESENT) == (b->flags & RECORD_PRESENT);
}

static bool same_group(const struct conn_result *a, const struct conn_result *b)
{
	return a->outcome == b->outcome && a->other_record_lost == b->other_record_lost &&
	       same_failure(&a->end[ROLE_CLIENT].record, &b->end[ROLE_CLIENT].record) &&
	       same_failure(&a->end[ROLE_SERVER].record, &b->end[ROLE_SERVER].record) &&
	       (a->outcome != OUTCOME_REJECTED ||
		memcmp(conn_result_peer_data(a), conn_result_peer_data(b), sizeof(struct blob)) ==
			0);
}

/* Groups the failure by cause. Causes past RESULT_FAILURES are counted only as outcomes. */
static void add_failure(struct tally *tally, const struct conn_result *conn)
{
	struct result *result = tally->result;
	struct attempt *attempt;
	size_t i = 0;

	result->failed++;
	while (i < result->failures.count && !same_group(&tally->first_failed[i], conn))
		i++;
	if (i == result->failures.count && i < RESULT_FAILURES) {
		tally->first_failed[i] = *conn;
		attempt_from_conn_result(&LIST_ADD(result->failures)->first, conn);
	}
	if (i < result->failures.count && ++result->failures.items[i].count > KEPT_OF_ONE_CAUSE)
		return;
	if (result->failed_attempts.count == RESULT_FAILED_ATTEMPTS)
		return;
	attempt = LIST_ADD(result->failed_attempts);
	attempt_from_conn_result(attempt, conn);
	attempt_add_timeline(attempt, conn);
}

/*
 * Keeps the slowest attempts. Their timelines are built only when the tally is closed, because
 * behind a growing queue every attempt is the slowest so far.
 */
static void add_if_slow(struct tally *tally, const struct conn_result *conn)
{
	const uint64_t waited_us = conn_result_waited_us(conn);
	size_t at = tally->slowest_count;
	struct kept_conn *kept;

	while (at && conn_result_waited_us(&tally->slowest[at - 1].conn) < waited_us)
		at--;
	if (at == RESULT_SLOW_ATTEMPTS)
		return;
	if (tally->slowest_count < RESULT_SLOW_ATTEMPTS)
		tally->slowest_count++;
	kept = &tally->slowest[at];
	memmove(kept + 1, kept, (tally->slowest_count - at - 1) * sizeof(*kept));
	kept->conn = *conn;
	text_copy(kept->client.text, sizeof(kept->client.text), conn->client);
	text_copy(kept->peer.text, sizeof(kept->peer.text), conn->peer);
}

static void add_sample(struct tally *tally, const struct conn_result *conn)
{
	const uint64_t retries = conn_result_all_retries(conn);
	struct reservoir *reservoir = retries ? &tally->with_retries : &tally->plain;
	uint64_t at = reservoir->offered++;

	if (at >= RESULT_SAMPLES)
		at = random_next(&tally->random) % reservoir->offered;
	if (at < RESULT_SAMPLES)
		reservoir->samples[at] = (struct sample){
			.number = conn->number,
			.start_us = or_default(
				conn_record_time_us(conn_result_primary(conn), MARK_START), 0),
			.connect_us = microseconds(conn->step_ns[STEP_CONNECT]),
			.close_us = conn_record_time_us(conn_result_primary(conn), MARK_CLOSE),
			.disconnect_us = microseconds(conn->step_ns[STEP_DISCONNECT]),
			.retries = retries,
			.dreq_retries = conn->retries[RETRIED_DREQ],
			.outcome = conn->outcome,
		};
}

static void add_to_pair(struct pair_tally *tally, const struct conn_result *conn)
{
	tally->pair.attempts++;
	tally->pair.outcomes[conn->outcome]++;
	tally->pair.retries += conn_result_all_retries(conn);
	if (conn->outcome != OUTCOME_OK || conn_result_all_retries(conn))
		tally->pair.troubled++;
	add_ns(&tally->connect, conn->step_ns[STEP_CONNECT]);
}

static void add_counts(struct result *result, const struct conn_result *conn)
{
	result->attempts++;
	result->outcomes[conn->outcome]++;
	if (conn_result_primary(conn)->at_ns[MARK_ESTABLISHED])
		result->established++;
	if (conn_result_all_retries(conn))
		result->retries.attempts++;
	if (conn->exact)
		result->retries.traced++;
	if (conn->exact && conn->counted)
		result->retries.counted++;
	if (conn_result_closer(conn) != CLOSER_NONE)
		result->evidence.closed++;
	if (conn_result_closer(conn) == CLOSER_BOTH)
		result->evidence.closed_by_both++;
	if (conn_result_has(conn, ROLE_SERVER))
		result->evidence.requests_delivered++;
	if (conn->other_record_lost)
		result->evidence.server_records_missing++;
	for (int i = 0; i < RETRIED_COUNT; i++) {
		measure_add(&result->retries.of[i], conn->retries[i]);
		measure_add(&result->retries.total, conn->retries[i]);
		result->retries.unconfirmed[i] += conn->unconfirmed[i];
	}
	for (unsigned int fault = 0; fault < FAULT_COUNT; fault++)
		if (conn_record_has_fault(&conn->end[ROLE_CLIENT].record, fault) ||
		    conn_record_has_fault(&conn->end[ROLE_SERVER].record, fault))
			result->faults[fault]++;
}

static void add_legs(struct result *result, const struct conn_result *conn)
{
	struct evidence *evidence = &result->evidence;

	if (plan_peer_reports(&result->plan) && !conn->other_record_lost && !conn->over_tcp)
		evidence->least_round_trip_ms =
			fmin(evidence->least_round_trip_ms,
			     real_of(legs_count(conn, evidence->from)) / 1e6);
}

void tally_add(struct tally *tally, struct pair_tally *pair, const struct conn_result *conn)
{
	add_counts(tally->result, conn);
	add_legs(tally->result, conn);
	qp_checks_add(&tally->result->qp_checks, conn, &tally->result->plan,
		      tally->result->disturbed);
	widen(&tally->first_start_us, &tally->last_start_us,
	      real_of(conn_record_time_us(conn_result_primary(conn), MARK_START)));
	for (int step = 0; step < STEP_COUNT; step++)
		add_ns(&tally->steps[step], conn->step_ns[step]);
	for (enum role role = 0; role < ROLE_COUNT; role++) {
		if (!conn_result_has(conn, role))
			continue;
		add_end(tally->result, conn, role);
		add_ns(&tally->timewaits[role], conn->timewait_ns[role]);
	}
	if (conn->outcome != OUTCOME_OK)
		add_failure(tally, conn);
	else
		add_if_slow(tally, conn);
	add_sample(tally, conn);
	if (pair)
		add_to_pair(pair, conn);
}

void tally_sample(struct tally *tally, const struct census *census)
{
	const uint64_t now = system_now_ns(), ms = (now - tally->began_ns) / MS;
	const struct series *series = &tally->series;
	const struct series_point point = {
		(double)ms,
		{
			[GAUGE_CONNECTING] = census_count(census, CONNS_CONNECTING),
			[GAUGE_UP] = census_count(census, CONNS_UP),
			[GAUGE_CLOSING] = census_count(census, CONNS_CLOSING),
			[GAUGE_TIMEWAIT] = census_count(census, CONNS_CLOSED),
			[GAUGE_OK] = tally->result->outcomes[OUTCOME_OK],
			[GAUGE_FAILED] = tally->result->failed,
			[GAUGE_RETRIES] = or_default(tally->result->retries.total, 0),
			[GAUGE_OVERDUE] = census->overdue,
		}
	};

	if (!tally->began_ns)
		return;
	if (!series->count || memcmp(series->points[series->count - 1].gauges, point.gauges,
				     sizeof(point.gauges)) != 0)
		tally->changed_ns = now;
	series_add(&tally->series, &point);
}

void tally_add_pair(struct tally *tally, struct pair_tally *pair)
{
	const struct histogram *connect = &pair->connect;

	pair->pair.connect_p50_us = connect->count ? histogram_percentile(connect, 50) : UNSET;
	pair->pair.connect_p99_us = connect->count ? histogram_percentile(connect, 99) : UNSET;
	tally->result->not_started += pair->pair.not_started;
	*LIST_ADD(tally->result->pairs) = pair->pair;
}

static void keep_samples(struct result *result, const struct reservoir *reservoir)
{
	for (size_t i = 0; i < min_u64(reservoir->offered, RESULT_SAMPLES); i++)
		*LIST_ADD(result->samples) = reservoir->samples[i];
}

static void keep_slow_attempt(struct result *result, struct kept_conn *kept)
{
	struct attempt *attempt = LIST_ADD(result->slow_attempts);

	kept->conn.client = kept->client.text;
	kept->conn.peer = kept->peer.text;
	attempt_from_conn_result(attempt, &kept->conn);
	attempt_add_timeline(attempt, &kept->conn);
}

struct result *tally_close(struct tally *tally)
{
	struct result *result = tally->result;
	const bool unchecked = !plan_peer_follows(&result->plan) && result->plan.messages;

	tally->result = NULL;
	if (signals_stop())
		result->signal = (uint64_t)signals_stop();
	if (result->attempts > 1)
		result->seconds.starting = (tally->last_start_us - tally->first_start_us) / 1e6;
	if (!result->retries.traced)
		result->repeated_dreqs.received = result->repeated_dreqs.from_timewait =
			result->repeated_dreqs.stateless = UNSET;
	for (enum role role = 0; role < ROLE_COUNT; role++) {
		result->messages[role].verified =
			unchecked ? UNSET : result->messages[role].received;
		times_set(&result->timewait.at[role].lengths, &tally->timewaits[role]);
	}
	for (int step = 0; step < STEP_COUNT; step++)
		times_set(&result->steps[step], &tally->steps[step]);
	for (size_t i = 0; i < tally->slowest_count; i++)
		keep_slow_attempt(result, &tally->slowest[i]);
	keep_samples(result, &tally->plain);
	keep_samples(result, &tally->with_retries);
	for (size_t i = 0; i < tally->series.count; i++)
		*LIST_ADD(result->series) = tally->series.points[i];
	result_derive(result);
	return result;
}
