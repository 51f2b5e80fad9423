// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* A control message, given to every reader, and a record on to its row. */
#include "control/wire.h"
#include "fuzz.h"
#include "result/attempt.h"
#include "result/facts_codec.h"

static void take_entry(const json_t *entry)
{
	struct row row = { .end[ROLE_CLIENT].half.flags = HALF_PRESENT };
	struct error err;
	struct plan plan;
	uint64_t attempt;
	uint32_t slot;

	wire_read_done(&slot, &attempt, entry);
	plan_init(&plan);
	if (plan_complete(&plan, &err) || !wire_read_record(&row.end[ROLE_SERVER], entry))
		return;
	row_join(&row, &plan);
	json_decref(row_to_json(&row));
}

void fuzz(char *text, size_t length)
{
	static struct end_facts facts;
	static struct offer offer;
	json_t *message = wire_parse(text, length);
	struct hello hello;
	struct ready ready;
	struct order order;
	struct error err;

	wire_read_hello(&hello, message, &err);
	wire_read_offer(&offer, message, &err);
	wire_read_ready(&ready, message, &err);
	wire_read_order(&order, message);
	wire_read_error(&err, message);
	end_facts_from_json(&facts, json_object_get(message, "facts"));
	json_decref(end_facts_to_json(&facts));
	take_entry(json_array_get(json_object_get(message, "list"), 0));
	json_decref(message);
}
