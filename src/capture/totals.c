// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "capture/totals.h"

#include <stdlib.h>

#include "capture/impossible.h"
#include "capture/records.h"
#include "capture/symptoms.h"
#include "os/input.h"

void totals_open(struct capture_totals *totals, const struct packet_sources *sources,
		 const struct run_sinks *sinks)
{
	struct plan plan;

	/* As in a traced run against a bare peer, counts are exact and no program reports. */
	plan_init(&plan);
	plan.trace = plan.bare = true;
	plan.seed = 1;
	tally_open(&totals->tally, &plan, 0);
	totals->tally.result->disturbed = 0;
	totals->tally.result->capture.known = true;
	cm_sequences_init(&totals->sequences);
	totals->sources = sources;
	totals->sinks = sinks;
}

static struct pair_tally *pair_of(struct capture_totals *totals, const struct flow *flow)
{
	struct pair_tally **tally = &flow->hosts->tallies[flow_side(flow, ROLE_CLIENT)];
	struct pair *pair;

	if (*tally)
		return *tally;
	if (totals->pair_count == CAPTURE_MOST_PAIRS) {
		totals->tally.result->capture.unlisted++;
		return NULL;
	}
	*tally = memory_new(1, sizeof(**tally));
	totals->pairs[totals->pair_count++] = *tally;
	pair = &(*tally)->pair;
	pair->client = pair->client_host = words_format("%s", flow_host(flow, ROLE_CLIENT));
	pair->peer = pair->server_host = words_format("%s", flow_host(flow, ROLE_SERVER));
	return *tally;
}

static void describe_example(struct attempt *attempt, const struct capture_totals *totals,
			     const struct flow *flow, const struct flow_packet *marked,
			     const char *detail)
{
	attempt_init(attempt);
	attempt->number = flow->number;
	attempt->client = words_format("%s", flow_host(flow, ROLE_CLIENT));
	attempt->peer = words_format("%s", flow_host(flow, ROLE_SERVER));
	text_copy(attempt->detail, sizeof(attempt->detail), detail);
	flow_draw(attempt, flow, marked, totals->zero_ns);
}

static void add_if_impossible(struct capture_totals *totals, const struct flow *flow,
			      enum outcome outcome)
{
	struct capture_facts *facts = &totals->tally.result->capture;
	struct words why;
	const struct flow_packet *packet = flow_find_impossible(flow, &totals->sequences, &why);
	struct line detail;

	if (!packet)
		return;
	facts->impossible++;
	note_symptom(facts, flow, outcome, SYMPTOM_IMPOSSIBLE, packet, why.text);
	if (facts->impossible_attempts.count == CAPTURE_EXAMPLES)
		return;
	detail = line_format("the %s sent %s %s: packet %u of %s", role_names[packet->sender],
			     cm_message_with_article(packet->message).text, why.text,
			     packet->number, input_title(totals->sources->list[packet->file].path));
	describe_example(LIST_ADD(facts->impossible_attempts), totals, flow, packet, detail.text);
}

static void add_undecided(struct capture_totals *totals, const struct flow *flow,
			  const struct flow_outcome *decided)
{
	struct capture_facts *facts = &totals->tally.result->capture;

	facts->undecided++;
	facts->unanswered += decided->unanswered;
	facts->undecided_resends += flow->resends;
	/*
	 * Attempts that the capture merely cut off must leave room in the list for attempts in
	 * trouble.
	 */
	if (facts->undecided_attempts.count < CAPTURE_EXAMPLES / (decided->unanswered ? 1 : 4))
		describe_example(LIST_ADD(facts->undecided_attempts), totals, flow,
				 decided->unanswered ? decided->decisive : NULL, decided->doubt);
}

static void count_gaps(struct capture_facts *facts, const struct flow *flow,
		       const struct flow_outcome *decided)
{
	const bool has_req = flow_first(flow, ROLE_CLIENT, MESSAGE(REQ));
	const bool has_rest = flow_first(flow, ROLE_SERVER, MESSAGE(REP)) &&
			      flow_first(flow, ROLE_CLIENT, MESSAGE(RTU));

	if (!flow_hears(flow, ROLE_CLIENT) || !flow_hears(flow, ROLE_SERVER))
		facts->one_way++;
	else if (has_req && decided->established && !has_rest)
		facts->with_gaps++;
	if (!has_req && flow_hears(flow, ROLE_CLIENT))
		facts->begun_earlier++;
	if (flow->stage == STAGE_UP && decided->outcome == OUTCOME_OK)
		facts->still_open++;
}

static bool is_among_slowest(const struct tally *tally, const struct flow *flow)
{
	for (size_t i = 0; flow && i < tally->slowest_count; i++)
		if (tally->slowest[i].conn.number == flow->number)
			return true;
	return false;
}

/* Returns the flow that is no longer needed, or NULL. */
static struct flow *keep_if_slow(struct capture_totals *totals, struct flow *flow)
{
	if (!is_among_slowest(&totals->tally, flow))
		return flow;
	for (size_t i = 0; i < RESULT_SLOW_ATTEMPTS; i++) {
		struct flow *earlier = totals->slowest[i];

		if (is_among_slowest(&totals->tally, earlier))
			continue;
		totals->slowest[i] = flow;
		return earlier;
	}
	return flow;
}

static void add_decided(struct capture_totals *totals, const struct flow *flow,
			const struct flow_outcome *decided)
{
	struct result *result = totals->tally.result;
	const size_t drawn = result->failed_attempts.count;
	struct conn_result conn;

	flow_to_conn_result(&conn, flow, decided, &result->plan, totals->zero_ns);
	tally_add(&totals->tally, pair_of(totals, flow), &conn);
	/* A close proves that a connection was established, though not when. */
	if (decided->established && !conn_result_primary(&conn)->at_ns[MARK_ESTABLISHED])
		result->established++;
	if (result->failed_attempts.count > drawn)
		flow_draw(&result->failed_attempts.items[drawn], flow, decided->decisive,
			  totals->zero_ns);
	if (totals->sinks->conn)
		totals->sinks->conn(totals->sinks->context, &conn);
}

void totals_add(struct capture_totals *totals, struct flow *flow, uint64_t until_ns)
{
	struct capture_facts *facts = &totals->tally.result->capture;
	struct flow_outcome decided;

	if (flow->service.data == REQUEST_ADDRESS_PROOF) {
		facts->address_proofs++;
		flow_free(flow);
		return;
	}
	decided = flow_decide(flow, until_ns);
	count_gaps(facts, flow, &decided);
	note_announcements(facts, flow, &decided);
	note_symptoms(facts, flow, &decided, totals->sources);
	add_if_impossible(totals, flow, decided.outcome);
	if (decided.outcome == OUTCOME_COUNT)
		add_undecided(totals, flow, &decided);
	else
		add_decided(totals, flow, &decided);
	flow_free(keep_if_slow(totals, flow));
}

struct result *totals_close(struct capture_totals *totals)
{
	struct result *result = totals->tally.result;

	for (size_t i = 0; i < totals->pair_count; i++) {
		tally_add_pair(&totals->tally, totals->pairs[i]);
		free(totals->pairs[i]);
	}
	plan_init(&result->plan);
	tally_close(&totals->tally);
	for (size_t i = 0; i < RESULT_SLOW_ATTEMPTS; i++) {
		const struct flow *flow = totals->slowest[i];

		EACH(attempt, result->slow_attempts)
			if (flow && flow->number == attempt->number)
				flow_draw(attempt, flow, NULL, totals->zero_ns);
		flow_free(totals->slowest[i]);
	}
	return result;
}
