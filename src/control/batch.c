// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "control/batch.h"

#include <endian.h>
#include <string.h>

/* These bounds keep every sum of two values from overflowing, and each exact in a JSON result. */
#define LARGEST_COUNT (UINT64_C(1) << 53)
#define LARGEST_TIME_NS (UINT64_C(1) << 60)

/* The layouts. Numbers are little-endian, which costs most hosts nothing. */
struct __attribute__((packed)) wire_header {
	uint8_t kind;
	uint16_t length; /* of what follows */
};

struct __attribute__((packed)) wire_done {
	uint64_t attempt;
	uint32_t slot;
};

struct wire_resent {
	uint64_t handshake, dreq;
};

struct __attribute__((packed)) wire_record {
	uint64_t attempt;
	uint64_t at_ns[MARK_COUNT];
	uint32_t slot, qpn, sent, verified, interval_ms, timewait_ms, status;
	uint16_t flags, faults;
	uint8_t outcome, phase, cause, action;
};

struct wire_sends {
	uint32_t count, limit;
	uint64_t first_ns, last_ns, least_gap_ns, most_gap_ns;
};

/* This part follows a record that has RECORD_TRACED or RECORD_COUNTED. */
struct wire_traced {
	struct wire_sends handshake, dreq;
	uint32_t dreq_repeats, from_timewait, stateless, comm_id;
};

/* This part follows wire_traced if the record has RECORD_COUNTED. */
struct wire_heard {
	uint32_t handshakes, dreqs;
	uint64_t last_handshake_ns, last_dreq_ns;
};

/* This part comes last, if the record has RECORD_QP_SAMPLED. */
struct __attribute__((packed)) wire_qp_attrs {
	uint64_t known;
	uint32_t of[QP_ATTR_COUNT];
};

#define LONGEST_RECORD                                                                         \
	(sizeof(struct wire_record) + sizeof(struct wire_traced) + sizeof(struct wire_heard) + \
	 sizeof(struct wire_qp_attrs))

_Static_assert(sizeof(struct wire_header) == BATCH_HEADER_BYTES, "the header has no padding");

static void put(struct batch_writer *batch, const void *part, size_t size)
{
	memcpy(batch->bytes + batch->length, part, size);
	batch->length += size;
}

static bool get(struct batch_reader *reader, void *part, size_t size)
{
	if (reader->left < size)
		return false;
	memcpy(part, reader->at, size);
	reader->at += size;
	reader->left -= size;
	return true;
}

static void write_header(const struct batch_writer *batch, enum batch_kind kind)
{
	const struct wire_header header = { (uint8_t)kind,
					    htole16((uint16_t)(batch->length - sizeof(header))) };

	memcpy(batch->bytes, &header, sizeof(header));
}

size_t batch_length(const uint8_t header[BATCH_HEADER_BYTES])
{
	struct wire_header read;

	memcpy(&read, header, sizeof(read));
	return sizeof(read) + le16toh(read.length);
}

static bool is_measure(uint64_t value)
{
	return value <= LARGEST_COUNT || value == UNSET;
}

bool batch_open(struct batch_reader *reader, const uint8_t *bytes, struct resent *resent)
{
	struct wire_resent wire;

	*reader = (struct batch_reader){ bytes + BATCH_HEADER_BYTES,
					 batch_length(bytes) - BATCH_HEADER_BYTES };
	if (bytes[0] != BATCH_RECORDS)
		return true;
	if (!get(reader, &wire, sizeof(wire)))
		return false;
	*resent = (struct resent){ le64toh(wire.handshake), le64toh(wire.dreq) };
	return is_measure(resent->handshake) && is_measure(resent->dreq);
}

bool batch_add_done(struct batch_writer *batch, struct done done)
{
	const struct wire_done wire = { htole64(done.attempt), htole32(done.slot) };

	batch->length = max_u64(batch->length, BATCH_HEADER_BYTES);
	put(batch, &wire, sizeof(wire));
	write_header(batch, BATCH_DONE);
	return batch->length + sizeof(wire) <= BATCH_DONE_BYTES;
}

bool batch_next_done(struct batch_reader *reader, struct done *done)
{
	struct batch_reader rest = *reader;
	struct wire_done wire;

	if (!get(&rest, &wire, sizeof(wire)) || le64toh(wire.attempt) > LARGEST_COUNT)
		return false;
	*done = (struct done){ le32toh(wire.slot), le64toh(wire.attempt) };
	*reader = rest;
	return true;
}

static void put_record(struct batch_writer *batch, const struct conn_record *record)
{
	struct wire_record wire = {
		.attempt = htole64(record->attempt),
		.slot = htole32(record->slot),
		.qpn = htole32(record->qpn),
		.sent = htole32(record->sent),
		.verified = htole32(record->verified),
		.interval_ms = htole32(record->interval_ms),
		.timewait_ms = htole32(record->timewait_ms),
		.status = htole32((uint32_t)record->status),
		.flags = htole16(record->flags),
		.faults = htole16(record->faults),
		.outcome = record->outcome,
		.phase = record->phase,
		.cause = record->cause,
		.action = record->action,
	};

	for (enum mark mark = 0; mark < MARK_COUNT; mark++)
		wire.at_ns[mark] = htole64(record->at_ns[mark]);
	put(batch, &wire, sizeof(wire));
}

static bool get_record(struct batch_reader *reader, struct conn_record *record)
{
	struct wire_record wire;
	uint64_t times = 0;

	if (!get(reader, &wire, sizeof(wire)))
		return false;
	*record = (struct conn_record){
		.attempt = le64toh(wire.attempt),
		.slot = le32toh(wire.slot),
		.qpn = le32toh(wire.qpn),
		.sent = le32toh(wire.sent),
		.verified = le32toh(wire.verified),
		.interval_ms = le32toh(wire.interval_ms),
		.timewait_ms = le32toh(wire.timewait_ms),
		.status = (int32_t)le32toh(wire.status),
		.flags = le16toh(wire.flags),
		.faults = le16toh(wire.faults),
		.outcome = wire.outcome,
		.phase = wire.phase,
		.cause = wire.cause,
		.action = wire.action,
	};
	for (enum mark mark = 0; mark < MARK_COUNT; mark++) {
		record->at_ns[mark] = le64toh(wire.at_ns[mark]);
		times |= record->at_ns[mark];
	}
	return record->attempt <= LARGEST_COUNT && times < LARGEST_TIME_NS &&
	       record->faults < 1U << FAULT_COUNT && record->outcome < OUTCOME_COUNT &&
	       record->phase < PHASE_COUNT && record->cause < CAUSE_COUNT &&
	       record->action < ACTION_COUNT;
}

static struct wire_sends sends_to_wire(const struct sends *sends)
{
	return (struct wire_sends){ .count = htole32(sends->count),
				    .limit = htole32(sends->limit),
				    .first_ns = htole64(sends->first_ns),
				    .last_ns = htole64(sends->last_ns),
				    .least_gap_ns = htole64(sends->least_gap_ns),
				    .most_gap_ns = htole64(sends->most_gap_ns) };
}

static struct sends sends_from_wire(const struct wire_sends *wire)
{
	return (struct sends){ .count = le32toh(wire->count),
			       .limit = le32toh(wire->limit),
			       .first_ns = le64toh(wire->first_ns),
			       .last_ns = le64toh(wire->last_ns),
			       .least_gap_ns = le64toh(wire->least_gap_ns),
			       .most_gap_ns = le64toh(wire->most_gap_ns) };
}

static bool has_sound_times(const struct sends *sends)
{
	return (sends->first_ns | sends->last_ns | sends->least_gap_ns | sends->most_gap_ns) <
	       LARGEST_TIME_NS;
}

static void put_traced(struct batch_writer *batch, const struct traced *traced)
{
	const struct wire_traced wire = { .handshake = sends_to_wire(&traced->handshake),
					  .dreq = sends_to_wire(&traced->dreq),
					  .dreq_repeats = htole32(traced->dreq_repeats),
					  .from_timewait = htole32(traced->from_timewait),
					  .stateless = htole32(traced->stateless),
					  .comm_id = htole32(traced->comm_id) };

	put(batch, &wire, sizeof(wire));
}

static bool get_traced(struct batch_reader *reader, struct traced *traced)
{
	struct wire_traced wire;

	if (!get(reader, &wire, sizeof(wire)))
		return false;
	*traced = (struct traced){ .handshake = sends_from_wire(&wire.handshake),
				   .dreq = sends_from_wire(&wire.dreq),
				   .dreq_repeats = le32toh(wire.dreq_repeats),
				   .from_timewait = le32toh(wire.from_timewait),
				   .stateless = le32toh(wire.stateless),
				   .comm_id = le32toh(wire.comm_id) };
	return has_sound_times(&traced->handshake) && has_sound_times(&traced->dreq);
}

static void put_heard(struct batch_writer *batch, const struct end_record *end_record)
{
	const struct sends *handshake = &end_record->heard.handshake,
			   *dreq = &end_record->heard.dreq;
	const struct wire_heard wire = { htole32(handshake->count), htole32(dreq->count),
					 htole64(handshake->last_ns), htole64(dreq->last_ns) };

	put(batch, &wire, sizeof(wire));
}

static bool get_heard(struct batch_reader *reader, struct end_record *end_record)
{
	struct sends *handshake = &end_record->heard.handshake, *dreq = &end_record->heard.dreq;
	struct wire_heard wire;

	if (!get(reader, &wire, sizeof(wire)))
		return false;
	handshake->count = le32toh(wire.handshakes);
	handshake->last_ns = le64toh(wire.last_handshake_ns);
	dreq->count = le32toh(wire.dreqs);
	dreq->last_ns = le64toh(wire.last_dreq_ns);
	return has_sound_times(handshake) && has_sound_times(dreq);
}

static void put_qp_attrs(struct batch_writer *batch, const struct qp_attrs *attrs)
{
	struct wire_qp_attrs wire = { .known = htole64(attrs->known) };

	for (enum qp_attr attr = 0; attr < QP_ATTR_COUNT; attr++)
		wire.of[attr] = htole32(attrs->of[attr]);
	put(batch, &wire, sizeof(wire));
}

static bool get_qp_attrs(struct batch_reader *reader, struct qp_attrs *attrs)
{
	struct wire_qp_attrs wire;

	if (!get(reader, &wire, sizeof(wire)))
		return false;
	attrs->known = le64toh(wire.known);
	for (enum qp_attr attr = 0; attr < QP_ATTR_COUNT; attr++)
		attrs->of[attr] = le32toh(wire.of[attr]);
	return attrs->known < UINT64_C(1) << QP_ATTR_COUNT;
}

bool batch_add_record(struct batch_writer *batch, const struct end_record *end_record,
		      struct resent resent)
{
	const struct wire_resent newest = { htole64(resent.handshake), htole64(resent.dreq) };

	memcpy(batch->bytes + BATCH_HEADER_BYTES, &newest, sizeof(newest));
	batch->length = max_u64(batch->length, BATCH_HEADER_BYTES + sizeof(newest));
	put_record(batch, &end_record->record);
	if (conn_record_is_exact(&end_record->record))
		put_traced(batch, &end_record->traced);
	if (end_record->record.flags & RECORD_COUNTED)
		put_heard(batch, end_record);
	if (end_record->record.flags & RECORD_QP_SAMPLED)
		put_qp_attrs(batch, &end_record->qp_attrs);
	write_header(batch, BATCH_RECORDS);
	return batch->length + LONGEST_RECORD <= BATCH_RECORDS_BYTES;
}

bool batch_next_record(struct batch_reader *reader, struct end_record *end_record)
{
	const struct conn_record *record = &end_record->record;
	struct batch_reader rest = *reader;

	*end_record = (struct end_record){ .record.flags = 0 };
	if (!get_record(&rest, &end_record->record) ||
	    (conn_record_is_exact(record) && !get_traced(&rest, &end_record->traced)) ||
	    (record->flags & RECORD_COUNTED && !get_heard(&rest, end_record)) ||
	    (record->flags & RECORD_QP_SAMPLED && !get_qp_attrs(&rest, &end_record->qp_attrs)))
		return false;
	*reader = rest;
	return true;
}
