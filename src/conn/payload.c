// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "conn/payload.h"

#include <endian.h>
#include <string.h>

/* Odd, so that no word of a message repeats. */
#define WORD_STEP UINT64_C(0x9e3779b97f4a7c15)

uint64_t payload_key(uint64_t token, uint64_t attempt, enum role sender, uint32_t sequence)
{
	uint64_t state = token ^ attempt;

	state = random_next(&state) ^ ((uint64_t)sequence << 1 | sender);
	return random_next(&state);
}

void payload_fill(uint8_t *bytes, size_t size, uint64_t key)
{
	uint64_t word = htole64(key);

	for (; size >= sizeof(word); size -= sizeof(word), bytes += sizeof(word)) {
		memcpy(bytes, &word, sizeof(word));
		word = htole64(key += WORD_STEP);
	}
	memcpy(bytes, &word, size);
}

bool payload_matches(const uint8_t *bytes, size_t size, uint64_t key)
{
	uint64_t word = htole64(key);

	for (; size >= sizeof(word); size -= sizeof(word), bytes += sizeof(word)) {
		if (memcmp(bytes, &word, sizeof(word)) != 0)
			return false;
		word = htole64(key += WORD_STEP);
	}
	return memcmp(bytes, &word, size) == 0;
}
