// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Control protocol 1. The lines here are as released, so they must always read the same. */
#include "control/wire.h"
#include "sim.h"
#include "unit.h"

#define UNTRACED "3,70,3,1028,7,6,1,0,4294967186,17,1,2,4096,512,1,2,3,4,5,6,7,8,9,10,11,12,13,14"
#define TRACED                                                                   \
	"3,70,131,0,0,0,0,0,0,17,1,2,4096,512,1,2,3,4,5,6,7,8,9,10,11,12,13,14," \
	"3,15,20,21,22,23,2,14,30,31,32,33,6,5,1"
#define RECORDS(list)                                                                           \
	"{\"type\":\"records\",\"list\":[[" list "]],\"handshakes_resent\":4,\"dreqs_resent\":" \
	"null}"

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

static void released_lines_are_written_as_they_were_read(void **state)
{
	static const char *const lines[] = {
		RECORDS(UNTRACED),
		RECORDS(TRACED),
		"{\"type\":\"hello\",\"protocol\":1,\"plan\":{\"connections\":5,\"messages\":1,"
		"\"first\":\"client\",\"window\":64,\"disconnect_window\":64,\"rounds\":1,"
		"\"closer\":\"both\"},\"listeners\":1,\"job\":9,\"rdma_addr\":null,\"dry\":false}",
		"{\"type\":\"error\",\"protocol\":1,\"text\":\"no\",\"unsupported\":true}",
		"{\"type\":\"open\",\"address\":\"192.0.2.1\"}",
		"{\"type\":\"ready\",\"token\":9007199254740991,\"ports\":[1,65535]}",
		"{\"type\":\"order\",\"order\":\"expect_dreq\",\"value\":9007199254740992}",
		"{\"type\":\"settled\",\"orders\":3}",
		"{\"type\":\"done\",\"list\":[[0,7],[1,8]]}",
		"{\"type\":\"stopping\",\"text\":\"why\",\"at_once\":true}",
		"{\"type\":\"finish\"}",
		"{\"type\":\"heartbeat\"}",
	};

	for (size_t i = 0; i < COUNT_OF(lines); i++) {
		assert_true(reads(lines[i]));
		assert_string_equal(written(&message), lines[i]);
	}
}

static void a_packed_record_holds_the_same(void **state)
{
	char packed[256];

	assert_true(reads(RECORDS(UNTRACED)));
	message.batch.packed = true;
	text_copy(packed, sizeof(packed), written(&message));
	assert_non_null(strstr(packed, "\"list\":[\""));
	assert_true(reads(packed));
	assert_string_equal(written(&message), RECORDS(UNTRACED));
	assert_true(reads("{\"type\":\"records\",\"list\":[\">c=\"]}"));
	assert_int_equal(message.batch.records.items->half.slot, 3);
	assert_int_equal(message.batch.records.items->half.attempt, 70);
	assert_false(reads("{\"type\":\"records\",\"list\":[\">c\"]}"));
	assert_false(reads("{\"type\":\"records\",\"list\":[\">0;\"]}"));
	assert_false(reads("{\"type\":\"records\",\"list\":[\">cccccccccccc;\"]}"));
}

static void what_an_engine_counted_follows_by_key(void **state)
{
	static const char line[] =
		RECORDS("3,70,513,0,0,0,0,0,0,17,0,0,4096,512,1,2,3,4,5,6,7,8,9,10,11,12,13,14,"
			"{\"counted\":[1,0,2,3,0,0,20,21,2,1,1]}");

	assert_true(reads(line));
	assert_int_equal(message.batch.records.items->heard.dreq.count, 3);
	assert_int_equal(message.batch.records.items->traced.stateless, 1);
	assert_string_equal(written(&message), line);
	assert_true(reads(RECORDS("3,70,513")));
	assert_false(half_is_exact(&message.batch.records.items->half));
}

static void a_call_past_the_limits_is_unusable(void **state)
{
	assert_true(
		reads("{\"type\":\"call\",\"verb\":\"accept\",\"talk\":127,\"id\":7,\"with\":{}}"));
	assert_int_equal(message.call.parameters.of[PARAMETER_SRQ], UNSET);
	assert_false(
		reads("{\"type\":\"call\",\"verb\":\"accept\",\"talk\":128,\"id\":0,\"with\":{}}"));
	assert_false(
		reads("{\"type\":\"call\",\"verb\":\"accept\",\"talk\":0,\"id\":8,\"with\":{}}"));
	assert_false(
		reads("{\"type\":\"call\",\"verb\":\"system\",\"talk\":0,\"id\":0,\"with\":{}}"));
}

static void a_record_keeps_its_places(void **state)
{
	static const enum mark marks[] = { MARK_DUE,	 MARK_START,	    MARK_ADDR,
					   MARK_ROUTE,	 MARK_QP,	    MARK_SENT,
					   MARK_REPLY,	 MARK_ESTABLISHED,  MARK_DATA,
					   MARK_CLOSE,	 MARK_DISCONNECTED, MARK_TIMEWAIT,
					   MARK_DESTROY, MARK_END };
	const struct traced *traced;
	const struct half *half;

	assert_true(reads(RECORDS(UNTRACED)));
	half = &message.batch.records.items->half;
	assert_true(half->slot == 3 && half->attempt == 70 && half->status == -110);
	assert_true(half->flags == (HALF_PRESENT | HALF_CLOSER) && half->verified == 2);
	assert_true(half->outcome == OUTCOME_DREQ_TIMEOUT && half->phase == PHASE_DISCONNECT);
	assert_int_equal(half->faults, 1U << (FAULT_DELAY + DELAY_DREP) | 1U << FAULT_REJECT);
	for (size_t i = 0; i < COUNT_OF(marks); i++)
		assert_int_equal(half->at_ns[marks[i]], (i + 1) * US);
	assert_true(reads(RECORDS(TRACED)));
	traced = &message.batch.records.items->traced;
	assert_true(traced->handshake.count == 3 && traced->handshake.limit == 15);
	assert_true(traced->dreq.count == 2 && traced->dreq.most_gap_ns == 33 * US);
	assert_true(traced->dreq_repeats == 6 && traced->from_timewait == 5 &&
		    traced->stateless == 1);
	assert_false(reads(RECORDS("3,70,3,0,16")));
	assert_false(reads(RECORDS("3")));
}

static void what_a_later_version_adds_is_passed_over(void **state)
{
	assert_true(reads(RECORDS(TRACED ",{\"mra_us\":5}")));
	assert_string_equal(written(&message), RECORDS(TRACED));
	assert_true(reads(RECORDS(UNTRACED ",{\"mra_us\":5}")));
	assert_string_equal(written(&message), RECORDS(UNTRACED));
	assert_true(reads("{\"type\":\"settled\",\"orders\":3,\"mood\":[]}") &&
		    message.orders == 3);
	assert_true(reads("{\"type\":\"weather\"}") && message.type == MESSAGE_UNKNOWN);
}

static void what_an_earlier_version_lacks_is_not_measured(void **state)
{
	assert_true(reads("{\"type\":\"summary\",\"facts\":{\"cqs\":2,\"has_counters\":true,"
			  "\"change\":{\"rx_msgs\":{\"drep\":4}}}}"));
	assert_true(message.summary.cqs == 2 && message.summary.cpu_us == UNSET);
	assert_true(message.summary.change.known && message.summary.leaked[RESOURCE_QP] == UNSET);
	assert_int_equal(message.summary.change.of[COUNTER_RX_MSGS][CM_DREP], 4);
	assert_true(reads("{\"type\":\"records\",\"list\":[[" UNTRACED "]]}"));
	assert_true(message.batch.records.count == 1 && message.resent.handshake == UNSET &&
		    message.resent.dreq == UNSET);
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
		cmocka_unit_test(released_lines_are_written_as_they_were_read),
		cmocka_unit_test(a_record_keeps_its_places),
		cmocka_unit_test(a_packed_record_holds_the_same),
		cmocka_unit_test(what_an_engine_counted_follows_by_key),
		cmocka_unit_test(a_call_past_the_limits_is_unusable),
		cmocka_unit_test(what_a_later_version_adds_is_passed_over),
		cmocka_unit_test(what_an_earlier_version_lacks_is_not_measured),
		cmocka_unit_test(a_plan_survives_the_control_channel),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
