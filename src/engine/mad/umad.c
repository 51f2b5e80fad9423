// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* MADs through an RDMA port's own QP 1, in the place of ib_cm. */
#include "engine/mad/link.h"

#include <arpa/inet.h>
#include <errno.h>
#include <infiniband/umad.h>
#include <infiniband/verbs.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "check/sa_advice.h"
#include "engine/mad/sa.h"
#include "os/gids.h"
#include "os/ib_ports.h"
#include "os/modules.h"

/* The interface id of the GID by which a port that needs a GRH reaches the SA. */
#define SA_WELL_KNOWN_GUID UINT64_C(0x0200000000000002)
#define SEND_TRIES 1000
#define SEND_PAUSE_US 500

union buffer {
	struct ib_user_mad umad;
	uint8_t bytes[sizeof(struct ib_user_mad) + CM_MAD_BYTES];
};

static int require_device(struct error *err)
{
	char names[UMAD_MAX_DEVICES][UMAD_CA_NAME_LEN];

	if (umad_init() || umad_get_cas_names(names, UMAD_MAX_DEVICES) < 1)
		return error_set(err, STATUS_CANNOT_RUN,
				 "no RDMA device was found, and --engine umad needs one. 'rdma "
				 "link' lists the devices");
	return 0;
}

static void gid_of_port(const umad_port_t *port, uint8_t gid[CM_GID_BYTES])
{
	memcpy(gid, &port->gid_prefix, sizeof(port->gid_prefix));
	memcpy(gid + sizeof(port->gid_prefix), &port->port_guid, sizeof(port->port_guid));
}

static bool has_roce_address(const union address *address, struct device_facts *facts)
{
	uint8_t gid[CM_GID_BYTES];

	address_to_gid(address, gid);
	inet_ntop(AF_INET6, gid, facts->gid, sizeof(facts->gid));
	facts->transport = TRANSPORT_ROCE;
	facts->gid_type = gids_find(facts, gid, GID_ROCE_V2) >= 0 ? GID_ROCE_V2 : GID_ROCE_V1;
	return !address_is_gid(address) && gids_find(facts, gid, facts->gid_type) >= 0;
}

static bool has_address(const umad_port_t *port, const union address *address,
			struct device_facts *facts)
{
	uint8_t gid[CM_GID_BYTES];
	union address own;

	text_copy(facts->name, sizeof(facts->name), port->ca_name);
	facts->port = (uint64_t)port->portnum;
	facts->active = port->state == PORT_ACTIVE;
	if (strcmp(port->link_layer, "Ethernet") == 0)
		return has_roce_address(address, facts);
	gid_of_port(port, gid);
	inet_ntop(AF_INET6, gid, facts->gid, sizeof(facts->gid));
	facts->transport = TRANSPORT_INFINIBAND;
	facts->gid_type = GID_IB;
	facts->pkey = gids_ipoib_pkey(gid, address);
	own = address_of_ib_port(gid, 0);
	return facts->pkey || address_same_host(&own, address);
}

static int probe(const union address *address, struct device_facts *facts)
{
	char names[UMAD_MAX_DEVICES][UMAD_CA_NAME_LEN];
	const int count = umad_get_cas_names(names, UMAD_MAX_DEVICES);
	struct device_facts candidate = *facts;
	bool found = false;
	umad_ca_t device;

	for (int i = 0; i < count && !found; i++) {
		if (umad_get_ca(names[i], &device))
			continue;
		for (int port = 0; port < UMAD_CA_MAX_PORTS && !found; port++) {
			candidate = *facts;
			found = device.ports[port] &&
				has_address(device.ports[port], address, &candidate);
		}
		text_copy(candidate.firmware, sizeof(candidate.firmware), device.fw_ver);
		snprintf(candidate.guid, sizeof(candidate.guid), "%016" PRIx64,
			 be64toh(device.node_guid));
		umad_release_ca(&device);
	}
	if (found)
		*facts = candidate;
	return found ? 0 : -ENODEV;
}

/*
 * Whether every packet of the port needs a GRH, which only verbs can tell. That is so for an SR-IOV
 * function, which shares its LID.
 */
static bool requires_grh(const struct device_facts *device)
{
	struct ibv_device **devices = ibv_get_device_list(NULL);
	struct ibv_port_attr port = { .flags = 0 };

	for (size_t i = 0; devices && devices[i]; i++) {
		struct ibv_context *verbs =
			strcmp(ibv_get_device_name(devices[i]), device->name) == 0 ?
				ibv_open_device(devices[i]) :
				NULL;

		if (!verbs)
			continue;
		ibv_query_port(verbs, (uint8_t)device->port, &port);
		ibv_close_device(verbs);
	}
	if (devices)
		ibv_free_device_list(devices);
	return port.flags & IBV_QPF_GRH_REQUIRED;
}

static void address_buffer(union buffer *buffer, const struct mad_link *link,
			   const struct link_peer *to)
{
	ib_mad_addr_t *address = &buffer->umad.addr;

	*buffer = (union buffer){ .bytes = { 0 } };
	umad_set_addr(buffer, to->lid, CM_QP, to->sl, (int)CM_QKEY);
	address->pkey_index = to->pkey_index;
	address->grh_present = to->global;
	address->gid_index = to->gid_index;
	address->hop_limit = link->path.hop_limit;
	address->traffic_class = link->path.traffic_class;
	address->flow_label = htobe32(link->path.flow_label);
	memcpy(address->gid, to->gid, CM_GID_BYTES);
}

/* Addresses the SA as the kernel's update_sm_ah() does: in the default partition, at any index. */
static struct link_peer address_of_sa(const struct mad_link *link, bool needs_grh)
{
	const struct device_facts *device = link->setup.device;
	const int index = ib_port_pkey_index(device, CM_DEFAULT_PKEY);
	const uint64_t guid = htobe64(SA_WELL_KNOWN_GUID);
	struct link_peer sa = {
		.lid = (uint16_t)device->sm_lid,
		.pkey_index = (uint16_t)(index < 0 ? 0 : index),
		.sl = (uint8_t)strtoul(gids_read_port(device, "sm_sl").text, NULL, 0),
		.global = needs_grh,
	};

	memcpy(sa.gid, link->path.local_gid, sizeof(guid));
	memcpy(sa.gid + sizeof(guid), &guid, sizeof(guid));
	return sa;
}

/* Fills in the link's path if the SA gives one. */
static enum sa_answer query_path(struct mad_link *link, const uint8_t query[CM_MAD_BYTES],
				 bool needs_grh)
{
	const struct plan *plan = link->setup.plan;
	const struct link_peer sa = address_of_sa(link, needs_grh);
	const int timeout_ms = (int)(plan->resolve_timeout_ns / MS),
		  tries = (int)plan->resolve_retries + 1;
	const int agent = umad_register(link->fd, SA_CLASS, SA_CLASS_VERSION, 0, NULL);
	int length = CM_MAD_BYTES;
	enum sa_answer answer = SA_NOT_ASKED;
	union buffer buffer;

	if (agent < 0)
		return answer;
	address_buffer(&buffer, link, &sa);
	memcpy(umad_get_mad(&buffer), query, CM_MAD_BYTES);
	if (!umad_send(link->fd, agent, &buffer, CM_MAD_BYTES, timeout_ms, tries - 1)) {
		/* The kernel hands the query back, with a status, if it times out. */
		const bool answered =
			umad_recv(link->fd, &buffer, &length, timeout_ms * tries + 1000) >= 0 &&
			!umad_status(&buffer);

		answer = answered ? sa_read_path(umad_get_mad(&buffer), &link->path) : SA_SILENT;
	}
	umad_unregister(link->fd, agent);
	return answer;
}

static int find_path(struct mad_link *link, struct error *err)
{
	const struct link_setup *setup = &link->setup;
	const bool needs_grh = requires_grh(setup->device);
	struct cm_path *path = &link->path;
	uint8_t query[CM_MAD_BYTES];
	struct sa_advice advice;
	enum sa_answer answer;
	int index;

	path->by_gid = address_is_gid(setup->peer);
	if (sa_compose_query(query, path, &setup->target, setup->port, err))
		return -1;
	answer = query_path(link, query, needs_grh);
	if (answer == SA_NOT_ASKED)
		return error_set(err, STATUS_CANNOT_RUN, "cannot send a path query from %s: %s",
				 setup->device->name, strerror(errno));
	if (answer != SA_GAVE_PATH) {
		advice = sa_advise(answer, setup->device);
		return error_set(err, STATUS_CANNOT_RUN, "%s. %s", advice.what, advice.remedy);
	}
	index = ib_port_pkey_index(setup->device, path->pkey);
	if (index < 0)
		return error_set(err, STATUS_CANNOT_RUN,
				 "the path's partition, %#06x, is not in this port's P_Key table",
				 path->pkey);
	/* A kernel sends a GRH only on a path with a hop limit, and its answers to us need one. */
	if (needs_grh && !path->hop_limit)
		path->hop_limit = 1;
	link->peer = (struct link_peer){ .lid = path->remote_lid,
					 .pkey_index = (uint16_t)index,
					 .sl = path->sl,
					 .global = path->hop_limit };
	memcpy(link->peer.gid, path->remote_gid, CM_GID_BYTES);
	/*
	 * The target accepts only a source address that it would route through IPoIB. Its own
	 * address is one such.
	 */
	if (address_is_gid(&setup->local))
		memcpy(path->local_ip, path->remote_ip, CM_GID_BYTES);
	return 0;
}

static void describe_own_end(struct mad_link *link)
{
	const struct device_facts *device = link->setup.device;

	inet_pton(AF_INET6, device->gid, link->path.local_gid);
	link->path.infiniband = true;
	link->path.local_lid = (uint16_t)device->lid;
	link->path.pkey = (uint16_t)(device->pkey | CM_FULL_MEMBER);
	for (int i = 0; (link->setup.pcap || link->setup.reads_headers) && i < LINK_MOST_PKEYS; i++)
		link->pkeys[i] = (uint16_t)or_default(ib_port_pkey(device, i), 0);
}

static int address_infiniband(struct mad_link *link, struct error *err)
{
	describe_own_end(link);
	return link->setup.peer ? find_path(link, err) : 0;
}

static enum sa_answer ask_sa(const struct plan *plan, const struct device_facts *device)
{
	struct mad_link link = { .setup = { .plan = plan, .device = device },
				 .fd = umad_open_port(device->name, (int)device->port) };
	uint8_t query[CM_MAD_BYTES];
	enum sa_answer answer;
	struct error ignored;

	if (link.fd < 0)
		return SA_NOT_ASKED;
	describe_own_end(&link);
	sa_compose_query(query, &link.path, &(struct ib_target){ UNSET, device->gid }, 0, &ignored);
	answer = query_path(&link, query, requires_grh(device));
	umad_close_port(link.fd);
	return answer;
}

static int address_roce(struct mad_link *link, struct error *err)
{
	const struct device_facts *device = link->setup.device;
	const int index = gids_find(device, link->path.local_gid, device->gid_type);

	if (index < 0)
		return error_set(err, STATUS_CANNOT_RUN, "%s has no %s GID for this address",
				 device->name, gid_type_names[device->gid_type]);
	link->peer.gid_index = (uint8_t)index;
	return 0;
}

static int name_owner(const struct device_facts *device, struct error *err)
{
	const struct module_names modules = modules_to_unload("ib_cm");

	if (!modules.text[0])
		return error_set(err, STATUS_CANNOT_RUN,
				 "the CM messages of %s already go to another run, or to a CM that "
				 "is built into the kernel",
				 device->name);
	return error_set(err, STATUS_CANNOT_RUN,
			 "ib_cm receives the CM messages of %s. 'rmmod %s' frees them, but ends "
			 "all RDMA connections on this host%s",
			 device->name, modules.text,
			 strstr(modules.text, "ib_ipoib") ?
				 ", and IPoIB with any login or mount over it" :
				 "");
}

static int open_port(struct mad_link *link, struct error *err)
{
	const struct device_facts *device = link->setup.device;
	long methods[16 / sizeof(long)] = { 1L << CM_METHOD_SEND };

	link->fd = umad_open_port(device->name, (int)device->port);
	if (link->fd < 0)
		return error_set(err, STATUS_CANNOT_RUN,
				 "cannot open the /dev/infiniband/umad* node of %s. Run 'modprobe "
				 "ib_umad', and run cmstress as root",
				 device->name);
	/* This comes first, so that no CM message can be taken for the SA's answer. */
	if (device->transport == TRANSPORT_ROCE ? address_roce(link, err) :
						  address_infiniband(link, err))
		return -1;
	link->agent = umad_register(link->fd, CM_CLASS, CM_CLASS_VERSION, 0, methods);
	return link->agent < 0 ? name_owner(device, err) : 0;
}

static void close_port(struct mad_link *link)
{
	umad_close_port(link->fd);
}

static int send_mad(struct mad_link *link, const struct link_packet *packets, size_t count)
{
	union buffer buffer;

	address_buffer(&buffer, link, &packets->to);
	memcpy(umad_get_mad(&buffer), packets->mad.bytes, CM_MAD_BYTES);
	/* The kernel refuses a TID whose last MAD has yet to leave, and a repeat can be that quick. */
	for (int tries = 1;; tries++) {
		errno = 0;
		if (!umad_send(link->fd, link->agent, &buffer, CM_MAD_BYTES, 0, 0))
			return 1;
		if (errno != EINVAL || tries == SEND_TRIES)
			return errno ? -errno : -EIO;
		usleep(SEND_PAUSE_US);
	}
}

/* The kernel passes on no hop limit or UDP port, and a traffic class only from an IPv6 header. */
static void rebuild_frame(struct frame *frame, const struct mad_link *link,
			  const ib_mad_addr_t *address, const struct link_peer *from,
			  const struct cm_mad *mad)
{
	struct frame_route route = { .from_gid = address->gid,
				     .to_gid = link->path.local_gid,
				     .source_port = ROCE_PORT,
				     .hop_limit = link->path.hop_limit };

	if (link->setup.device->transport == TRANSPORT_INFINIBAND) {
		const struct frame_ib_route ib_route = link_ib_route(link, from, false);

		frame_infiniband(frame, &ib_route, mad);
		return;
	}
	if (!cm_gid_is_ipv4(address->gid))
		route.traffic_class = address->traffic_class;
	frame_roce(frame, &route, mad);
	icrc_seal(frame);
}

/* The port has checked the Q_Key already. The rest is as rebuild_frame() says. */
static void read_headers(struct mad_link *link, const ib_mad_addr_t *address)
{
	const bool is_infiniband = link->setup.device->transport == TRANSPORT_INFINIBAND;
	struct cm_headers *headers = &link->heard;

	cm_header_set(headers, CM_DETH_QPN, be32toh(address->qpn));
	if (address->grh_present && (is_infiniband || !cm_gid_is_ipv4(address->gid))) {
		cm_header_set(headers, CM_GRH_TRAFFIC_CLASS, address->traffic_class);
		cm_header_set(headers, CM_GRH_FLOW_LABEL, be32toh(address->flow_label));
	}
	if (!is_infiniband)
		return;
	cm_header_set(headers, CM_LRH_SL, address->sl);
	cm_header_set(headers, CM_HAS_GRH, address->grh_present);
	if (address->pkey_index < LINK_MOST_PKEYS && link->pkeys[address->pkey_index])
		cm_header_set(headers, CM_BTH_PKEY, link->pkeys[address->pkey_index]);
}

static enum link_arrival receive_mad(struct mad_link *link, struct link_peer *from,
				     struct cm_mad *mad, struct frame *frame)
{
	enum link_arrival arrival;
	int length = CM_MAD_BYTES;
	union buffer buffer;
	const ib_mad_addr_t *address = &buffer.umad.addr;

	if (umad_recv(link->fd, &buffer, &length, 0) < 0)
		return errno == EWOULDBLOCK ? LINK_EMPTY : LINK_BROKEN;
	/* A status marks a MAD of our own that the port could not send. */
	if (umad_status(&buffer))
		return LINK_FOREIGN;
	*from = (struct link_peer){ .pkey_index = address->pkey_index,
				    .sl = address->sl,
				    .global = address->grh_present };
	if (link->setup.device->transport == TRANSPORT_INFINIBAND)
		from->lid = be16toh(address->lid);
	if (from->global) {
		from->gid_index = address->gid_index;
		memcpy(from->gid, address->gid, CM_GID_BYTES);
	}
	if (link->setup.reads_headers)
		read_headers(link, address);
	arrival = link_arrival_of(cm_decode(mad, umad_get_mad(&buffer), (size_t)length));
	if (frame)
		rebuild_frame(frame, link, address, from, mad);
	return arrival;
}

static uint64_t overruns(const struct mad_link *link)
{
	return UNSET;
}

const struct link_ops umad_link = {
	.require_device = require_device,
	.probe = probe,
	.ask_sa = ask_sa,
	.open = open_port,
	.close = close_port,
	.send = send_mad,
	.receive = receive_mad,
	.overruns = overruns,
};
