// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* CM messages and their frames. The bytes here were seen on a wire, or taken by a kernel. */
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/memory.h"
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

/* Adds the field's bits to @taken, in which none of them may be set yet. */
static void take_bits(enum cm_message message, enum cm_field field, uint8_t taken[CM_MAD_BYTES])
{
	static const uint8_t ones[CM_MAD_BYTES] = { [0 ... CM_MAD_BYTES - 1] = 0xff };
	struct cm_mad mad = { .message = message };
	int bits = 0;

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
	assert_int_equal(bits, cm_fields[field].bits ? cm_fields[field].bits :
						       8 * cm_size(message, field));
}

static void no_two_fields_share_a_bit(void **state)
{
	for (enum cm_message message = 0; message < CM_MESSAGE_COUNT; message++) {
		uint8_t cm[CM_MAD_BYTES] = { 0 }, rdma_cm[CM_MAD_BYTES] = { 0 };

		for (enum cm_field field = 0; field < CM_FIELD_COUNT; field++) {
			assert_non_null(cm_fields[field].name);
			assert_int_equal(cm_field_named(cm_fields[field].name), field);
			if (cm_has(message, field))
				take_bits(message, field,
					  cm_is_rdma_cm_field(field) ? rdma_cm : cm);
		}
		for (size_t i = 0; i < CM_MAD_BYTES - cm_size(message, CM_PRIVATE_DATA); i++)
			assert_int_equal(rdma_cm[i], 0);
	}
	assert_int_equal(cm_size(CM_REQ, CM_DATA), 56);
	assert_int_equal(cm_size(CM_REP, CM_DATA), 196);
	assert_int_equal(cm_size(CM_REJ, CM_DATA), 148);
	assert_int_equal(cm_size(CM_SIDR_REQ, CM_DATA), 180);
}

/* The gaps between the fields of ibta_vol1_c12.h, and the sizes in ib_cm.h. */
static void only_the_reserved_bits_belong_to_no_field(void **state)
{
	static const struct {
		const char *reserved;
		size_t private_bytes;
	} layouts[CM_MESSAGE_COUNT] = {
		[CM_REQ] = { "28:ff 48:ff 49:ff 50:ff 51:ff 114:f 115:c0 118:7 119:7 158:f 159:c0 "
			     "162:7 163:3 ",
			     92 },
		[CM_MRA] = { "32:3f 33:7 ", 222 },
		[CM_REJ] = { "32:3f 33:1 ", 148 },
		[CM_REP] = { "51:f ", 196 },
		[CM_RTU] = { "", 224 },
		[CM_DREQ] = { "35:ff ", 220 },
		[CM_DREP] = { "", 224 },
		[CM_SIDR_REQ] = { "30:ff 31:ff ", 216 },
		[CM_SIDR_REP] = { "", 136 },
		[CM_LAP] = { "32:ff 33:ff 34:ff 35:ff 39:7 40:ff 41:ff 42:ff 43:ff 82:f 85:c0 86:7 "
			     "87:7 ",
			     168 },
		[CM_APR] = { "34:ff 35:ff ", 148 },
	};
	struct cm_mad mad;
	char text[256];

	for (enum cm_message message = 0; message < CM_MESSAGE_COUNT; message++) {
		uint8_t mask[CM_MAD_BYTES];

		cm_reserved_bits(message, mask);
		text[0] = '\0';
		for (size_t i = 0; i < CM_MAD_BYTES; i++)
			if (mask[i] != (i == 18 || i == 19 ? 0xff : 0))
				text_append(text, sizeof(text), "%zu:%x ", i, mask[i]);
		assert_non_null(layouts[message].reserved);
		assert_string_equal(text, layouts[message].reserved);
		assert_int_equal(cm_size(message, CM_PRIVATE_DATA), layouts[message].private_bytes);
	}
	cm_mad_init(&mad, CM_DREQ);
	mad.bytes[35] = 0x80;
	cm_describe(&mad, text, sizeof(text));
	assert_string_equal(text, "DREQ local_id=0 remote_id=0 qpn=0 reserved[35]=0x80");
}

static void what_is_short_or_foreign_is_not_decoded(void **state)
{
	static const struct {
		enum cm_field field;
		uint64_t value;
	} foreign[] = { { CM_BASE_VERSION, 2 }, { CM_MGMT_CLASS, 3 },	{ CM_VERSION, 1 },
			{ CM_METHOD, 1 },	{ CM_ATTRIBUTE, 0x0f }, { CM_ATTRIBUTE, 0x1b } };
	struct cm_mad sent, mad;

	for (enum cm_message message = 0; message < CM_MESSAGE_COUNT; message++) {
		cm_mad_init(&sent, message);
		assert_int_equal(cm_decode(&mad, sent.bytes, CM_MAD_BYTES - 1), CM_SHORT);
		assert_int_equal(cm_decode(&mad, sent.bytes, CM_MAD_BYTES), CM_DECODED);
		assert_int_equal(mad.message, message);
	}
	for (size_t i = 0; i < COUNT_OF(foreign); i++) {
		cm_mad_init(&sent, CM_DREP);
		cm_set(&sent, foreign[i].field, foreign[i].value);
		assert_int_equal(cm_decode(&mad, sent.bytes, CM_MAD_BYTES), CM_FOREIGN);
	}
}

static void the_icrc_is_that_of_soft_roce(void **state)
{
	struct frame frame = { .length = 308, .payload = 28 };
	struct parsed_frame parsed;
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
	assert_true(frame_parse_roce(&parsed, frame.bytes, frame.length));
	assert_memory_equal(parsed.from_gid, path.remote_gid, CM_GID_BYTES);
	assert_int_equal(parsed.source_port, 0xd872);
	assert_true(frame_is_for_cm(parsed.payload, parsed.payload_length));
	assert_int_equal(frame_decode(&drep, parsed.payload, parsed.payload_length), CM_DECODED);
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

/* Parses the whole frame, after showing that no shorter piece of it gives a MAD. */
static struct parsed_frame parse(const struct frame *frame,
				 bool (*parser)(struct parsed_frame *, const uint8_t *, size_t))
{
	struct parsed_frame parsed;
	struct cm_mad mad;

	for (size_t length = 1; length < frame->payload + FRAME_PAYLOAD_BYTES; length++) {
		/* On the heap, a sanitizer sees any read past the end. */
		uint8_t *piece = memcpy(memory_new(length, 1), frame->bytes, length);

		assert_int_equal(parser(&parsed, piece, length), length >= frame->payload);
		if (frame_is_for_cm(parsed.payload, parsed.payload_length))
			assert_int_equal(frame_decode(&mad, parsed.payload, parsed.payload_length),
					 CM_SHORT);
		free(piece);
	}
	assert_true(parser(&parsed, frame->bytes, frame->length));
	assert_int_equal(frame_decode(&mad, parsed.payload, parsed.payload_length), CM_DECODED);
	assert_int_equal(mad.message, CM_LAP);
	return parsed;
}

static void every_kind_of_frame_parses_as_it_was_built(void **state)
{
	static const uint8_t from[CM_GID_BYTES] = { 0xfe, 0x80, [15] = 1 },
			     to[CM_GID_BYTES] = { 0xfe, 0x80, [15] = 2 };
	struct frame_ib_route route = { .from_lid = 3,
					.to_lid = 0x104,
					.sl = 5,
					.grh = { from, to, .flow_label = 0xabcde,
						 .source_port = 5000, .traffic_class = 0x96,
						 .hop_limit = 7 } };
	struct parsed_frame parsed;
	struct frame frame;
	struct cm_mad lap;

	cm_mad_init(&lap, CM_LAP);
	frame_infiniband(&frame, &route, &lap);
	parsed = parse(&frame, frame_parse_infiniband);
	assert_true(parsed.from_lid == 3 && parsed.to_lid == 0x104 && parsed.sl == 5);
	route.has_grh = true;
	frame_infiniband(&frame, &route, &lap);
	assert_memory_equal(parse(&frame, frame_parse_infiniband).to_gid, to, CM_GID_BYTES);

	frame_roce(&frame, &route.grh, &lap);
	parsed = parse(&frame, frame_parse_roce);
	assert_memory_equal(parsed.from_gid, from, CM_GID_BYTES);
	assert_true(parsed.flow_label == 0xabcde && parsed.traffic_class == 0x96 &&
		    parsed.hop_limit == 7 && parsed.source_port == 5000);
	route.grh.to_gid = path.remote_gid;
	frame_roce(&frame, &route.grh, &lap);
	parsed = parse(&frame, frame_parse_roce);
	assert_memory_equal(parsed.to_gid, path.remote_gid, CM_GID_BYTES);
	assert_true(parsed.traffic_class == 0x96 && parsed.hop_limit == 7);

	/* A later fragment has no UDP header, whatever its bytes look like. */
	frame.bytes[7] = 1;
	assert_false(frame_parse_roce(&parsed, frame.bytes, frame.length));
	frame.bytes[7] = 0;
	frame.bytes[FRAME_IPV4_BYTES + 3]++;
	assert_false(frame_parse_roce(&parsed, frame.bytes, frame.length));
}

/* The limit on a file's size cuts a write short, and its signal then kills the writer. */
static void a_record_that_a_kill_tore_is_cut_off(void **state)
{
	struct capture_file file = { .fd = memfd_create("capture", MFD_CLOEXEC) };
	char records[16] = "";
	size_t length;
	void *head;
	int status;

	/* qemu-user has no robust futexes, so there a lock is never freed by its owner's death. */
	if (syscall(SYS_get_robust_list, 0, &head, &length) && errno == ENOSYS)
		skip();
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
		cmocka_unit_test(every_kind_of_frame_parses_as_it_was_built),
		cmocka_unit_test(no_two_fields_share_a_bit),
		cmocka_unit_test(only_the_reserved_bits_belong_to_no_field),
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
