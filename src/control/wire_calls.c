// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* The body of a "calls" message, which is a struct call_message. */
#include <string.h>

#include "control/wire.h"

static const char *const kind_names[] = { "host",   "start",	 "progress", "stop",
					  "result", "ask_trace", "trace",    NULL };
static const char *const address_names[] = { "ipv4", "ipv6", "link_local", "gid", NULL };
static const char *const verdict_names[] = { "passed",	"stopped",     "unexpected",
					     "crashed", "unavailable", "impossible",
					     "leaked",	"stuck",       NULL };

/* A TEXT field would not keep the ends of the lines. */
static json_t *write_statements(const void *at)
{
	return json_string(at);
}

static int read_statements(void *at, const json_t *value, struct error *err)
{
	const char *text = json_string_value(value);

	if (!text || strlen(text) >= CALL_TEXT_BYTES)
		return error_set(err, STATUS_CANNOT_RUN,
				 "the client's scenario is missing or too long");
	memcpy(at, text, strlen(text) + 1);
	return 0;
}

static json_t *write_ports(const void *at)
{
	const uint64_t *ports = at;
	json_t *list = json_array();
	size_t count = CALL_MOST_NAMES;

	while (count && !ports[count - 1])
		count--;
	for (size_t i = 0; i < count; i++)
		json_array_append_new(list, json_integer((json_int_t)ports[i]));
	return list;
}

static int read_ports(void *at, const json_t *list, struct error *err)
{
	uint64_t *ports = at;

	for (size_t i = 0; i < min_u64(json_array_size(list), CALL_MOST_NAMES); i++)
		ports[i] = (uint16_t)doc_whole(json_array_get(list, i));
	return 0;
}

#define OWNER struct call_trace_step
static const struct field step_fields[] = {
	{ COUNT("step", step, NONE) },
	{ COUNT("at_us", at_us, NONE) },
	{ CHOICE("end", end, NONE, role_names), .required = true },
	{ TEXT("what", what.text, NONE) },
	{ FLAG("offending", offending) },
	{ 0 },
};
#undef OWNER

static json_t *write_trace(const void *at)
{
	const struct call_trace *trace = at;
	json_t *list = json_array();

	for (size_t i = 0; i < trace->count; i++)
		json_array_append_new(list, fields_write(step_fields, &trace->steps[i]));
	return list;
}

static int read_trace(void *at, const json_t *list, struct error *err)
{
	struct call_trace *trace = at;

	trace->count = min_u64(json_array_size(list), CALL_TRACE_STEPS);
	for (size_t i = 0; i < trace->count; i++)
		if (fields_read(step_fields, &trace->steps[i], json_array_get(list, i), err))
			return -1;
	return 0;
}

#define OWNER struct call_message
static const struct field header_fields[] = {
	{ CHOICE("kind", kind, NONE, kind_names), .required = true },
	{ COUNT("round", round, NONE) },
	{ 0 },
};
static const struct field body_fields[CALLS_TRACE + 1][6] = {
	[CALLS_HOST] = { { TEXT("*", host.addresses[0].text, NONE), .names = address_names },
			 { CHOICE("usual", host.usual, NONE, address_names), .required = true },
			 { COUNT("port_base", host.port_base, NONE) },
			 { COUNT("qpn_base", host.qpn_base, NONE) } },
	[CALLS_START] = { { COUNT("seed", start.seed, NONE) },
			  { COUNT("patience_ms", start.patience_ms, NONE) },
			  { CUSTOM("text", start.text, NONE, write_statements, read_statements) } },
	[CALLS_PROGRESS] = { { COUNT("steps", progress.steps, NONE) },
			     { CUSTOM("ports", progress.ports, NONE, write_ports, read_ports) } },
	[CALLS_RESULT] = { { CHOICE("verdict", result.verdict, NONE, verdict_names),
			     .required = true },
			   { COUNT("line", result.line, NONE) },
			   { TEXT("text", result.text, NONE) },
			   { TEXT("stack", result.stack, NONE) },
			   { COUNT("*", result.counts[0], NONE), .names = call_count_names } },
	[CALLS_TRACE] = { { CUSTOM("steps", trace, NONE, write_trace, read_trace) } },
};

json_t *wire_write_calls(const void *at)
{
	const struct call_message *message = *(const struct call_message *const *)at;
	json_t *doc = fields_write(header_fields, message);

	if (body_fields[message->kind]->key)
		json_object_update_new(doc, fields_write(body_fields[message->kind], message));
	return doc;
}

int wire_read_calls(void *at, const json_t *doc, struct error *err)
{
	struct call_message *message = memory_new(1, sizeof(*message));

	*(struct call_message **)at = message;
	if (fields_read(header_fields, message, doc, err))
		return -1;
	return fields_read(body_fields[message->kind], message, doc, err);
}
