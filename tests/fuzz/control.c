// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * A control message. What is read is written again, and a conn_record goes on to its conn_result.
 */
#include "control/wire.h"
#include "fuzz.h"
#include "result/attempt.h"

static int discard(const char *bytes, size_t length, void *context)
{
	return 0;
}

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

void fuzz(char *text, size_t length)
{
	static struct message message;

	if (wire_read(&message, text, length) && !message.unusable) {
		if (wire_write(&message, discard, NULL))
			abort();
		if (message.type == MESSAGE_RECORDS && message.records.count)
			take_record(message.records.items);
	}
	wire_free(&message);
}
