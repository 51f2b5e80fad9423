// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "engine/mad/frame.h"

#include <netinet/in.h>
#include <string.h>

#include "cm/compose.h"

#define OPCODE_UD_SEND 0x64
#define DEFAULT_PKEY 0xffff
#define HOPS 64
#define UDP_LENGTH (FRAME_UDP_BYTES + FRAME_PAYLOAD_BYTES)
#define IPV4_BYTES 20
#define IPV4_CHECKSUM_AT 10
#define DONT_FRAGMENT 0x4000
#define LRH_BYTES 8
#define NEXT_IS_BTH 2
#define VCRC_BYTES 2

static void put(struct frame *frame, uint64_t value, unsigned int bytes)
{
	while (bytes--)
		frame->bytes[frame->length++] = (uint8_t)(value >> 8 * bytes);
}

static void put_bytes(struct frame *frame, const uint8_t *bytes, size_t length)
{
	memcpy(frame->bytes + frame->length, bytes, length);
	frame->length += length;
}

static void put_payload(struct frame *frame, const struct cm_mad *mad)
{
	frame->payload = frame->length;
	put(frame, OPCODE_UD_SEND, 1);
	put(frame, 0, 1);
	put(frame, DEFAULT_PKEY, 2);
	put(frame, CM_QP, 4);
	put(frame, 0, 4); /* nobody checks a datagram's PSN */
	put(frame, CM_QKEY, 4);
	put(frame, CM_QP, 4);
	put_bytes(frame, mad->bytes, CM_MAD_BYTES);
	put(frame, 0, FRAME_ICRC_BYTES);
}

static void put_ipv4(struct frame *frame, const uint8_t *from, const uint8_t *to)
{
	uint32_t sum = 0;

	put(frame, 0x4500, 2);
	put(frame, IPV4_BYTES + UDP_LENGTH, 2);
	put(frame, 0, 2);
	put(frame, DONT_FRAGMENT, 2);
	put(frame, HOPS, 1);
	put(frame, IPPROTO_UDP, 1);
	put(frame, 0, 2);
	put_bytes(frame, from, sizeof(struct in_addr));
	put_bytes(frame, to, sizeof(struct in_addr));
	for (size_t i = 0; i < IPV4_BYTES; i += 2)
		sum += (uint32_t)frame->bytes[i] << 8 | frame->bytes[i + 1];
	while (sum >> 16)
		sum = (sum & 0xffff) + (sum >> 16);
	frame->bytes[IPV4_CHECKSUM_AT] = (uint8_t)(~sum >> 8);
	frame->bytes[IPV4_CHECKSUM_AT + 1] = (uint8_t)~sum;
}

static void put_ipv6(struct frame *frame, const uint8_t *from, const uint8_t *to)
{
	put(frame, 0x60000000, 4);
	put(frame, UDP_LENGTH, 2);
	put(frame, IPPROTO_UDP, 1);
	put(frame, HOPS, 1);
	put_bytes(frame, from, CM_GID_BYTES);
	put_bytes(frame, to, CM_GID_BYTES);
}

void frame_roce(struct frame *frame, const uint8_t *from_gid, const uint8_t *to_gid,
		const struct cm_mad *mad)
{
	frame->length = 0;
	if (cm_gid_is_ipv4(to_gid))
		put_ipv4(frame, from_gid + CM_IPV4_AT, to_gid + CM_IPV4_AT);
	else
		put_ipv6(frame, from_gid, to_gid);
	put(frame, ROCE_PORT, 2);
	put(frame, ROCE_PORT, 2);
	put(frame, UDP_LENGTH, 2);
	put(frame, 0, 2);
	put_payload(frame, mad);
}

void frame_infiniband(struct frame *frame, uint16_t from_lid, uint16_t to_lid,
		      const struct cm_mad *mad)
{
	frame->length = 0;
	put(frame, NEXT_IS_BTH, 2);
	put(frame, to_lid, 2);
	put(frame, (LRH_BYTES + FRAME_PAYLOAD_BYTES) / 4, 2);
	put(frame, from_lid, 2);
	put_payload(frame, mad);
	put(frame, 0, VCRC_BYTES);
}

bool frame_is_for_cm(const uint8_t *payload)
{
	return payload[0] == OPCODE_UD_SEND && !payload[5] && !payload[6] && payload[7] == CM_QP;
}
