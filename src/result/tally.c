// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "result/tally.h"

#include <string.h>

#include "cm/timers.h"
#include "os/signals.h"
#include "os/system.h"

/* One common failure must not crowd the rest out of the failed attempts. */
#define KEPT_OF_ONE_CAUSE 20

int tally_open(struct tally *tally, const struct plan *plan, uint64_t job, struct error *err)
{
	tally->result = result_new(plan);
	if (!tally->result)
		return memory_require(err);
	tally->result->job = job;
	tally->random = plan->seed;
	tally->first_start_us = tally->last_start_us = NAN;
	return 0;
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

static void add_sends(struct resends *resends, const struct sends *sends, const struct half *half)
{
	const uint64_t predicted_ns = half->interval_ms * MS;
	const bool is_predicted = half->interval_ms && !(half->flags & HALF_TIMEOUT_UNKNOWN);

	if (is_predicted)
		widen(&resends->predicted_min_ms, &resends->predicted_max_ms, half->interval_ms);
	if (!(half->flags & HALF_TRACED) || !sends->count)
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

static void add_timewait(struct timewait *timewait, const struct row *row, enum role role)
{
	const struct half *half = &row->end[role].half;
	const bool early = half->flags & HALF_TIMEWAIT_EARLY,
		   late = half->flags & HALF_TIMEWAIT_LATE;
	const bool missing = half->flags & HALF_TIMEWAIT_MISSING;

	if (half->timewait_ms)
		widen(&timewait->predicted_min_ms, &timewait->predicted_max_ms, half->timewait_ms);
	if (half->flags & HALF_TIMEWAIT_TOO_LONG)
		timewait->untimed++;
	if (!half->at_ns[MARK_TIMEWAIT] && !late && !missing)
		return;
	if (row->untimed[role])
		timewait->untimed++;
	if (half->timewait_ms)
		measure_add(&timewait->early, early);
	measure_add(&timewait->late, late);
	measure_add(&timewait->missing, missing);
}

static void add_end(struct result *result, const struct row *row, enum role role)
{
	const struct half *half = &row->end[role].half;
	const struct traced *traced = &row->end[role].traced;
	struct evidence *evidence = &result->evidence;

	result->messages[role].sent += half->sent;
	result->messages[role].received += half->verified;
	if (half->at_ns[MARK_SENT])
		evidence->handshakes_sent[role]++;
	if (half->flags & HALF_NOTIFIED)
		evidence->data_before_rtu++;
	if (row->outcome == OUTCOME_DREQ_TIMEOUT && half->outcome == OUTCOME_OK)
		evidence->dreq_timeouts_clean_at[role]++;
	if (half->outcome == OUTCOME_DREQ_TIMEOUT)
		evidence->longest_dreq_timeout_ms =
			fmax(evidence->longest_dreq_timeout_ms,
			     real_of(half_span_ns(half, MARK_CLOSE, MARK_DISCONNECTED)) / 1e6);
	add_timewait(&result->timewait.at[role], row, role);
	add_sends(&result->resends[RESENDER_REQ + (int)role], &traced->handshake, half);
	add_sends(&result->resends[RESENDER_CLIENT_DREQ + (int)role], &traced->dreq, half);
	if (!row->answers_known && !(half->flags & HALF_TRACED))
		return;
	measure_add(&result->repeated_dreqs.received, traced->dreq_repeats);
	measure_add(&result->repeated_dreqs.from_timewait, traced->from_timewait);
	measure_add(&result->repeated_dreqs.stateless, traced->stateless);
}

static bool same_failure(const struct half *a, const struct half *b)
{
	return a->outcome == b->outcome && a->phase == b->phase && a->cause == b->cause &&
	       a->status == b->status && a->action == b->action &&
	       (a->flags & HALF_PRESENT) == (b->flags & HALF_PRESENT);
}

static bool same_group(const struct row *a, const struct row *b)
{
	return a->outcome == b->outcome && a->other_half_lost == b->other_half_lost &&
	       same_failure(&a->end[ROLE_CLIENT].half, &b->end[ROLE_CLIENT].half) &&
	       same_failure(&a->end[ROLE_SERVER].half, &b->end[ROLE_SERVER].half) &&
	       (a->outcome != OUTCOME_REJECTED ||
		memcmp(row_peer_data(a), row_peer_data(b), sizeof(struct blob)) == 0);
}

/* Failures past the last group are still in the outcomes. */
static void add_failure(struct tally *tally, const struct row *row)
{
	struct result *result = tally->result;
	struct attempt *attempt;
	size_t i = 0;

	result->failed++;
	while (i < result->failures.count && !same_group(&tally->first_failed[i], row))
		i++;
	if (i == result->failures.count && i < RESULT_FAILURES) {
		tally->first_failed[i] = *row;
		attempt_from_row(&LIST_ADD(result->failures)->first, row);
	}
	if (i < result->failures.count && ++result->failures.items[i].count > KEPT_OF_ONE_CAUSE)
		return;
	if (result->failed_attempts.count == RESULT_FAILED_ATTEMPTS)
		return;
	attempt = LIST_ADD(result->failed_attempts);
	attempt_from_row(attempt, row);
	attempt_add_timeline(attempt, row);
}

/* Behind a queue every row is the slowest yet, so their ladders are made only at the end. */
static void add_if_slow(struct tally *tally, const struct row *row)
{
	const uint64_t waited_us = attempt_row_waited_us(row);
	size_t place = tally->slowest_count;
	struct kept_row *kept;

	while (place && attempt_row_waited_us(&tally->slowest[place - 1].row) < waited_us)
		place--;
	if (place == RESULT_SLOW_ATTEMPTS)
		return;
	if (tally->slowest_count < RESULT_SLOW_ATTEMPTS)
		tally->slowest_count++;
	kept = &tally->slowest[place];
	memmove(kept + 1, kept, (tally->slowest_count - place - 1) * sizeof(*kept));
	kept->row = *row;
	text_copy(kept->client.text, sizeof(kept->client.text), row->client);
	text_copy(kept->peer.text, sizeof(kept->peer.text), row->peer);
}

static void add_sample(struct tally *tally, const struct row *row)
{
	const uint64_t retries = row_all_retries(row);
	struct reservoir *reservoir = retries ? &tally->with_retries : &tally->plain;
	uint64_t place = reservoir->offered++;

	if (place >= RESULT_SAMPLES)
		place = random_next(&tally->random) % reservoir->offered;
	if (place < RESULT_SAMPLES)
		reservoir->samples[place] = (struct sample){
			.number = row->number,
			.start_us = or_default(half_moment_us(row_lead(row), MARK_START), 0),
			.connect_us = microseconds(row->step_ns[STEP_CONNECT]),
			.close_us = half_moment_us(row_lead(row), MARK_CLOSE),
			.disconnect_us = microseconds(row->step_ns[STEP_DISCONNECT]),
			.retries = retries,
			.dreq_retries = row->retries[RETRIED_DREQ],
			.outcome = row->outcome,
		};
}

static void add_to_pair(struct pair_tally *tally, const struct row *row)
{
	tally->pair.attempts++;
	tally->pair.outcomes[row->outcome]++;
	tally->pair.retries += row_all_retries(row);
	if (row->outcome != OUTCOME_OK || row_all_retries(row))
		tally->pair.troubled++;
	add_ns(&tally->connect, row->step_ns[STEP_CONNECT]);
}

static void add_counts(struct result *result, const struct row *row)
{
	result->attempts++;
	result->outcomes[row->outcome]++;
	if (row_lead(row)->at_ns[MARK_ESTABLISHED])
		result->established++;
	if (row_all_retries(row))
		result->retries.attempts++;
	if (row->exact)
		result->retries.traced++;
	if (row->exact && row->counted)
		result->retries.counted++;
	if (row_closer(row) != CLOSER_NONE)
		result->evidence.closed++;
	if (row_closer(row) == CLOSER_BOTH)
		result->evidence.closed_by_both++;
	if (row_has(row, ROLE_SERVER))
		result->evidence.requests_delivered++;
	if (row->other_half_lost)
		result->evidence.server_records_missing++;
	for (int i = 0; i < RETRIED_COUNT; i++) {
		measure_add(&result->retries.of[i], row->retries[i]);
		measure_add(&result->retries.total, row->retries[i]);
		result->retries.unconfirmed[i] += row->unconfirmed[i];
	}
	for (unsigned int fault = 0; fault < FAULT_COUNT; fault++)
		if (half_has_fault(&row->end[ROLE_CLIENT].half, fault) ||
		    half_has_fault(&row->end[ROLE_SERVER].half, fault))
			result->faults[fault]++;
}

static void add_legs(struct result *result, const struct row *row)
{
	struct evidence *evidence = &result->evidence;

	if (!result->plan.bare && !row->other_half_lost && !row->over_tcp)
		evidence->least_round_trip_ms =
			fmin(evidence->least_round_trip_ms,
			     real_of(legs_count(row, evidence->from)) / 1e6);
}

void tally_add(struct tally *tally, struct pair_tally *pair, const struct row *row)
{
	add_counts(tally->result, row);
	add_legs(tally->result, row);
	widen(&tally->first_start_us, &tally->last_start_us,
	      real_of(half_moment_us(row_lead(row), MARK_START)));
	for (int step = 0; step < STEP_COUNT; step++)
		add_ns(&tally->steps[step], row->step_ns[step]);
	for (enum role role = 0; role < ROLE_COUNT; role++) {
		if (!row_has(row, role))
			continue;
		add_end(tally->result, row, role);
		add_ns(&tally->timewaits[role], row->timewait_ns[role]);
	}
	if (row->outcome != OUTCOME_OK)
		add_failure(tally, row);
	else
		add_if_slow(tally, row);
	add_sample(tally, row);
	if (pair)
		add_to_pair(pair, row);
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

static void keep_slow_attempt(struct result *result, struct kept_row *kept)
{
	struct attempt *attempt = LIST_ADD(result->slow_attempts);

	kept->row.client = kept->client.text;
	kept->row.peer = kept->peer.text;
	attempt_from_row(attempt, &kept->row);
	attempt_add_timeline(attempt, &kept->row);
}

struct result *tally_close(struct tally *tally, struct error *err)
{
	struct result *result = tally->result;
	const bool unchecked = result->plan.bare && result->plan.messages;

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
	if (!memory_require(err))
		return result;
	result_free(result);
	return NULL;
}
