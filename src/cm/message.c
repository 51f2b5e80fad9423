// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "cm/message.h"

#include <arpa/inet.h>
#include <endian.h>
#include <inttypes.h>
#include <string.h>

#define BASE_VERSION 1

const char *const cm_message_names[] = { "req",	 "mra",	     "rej",	 "rep", "rtu", "dreq",
					 "drep", "sidr_req", "sidr_rep", "lap", "apr", NULL };
const char *const cm_message_titles[] = { "REQ",  "MRA",      "REJ",	  "REP", "RTU", "DREQ",
					  "DREP", "SIDR_REQ", "SIDR_REP", "LAP", "APR", NULL };
_Static_assert(COUNT_OF(cm_message_names) == CM_MESSAGE_COUNT + 1 &&
		       COUNT_OF(cm_message_titles) == CM_MESSAGE_COUNT + 1,
	       "every message has its names");

struct words cm_message_with_article(enum cm_message message)
{
	const bool begins_with_vowel = message == CM_MRA || message == CM_RTU || message == CM_APR;

	return words_format("%s %s", begins_with_vowel ? "an" : "a", cm_message_titles[message]);
}

static unsigned int first_bit(enum cm_message message, enum cm_field field)
{
	const unsigned int bit = cm_fields[field].first_bit[message] - 1U;

	if (!cm_is_rdma_cm_field(field))
		return bit;
	return cm_fields[CM_PRIVATE_DATA].first_bit[message] - 1U + bit;
}

uint64_t cm_largest(enum cm_field field)
{
	return UINT64_MAX >> (64 - cm_fields[field].bits);
}

/* Eight bytes of a MAD that hold a number. No field spans more. */
struct span {
	unsigned int first;
	unsigned int spare; /* bits after the field */
	uint64_t word;
};

static inline struct span span_of(const struct cm_mad *mad, enum cm_field field)
{
	const unsigned int bit = first_bit(mad->message, field), past = bit + cm_fields[field].bits;
	struct span span = { .first = (unsigned int)min_u64(bit / 8,
							    CM_MAD_BYTES - sizeof(span.word)) };

	span.spare = 8 * span.first + 64 - past;
	memcpy(&span.word, mad->bytes + span.first, sizeof(span.word));
	span.word = be64toh(span.word);
	return span;
}

size_t cm_field_end(enum cm_message message, enum cm_field field)
{
	if (!cm_fields[field].bits)
		return CM_MAD_BYTES;
	return divide_up(first_bit(message, field) + cm_fields[field].bits, 8);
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
	span.word = htobe64(span.word);
	memcpy(mad->bytes + span.first, &span.word, sizeof(span.word));
}

size_t cm_size(enum cm_message message, enum cm_field field)
{
	if (cm_fields[field].bits)
		return cm_fields[field].bits / 8U;
	return CM_MAD_BYTES - first_bit(message, field) / 8;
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
	    attribute >= CM_ATTRIBUTE_REQ + CM_MESSAGE_COUNT)
		return CM_FOREIGN;
	mad->message = (enum cm_message)(attribute - CM_ATTRIBUTE_REQ);
	return CM_DECODED;
}

void cm_reserved_bits(enum cm_message message, uint8_t mask[CM_MAD_BYTES])
{
	struct cm_mad mad = { .message = message };

	memset(mad.bytes, 0xff, CM_MAD_BYTES);
	for (enum cm_field field = 0; field < CM_FIELD_COUNT; field++) {
		if (cm_is_number(field))
			cm_set(&mad, field, 0);
		else if (cm_has(message, field))
			cm_set_bytes(&mad, field, NULL, 0);
	}
	memcpy(mask, mad.bytes, CM_MAD_BYTES);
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

/* Data in hexadecimal, without the zeros that pad it. Long data is cut short. */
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
	if (cm_fields[field].form == CM_FORM_DATA)
		return data_text(cm_bytes(mad, field), cm_size(mad->message, field));
	inet_ntop(AF_INET6, cm_bytes(mad, field), words.text, sizeof(words.text));
	return words;
}

void cm_describe(const struct cm_mad *mad, char *text, size_t size)
{
	uint8_t reserved[CM_MAD_BYTES];

	text_copy(text, size, cm_message_titles[mad->message]);
	for (enum cm_field field = 0; field < CM_FIELD_COUNT; field++)
		if (cm_fields[field].brief && cm_has(mad->message, field))
			text_append(text, size, " %s=%s", cm_fields[field].name,
				    cm_value_text(mad, field).text);
	if (strcmp(cm_value_text(mad, CM_DATA).text, "0x00") != 0)
		text_append(text, size, " data=%.34s", cm_value_text(mad, CM_DATA).text);
	cm_reserved_bits(mad->message, reserved);
	for (size_t i = 0; i < CM_MAD_BYTES; i++)
		if (mad->bytes[i] & reserved[i])
			text_append(text, size, " reserved[%zu]=%#x", i,
				    mad->bytes[i] & reserved[i]);
}
