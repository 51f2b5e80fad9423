// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "engine/mad/frame.h"

#include <netinet/in.h>
#include <string.h>

#include "cm/compose.h"

#define IPV4_CHECKSUM_AT 10
#define DONT_FRAGMENT 0x4000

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

static void put_payload(struct frame *frame, uint16_t pkey, uint32_t source_qp,
			const struct cm_mad *mad)
{
	frame->payload = frame->length;
	put(frame, BTH_UD_SEND, 1);
	put(frame, 0, 1);
	put(frame, pkey, 2);
	put(frame, CM_QP, 4);
	put(frame, 0, 4); /* nobody checks a datagram's PSN */
	put(frame, CM_QKEY, 4);
	put(frame, source_qp ? source_qp : CM_QP, 4);
	put_bytes(frame, mad->bytes, CM_MAD_BYTES);
	put(frame, 0, FRAME_ICRC_BYTES);
}

static void put_ipv4(struct frame *frame, const struct frame_route *route, size_t udp_length)
{
	uint32_t sum = 0;

	put(frame, 0x4500 | route->traffic_class, 2);
	put(frame, FRAME_IPV4_BYTES + udp_length, 2);
	put(frame, 0, 2);
	put(frame, DONT_FRAGMENT, 2);
	put(frame, route->hop_limit, 1);
	put(frame, IPPROTO_UDP, 1);
	put(frame, 0, 2);
	put_bytes(frame, route->from_gid + CM_IPV4_AT, sizeof(struct in_addr));
	put_bytes(frame, route->to_gid + CM_IPV4_AT, sizeof(struct in_addr));
	for (size_t i = 0; i < FRAME_IPV4_BYTES; i += 2)
		sum += (uint32_t)frame->bytes[i] << 8 | frame->bytes[i + 1];
	while (sum >> 16)
		sum = (sum & 0xffff) + (sum >> 16);
	frame->bytes[IPV4_CHECKSUM_AT] = (uint8_t)(~sum >> 8);
	frame->bytes[IPV4_CHECKSUM_AT + 1] = (uint8_t)~sum;
}

/* A GRH has the same layout. */
static void put_ipv6(struct frame *frame, const struct frame_route *route, uint8_t next,
		     size_t length)
{
	put(frame, 0x60000000 | (uint32_t)route->traffic_class << 20 | route->flow_label, 4);
	put(frame, length, 2);
	put(frame, next, 1);
	put(frame, route->hop_limit, 1);
	put_bytes(frame, route->from_gid, CM_GID_BYTES);
	put_bytes(frame, route->to_gid, CM_GID_BYTES);
}

static void start_udp(struct frame *frame, const struct frame_route *route, size_t payload_length)
{
	const size_t udp_length = FRAME_UDP_BYTES + payload_length;

	frame->length = frame->omitted = 0;
	if (cm_gid_is_ipv4(route->to_gid))
		put_ipv4(frame, route, udp_length);
	else
		put_ipv6(frame, route, IPPROTO_UDP, udp_length);
	put(frame, route->source_port, 2);
	put(frame, ROCE_PORT, 2);
	put(frame, udp_length, 2);
	put(frame, 0, 2);
}

void frame_roce(struct frame *frame, const struct frame_route *route, const struct cm_mad *mad)
{
	start_udp(frame, route, FRAME_PAYLOAD_BYTES);
	put_payload(frame, CM_DEFAULT_PKEY, route->source_qp, mad);
}

void frame_datagram(struct frame *frame, const struct frame_route *route, const uint8_t *payload,
		    size_t length)
{
	const size_t kept = min_u64(length, FRAME_PAYLOAD_BYTES);

	start_udp(frame, route, length);
	frame->payload = frame->length;
	frame->omitted = length - kept;
	put_bytes(frame, payload, kept);
}

void frame_infiniband(struct frame *frame, const struct frame_ib_route *route,
		      const struct cm_mad *mad)
{
	frame->length = frame->omitted = 0;
	put(frame, 0, 1);
	put(frame,
	    (unsigned int)route->sl << 4 | (route->has_grh ? LRH_NEXT_IS_GRH : LRH_NEXT_IS_BTH), 1);
	put(frame, route->to_lid, 2);
	put(frame,
	    (FRAME_LRH_BYTES + (route->has_grh ? FRAME_GRH_BYTES : 0) + FRAME_PAYLOAD_BYTES) / 4,
	    2);
	put(frame, route->from_lid, 2);
	if (route->has_grh)
		put_ipv6(frame, &route->grh, GRH_NEXT_IS_BTH, FRAME_PAYLOAD_BYTES);
	put_payload(frame, route->pkey, CM_QP, mad);
	put(frame, 0, FRAME_VCRC_BYTES);
}
