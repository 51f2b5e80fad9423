// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "cm/compose.h"

#include <string.h>

#include "cm/timers.h"

#define LINUX_RETRIES 15
/* No QP of ours acknowledges anything, and Soft-RoCE takes 7 for no limit. */
#define QP_RETRIES 6
#define RNR_RETRIES 7

bool cm_gid_is_ipv4(const uint8_t *gid)
{
	static const uint8_t prefix[CM_IPV4_AT] = { [10] = 0xff, 0xff };

	return memcmp(gid, prefix, sizeof(prefix)) == 0;
}

/* Unlike a GID, rdma_cm's header puts only zeros before an IPv4 address. */
static void set_ip(struct cm_mad *req, enum cm_field field, const uint8_t *ip)
{
	uint8_t copy[CM_GID_BYTES];

	memcpy(copy, ip, sizeof(copy));
	if (cm_gid_is_ipv4(ip))
		memset(copy, 0, CM_IPV4_AT);
	cm_set_bytes(req, field, copy, sizeof(copy));
}

void cm_compose_req(struct cm_mad *req, const struct cm_path *path, uint16_t port)
{
	cm_mad_init(req, CM_REQ);
	cm_set(req, CM_PORT_SPACE, CM_PORT_SPACE_TCP);
	cm_set(req, CM_PORT, port);
	cm_set(req, CM_TIMEOUT, CM_UPSTREAM_TIMEOUT);
	cm_set(req, CM_REMOTE_TIMEOUT, CM_UPSTREAM_TIMEOUT);
	cm_set(req, CM_RETRIES, LINUX_RETRIES);
	cm_set(req, CM_ACK_TIMEOUT,
	       min_u64(path->packet_lifetime + 1U, cm_largest(CM_ACK_TIMEOUT)));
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
	if (path->by_gid)
		return;
	cm_set(req, CM_IP_VERSION, cm_gid_is_ipv4(path->remote_ip) ? 4 : 6);
	set_ip(req, CM_SOURCE_IP, path->local_ip);
	set_ip(req, CM_DESTINATION_IP, path->remote_ip);
}

void cm_set_data_without_header(struct cm_mad *req, const uint8_t *data, uint8_t length)
{
	const size_t room = CM_IP_HEADER_BYTES + cm_size(CM_REQ, CM_DATA);
	uint8_t *at = req->bytes + CM_MAD_BYTES - room;

	memset(at, 0, room);
	if (length)
		memcpy(at, data, min_u64(length, room));
}

void cm_compose_rep(struct cm_mad *rep, const struct cm_mad *req)
{
	cm_mad_init(rep, CM_REP);
	cm_set(rep, CM_RESPONDER_RESOURCES, cm_get(req, CM_INITIATOR_DEPTH));
	cm_set(rep, CM_INITIATOR_DEPTH, cm_get(req, CM_RESPONDER_RESOURCES));
	cm_set(rep, CM_ACK_DELAY, CM_OWN_ACK_DELAY);
	cm_set(rep, CM_RNR_RETRY, RNR_RETRIES);
}

bool cm_req_is_usable(const struct cm_mad *req, bool on_gid)
{
	const uint64_t ip_version = cm_get(req, CM_IP_VERSION);

	return !cm_get(req, CM_TRANSPORT) && !cm_get(req, CM_CMA_VERSION) &&
	       (on_gid || ip_version == 4 || ip_version == 6);
}
