// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Call scenarios: their language, the order of events, and the rounds that exploring makes. */
#include <stdlib.h>

#include "calls/history.h"
#include "unit.h"
#include "verify/call_scenario.h"
#include "verify/explore/call_draft.h"
#include "verify/load.h"

#define ROUNDS 1500

static struct call_program parse(const char *text)
{
	struct call_program program = { .name_count = 0 };
	unsigned int line;
	struct error err;

	if (call_program_parse(&program, text, &line, &err))
		fail_msg("line %u: %s\n%s", line, err.text, text);
	return program;
}

static void statements_are_read(void **state)
{
	struct call_program program =
		parse("on roce\n\nL: RDMA_create_id AT=server via=kernel ps=udp\n"
		      "l : event connect-request id=b status=-ETIMEDOUT data=c0:ff\n"
		      "repeat 3\nrace\nb: maybe accept qpn=0x10\nwith\nl: listen fails "
		      "errno=einval\nend\nend");
	const struct call *calls = program.calls.items;

	assert_int_equal(program.transports, 1 << TRANSPORT_ROCE);
	assert_int_equal(program.name_count, 2);
	assert_int_equal(program.names[1].end, ROLE_SERVER);
	assert_int_equal(program.names[1].via, VIA_KERNEL);
	assert_int_equal(calls[1].line, 4);
	assert_int_equal(calls[1].event, ON_CONNECT_REQUEST);
	assert_string_equal(call_describe_value(&calls[1].values, ARG_STATUS).text,
			    "status=-ETIMEDOUT");
	assert_string_equal(call_describe_value(&calls[1].values, ARG_DATA).text, "data=c0ff");
	assert_ptr_equal(call_after(&calls[2]), calls + program.calls.count);
	assert_ptr_equal(call_after(&calls[3]), calls + program.calls.count - 1);
	assert_int_equal(calls[4].expectation, MAY_FAIL);
	assert_int_equal(calls[6].expectation, MUST_FAIL);
	assert_int_equal(call_ends(&program, &calls[2]), 1 << ROLE_SERVER);
	call_program_free(&program);
}

static void repeats_are_walked_and_a_race_is_one_step(void **state)
{
	static const unsigned int lines[] = { 1, 4, 4, 6, 4, 4, 6, 14 };
	struct call_program program =
		parse("a: create_id\nrepeat 2\nrepeat 2\na: listen\nend\n"
		      "race\nrepeat 3\na: notify\nend\nwith\na: accept\nend\nend\na: reject");
	struct call_cursor cursor = { .next = program.calls.items,
				      .end = program.calls.items + program.calls.count };

	for (size_t i = 0; i < COUNT_OF(lines); i++)
		assert_int_equal(call_cursor_next(&cursor)->line, lines[i]);
	assert_null(call_cursor_next(&cursor));
	call_program_free(&program);
}

static void mistakes_name_their_line_and_cause(void **state)
{
	static const struct {
		const char *text, *says;
		unsigned int line;
	} cases[] = {
		{ "b: listen", "create_id, a create_ep or an id= for 'b'", 2 },
		{ "listen", "as in 'a: listen'", 2 },
		{ "a: lisen", "the nearest is 'listen'", 2 },
		{ "a: bind_addr port=13", "from 0 to 12", 2 },
		{ "a: bind_addr address=10.0.0.1", "own, any", 2 },
		{ "a: bind_addr port=1 port=2", "only one port=", 2 },
		{ "a: resolve_addr", "expected to=", 2 },
		{ "a: resolve_addr to=node7", "'node7'", 2 },
		{ "a: listen form=ip", "via=kernel", 2 },
		{ "a: query", "via=kernel", 2 },
		{ "a: listen errno=EINVAL", "'fails'", 2 },
		{ "a: maybe event ESTABLISHED status=0", "no result values", 2 },
		{ "a: event ESTABLISHED id=b", "CONNECT_REQUEST", 2 },
		{ "a: wait 5", "such as 20ms", 2 },
		{ "a: create_id at=server", "keep the at=", 2 },
		{ "server: create_id", "other than client", 2 },
		{ "race\na: listen\nend", "from 2 to 8 branches", 4 },
		{ "race\nwith", "a statement before 'with'", 3 },
		{ "race\nrace", "no race inside", 3 },
		{ "b: create_id at=server\nrace\na: listen\nb: listen", "one thread", 5 },
		{ "repeat 2\na: listen", "an 'end'", 2 },
		{ "repeat 10000\nrepeat 11\na: listen", "written out", 4 },
		{ "end", "'race' or 'repeat'", 2 },
	};

	for (size_t i = 0; i < COUNT_OF(cases); i++) {
		struct call_program program = { .name_count = 0 };
		char *text = memory_format("a: create_id\n%s", cases[i].text);
		unsigned int line;
		struct error err;

		assert_int_equal(call_program_parse(&program, text, &line, &err), -1);
		assert_contains(err.text, cases[i].says);
		assert_int_equal(line, cases[i].line);
		call_program_free(&program);
		free(text);
	}
}

static void results_are_compared(void **state)
{
	struct call_program program = parse("a: create_id\na: event ESTABLISHED qpn=3 data=c0");
	const struct call *call = &program.calls.items[1];
	struct call_values seen = { .known = 0 };

	assert_int_equal(call_first_difference(call, &seen), ARG_QPN);
	call_set(&seen, ARG_QPN, 3);
	call_set_data(&seen, "\xc0\0\0", 3);
	assert_int_equal(call_first_difference(call, &seen), ARG_COUNT);
	call_set_data(&seen, "\xc0\0\1", 3);
	assert_int_equal(call_first_difference(call, &seen), ARG_DATA);
	call_program_free(&program);
}

/* Plays the lines after the first, and returns what is said of the last. */
static const char *play(const char *lines)
{
	char *text = memory_format("a: create_id\n%s", lines);
	struct call_program program = parse(text);
	struct id_history history = { .is_datagram = false };
	const char *said = NULL;

	EACH(call, program.calls) {
		assert_null(said);
		if (call->op == CALL_EVENT)
			said = history_take(&history, call->event);
		else if (call->expectation == MAY_FAIL && history_meets_known_fault(&history, call))
			said = "left out";
		else
			history_begin(&history, call);
		if (call->op != CALL_EVENT && !said)
			history_end(&history, call, call->expectation == MUST_FAIL);
	}
	call_program_free(&program);
	free(text);
	return said ? said : "fine";
}

static void impossible_events_are_seen(void **state)
{
	assert_contains(play("a: event ADDR_RESOLVED"), "no call");
	assert_contains(play("a: resolve_addr to=server fails\na: event ADDR_ERROR"), "no call");
	assert_contains(
		play("a: resolve_addr to=server\na: event ADDR_ERROR\na: event ADDR_RESOLVED"),
		"no call");
	assert_contains(play("a: accept\na: event ESTABLISHED\na: event ESTABLISHED"), "twice");
	assert_contains(play("a: accept\na: event DISCONNECTED\na: event ESTABLISHED"),
			"had ended");
	assert_contains(play("a: listen\na: event DEVICE_REMOVAL\na: event CONNECT_REQUEST"),
			"after DEVICE_REMOVAL");
	assert_contains(play("a: set_option option=path\na: event ROUTE_RESOLVED"), "fine");
	assert_contains(play("a: accept\na: event DISCONNECTED\na: event TIMEWAIT_EXIT"), "fine");
}

static void known_faults_are_stepped_round(void **state)
{
	assert_contains(play("a: connect\na: maybe reject"), "left out");
	assert_contains(play("a: accept\na: maybe accept"), "left out");
	assert_contains(play("a: connect\na: event CONNECT_RESPONSE\na: maybe reject"), "fine");
	assert_contains(play("a: connect\na: reject"), "fine");
	assert_contains(play("a: accept\na: event ESTABLISHED\na: maybe notify type=path-mig"),
			"left out");
	assert_contains(play("a: connect\na: maybe notify type=path-mig"), "left out");
	assert_contains(play("a: accept\na: event DISCONNECTED\na: maybe notify type=path-mig"),
			"fine");
	assert_contains(play("a: maybe notify type=path-mig"), "fine");
	assert_contains(play("a: listen\na: maybe migrate_id channel=2"), "left out");
	assert_contains(play("a: resolve_route\na: maybe resolve_addr to=server address=unscoped"),
			"left out");
	assert_contains(
		play("a: resolve_addr to=server family=ipv6 address=loopback\na: maybe connect"),
		"left out");
	assert_contains(
		play("a: resolve_addr to=server family=ipv4 address=loopback\na: maybe connect"),
		"fine");
	assert_contains(play("a: migrate_id channel=2\na: maybe listen"), "fine");
	assert_contains(play("a: join_multicast\na: maybe join_multicast"), "left out");
	assert_contains(play("a: join_multicast\na: maybe join_multicast group=2"), "fine");
	assert_contains(play("a: join_multicast\na: leave_multicast\na: maybe join_multicast"),
			"fine");
	assert_contains(play("a: join_multicast\na: maybe resolve_addr to=client address=unscoped"),
			"left out");
	assert_contains(play("a: join_multicast\na: maybe resolve_addr to=client"), "fine");
	assert_contains(play("a: resolve_addr to=client address=unscoped\na: maybe join_multicast"),
			"left out");
	assert_contains(play("a: join_multicast fails\na: maybe join_multicast"), "fine");
}

/* A default server runs these for anyone, so they must only answer, and in the usual way. */
static void built_in_scenarios_leave_the_server_passive(void **state)
{
	scenario_list scenarios = { 0 };
	struct error err;

	assert_int_equal(scenarios_load(&scenarios, NULL, 0, SCENARIO_CALLS, &err), 0);
	assert_true(scenarios.count > 20);
	for (size_t i = 0; i < scenarios.count; i++) {
		struct call_program program = parse(scenarios.items[i]->calls->text);
		struct id_history histories[CALL_MOST_NAMES] = { { .is_request = false } };

		assert_true(scenarios_have_calls(scenarios.items[i]->calls->text));
		EACH(call, program.calls) {
			if (call->op >= CALL_RACE || program.names[call->name].end != ROLE_SERVER)
				continue;
			assert_true(call->op != CALL_RESOLVE_ADDR && call->op != CALL_CONNECT &&
				    call->op != CALL_JOIN_MULTICAST && call->op != CALL_NOTIFY);
			assert_false(call->op == CALL_CREATE_EP && call_has(&call->values, ARG_TO));
			assert_false(call_has(&call->values, ARG_FORM));
			assert_false(history_meets_known_fault(&histories[call->name], call));
			if (call->op == CALL_EVENT) {
				history_take(&histories[call->name], call->event);
				continue;
			}
			if (call->op == CALL_CREATE_ID)
				histories[call->name] = (struct id_history){ .is_request = false };
			history_begin(&histories[call->name], call);
			history_end(&histories[call->name], call, call->expectation == MUST_FAIL);
		}
		call_program_free(&program);
	}
	assert_false(scenarios_have_calls("a: create_id"));
	scenarios_free(&scenarios);
}

static void generate(struct call_dice dice, bool seen[CALL_OP_COUNT])
{
	call_draft draft = { 0 };

	for (int round = 0; round < ROUNDS; round++) {
		struct call_program program;
		char *text;

		draft_generate(&draft, &dice, true);
		text = draft_text(&draft, false);
		program = parse(text);
		EACH(call, program.calls)
			seen[call->op] = true;
		call_program_free(&program);
		free(text);
	}
	free(draft.items);
}

static void every_round_parses_and_every_call_is_made(void **state)
{
	bool seen[CALL_OP_COUNT] = {
		[CALL_QUERY_QP] = true, [CALL_MEMBERSHIP] = true, [CALL_SILENCE] = true
	};

	for (enum transport transport = 0; transport <= TRANSPORT_IWARP; transport++) {
		generate((struct call_dice){ transport, transport, { true, true, true, true }, 4 },
			 seen);
		generate((struct call_dice){ 9, transport, { [HOST_IPV4] = true }, 0 }, seen);
	}
	generate((struct call_dice){ 9, TRANSPORT_INFINIBAND, { [HOST_GID] = true }, 1 }, seen);
	for (enum call_op op = 0; op < CALL_OP_COUNT; op++)
		if (!seen[op])
			fail_msg("no round has %s", call_kinds[op].name);
}

/* Counts the rounds whose correct sequence has a QP, by whether another id has one too. */
static void count_judged_qps(enum transport transport, unsigned int *alone, unsigned int *beside)
{
	struct call_dice dice = { 5, transport, { [HOST_IPV4] = true }, 4 };
	call_draft draft = { 0 };

	*alone = *beside = 0;
	for (int round = 0; round < ROUNDS; round++) {
		bool judged = false, other = false;

		draft_generate(&draft, &dice, true);
		EACH(line, draft)
			if (strstr(line->text, "create_qp") || strstr(line->text, "create_ep"))
				*(line->is_judged ? &judged : &other) = true;
		*alone += judged && !other;
		*beside += judged && other;
	}
	free(draft.items);
}

static void a_correct_sequence_cannot_inherit_a_qp_number(void **state)
{
	unsigned int alone, beside;

	count_judged_qps(TRANSPORT_ROCE, &alone, &beside);
	assert_true(alone > 0);
	assert_int_equal(beside, 0);
	count_judged_qps(TRANSPORT_INFINIBAND, &alone, &beside);
	assert_true(alone > 0);
	assert_int_equal(beside, 0);
	/* iWARP has no stale connections. */
	count_judged_qps(TRANSPORT_IWARP, &alone, &beside);
	assert_true(beside > 0);
}

/* The fault is a listen on the IPv6 id, after its bind. */
static bool has_the_fault(void *context, const call_draft *candidate)
{
	char *text = draft_text(candidate, false);
	const char *bind = strstr(text, "b: maybe bind_addr");
	const bool has = bind && strstr(bind, "family=ipv6") && strstr(bind, "b: maybe listen");

	free(text);
	return has;
}

static void a_finding_shrinks_to_its_cause(void **state)
{
	static const char *const lines[] = {
		"a: maybe create_id",
		"repeat 9",
		"b: maybe create_id ps=udp",
		"b: maybe bind_addr family=ipv6 port=2",
		"a: maybe listen",
		"race",
		"b: maybe listen backlog=1",
		"with",
		"a: maybe destroy_id",
		"b: maybe notify",
		"end",
		"end",
	};
	call_draft draft = { 0 };
	char *text;

	draft_add(&draft, true, "j: create_id");
	for (size_t i = 0; i < COUNT_OF(lines); i++)
		draft_add(&draft, false, "%s", lines[i]);
	draft_add(&draft, true, "j: listen");
	draft_shrink(&draft, has_the_fault, NULL);
	text = draft_text(&draft, true);
	assert_string_equal(
		text, "b: maybe create_id\nb: maybe bind_addr family=ipv6\nb: maybe listen\n");
	free(text);
	free(draft.items);
}

static bool keeps_the_event(void *context, const call_draft *candidate)
{
	EACH(line, *candidate)
		if (strstr(line->text, "event"))
			return true;
	return false;
}

/* Without its resolve_addr, the sequence would fail on a sound kernel too. */
static void a_correct_sequence_is_never_taken_apart(void **state)
{
	call_draft draft = { 0 };

	draft_add(&draft, false, "a: maybe create_id");
	draft_add(&draft, true, "j: create_id");
	draft_add(&draft, true, "j: resolve_addr to=server port=7");
	draft_add(&draft, true, "j: event ADDR_RESOLVED");
	draft_shrink(&draft, keeps_the_event, NULL);
	assert_int_equal(draft.count, 3);
	assert_string_equal(draft.items[1].text, "j: resolve_addr to=server port=7");
	free(draft.items);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(statements_are_read),
		cmocka_unit_test(repeats_are_walked_and_a_race_is_one_step),
		cmocka_unit_test(mistakes_name_their_line_and_cause),
		cmocka_unit_test(results_are_compared),
		cmocka_unit_test(impossible_events_are_seen),
		cmocka_unit_test(known_faults_are_stepped_round),
		cmocka_unit_test(built_in_scenarios_leave_the_server_passive),
		cmocka_unit_test(every_round_parses_and_every_call_is_made),
		cmocka_unit_test(a_correct_sequence_cannot_inherit_a_qp_number),
		cmocka_unit_test(a_finding_shrinks_to_its_cause),
		cmocka_unit_test(a_correct_sequence_is_never_taken_apart),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
