/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * The two messages that grow with the number of connections, "done" and "records". They are binary,
 * and are written and read in place, with no allocation. control/README has their layout.
 */
#ifndef CMSTRESS_CONTROL_BATCH_H
#define CMSTRESS_CONTROL_BATCH_H

#include "conn/record.h"

/* A batch's first byte. No JSON text starts with either. */
enum batch_kind { BATCH_DONE = 1, BATCH_RECORDS = 2 };

#define BATCH_HEADER_BYTES 3
/* A server reads "done", and its --max-line may be as low as this. */
#define BATCH_DONE_BYTES 4096
#define BATCH_RECORDS_BYTES 32768

struct done {
	uint32_t slot;
	uint64_t attempt;
};

/* A batch that is being written. It is empty while @length is 0. */
struct batch_writer {
	uint8_t *bytes; /* BATCH_DONE_BYTES or BATCH_RECORDS_BYTES, which the owner provides */
	size_t length;
};

/* What is left to read of a batch. */
struct batch_reader {
	const uint8_t *at;
	size_t left;
};

/* After each of these the batch is ready to send. They return false if no other would fit. */
bool batch_add_done(struct batch_writer *batch, struct done done);
bool batch_add_record(struct batch_writer *batch, const struct end_record *end_record,
		      struct resent resent);

static inline bool batch_begins_with(uint8_t first_byte)
{
	return first_byte == BATCH_DONE || first_byte == BATCH_RECORDS;
}

/* The length of the whole batch that has this header. */
size_t batch_length(const uint8_t header[BATCH_HEADER_BYTES]);
/* Starts to read a whole batch. Sets @resent if it has records. False if it is malformed. */
bool batch_open(struct batch_reader *reader, const uint8_t *bytes, struct resent *resent);
/*
 * The batch_next functions return false at the end of the batch, and at an item that is malformed.
 * Only after such an item is anything left to read.
 */
bool batch_next_done(struct batch_reader *reader, struct done *done);
bool batch_next_record(struct batch_reader *reader, struct end_record *end_record);

#endif
