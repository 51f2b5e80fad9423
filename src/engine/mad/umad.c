// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* MADs through an RDMA port's own QP 1, in the place of ib_cm. libibumad is optional. */
#include "config.h"
#include "engine/mad/link.h"

#ifdef HAVE_LIBIBUMAD
#include <arpa/inet.h>
#include <errno.h>
#include <infiniband/umad.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "engine/mad/sa.h"
#include "host/gids.h"

#define PORT_ACTIVE 4
#define PKEY_BASE 0x7fff
#define SEND_TRIES 1000
#define SEND_PAUSE_US 500

union buffer {
	struct ib_user_mad umad;
	uint8_t bytes[sizeof(struct ib_user_mad) + CM_MAD_BYTES];
};

static int require_library(struct error *err)
{
	return 0;
}

static int require_device(struct error *err)
{
	char names[UMAD_MAX_DEVICES][UMAD_CA_NAME_LEN];

	if (umad_init() || umad_get_cas_names(names, UMAD_MAX_DEVICES) < 1)
		return error_set(err, STATUS_CANNOT_RUN,
				 "no RDMA device was found, and --engine umad needs one");
	return 0;
}

/* How well a port suits an end, from worst to best. */
enum fit { FIT_NONE, FIT_DOWN, FIT_ACTIVE, FIT_HAS_ADDRESS, FIT_NAMED };

static void gid_of_port(const umad_port_t *port, uint8_t gid[CM_GID_BYTES])
{
	memcpy(gid, &port->gid_prefix, sizeof(port->gid_prefix));
	memcpy(gid + sizeof(port->gid_prefix), &port->port_guid, sizeof(port->port_guid));
}

/* An InfiniBand port needs no IP address: a host without ib_cm may well be without IPoIB. */
static enum fit describe(const umad_port_t *port, const union address *address, const char *wanted,
			 struct device_facts *facts)
{
	uint8_t gid[CM_GID_BYTES];

	text_copy(facts->name, sizeof(facts->name), port->ca_name);
	facts->port = (uint64_t)port->portnum;
	facts->active = port->state == PORT_ACTIVE;
	facts->transport =
		strcmp(port->link_layer, "Ethernet") == 0 ? TRANSPORT_ROCE : TRANSPORT_INFINIBAND;
	if (facts->transport == TRANSPORT_ROCE)
		address_to_gid(address, gid);
	else
		gid_of_port(port, gid);
	inet_ntop(AF_INET6, gid, facts->gid, sizeof(facts->gid));
	if (facts->transport == TRANSPORT_ROCE)
		return gids_find(facts, gid, &facts->gid_type) < 0 ? FIT_NONE : FIT_HAS_ADDRESS;
	facts->gid_type = GID_IB;
	if (wanted && device_is_named(facts, wanted) && facts->active)
		return FIT_NAMED;
	if (gids_serve_ipoib(gid, address))
		return FIT_HAS_ADDRESS;
	return facts->active ? FIT_ACTIVE : FIT_DOWN;
}

static int probe(const union address *address, const char *wanted, struct device_facts *facts)
{
	char names[UMAD_MAX_DEVICES][UMAD_CA_NAME_LEN];
	const int count = umad_get_cas_names(names, UMAD_MAX_DEVICES);
	struct device_facts candidate = *facts;
	enum fit best = FIT_NONE;
	umad_ca_t device;

	for (int i = 0; i < count; i++) {
		if (umad_get_ca(names[i], &device))
			continue;
		text_copy(candidate.firmware, sizeof(candidate.firmware), device.fw_ver);
		snprintf(candidate.guid, sizeof(candidate.guid), "%016" PRIx64,
			 be64toh(device.node_guid));
		for (int port = 0; port < UMAD_CA_MAX_PORTS; port++) {
			const enum fit fit =
				device.ports[port] ?
					describe(device.ports[port], address, wanted, &candidate) :
					FIT_NONE;

			if (fit > best) {
				*facts = candidate;
				best = fit;
			}
		}
		umad_release_ca(&device);
	}
	return best == FIT_NONE ? -ENODEV : 0;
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
	memcpy(address->gid, to->gid, CM_GID_BYTES);
}

/* Returns 0, or a negative errno. */
static int ask_sa(const struct mad_link *link, const umad_port_t *port, uint8_t mad[CM_MAD_BYTES])
{
	const struct plan *plan = link->setup.plan;
	const int timeout_ms = (int)(plan->resolve_timeout_ns / MS),
		  tries = (int)plan->resolve_retries + 1;
	const int agent = umad_register(link->fd, SA_CLASS, SA_CLASS_VERSION, 0, NULL);
	int length = CM_MAD_BYTES, error;
	union buffer buffer;

	if (agent < 0)
		return agent;
	address_buffer(
		&buffer, link,
		&(struct link_peer){ .lid = (uint16_t)port->sm_lid, .sl = (uint8_t)port->sm_sl });
	memcpy(umad_get_mad(&buffer), mad, CM_MAD_BYTES);
	error = umad_send(link->fd, agent, &buffer, CM_MAD_BYTES, timeout_ms, tries - 1);
	/* The kernel hands the query back if it times out. */
	if (!error)
		error = umad_recv(link->fd, &buffer, &length, timeout_ms * tries + 1000);
	if (error >= 0)
		error = -umad_status(&buffer);
	memcpy(mad, umad_get_mad(&buffer), CM_MAD_BYTES);
	umad_unregister(link->fd, agent);
	return error;
}

static int find_path(struct mad_link *link, const umad_port_t *port, struct error *err)
{
	struct cm_path *path = &link->path;
	uint8_t mad[CM_MAD_BYTES];
	int error;

	if (sa_compose_query(mad, path->local_gid, &link->setup.target, err))
		return -1;
	error = ask_sa(link, port, mad);
	if (error)
		return error_set(err, STATUS_CANNOT_RUN,
				 "the subnet administrator at LID %u did not answer: %s",
				 port->sm_lid, strerror(-error));
	if (sa_read_path(mad, path, err))
		return -1;
	link->peer = (struct link_peer){ .lid = path->remote_lid,
					 .sl = path->sl,
					 .global = !path->subnet_local };
	memcpy(link->peer.gid, path->remote_gid, CM_GID_BYTES);
	while (link->peer.pkey_index < port->pkeys_size &&
	       (port->pkeys[link->peer.pkey_index] ^ path->pkey) & PKEY_BASE)
		link->peer.pkey_index++;
	if (link->peer.pkey_index == port->pkeys_size)
		return error_set(err, STATUS_CANNOT_RUN,
				 "the path's partition, %#x, is not in this port's table",
				 path->pkey);
	/* The target takes only a source that it would route through IPoIB, as it does its own address. */
	if (!gids_serve_ipoib(path->local_gid, &link->setup.local))
		memcpy(path->local_ip, path->remote_ip, CM_GID_BYTES);
	return 0;
}

static int address_infiniband(struct mad_link *link, struct error *err)
{
	const struct device_facts *device = link->setup.device;
	umad_port_t port;
	int failed = umad_get_port(device->name, (int)device->port, &port);

	if (failed)
		return error_set(err, STATUS_CANNOT_RUN, "cannot read the port of %s: %s",
				 device->name, strerror(-failed));
	gid_of_port(&port, link->path.local_gid);
	link->path.local_lid = (uint16_t)port.base_lid;
	failed = link->setup.peer ? find_path(link, &port, err) : 0;
	umad_release_port(&port);
	return failed;
}

static int address_roce(struct mad_link *link, struct error *err)
{
	enum gid_type type;
	const int index = gids_find(link->setup.device, link->path.local_gid, &type);

	if (index < 0)
		return error_set(err, STATUS_CANNOT_RUN, "%s has lost the GID of this address",
				 link->setup.device->name);
	link->peer.gid_index = (uint8_t)index;
	return 0;
}

static int open_port(struct mad_link *link, struct error *err)
{
	const struct device_facts *device = link->setup.device;
	long methods[16 / sizeof(long)] = { 1L << CM_METHOD_SEND };

	link->fd = umad_open_port(device->name, (int)device->port);
	if (link->fd < 0)
		return error_set(err, STATUS_CANNOT_RUN,
				 "cannot open the /dev/infiniband/umad* of %s. It takes root, and "
				 "modprobe ib_umad",
				 device->name);
	/* This comes first, so that no CM message can be taken for the SA's answer. */
	if (device->transport == TRANSPORT_ROCE ? address_roce(link, err) :
						  address_infiniband(link, err))
		return -1;
	link->agent = umad_register(link->fd, CM_CLASS, CM_CLASS_VERSION, 0, methods);
	if (link->agent >= 0)
		return 0;
	if (!access("/sys/module/ib_cm", F_OK))
		return error_set(
			err, STATUS_CANNOT_RUN,
			"ib_cm has the CM messages of %s. If nothing on this host needs RDMA "
			"connections, unload it and whatever else 'lsmod' shows to use it: "
			"modprobe -r rdma_ucm rdma_cm ib_cm",
			device->name);
	return error_set(err, STATUS_CANNOT_RUN,
			 "the CM messages of %s are taken: by another run, or by a CM that is "
			 "built into the kernel",
			 device->name);
}

static void close_port(struct mad_link *link)
{
	umad_close_port(link->fd);
}

static int send_mad(struct mad_link *link, const struct link_peer *to, const struct cm_mad *mad)
{
	union buffer buffer;

	address_buffer(&buffer, link, to);
	memcpy(umad_get_mad(&buffer), mad->bytes, CM_MAD_BYTES);
	/* The kernel refuses a TID whose last MAD has yet to leave, and a repeat can be that quick. */
	for (int tries = 1;; tries++) {
		errno = 0;
		if (!umad_send(link->fd, link->agent, &buffer, CM_MAD_BYTES, 0, 0))
			return 0;
		if (errno != EINVAL || tries == SEND_TRIES)
			return errno ? -errno : -EIO;
		usleep(SEND_PAUSE_US);
	}
}

/* The kernel passes on no hop limit or UDP port, and a traffic class only from an IPv6 header. */
static void rebuild_frame(struct frame *frame, const struct mad_link *link,
			  const ib_mad_addr_t *address, const struct cm_mad *mad)
{
	struct frame_route route = { .from_gid = address->gid,
				     .to_gid = link->path.local_gid,
				     .source_port = ROCE_PORT,
				     .hop_limit = link->path.hop_limit };

	if (link->setup.device->transport == TRANSPORT_INFINIBAND) {
		frame_infiniband(frame, be16toh(address->lid), link->path.local_lid, address->sl,
				 mad);
		return;
	}
	if (!cm_gid_is_ipv4(address->gid))
		route.traffic_class = address->traffic_class;
	frame_roce(frame, &route, mad);
	icrc_seal(frame);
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
	/* One of our own, which the port could not send. */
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
	arrival = link_decode(mad, umad_get_mad(&buffer), (size_t)length);
	if (frame)
		rebuild_frame(frame, link, address, mad);
	return arrival;
}

static uint64_t overruns(const struct mad_link *link)
{
	return UNSET;
}

const struct link_ops umad_link = {
	.require_library = require_library,
	.require_device = require_device,
	.probe = probe,
	.open = open_port,
	.close = close_port,
	.send = send_mad,
	.receive = receive_mad,
	.overruns = overruns,
};
#else
static int require_library(struct error *err)
{
	return error_unsupported(
		err, "--engine umad needs libibumad, which this cmstress was built without");
}

const struct link_ops umad_link = { .require_library = require_library };
#endif
