// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* What the agent needs for ids of the datagram service. */
#include <endian.h>
#include <string.h>

#include "engine/rdmacm/datagram.h"
#include "engine/rdmacm/parts.h"

void datagram_set_port_space(union address *address, uint64_t port_space)
{
	if (address_is_gid(address))
		address->ib.sib_sid =
			htobe64(port_space << 16 | (uint16_t)be64toh(address->ib.sib_sid));
}

/* Only rdma_create_ep() can make a UD id in RDMA_PS_IB, and it binds a passive one. */
int datagram_bind(union address local, uint64_t port_space, struct rdma_cm_id **id)
{
	struct rdma_addrinfo info = { .ai_flags = RAI_PASSIVE,
				      .ai_family = local.any.sa_family,
				      .ai_qp_type = IBV_QPT_UD,
				      .ai_port_space = (int)port_space,
				      .ai_src_len = address_size(&local),
				      .ai_src_addr = &local.any };

	if (port_space != RDMA_PS_UDP && port_space != RDMA_PS_IPOIB && port_space != RDMA_PS_IB)
		return -EINVAL;
	datagram_set_port_space(&local, port_space);
	return errno_if(rdma_create_ep(id, &info, NULL, NULL));
}

int datagram_fix_q_key(struct rdma_cm_id *id, uint64_t *q_key)
{
	struct ibv_qp_attr attr = { .qp_state = IBV_QPS_INIT };
	int mask;

	if (rdma_init_qp_attr(id, &attr, &mask))
		return -errno;
	*q_key = attr.qkey;
	return 0;
}

static enum ah_field wrong_ah_field(const struct rdma_cm_id *id, const struct ibv_ah_attr *ah)
{
	const struct ibv_sa_path_rec *path = path_of(id);
	const bool is_roce = !path_lid_mask(id);

	if (ah->port_num != id->port_num)
		return AH_PORT_NUM;
	if (!path)
		return AH_NONE;
	if (ah->sl != path->sl)
		return AH_SL;
	if (!is_roce && ah->dlid != be16toh(path->dlid))
		return AH_DLID;
	/* Kernels differ on whether an InfiniBand path with a hop limit of 1 needs a GRH. */
	if (!ah->is_global)
		return is_roce || path->hop_limit > 1 ? AH_IS_GLOBAL : AH_NONE;
	if (memcmp(ah->grh.dgid.raw, path->dgid.raw, sizeof(path->dgid.raw)) != 0)
		return AH_DGID;
	if (ah->grh.traffic_class != path->traffic_class)
		return AH_TRAFFIC_CLASS;
	return ah->grh.hop_limit == path->hop_limit ? AH_NONE : AH_HOP_LIMIT;
}

void datagram_describe(const struct rdma_cm_event *event, struct parameters *seen)
{
	const struct rdma_ud_param *param = &event->param.ud;

	seen->of[PARAMETER_QPN] = param->qp_num;
	seen->of[PARAMETER_Q_KEY] = param->qkey;
	if (event->event == RDMA_CM_EVENT_ESTABLISHED)
		seen->of[PARAMETER_WRONG_AH] = wrong_ah_field(event->id, &param->ah_attr);
}
