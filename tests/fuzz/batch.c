// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * A batch of the control channel. Each item that is read must be written again as the same bytes,
 * and a record goes on to its conn_result.
 */
#include <string.h>

#include "control/wire.h"
#include "fuzz.h"
#include "result/attempt.h"

static void take_record(const struct end_record *end_record)
{
	struct conn_result conn = { .end[ROLE_CLIENT].record.flags = RECORD_PRESENT,
				    .end[ROLE_SERVER] = *end_record,
				    .client = "",
				    .peer = "" };
	struct attempt attempt;
	struct error err;
	struct plan plan;

	plan_init(&plan);
	plan_complete(&plan, &err);
	conn_result_join(&conn, &plan);
	attempt_from_conn_result(&attempt, &conn);
	attempt_add_timeline(&attempt, &conn);
	json_decref(fields_write(attempt_fields, &attempt));
	fields_free(attempt_fields, &attempt);
}

static void read_items(const struct message *message)
{
	static uint8_t bytes[BATCH_RECORDS_BYTES];
	struct batch_reader reader = message->batch;

	for (;;) {
		const uint8_t *start = reader.at;
		struct batch_writer again = { .bytes = bytes };
		struct end_record end_record;
		struct done done;
		size_t size;

		if (message->type == MESSAGE_DONE && batch_next_done(&reader, &done)) {
			batch_add_done(&again, done);
		} else if (message->type == MESSAGE_RECORDS &&
			   batch_next_record(&reader, &end_record)) {
			batch_add_record(&again, &end_record, message->resent);
			take_record(&end_record);
		} else {
			return;
		}
		size = (size_t)(reader.at - start);
		if (size > again.length || memcmp(start, bytes + again.length - size, size) != 0)
			abort();
	}
}

/* The batch is copied, so that a read past its end is a read past an allocation. */
void fuzz(char *text, size_t length)
{
	static struct message message;
	const uint8_t *input = (const uint8_t *)text;
	uint8_t *bytes;

	if (length < BATCH_HEADER_BYTES || !batch_begins_with(*input) ||
	    batch_length(input) > length)
		return;
	bytes = memcpy(memory_new(1, batch_length(input)), input, batch_length(input));
	wire_read_batch(&message, bytes);
	if (!message.unusable)
		read_items(&message);
	free(bytes);
}
