/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * rdma_cm's layer above the CM: the service ids that stand for its ports, and the header with IP
 * addresses that it puts at the start of a request's private data. Annex A11 of the InfiniBand
 * specification defines both. The header's fields are the last rows of fields.c.
 */
#ifndef CMSTRESS_CM_CMA_HEADER_H
#define CMSTRESS_CM_CMA_HEADER_H

#include "cm/message.h"

/* The upper 48 bits of the service ids of RDMA_PS_TCP. The lower 16 are the port. */
#define CM_PORT_SPACE_TCP 0x0106
/* The same for the port spaces in which rdma_cm can offer the datagram service. */
#define CM_PORT_SPACE_UDP 0x0111
#define CM_PORT_SPACE_IPOIB 0x0002
#define CM_PORT_SPACE_IB 0x013f
/* The Q_Key of rdma_cm's datagram QPs. Those of RDMA_PS_IPOIB have their broadcast group's. */
#define CM_UDP_Q_KEY 0x01234567U
#define CM_IP_HEADER_BYTES 36
/* Where an IPv4 address begins, in a GID and in the header's 16-byte addresses. */
#define CM_IPV4_AT 12

static inline uint64_t cm_service_id(uint16_t port)
{
	return (uint64_t)CM_PORT_SPACE_TCP << 16 | port;
}

bool cm_gid_is_ipv4(const uint8_t *gid);
/* Fills in the IP version and both addresses, which are given in the form of RoCE GIDs. */
void cma_header_set_addresses(struct cm_mad *request, const uint8_t *source,
			      const uint8_t *destination);
/*
 * Whether an rdma_cm listener could take the REQ: it asks for an RC connection, and has a header
 * of a known version. A listener @on_gid also takes a header that names no IP version.
 */
bool cm_req_is_usable(const struct cm_mad *req, bool on_gid);

#endif
