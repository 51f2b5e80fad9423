/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Finds the CM message in a captured packet. The packet may be cut short anywhere. No I/O. */
#ifndef CMSTRESS_CAPTURE_DISSECT_H
#define CMSTRESS_CAPTURE_DISSECT_H

#include "cm/message.h"
#include "result/capture_facts.h"

/* The header that a capture's packets begin with. */
enum link_header {
	LINK_ETHERNET,
	LINK_COOKED, /* tcpdump -i any */
	LINK_COOKED_V2,
	LINK_IP,
	LINK_LOOPBACK,
	LINK_INFINIBAND,
	LINK_ERF,
};

enum packet_kind {
	PACKET_OTHER,
	PACKET_OTHER_RDMA,
	PACKET_TOO_SHORT, /* it may be the CM's, but the capture cut it off before the ids */
	PACKET_MALFORMED, /* it is in the CM's class, and no CM would take it */
	PACKET_MESSAGE,
	PACKET_ICMP_ERROR, /* the message is the one that the error quotes */
};

/* An IP address in the form of a GID, or on InfiniBand a LID in the last two bytes. */
struct wire_address {
	uint8_t bytes[CM_GID_BYTES];
	bool is_lid;
};

struct icmp_report {
	struct wire_address from;
	uint8_t type, code;
};

/* Apart from @kind, the members are set only for a message and for an ICMP error. */
struct dissected {
	enum packet_kind kind;
	enum capture_link link;
	struct wire_address from, to;
	uint32_t psn; /* of the BTH */
	struct cm_mad mad;
	size_t mad_length; /* how much of it was captured; the rest is zeros */
	struct icmp_report icmp;
};

void dissect(struct dissected *packet, enum link_header header, const uint8_t *bytes,
	     size_t length);

/* Whether the message has that field, and all of the field was captured. */
bool dissected_has(const struct dissected *packet, enum cm_field field);
/* Returns UNSET unless dissected_has() the field. */
uint64_t dissected_get(const struct dissected *packet, enum cm_field field);

/* "192.0.2.1", "2001:db8::1" or "LID 3". */
struct words wire_address_text(const struct wire_address *address);
/* Returns text such as "port unreachable, from 192.0.2.2". */
struct words icmp_error_text(const struct icmp_report *error);

#endif
