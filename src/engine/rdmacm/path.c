// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* --packet-lifetime: resolves the path once, so that each id can be given a changed copy. */
#include <endian.h>
#include <string.h>

#include "engine/rdmacm/parts.h"

#define SELECTOR_EXACTLY (2 << 6)

static struct ibv_path_record wire_record(const struct ibv_sa_path_rec *path, uint64_t lifetime)
{
	return (struct ibv_path_record){
		.dgid = path->dgid,
		.sgid = path->sgid,
		.dlid = path->dlid,
		.slid = path->slid,
		.flowlabel_hoplimit = htobe32(be32toh(path->flow_label) << 8 | path->hop_limit),
		.tclass = path->traffic_class,
		.reversible_numpath = (uint8_t)(!!path->reversible << 7 | 1),
		.pkey = path->pkey,
		.qosclass_sl = htobe16(path->sl),
		.mtu = SELECTOR_EXACTLY | path->mtu,
		.rate = SELECTOR_EXACTLY | path->rate,
		.packetlifetime = (uint8_t)(SELECTOR_EXACTLY | lifetime),
		.preference = path->preference,
	};
}

static bool resolve(const struct engine *engine, struct rdma_cm_id *id)
{
	union address local = engine->setup.local, peer = engine->setup.peer;
	const int timeout_ms = (int)(engine->plan->resolve_timeout_ns / MS);
	uint8_t tos = (uint8_t)engine->plan->tos;

	address_set_port(&peer, engine->setup.ports[0]);
	if (engine->plan->tos != UNSET &&
	    rdma_set_option(id, RDMA_OPTION_ID, RDMA_OPTION_ID_TOS, &tos, sizeof(tos)))
		return false;
	if (rdma_resolve_addr(id, &local.any, &peer.any, timeout_ms))
		return false;
	return !rdma_resolve_route(id, timeout_ms) && id->route.num_paths;
}

/* The id has no channel, so its calls wait. That is before any connection exists. */
int path_prepare(struct engine *engine, struct error *err)
{
	struct rdma_cm_id *id = NULL;
	const int error =
		errno_if(rdma_create_id(NULL, &id, NULL, RDMA_PS_TCP) || !resolve(engine, id));

	if (!error)
		engine->path = (struct ibv_path_data){
			.flags = IBV_PATH_FLAG_GMP | IBV_PATH_FLAG_PRIMARY |
				 IBV_PATH_FLAG_BIDIRECTIONAL,
			.path = wire_record(id->route.path_rec, engine->plan->packet_lifetime),
		};
	if (id)
		rdma_destroy_id(id);
	if (error)
		return error_set(err, STATUS_CANNOT_RUN,
				 "--packet-lifetime: cannot resolve the path: %s",
				 strerror(-error));
	return 0;
}
