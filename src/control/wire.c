// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* The keys of each message, and the checks on a message that has been read. */
#include "control/wire.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "config.h"
#include "result/facts_fields.h"
#include "result/plan_codec.h"

static const char *const type_names[] = {
	"hello",	 "error",    "offer",	   "open",	 "ready",     "order",
	"settled",	 "stopping", "finish",	   "summary",	 "heartbeat", "agent_request",
	"agent_reply",	 "overdue",  "knock",	   "challenge",	 "proof",     "path_challenge",
	"path_response", "read_log", "kernel_log", "cm_timeout", "calls",     NULL
};
/* The other orders never leave a process, so they have no names. */
static const char *const order_names[] = {
	[ORDER_CONNECT] = "connect",	   [ORDER_EXPECT_DREQ] = "expect_dreq",
	[ORDER_DISCONNECT] = "disconnect", [ORDER_STOP] = "stop",
	[ORDER_ABANDON] = "abandon",	   NULL
};

static json_t *write_ports(const void *at)
{
	const struct ready *ready = at;
	json_t *list = json_array();

	for (size_t i = 0; i < ready->port_count; i++)
		json_array_append_new(list, json_integer(ready->ports[i]));
	return list;
}

static int read_ports(void *at, const json_t *list, struct error *err)
{
	struct ready *ready = at;

	ready->port_count = min_u64(json_array_size(list), COUNT_OF(ready->ports));
	for (size_t i = 0; i < ready->port_count; i++) {
		const uint64_t port = doc_whole(json_array_get(list, i));

		if (!port || port > UINT16_MAX)
			return error_set(err, STATUS_CANNOT_RUN,
					 "the other end named an RDMA port outside 1-65535");
		ready->ports[i] = (uint16_t)port;
	}
	return 0;
}

static json_t *write_rails(const void *at)
{
	const struct rails *rails = at;
	json_t *list = json_array();

	for (size_t i = 0; i < rails->count; i++)
		json_array_append_new(list,
				      json_string(address_text(&rails->addresses[i], false).text));
	return list;
}

/* The rails are only a hint, so an entry that is not an address is skipped. */
static int read_rails(void *at, const json_t *list, struct error *err)
{
	struct rails *rails = at;

	for (size_t i = 0; i < min_u64(json_array_size(list), COUNT_OF(rails->addresses)); i++) {
		const char *text = json_string_value(json_array_get(list, i));

		if (text && address_read(text, &rails->addresses[rails->count]))
			rails->count++;
	}
	return 0;
}

static json_t *write_data(const void *at)
{
	char hex[BLOB_HEX_SIZE];

	units_hex(at, hex);
	return doc_of_text(hex);
}

static int read_data(void *at, const json_t *value, struct error *err)
{
	if (json_is_string(value) && !units_read_hex(json_string_value(value), at))
		return error_set(err, STATUS_CANNOT_RUN,
				 "the other end sent private data that is not hexadecimal");
	return 0;
}

/* A list in the order of enum qp_attr, with null for each that is not known. */
static json_t *write_qp_attrs(const void *at)
{
	const struct qp_attrs *attrs = at;
	json_t *list = json_array();

	for (enum qp_attr attr = 0; attrs->known >> attr; attr++)
		json_array_append_new(list, attrs->known >> attr & 1 ?
						    json_integer(attrs->of[attr]) :
						    json_null());
	return list;
}

static int read_qp_attrs(void *at, const json_t *list, struct error *err)
{
	struct qp_attrs *attrs = at;

	if (list && !json_is_array(list))
		return error_set(err, STATUS_CANNOT_RUN, "a QP's attributes are not a list");
	for (size_t attr = 0; attr < json_array_size(list); attr++) {
		const json_t *value = json_array_get(list, attr);

		if (json_is_null(value))
			continue;
		if (attr >= QP_ATTR_COUNT || doc_whole(value) > UINT32_MAX)
			return error_set(err, STATUS_CANNOT_RUN, "a QP's attributes are malformed");
		attrs->of[attr] = (uint32_t)doc_whole(value);
		attrs->known |= UINT64_C(1) << attr;
	}
	return 0;
}

#define OWNER struct parameters
static const struct field parameter_fields[] = {
	{ MEASURE("*", of[0], NONE), .names = parameter_names },
	{ CUSTOM("data", data, NONE, write_data, read_data) },
	{ 0 },
};
#undef OWNER

#define OWNER struct message
#define MOST_FIELDS 16
static const struct field message_fields[MESSAGE_UNKNOWN + 1][MOST_FIELDS + 1] = {
	[MESSAGE_HELLO] = { { CUSTOM("plan", hello.plan, NONE, plan_write_changes,
				     plan_read_changes) },
			    { COUNT("listeners", hello.listeners, NONE) },
			    { COUNT("job", hello.job, NONE) },
			    { TEXT("rdma_addr", hello.rdma_addr.text, NONE), .exact = true },
			    { FLAG("dry", hello.dry) },
			    { FLAG("probe", hello.probe) },
			    { FLAG("taps", hello.taps), .sparse = true },
			    { CUSTOM("rails", hello.rails, NONE, write_rails, read_rails) },
			    { FLAG("bound", hello.rails.bound) },
			    { FLAG("only_infiniband", hello.rails.only_infiniband) },
			    { COUNT("rails_pkey", hello.rails.pkey, NONE) },
			    { FLAG("messages_optional", hello.messages_optional) },
			    { FLAG("wants_caller", hello.wants_caller) },
			    { FLAG("explores", hello.explores) },
			    { FLAG("wants_agent", hello.wants_agent) } },
	[MESSAGE_ERROR] = { { TEXT("text", error.text, NONE) },
			    { FLAG("unsupported", error.unsupported) },
			    { FLAG("busy", error.busy) },
			    { FLAG("denied", denied) } },
	[MESSAGE_CHALLENGE] = { { TEXT("value", challenge.text, NONE), .exact = true } },
	[MESSAGE_PROOF] = { { TEXT("value", proof.text, NONE), .exact = true } },
	[MESSAGE_OFFER] = { { GROUP("device", offer.device, NONE, device_fields) },
			    { CUSTOM("findings", offer.findings, NONE, findings_write,
				     findings_read) } },
	[MESSAGE_OPEN] = { { TEXT("address", open.address.text, NONE), .exact = true },
			   { FLAG("is_gid", open.is_gid) },
			   { FLAG("by_gid", open.by_gid) } },
	[MESSAGE_CM_TIMEOUT] = { { COUNT("exponent", cm_timeout, NONE), .required = true } },
	[MESSAGE_PATH_CHALLENGE] = { { COUNT("port", port, NONE), .required = true } },
	[MESSAGE_PATH_RESPONSE] = { { COUNT("secret", secret, NONE), .required = true } },
	[MESSAGE_READY] = { { COUNT("token", ready.token, NONE) },
			    { COUNT("epoch_us", ready.epoch_us, NONE) },
			    { FLAG("unproved", ready.unproved) },
			    { COUNT("answers_lost", ready.answers_lost, NONE) },
			    { CUSTOM("ports", ready, NONE, write_ports, read_ports) } },
	[MESSAGE_ORDER] = { { CHOICE("order", order.type, NONE, order_names), .required = true },
			    { COUNT("value", order.value, NONE) } },
	[MESSAGE_SETTLED] = { { COUNT("orders", orders, NONE) } },
	[MESSAGE_OVERDUE] = { { COUNT("count", overdue, NONE) } },
	[MESSAGE_STOPPING] = { { TEXT("text", error.text, NONE) }, { FLAG("at_once", at_once) } },
	[MESSAGE_SUMMARY] = { { GROUP("facts", summary, NONE, summary_fields) } },
	[MESSAGE_KERNEL_LOG] = { { GROUP("log", kernel_log, NONE, kernel_log_fields) } },
	[MESSAGE_CALLS] = { { .key = "body",
			      .type = TYPE_CUSTOM,
			      .at = offsetof(OWNER, calls),
			      .write = wire_write_calls,
			      .read = wire_read_calls } },
	[MESSAGE_AGENT_REQUEST] = { { CHOICE("op", request.op, NONE, agent_op_names),
				      .required = true },
				    { COUNT("run", request.run, NONE) },
				    { COUNT("id", request.id, NONE) },
				    { COUNT("port", request.port, NONE) },
				    { GROUP("with", request.parameters, NONE, parameter_fields),
				      .required = true } },
	[MESSAGE_AGENT_REPLY] = { { CHOICE("event", reply.event, NONE, conn_event_names),
				    .nullable = true },
				  { COUNT("run", reply.run, NONE) },
				  { COUNT("id", reply.id, NONE) },
				  { COUNT("port", reply.port, NONE) },
				  { COUNT("qpn", reply.qpn, NONE) },
				  { COUNT("took_us", reply.took_us, NONE) },
				  { CUSTOM("qp", reply.qp, NONE, write_qp_attrs, read_qp_attrs) },
				  { GROUP("with", reply.parameters, NONE, parameter_fields),
				    .required = true } },
};

static bool can_be_clients_first(enum message_type type)
{
	return type == MESSAGE_KNOCK || type == MESSAGE_HELLO;
}

/* Whichever message an end sends first names its protocol and its release. */
static bool can_be_first(enum message_type type)
{
	return can_be_clients_first(type) || type == MESSAGE_CHALLENGE || type == MESSAGE_OFFER ||
	       type == MESSAGE_ERROR;
}

int wire_write(const struct message *message, int (*put)(const char *, size_t, void *),
	       void *context)
{
	json_t *doc = json_pack("{ss}", "type", type_names[message->type]);
	int failed;

	if (can_be_first(message->type)) {
		json_object_set_new(doc, "protocol", json_integer(WIRE_PROTOCOL));
		json_object_set_new(doc, "release", json_string(PACKAGE_VERSION));
	}
	if (message_fields[message->type]->key)
		json_object_update_new(doc, fields_write(message_fields[message->type], message));
	failed = json_dump_callback(doc, put, context, JSON_COMPACT);
	json_decref(doc);
	return failed ? -1 : 0;
}

static int check_hello(struct hello *hello, struct error *err)
{
	hello->listeners = max_u64(hello->listeners, 1);
	if (hello->plan.bare)
		return error_set(err, STATUS_USAGE, "a --bare run has no control channel");
	if (hello->listeners * hello->plan.workers > PLAN_MAX_LISTENERS)
		return error_set(err, STATUS_USAGE, "a run can have at most %d listeners",
				 PLAN_MAX_LISTENERS);
	return 0;
}

/*
 * Either end may print this error, so it names the client and the server. Peers of protocol 1 send
 * neither their protocol nor their release.
 */
static int check_protocol(struct message *message, const json_t *doc, struct error *err)
{
	const uint64_t protocol = or_default(doc_whole(doc_get(doc, "protocol")), 1);
	const char *release = json_string_value(doc_get(doc, "release"));
	const enum role sender = can_be_clients_first(message->type) ? ROLE_CLIENT : ROLE_SERVER;
	struct words ends[ROLE_COUNT];

	message->other_protocol = can_be_first(message->type) && protocol != WIRE_PROTOCOL;
	if (!message->other_protocol)
		return 0;
	if (!release)
		release = protocol == 1 ? "1.0 or 1.1" : "of an unknown release";
	ends[sender] = words_format("%.24s (control protocol %" PRIu64 ")", release, protocol);
	ends[!sender] = words_format("%s (control protocol %d)", PACKAGE_VERSION, WIRE_PROTOCOL);
	return error_set(err, STATUS_CANNOT_RUN,
			 "the client is cmstress %s, and the server is cmstress %s. Install the "
			 "same release at both ends",
			 ends[ROLE_CLIENT].text, ends[ROLE_SERVER].text);
}

static int read_body(struct message *message, const json_t *doc, struct error *err)
{
	if (message->type == MESSAGE_UNKNOWN)
		return error_set(err, STATUS_CANNOT_RUN,
				 "the other end sent a message of an unknown type");
	if (check_protocol(message, doc, err))
		return -1;
	if (fields_read(message_fields[message->type], message, doc, err))
		return -1;
	if (message->type == MESSAGE_OFFER && message->offer.device.ack_delay > 31)
		return error_set(err, STATUS_CANNOT_RUN,
				 "the server did not give an ACK delay from 0 to 31");
	if ((message->type == MESSAGE_AGENT_REQUEST &&
	     (message->request.run >= AGENT_MAX_RUNS || message->request.id >= AGENT_MAX_IDS)) ||
	    (message->type == MESSAGE_AGENT_REPLY && message->reply.run >= AGENT_MAX_RUNS))
		return error_set(
			err, STATUS_CANNOT_RUN,
			"the other end named a scenario run or an id that is out of range");
	return message->type == MESSAGE_HELLO ? check_hello(&message->hello, err) : 0;
}

bool wire_read(struct message *message, const char *line, size_t length)
{
	json_t *doc = json_loadb(line, length, 0, NULL);
	const char *name = json_string_value(doc_get(doc, "type"));
	const int type = name ? text_find(type_names, name) : -1;
	struct error err;

	memset(message, 0, sizeof(*message));
	message->type = type < 0 ? MESSAGE_UNKNOWN : (enum message_type)type;
	message->unusable = read_body(message, doc, &err);
	if (message->unusable)
		message->error = err;
	message->error.status = STATUS_CANNOT_RUN;
	json_decref(doc);
	return name != NULL;
}

void wire_read_batch(struct message *message, const uint8_t *bytes)
{
	/* The rest of the union is many times the size of a small batch. */
	memset(message, 0, offsetof(struct message, batch));
	message->type = bytes[0] == BATCH_DONE ? MESSAGE_DONE : MESSAGE_RECORDS;
	message->unusable = !batch_open(&message->batch, bytes, &message->resent);
	if (message->unusable)
		error_set(&message->error, STATUS_CANNOT_RUN,
			  "the other end sent malformed records");
}

void wire_free(struct message *message)
{
	if (message->type == MESSAGE_CALLS)
		free((void *)message->calls);
}

int wire_expect(const struct message *message, enum message_type type, struct error *err)
{
	if (message->type != type && !message->other_protocol)
		return error_set(err, STATUS_CANNOT_RUN,
				 "expected a '%s' message on the control channel",
				 type_names[type]);
	if (message->unusable)
		*err = message->error;
	return message->unusable ? -1 : 0;
}
