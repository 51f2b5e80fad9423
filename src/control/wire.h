/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* The control channel's messages, which cmstress(5) describes. Readers trust nothing. */
#ifndef CMSTRESS_CONTROL_WIRE_H
#define CMSTRESS_CONTROL_WIRE_H

#include "conn/lane.h"
#include "host/facts.h"
#include "result/doc.h"

#define WIRE_PROTOCOL 1
#define WIRE_DEFAULT_PORT 7471
/* No message of ours comes near this, since lists are cut into batches. */
#define WIRE_LINE_BYTES 65536
#define WIRE_RECORDS_PER_LINE 64
#define WIRE_DONE_PER_LINE 128

struct hello {
	struct plan plan;
	uint64_t listeners; /* for each worker */
	uint64_t job;
	char rdma_addr[96]; /* or empty */
	bool dry; /* only check the plan */
};

struct offer {
	struct device_facts device;
	struct findings findings;
};

struct ready {
	uint64_t token;
	uint16_t ports[PLAN_MAX_LISTENERS];
	size_t port_count;
};

json_t *wire_message(const char *type);
bool wire_is(const json_t *message, const char *type);
/* One line, without its newline. NULL unless it is an object with a type. */
json_t *wire_parse(const char *line, size_t length);

json_t *wire_hello(const struct hello *hello);
int wire_read_hello(struct hello *hello, const json_t *message, struct error *err);
json_t *wire_offer(const struct offer *offer);
int wire_read_offer(struct offer *offer, const json_t *message, struct error *err);
json_t *wire_ready(const struct ready *ready);
int wire_read_ready(struct ready *ready, const json_t *message, struct error *err);
json_t *wire_error(const struct error *err);
void wire_read_error(struct error *err, const json_t *message);
json_t *wire_order(const struct order *order);
bool wire_read_order(struct order *order, const json_t *message);

/* An entry of a "records" or "done" message's list. */
json_t *wire_record(const struct record *record);
bool wire_read_record(struct record *record, const json_t *entry);
json_t *wire_done(uint32_t slot, uint64_t attempt);
bool wire_read_done(uint32_t *slot, uint64_t *attempt, const json_t *entry);

#endif
