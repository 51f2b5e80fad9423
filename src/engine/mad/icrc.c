// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* RoCE's invariant CRC. */
#include "engine/mad/frame.h"

#include <string.h>
#include <zlib.h>

void icrc_seal(struct frame *frame)
{
	const size_t covered = frame->length - FRAME_ICRC_BYTES;
	uint8_t copy[FRAME_LRH_BYTES + sizeof(frame->bytes)];
	uint8_t *ip = copy + FRAME_LRH_BYTES, *bth = ip + frame->payload;
	uLong crc;

	/* InfiniBand's LRH, which RoCE lacks, counts as all ones. */
	memset(copy, 0xff, FRAME_LRH_BYTES);
	memcpy(ip, frame->bytes, covered);
	/*
	 * The ICRC also takes as all ones whatever a switch or router may change: classes, labels,
	 * hops and checksums.
	 */
	if (ip[0] >> 4 == 4) {
		ip[1] = ip[8] = ip[10] = ip[11] = 0xff;
	} else {
		ip[0] |= 0x0f;
		ip[1] = ip[2] = ip[3] = ip[7] = 0xff;
	}
	bth[-2] = bth[-1] = bth[4] = 0xff;
	crc = crc32(0, copy, (uInt)(FRAME_LRH_BYTES + covered));
	for (size_t i = 0; i < FRAME_ICRC_BYTES; i++)
		frame->bytes[covered + i] = (uint8_t)(crc >> 8 * i);
}
