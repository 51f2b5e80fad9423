// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "result/tally.h"

#include <string.h>

#include "cm/timers.h"

const char *const resender_names[] = { "req", "rep", "client_dreq", "server_dreq", NULL };

static void range_add(struct range *range, uint64_t value)
{
	range->min = range->count++ ? min_u64(range->min, value) : value;
	range->max = max_u64(range->max, value);
}

static void add_ns(struct histogram *histogram, uint64_t ns)
{
	if (ns != UNSET)
		histogram_add(histogram, ns / US);
}

static void add_sends(struct resend_tally *tally, const struct sends *sends, uint32_t predicted_ms)
{
	const uint64_t predicted = predicted_ms * MS;

	if (!sends->count)
		return;
	range_add(&tally->limit, sends->limit);
	tally->most_retries = max_u64(tally->most_retries, sends->count - 1);
	if (!sends->most_gap_ns)
		return;
	range_add(&tally->gap_ns, sends->least_gap_ns);
	range_add(&tally->gap_ns, sends->most_gap_ns);
	tally->early += sends->least_gap_ns + CM_EARLY_TOLERANCE < predicted;
	tally->late += sends->most_gap_ns > cm_late_after_ns(predicted);
}

static void add_end(struct tally *tally, const struct row *row, enum role role)
{
	const struct half *half = &row->end[role].half;
	const struct traced *traced = &row->end[role].traced;
	struct resend_tally *handshake = &tally->resends[RESENDER_REQ + role];
	struct resend_tally *dreq = &tally->resends[RESENDER_CLIENT_DREQ + role];
	struct timewait_tally *timewait = &tally->timewait[role];

	tally->sent[role] += half->sent;
	tally->verified[role] += half->verified;
	tally->handshakes[role] += !!half->at_ns[MARK_SENT];
	tally->notified += !!(half->flags & HALF_NOTIFIED);
	tally->clean_at_responder[role] +=
		row->outcome == OUTCOME_DREQ_TIMEOUT && half->outcome == OUTCOME_OK;
	add_ns(&timewait->lengths, row->timewait_ns[role]);
	if (half->timewait_ms)
		range_add(&timewait->predicted_ms, half->timewait_ms);
	timewait->early += !!(half->flags & HALF_TIMEWAIT_EARLY);
	timewait->late += !!(half->flags & HALF_TIMEWAIT_LATE);
	timewait->missing += !!(half->flags & HALF_TIMEWAIT_MISSING);
	if (half->interval_ms) {
		range_add(&handshake->predicted_ms, half->interval_ms);
		range_add(&dreq->predicted_ms, half->interval_ms);
	}
	if (!(half->flags & HALF_TRACED))
		return;
	add_sends(handshake, &traced->handshake, half->interval_ms);
	add_sends(dreq, &traced->dreq, half->interval_ms);
	tally->dreq_repeats += traced->dreq_repeats;
	tally->from_timewait += traced->from_timewait;
	tally->stateless += traced->stateless;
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
	size_t i = 0;

	while (i < tally->group_count && !same_group(&tally->groups[i].first, row))
		i++;
	if (i == tally->group_count && i < TALLY_GROUPS)
		tally->groups[tally->group_count++].first = *row;
	if (i < TALLY_GROUPS)
		tally->groups[i].count++;
	/* One common failure must not crowd out the rest. */
	if (tally->failed_count < TALLY_FAILED_ROWS &&
	    (i == TALLY_GROUPS || tally->groups[i].count <= 20))
		tally->failed[tally->failed_count++] = *row;
}

static void add_sample(struct tally *tally, const struct row *row)
{
	const struct half *lead = row_lead(row);
	const uint64_t retries = row_all_retries(row);
	struct reservoir *reservoir = retries ? &tally->with_retries : &tally->plain;
	uint64_t place = reservoir->offered++;

	if (place >= TALLY_SAMPLES)
		place = random_next(&tally->random) % reservoir->offered;
	if (place < TALLY_SAMPLES)
		reservoir->samples[place] = (struct sample){
			.number = row->number,
			.start_ns = lead->at_ns[MARK_START],
			.connect_ns = row->step_ns[STEP_CONNECT],
			.close_ns = lead->at_ns[MARK_CLOSE] ? lead->at_ns[MARK_CLOSE] : UNSET,
			.disconnect_ns = row->step_ns[STEP_DISCONNECT],
			.retries = retries,
			.dreq_retries = row->retries[RETRIED_DREQ],
			.outcome = row->outcome,
		};
}

static void add_to_peer(struct peer_tally *peer, const struct row *row)
{
	peer->attempts++;
	peer->outcomes[row->outcome]++;
	peer->troubled += row->outcome != OUTCOME_OK || row_all_retries(row);
	for (int i = 0; i < RETRIED_COUNT; i++)
		peer->retries[i] += or_default(row->retries[i], 0);
	add_ns(&peer->connect, row->step_ns[STEP_CONNECT]);
}

void tally_add(struct tally *tally, struct peer_tally *peer, const struct row *row)
{
	const unsigned int faults =
		row->end[ROLE_CLIENT].half.faults | row->end[ROLE_SERVER].half.faults;
	const char *closer = row_closer(row);

	tally->attempts++;
	tally->outcomes[row->outcome]++;
	tally->established += !!row_lead(row)->at_ns[MARK_ESTABLISHED];
	tally->retried += !!row_all_retries(row);
	tally->traced += row->traced;
	tally->closed += !!closer;
	tally->crossed += closer && strcmp(closer, "both") == 0;
	tally->server_saw += row_has(row, ROLE_SERVER);
	tally->server_missing += row->other_half_lost;
	if (row_lead(row)->at_ns[MARK_START])
		range_add(&tally->start_ns, row_lead(row)->at_ns[MARK_START]);
	for (int i = 0; i < RETRIED_COUNT; i++) {
		tally->retries[i] += or_default(row->retries[i], 0);
		tally->retries_known[i] += row->retries[i] != UNSET;
	}
	for (unsigned int fault = 0; fault < FAULT_COUNT; fault++)
		tally->faults[fault] += faults >> fault & 1;
	for (int step = 0; step < STEP_COUNT; step++)
		add_ns(&tally->steps[step], row->step_ns[step]);
	for (enum role role = 0; role < ROLE_COUNT; role++)
		if (row_has(row, role))
			add_end(tally, row, role);
	if (row->outcome != OUTCOME_OK)
		add_failure(tally, row);
	add_sample(tally, row);
	add_to_peer(peer, row);
}

uint64_t tally_failed(const struct tally *tally)
{
	return tally->attempts - tally->outcomes[OUTCOME_OK];
}

uint64_t tally_all_retries(const struct tally *tally)
{
	return tally->retries[RETRIED_REQ] + tally->retries[RETRIED_REP] +
	       tally->retries[RETRIED_DREQ];
}
