// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* How a packet scenario judges what comes back, in virtual time. The test plays the kernel. */
#include <errno.h>
#include <stdio.h>

#include "cm/timers.h"
#include "script/run.h"
#include "unit.h"
#include "verify/built_in.h"

#define KERNEL_ID 0x51
#define KERNEL_QPN 0x99
#define LONGEST_SCRIPT 2048
#define UP_TO_REP "listen;< REQ;event CONNECT_REQUEST;accept;> REP;"

static struct script script;
static struct script_run run;
static struct cm_mad last_sent, req;
static uint64_t now_ns;
static unsigned int calls_out;
static bool calls_hang;

static void on_send(void *context, const struct cm_mad *mad, struct cm_headers *headers)
{
	last_sent = *mad;
	if (mad->message == CM_REQ)
		req = *mad;
}

static void on_call(void *context, const struct agent_request *call)
{
	calls_out++;
}

static void notify(enum conn_event_type event, int32_t status)
{
	struct agent_reply reply = { .event = event,
				     .qpn = KERNEL_QPN,
				     .port = cm_get(&req, CM_SOURCE_PORT) };

	parameters_init(&reply.parameters);
	if (event == EVENT_REJECTED) {
		reply.parameters.data.length = (uint8_t)cm_size(CM_REJ, CM_DATA);
		memcpy(reply.parameters.data.bytes, cm_bytes(&last_sent, CM_DATA),
		       cm_size(CM_REJ, CM_DATA));
	}
	reply.parameters.of[PARAMETER_STATUS] = (uint32_t)status;
	script_run_take_reply(&run, &reply, now_ns);
}

static void pass(uint64_t ns)
{
	const uint64_t end_ns = now_ns + ns;

	for (;;) {
		const uint64_t due_ns = script_run_advance(&run, now_ns);

		if (calls_out && !calls_hang) {
			calls_out--;
			notify(EVENT_COUNT, 0);
		} else if (due_ns <= end_ns) {
			now_ns = due_ns;
		} else {
			now_ns = end_ns;
			return;
		}
	}
}

static int parse(const char *statements, struct error *err)
{
	char copy[LONGEST_SCRIPT], *rest = copy;
	size_t line = 0;

	script_free(&script);
	text_copy(copy, sizeof(copy), statements);
	for (const char *text; (text = strsep(&rest, ";"));)
		if (script_add(&script, ++line, text, err))
			return -1;
	return script_finish(&script, &line, err);
}

static struct cm_mad answer(enum cm_message message)
{
	struct cm_mad mad;

	cm_mad_init(&mad, message);
	cm_set(&mad, CM_TID, cm_get(&req, CM_TID));
	cm_set(&mad, CM_LOCAL_ID, KERNEL_ID);
	cm_set(&mad, CM_REMOTE_ID, cm_get(&req, CM_LOCAL_ID));
	cm_set(&mad, CM_QPN, KERNEL_QPN);
	cm_set(&mad, CM_REASON, CM_REASON_CONSUMER);
	return mad;
}

static void hear(struct cm_mad mad)
{
	unsigned int connection = 0;

	assert_true(script_run_match_score(&run, &mad, &connection));
	script_run_receive(&run, connection, &mad, NULL, now_ns);
	pass(0);
}

static void start(const char *statements)
{
	static const struct script_io io = {
		.kernel_guid = UNSET, .keeps_tids = true, .send = on_send, .call = on_call
	};
	struct error err;

	script_run_free(&run);
	assert_int_equal(parse(statements, &err), 0);
	now_ns = HOUR;
	calls_out = 0;
	calls_hang = false;
	script_run_begin(&run, &script, &io, 0, 1, now_ns);
	pass(0);
}

/* Up to just after the accept. */
static void begin(const char *statements)
{
	start(statements);
	notify(EVENT_CONNECT_REQUEST, 0);
	pass(0);
}

/* A built-in scenario as parse() takes it, without its comments and common statements. */
static const char *built_in(const char *path)
{
	static char statements[LONGEST_SCRIPT];
	const struct built_in_file *file = built_in_files;
	char copy[LONGEST_SCRIPT], *rest = copy;

	while (file->path && strcmp(file->path, path) != 0)
		file++;
	assert_non_null(file->path);
	snprintf(copy, sizeof(copy), "%.*s", (int)file->length, (const char *)file->bytes);
	statements[0] = '\0';
	for (char *line; (line = strsep(&rest, "\n"));) {
		line = text_trim(line);
		if (*line && *line != '#' && strncmp(line, "checks ", 7) != 0 &&
		    strncmp(line, "suspect ", 8) != 0)
			text_append(statements, sizeof(statements), "%s%s", *statements ? ";" : "",
				    line);
	}
	return statements;
}

/* What the kernel sends for the "connect" of that connection. */
static struct cm_mad kernel_req(unsigned int index, uint64_t response_timeout)
{
	const struct script_conn *connection = &run.connections[index];
	struct cm_mad mad;

	cm_compose_req(&mad, &run.io->path, connection->port);
	cm_set(&mad, CM_LOCAL_ID, KERNEL_ID + index);
	cm_set(&mad, CM_TID, KERNEL_ID + index);
	cm_set(&mad, CM_QPN, KERNEL_QPN);
	cm_set(&mad, CM_RETRY_COUNT, 0);
	cm_set(&mad, CM_RNR_RETRY, 0);
	cm_set(&mad, CM_TIMEOUT, response_timeout);
	cm_set(&mad, CM_REMOTE_TIMEOUT, response_timeout);
	cm_set(&mad, CM_ACK_TIMEOUT,
	       cm_ack_exponent(0, or_default(connection->packet_lifetime, 0)));
	return mad;
}

static enum script_verdict ending(void)
{
	pass(MINUTE);
	assert_int_equal(run.state, SCRIPT_OVER);
	return run.verdict;
}

static void lag(uint64_t ms)
{
	script_run_note_lag(&run, ms * MS, now_ns);
}

static bool lag_explains(void)
{
	assert_int_not_equal(ending(), SCRIPT_PASSED);
	return script_run_lag_excuse(&run).text[0];
}

static enum script_verdict resend(uint64_t first_ms, uint64_t second_ms, uint64_t lag_ms)
{
	begin(UP_TO_REP "> REP after=512ms");
	pass(first_ms * MS);
	hear(answer(CM_REP));
	pass((second_ms - first_ms) * MS);
	lag(lag_ms);
	hear(answer(CM_REP));
	return ending();
}

static void a_timer_must_be_neither_early_nor_late(void **state)
{
	assert_int_equal(resend(5, 517, 0), SCRIPT_PASSED);
	assert_int_equal(resend(5, 480, 0), SCRIPT_MISTIMED);
	assert_string_equal(run.observed, "REP after 475 ms");
	assert_int_equal(resend(5, 700, 0), SCRIPT_MISTIMED);
	assert_int_equal(run.line, 6);
}

static void our_own_delays_make_nothing_early(void **state)
{
	assert_int_equal(resend(400, 517, 0), SCRIPT_PASSED);
	assert_int_equal(resend(5, 300, 900), SCRIPT_MISTIMED);
	assert_false(lag_explains());
}

static void lag_explains_a_late_timer_by_its_own_length(void **state)
{
	assert_int_equal(resend(5, 900, 300), SCRIPT_MISTIMED);
	assert_string_equal(run.observed, "REP after 895 ms");
	assert_true(lag_explains());
	resend(5, 900, 200);
	assert_false(lag_explains());
}

static void lag_at_another_time_explains_nothing(void **state)
{
	begin(UP_TO_REP "> REP after=2048ms");
	lag(900);
	hear(answer(CM_REP));
	pass(2700 * MS);
	hear(answer(CM_REP));
	assert_false(lag_explains());
}

#define SHORT_TIMER "listen;< REQ timeout=17;event CONNECT_REQUEST;accept;> REP;"

/* The REP's timer lasts 512 ms. The first REP is seen at @first_ms, and the RTU goes then. */
static bool explains_resend_after_rtu(uint64_t first_ms, uint64_t second_ms, uint64_t lag_ms)
{
	begin(SHORT_TIMER "< RTU;silence 2s");
	pass(first_ms * MS);
	lag(lag_ms);
	hear(answer(CM_REP));
	pass((second_ms - first_ms) * MS);
	hear(answer(CM_REP));
	return lag_explains();
}

static void lag_explains_only_a_timer_that_was_due_and_crossed_our_packet(void **state)
{
	assert_true(explains_resend_after_rtu(400, 515, 400));
	assert_false(explains_resend_after_rtu(100, 515, 100));
	assert_false(explains_resend_after_rtu(100, 200, 400));
}

static bool explains_resend_in_silence(uint64_t first_ms)
{
	begin(SHORT_TIMER "silence 300ms;< RTU");
	pass(first_ms * MS);
	lag(first_ms);
	hear(answer(CM_REP));
	pass((515 - first_ms) * MS);
	hear(answer(CM_REP));
	return lag_explains();
}

static void lag_explains_a_timer_in_a_silence_that_it_put_off(void **state)
{
	assert_true(explains_resend_in_silence(300));
	begin(SHORT_TIMER "silence 900ms;< RTU");
	pass(50 * MS);
	lag(50);
	hear(answer(CM_REP));
	pass(465 * MS);
	hear(answer(CM_REP));
	assert_false(lag_explains());
}

static bool explains_call_after_pause(uint64_t lag_ms)
{
	begin(UP_TO_REP "< REJ;wait 100ms;notify fails");
	hear(answer(CM_REP));
	lag(lag_ms);
	return lag_explains();
}

static void lag_explains_a_call_that_can_have_overtaken_a_packet(void **state)
{
	assert_true(explains_call_after_pause(150));
	assert_false(explains_call_after_pause(50));
}

static void lag_explains_no_loss_but_our_sockets(void **state)
{
	begin(UP_TO_REP "< RTU");
	lag(5000);
	assert_false(lag_explains());
	run.overran = true;
	assert_true(lag_explains());
}

static void a_wrong_value_names_nobody(void **state)
{
	static const enum cm_field addresses[] = { CM_LOCAL_GID, CM_REMOTE_GID, CM_SOURCE_IP,
						   CM_DESTINATION_IP };
	static const uint8_t zeros[CM_GID_BYTES];

	begin("< REQ local_gid=wrong remote_gid=wrong source_ip=wrong destination_ip=wrong "
	      "local_lid=wrong port=wrong class=wrong;event CONNECT_REQUEST");
	for (size_t i = 0; i < COUNT_OF(addresses); i++)
		assert_memory_equal(cm_bytes(&req, addresses[i]), zeros, sizeof(zeros));
	assert_int_equal(cm_get(&req, CM_LOCAL_LID), 0);
	assert_int_equal(cm_get(&req, CM_PORT), 0);
	assert_int_equal(cm_get(&req, CM_MGMT_CLASS), 0x50);
}

static void a_wrong_id_is_far_from_the_kernels_in_both_byte_orders(void **state)
{
	uint32_t changed;

	begin(UP_TO_REP "< DREQ remote_id=wrong");
	hear(answer(CM_REP));
	changed = (uint32_t)cm_get(&last_sent, CM_REMOTE_ID) ^ KERNEL_ID;
	assert_true(changed >= 1u << 24);
	assert_true(__builtin_bswap32(changed) >= 1u << 24);
}

static void names_are_filled_in_and_checked(void **state)
{
	static const enum cm_field names[] = { CM_TID, CM_LOCAL_ID, CM_REMOTE_ID, CM_QPN };

	begin(UP_TO_REP "< DREQ local_id=wrong");
	hear(answer(CM_REP));
	assert_int_equal(cm_get(&last_sent, CM_REMOTE_ID), KERNEL_ID);
	assert_int_equal(cm_get(&last_sent, CM_QPN), KERNEL_QPN);
	assert_int_not_equal(cm_get(&last_sent, CM_LOCAL_ID), cm_get(&req, CM_LOCAL_ID));
	for (size_t i = 0; i < COUNT_OF(names); i++) {
		struct cm_mad second;

		begin(UP_TO_REP "> REP");
		hear(answer(CM_REP));
		second = answer(CM_REP);
		cm_set(&second, names[i], cm_get(&second, names[i]) + 1);
		hear(second);
		assert_int_equal(ending(), SCRIPT_WRONG);
		assert_contains(run.expected, cm_fields[names[i]].name);
	}
}

static void other_traffic_is_not_claimed(void **state)
{
	unsigned int connection;
	struct cm_mad foreign;

	begin(UP_TO_REP "silence 1s");
	cm_mad_init(&foreign, CM_DREQ);
	cm_set(&foreign, CM_LOCAL_ID, 5);
	cm_set(&foreign, CM_REMOTE_ID, 6);
	assert_int_equal(script_run_match_score(&run, &foreign, &connection), 0);
}

static void what_no_line_expects_fails(void **state)
{
	static const char *const tails[] = { "silence 1s", "wait 1s;< RTU", "wait 1s" };

	for (size_t i = 0; i < COUNT_OF(tails); i++) {
		begin(words_format(UP_TO_REP "%s", tails[i]).text);
		hear(answer(CM_REP));
		pass(900 * MS);
		notify(EVENT_ESTABLISHED, 0);
		assert_int_equal(ending(), SCRIPT_WRONG);
		assert_string_equal(run.observed, "ESTABLISHED");
	}
}

static void events_and_packets_may_overtake_each_other(void **state)
{
	begin(UP_TO_REP "event UNREACHABLE status=-110");
	notify(EVENT_UNREACHABLE, -ETIMEDOUT);
	pass(MS);
	hear(answer(CM_REP));
	assert_int_equal(ending(), SCRIPT_PASSED);
}

static void a_status_is_0_unless_the_line_gives_one(void **state)
{
	begin(UP_TO_REP "event DISCONNECTED");
	hear(answer(CM_REP));
	notify(EVENT_DISCONNECTED, -ETIMEDOUT);
	assert_int_equal(ending(), SCRIPT_WRONG);
	assert_string_equal(run.observed, "DISCONNECTED with status=-110");
}

static enum script_verdict branch(enum cm_message heard)
{
	begin(UP_TO_REP "either;> MRA;< RTU;or;silence 1s;< DREP;or;> REJ;< REJ;end");
	hear(answer(CM_REP));
	if (heard != CM_MESSAGE_COUNT)
		hear(answer(heard));
	return ending();
}

static void a_branch_is_chosen_by_what_comes(void **state)
{
	assert_int_equal(branch(CM_MRA), SCRIPT_PASSED);
	assert_int_equal(last_sent.message, CM_RTU);
	assert_int_equal(branch(CM_REJ), SCRIPT_PASSED);
	assert_int_equal(last_sent.message, CM_REJ);
	assert_int_equal(branch(CM_MESSAGE_COUNT), SCRIPT_PASSED);
	assert_int_equal(last_sent.message, CM_DREP);
	assert_int_equal(branch(CM_RTU), SCRIPT_WRONG);
}

static void every_wait_ends(void **state)
{
	begin(UP_TO_REP "silence 0");
	assert_int_equal(ending(), SCRIPT_MISSING);
	assert_contains(run.observed, "no packet for 2");
	begin(UP_TO_REP "destroy");
	calls_hang = true;
	hear(answer(CM_REP));
	assert_int_equal(ending(), SCRIPT_STUCK);
	assert_string_equal(run.expected, "destroy to return");
	begin(UP_TO_REP "disconnect fails");
	hear(answer(CM_REP));
	assert_int_equal(ending(), SCRIPT_WRONG);
}

static enum script_verdict req_resent(uint64_t timeout, uint64_t after_ms)
{
	start(built_in("timers/req-resent.cms"));
	hear(kernel_req(0, timeout));
	pass(after_ms * MS);
	hear(kernel_req(0, timeout));
	notify(EVENT_CONNECT_RESPONSE, 0);
	return ending();
}

static void response_is_learnt_from_the_kernels_req(void **state)
{
	assert_int_equal(req_resent(20, 6144), SCRIPT_PASSED);
	assert_int_equal(req_resent(22, 18432), SCRIPT_PASSED);
	assert_int_equal(req_resent(22, 6144), SCRIPT_MISTIMED);
	assert_string_equal(run.expected, "REQ after 18.4 s");
	assert_int_equal(req_resent(22, 16384), SCRIPT_MISTIMED);
	assert_int_equal(req_resent(20, 7500), SCRIPT_MISTIMED);
}

static uint64_t length_of_run_ms(void)
{
	assert_int_equal(ending(), SCRIPT_PASSED);
	return (run.entries.items[run.entries.count - 1].at_ns - run.began_ns) / MS;
}

/* Each run ends with a silence of 150 ms. */
static void response_is_the_timeout_by_which_the_kernel_resends(void **state)
{
	struct cm_mad mad;

	start("< REQ timeout=16 remote_timeout=10;silence response");
	assert_int_equal(length_of_run_ms(), 256 + 150);
	start("< REQ timeout=16;b: < REQ timeout=17;b: wait 3 * Response + 5 ms;watch response;< "
	      "RTU");
	assert_int_equal(length_of_run_ms(), 3 * 512 + 5 + 256 + 150);
	start("connect;either;> REQ retries=1;or;> REQ;end;silence response");
	mad = kernel_req(0, 18);
	cm_set(&mad, CM_TIMEOUT, 10);
	hear(mad);
	assert_int_equal(length_of_run_ms(), 1024 + 150);
	/* The longest scenarios start first, before any REQ has been heard. */
	assert_int_equal(script.waits_ns, 16384 * MS);
}

/* The REQ is answered, and comes again at @resent_ms unless that is 0. */
static enum script_verdict after_answer(const char *path, uint64_t timeout, uint64_t resent_ms)
{
	const bool is_rejected = strstr(path, "rej-");

	start(built_in(path));
	hear(kernel_req(0, timeout));
	notify(is_rejected ? EVENT_REJECTED : EVENT_CONNECT_RESPONSE, is_rejected ? 29 : 0);
	pass(resent_ms * MS);
	if (resent_ms)
		hear(kernel_req(0, timeout));
	return ending();
}

static void a_req_that_outlives_its_answer_is_caught_at_either_timeout(void **state)
{
	static const char *const paths[] = { "rejects/rej-in-req-sent.cms",
					     "timers/rep-stops-req.cms" };

	assert_int_equal(after_answer(paths[0], 22, 0), SCRIPT_PASSED);
	for (size_t i = 0; i < COUNT_OF(paths); i++) {
		for (uint64_t timeout = 20; timeout <= 22; timeout += 2) {
			const uint64_t due_ms = cm_kernel_ns(timeout) / MS + 2;

			assert_int_equal(after_answer(paths[i], timeout, due_ms), SCRIPT_WRONG);
			assert_contains(run.expected, "nothing for");
			assert_int_equal(after_answer(paths[i], timeout, due_ms + due_ms / 8),
					 SCRIPT_WRONG);
			assert_contains(run.expected, "nothing for");
		}
	}
}

static enum script_verdict usual_timers(uint64_t timeout, enum cm_field field, uint64_t value)
{
	struct cm_mad mad;

	start(built_in("open/req-usual-timers.cms"));
	mad = kernel_req(0, timeout);
	cm_set(&mad, field, value);
	hear(mad);
	return ending();
}

static void the_usual_timers_are_those_of_a_known_release(void **state)
{
	assert_int_equal(usual_timers(20, CM_RETRIES, 15), SCRIPT_PASSED);
	assert_int_equal(usual_timers(22, CM_RETRIES, 15), SCRIPT_PASSED);
	assert_int_equal(usual_timers(21, CM_RETRIES, 15), SCRIPT_WRONG);
	assert_int_equal(usual_timers(22, CM_RETRIES, 7), SCRIPT_WRONG);
	assert_int_equal(usual_timers(22, CM_TIMEOUT, 20), SCRIPT_WRONG);
}

static void an_absurd_response_is_not_waited_for(void **state)
{
	static const char *const tails[] = { "> REQ after=response", "silence response",
					     "wait response", "watch response",
					     "either;> REJ;or;silence response;end" };

	for (size_t i = 0; i < COUNT_OF(tails); i++) {
		start(words_format("connect;> REQ;%s", tails[i]).text);
		hear(kernel_req(0, 24));
		assert_int_equal(run.state, SCRIPT_OVER);
		assert_int_equal(run.verdict, SCRIPT_CANNOT_RUN);
		assert_contains(run.observed, "the kernel's REQ has a response timeout of 24");
	}
	/* The largest that is waited for ends within the server's minute. */
	start(built_in("timers/req-resent.cms"));
	hear(kernel_req(0, 23));
	assert_int_equal(ending(), SCRIPT_MISSING);
	start("connect;> REQ;silence 1s");
	hear(kernel_req(0, 31));
	assert_int_equal(ending(), SCRIPT_PASSED);
	start("< REQ timeout=31;silence response");
	assert_int_equal(ending(), SCRIPT_CANNOT_RUN);
	assert_contains(run.observed, "would wait 2.33 h; the limit is an hour");
}

/* @reason is that of a REJ which follows the event, or 0 for none. */
static enum script_verdict give_up(uint64_t reason)
{
	struct cm_mad rej;

	begin(built_in("timers/rep-never-resent.cms"));
	hear(answer(CM_REP));
	pass(512 * MS);
	notify(EVENT_UNREACHABLE, -ETIMEDOUT);
	rej = answer(CM_REJ);
	cm_set(&rej, CM_ANSWERS, CM_ANSWERS_OTHER);
	cm_set(&rej, CM_REASON, reason);
	if (reason)
		hear(rej);
	return ending();
}

static void a_rule_lets_a_stack_say_that_it_has_given_up(void **state)
{
	assert_int_equal(give_up(0), SCRIPT_PASSED);
	assert_int_equal(give_up(CM_REASON_TIMEOUT), SCRIPT_PASSED);
	assert_int_equal(give_up(CM_REASON_CONSUMER), SCRIPT_WRONG);
}

static void a_mistake_says_what_was_expected(void **state)
{
	static const char *const mistakes[][2] = {
		{ "< REQ timeout=32", "from 0 to 31" },
		{ "< REQ timout=3", "nearest is 'timeout'" },
		{ "< RTU qpn=1", "a field of the RTU" },
		{ "< REQ retries=1|2", "at most 1 value" },
		{ "< REQ retries=1 retries=2", "only once" },
		{ "< REQ retries", "'=' and a value" },
		{ "> REP qpn=wrong", "a number" },
		{ "> RTU after=1s", "no after= here" },
		{ "< ACK", "REQ, MRA" },
		{ "REQ", "'<' or '>' before" },
		{ "silence 200", "with its unit" },
		{ "< REQ after=1s", "a 'wait' before" },
		{ "> REQ after 1s", "'=' and a time" },
		{ "ESTABLISHED", "'event' before" },
		{ "sleep 1s", "'wait'" },
		{ "acept", "nearest is 'accept'" },
		{ "event ESTABLISH", "nearest is ESTABLISHED" },
		{ "e: < REQ", "from a to d" },
		{ "listen;accept", "has no id yet" },
		{ "connect qpn=5", "one of fails" },
		{ "silence 2h", "up to an hour" },
		{ "silence 1s", "does nothing" },
		{ "either;< REQ", "how it begins" },
		{ "either;> REP;end", "an 'or'" },
		{ "repeat 2;< REQ", "an 'end'" },
		{ "or", "an 'either' before" },
		{ "repeat 2;repeat 2;repeat 2;repeat 2;repeat 2", "at most 4 deep" },
		{ "repeat 100;repeat 100;< REQ;end;end", "at most 1000 statements" },
		{ "bind", "not 'bind'" },
		{ "< REQ;wait response+700", "[N*]response[+TIME]" },
		{ "< REQ;wait 101*response", "from 1 to 100" },
		{ "< REQ;wait response+2h", "up to an hour" },
		{ "wait response;< REQ", "a REQ on connection a" },
		{ "< REQ;b: silence response", "a REQ on connection b" },
		{ "connect;> REQ after=response", "a REQ on connection a" },
		{ "connect;< REQ;watch response until=REJECTED", "a REQ on connection a" },
		{ "connect;either;> REQ;or;silence response;end", "a REQ on connection a" },
		{ "connect;either;> REQ;or;silence 1s;end;wait response", "a REQ on connection a" },
		{ "connect;either;silence 1s;or;> REQ;end;wait response", "a REQ on connection a" },
	};
	struct error err;

	for (size_t i = 0; i < COUNT_OF(mistakes); i++) {
		assert_int_equal(parse(mistakes[i][0], &err), -1);
		assert_contains(err.text, mistakes[i][1]);
	}
	assert_int_equal(parse("B : <req Ack-Timeout = 010 tid=0XFFFFFFFFFFFFFFFF;b:>rej reason = "
			       "8 | 28;wait 5 MS",
			       &err),
			 0);
	assert_int_equal(script.statements.items[1].connection, 1);
	assert_int_equal(script_value(&script, script.statements.items, CM_ACK_TIMEOUT)->choices[0],
			 10);
	assert_int_equal(script_value(&script, &script.statements.items[1], CM_REASON)->choices[1],
			 28);
	assert_int_equal(script.statements.items[2].time.ns, 5 * MS);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_timer_must_be_neither_early_nor_late),
		cmocka_unit_test(our_own_delays_make_nothing_early),
		cmocka_unit_test(lag_explains_a_late_timer_by_its_own_length),
		cmocka_unit_test(lag_at_another_time_explains_nothing),
		cmocka_unit_test(lag_explains_only_a_timer_that_was_due_and_crossed_our_packet),
		cmocka_unit_test(lag_explains_a_timer_in_a_silence_that_it_put_off),
		cmocka_unit_test(lag_explains_a_call_that_can_have_overtaken_a_packet),
		cmocka_unit_test(lag_explains_no_loss_but_our_sockets),
		cmocka_unit_test(a_wrong_value_names_nobody),
		cmocka_unit_test(a_wrong_id_is_far_from_the_kernels_in_both_byte_orders),
		cmocka_unit_test(names_are_filled_in_and_checked),
		cmocka_unit_test(other_traffic_is_not_claimed),
		cmocka_unit_test(what_no_line_expects_fails),
		cmocka_unit_test(events_and_packets_may_overtake_each_other),
		cmocka_unit_test(a_status_is_0_unless_the_line_gives_one),
		cmocka_unit_test(a_branch_is_chosen_by_what_comes),
		cmocka_unit_test(every_wait_ends),
		cmocka_unit_test(response_is_learnt_from_the_kernels_req),
		cmocka_unit_test(response_is_the_timeout_by_which_the_kernel_resends),
		cmocka_unit_test(a_req_that_outlives_its_answer_is_caught_at_either_timeout),
		cmocka_unit_test(the_usual_timers_are_those_of_a_known_release),
		cmocka_unit_test(an_absurd_response_is_not_waited_for),
		cmocka_unit_test(a_rule_lets_a_stack_say_that_it_has_given_up),
		cmocka_unit_test(a_mistake_says_what_was_expected),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
