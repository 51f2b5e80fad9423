/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* The headers that go round a MAD on the wire. */
#ifndef CMSTRESS_ENGINE_MAD_FRAME_H
#define CMSTRESS_ENGINE_MAD_FRAME_H

#include "cm/message.h"

#define ROCE_PORT 4791
#define FRAME_UDP_BYTES 8
/* The BTH and the DETH. */
#define FRAME_TRANSPORT_BYTES 20
#define FRAME_ICRC_BYTES 4
/* What a UDP socket sends and receives. */
#define FRAME_PAYLOAD_BYTES (FRAME_TRANSPORT_BYTES + CM_MAD_BYTES + FRAME_ICRC_BYTES)

struct frame {
	uint8_t bytes[50 + FRAME_PAYLOAD_BYTES]; /* with an LRH, a GRH and a VCRC */
	size_t length;
	size_t payload; /* where the BTH is */
	size_t omitted; /* bytes of a longer datagram that did not fit */
};

/* The fields of the IP and UDP headers that differ between packets. */
struct frame_route {
	const uint8_t *from_gid, *to_gid;
	uint32_t flow_label;
	uint16_t source_port;
	uint8_t traffic_class, hop_limit;
};

struct frame_ib_route {
	uint16_t from_lid, to_lid, pkey;
	uint8_t sl;
	bool has_grh;
	struct frame_route grh;
};

/* An IP packet as our socket makes it, with an ICRC of 0. */
void frame_roce(struct frame *frame, const struct frame_route *route, const struct cm_mad *mad);
/* The IP packet that held a datagram of @length. At most FRAME_PAYLOAD_BYTES of it are read. */
void frame_datagram(struct frame *frame, const struct frame_route *route, const uint8_t *payload,
		    size_t length);
/* An InfiniBand packet from its LRH on, with CRCs of 0. */
void frame_infiniband(struct frame *frame, const struct frame_ib_route *route,
		      const struct cm_mad *mad);
/* Whether a UDP payload has a BTH that names QP 1. */
bool frame_is_for_cm(const uint8_t *payload, size_t length);
/* Whether its BTH has the opcode of a MAD. */
bool frame_is_datagram(const uint8_t *payload);

/* icrc.c: fills in the ICRC of a RoCE frame. */
void icrc_seal(struct frame *frame);

#endif
