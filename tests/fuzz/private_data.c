// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* A REQ's private data. What is accepted must be written back the same. */
#include "conn/private_data.h"

#include "fuzz.h"

#define HEADER_BYTES 8

void fuzz(char *text, size_t length)
{
	uint8_t again[PRIVATE_DATA_SIZE];
	struct request_tag tag;

	if (!private_data_read(text, length, &tag))
		return;
	private_data_write(&tag, again);
	if (memcmp(again + HEADER_BYTES, text + HEADER_BYTES, sizeof(again) - HEADER_BYTES) != 0)
		abort();
}
