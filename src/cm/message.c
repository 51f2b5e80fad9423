// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "cm/message.h"

#include <arpa/inet.h>
#include <inttypes.h>
#include <string.h>

#define BASE_VERSION 1

const char *const cm_message_names[] = { "req",	 "mra",	     "rej",	 "rep", "rtu", "dreq",
					 "drep", "sidr_req", "sidr_rep", "lap", "apr", NULL };
const char *const cm_message_titles[] = { "REQ", "MRA", "REJ", "REP", "RTU", "DREQ", "DREP", NULL };

/* Bits count from the top of their byte. */
#define BIT(byte, bit) (8 * (byte) + (bit) + 1)
#define AT(byte) BIT(byte, 0)
#define IN_ALL(byte) AT(byte), AT(byte), AT(byte), AT(byte), AT(byte), AT(byte), AT(byte)
#define DEC CM_FORM_DECIMAL
#define HEX CM_FORM_HEX

/* Chapter 12 of the InfiniBand specification, and annex A11 for rdma_cm's header. */
/* clang-format off */
const struct cm_field_row cm_fields[CM_FIELD_COUNT] = {
	[CM_BASE_VERSION] =	{ "base_version", DEC, 8, false, { IN_ALL(0) } },
	[CM_MGMT_CLASS] =	{ "class", DEC, 8, false, { IN_ALL(1) } },
	[CM_VERSION] =		{ "class_version", DEC, 8, false, { IN_ALL(2) } },
	[CM_METHOD] =		{ "method", DEC, 8, false, { IN_ALL(3) } },
	[CM_TID] =		{ "tid", HEX, 64, false, { IN_ALL(8) } },
	[CM_ATTRIBUTE] =	{ "attribute", HEX, 16, false, { IN_ALL(16) } },
	[CM_LOCAL_ID] =		{ "local_id", HEX, 32, true, { IN_ALL(24) } },
	[CM_REMOTE_ID] =	{ "remote_id", HEX, 32, true, { [CM_MRA] = AT(28), AT(28), AT(28), AT(28), AT(28), AT(28) } },
	[CM_PORT_SPACE] =	{ "port_space", HEX, 48, false, { [CM_REQ] = AT(32) } },
	[CM_PORT] =		{ "port", DEC, 16, false, { [CM_REQ] = AT(38) } },
	[CM_GUID] =		{ "guid", HEX, 64, false, { [CM_REQ] = AT(40), [CM_REP] = AT(52) } },
	[CM_QPN] =		{ "qpn", HEX, 24, true, { [CM_REQ] = AT(56), [CM_REP] = AT(36), [CM_DREQ] = AT(32) } },
	[CM_PSN] =		{ "psn", HEX, 24, false, { [CM_REQ] = AT(68), [CM_REP] = AT(44) } },
	[CM_RESPONDER_RESOURCES] = { "responder_resources", DEC, 8, false, { [CM_REQ] = AT(59), [CM_REP] = AT(48) } },
	[CM_INITIATOR_DEPTH] =	{ "initiator_depth", DEC, 8, false, { [CM_REQ] = AT(63), [CM_REP] = AT(49) } },
	[CM_TRANSPORT] =	{ "transport", DEC, 2, false, { [CM_REQ] = BIT(67, 5) } },
	[CM_FLOW_CONTROL] =	{ "flow_control", DEC, 1, false, { [CM_REQ] = BIT(67, 7), [CM_REP] = BIT(50, 7) } },
	[CM_TIMEOUT] =		{ "timeout", DEC, 5, true, { [CM_REQ] = AT(71) } },
	[CM_REMOTE_TIMEOUT] =	{ "remote_timeout", DEC, 5, false, { [CM_REQ] = AT(67) } },
	[CM_RETRIES] =		{ "retries", DEC, 4, true, { [CM_REQ] = AT(75) } },
	[CM_ACK_TIMEOUT] =	{ "ack_timeout", DEC, 5, true, { [CM_REQ] = AT(119) } },
	[CM_ACK_DELAY] =	{ "ack_delay", DEC, 5, true, { [CM_REP] = AT(50) } },
	[CM_RETRY_COUNT] =	{ "retry_count", DEC, 3, false, { [CM_REQ] = BIT(71, 5) } },
	[CM_RNR_RETRY] =	{ "rnr_retry", DEC, 3, false, { [CM_REQ] = BIT(74, 5), [CM_REP] = AT(51) } },
	[CM_SRQ] =		{ "srq", DEC, 1, false, { [CM_REQ] = BIT(75, 4), [CM_REP] = BIT(51, 3) } },
	[CM_PKEY] =		{ "pkey", HEX, 16, false, { [CM_REQ] = AT(72) } },
	[CM_MTU] =		{ "mtu", DEC, 4, false, { [CM_REQ] = AT(74) } },
	[CM_LOCAL_LID] =	{ "local_lid", DEC, 16, false, { [CM_REQ] = AT(76) } },
	[CM_REMOTE_LID] =	{ "remote_lid", DEC, 16, false, { [CM_REQ] = AT(78) } },
	[CM_LOCAL_GID] =	{ "local_gid", CM_FORM_ADDRESS, 128, false, { [CM_REQ] = AT(80) } },
	[CM_REMOTE_GID] =	{ "remote_gid", CM_FORM_ADDRESS, 128, false, { [CM_REQ] = AT(96) } },
	[CM_FLOW_LABEL] =	{ "flow_label", HEX, 20, false, { [CM_REQ] = AT(112) } },
	[CM_RATE] =		{ "rate", DEC, 6, false, { [CM_REQ] = BIT(115, 2) } },
	[CM_TRAFFIC_CLASS] =	{ "traffic_class", DEC, 8, false, { [CM_REQ] = AT(116) } },
	[CM_HOP_LIMIT] =	{ "hop_limit", DEC, 8, false, { [CM_REQ] = AT(117) } },
	[CM_SL] =		{ "sl", DEC, 4, false, { [CM_REQ] = AT(118) } },
	[CM_SUBNET_LOCAL] =	{ "subnet_local", DEC, 1, false, { [CM_REQ] = BIT(118, 4) } },
	[CM_CMA_VERSION] =	{ "cma_version", DEC, 8, false, { [CM_REQ] = AT(164) } },
	[CM_IP_VERSION] =	{ "ip_version", DEC, 4, false, { [CM_REQ] = AT(165) } },
	[CM_SOURCE_PORT] =	{ "source_port", DEC, 16, false, { [CM_REQ] = AT(166) } },
	[CM_SOURCE_IP] =	{ "source_ip", CM_FORM_ADDRESS, 128, false, { [CM_REQ] = AT(168) } },
	[CM_DESTINATION_IP] =	{ "destination_ip", CM_FORM_ADDRESS, 128, false, { [CM_REQ] = AT(184) } },
	[CM_ANSWERS] =		{ "answers", DEC, 2, true, { [CM_MRA] = AT(32), [CM_REJ] = AT(32) } },
	[CM_SERVICE_TIMEOUT] =	{ "service_timeout", DEC, 5, true, { [CM_MRA] = AT(33) } },
	[CM_REASON] =		{ "reason", DEC, 16, true, { [CM_REJ] = AT(34) } },
	[CM_INFO_LENGTH] =	{ "info_length", DEC, 7, false, { [CM_REJ] = AT(33) } },
	[CM_INFO] =		{ "info", HEX, 64, false, { [CM_REJ] = AT(36) } },
	[CM_DATA] =		{ "data", CM_FORM_DATA, 0, false, { AT(200), AT(34), AT(108), AT(60), AT(32), AT(36), AT(32) } },
};
/* clang-format on */

static unsigned int first_bit(enum cm_message message, enum cm_field field)
{
	return cm_fields[field].first_bit[message] - 1U;
}

uint64_t cm_largest(enum cm_field field)
{
	return UINT64_MAX >> (64 - cm_fields[field].bits);
}

/* The bytes that hold a number. No field spans more than eight. */
struct span {
	unsigned int first, end;
	unsigned int spare; /* bits after the field in the last byte */
	uint64_t word;
};

static struct span span_of(const struct cm_mad *mad, enum cm_field field)
{
	const unsigned int bit = first_bit(mad->message, field), past = bit + cm_fields[field].bits;
	struct span span = { .first = bit / 8, .end = (past + 7) / 8 };

	span.spare = 8 * span.end - past;
	for (unsigned int i = span.first; i < span.end; i++)
		span.word = span.word << 8 | mad->bytes[i];
	return span;
}

uint64_t cm_get(const struct cm_mad *mad, enum cm_field field)
{
	struct span span;

	if (!cm_has(mad->message, field))
		return 0;
	span = span_of(mad, field);
	return span.word >> span.spare & cm_largest(field);
}

void cm_set(struct cm_mad *mad, enum cm_field field, uint64_t value)
{
	struct span span;

	if (!cm_has(mad->message, field))
		return;
	span = span_of(mad, field);
	span.word &= ~(cm_largest(field) << span.spare);
	span.word |= (value & cm_largest(field)) << span.spare;
	for (unsigned int i = span.end; i-- > span.first; span.word >>= 8)
		mad->bytes[i] = (uint8_t)span.word;
}

size_t cm_size(enum cm_message message, enum cm_field field)
{
	return field == CM_DATA ? CM_MAD_BYTES - first_bit(message, field) / 8 : CM_GID_BYTES;
}

const uint8_t *cm_bytes(const struct cm_mad *mad, enum cm_field field)
{
	return &mad->bytes[first_bit(mad->message, field) / 8];
}

void cm_set_bytes(struct cm_mad *mad, enum cm_field field, const void *bytes, size_t length)
{
	uint8_t *to = &mad->bytes[first_bit(mad->message, field) / 8];
	const size_t size = cm_size(mad->message, field);

	memset(to, 0, size);
	if (length)
		memcpy(to, bytes, min_u64(length, size));
}

void cm_mad_init(struct cm_mad *mad, enum cm_message message)
{
	*mad = (struct cm_mad){ .message = message };
	cm_set(mad, CM_BASE_VERSION, BASE_VERSION);
	cm_set(mad, CM_MGMT_CLASS, CM_CLASS);
	cm_set(mad, CM_VERSION, CM_CLASS_VERSION);
	cm_set(mad, CM_METHOD, CM_METHOD_SEND);
	cm_set(mad, CM_ATTRIBUTE, CM_ATTRIBUTE_REQ + (uint64_t)message);
}

enum cm_decoded cm_decode(struct cm_mad *mad, const void *bytes, size_t length)
{
	uint64_t attribute;

	*mad = (struct cm_mad){ .message = CM_REQ };
	memcpy(mad->bytes, bytes, min_u64(length, CM_MAD_BYTES));
	if (length < CM_MAD_BYTES)
		return CM_SHORT;
	attribute = cm_get(mad, CM_ATTRIBUTE);
	if (cm_get(mad, CM_BASE_VERSION) != BASE_VERSION ||
	    cm_get(mad, CM_MGMT_CLASS) != CM_CLASS || cm_get(mad, CM_VERSION) != CM_CLASS_VERSION ||
	    cm_get(mad, CM_METHOD) != CM_METHOD_SEND || attribute < CM_ATTRIBUTE_REQ ||
	    attribute >= CM_ATTRIBUTE_REQ + CM_CONNECTION_MESSAGES)
		return CM_FOREIGN;
	mad->message = (enum cm_message)(attribute - CM_ATTRIBUTE_REQ);
	return CM_DECODED;
}

enum cm_field cm_field_named(const char *name)
{
	enum cm_field field = 0;

	while (field < CM_FIELD_COUNT && !text_same_name(cm_fields[field].name, name))
		field++;
	return field;
}

const char *const cm_answered_names[] = { "req", "rep", "other", NULL };

struct words cm_number_text(enum cm_field field, uint64_t value)
{
	if (field == CM_ANSWERS && value <= CM_ANSWERS_OTHER)
		return words_format("%s", cm_answered_names[value]);
	return words_format(cm_fields[field].form == CM_FORM_HEX ? "%#" PRIx64 : "%" PRIu64, value);
}

/* Without the zeros that pad it, and cut short if it is long. */
static struct words data_text(const uint8_t *bytes, size_t length)
{
	struct words words = { "0x" };
	const size_t most = sizeof(words.text) / 2 - 4;

	while (length > 1 && !bytes[length - 1])
		length--;
	for (size_t i = 0; i < min_u64(length, most); i++)
		text_append(words.text, sizeof(words.text), "%02x", bytes[i]);
	if (length > most)
		text_append(words.text, sizeof(words.text), "...");
	return words;
}

struct words cm_value_text(const struct cm_mad *mad, enum cm_field field)
{
	struct words words;

	if (cm_is_number(field))
		return cm_number_text(field, cm_get(mad, field));
	if (field == CM_DATA)
		return data_text(cm_bytes(mad, field), cm_size(mad->message, field));
	inet_ntop(AF_INET6, cm_bytes(mad, field), words.text, sizeof(words.text));
	return words;
}

void cm_describe(const struct cm_mad *mad, char *text, size_t size)
{
	text_copy(text, size, cm_message_titles[mad->message]);
	for (enum cm_field field = 0; field < CM_FIELD_COUNT; field++)
		if (cm_fields[field].brief && cm_has(mad->message, field))
			text_append(text, size, " %s=%s", cm_fields[field].name,
				    cm_value_text(mad, field).text);
	if (strcmp(cm_value_text(mad, CM_DATA).text, "0x00") != 0)
		text_append(text, size, " data=%.34s", cm_value_text(mad, CM_DATA).text);
}
