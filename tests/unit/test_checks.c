// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * What is checked without being asked for: each bit of a packet, its headers, and a QP's attributes.
 * The attributes below are written out, so that they do not come from the code under test.
 */
#include "result/qp_check.h"
#include "script/dry_run.h"
#include "unit.h"

#define REQ                                                                                      \
	"< REQ qpn=0xe1a2b3 psn=0x9c4d5e responder_resources=3 initiator_depth=4 retry_count=5 " \
	"rnr_retry=6 mtu=2 ack_timeout=13 sl=1 rate=6 traffic_class=104 flow_label=0xabcde"
#define PASSIVE "listen;" REQ ";event CONNECT_REQUEST;accept data=c0ffee vendor_id=0x8192a3;> REP"
#define ACTIVE \
	"connect data=c0ffee retry_count=5;> REQ;< REP;event CONNECT_RESPONSE;establish;> RTU"

struct setting {
	enum qp_attr attr;
	uint32_t value;
};

/* What Linux gives the passive end of REQ on RoCE, before the accept. */
static const struct setting passive_attrs[] = {
	{ QP_ERRNO, 0 },
	{ QP_INIT_MASK, 0x39 },
	{ QP_RTR_MASK, 0x129181 },
	{ QP_RTS_MASK, 0x12e01 },
	{ QP_PORT, 1 },
	{ QP_AV_PORT, 1 },
	{ QP_PKEY, 0xffff },
	{ QP_PATH_MTU, 2 },
	{ QP_DEST_QPN, 0xe1a2b3 },
	{ QP_SQ_PSN, 0x9c4d5e },
	{ QP_MAX_DEST_RD_ATOMIC, 4 },
	{ QP_MAX_RD_ATOMIC, 3 },
	{ QP_ACCESS_FLAGS, 0xe },
	{ QP_MIN_RNR_TIMER, 0 },
	{ QP_TIMEOUT, 13 },
	{ QP_RETRY_CNT, 5 },
	{ QP_RNR_RETRY, 6 },
	{ QP_DLID, 0 },
	{ QP_SL, 1 },
	{ QP_STATIC_RATE, 6 },
	{ QP_IS_GLOBAL, 1 },
	{ QP_TRAFFIC_CLASS, 104 },
	{ QP_FLOW_LABEL, 0xabcde },
	{ QP_DGID, 0 },
	{ QP_DGID + 1, 0 },
	{ QP_DGID + 2, 0 },
	{ QP_DGID + 3, 1 },
};

/* What to do to the model's packets and replies on their way to the run. */
struct tampering {
	enum cm_message message;
	unsigned int skip; /* how many such packets pass untouched first */
	int bit; /* to flip, or -1 */
	struct cm_headers headers;
	struct qp_attrs at_request;
};

static char expected[256], observed[256];

static struct qp_attrs attrs_of(const struct setting *settings, size_t count)
{
	struct qp_attrs attrs = { .known = 0 };

	for (size_t i = 0; i < count; i++)
		qp_attr_set(&attrs, settings[i].attr, settings[i].value);
	return attrs;
}

static int parse(struct script *script, const char *statements, struct error *err)
{
	char copy[1024], *rest = copy;
	size_t line = 0;

	*script = (struct script){ .depth = 0 };
	text_copy(copy, sizeof(copy), statements);
	for (const char *text; (text = strsep(&rest, ";"));)
		if (script_add(script, ++line, text, err))
			return -1;
	return script_finish(script, &line, err);
}

static void deliver(struct dry_run *dry, struct tampering *how)
{
	EACH(reply, dry->agent.replies)
		if (reply->event == EVENT_CONNECT_REQUEST)
			reply->qp = how->at_request;
	EACH(mad, dry->packets) {
		const bool is_it = mad->message == how->message && !how->skip--;

		if (is_it && how->bit >= 0)
			mad->bytes[how->bit / 8] ^= (uint8_t)(0x80 >> how->bit % 8);
		script_run_receive(&dry->run, 0, mad, is_it ? &how->headers : NULL, dry->now_ns);
	}
	dry->packets.count = 0;
}

static struct cm_headers probe_answer;

static bool passes(const char *statements, struct tampering how)
{
	struct script script;
	struct dry_run *dry;
	struct error err;
	bool passed;

	assert_int_equal(parse(&script, statements, &err), 0);
	dry = dry_run_new(&script, NULL);
	dry->io.kernel_port = 1;
	dry->io.is_software = true;
	script_note_headers(&dry->io, &probe_answer, true);
	while (dry_run_step(dry))
		deliver(dry, &how);
	passed = dry->run.verdict == SCRIPT_PASSED;
	text_copy(expected, sizeof(expected), dry->run.expected);
	text_copy(observed, sizeof(observed), dry->run.observed);
	dry_run_free(dry);
	script_free(&script);
	return passed;
}

/* Flips each bit of the packet in turn, and lists the fields in which that goes unseen. */
static const char *unseen(const char *statements, enum cm_message message, unsigned int skip)
{
	static char names[512];
	struct cm_mad missed = { .message = message };

	assert_true(passes(statements, (struct tampering){ message, skip, .bit = -1 }));
	for (int bit = 0; bit < 8 * CM_MAD_BYTES; bit++)
		if (passes(statements, (struct tampering){ message, skip, .bit = bit }))
			missed.bytes[bit / 8] |= (uint8_t)(0x80 >> bit % 8);
	names[0] = '\0';
	for (enum cm_field field = 0; field < CM_FIELD_COUNT; field++) {
		if (!cm_is_number(field) || !cm_get(&missed, field))
			continue;
		text_append(names, sizeof(names), "%s%s", *names ? " " : "", cm_fields[field].name);
		cm_set(&missed, field, 0);
	}
	for (size_t i = 0; i < CM_MAD_BYTES; i++)
		if (missed.bytes[i])
			text_append(names, sizeof(names), " byte %zu", i);
	return names;
}

static void only_the_kernels_own_choices_are_free(void **state)
{
	assert_string_equal(unseen(PASSIVE, CM_REP, 0), "local_id psn");
	assert_string_equal(unseen(ACTIVE, CM_RTU, 0), "");
	assert_string_equal(
		unseen(ACTIVE ";< DREQ;event DISCONNECTED;disconnect;> DREP", CM_DREP, 0), "");
	assert_string_equal(unseen(ACTIVE ";disconnect;> DREQ", CM_DREQ, 0), "tid");
	assert_string_equal(unseen("listen;< REQ;event CONNECT_REQUEST;< REQ;> MRA", CM_MRA, 0),
			    "local_id service_timeout");
	assert_string_equal(unseen("< REQ;> REJ reason=8", CM_REJ, 0), "");
	assert_string_equal(
		unseen("listen;< REQ;event CONNECT_REQUEST;reject data=c0ffee;> REJ", CM_REJ, 0),
		"local_id");
	assert_string_equal(unseen("listen port_space=udp;< SIDR_REQ;event CONNECT_REQUEST;"
				   "accept data=c0ffee;> SIDR_REP",
				   CM_SIDR_REP, 0),
			    "");
}

static void a_resend_is_the_same_in_every_bit(void **state)
{
	assert_string_equal(unseen("connect;> REQ;> REQ after=response+512ms", CM_REQ, 1), "");
	assert_string_equal(unseen(PASSIVE ";> REP after=response", CM_REP, 1), "");
}

static void any_turns_one_check_off(void **state)
{
	const struct tampering reserved = { CM_REP, .bit = 8 * 51 + 7 };
	const struct tampering padding = { CM_REP, .bit = 8 * 255 };

	assert_false(passes(PASSIVE, reserved));
	assert_string_equal(observed, "REP with reserved[51]=0x1");
	assert_true(passes(PASSIVE " reserved=any", reserved));
	assert_false(passes(PASSIVE " reserved=any", padding));
	assert_true(passes(PASSIVE " data=any", padding));
}

static bool passes_with_header(const char *statements, enum cm_header header, uint64_t value)
{
	struct tampering how = { CM_REP, .bit = -1 };

	cm_header_set(&how.headers, header, value);
	qp_attr_set(&how.at_request, QP_HOP_LIMIT, 64);
	return passes(statements, how);
}

static void a_reply_takes_the_path_of_its_id(void **state)
{
	static const struct {
		enum cm_header header;
		uint32_t right, wrong;
	} cases[] = {
		{ CM_LRH_SL, 1, 0 },
		{ CM_GRH_TRAFFIC_CLASS, 104 | 3, 0 },
		{ CM_GRH_HOP_LIMIT, 60, 1 },
		{ CM_GRH_HOP_LIMIT, 64, 65 },
		{ CM_BTH_PKEY, 0x7fff, 0x8001 },
		{ CM_DETH_Q_KEY, 0x80010000, 0 },
		{ CM_DETH_QPN, 1, 2 },
	};

	/* Behind a router that re-marks packets, only a header that is named can be judged. */
	cm_header_set(&probe_answer, CM_GRH_TRAFFIC_CLASS, 0);
	cm_header_set(&probe_answer, CM_GRH_HOP_LIMIT, 63);
	assert_true(passes_with_header(PASSIVE, CM_GRH_TRAFFIC_CLASS, 0));
	assert_true(passes_with_header(PASSIVE, CM_GRH_HOP_LIMIT, 1));
	assert_false(passes_with_header(PASSIVE " grh_traffic_class=104", CM_GRH_TRAFFIC_CLASS, 0));
	cm_header_set(&probe_answer, CM_GRH_TRAFFIC_CLASS, 104);
	cm_header_set(&probe_answer, CM_GRH_HOP_LIMIT, 64);
	for (size_t i = 0; i < COUNT_OF(cases); i++) {
		assert_true(passes_with_header(PASSIVE, cases[i].header, cases[i].right));
		assert_false(passes_with_header(PASSIVE, cases[i].header, cases[i].wrong));
		assert_non_null(strstr(observed, cm_header_rows[cases[i].header].name));
	}
	assert_true(passes_with_header(PASSIVE " lrh_sl=any", CM_LRH_SL, 0));
	assert_true(passes_with_header(PASSIVE " lrh_sl=0", CM_LRH_SL, 0));
	assert_false(passes_with_header(PASSIVE " grh_hop_limit=64", CM_GRH_HOP_LIMIT, 63));
}

/* The run has sent a REQ with these service levels, has had @answer, and then missed something. */
static uint64_t silent_sl(uint64_t carried_on, uint64_t named, enum script_entry_kind answer,
			  bool is_emulated)
{
	const struct script_io io = { .path.infiniband = true, .is_software = is_emulated };
	struct script_entry entries[] = { { .kind = ENTRY_SENT, .mad.message = CM_REQ },
					  { .kind = answer, .mad.message = CM_REP } };
	struct script script;
	struct script_run run = { .script = &script, .io = &io, .verdict = SCRIPT_MISSING };
	struct error err;
	uint64_t sl;

	assert_int_equal(parse(&script, PASSIVE, &err), 0);
	cm_header_set(&entries->headers, CM_LRH_SL, carried_on);
	cm_set(&entries->mad, CM_SL, named);
	run.entries.items = entries;
	run.entries.count = COUNT_OF(entries);
	sl = script_run_silent_sl(&run);
	script_free(&script);
	return sl;
}

static void silence_on_another_sl_may_be_the_fabrics(void **state)
{
	assert_int_equal(silent_sl(2, 1, ENTRY_CALL, false), 2);
	assert_int_equal(silent_sl(0, 1, ENTRY_EVENT, false), 1);
	assert_int_equal(silent_sl(2, 0, ENTRY_EVENT, false), 0);
	assert_int_equal(silent_sl(2, 1, ENTRY_HEARD, false), 0);
	assert_int_equal(silent_sl(0, 0, ENTRY_CALL, false), 0);
	assert_int_equal(silent_sl(2, 1, ENTRY_CALL, true), 0);
}

static void bad_headers_and_ece_are_refused(void **state)
{
	static const char *const cases[][2] = {
		{ "< REQ deth_q_key=1", "cannot be set" },
		{ "< REQ lrh_sl=16", "from 0 to 15" },
		{ "< REQ grh_hop_limit=0", "from 1 to 255" },
		{ "< REQ lrh_sl=any", "one number" },
		{ "< REQ lrh_sl=1 lrh_sl=1", "only once" },
		{ "< REQ;> REJ reserved=0", "reserved=any" },
		{ "connect ece_options=1;> REQ", "vendor_id" },
	};
	struct script script;
	struct error err;

	for (size_t i = 0; i < COUNT_OF(cases); i++) {
		assert_int_equal(parse(&script, cases[i][0], &err), -1);
		assert_non_null(strstr(err.text, cases[i][1]));
		script_free(&script);
	}
}

static void each_qp_attribute_is_held_against_the_req(void **state)
{
	struct tampering how = { CM_REP, .bit = -1,
				 .at_request = attrs_of(passive_attrs, COUNT_OF(passive_attrs)) };

	assert_true(passes(PASSIVE, how));
	for (size_t i = 0; i < COUNT_OF(passive_attrs); i++) {
		how.at_request.of[passive_attrs[i].attr] ^= 1;
		assert_false(passes(PASSIVE, how));
		how.at_request.of[passive_attrs[i].attr] ^= 1;
	}
	how.at_request.of[QP_RNR_RETRY] = 5;
	assert_false(passes(PASSIVE, how));
	assert_string_equal(expected, "CONNECT_REQUEST, and rnr_retry=6 from rdma_init_qp_attr()");
	assert_string_equal(observed, "CONNECT_REQUEST, and rnr_retry=5");
}

/* The active end that goes with passive_attrs[]: all that differs from those. */
static const struct setting active_attrs[] = {
	{ QP_DEST_QPN, 0x11 },	      { QP_SQ_PSN, 0x123456 }, { QP_RQ_PSN, 0x9c4d5e },
	{ QP_MAX_DEST_RD_ATOMIC, 3 }, { QP_MAX_RD_ATOMIC, 2 }, { QP_TIMEOUT, 15 },
};

static struct conn_result healthy_conn(struct plan *plan)
{
	struct conn_result conn = { .number = 7 };

	plan_init(plan);
	plan->responder_resources = 3;
	plan->initiator_depth = 4;
	plan->retry_count = 5;
	plan->rnr_retry = 6;
	plan->tos = 104;
	for (enum role role = 0; role < ROLE_COUNT; role++) {
		struct qp_attrs *attrs = &conn.end[role].qp_attrs;

		*attrs = attrs_of(passive_attrs, COUNT_OF(passive_attrs));
		qp_attr_set(attrs, QP_RQ_PSN, 0x123456);
		qp_attr_set(attrs, QP_ID_PORT, 1);
		qp_attr_set(attrs, QP_SLID, 0);
		qp_attr_set_gid(attrs, QP_SGID, (uint8_t[CM_GID_BYTES]){ [15] = 1 });
		qp_attr_set(attrs, QP_PACKET_LIFETIME, 12);
		qp_attr_set(attrs, QP_DEVICE_ACK_DELAY, role == ROLE_SERVER ? 15 : 0);
		qp_attr_set(attrs, QP_DEVICE_RESPONDER_RESOURCES, role == ROLE_SERVER ? 2 : 16);
		qp_attr_set(attrs, QP_DEVICE_INITIATOR_DEPTH, 16);
		conn.end[role].record.qpn = role == ROLE_SERVER ? 0x11 : 0xe1a2b3;
	}
	for (size_t i = 0; i < COUNT_OF(active_attrs); i++)
		qp_attr_set(&conn.end[ROLE_CLIENT].qp_attrs, active_attrs[i].attr,
			    active_attrs[i].value);
	return conn;
}

static void a_run_holds_each_end_against_the_plan_and_the_other(void **state)
{
	struct qp_checks checks = { 0 };
	struct plan plan;
	struct conn_result conn = healthy_conn(&plan);
	uint64_t spoilt = 0;

	qp_checks_add(&checks, &conn, &plan, false);
	assert_string_equal(checks.first_wrong, "");
	for (enum role role = 0; role < ROLE_COUNT; role++) {
		/* An end whose call failed has no sample, so the first row is left out. */
		for (size_t i = 1; i < COUNT_OF(passive_attrs); i++) {
			conn.end[role].qp_attrs.of[passive_attrs[i].attr] ^= 1;
			qp_checks_add(&checks, &conn, &plan, false);
			assert_int_equal(checks.wrong, ++spoilt);
			conn.end[role].qp_attrs.of[passive_attrs[i].attr] ^= 1;
		}
	}
	assert_non_null(strstr(checks.first_wrong,
			       "attempt 7 the client's CM gave attr_mask(INIT)=0x38, where"));
	conn.end[ROLE_SERVER].qp_attrs.known = 0;
	qp_checks_add(&checks, &conn, &plan, false);
	conn.end[ROLE_CLIENT].qp_attrs.known = 0;
	qp_checks_add(&checks, &conn, &plan, false);
	assert_int_equal(checks.wrong, spoilt);
	assert_int_equal(checks.checked, spoilt + 2);
	assert_int_equal(checks.at_both_ends, spoilt + 1);
}

static void a_disturbance_excuses_only_the_path(void **state)
{
	struct qp_checks checks = { 0 };
	struct plan plan;
	struct conn_result conn = healthy_conn(&plan);
	struct qp_attrs *server = &conn.end[ROLE_SERVER].qp_attrs;

	server->of[QP_PATH_MTU] ^= 1;
	server->of[QP_DGID] ^= 1;
	qp_checks_add(&checks, &conn, &plan, true);
	assert_int_equal(checks.wrong, 0);
	server->of[QP_RETRY_CNT] ^= 1;
	qp_checks_add(&checks, &conn, &plan, true);
	assert_int_equal(checks.wrong, 1);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(only_the_kernels_own_choices_are_free),
		cmocka_unit_test(a_resend_is_the_same_in_every_bit),
		cmocka_unit_test(any_turns_one_check_off),
		cmocka_unit_test(a_reply_takes_the_path_of_its_id),
		cmocka_unit_test(silence_on_another_sl_may_be_the_fabrics),
		cmocka_unit_test(a_disturbance_excuses_only_the_path),
		cmocka_unit_test(bad_headers_and_ece_are_refused),
		cmocka_unit_test(each_qp_attribute_is_held_against_the_req),
		cmocka_unit_test(a_run_holds_each_end_against_the_plan_and_the_other),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
