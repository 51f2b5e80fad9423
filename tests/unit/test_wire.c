// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* The control channel's messages. */
#include "config.h"
#include "control/key_transfer.h"
#include "control/wire.h"
#include "sim.h"
#include "unit.h"

#define OURS "\"protocol\":2,\"release\":\"" PACKAGE_VERSION "\""

static struct message message;

static int collect(const char *bytes, size_t length, void *line)
{
	text_append(line, WIRE_LINE_BYTES, "%.*s", (int)length, bytes);
	return 0;
}

static const char *written(const struct message *what)
{
	static char line[WIRE_LINE_BYTES];

	line[0] = '\0';
	assert_int_equal(wire_write(what, collect, line), 0);
	return line;
}

static bool reads(const char *line)
{
	wire_free(&message);
	assert_true(wire_read(&message, line, strlen(line)));
	return !message.unusable;
}

static void lines_are_written_as_they_were_read(void **state)
{
	static const char *const lines[] = {
		("{\"type\":\"hello\"," OURS ",\"plan\":{\"connections\":5,\"messages\":1,"
		 "\"first\":\"client\",\"window\":64,\"disconnect_window\":64,\"rounds\":1,"
		 "\"closer\":\"both\"},\"listeners\":1,\"job\":9,\"rdma_addr\":null,\"dry\":"
		 "false,\"probe\":false,\"rails\":[],\"bound\":false,\"only_infiniband\":false,"
		 "\"rails_pkey\":0,\"messages_optional\":false,\"wants_caller\":false,\"explores\":"
		 "false,"
		 "\"wants_agent\":false}"),
		("{\"type\":\"error\"," OURS ",\"text\":\"no\",\"unsupported\":true,"
		 "\"busy\":false,\"denied\":false}"),
		("{\"type\":\"open\",\"address\":\"192.0.2.1\","
		 "\"is_gid\":false,\"by_gid\":false}"),
		("{\"type\":\"ready\",\"token\":9007199254740991,\"epoch_us\":5,"
		 "\"unproved\":false,\"answers_lost\":0,\"ports\":[1,65535]}"),
		"{\"type\":\"order\",\"order\":\"expect_dreq\",\"value\":9007199254740992}",
		"{\"type\":\"settled\",\"orders\":3}",
		"{\"type\":\"stopping\",\"text\":\"why\",\"at_once\":true}",
		"{\"type\":\"finish\"}",
		"{\"type\":\"read_log\"}",
		("{\"type\":\"calls\",\"body\":{\"kind\":\"start\",\"round\":2,\"seed\":1,"
		 "\"patience_ms\":15000,\"text\":\"\\na: create_id\\na: listen\"}}"),
		("{\"type\":\"calls\",\"body\":{\"kind\":\"progress\",\"round\":2,\"steps\":3,"
		 "\"ports\":[0,40000]}}"),
		"{\"type\":\"heartbeat\"}",
	};

	for (size_t i = 0; i < COUNT_OF(lines); i++) {
		assert_true(reads(lines[i]));
		assert_string_equal(written(&message), lines[i]);
	}
}

#define REPLY_WITH_QP(list) "{\"type\":\"agent_reply\",\"with\":{},\"qp\":[" list "]}"

static void a_reply_keeps_the_attributes_that_are_known(void **state)
{
	assert_true(reads(REPLY_WITH_QP("0,null,4294967295")));
	assert_int_equal(message.reply.qp.known, 1U << QP_ERRNO | 1U << QP_RTR_MASK);
	assert_int_equal(message.reply.qp.of[QP_RTR_MASK], UINT32_MAX);
	assert_contains(written(&message), "\"qp\":[0,null,4294967295]");
	assert_false(reads("{\"type\":\"agent_reply\",\"with\":{},\"qp\":7}"));
	assert_false(reads(REPLY_WITH_QP("4294967296")));
	assert_false(reads(REPLY_WITH_QP("\"1\"")));
}

static void a_batch_cannot_be_sent_as_a_line(void **state)
{
	assert_false(reads("{\"type\":\"records\"}"));
	assert_false(reads("{\"type\":\"done\"}"));
}

static void another_protocol_is_refused_with_both_releases(void **state)
{
	assert_false(reads("{\"type\":\"knock\"}"));
	assert_true(message.other_protocol);
	assert_contains(message.error.text,
			"the client is cmstress 1.0 or 1.1 (control protocol 1), "
			"and the server is cmstress " PACKAGE_VERSION " (control protocol 2)");
	assert_false(reads("{\"type\":\"error\",\"protocol\":3,\"release\":\"3.1\"}"));
	assert_contains(message.error.text,
			"the client is cmstress " PACKAGE_VERSION " (control protocol 2), "
			"and the server is cmstress 3.1 (control protocol 3)");
	assert_false(reads("{\"type\":\"weather\"}"));
	assert_false(message.other_protocol);
}

static void a_call_past_the_limits_is_unusable(void **state)
{
	assert_true(reads(
		"{\"type\":\"agent_request\",\"op\":\"accept\",\"run\":127,\"id\":7,\"with\":{}}"));
	assert_int_equal(message.request.parameters.of[PARAMETER_SRQ], UNSET);
	assert_false(reads(
		"{\"type\":\"agent_request\",\"op\":\"accept\",\"run\":128,\"id\":0,\"with\":{}}"));
	assert_false(reads(
		"{\"type\":\"agent_request\",\"op\":\"accept\",\"run\":0,\"id\":8,\"with\":{}}"));
	assert_false(reads(
		"{\"type\":\"agent_request\",\"op\":\"system\",\"run\":0,\"id\":0,\"with\":{}}"));
}

static bool reads_challenge(int digits)
{
	char *line =
		memory_format("{\"type\":\"challenge\"," OURS ",\"value\":\"%0*d\"}", digits, 0);
	const bool usable = reads(line);

	free(line);
	return usable;
}

static void a_challenge_is_signed_whole_or_refused(void **state)
{
	const struct key key = key_make();
	struct key_text challenge, proof;

	assert_false(reads_challenge(2 * KEY_BYTES + 1));
	assert_true(reads_challenge(2 * KEY_BYTES));
	if (!key.is_set)
		skip();
	challenge = message.challenge;
	proof = key_proof(&key, &challenge);
	assert_true(key_is_proved(&key, &challenge, &proof));
	for (size_t i = 0; challenge.text[i]; i++) {
		challenge.text[i] = '1';
		assert_false(key_is_proved(&key, &challenge, &proof));
		challenge.text[i] = '0';
	}
}

static void a_plan_survives_the_control_channel(void **state)
{
	static struct message sent = { .type = MESSAGE_HELLO };

	sim_plan(&sent.hello.plan,
		 "connections=9 rate=0.3 arrivals=burst:3 hold=1500us seed=9007199254740991 "
		 "drop=req=3,drep=0.25% delay=rtu=never@33.3333%,drep=1ms abort=rep-sent=1% srq "
		 "ack-timeout=0");
	assert_true(reads(written(&sent)));
	for (const struct option_row *row = plan_options; row->name; row++)
		assert_false(plan_differs(&sent.hello.plan, &message.hello.plan, row));
	assert_int_equal(message.hello.plan.seed, sent.hello.plan.seed);
	assert_memory_equal(&sent.hello.plan.faults, &message.hello.plan.faults,
			    sizeof(struct faults));
	sent.hello.plan.ack_timeout = 40;
	assert_false(reads(written(&sent)));
	assert_contains(message.error.text, "52 days");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(lines_are_written_as_they_were_read),
		cmocka_unit_test(a_reply_keeps_the_attributes_that_are_known),
		cmocka_unit_test(a_batch_cannot_be_sent_as_a_line),
		cmocka_unit_test(another_protocol_is_refused_with_both_releases),
		cmocka_unit_test(a_call_past_the_limits_is_unusable),
		cmocka_unit_test(a_challenge_is_signed_whole_or_refused),
		cmocka_unit_test(a_plan_survives_the_control_channel),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
