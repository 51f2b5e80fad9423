// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "verify/explore/step_values.h"

#include <inttypes.h>

#define IN(input) (1U << CM_INPUT_##input)
#define HANDSHAKE (IN(REQ) | IN(REP))
#define SIDR (IN(SIDR_REQ) | IN(SIDR_REP))
#define PACKETS (IN(CONNECT) - 1)
#define CALLS (IN(CONNECT) | IN(ACCEPT))
/* librdmacm refuses more than the device can do, and every device can do this many. */
#define MOST_READS 4

static const struct optional_field {
	enum cm_field field;
	unsigned int inputs, reported_for;
	enum cm_field reported_as;
	uint64_t largest; /* or 0 for all that the field can hold */
} optional_fields[] = {
	{ CM_RESPONDER_RESOURCES, HANDSHAKE, HANDSHAKE, CM_INITIATOR_DEPTH, 0 },
	{ CM_INITIATOR_DEPTH, HANDSHAKE, HANDSHAKE, CM_RESPONDER_RESOURCES, 0 },
	{ CM_RESPONDER_RESOURCES, CALLS, .largest = MOST_READS },
	{ CM_INITIATOR_DEPTH, CALLS, .largest = MOST_READS },
	{ CM_RETRY_COUNT, IN(REQ) | IN(CONNECT), IN(REQ), CM_RETRY_COUNT, 0 },
	{ CM_RNR_RETRY, HANDSHAKE | CALLS, HANDSHAKE, CM_RNR_RETRY, 0 },
	{ CM_SRQ, HANDSHAKE | CALLS, HANDSHAKE, CM_SRQ, 0 },
	{ CM_FLOW_CONTROL, HANDSHAKE | CALLS, HANDSHAKE, CM_FLOW_CONTROL, 0 },
	{ CM_PSN, .inputs = HANDSHAKE },
	{ CM_Q_KEY, .inputs = HANDSHAKE },
	{ CM_EECN, .inputs = HANDSHAKE },
	{ CM_REMOTE_TIMEOUT, .inputs = IN(REQ) },
	{ CM_TRAFFIC_CLASS, .inputs = IN(REQ) },
	{ CM_FLOW_LABEL, .inputs = IN(REQ) },
	{ CM_VENDOR_ID, .inputs = IN(REQ) },
	{ CM_ATTRIBUTE_MODIFIER, .inputs = HANDSHAKE },
	{ CM_FAILOVER, .inputs = IN(REP) },
	{ CM_DATA, PACKETS | CALLS | IN(REJECT), HANDSHAKE | SIDR | IN(REJ), CM_DATA, 0 },
};

uint32_t step_optional_fields(const struct conversation_step *step)
{
	uint32_t fields = 0;

	for (size_t i = 0; i < COUNT_OF(optional_fields); i++)
		if (!step->is_datagram || optional_fields[i].field == CM_DATA)
			fields |= (optional_fields[i].inputs >> step->input & 1) << i;
	return fields;
}

/* Half of all values are at an end of their range, where faults are likeliest. */
static uint64_t pick(uint64_t *random, uint64_t least, uint64_t largest)
{
	const uint64_t kind = random_next(random) % 4;

	if (kind < 2)
		return kind ? largest : least;
	return least + random_next(random) % (largest - least + 1);
}

static enum cm_message carrier_of(const struct conversation_step *step)
{
	if (step->input == CM_INPUT_CONNECT)
		return step->is_datagram ? CM_SIDR_REQ : CM_REQ;
	if (step->is_datagram)
		return CM_SIDR_REP;
	if (step->input == CM_INPUT_ACCEPT)
		return CM_REP;
	return step->input == CM_INPUT_REJECT ? CM_REJ : step_message(step);
}

static void append_data(const struct conversation_step *step, uint64_t *random, struct line *line)
{
	static const char digits[] = "0123456789abcdef";
	const uint64_t room = min_u64(cm_size(carrier_of(step), CM_DATA), cm_size(CM_REP, CM_DATA));
	const uint64_t length = 2 * pick(random, 1, room);
	char text[2 * CM_MAD_BYTES] = "";

	for (size_t i = 0; i < length; i++)
		text[i] = digits[random_next(random) % 16];
	LINE_APPEND(*line, "%s", text);
}

/* Each field has a stream of its own, so that its value stays when another is left out. */
static void append_value(const struct conversation_step *step, size_t index, enum cm_field name,
			 struct line *line)
{
	const struct optional_field *optional = &optional_fields[index];
	uint64_t random = step->seed + index;

	LINE_APPEND(*line, " %s=", cm_fields[name].name);
	if (optional->field == CM_DATA)
		append_data(step, &random, line);
	else
		LINE_APPEND(
			*line, "%" PRIu64,
			pick(&random, 0,
			     optional->largest ? optional->largest : cm_largest(optional->field)));
}

void step_append_values(const struct conversation_step *step, struct line *line)
{
	for (size_t i = 0; i < COUNT_OF(optional_fields); i++)
		if (step->fields >> i & 1)
			append_value(step, i, optional_fields[i].field, line);
}

void step_append_reported(const struct conversation_step *step, struct line *line)
{
	for (size_t i = 0; i < COUNT_OF(optional_fields); i++)
		if (step->fields >> i & 1 && optional_fields[i].reported_for >> step->input & 1)
			append_value(step, i, optional_fields[i].reported_as, line);
}
