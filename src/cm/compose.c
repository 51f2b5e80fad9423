// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "cm/compose.h"

#include <endian.h>
#include <string.h>

#include "cm/cma_header.h"
#include "cm/timers.h"

/* The userspace CM has no QP to acknowledge data, and Soft-RoCE reads 7 as "retry for ever". */
#define QP_RETRIES 6
#define RNR_RETRIES 7

static uint64_t ack_timeout_of(const struct cm_path *path)
{
	return min_u64(path->packet_lifetime + 1U, cm_largest(CM_ACK_TIMEOUT));
}

void cm_compose_req(struct cm_mad *req, const struct cm_path *path, uint16_t port)
{
	cm_mad_init(req, CM_REQ);
	cm_set(req, CM_PORT_SPACE, CM_PORT_SPACE_TCP);
	cm_set(req, CM_PORT, port);
	cm_set(req, CM_TIMEOUT, CM_UPSTREAM_TIMEOUT);
	cm_set(req, CM_REMOTE_TIMEOUT, CM_UPSTREAM_TIMEOUT);
	cm_set(req, CM_RETRIES, CM_LINUX_RETRIES);
	cm_set(req, CM_ACK_TIMEOUT, ack_timeout_of(path));
	cm_set(req, CM_RETRY_COUNT, QP_RETRIES);
	cm_set(req, CM_RNR_RETRY, RNR_RETRIES);
	cm_set(req, CM_PKEY, path->pkey);
	cm_set(req, CM_MTU, path->mtu);
	cm_set(req, CM_LOCAL_LID, path->local_lid);
	cm_set(req, CM_REMOTE_LID, path->remote_lid);
	cm_set_bytes(req, CM_LOCAL_GID, path->local_gid, CM_GID_BYTES);
	cm_set_bytes(req, CM_REMOTE_GID, path->remote_gid, CM_GID_BYTES);
	cm_set(req, CM_FLOW_LABEL, path->flow_label);
	cm_set(req, CM_RATE, path->rate);
	cm_set(req, CM_TRAFFIC_CLASS, path->traffic_class);
	cm_set(req, CM_HOP_LIMIT, path->hop_limit);
	cm_set(req, CM_SL, path->sl);
	cm_set(req, CM_SUBNET_LOCAL, path->subnet_local);
	if (!path->by_gid)
		cma_header_set_addresses(req, path->local_ip, path->remote_ip);
}

void cm_compose_rep(struct cm_mad *rep, const struct cm_mad *req)
{
	cm_mad_init(rep, CM_REP);
	cm_set(rep, CM_RESPONDER_RESOURCES, cm_get(req, CM_INITIATOR_DEPTH));
	cm_set(rep, CM_INITIATOR_DEPTH, cm_get(req, CM_RESPONDER_RESOURCES));
	cm_set(rep, CM_ACK_DELAY, CM_OWN_ACK_DELAY);
	cm_set(rep, CM_RNR_RETRY, RNR_RETRIES);
}

void cm_compose_sidr_req(struct cm_mad *req, const struct cm_path *path, uint64_t port_space,
			 uint16_t port)
{
	cm_mad_init(req, CM_SIDR_REQ);
	cm_set(req, CM_PORT_SPACE, port_space);
	cm_set(req, CM_PORT, port);
	cm_set(req, CM_PKEY, path->pkey);
	if (!path->by_gid)
		cma_header_set_addresses(req, path->local_ip, path->remote_ip);
}

void cm_compose_sidr_rep(struct cm_mad *rep, const struct cm_mad *req, uint64_t status)
{
	static const enum cm_field echoed[] = { CM_TID, CM_REQUEST_ID, CM_PORT_SPACE, CM_PORT };

	cm_mad_init(rep, CM_SIDR_REP);
	for (size_t i = 0; i < COUNT_OF(echoed); i++)
		cm_set(rep, echoed[i], cm_get(req, echoed[i]));
	cm_set(rep, CM_STATUS, status);
	if (status == CM_SIDR_SUCCESS)
		cm_set(rep, CM_Q_KEY, CM_UDP_Q_KEY);
}

void cm_set_alt_path(struct cm_mad *mad, const struct cm_path *path)
{
	cm_set(mad, CM_ALT_LOCAL_LID, path->local_lid);
	cm_set(mad, CM_ALT_REMOTE_LID, path->remote_lid);
	cm_set_bytes(mad, CM_ALT_LOCAL_GID, path->local_gid, CM_GID_BYTES);
	cm_set_bytes(mad, CM_ALT_REMOTE_GID, path->remote_gid, CM_GID_BYTES);
	cm_set(mad, CM_ALT_FLOW_LABEL, path->flow_label);
	cm_set(mad, CM_ALT_RATE, path->rate);
	cm_set(mad, CM_ALT_TRAFFIC_CLASS, path->traffic_class);
	cm_set(mad, CM_ALT_HOP_LIMIT, path->hop_limit);
	cm_set(mad, CM_ALT_SL, path->sl);
	cm_set(mad, CM_ALT_SUBNET_LOCAL, path->subnet_local);
	cm_set(mad, CM_ALT_ACK_TIMEOUT, ack_timeout_of(path));
}

void cm_set_rej_gid(struct cm_mad *rej, const struct cm_mad *req)
{
	const uint8_t *gid = cm_bytes(req, CM_REMOTE_GID);
	uint64_t prefix;

	memcpy(&prefix, gid, sizeof(prefix));
	cm_set(rej, CM_INFO_LENGTH, CM_GID_BYTES);
	cm_set(rej, CM_INFO, be64toh(prefix));
	cm_set_bytes(rej, CM_MORE_INFO, gid + sizeof(prefix), CM_GID_BYTES - sizeof(prefix));
}

void cm_set_rej_guid(struct cm_mad *rej, uint64_t guid)
{
	cm_set(rej, CM_INFO_LENGTH, sizeof(guid));
	cm_set(rej, CM_INFO, guid);
}
