// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Path records and synchronous lookups. With --packet-lifetime, each id gets an edited record. */
#include <endian.h>
#include <string.h>

#include "check/sa_advice.h"
#include "engine/rdmacm/parts.h"
#include "os/ib_ports.h"

#define SELECTOR_EXACTLY (2 << 6)
#define FLOW_LABEL_MASK 0xfffffU
/* A run that has failed must not take much longer to say why. */
#define LONGEST_QUERY (2 * SECOND)
#define QUERY_TRIES 2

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

struct ibv_path_data path_with_lifetime(const struct ibv_sa_path_rec *path, uint64_t lifetime)
{
	return (struct ibv_path_data){
		.flags = IBV_PATH_FLAG_GMP | IBV_PATH_FLAG_PRIMARY | IBV_PATH_FLAG_BIDIRECTIONAL,
		.path = wire_record(path, lifetime),
	};
}

/* With an LMC a port has several LIDs, which differ in their lowest bits. */
uint16_t path_lid_mask(const struct rdma_cm_id *id)
{
	struct ibv_port_attr port;

	if (ibv_query_port(id->verbs, id->port_num, &port))
		return UINT16_MAX;
	return port.link_layer == IBV_LINK_LAYER_ETHERNET ? 0 : (uint16_t)(UINT16_MAX << port.lmc);
}

struct link_peer path_peer(const struct rdma_cm_id *id, uint16_t lid_mask)
{
	struct link_peer peer = { .lid = 0 };

	if (id->route.num_paths) {
		memcpy(peer.gid, id->route.path_rec->dgid.raw, sizeof(peer.gid));
		peer.lid = be16toh(id->route.path_rec->dlid) & lid_mask;
	}
	return peer;
}

bool path_is_in_partition(const struct rdma_cm_id *id, const union address *local, uint64_t pkey)
{
	return !address_is_gid(local) || !path_of(id) ||
	       cm_same_partition(ntohs(path_of(id)->pkey), pkey);
}

int path_set_option(struct rdma_cm_id *id, int option, uint64_t value)
{
	uint8_t byte = (uint8_t)value;

	return value == UNSET ? 0 : errno_if(rdma_set_option(id, RDMA_OPTION_ID, option, &byte, 1));
}

int path_look_up(struct rdma_cm_id *id, union address local, union address peer, int timeout_ms,
		 bool with_route)
{
	return errno_if(rdma_resolve_addr(id, &local.any, &peer.any, timeout_ms) ||
			(with_route && rdma_resolve_route(id, timeout_ms)));
}

static int resolve(const struct rdmacm_engine *engine, uint16_t port, struct rdma_cm_id *id)
{
	union address peer = engine->setup.peer;
	int error = path_set_option(id, RDMA_OPTION_ID_TOS, engine->plan->tos);

	if (error)
		return error;
	address_set_port(&peer, port);
	error = path_look_up(id, engine->setup.local, peer,
			     (int)(engine->plan->resolve_timeout_ns / MS), true);
	return error ? error : errno_if(!id->route.num_paths && !engine->iwarp);
}

int path_resolve(const struct rdmacm_engine *engine, uint16_t port, struct rdma_cm_id **id)
{
	int error = errno_if(rdma_create_id(NULL, id, NULL, RDMA_PS_TCP));

	if (error)
		return error;
	error = resolve(engine, port, *id);
	if (error)
		rdma_destroy_id(*id);
	return error;
}

static int query_path(const struct plan *plan, const union address *local, const char *gid)
{
	const int timeout_ms = (int)(min_u64(plan->resolve_timeout_ns, LONGEST_QUERY) / MS);
	int error = -ETIMEDOUT;
	union address peer;

	if (!address_read_gid(gid, ntohs(local->ib.sib_pkey), &peer))
		return -ENODEV;
	for (int tries = 0; tries < QUERY_TRIES && error == -ETIMEDOUT; tries++) {
		struct rdma_cm_id *id;

		if (rdma_create_id(NULL, &id, NULL, RDMA_PS_TCP))
			return -errno;
		error = path_look_up(id, *local, peer, timeout_ms, true);
		rdma_destroy_id(id);
	}
	return error;
}

/*
 * The kernel turns any error status in an SA's answer into EINVAL. A working SA always has a path
 * from a full member to itself, so a second query for that tells a missing path from a missing SA.
 */
enum sa_answer path_ask_sa(const struct plan *plan, const struct device_facts *device,
			   const char *peer_gid)
{
	struct device_facts copy = *device;
	const union address local = ib_port_use_gid(&copy);
	int error = peer_gid ? query_path(plan, &local, peer_gid) : -EINVAL;

	if (error == -EINVAL) {
		error = query_path(plan, &local, device->gid);
		if (!error && peer_gid)
			return SA_HAS_NO_PATH;
	}
	if (error == -EINVAL)
		return device->pkey & CM_FULL_MEMBER ? SA_ABSENT : SA_REFUSES;
	if (error == -ETIMEDOUT)
		return SA_SILENT;
	return error ? SA_NOT_ASKED : SA_GAVE_PATH;
}

static int explain_no_path(const struct rdmacm_engine *engine, int error, struct error *err)
{
	const struct engine_setup *setup = &engine->setup;
	const enum sa_answer answer =
		setup->device->transport == TRANSPORT_INFINIBAND ?
			path_ask_sa(engine->plan, setup->device, setup->target.gid) :
			SA_NOT_ASKED;
	const struct sa_advice advice = sa_advise(answer, setup->device);

	if (sa_is_at_fault(answer))
		return error_set(err, STATUS_CANNOT_RUN, "%s. %s", advice.what, advice.remedy);
	return error_set(err, STATUS_CANNOT_RUN, "--packet-lifetime: cannot resolve the path: %s",
			 strerror(-error));
}

int path_prepare(struct rdmacm_engine *engine, struct error *err)
{
	struct rdma_cm_id *id;
	const int error = path_resolve(engine, engine->setup.ports[0], &id);

	if (error)
		return explain_no_path(engine, error, err);
	engine->path = path_with_lifetime(id->route.path_rec, engine->plan->packet_lifetime);
	rdma_destroy_id(id);
	return 0;
}

int path_set(const struct rdmacm_engine *engine, struct rdma_cm_id *id)
{
	struct ibv_path_data data = engine->path;
	const uint32_t word = be32toh(data.path.flowlabel_hoplimit);
	const uint32_t label = 31U * ntohs(rdma_get_src_port(id)) + ntohs(rdma_get_dst_port(id));

	/* RoCE v2 spreads flows by their labels, which rdma_cm makes from the ports in this way. */
	if (engine->setup.device->transport == TRANSPORT_ROCE && word >> 8)
		data.path.flowlabel_hoplimit =
			htobe32((label & FLOW_LABEL_MASK) << 8 | (word & 0xff));
	return errno_if(
		rdma_set_option(id, RDMA_OPTION_IB, RDMA_OPTION_IB_PATH, &data, sizeof(data)));
}
