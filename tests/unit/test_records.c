// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Joining halves, and following traces. */
#include "observe/trace_matcher.h"
#include "result/conn_result.h"
#include "result/legs.h"
#include "sim.h"
#include "unit.h"

static enum outcome joined(enum outcome client, enum phase client_phase, enum outcome server,
			   enum phase server_phase)
{
	struct row row = { .end = { { .half = { .flags = HALF_PRESENT,
						.outcome = (uint8_t)client,
						.phase = (uint8_t)client_phase } },
				    { .half = { .flags = HALF_PRESENT,
						.outcome = (uint8_t)server,
						.phase = (uint8_t)server_phase } } } };
	struct plan plan;

	sim_plan(&plan, "");
	row_join(&row, &plan);
	return row.outcome;
}

static void a_cause_wins_then_the_earlier_phase_then_the_client(void **state)
{
	assert_int_equal(joined(OUTCOME_OK, 0, OUTCOME_DREQ_TIMEOUT, PHASE_DISCONNECT),
			 OUTCOME_DREQ_TIMEOUT);
	assert_int_equal(joined(OUTCOME_REJECTED, PHASE_CONNECT, OUTCOME_ABORTED, PHASE_CONNECT),
			 OUTCOME_ABORTED);
	assert_int_equal(
		joined(OUTCOME_DREQ_TIMEOUT, PHASE_DISCONNECT, OUTCOME_UNREACHABLE, PHASE_CONNECT),
		OUTCOME_UNREACHABLE);
	assert_int_equal(
		joined(OUTCOME_CONNECT_TIMEOUT, PHASE_CONNECT, OUTCOME_REJECTED, PHASE_CONNECT),
		OUTCOME_CONNECT_TIMEOUT);
	assert_int_equal(joined(OUTCOME_PEER_CLOSED, PHASE_DATA, OUTCOME_DATA_ERROR, PHASE_DATA),
			 OUTCOME_DATA_ERROR);
}

static void retries_are_estimated_from_the_interval(void **state)
{
	struct row row = {
		.end = { { .half = { .flags = HALF_PRESENT | HALF_CLOSER,
				     .interval_ms = 4608,
				     .at_ns = { [MARK_SENT] = 1,
						[MARK_REPLY] = 4600 * MS,
						[MARK_CLOSE] = MINUTE,
						[MARK_DISCONNECTED] = MINUTE + 9400 * MS,
						[MARK_TIMEWAIT] = MINUTE + 9920 * MS } } } }
	};
	struct plan plan;

	sim_plan(&plan, "bare");
	row_join(&row, &plan);
	assert_int_equal(row.retries[RETRIED_REQ], 1);
	assert_int_equal(row.retries[RETRIED_REP], UNSET);
	assert_int_equal(row.retries[RETRIED_DREQ], 2);
	assert_int_equal(row.timewait_ns[ROLE_CLIENT], 520 * MS);
	assert_false(row.exact);
}

/* The path takes 350 ms each way, and each program answers after 1 ms. */
static uint64_t round_trip_ns(uint64_t req_lost_ns, uint64_t stall_after_rtu_ns)
{
	struct row row = { 0 };
	struct legs from[ROLE_COUNT] = { 0 };
	uint64_t *client = row.end[ROLE_CLIENT].half.at_ns;
	uint64_t *server = row.end[ROLE_SERVER].half.at_ns;

	client[MARK_SENT] = MS;
	server[MARK_START] = client[MARK_SENT] + req_lost_ns + 350 * MS;
	server[MARK_SENT] = server[MARK_START] + MS;
	client[MARK_REPLY] = server[MARK_SENT] + 350 * MS;
	client[MARK_ESTABLISHED] = client[MARK_REPLY] + MS + stall_after_rtu_ns;
	server[MARK_ESTABLISHED] = client[MARK_REPLY] + MS + 350 * MS;
	return legs_count(&row, from);
}

static void a_round_trip_is_never_shorter_than_the_path(void **state)
{
	assert_int_equal(round_trip_ns(0, 0), 700 * MS);
	assert_int_equal(round_trip_ns(0, 650 * MS), 700 * MS);
	assert_in_range(round_trip_ns(4608 * MS, 650 * MS), 700 * MS, 701 * MS);
}

static void estimates_share_what_the_port_counted(void **state)
{
	static const uint64_t kept[] = { 3, 1, 0 };
	struct resent attributed = { 0, 0 };
	struct plan plan;

	sim_plan(&plan, "bare");
	for (size_t i = 0; i < COUNT_OF(kept); i++) {
		struct row row = {
			.end = { { .half = { .flags = HALF_PRESENT,
					     .interval_ms = 4608,
					     .at_ns = { [MARK_SENT] = 1,
							[MARK_REPLY] = 15 * SECOND } } } },
			.ports = { { { 4, 0 }, &attributed } }
		};

		row_join(&row, &plan);
		assert_int_equal(row.retries[RETRIED_REQ], kept[i]);
		assert_int_equal(row.unconfirmed[RETRIED_REQ], 3 - kept[i]);
	}
}

static uint64_t timewait_ms(uint64_t closed_ms, uint64_t ended_ms, uint16_t flags)
{
	struct row row = {
		.end = { { .half = { .flags = HALF_PRESENT | HALF_CLOSER | flags,
				     .interval_ms = 4608,
				     .timewait_ms = 512,
				     .at_ns = { [MARK_CLOSE] = 1,
						[MARK_DISCONNECTED] = 1 + closed_ms * MS,
						[MARK_TIMEWAIT] = 1 + ended_ms * MS } } } }
	};
	struct plan plan;

	sim_plan(&plan, "bare");
	row_join(&row, &plan);
	assert_int_equal(row.untimed[ROLE_CLIENT], row.timewait_ns[ROLE_CLIENT] == UNSET);
	return row.untimed[ROLE_CLIENT] ? UNSET : row.timewait_ns[ROLE_CLIENT] / MS;
}

static void a_timewait_has_a_length_only_if_its_verdict_agrees(void **state)
{
	assert_int_equal(timewait_ms(1, 520, 0), 520);
	assert_int_equal(timewait_ms(6189, 6190, 0), UNSET);
	assert_int_equal(timewait_ms(3000, 4000, 0), UNSET);
	assert_int_equal(timewait_ms(1, 4000, HALF_TIMEWAIT_LATE), 4000);
	assert_int_equal(timewait_ms(1, 100, HALF_TIMEWAIT_EARLY), 100);
}

static void trace_req(struct tracker *tracker, uint64_t at_ns, uint16_t port, uint32_t id,
		      int sends)
{
	tracker_add(tracker, &(struct trace_event){
				     .kind = TRACE_CALL, .thread = 1, .qpn = 17, .port = port });
	tracker_add(tracker,
		    &(struct trace_event){
			    .kind = TRACE_HANDSHAKE, .at_ns = at_ns, .thread = 1, .local_id = id });
	for (int i = 0; i < sends; i++)
		tracker_add(tracker, &(struct trace_event){ .kind = TRACE_MAD_SENT,
							    .at_ns = at_ns + (uint64_t)i,
							    .originator = id,
							    .message = CM_REQ });
}

static struct record taken(struct tracker *tracker, uint64_t sent_ns)
{
	struct record record = { .half = { .qpn = 17, .at_ns[MARK_SENT] = sent_ns } };

	tracker_take(tracker, &record);
	return record;
}

static void a_reused_qp_number_keeps_its_connections_apart(void **state)
{
	static struct tracker tracker;

	tracker_watch(&tracker, 7000);
	trace_req(&tracker, 10, 7001, 1, 9);
	trace_req(&tracker, 100, 7000, 2, 2);
	trace_req(&tracker, 200, 7000, 3, 3);
	trace_req(&tracker, 300, 7000, 4, 4);
	assert_int_equal(taken(&tracker, 150).traced.handshake.count, 3);
	assert_int_equal(taken(&tracker, 1).traced.handshake.count, 2);
	tracker.lost++;
	assert_false(taken(&tracker, 250).half.flags & HALF_TRACED);
	assert_true(!tracker.by_local && !tracker.by_qpn && !tracker.by_thread);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_cause_wins_then_the_earlier_phase_then_the_client),
		cmocka_unit_test(retries_are_estimated_from_the_interval),
		cmocka_unit_test(a_round_trip_is_never_shorter_than_the_path),
		cmocka_unit_test(estimates_share_what_the_port_counted),
		cmocka_unit_test(a_timewait_has_a_length_only_if_its_verdict_agrees),
		cmocka_unit_test(a_reused_qp_number_keeps_its_connections_apart),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
