// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* A record is its numbers packed into one string, which costs a tenth as much as a JSON list. */
#include "control/wire.h"

/* Five bits to a character, lowest first. Neither range has one that JSON escapes. */
#define DIGIT_BITS 5
#define DIGITS (1 << DIGIT_BITS)
#define LAST_DIGIT ';'
#define EARLIER_DIGIT ']'
#define MOST_DIGITS 11
#define MOST_NUMBERS 64

/* One walk serves for both directions, so they cannot disagree. It has one of the two strings. */
struct record_codec {
	char *packing;
	const char *packed;
	bool bad;
};

static void pack(struct record_codec *walk, uint64_t value)
{
	value = min_u64(value, (uint64_t)DOC_LARGEST);
	for (; value >= DIGITS; value /= DIGITS)
		*walk->packing++ = (char)(EARLIER_DIGIT + value % DIGITS);
	*walk->packing++ = (char)(LAST_DIGIT + value);
}

/* UNSET if it is no number. */
static uint64_t unpack(struct record_codec *walk)
{
	uint64_t value = 0;

	for (unsigned int i = 0; i < MOST_DIGITS && *walk->packed; i++) {
		const char digit = *walk->packed++;

		if (digit >= LAST_DIGIT && digit < LAST_DIGIT + DIGITS)
			return value | (uint64_t)(digit - LAST_DIGIT) << i * DIGIT_BITS;
		if (digit < EARLIER_DIGIT || digit >= EARLIER_DIGIT + DIGITS)
			break;
		value |= (uint64_t)(digit - EARLIER_DIGIT) << i * DIGIT_BITS;
	}
	return UNSET;
}

static uint64_t pass(struct record_codec *walk, uint64_t value, uint64_t most)
{
	if (walk->packing) {
		pack(walk, value);
		return value;
	}
	value = unpack(walk);
	walk->bad |= value > most;
	return value > most ? 0 : value;
}

static void pass_u8(struct record_codec *walk, uint8_t *value, unsigned int count)
{
	*value = (uint8_t)pass(walk, *value, count - 1);
}

static void pass_u32(struct record_codec *walk, uint32_t *value)
{
	*value = (uint32_t)pass(walk, *value, UINT32_MAX);
}

static void pass_time(struct record_codec *walk, uint64_t *ns)
{
	*ns = pass(walk, divide_up(*ns, US), UINT64_C(1) << 50) * US;
}

static void pass_sends(struct record_codec *walk, struct sends *sends)
{
	pass_u32(walk, &sends->count);
	pass_u32(walk, &sends->limit);
	pass_time(walk, &sends->first_ns);
	pass_time(walk, &sends->last_ns);
	pass_time(walk, &sends->least_gap_ns);
	pass_time(walk, &sends->most_gap_ns);
}

static void pass_conn_record(struct record_codec *walk, struct conn_record *record)
{
	pass_u32(walk, &record->slot);
	record->attempt = pass(walk, record->attempt, UINT64_C(1) << 53);
	record->flags = (uint16_t)pass(walk, record->flags, UINT16_MAX);
	record->faults = (uint16_t)pass(walk, record->faults, (1U << FAULT_COUNT) - 1);
	pass_u8(walk, &record->outcome, OUTCOME_COUNT);
	pass_u8(walk, &record->phase, PHASE_COUNT);
	pass_u8(walk, &record->cause, CAUSE_COUNT);
	pass_u8(walk, &record->action, ACTION_COUNT);
	record->status = (int32_t)(uint32_t)pass(walk, (uint32_t)record->status, UINT32_MAX);
	pass_u32(walk, &record->qpn);
	pass_u32(walk, &record->sent);
	pass_u32(walk, &record->verified);
	pass_u32(walk, &record->interval_ms);
	pass_u32(walk, &record->timewait_ms);
	for (enum mark mark = 0; mark < MARK_COUNT; mark++)
		pass_time(walk, &record->at_ns[mark]);
}

static void pass_record(struct record_codec *walk, struct end_record *end_record)
{
	pass_conn_record(walk, &end_record->record);
	if (conn_record_is_exact(&end_record->record)) {
		pass_sends(walk, &end_record->traced.handshake);
		pass_sends(walk, &end_record->traced.dreq);
		pass_u32(walk, &end_record->traced.dreq_repeats);
		pass_u32(walk, &end_record->traced.from_timewait);
		pass_u32(walk, &end_record->traced.stateless);
		pass_u32(walk, &end_record->traced.comm_id);
	}
	if (end_record->record.flags & RECORD_COUNTED) {
		pass_sends(walk, &end_record->heard.handshake);
		pass_sends(walk, &end_record->heard.dreq);
	}
}

static json_t *write_record(struct end_record end_record)
{
	char text[MOST_NUMBERS * MOST_DIGITS];
	struct record_codec walk = { .packing = text };

	pass_record(&walk, &end_record);
	return json_stringn_nocheck(text, (size_t)(walk.packing - text));
}

json_t *wire_write_records(const void *at)
{
	const record_list *records = at;
	json_t *list = json_array();

	EACH(end_record, *records)
		json_array_append_new(list, write_record(*end_record));
	return list;
}

int wire_read_records(void *at, const json_t *list, struct error *err)
{
	record_list *records = at;

	for (size_t i = 0; i < json_array_size(list); i++) {
		struct record_codec walk = { .packed = json_string_value(json_array_get(list, i)) };

		if (walk.packed)
			pass_record(&walk, LIST_ADD(*records));
		if (!walk.packed || walk.bad || *walk.packed)
			return error_set(err, STATUS_CANNOT_RUN, "a record is malformed");
	}
	return 0;
}
