// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* What the links have in common: the usual RoCE path, and the capture. */
#include "engine/mad/link.h"

#include <string.h>

#include "engine/mad/capture.h"

/* The largest that fits an Ethernet frame of the usual size. */
#define MTU_1024 3
#define HOP_LIMIT 64

const struct link_ops *link_for(enum engine_kind engine)
{
	return engine == ENGINE_UDP ? &udp_link : &umad_link;
}

static void assume_roce(struct mad_link *link)
{
	const struct link_setup *setup = &link->setup;
	struct cm_path *path = &link->path;

	*path = (struct cm_path){ .local_lid = CM_PERMISSIVE_LID,
				  .remote_lid = CM_PERMISSIVE_LID,
				  .pkey = CM_DEFAULT_PKEY,
				  .mtu = MTU_1024,
				  .traffic_class = (uint8_t)or_default(setup->plan->tos, 0),
				  .hop_limit = HOP_LIMIT,
				  .packet_lifetime = CM_OWN_LIFETIME };
	address_to_gid(&setup->local, path->local_ip);
	if (setup->peer)
		address_to_gid(setup->peer, path->remote_ip);
	memcpy(path->local_gid, path->local_ip, CM_GID_BYTES);
	memcpy(path->remote_gid, path->remote_ip, CM_GID_BYTES);
	memcpy(link->peer.gid, path->remote_ip, CM_GID_BYTES);
	link->peer.global = true;
}

int link_open(struct mad_link *link, const struct link_setup *setup, struct error *err)
{
	*link = (struct mad_link){ .ops = link_for((enum engine_kind)setup->plan->engine),
				   .setup = *setup,
				   .fd = -1 };
	/* A capture gives each packet its own time. */
	link->batch = setup->batches && link->ops->can_batch && !setup->pcap ? LINK_BATCH : 1;
	assume_roce(link);
	if (link->ops->open(link, err)) {
		link_close(link);
		return -1;
	}
	if (!setup->pcap)
		return 0;
	link->capture = capture_open(setup->pcap, setup->device->transport, err);
	if (!link->capture)
		link_close(link);
	return link->capture ? 0 : -1;
}

int link_close(struct mad_link *link)
{
	const int error = link->capture ? capture_close(link->capture) : 0;

	if (link->fd >= 0)
		link->ops->close(link);
	link->fd = -1;
	link->capture = NULL;
	return error;
}

static void capture_sent(const struct mad_link *link, const struct link_peer *to,
			 const struct cm_mad *mad)
{
	struct frame frame;

	if (link->setup.device->transport == TRANSPORT_INFINIBAND) {
		const struct frame_ib_route route = link_ib_route(link, to, true);

		frame_infiniband(&frame, &route, mad);
	} else {
		const struct frame_route route = link_route(link, to);

		frame_roce(&frame, &route, mad);
		icrc_seal(&frame);
	}
	capture_add(link->capture, &frame);
}

int link_send_batch(struct mad_link *link, const struct link_packet *packets, size_t count)
{
	const int sent = link->ops->send(link, packets, count);

	for (int i = 0; link->capture && i < sent; i++)
		capture_sent(link, &packets[i].to, &packets[i].mad);
	return sent;
}

int link_send(struct mad_link *link, const struct link_peer *to, const struct cm_mad *mad)
{
	const int sent = link_send_batch(link, &(struct link_packet){ *to, *mad }, 1);

	return sent < 0 ? sent : 0;
}

/* Only InfiniBand has a service level, and only there can we set a flow label. */
static void vary_infiniband(struct mad_link *varied, struct cm_headers *headers)
{
	const unsigned int grh =
		1U << CM_GRH_TRAFFIC_CLASS | 1U << CM_GRH_FLOW_LABEL | 1U << CM_GRH_HOP_LIMIT;
	struct link_peer *peer = &varied->peer;
	struct cm_path *path = &varied->path;

	peer->global |= (headers->known & grh) != 0;
	peer->sl = (uint8_t)or_default(cm_header(headers, CM_LRH_SL), peer->sl);
	path->flow_label =
		(uint32_t)or_default(cm_header(headers, CM_GRH_FLOW_LABEL), path->flow_label);
}

int link_send_varied(struct mad_link *link, const struct cm_mad *mad, struct cm_headers *headers)
{
	const bool is_infiniband = link->setup.device->transport == TRANSPORT_INFINIBAND;
	struct mad_link varied = *link;
	struct cm_path *path = &varied.path;

	varied.is_varied = headers->known;
	path->traffic_class =
		(uint8_t)or_default(cm_header(headers, CM_GRH_TRAFFIC_CLASS), path->traffic_class);
	path->hop_limit =
		(uint8_t)or_default(cm_header(headers, CM_GRH_HOP_LIMIT), path->hop_limit);
	if (is_infiniband)
		vary_infiniband(&varied, headers);
	if (link->ops == &udp_link)
		varied.source_qp = (uint32_t)or_default(cm_header(headers, CM_DETH_QPN), CM_QP);
	*headers = (struct cm_headers){ .known = 0 };
	cm_header_set(headers, CM_BTH_PKEY, path->pkey);
	cm_header_set(headers, CM_HAS_GRH, varied.peer.global);
	cm_header_set(headers, CM_LRH_SL, is_infiniband ? varied.peer.sl : UNSET);
	if (varied.peer.global) {
		cm_header_set(headers, CM_GRH_TRAFFIC_CLASS, path->traffic_class);
		cm_header_set(headers, CM_GRH_FLOW_LABEL, path->flow_label);
		cm_header_set(headers, CM_GRH_HOP_LIMIT, path->hop_limit);
	}
	return link_send(&varied, &varied.peer, mad);
}

enum link_arrival link_receive(struct mad_link *link, struct link_peer *from, struct cm_mad *mad)
{
	enum link_arrival arrival;
	struct frame frame;

	*from = (struct link_peer){ 0 };
	*mad = (struct cm_mad){ .message = CM_REQ };
	frame.length = 0;
	link->heard.known = 0;
	arrival = link->ops->receive(link, from, mad, link->capture ? &frame : NULL);
	if (frame.length)
		capture_add(link->capture, &frame);
	return arrival;
}

int link_compare_peers(const struct link_peer *a, const struct link_peer *b)
{
	if (a->lid || b->lid)
		return compare_u64(a->lid, b->lid);
	return memcmp(a->gid, b->gid, CM_GID_BYTES);
}

bool link_same_gid_and_lid(const struct link_peer *a, const struct link_peer *b)
{
	return a->lid == b->lid && memcmp(a->gid, b->gid, CM_GID_BYTES) == 0;
}
