// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* The state machine and its pacing, on scripted events. */
#include <errno.h>

#include "cm/timers.h"
#include "sim.h"
#include "unit.h"

static void ends_as(struct sim *sim, enum outcome outcome)
{
	assert_int_equal(sim->finished[0], 1);
	assert_string_equal(outcome_names[sim->records[0].outcome], outcome_names[outcome]);
	sim_free(sim);
}

static struct sim *closed(enum role role, const char *options, int32_t status)
{
	struct sim *sim = sim_new(role, options);

	sim_establish(sim);
	sim_close(sim);
	sim_event(sim, 0, EVENT_DISCONNECTED, status);
	return sim;
}

static void leave_timewait_after(struct sim *sim, uint64_t ns)
{
	sim_pass(sim, ns);
	sim_event(sim, 0, EVENT_TIMEWAIT_EXIT, 0);
}

static void a_closer_calls_disconnect_again_in_case_dreqs_crossed(void **state)
{
	struct sim *sim = closed(ROLE_CLIENT, "messages=0", 0);

	assert_int_equal(sim->calls[ACTION_DISCONNECT], 2);
	leave_timewait_after(sim, 512 * MS);
	ends_as(sim, OUTCOME_OK);
}

/* As a worker does while more events are waiting. */
static void deliver_after(struct sim *sim, uint64_t ns, struct conn *conn,
			  enum conn_event_type type)
{
	sim->now_ns += ns;
	conn_signal(&sim->pool, conn, type);
	conn_pool_send_if_due(&sim->pool);
}

static struct sim *server_with_requests(uint32_t count, uint64_t gap_ns)
{
	struct sim *sim = sim_new(ROLE_SERVER, "connections=4 messages=0");

	for (uint32_t slot = 0; slot < count; slot++) {
		sim->has_id[slot] = true;
		deliver_after(sim, gap_ns, conn_pool_admit(&sim->pool, slot, slot),
			      EVENT_CONNECT_REQUEST);
	}
	return sim;
}

static void abandon(struct sim *sim)
{
	sim_order(sim, ORDER_ABANDON, 0, OUTCOME_INTERRUPTED);
	sim_free(sim);
}

static void a_burst_leaves_when_the_events_end_or_after_2_ms(void **state)
{
	struct sim *sim = server_with_requests(4, 600 * US);

	assert_int_equal(sim->calls[ACTION_READY_QP], 4);
	assert_int_equal(sim->calls[ACTION_ACCEPT], 0);
	sim_pass(sim, 0);
	assert_int_equal(sim->calls[ACTION_ACCEPT], 4);
	assert_int_equal(sim->pool.conns[0].record.at_ns[MARK_SENT], sim->now_ns);
	abandon(sim);
	sim = server_with_requests(4, MS);
	assert_int_equal(sim->calls[ACTION_ACCEPT], 3);
	abandon(sim);
}

static void an_attempt_that_ends_leaves_its_burst(void **state)
{
	struct sim *sim = server_with_requests(3, 0);

	deliver_after(sim, 0, &sim->pool.conns[1], EVENT_REJECTED);
	sim_pass(sim, 0);
	assert_int_equal(sim->calls[ACTION_ACCEPT], 2);
	assert_int_equal(sim->records[1].outcome, OUTCOME_REJECTED);
	abandon(sim);
	sim = server_with_requests(1, 0);
	sim_order(sim, ORDER_STOP, 0, 0);
	assert_int_equal(sim->calls[ACTION_ACCEPT], 0);
	ends_as(sim, OUTCOME_INTERRUPTED);
}

static void a_wait_starts_when_a_queued_request_leaves(void **state)
{
	struct sim *sim = sim_new(ROLE_CLIENT, "messages=0 connect-timeout=3s");
	struct conn *conn = sim->pool.conns;
	struct conn_departure departure = { .message = CM_DREQ };
	uint64_t called_ns;

	sim_handshake(sim);
	called_ns = conn->record.at_ns[MARK_SENT];
	departure.before_ns = sim->now_ns += 5 * SECOND;
	departure.after_ns = sim->now_ns += SECOND;
	conn_note_departure(&sim->pool, conn, &departure);
	assert_int_equal(conn->record.at_ns[MARK_SENT], called_ns);
	departure.message = CM_REQ;
	conn_note_departure(&sim->pool, conn, &departure);
	assert_int_equal(conn->record.at_ns[MARK_SENT], departure.before_ns);
	sim_pass(sim, 2900 * MS);
	assert_int_equal(conn->state, CONN_REQ_SENT);
	sim_pass(sim, 200 * MS);
	ends_as(sim, OUTCOME_CONNECT_TIMEOUT);
}

static void a_dreq_that_timed_out_is_no_clean_close(void **state)
{
	struct sim *sim = closed(ROLE_CLIENT, "messages=0", -ETIMEDOUT);

	leave_timewait_after(sim, 512 * MS);
	ends_as(sim, OUTCOME_DREQ_TIMEOUT);
}

static void timewait_may_be_20_ms_short_and_no_more(void **state)
{
	struct sim *sim = closed(ROLE_CLIENT, "messages=0", 0);

	leave_timewait_after(sim, 492 * MS);
	ends_as(sim, OUTCOME_OK);
	sim = closed(ROLE_CLIENT, "messages=0", 0);
	leave_timewait_after(sim, 491 * MS);
	assert_true(sim->records[0].flags & RECORD_TIMEWAIT_EARLY);
	ends_as(sim, OUTCOME_TIMEWAIT_ERROR);
}

static void a_late_timewait_is_noted_and_a_missing_one_fails(void **state)
{
	struct sim *sim = closed(ROLE_CLIENT, "messages=0", 0);

	leave_timewait_after(sim, 1577 * MS);
	assert_true(sim->records[0].flags & RECORD_TIMEWAIT_LATE);
	ends_as(sim, OUTCOME_OK);
	sim = closed(ROLE_CLIENT, "messages=0", 0);
	sim_pass(sim, 11577 * MS);
	assert_int_equal(sim->records[0].flags & (RECORD_TIMEWAIT_LATE | RECORD_TIMEWAIT_MISSING),
			 RECORD_TIMEWAIT_MISSING);
	ends_as(sim, OUTCOME_TIMEWAIT_ERROR);
}

static struct sim *upstream_client(const char *options)
{
	struct sim *sim = sim_new(ROLE_CLIENT, options);

	sim_order(sim, ORDER_CM_TIMEOUT, 0, CM_UPSTREAM_TIMEOUT);
	return sim;
}

/* Two REQs go at once, and the second is answered after @answer_ns. The usual wait is 88 s. */
static struct sim *behind_an_answer(const char *options, uint64_t answer_ns)
{
	struct sim *sim = upstream_client(options);

	sim_handshake(sim);
	sim_event(sim, 1, EVENT_ADDR_RESOLVED, 0);
	sim_event(sim, 1, EVENT_ROUTE_RESOLVED, 0);
	sim_pass(sim, answer_ns);
	sim_event(sim, 1, EVENT_REJECTED, 28);
	sim_pass(sim, 100 * SECOND - answer_ns);
	return sim;
}

static void a_default_deadline_runs_from_the_last_late_answer(void **state)
{
	struct sim *sim = behind_an_answer("connections=32", 80 * SECOND);

	assert_int_equal(sim->finished[0], 0);
	sim_pass(sim, 70 * SECOND);
	ends_as(sim, OUTCOME_CONNECT_TIMEOUT);
	ends_as(behind_an_answer("connections=32", SECOND), OUTCOME_CONNECT_TIMEOUT);
	ends_as(behind_an_answer("connections=32 connect-timeout=88", 80 * SECOND),
		OUTCOME_CONNECT_TIMEOUT);
}

static void an_unanswered_pool_waits_while_the_port_works_for_others(void **state)
{
	struct sim *sim = upstream_client("connections=1");
	int minutes = 0;

	sim_handshake(sim);
	for (; minutes < 60 && !sim->finished[0]; minutes++) {
		sim_pass(sim, MINUTE);
		sim_order(sim, ORDER_PORT_MOVED, 0, 0);
	}
	assert_in_range(minutes, 10, 20);
	ends_as(sim, OUTCOME_CONNECT_TIMEOUT);
}

static void a_deadline_waits_for_unread_events(void **state)
{
	struct sim *sim = closed(ROLE_CLIENT, "messages=0", 0);
	const uint64_t drained_ns = sim->now_ns;

	sim->now_ns += MINUTE;
	conn_pool_run(&sim->pool, drained_ns);
	sim_event(sim, 0, EVENT_TIMEWAIT_EXIT, 0);
	assert_false(sim->records[0].flags & RECORD_TIMEWAIT_LATE);
	ends_as(sim, OUTCOME_OK);
}

static void iwarp_has_no_timewait(void **state)
{
	struct sim *sim = sim_new(ROLE_CLIENT, "messages=0");

	sim->pool.has_cm_timers = false;
	sim_handshake(sim);
	sim_event(sim, 0, EVENT_ESTABLISHED, 0);
	sim_close(sim);
	sim_event(sim, 0, EVENT_DISCONNECTED, 0);
	assert_int_equal(sim->calls[ACTION_ESTABLISH] + sim->records[0].timewait_ms, 0);
	ends_as(sim, OUTCOME_OK);
}

/* The REQ is unanswered, and the pool learns @timeout after @learnt_ns, if ever. */
static void gives_up_after(uint64_t interval_ms, uint64_t timeout, uint64_t learnt_ns)
{
	struct sim *sim = sim_new(ROLE_CLIENT, "messages=0");

	sim_handshake(sim);
	sim_pass(sim, learnt_ns);
	if (timeout != UNSET)
		sim_order(sim, ORDER_CM_TIMEOUT, 0, timeout);
	sim_pass(sim, 16 * interval_ms * MS * 9 / 8 - learnt_ns);
	assert_int_equal(sim->finished[0], 0);
	sim_pass(sim, 5 * SECOND);
	ends_as(sim, OUTCOME_CONNECT_TIMEOUT);
}

static void our_deadlines_come_after_the_kernel_gives_up(void **state)
{
	struct sim *sim = upstream_client("messages=0");

	sim_establish(sim);
	sim_close(sim);
	sim_pass(sim, 2 * MINUTE);
	ends_as(sim, OUTCOME_DISCONNECT_TIMEOUT);
	gives_up_after(4608, 20, 0);
	gives_up_after(4608, 20, 5 * SECOND);
	gives_up_after(16896, 22, 17 * SECOND);
	gives_up_after(66048, 24, 67 * SECOND);
	gives_up_after(16896, UNSET, 0);
}

static void a_planned_dreq_may_come_with_no_established(void **state)
{
	struct sim *sim = sim_new(ROLE_SERVER, "messages=0 lifetime=0");

	sim_handshake(sim);
	sim_event(sim, 0, EVENT_DISCONNECTED, 0);
	leave_timewait_after(sim, SECOND);
	ends_as(sim, OUTCOME_OK);
}

static void a_dreq_before_its_phase_is_answered_but_fails(void **state)
{
	struct sim *sim = sim_new(ROLE_SERVER, "messages=0 timewait=skip");

	sim_establish(sim);
	sim_event(sim, 0, EVENT_DISCONNECTED, 0);
	assert_int_equal(sim->calls[ACTION_DISCONNECT], 1);
	ends_as(sim, OUTCOME_PEER_CLOSED);
}

static void data_before_the_rtu_notifies_the_cm(void **state)
{
	struct sim *sim = sim_new(ROLE_SERVER, "");

	sim_handshake(sim);
	sim_event(sim, 0, EVENT_COMPLETIONS, 0);
	assert_int_equal(sim->calls[ACTION_NOTIFY], 1);
	sim_event(sim, 0, EVENT_ESTABLISHED, 0);
	assert_int_equal(sim->pool.conns[0].record.sent, 1);
	sim_free(sim);
}

static void a_notified_id_outlives_a_stop_until_established(void **state)
{
	for (enum order_type stop = ORDER_STOP; stop <= ORDER_ABANDON; stop++) {
		struct sim *sim = sim_new(ROLE_SERVER, "");

		sim_handshake(sim);
		sim_event(sim, 0, EVENT_COMPLETIONS, 0);
		sim_order(sim, stop, 0, OUTCOME_INTERRUPTED);
		assert_int_equal(sim->calls[ACTION_DESTROY], 0);
		sim_event(sim, 0, EVENT_ESTABLISHED, 0);
		ends_as(sim, OUTCOME_INTERRUPTED);
	}
}

static void two_closers_each_send_a_dreq_for_a_fault_to_fall_on(void **state)
{
	static const struct {
		const char *options;
		uint32_t left_open[ROLE_COUNT]; /* 4 for none */
	} cases[] = { { "", { 4, 4 } },
		      { "repeat=dreq=100%", { 1, 0 } },
		      { "repeat=drep=1%", { 1, 0 } },
		      { "delay=drep=1s@25%", { 0, 3 } } };

	for (size_t i = 0; i < COUNT_OF(cases) * ROLE_COUNT; i++) {
		const enum role role = i % ROLE_COUNT;
		struct sim *sim =
			sim_new(role, words_format("connections=4 messages=0 closer=both %s",
						   cases[i / ROLE_COUNT].options)
					      .text);

		sim_order(sim, ORDER_CONNECT, 0, 0);
		for (uint32_t slot = 0; slot < 4; slot++) {
			if (role == ROLE_SERVER) {
				sim_request(sim, slot, slot);
			} else {
				sim_event(sim, slot, EVENT_ADDR_RESOLVED, 0);
				sim_event(sim, slot, EVENT_ROUTE_RESOLVED, 0);
			}
			sim_event(sim, slot, EVENT_ESTABLISHED, 0);
		}
		sim_close(sim);
		for (uint32_t slot = 0; slot < 4; slot++)
			assert_int_equal(sim->pool.conns[slot].state,
					 slot == cases[i / ROLE_COUNT].left_open[role] ?
						 CONN_HELD :
						 CONN_DREQ_SENT);
		sim_free(sim);
	}
}

static struct sim *bare_request(const char *options, uint8_t packet_lifetime)
{
	struct sim *sim = sim_new(ROLE_SERVER, options);
	struct conn *conn = conn_pool_admit_bare(&sim->pool);

	sim->has_id[0] = true;
	conn_handle(&sim->pool, conn,
		    &(struct conn_event){ .type = EVENT_CONNECT_REQUEST,
					  .packet_lifetime = packet_lifetime });
	return sim;
}

static void a_request_cannot_make_a_bare_server_wait_for_hours(void **state)
{
	struct sim *sim = bare_request("bare", 30);

	sim_event(sim, 0, EVENT_ESTABLISHED, 0);
	sim_event(sim, 0, EVENT_DISCONNECTED, 0);
	ends_as(sim, OUTCOME_OK);

	sim = bare_request("bare delay=accept=never", 30);
	sim_pass(sim, 6 * MINUTE);
	ends_as(sim, OUTCOME_CONNECT_TIMEOUT);

	sim = bare_request("bare packet-lifetime=30", 30);
	sim_event(sim, 0, EVENT_ESTABLISHED, 0);
	sim_event(sim, 0, EVENT_DISCONNECTED, 0);
	assert_int_equal(sim->pool.conns[0].state, CONN_TIMEWAIT);
	sim_free(sim);
}

static void an_unproved_client_gets_no_rep_even_after_a_planned_delay(void **state)
{
	struct sim *sim = sim_new(ROLE_SERVER, "bare delay=accept=1ms");
	struct conn *conn = conn_pool_admit_bare(&sim->pool);

	sim->plan.accepts_none = true;
	sim->has_id[0] = true;
	conn_handle(&sim->pool, conn, &(struct conn_event){ .type = EVENT_CONNECT_REQUEST });
	sim_pass(sim, 10 * MS);
	assert_int_equal(conn->state, CONN_REQ_RCVD);
	assert_int_equal(conn->record.faults, 0);
	sim_pass(sim, 6 * MINUTE);
	ends_as(sim, OUTCOME_CONNECT_TIMEOUT);
}

/* Only the userspace CM can tell a server which timers a REQ asked for. */
static void waits_for_its_rtu(uint8_t timeout, uint64_t interval_ms)
{
	struct sim *sim = sim_new(ROLE_SERVER, "bare engine=udp");
	struct conn *conn = conn_pool_admit_bare(&sim->pool);

	sim->has_id[0] = true;
	conn_handle(&sim->pool, conn,
		    &(struct conn_event){ .type = EVENT_CONNECT_REQUEST,
					  .has_req_timers = true,
					  .cm_timeout = timeout,
					  .cm_retries = 15 });
	sim_pass(sim, 16 * interval_ms * MS);
	assert_int_equal(sim->finished[0], 0);
	sim_pass(sim, 3 * interval_ms * MS + 5 * SECOND);
	ends_as(sim, OUTCOME_CONNECT_TIMEOUT);
}

static void a_bare_servers_deadline_follows_the_req(void **state)
{
	waits_for_its_rtu(18, 1024);
	waits_for_its_rtu(22, 16384);
	waits_for_its_rtu(31, 4096);
}

static void a_flush_after_the_disconnect_is_no_error(void **state)
{
	struct sim *sim = closed(ROLE_SERVER, "messages=0", 0);

	sim_event(sim, 0, EVENT_COMPLETION_ERROR, 5);
	leave_timewait_after(sim, SECOND);
	ends_as(sim, OUTCOME_OK);
}

static void a_second_request_for_an_attempt_gets_no_slot(void **state)
{
	struct sim *sim = sim_new(ROLE_SERVER, "");

	sim_handshake(sim);
	sim_event(sim, 0, EVENT_UNREACHABLE, -ETIMEDOUT);
	sim_order(sim, ORDER_RELEASE, 0, 0);
	assert_null(conn_pool_admit(&sim->pool, 0, 0));
	assert_null(conn_pool_admit(&sim->pool, 1, 1));
	ends_as(sim, OUTCOME_UNREACHABLE);
}

static void only_the_first_request_of_an_ended_attempt_is_late(void **state)
{
	struct sim *sim = sim_new(ROLE_SERVER, "rounds=3");

	for (uint64_t attempt = 0; attempt < 2; attempt++) {
		sim_order(sim, ORDER_PEER_SETTLED, 0, attempt);
		sim_order(sim, ORDER_RELEASE, 0, 0);
	}
	for (uint64_t attempt = 0; attempt < 2; attempt++) {
		assert_null(conn_pool_admit(&sim->pool, 0, attempt));
		assert_true(conn_pool_note_late_request(&sim->pool, 0, attempt));
		assert_false(conn_pool_note_late_request(&sim->pool, 0, attempt));
	}
	sim_request(sim, 0, 2);
	assert_false(conn_pool_note_late_request(&sim->pool, 0, 2));
	assert_false(conn_pool_note_late_request(&sim->pool, 0, 3));
	sim_free(sim);
}

static void an_established_connection_can_become_unreachable(void **state)
{
	struct sim *sim = sim_new(ROLE_CLIENT, "messages=0");

	sim_establish(sim);
	sim_event(sim, 0, EVENT_UNREACHABLE, -ETIMEDOUT);
	assert_int_equal(sim->records[0].phase, PHASE_HOLD);
	ends_as(sim, OUTCOME_UNREACHABLE);
}

static void a_lingering_id_goes_when_the_other_end_settles(void **state)
{
	struct sim *sim = closed(ROLE_SERVER, "messages=0 linger=100", 0);

	leave_timewait_after(sim, SECOND);
	sim_pass(sim, MINUTE);
	assert_true(sim->has_id[0]);
	sim_order(sim, ORDER_PEER_SETTLED, 0, 0);
	ends_as(sim, OUTCOME_OK);
}

static void a_held_connection_ends_soon_after_its_other_end(void **state)
{
	struct sim *sim = sim_new(ROLE_SERVER, "messages=0");

	sim_establish(sim);
	sim_order(sim, ORDER_PEER_SETTLED, 0, 0);
	sim_pass(sim, 3 * SECOND);
	ends_as(sim, OUTCOME_PEER_CLOSED);
}

static void an_illegal_event_is_counted(void **state)
{
	struct sim *sim = sim_new(ROLE_CLIENT, "messages=0");

	sim_establish(sim);
	sim_event(sim, 0, EVENT_TIMEWAIT_EXIT, 0);
	assert_int_equal(sim->pool.strays[EVENT_TIMEWAIT_EXIT][CONN_HELD], 1);
	assert_int_equal(sim->pool.conns[0].state, CONN_HELD);
	sim_free(sim);
}

static void a_qp_that_cannot_be_had_is_a_resource_error(void **state)
{
	struct sim *sim = sim_new(ROLE_CLIENT, "");

	sim->fail_next[ACTION_CREATE_QP] = -EINVAL;
	sim_handshake(sim);
	assert_int_equal(sim->records[0].phase, PHASE_QP);
	ends_as(sim, OUTCOME_RESOURCE_ERROR);
}

static void the_window_bounds_handshakes_but_not_the_schedule(void **state)
{
	struct sim *sim = sim_new(ROLE_CLIENT, "connections=10 window=2 rate=100");

	sim_order(sim, ORDER_CONNECT, 0, 0);
	sim_pass(sim, SECOND);
	assert_int_equal(sim->calls[ACTION_CREATE_ID], 2);
	sim_event(sim, 0, EVENT_ADDR_ERROR, -ENODEV);
	assert_int_equal(sim->calls[ACTION_CREATE_ID], 3);
	assert_int_equal(conn_record_span_ns(&sim->pool.conns[2].record, MARK_DUE, MARK_START),
			 980 * MS);
	sim_free(sim);
}

static void a_whole_window_of_timeouts_ends_the_attempts(void **state)
{
	struct sim *sim = sim_new(ROLE_CLIENT, "connections=10 window=2 resolve-retries=0");

	sim_order(sim, ORDER_CONNECT, 0, 0);
	sim_event(sim, 0, EVENT_ADDR_ERROR, -ETIMEDOUT);
	sim_event(sim, 1, EVENT_ADDR_ERROR, -ETIMEDOUT);
	assert_true(sim->pool.gave_up && conn_pool_settled(&sim->pool));
	assert_int_equal(sim->calls[ACTION_CREATE_ID], 2);
	sim_free(sim);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_closer_calls_disconnect_again_in_case_dreqs_crossed),
		cmocka_unit_test(a_burst_leaves_when_the_events_end_or_after_2_ms),
		cmocka_unit_test(an_attempt_that_ends_leaves_its_burst),
		cmocka_unit_test(a_wait_starts_when_a_queued_request_leaves),
		cmocka_unit_test(a_dreq_that_timed_out_is_no_clean_close),
		cmocka_unit_test(timewait_may_be_20_ms_short_and_no_more),
		cmocka_unit_test(a_late_timewait_is_noted_and_a_missing_one_fails),
		cmocka_unit_test(a_default_deadline_runs_from_the_last_late_answer),
		cmocka_unit_test(an_unanswered_pool_waits_while_the_port_works_for_others),
		cmocka_unit_test(a_deadline_waits_for_unread_events),
		cmocka_unit_test(iwarp_has_no_timewait),
		cmocka_unit_test(our_deadlines_come_after_the_kernel_gives_up),
		cmocka_unit_test(a_planned_dreq_may_come_with_no_established),
		cmocka_unit_test(a_dreq_before_its_phase_is_answered_but_fails),
		cmocka_unit_test(data_before_the_rtu_notifies_the_cm),
		cmocka_unit_test(a_notified_id_outlives_a_stop_until_established),
		cmocka_unit_test(two_closers_each_send_a_dreq_for_a_fault_to_fall_on),
		cmocka_unit_test(a_request_cannot_make_a_bare_server_wait_for_hours),
		cmocka_unit_test(an_unproved_client_gets_no_rep_even_after_a_planned_delay),
		cmocka_unit_test(a_bare_servers_deadline_follows_the_req),
		cmocka_unit_test(a_flush_after_the_disconnect_is_no_error),
		cmocka_unit_test(a_second_request_for_an_attempt_gets_no_slot),
		cmocka_unit_test(only_the_first_request_of_an_ended_attempt_is_late),
		cmocka_unit_test(an_established_connection_can_become_unreachable),
		cmocka_unit_test(a_lingering_id_goes_when_the_other_end_settles),
		cmocka_unit_test(a_held_connection_ends_soon_after_its_other_end),
		cmocka_unit_test(an_illegal_event_is_counted),
		cmocka_unit_test(a_qp_that_cannot_be_had_is_a_resource_error),
		cmocka_unit_test(the_window_bounds_handshakes_but_not_the_schedule),
		cmocka_unit_test(a_whole_window_of_timeouts_ends_the_attempts),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
