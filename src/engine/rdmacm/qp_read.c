// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * Reads the attributes that the CM has for an id's QP. ibv_query_qp() would not do: adapters round
 * some attributes and omit others, and the PSNs move with the data.
 */
#include <endian.h>

#include "engine/rdmacm/parts.h"

/* Later kernels may add flags and attributes, as 6.2 added the flags for flushes. */
#define KNOWN_ACCESS (2 * IBV_ACCESS_REMOTE_ATOMIC - 1)
#define KNOWN_MASK (2 * IBV_QP_DEST_QPN - 1)

/* Fails if the id is in a state that has no such attributes, as after a REJ. */
static bool ask(struct rdma_cm_id *id, enum ibv_qp_state state, enum qp_attr mask_attr,
		struct ibv_qp_attr *attr, struct qp_attrs *attrs)
{
	int mask = 0, error;

	*attr = (struct ibv_qp_attr){ .qp_state = state };
	error = errno_if(rdma_init_qp_attr(id, attr, &mask));
	qp_attr_set(attrs, QP_ERRNO, (uint64_t)-error);
	if (!error)
		qp_attr_set(attrs, mask_attr, (unsigned int)mask & KNOWN_MASK);
	return !error;
}

static void read_address(struct rdma_cm_id *id, const struct ibv_ah_attr *av,
			 struct qp_attrs *attrs)
{
	struct ibv_port_attr port;
	union ibv_gid gid;

	qp_attr_set(attrs, QP_AV_PORT, av->port_num);
	qp_attr_set(attrs, QP_DLID, av->dlid);
	qp_attr_set(attrs, QP_SL, av->sl);
	qp_attr_set(attrs, QP_STATIC_RATE, av->static_rate);
	qp_attr_set(attrs, QP_IS_GLOBAL, av->is_global);
	if (av->dlid && !ibv_query_port(id->verbs, id->port_num, &port))
		qp_attr_set(attrs, QP_SLID, port.lid | av->src_path_bits);
	if (!av->is_global)
		return;
	qp_attr_set(attrs, QP_TRAFFIC_CLASS, av->grh.traffic_class);
	qp_attr_set(attrs, QP_FLOW_LABEL, av->grh.flow_label);
	qp_attr_set(attrs, QP_HOP_LIMIT, av->grh.hop_limit);
	qp_attr_set_gid(attrs, QP_DGID, av->grh.dgid.raw);
	/* The entry reads as zeros once its address has been deleted. */
	if (!ibv_query_gid(id->verbs, id->port_num, av->grh.sgid_index, &gid) &&
	    (gid.global.subnet_prefix || gid.global.interface_id))
		qp_attr_set_gid(attrs, QP_SGID, gid.raw);
}

void qp_read_attrs(struct rdma_cm_id *id, struct qp_attrs *attrs)
{
	struct ibv_qp_attr attr;
	__be16 pkey;

	*attrs = (struct qp_attrs){ .known = 0 };
	qp_attr_set(attrs, QP_ID_PORT, id->port_num);
	qp_attr_set(attrs, QP_PACKET_LIFETIME, path_of(id) ? path_of(id)->packet_life_time : UNSET);
	if (!ask(id, IBV_QPS_INIT, QP_INIT_MASK, &attr, attrs))
		return;
	qp_attr_set(attrs, QP_PORT, attr.port_num);
	qp_attr_set(attrs, QP_ACCESS_FLAGS, attr.qp_access_flags & KNOWN_ACCESS);
	if (id->verbs->device->transport_type == IBV_TRANSPORT_IWARP)
		return;
	if (!ibv_query_pkey(id->verbs, id->port_num, attr.pkey_index, &pkey))
		qp_attr_set(attrs, QP_PKEY, be16toh(pkey) | CM_FULL_MEMBER);
	if (!ask(id, IBV_QPS_RTR, QP_RTR_MASK, &attr, attrs))
		return;
	qp_attr_set(attrs, QP_PATH_MTU, attr.path_mtu);
	qp_attr_set(attrs, QP_DEST_QPN, attr.dest_qp_num);
	/* rdma_cm's own PSN has 32 bits, of which the message and the device take 24. */
	qp_attr_set(attrs, QP_RQ_PSN, attr.rq_psn & cm_largest(CM_PSN));
	qp_attr_set(attrs, QP_MAX_DEST_RD_ATOMIC, attr.max_dest_rd_atomic);
	qp_attr_set(attrs, QP_MIN_RNR_TIMER, attr.min_rnr_timer);
	if (qp_attr(attrs, QP_RTR_MASK) & IBV_QP_ALT_PATH) {
		qp_attr_set(attrs, QP_ALT_PORT, attr.alt_port_num);
		qp_attr_set(attrs, QP_ALT_TIMEOUT, attr.alt_timeout);
		qp_attr_set(attrs, QP_ALT_DLID, attr.alt_ah_attr.dlid);
		qp_attr_set(attrs, QP_ALT_SL, attr.alt_ah_attr.sl);
	}
	read_address(id, &attr.ah_attr, attrs);
	if (!ask(id, IBV_QPS_RTS, QP_RTS_MASK, &attr, attrs))
		return;
	qp_attr_set(attrs, QP_SQ_PSN, attr.sq_psn);
	qp_attr_set(attrs, QP_MAX_RD_ATOMIC, attr.max_rd_atomic);
	qp_attr_set(attrs, QP_TIMEOUT, attr.timeout);
	qp_attr_set(attrs, QP_RETRY_CNT, attr.retry_cnt);
	qp_attr_set(attrs, QP_RNR_RETRY, attr.rnr_retry);
}

void qp_read_route(const struct ibv_sa_path_rec *path, struct qp_attrs *attrs)
{
	*attrs = (struct qp_attrs){ .known = 0 };
	qp_attr_set(attrs, QP_PKEY, be16toh(path->pkey));
	qp_attr_set(attrs, QP_PATH_MTU, path->mtu);
	qp_attr_set(attrs, QP_DLID, be16toh(path->dlid));
	qp_attr_set(attrs, QP_SLID, be16toh(path->slid));
	qp_attr_set(attrs, QP_SL, path->sl);
	qp_attr_set(attrs, QP_STATIC_RATE, path->rate);
	qp_attr_set(attrs, QP_TRAFFIC_CLASS, path->traffic_class);
	qp_attr_set(attrs, QP_FLOW_LABEL, be32toh(path->flow_label));
	qp_attr_set(attrs, QP_HOP_LIMIT, path->hop_limit);
	qp_attr_set(attrs, QP_PACKET_LIFETIME, path->packet_life_time);
}

const struct qp_attrs *qp_sample(struct rdmacm_engine *engine, struct rdma_cm_id *id,
				 uint64_t attempt)
{
	const struct device_facts *device = engine->setup.device;
	struct qp_attrs *attrs = &engine->sample;

	if (!attempt_samples_qp(attempt))
		return NULL;
	qp_read_attrs(id, attrs);
	/* The other end may have ended the connection already. */
	if (qp_attr(attrs, QP_ERRNO))
		return NULL;
	qp_attr_set(attrs, QP_DEVICE_ACK_DELAY, device->ack_delay);
	qp_attr_set(attrs, QP_DEVICE_RESPONDER_RESOURCES, device->max_responder_resources);
	qp_attr_set(attrs, QP_DEVICE_INITIATOR_DEPTH, device->max_initiator_depth);
	return attrs;
}
