// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* CM messages and their frames. The bytes here were seen on a wire, or taken by a kernel. */
#include <fcntl.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/units.h"
#include "cm/compose.h"
#include "engine/mad/frame.h"
#include "engine/mad/sa.h"
#include "os/capture_file.h"
#include "unit.h"

static const struct cm_path path = {
	.local_gid = { [10] = 0xff, 0xff, 192, 0, 2, 1 },
	.remote_gid = { [10] = 0xff, 0xff, 192, 0, 2, 2 },
	.local_ip = { [10] = 0xff, 0xff, 192, 0, 2, 1 },
	.remote_ip = { [10] = 0xff, 0xff, 192, 0, 2, 2 },
	.local_lid = 0xffff,
	.remote_lid = 0xffff,
	.pkey = 0xffff,
	.mtu = 3,
	.hop_limit = 64,
	.packet_lifetime = 16,
};

static void assert_bytes(const uint8_t *bytes, size_t at, const char *hex)
{
	struct blob wanted;

	assert_true(units_read_hex(hex, &wanted));
	assert_memory_equal(bytes + at, wanted.bytes, wanted.length);
}

static void a_req_has_its_fields_where_linux_reads_them(void **state)
{
	struct cm_mad req;

	cm_compose_req(&req, &path, 7471);
	cm_set(&req, CM_LOCAL_ID, 0x01020304);
	cm_set(&req, CM_QPN, 0xabcdef);
	cm_set(&req, CM_TIMEOUT, 14);
	cm_set(&req, CM_RETRIES, 3);
	assert_bytes(req.bytes, 0, "01070203");
	assert_bytes(req.bytes, 16, "0010 0000 00000000 01020304 00000000 0000000001061d2f");
	assert_bytes(req.bytes, 56, "abcdef");
	assert_bytes(req.bytes, 67,
		     "a0 000000 76 ffff 37 30 ffffffff 00000000000000000000ffffc0000201");
	assert_bytes(req.bytes, 117, "40 00 88");
	assert_bytes(
		req.bytes, 164,
		"00 40 0000 000000000000000000000000c0000201 000000000000000000000000c0000202");
	assert_true(cm_req_is_usable(&req, false));
}

static void no_two_fields_share_a_bit(void **state)
{
	static const uint8_t ones[CM_MAD_BYTES] = { [0 ... CM_MAD_BYTES - 1] = 0xff };

	for (enum cm_message message = 0; message < CM_CONNECTION_MESSAGES; message++) {
		uint8_t taken[CM_MAD_BYTES] = { 0 };

		for (enum cm_field field = 0; field < CM_FIELD_COUNT; field++) {
			struct cm_mad mad = { .message = message };
			int bits = 0;

			if (!cm_has(message, field))
				continue;
			if (cm_is_number(field)) {
				cm_set(&mad, field, UINT64_MAX);
				assert_int_equal(cm_get(&mad, field), cm_largest(field));
			} else {
				cm_set_bytes(&mad, field, ones, sizeof(ones));
			}
			for (size_t i = 0; i < CM_MAD_BYTES; i++) {
				assert_int_equal(taken[i] & mad.bytes[i], 0);
				taken[i] |= mad.bytes[i];
				bits += __builtin_popcount(mad.bytes[i]);
			}
			assert_int_equal(bits, field == CM_DATA ? 8 * cm_size(message, field) :
								  cm_fields[field].bits);
			assert_int_equal(cm_field_named(cm_fields[field].name), field);
		}
	}
	assert_int_equal(cm_size(CM_REQ, CM_DATA), 56);
	assert_int_equal(cm_size(CM_REP, CM_DATA), 196);
	assert_int_equal(cm_size(CM_REJ, CM_DATA), 148);
}

static void what_is_short_or_foreign_is_not_decoded(void **state)
{
	static const struct {
		enum cm_field field;
		uint64_t value;
	} foreign[] = { { CM_BASE_VERSION, 2 }, { CM_MGMT_CLASS, 3 },	{ CM_VERSION, 1 },
			{ CM_METHOD, 1 },	{ CM_ATTRIBUTE, 0x0f }, { CM_ATTRIBUTE, 0x17 } };
	struct cm_mad sent, mad;

	cm_mad_init(&sent, CM_DREP);
	assert_int_equal(cm_decode(&mad, sent.bytes, CM_MAD_BYTES - 1), CM_SHORT);
	assert_int_equal(cm_decode(&mad, sent.bytes, CM_MAD_BYTES), CM_DECODED);
	assert_int_equal(mad.message, CM_DREP);
	for (size_t i = 0; i < COUNT_OF(foreign); i++) {
		cm_mad_init(&sent, CM_DREP);
		cm_set(&sent, foreign[i].field, foreign[i].value);
		assert_int_equal(cm_decode(&mad, sent.bytes, CM_MAD_BYTES), CM_FOREIGN);
	}
}

static void the_icrc_is_that_of_soft_roce(void **state)
{
	struct frame frame = { .length = 308, .payload = 28 };
	struct blob head;
	struct cm_mad drep;
	char text[128];

	assert_true(units_read_hex("45000134 760a4000 40113fab c0000202 c0000201 d87212b7 01200000 "
				   "6400ffff 00000001 80000001"
				   "80010000 00000001 01070203 00000000 00000000 426ad15b 00160000 "
				   "00000000 99e3b62d c26ad15b",
				   &head));
	memcpy(frame.bytes, head.bytes, head.length);
	icrc_seal(&frame);
	assert_bytes(frame.bytes, 304, "fee08d98");
	assert_true(frame_is_for_cm(frame.bytes + frame.payload, FRAME_PAYLOAD_BYTES));
	assert_int_equal(
		cm_decode(&drep, frame.bytes + frame.payload + FRAME_TRANSPORT_BYTES, CM_MAD_BYTES),
		CM_DECODED);
	cm_describe(&drep, text, sizeof(text));
	assert_string_equal(text, "DREP local_id=0x99e3b62d remote_id=0xc26ad15b");
}

static void a_frame_is_what_the_socket_sends(void **state)
{
	const struct frame_route route = { .from_gid = path.local_gid,
					   .to_gid = path.remote_gid,
					   .source_port = ROCE_PORT,
					   .traffic_class = 96,
					   .hop_limit = 64 };
	struct cm_mad rtu;
	struct frame frame;

	cm_mad_init(&rtu, CM_RTU);
	frame_roce(&frame, &route, &rtu);
	assert_int_equal(frame.length, 308);
	assert_bytes(frame.bytes, 0,
		     "45600134 00004000 4011b555 c0000201 c0000202 12b712b7 01200000"
		     "6400ffff 00000001 00000000 80010000 00000001 01070203");
}

/* The limit on a file's size cuts a write short, and its signal then kills the writer. */
static void a_record_that_a_kill_tore_is_cut_off(void **state)
{
	struct capture_file file = { .fd = memfd_create("capture", MFD_CLOEXEC) };
	char records[16] = "";
	int status;

	assert_int_equal(capture_file_share(), 0);
	capture_file_add(&file, "one", 3);
	if (!fork()) {
		const struct rlimit limit = { CAPTURE_HEADER_BYTES + 5, CAPTURE_HEADER_BYTES + 5 };

		prctl(PR_SET_DUMPABLE, 0);
		signal(SIGXFSZ, SIG_DFL);
		setrlimit(RLIMIT_FSIZE, &limit);
		capture_file_add(&file, "torn", 4);
		_exit(0);
	}
	assert_true(wait(&status) > 0 && WIFSIGNALED(status));
	assert_int_equal(lseek(file.fd, 0, SEEK_END), CAPTURE_HEADER_BYTES + 5);
	capture_file_add(&file, "two", 3);
	assert_int_equal(pread(file.fd, records, sizeof(records), CAPTURE_HEADER_BYTES), 6);
	assert_string_equal(records, "onetwo");
	assert_int_equal(capture_file_close(&file), 0);
}

static void a_full_disk_takes_bounded_memory(void **state)
{
	static const char record[1 << 20];
	struct capture_file file = { .fd = open("/dev/full", O_WRONLY | O_CLOEXEC) };

	for (int i = 0; i < 40; i++)
		capture_file_add(&file, record, sizeof(record));
	assert_int_equal(file.queued_bytes, 32 << 20);
	assert_int_not_equal(file.loss, 0);
	assert_int_not_equal(capture_file_close(&file), 0);
}

static void what_the_sa_answers_is_told_apart(void **state)
{
	uint8_t mad[CM_MAD_BYTES];
	struct cm_path found;
	struct error err;

	assert_int_equal(sa_compose_query(mad, &path, &(struct ib_target){ UNSET, NULL }, 1, &err),
			 -1);
	assert_contains(err.text, "--lid or --gid");
	assert_int_equal(sa_compose_query(mad, &path, &(struct ib_target){ 4, NULL }, 1, &err), 0);
	assert_int_equal(sa_read_path(mad, &found), SA_GAVE_PATH);
	mad[4] = 3;
	assert_int_equal(sa_read_path(mad, &found), SA_HAS_NO_PATH);
	mad[4] = 0;
	mad[5] = 0xc;
	assert_int_equal(sa_read_path(mad, &found), SA_ABSENT);
	mad[5] = 1;
	assert_int_equal(sa_read_path(mad, &found), SA_SILENT);
}

/* The masks are those of cma_query_ib_route(), and the offsets those of a PathRecord. */
static void a_path_is_asked_for_as_rdma_cm_asks(void **state)
{
	const struct ib_target target = { UNSET, "fe80::2" };
	struct cm_path wanted = { .pkey = 0x8001,
				  .traffic_class = 0x6a,
				  .remote_ip = { [10] = 0xff, 0xff, 192, 0, 2, 2 } };
	uint8_t mad[CM_MAD_BYTES];
	const uint8_t *record = mad + 56;
	struct error err;

	assert_int_equal(sa_compose_query(mad, &wanted, &target, 0x1234, &err), 0);
	assert_memory_equal(mad + 48, "\0\0\0\0\0\0\x78\x0f", 8);
	assert_memory_equal(record, "\0\0\0\0\x01\x06\x12\x34", 8);
	assert_memory_equal(record + 48, "\0\x81\x80\x01\x06\xa0", 6);
	wanted.by_gid = true;
	assert_int_equal(sa_compose_query(mad, &wanted, &target, 0x1234, &err), 0);
	assert_memory_equal(mad + 48, "\0\0\0\0\0\0\x3c\x0f", 8);
	assert_memory_equal(record + 48, "\x6a\x81\x80\x01\0\0", 6);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_req_has_its_fields_where_linux_reads_them),
		cmocka_unit_test(no_two_fields_share_a_bit),
		cmocka_unit_test(what_is_short_or_foreign_is_not_decoded),
		cmocka_unit_test(the_icrc_is_that_of_soft_roce),
		cmocka_unit_test(a_frame_is_what_the_socket_sends),
		cmocka_unit_test(a_record_that_a_kill_tore_is_cut_off),
		cmocka_unit_test(a_full_disk_takes_bounded_memory),
		cmocka_unit_test(what_the_sa_answers_is_told_apart),
		cmocka_unit_test(a_path_is_asked_for_as_rdma_cm_asks),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
