// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "conn/private_data.h"

#include <endian.h>
#include <string.h>

#define MAGIC 0x434d5354 /* "CMST" */
#define VERSION 1

/* Big-endian. */
struct wire {
	uint32_t magic;
	uint16_t version, length;
	uint64_t token, attempt;
	uint32_t slot;
} __attribute__((packed));

_Static_assert(sizeof(struct wire) == PRIVATE_DATA_SIZE, "the layout is fixed");

void private_data_write(const struct request_tag *tag, uint8_t bytes[PRIVATE_DATA_SIZE])
{
	const struct wire wire = {
		.magic = htobe32(MAGIC),
		.version = htobe16(VERSION),
		.length = htobe16(sizeof(wire)),
		.token = htobe64(tag->token),
		.attempt = htobe64(tag->attempt),
		.slot = htobe32(tag->slot),
	};

	memcpy(bytes, &wire, sizeof(wire));
}

bool private_data_read(const void *bytes, size_t length, struct request_tag *tag)
{
	struct wire wire;

	if (!bytes || length < sizeof(wire))
		return false;
	memcpy(&wire, bytes, sizeof(wire));
	tag->token = be64toh(wire.token);
	tag->attempt = be64toh(wire.attempt);
	tag->slot = be32toh(wire.slot);
	return be32toh(wire.magic) == MAGIC && be16toh(wire.version) == VERSION &&
	       be16toh(wire.length) >= sizeof(wire) && be16toh(wire.length) <= length &&
	       tag->attempt < UINT64_C(1) << 53;
}
