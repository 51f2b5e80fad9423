// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "observe/trace_event.h"

#include <endian.h>
#include <string.h>

/* Both sockaddr_in and sockaddr_in6 have their port here. */
#define PORT_OFFSET 2

static uint64_t number_at(const uint8_t *bytes, uint32_t size)
{
	union {
		uint16_t u16;
		uint32_t u32;
		uint64_t u64;
	} value = { .u64 = 0 };

	memcpy(&value, bytes, min_u64(size, sizeof(value)));
	return size == 2 ? value.u16 : size == 4 ? value.u32 : value.u64;
}

static bool decode(const struct trace_layout *layout, const uint8_t *bytes, size_t size,
		   struct trace_event *event)
{
	uint64_t values[FIELD_COUNT];
	unsigned int attribute;

	for (int i = 0; i < FIELD_COUNT; i++) {
		const uint32_t offset = layout->fields[i].offset, length = layout->fields[i].size;

		if ((uint64_t)offset + length > size)
			return false;
		if (i == FIELD_LISTEN_ADDRESS && length >= PORT_OFFSET + 2)
			values[i] = number_at(bytes + offset + PORT_OFFSET, 2);
		else
			values[i] = number_at(bytes + offset, length);
	}
	attribute = be16toh((uint16_t)values[FIELD_ATTRIBUTE]) - (unsigned int)CM_ATTRIBUTE_REQ;
	*event = (struct trace_event){
		.kind = layout->kind,
		.thread = (uint32_t)values[FIELD_THREAD],
		.qpn = (uint32_t)values[FIELD_QPN],
		.local_id = (uint32_t)values[FIELD_LOCAL_ID],
		.remote_id = (uint32_t)values[FIELD_REMOTE_ID],
		.max_retries = (uint32_t)values[FIELD_MAX_RETRIES],
		/* cm_form_tid() takes the big-endian ID as if it were a number. */
		.originator = be32toh((uint32_t)be64toh(values[FIELD_TID])),
		.message = (enum cm_message)min_u64(attribute, CM_CONNECTION_MESSAGES),
		.port = be16toh((uint16_t)values[FIELD_LISTEN_ADDRESS]),
	};
	return layout->kind < TRACE_MAD_SENT || attribute < CM_CONNECTION_MESSAGES;
}

bool trace_event_decode(const struct trace_layout *layouts, size_t count, const uint8_t *bytes,
			size_t size, struct trace_event *event)
{
	for (size_t i = 0; i < count && size >= 2; i++)
		if (layouts[i].type == number_at(bytes, 2))
			return decode(&layouts[i], bytes, size, event);
	return false;
}
