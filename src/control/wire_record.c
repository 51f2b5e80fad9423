// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * A record is a list of whole numbers, whose places and codes protocol 1 has frozen.
 * What a later version adds goes, by key, in an object after the last of them.
 * One with no such object can be packed into a string, which costs a tenth as much.
 */
#include "control/wire.h"

static const enum mark frozen_marks[] = { MARK_DUE,	MARK_START,	   MARK_ADDR,
					  MARK_ROUTE,	MARK_QP,	   MARK_SENT,
					  MARK_REPLY,	MARK_ESTABLISHED,  MARK_DATA,
					  MARK_CLOSE,	MARK_DISCONNECTED, MARK_TIMEWAIT,
					  MARK_DESTROY, MARK_END };

/* By bit. */
static const unsigned int frozen_faults[] = { FAULT_DELAY + DELAY_ACCEPT,
					      FAULT_DELAY + DELAY_RTU,
					      FAULT_DELAY + DELAY_DREP,
					      FAULT_DELAY + DELAY_LISTEN,
					      FAULT_ABORT + ABORT_REQ_SENT,
					      FAULT_ABORT + ABORT_REQ_RCVD,
					      FAULT_ABORT + ABORT_REP_SENT,
					      FAULT_ABORT + ABORT_REP_RCVD,
					      FAULT_ABORT + ABORT_ESTABLISHED,
					      FAULT_ABORT + ABORT_DREQ_SENT,
					      FAULT_REJECT,
					      FAULT_BAD_KEY,
					      FAULT_STALE_QPN };

_Static_assert(OUTCOME_COUNT == 16 && PHASE_COUNT == 9 && CAUSE_COUNT == 14 && ACTION_COUNT == 14,
	       "release 1.0 refuses a new code: send the nearest old one, and the new one by key");

/* One walk serves for both directions, so they cannot disagree. What is missing is 0. */
struct walk {
	json_t *out;
	const json_t *in;
	char *packing;
	const char *packed;
	size_t at;
	bool bad;
};

/* Five bits to a character, lowest first. Neither range has one that JSON escapes. */
#define DIGIT_BITS 5
#define DIGITS (1 << DIGIT_BITS)
#define LAST_DIGIT ';'
#define EARLIER_DIGIT ']'
#define MOST_DIGITS 11
#define MOST_NUMBERS 48

static void pack(struct walk *walk, uint64_t value)
{
	value = min_u64(value, (uint64_t)DOC_LARGEST);
	for (; value >= DIGITS; value /= DIGITS)
		*walk->packing++ = (char)(EARLIER_DIGIT + value % DIGITS);
	*walk->packing++ = (char)(LAST_DIGIT + value);
}

/* UNSET if it is no number. */
static uint64_t unpack(struct walk *walk)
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

static uint64_t pass(struct walk *walk, uint64_t value, uint64_t most)
{
	const json_t *next;

	if (walk->packing) {
		pack(walk, value);
		return value;
	}
	if (walk->out) {
		json_array_append_new(walk->out, doc_of_number((double)value));
		return value;
	}
	next = json_array_get(walk->in, walk->at);
	if (walk->packed ? !*walk->packed : !next || json_is_object(next))
		return 0;
	value = walk->packed ? unpack(walk) : doc_whole(next);
	walk->at++;
	walk->bad |= value > most;
	return value > most ? 0 : value;
}

static void pass_u8(struct walk *walk, uint8_t *value, unsigned int count)
{
	*value = (uint8_t)pass(walk, *value, count - 1);
}

static void pass_u32(struct walk *walk, uint32_t *value)
{
	*value = (uint32_t)pass(walk, *value, UINT32_MAX);
}

static void pass_time(struct walk *walk, uint64_t *ns)
{
	*ns = pass(walk, divide_up(*ns, US), UINT64_C(1) << 50) * US;
}

static void pass_sends(struct walk *walk, struct sends *sends)
{
	pass_u32(walk, &sends->count);
	pass_u32(walk, &sends->limit);
	pass_time(walk, &sends->first_ns);
	pass_time(walk, &sends->last_ns);
	pass_time(walk, &sends->least_gap_ns);
	pass_time(walk, &sends->most_gap_ns);
}

static void pass_faults(struct walk *walk, struct half *half)
{
	uint64_t bits = 0;

	for (size_t bit = 0; bit < COUNT_OF(frozen_faults); bit++)
		if (half_has_fault(half, frozen_faults[bit]))
			bits |= 1U << bit;
	bits = pass(walk, bits, UINT16_MAX);
	for (size_t bit = 0; bit < COUNT_OF(frozen_faults); bit++)
		if (bits >> bit & 1)
			half->faults |= (uint16_t)(1U << frozen_faults[bit]);
}

static void pass_answers(struct walk *walk, struct traced *traced)
{
	pass_u32(walk, &traced->dreq_repeats);
	pass_u32(walk, &traced->from_timewait);
	pass_u32(walk, &traced->stateless);
}

static bool was_repeated(const struct record *record)
{
	return record->traced.handshake.count > 1 || record->traced.dreq.count > 1 ||
	       record->heard.handshake.count > 1 || record->heard.dreq.count > 1;
}

/* The object at the end of a record, which a writer makes when it first needs it. */
static json_t *additions(const struct walk *walk)
{
	const json_t *record = walk->out ? walk->out : walk->in;

	if (walk->out && !json_is_object(json_array_get(record, json_array_size(record) - 1)))
		json_array_append_new(walk->out, json_object());
	return json_array_get(record, json_array_size(record) - 1);
}

static void pass_comm_id(const struct walk *walk, uint32_t *id)
{
	static const char key[] = "comm_id";

	if (!walk->out)
		*id = (uint32_t)or_default(doc_whole(doc_get(additions(walk), key)), 0);
	else if (*id)
		json_object_set_new(additions(walk), key, json_integer(*id));
}

static void pass_counted(struct walk *outer, struct record *record)
{
	static const char key[] = "counted";
	struct sends *const sends[] = { &record->traced.handshake, &record->traced.dreq,
					&record->heard.handshake, &record->heard.dreq };
	struct walk walk = { .out = outer->out ? json_array() : NULL,
			     .in = outer->out ? NULL : doc_get(additions(outer), key) };

	if (!walk.out && !walk.in) {
		record->half.flags &= (uint16_t)~HALF_COUNTED;
		return;
	}
	for (size_t i = 0; i < COUNT_OF(sends); i++)
		pass_u32(&walk, &sends[i]->count);
	/* The rest is all zeros unless something was repeated. */
	if (walk.in || was_repeated(record)) {
		for (size_t i = 0; i < COUNT_OF(sends); i++)
			pass_time(&walk, &sends[i]->last_ns);
		pass_answers(&walk, &record->traced);
	}
	if (walk.out)
		json_object_set_new(additions(outer), key, walk.out);
	outer->bad |= walk.bad;
}

static void pass_record(struct walk *walk, struct record *record)
{
	struct half *half = &record->half;

	pass_u32(walk, &half->slot);
	half->attempt = pass(walk, half->attempt, UINT64_C(1) << 53);
	half->flags = (uint16_t)pass(walk, half->flags, UINT16_MAX);
	pass_faults(walk, half);
	pass_u8(walk, &half->outcome, OUTCOME_COUNT);
	pass_u8(walk, &half->phase, PHASE_COUNT);
	pass_u8(walk, &half->cause, CAUSE_COUNT);
	pass_u8(walk, &half->action, ACTION_COUNT);
	half->status = (int32_t)(uint32_t)pass(walk, (uint32_t)half->status, UINT32_MAX);
	pass_u32(walk, &half->qpn);
	pass_u32(walk, &half->sent);
	pass_u32(walk, &half->verified);
	pass_u32(walk, &half->interval_ms);
	pass_u32(walk, &half->timewait_ms);
	for (size_t i = 0; i < COUNT_OF(frozen_marks); i++)
		pass_time(walk, &half->at_ns[frozen_marks[i]]);
	if (half->flags & HALF_TRACED) {
		pass_sends(walk, &record->traced.handshake);
		pass_sends(walk, &record->traced.dreq);
		pass_answers(walk, &record->traced);
		pass_comm_id(walk, &record->traced.comm_id);
	}
	if (half->flags & HALF_COUNTED)
		pass_counted(walk, record);
}

static json_t *write_record(struct record record, bool may_pack)
{
	char text[MOST_NUMBERS * MOST_DIGITS];
	struct walk walk = { .packing = text };

	if (may_pack && !(record.half.flags & (HALF_TRACED | HALF_COUNTED))) {
		pass_record(&walk, &record);
		return json_stringn_nocheck(text, (size_t)(walk.packing - text));
	}
	walk = (struct walk){ .out = json_array() };
	if (walk.out)
		pass_record(&walk, &record);
	return walk.out;
}

json_t *wire_write_records(const void *at)
{
	const struct batch *batch = at;
	json_t *list = json_array();

	EACH(record, batch->records)
		json_array_append_new(list, write_record(*record, batch->packed));
	return list;
}

int wire_read_records(void *at, const json_t *list, struct error *err)
{
	struct batch *batch = at;

	for (size_t i = 0; i < json_array_size(list); i++) {
		const json_t *record = json_array_get(list, i);
		struct walk walk = { .in = record, .packed = json_string_value(record) };

		pass_record(&walk, LIST_ADD(batch->records));
		if (walk.bad || walk.at < 2)
			return error_set(err, STATUS_CANNOT_RUN, "a record is malformed");
	}
	return 0;
}
