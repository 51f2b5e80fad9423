// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* The control channel's binary batches. */
#include "control/batch.h"
#include "unit.h"

#define PLAIN_RECORD_BYTES 156
#define FIRST_RECORD_AT (BATCH_HEADER_BYTES + 16)

static uint8_t bytes[BATCH_RECORDS_BYTES];

static struct sends sends_from(uint32_t first)
{
	return (struct sends){ first, first + 1, first + 2, first + 3, first + 4, first + 5 };
}

static const struct end_record *full_record(void)
{
	static struct end_record end_record = {
		.record = { .attempt = UINT64_C(1) << 52,
			    .slot = 4000000000,
			    .qpn = 17,
			    .sent = 1,
			    .verified = 2,
			    .interval_ms = 4096,
			    .timewait_ms = 512,
			    .status = -110,
			    .flags = RECORD_PRESENT | RECORD_COUNTED | RECORD_QP_SAMPLED,
			    .faults = 1U << FAULT_STALE_QPN,
			    .outcome = OUTCOME_DREQ_TIMEOUT,
			    .phase = PHASE_DISCONNECT,
			    .cause = CAUSE_STUCK,
			    .action = ACTION_DESTROY },
		.traced = { .dreq_repeats = 6,
			    .from_timewait = 5,
			    .stateless = 1,
			    .comm_id = UINT32_MAX },
		.heard = { { .count = 30, .last_ns = 31 }, { .count = 40, .last_ns = 41 } },
		.qp_attrs.known = (UINT64_C(1) << QP_ATTR_COUNT) - 1,
	};

	for (enum mark mark = 0; mark < MARK_COUNT; mark++)
		end_record.record.at_ns[mark] = (mark + 1) * DAY + 1;
	for (enum qp_attr attr = 0; attr < QP_ATTR_COUNT; attr++)
		end_record.qp_attrs.of[attr] = UINT32_MAX - attr;
	end_record.traced.handshake = sends_from(10);
	end_record.traced.dreq = sends_from(20);
	return &end_record;
}

static void assert_same(const struct end_record *read, const struct end_record *sent)
{
	assert_memory_equal(&read->record, &sent->record, offsetof(struct conn_record, action) + 1);
	assert_memory_equal(&read->traced, &sent->traced, sizeof(sent->traced));
	assert_memory_equal(&read->heard, &sent->heard, sizeof(sent->heard));
	assert_int_equal(read->qp_attrs.known, sent->qp_attrs.known);
	assert_memory_equal(read->qp_attrs.of, sent->qp_attrs.of, sizeof(sent->qp_attrs.of));
}

static void a_full_batch_keeps_every_number(void **state)
{
	struct batch_writer batch = { .bytes = bytes };
	struct batch_reader reader;
	struct end_record read;
	struct resent resent;
	uint64_t count = 0;

	while (batch_add_record(&batch, full_record(), (struct resent){ ++count, UNSET }))
		;
	assert_in_range(batch.length, BATCH_RECORDS_BYTES - batch.length / count,
			BATCH_RECORDS_BYTES);
	assert_int_equal(batch_length(bytes), batch.length);
	assert_true(batch_open(&reader, bytes, &resent));
	assert_int_equal(resent.handshake, count);
	assert_int_equal(resent.dreq, UNSET);
	for (; batch_next_record(&reader, &read); count--)
		assert_same(&read, full_record());
	assert_int_equal(count, 0);
	assert_int_equal(reader.left, 0);
}

/* Two hosts must agree on these bytes, whatever their byte order and their padding. */
static void the_layout_is_fixed(void **state)
{
	static const uint8_t done[] = { 1, 12, 0, 8, 7, 6, 5, 0, 0, 0, 0, 4, 3, 2, 1 };
	const struct end_record plain = {
		.record = { .attempt = 0x0102, .slot = 0x0304, .outcome = 5 }
	};
	const uint8_t expected[FIRST_RECORD_AT + PLAIN_RECORD_BYTES] = {
		2,
		16 + PLAIN_RECORD_BYTES,
		0,
		9,
		[FIRST_RECORD_AT] = 2,
		1,
		[FIRST_RECORD_AT + 120] = 4,
		3,
		[FIRST_RECORD_AT + 152] = 5
	};
	struct batch_writer batch = { .bytes = bytes };

	batch_add_done(&batch, (struct done){ 0x01020304, 0x05060708 });
	assert_int_equal(batch.length, sizeof(done));
	assert_memory_equal(bytes, done, sizeof(done));
	batch.length = 0;
	batch_add_record(&batch, &plain, (struct resent){ 9, 0 });
	assert_int_equal(batch.length, sizeof(expected));
	assert_memory_equal(bytes, expected, sizeof(expected));
	batch.length = 0;
	batch_add_record(&batch, full_record(), (struct resent){ 0 });
	assert_int_equal(batch.length,
			 sizeof(expected) + 96 + 24 + 8 + sizeof(uint32_t) * QP_ATTR_COUNT);
}

/* Whether @end_record is read back, from a batch that lacks its last @missing bytes. */
static bool is_read(const struct end_record *end_record, size_t missing)
{
	struct batch_writer batch = { .bytes = bytes };
	struct batch_reader reader;
	struct end_record read;
	struct resent resent;
	bool taken;

	batch_add_record(&batch, end_record, (struct resent){ 0 });
	assert_true(batch_open(&reader, bytes, &resent));
	reader.left -= missing;
	taken = batch_next_record(&reader, &read);
	assert_int_equal(reader.left == 0, taken);
	return taken;
}

#define ASSERT_REFUSED(member, value)                       \
	do {                                                \
		struct end_record changed = *full_record(); \
		changed.member = (value);                   \
		assert_false(is_read(&changed, 0));         \
	} while (0)

static void a_record_must_be_whole_and_in_range(void **state)
{
	struct batch_writer batch = { .bytes = bytes };
	struct batch_reader reader;
	struct resent resent;

	batch_add_record(&batch, full_record(), (struct resent){ UNSET - 1, 0 });
	assert_false(batch_open(&reader, bytes, &resent));
	assert_false(batch_open(&reader, (const uint8_t[]){ BATCH_RECORDS, 0, 0 }, &resent));
	assert_true(is_read(full_record(), 0));
	for (size_t missing = 1; missing < batch.length - FIRST_RECORD_AT; missing++)
		assert_false(is_read(full_record(), missing));
	ASSERT_REFUSED(record.attempt, UNSET);
	ASSERT_REFUSED(record.outcome, OUTCOME_COUNT);
	ASSERT_REFUSED(record.phase, PHASE_COUNT);
	ASSERT_REFUSED(record.cause, CAUSE_COUNT);
	ASSERT_REFUSED(record.action, ACTION_COUNT);
	ASSERT_REFUSED(record.faults, 1U << FAULT_COUNT);
	ASSERT_REFUSED(record.at_ns[MARK_END], NEVER);
	ASSERT_REFUSED(traced.dreq.most_gap_ns, NEVER);
	ASSERT_REFUSED(heard.dreq.last_ns, NEVER);
	ASSERT_REFUSED(qp_attrs.known, UINT64_C(1) << QP_ATTR_COUNT);
}

static void done_fits_the_lowest_limit_of_a_server(void **state)
{
	struct batch_writer batch = { .bytes = bytes };
	struct batch_reader reader;
	struct done done;
	uint32_t count = 0;

	while (batch_add_done(&batch, (struct done){ count, count + 7 }))
		count++;
	assert_in_range(batch.length, 4096 - 12, 4096);
	assert_true(batch_open(&reader, bytes, NULL));
	for (uint32_t slot = 0; slot <= count; slot++) {
		assert_true(batch_next_done(&reader, &done));
		assert_int_equal(done.slot, slot);
		assert_int_equal(done.attempt, slot + 7);
	}
	assert_int_equal(reader.left, 0);
	batch.length = 0;
	batch_add_done(&batch, (struct done){ 0, UNSET });
	assert_true(batch_open(&reader, bytes, NULL));
	assert_false(batch_next_done(&reader, &done));
	assert_int_not_equal(reader.left, 0);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_full_batch_keeps_every_number),
		cmocka_unit_test(the_layout_is_fixed),
		cmocka_unit_test(a_record_must_be_whole_and_in_range),
		cmocka_unit_test(done_fits_the_lowest_limit_of_a_server),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
