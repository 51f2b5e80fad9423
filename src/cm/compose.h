/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* The parts of a request and a reply that do not depend on a connection's state. */
#ifndef CMSTRESS_CM_COMPOSE_H
#define CMSTRESS_CM_COMPOSE_H

#include "cm/cma_header.h"

/* What the userspace CM announces: Soft-RoCE's ACK delay, and the packet lifetime of recent kernels. */
#define CM_OWN_ACK_DELAY 15
#define CM_OWN_LIFETIME 16
/* How often rdma_cm resends a REQ or a SIDR_REQ. */
#define CM_LINUX_RETRIES 15

/* Marks an EUI-64 as locally assigned, so that no adapter has it. */
#define CM_LOCAL_GUID (UINT64_C(2) << 56)
/* Two ports can reach each other in a partition if at least one of their P_Keys has this bit. */
#define CM_FULL_MEMBER 0x8000
#define CM_DEFAULT_PKEY 0xffff
#define CM_PERMISSIVE_LID 0xffff

/* The path from this end to the other. IPv4 addresses are mapped into IPv6, as a RoCE GID is. */
struct cm_path {
	uint8_t local_gid[CM_GID_BYTES], remote_gid[CM_GID_BYTES];
	uint8_t local_ip[CM_GID_BYTES], remote_ip[CM_GID_BYTES];
	uint32_t flow_label;
	uint16_t local_lid, remote_lid, pkey;
	uint8_t mtu, rate, sl, traffic_class, hop_limit, packet_lifetime;
	bool subnet_local;
	bool infiniband; /* the link layer, which is otherwise RoCE */
	bool by_gid; /* the listener has no IP address, so the REQ's header names none */
};

static inline bool cm_same_partition(uint64_t pkey, uint64_t other)
{
	return (pkey | CM_FULL_MEMBER) == (other | CM_FULL_MEMBER);
}

/* Makes a REQ for an RC connection to an rdma_cm listener, with the timers of upstream Linux. */
void cm_compose_req(struct cm_mad *req, const struct cm_path *path, uint16_t port);
/* Makes a REP that grants what @req asks for. */
void cm_compose_rep(struct cm_mad *rep, const struct cm_mad *req);
/* Makes a SIDR_REQ for an rdma_cm listener. */
void cm_compose_sidr_req(struct cm_mad *req, const struct cm_path *path, uint64_t port_space,
			 uint16_t port);
/* Makes a SIDR_REP for @req, with no QP number. One that succeeds has rdma_cm's Q_Key. */
void cm_compose_sidr_rep(struct cm_mad *rep, const struct cm_mad *req, uint64_t status);
/* Gives a REQ or a LAP @path as its alternate path. */
void cm_set_alt_path(struct cm_mad *mad, const struct cm_path *path);
/* Puts the receiver's GID of @req's primary path in a REJ of its alternate path. */
void cm_set_rej_gid(struct cm_mad *rej, const struct cm_mad *req);
/* Puts the sender's GUID in a REJ for a timeout, by which the receiver finds its connection. */
void cm_set_rej_guid(struct cm_mad *rej, uint64_t guid);

#endif
