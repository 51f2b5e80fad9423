// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Joining the two ends' records of a connection, and matching trace events to it. */
#include "observe/trace_matcher.h"
#include "result/conn_result.h"
#include "result/legs.h"
#include "sim.h"
#include "unit.h"

static enum outcome joined(enum outcome client, enum phase client_phase, enum outcome server,
			   enum phase server_phase)
{
	struct conn_result conn = { .end = { { .record = { .flags = RECORD_PRESENT,
							   .outcome = (uint8_t)client,
							   .phase = (uint8_t)client_phase } },
					     { .record = { .flags = RECORD_PRESENT,
							   .outcome = (uint8_t)server,
							   .phase = (uint8_t)server_phase } } } };
	struct plan plan;

	sim_plan(&plan, "");
	conn_result_join(&conn, &plan);
	return conn.outcome;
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
	struct conn_result conn = {
		.end = { { .record = { .flags = RECORD_PRESENT | RECORD_CLOSER,
				       .interval_ms = 4608,
				       .at_ns = { [MARK_SENT] = 1,
						  [MARK_REPLY] = 4600 * MS,
						  [MARK_CLOSE] = MINUTE,
						  [MARK_DISCONNECTED] = MINUTE + 9400 * MS,
						  [MARK_TIMEWAIT] = MINUTE + 9920 * MS } } } }
	};
	struct plan plan;

	sim_plan(&plan, "bare");
	conn_result_join(&conn, &plan);
	assert_int_equal(conn.retries[RETRIED_REQ], 1);
	assert_int_equal(conn.retries[RETRIED_REP], UNSET);
	assert_int_equal(conn.retries[RETRIED_DREQ], 2);
	assert_int_equal(conn.timewait_ns[ROLE_CLIENT], 520 * MS);
	assert_false(conn.exact);
}

/* The path takes 350 ms each way, and each program answers after 1 ms. */
static uint64_t round_trip_ns(uint64_t req_lost_ns, uint64_t stall_after_rtu_ns)
{
	struct conn_result conn = { 0 };
	struct legs from[ROLE_COUNT] = { 0 };
	uint64_t *client = conn.end[ROLE_CLIENT].record.at_ns;
	uint64_t *server = conn.end[ROLE_SERVER].record.at_ns;

	client[MARK_SENT] = MS;
	server[MARK_START] = client[MARK_SENT] + req_lost_ns + 350 * MS;
	server[MARK_SENT] = server[MARK_START] + MS;
	client[MARK_REPLY] = server[MARK_SENT] + 350 * MS;
	client[MARK_ESTABLISHED] = client[MARK_REPLY] + MS + stall_after_rtu_ns;
	server[MARK_ESTABLISHED] = client[MARK_REPLY] + MS + 350 * MS;
	return legs_count(&conn, from);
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
		struct conn_result conn = {
			.end = { { .record = { .flags = RECORD_PRESENT,
					       .interval_ms = 4608,
					       .at_ns = { [MARK_SENT] = 1,
							  [MARK_REPLY] = 15 * SECOND } } } },
			.ports = { { { 4, 0 }, &attributed } }
		};

		conn_result_join(&conn, &plan);
		assert_int_equal(conn.retries[RETRIED_REQ], kept[i]);
		assert_int_equal(conn.unconfirmed[RETRIED_REQ], 3 - kept[i]);
	}
}

static uint64_t timewait_ms(uint64_t closed_ms, uint64_t ended_ms, uint16_t flags)
{
	struct conn_result conn = {
		.end = { { .record = { .flags = RECORD_PRESENT | RECORD_CLOSER | flags,
				       .interval_ms = 4608,
				       .timewait_ms = 512,
				       .at_ns = { [MARK_CLOSE] = 1,
						  [MARK_DISCONNECTED] = 1 + closed_ms * MS,
						  [MARK_TIMEWAIT] = 1 + ended_ms * MS } } } }
	};
	struct plan plan;

	sim_plan(&plan, "bare");
	conn_result_join(&conn, &plan);
	assert_int_equal(conn.untimed[ROLE_CLIENT], conn.timewait_ns[ROLE_CLIENT] == UNSET);
	return conn.untimed[ROLE_CLIENT] ? UNSET : conn.timewait_ns[ROLE_CLIENT] / MS;
}

static void a_timewait_has_a_length_only_if_its_verdict_agrees(void **state)
{
	assert_int_equal(timewait_ms(1, 520, 0), 520);
	assert_int_equal(timewait_ms(6189, 6190, 0), UNSET);
	assert_int_equal(timewait_ms(3000, 4000, 0), UNSET);
	assert_int_equal(timewait_ms(1, 4000, RECORD_TIMEWAIT_LATE), 4000);
	assert_int_equal(timewait_ms(1, 100, RECORD_TIMEWAIT_EARLY), 100);
}

static void trace_req(struct trace_matcher *matcher, uint64_t at_ns, uint16_t port, uint32_t id,
		      int sends)
{
	trace_matcher_add(
		matcher,
		&(struct trace_event){ .kind = TRACE_CALL, .thread = 1, .qpn = 17, .port = port });
	trace_matcher_add(matcher, &(struct trace_event){ .kind = TRACE_HANDSHAKE,
							  .at_ns = at_ns,
							  .thread = 1,
							  .local_id = id });
	for (int i = 0; i < sends; i++)
		trace_matcher_add(matcher, &(struct trace_event){ .kind = TRACE_MAD_SENT,
								  .at_ns = at_ns + (uint64_t)i,
								  .originator = id,
								  .message = CM_REQ });
}

static struct end_record taken(struct trace_matcher *matcher, uint64_t sent_ns)
{
	struct end_record end_record = { .record = { .qpn = 17, .at_ns[MARK_SENT] = sent_ns } };

	trace_matcher_take(matcher, &end_record);
	return end_record;
}

static void a_reused_qp_number_keeps_its_connections_apart(void **state)
{
	static struct trace_matcher matcher;

	trace_matcher_watch(&matcher, 7000);
	trace_req(&matcher, 10, 7001, 1, 9);
	trace_req(&matcher, 100, 7000, 2, 2);
	trace_req(&matcher, 200, 7000, 3, 3);
	trace_req(&matcher, 300, 7000, 4, 4);
	assert_int_equal(taken(&matcher, 150).traced.handshake.count, 3);
	assert_int_equal(taken(&matcher, 1).traced.handshake.count, 2);
	matcher.lost++;
	assert_false(taken(&matcher, 250).record.flags & RECORD_TRACED);
	assert_true(!matcher.by_local && !matcher.by_qpn && !matcher.by_thread);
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
