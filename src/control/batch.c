// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * The one encoding of an end_record: its numbers packed into a string, which costs a tenth as much
 * as a JSON array.
 */
#include "control/wire.h"

/*
 * A number is written five bits to a character, lowest first. Its last character comes from a
 * different range than the others. JSON escapes no character of either range.
 */
#define DIGIT_BITS 5
#define DIGITS (1 << DIGIT_BITS)
#define LAST_DIGIT ';'
#define EARLIER_DIGIT ']'
#define MOST_DIGITS 11
#define MOST_NUMBERS (64 + 1 + QP_ATTR_COUNT)

/*
 * The code_*() functions both write and read, so the two directions cannot disagree. Either
 * @packing or @packed is set.
 */
struct record_codec {
	char *packing;
	const char *packed;
	bool bad;
};

static void pack(struct record_codec *codec, uint64_t value)
{
	value = min_u64(value, (uint64_t)DOC_LARGEST);
	for (; value >= DIGITS; value /= DIGITS)
		*codec->packing++ = (char)(EARLIER_DIGIT + value % DIGITS);
	*codec->packing++ = (char)(LAST_DIGIT + value);
}

/* Returns the next number, or UNSET if the text is malformed. */
static uint64_t unpack(struct record_codec *codec)
{
	uint64_t value = 0;

	for (unsigned int i = 0; i < MOST_DIGITS && *codec->packed; i++) {
		const char digit = *codec->packed++;

		if (digit >= LAST_DIGIT && digit < LAST_DIGIT + DIGITS)
			return value | (uint64_t)(digit - LAST_DIGIT) << i * DIGIT_BITS;
		if (digit < EARLIER_DIGIT || digit >= EARLIER_DIGIT + DIGITS)
			break;
		value |= (uint64_t)(digit - EARLIER_DIGIT) << i * DIGIT_BITS;
	}
	return UNSET;
}

/* Writes @value and returns it, or else reads a number, which is bad if it is over @most. */
static uint64_t code_number(struct record_codec *codec, uint64_t value, uint64_t most)
{
	if (codec->packing) {
		pack(codec, value);
		return value;
	}
	value = unpack(codec);
	codec->bad |= value > most;
	return value > most ? 0 : value;
}

static void code_u8(struct record_codec *codec, uint8_t *value, unsigned int count)
{
	*value = (uint8_t)code_number(codec, *value, count - 1);
}

static void code_u32(struct record_codec *codec, uint32_t *value)
{
	*value = (uint32_t)code_number(codec, *value, UINT32_MAX);
}

static void code_time(struct record_codec *codec, uint64_t *ns)
{
	*ns = code_number(codec, divide_up(*ns, US), UINT64_C(1) << 50) * US;
}

static void code_sends(struct record_codec *codec, struct sends *sends)
{
	code_u32(codec, &sends->count);
	code_u32(codec, &sends->limit);
	code_time(codec, &sends->first_ns);
	code_time(codec, &sends->last_ns);
	code_time(codec, &sends->least_gap_ns);
	code_time(codec, &sends->most_gap_ns);
}

static void code_conn_record(struct record_codec *codec, struct conn_record *record)
{
	code_u32(codec, &record->slot);
	record->attempt = code_number(codec, record->attempt, UINT64_C(1) << 53);
	record->flags = (uint16_t)code_number(codec, record->flags, UINT16_MAX);
	record->faults = (uint16_t)code_number(codec, record->faults, (1U << FAULT_COUNT) - 1);
	code_u8(codec, &record->outcome, OUTCOME_COUNT);
	code_u8(codec, &record->phase, PHASE_COUNT);
	code_u8(codec, &record->cause, CAUSE_COUNT);
	code_u8(codec, &record->action, ACTION_COUNT);
	record->status =
		(int32_t)(uint32_t)code_number(codec, (uint32_t)record->status, UINT32_MAX);
	code_u32(codec, &record->qpn);
	code_u32(codec, &record->sent);
	code_u32(codec, &record->verified);
	code_u32(codec, &record->interval_ms);
	code_u32(codec, &record->timewait_ms);
	for (enum mark mark = 0; mark < MARK_COUNT; mark++)
		code_time(codec, &record->at_ns[mark]);
}

static void code_qp_attrs(struct record_codec *codec, struct qp_attrs *attrs)
{
	attrs->known = code_number(codec, attrs->known, (UINT64_C(1) << QP_ATTR_COUNT) - 1);
	for (enum qp_attr attr = 0; attr < QP_ATTR_COUNT; attr++)
		if (attrs->known >> attr & 1)
			code_u32(codec, &attrs->of[attr]);
}

static void code_record(struct record_codec *codec, struct end_record *end_record)
{
	code_conn_record(codec, &end_record->record);
	if (conn_record_is_exact(&end_record->record)) {
		code_sends(codec, &end_record->traced.handshake);
		code_sends(codec, &end_record->traced.dreq);
		code_u32(codec, &end_record->traced.dreq_repeats);
		code_u32(codec, &end_record->traced.from_timewait);
		code_u32(codec, &end_record->traced.stateless);
		code_u32(codec, &end_record->traced.comm_id);
	}
	if (end_record->record.flags & RECORD_COUNTED) {
		code_sends(codec, &end_record->heard.handshake);
		code_sends(codec, &end_record->heard.dreq);
	}
	if (end_record->record.flags & RECORD_QP_SAMPLED)
		code_qp_attrs(codec, &end_record->qp_attrs);
}

static json_t *write_record(struct end_record end_record)
{
	char text[MOST_NUMBERS * MOST_DIGITS];
	struct record_codec codec = { .packing = text };

	code_record(&codec, &end_record);
	return json_stringn_nocheck(text, (size_t)(codec.packing - text));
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
		struct record_codec codec = { .packed =
						      json_string_value(json_array_get(list, i)) };

		if (codec.packed)
			code_record(&codec, LIST_ADD(*records));
		if (!codec.packed || codec.bad || *codec.packed)
			return error_set(err, STATUS_CANNOT_RUN, "a record is malformed");
	}
	return 0;
}

json_t *wire_write_qp_attrs(const void *at)
{
	struct qp_attrs attrs = *(const struct qp_attrs *)at;
	char text[MOST_NUMBERS * MOST_DIGITS];
	struct record_codec codec = { .packing = text };

	code_qp_attrs(&codec, &attrs);
	return json_stringn_nocheck(text, (size_t)(codec.packing - text));
}

int wire_read_qp_attrs(void *at, const json_t *text, struct error *err)
{
	struct record_codec codec = { .packed = json_string_value(text) };

	if (!text)
		return 0;
	if (codec.packed)
		code_qp_attrs(&codec, at);
	if (!codec.packed || codec.bad || *codec.packed)
		return error_set(err, STATUS_CANNOT_RUN, "a QP's attributes are malformed");
	return 0;
}
