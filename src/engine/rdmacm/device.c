// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Which RDMA device and port serve a local address. */
#include <arpa/inet.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "check/host_check.h"
#include "engine/rdmacm/parts.h"
#include "os/system.h"

#define VENDOR_SIW 0x626d74

int device_require_any(struct error *err)
{
	int count = 0, error;
	struct ibv_device **devices = ibv_get_device_list(&count);
	struct rdma_event_channel *channel;
	struct words name;

	if (devices)
		ibv_free_device_list(devices);
	else if (errno == EMFILE || errno == ENOMEM)
		return error_set(err, STATUS_CANNOT_RUN, "cannot list RDMA devices: %s",
				 strerror(errno));
	channel = count ? rdma_create_event_channel() : NULL;
	error = errno;
	if (channel) {
		rdma_destroy_event_channel(channel);
		return 0;
	}
	if (host_checks_explain(access_checks, &(struct check_context){ 0 }, err))
		return -1;
	/* libibverbs and librdmacm report a failed allocation of their own as a missing device. */
	if (count)
		return error_set(err, STATUS_CANNOT_RUN, "cannot open /dev/infiniband/rdma_cm: %s",
				 error == ENODEV ?
					 "no such device, or librdmacm ran out of memory" :
					 strerror(error));
	name = host_check_first_device();
	if (name.text[0])
		return error_set(err, STATUS_CANNOT_RUN,
				 "%s exists, but libibverbs has no provider for it, or no memory "
				 "to load one. Fix: install ibverbs-providers, or the vendor's "
				 "library with its file in /etc/libibverbs.d",
				 name.text);
	return error_set(err, STATUS_CANNOT_RUN,
			 "no RDMA device was found. For an adapter, see dmesg and 'rdma link'. For "
			 "Soft-RoCE, install ibverbs-providers and run as root: modprobe -a "
			 "rdma_rxe rdma_ucm; rdma link add rxe0 type rxe netdev eth0. Or run the "
			 "same arguments with cmstress-lab, which needs no device or root");
}

/* If the nodes are not usable, the search for a port fails and says why. */
static void show_nodes(struct check_context *check)
{
	if (!access("/dev/infiniband/rdma_cm", R_OK | W_OK))
		check_report(check, true, "/dev/infiniband/rdma_cm");
}

const struct host_check device_host_checks[] = {
	{ "modules and nodes", FINDING_OK, show_nodes, "rdma_ucm and ib_uverbs", NULL },
	{ 0 },
};

static void describe_gid(struct rdma_cm_id *id, int table_length, struct device_facts *facts)
{
	const union ibv_gid *gid = &id->route.addr.addr.ibaddr.sgid;
	uint32_t newest = 0;
	bool found = false;

	if (facts->transport == TRANSPORT_IWARP)
		return;
	inet_ntop(AF_INET6, gid->raw, facts->gid, sizeof(facts->gid));
	/* A GID has an entry for each type. rdma_cm uses the newest, unless configfs overrides. */
	for (int i = 0, gap = 0; i < table_length && gap < 16; i++) {
		struct ibv_gid_entry entry;

		gap = ibv_query_gid_ex(id->verbs, id->port_num, (uint32_t)i, &entry, 0) ? gap + 1 :
											  0;
		if (gap || memcmp(entry.gid.raw, gid->raw, sizeof(gid->raw)) != 0)
			continue;
		found = true;
		newest = (uint32_t)max_u64(newest, entry.gid_type);
	}
	if (found && newest <= IBV_GID_TYPE_ROCE_V2)
		facts->gid_type = (enum gid_type)newest;
}

/* Only the InfiniBand port that cmstress-lab emulates has a "cable" attribute. */
static void find_cable(const struct ibv_device *device, struct device_facts *facts)
{
	char path[sizeof(device->ibdev_path) + 16];

	snprintf(path, sizeof(path), "%s/cable", device->ibdev_path);
	system_read_line(path, facts->cable, sizeof(facts->cable));
}

static int query(struct rdma_cm_id *id, struct device_facts *facts)
{
	struct ibv_device *device = id->verbs->device;
	struct ibv_device_attr limits;
	struct ibv_port_attr port;
	char parent[sizeof(device->ibdev_path) + 16];

	if (ibv_query_device(id->verbs, &limits) || ibv_query_port(id->verbs, id->port_num, &port))
		return -EIO;
	text_copy(facts->name, sizeof(facts->name), ibv_get_device_name(device));
	text_copy(facts->firmware, sizeof(facts->firmware), limits.fw_ver);
	snprintf(facts->guid, sizeof(facts->guid), "%016" PRIx64, be64toh(limits.node_guid));
	facts->transport = device->transport_type == IBV_TRANSPORT_IWARP ? TRANSPORT_IWARP :
			   port.link_layer == IBV_LINK_LAYER_ETHERNET	 ? TRANSPORT_ROCE :
									   TRANSPORT_INFINIBAND;
	facts->has_cm_timers = facts->transport != TRANSPORT_IWARP;
	facts->port = id->port_num;
	facts->active = port.state == IBV_PORT_ACTIVE;
	facts->ack_delay = limits.local_ca_ack_delay;
	if (facts->transport != TRANSPORT_IWARP)
		facts->mtu = UINT64_C(128) << port.active_mtu;
	facts->max_qp = (uint64_t)limits.max_qp;
	facts->max_cqe = (uint64_t)limits.max_cqe;
	facts->max_qp_wr = (uint64_t)limits.max_qp_wr;
	facts->max_srq_wr = limits.max_srq ? (uint64_t)limits.max_srq_wr : 0;
	facts->max_message = port.max_msg_sz;
	facts->max_initiator_depth = (uint64_t)limits.max_qp_init_rd_atom;
	facts->max_responder_resources = (uint64_t)limits.max_qp_rd_atom;
	/* Only Soft-RoCE has a parent. */
	snprintf(parent, sizeof(parent), "%s/parent", device->ibdev_path);
	if (facts->transport == TRANSPORT_INFINIBAND) {
		facts->pkey = ntohs(id->route.addr.addr.ibaddr.pkey);
		find_cable(device, facts);
	}
	facts->software =
		access(parent, F_OK) == 0 || limits.vendor_id == VENDOR_SIW || facts->cable[0];
	if (limits.vendor_id == VENDOR_SIW)
		siw_pad_offsets(id->verbs);
	describe_gid(id, port.gid_tbl_len, facts);
	return 0;
}

int device_describe(const union address *address, struct device_facts *facts)
{
	union address copy = *address;
	struct rdma_cm_id *id;
	int error;

	address_set_port(&copy, 0);
	if (rdma_create_id(NULL, &id, NULL, RDMA_PS_TCP))
		return -errno;
	/*
	 * librdmacm reports ENODEV for a device that it cannot open. If the id has a source port
	 * even so, the kernel did find a device.
	 */
	if (rdma_bind_addr(id, &copy.any))
		error = errno == ENODEV && rdma_get_src_port(id) ? -ENXIO : -errno;
	else
		error = id->verbs ? query(id, facts) : -ENODEV;
	rdma_destroy_id(id);
	return error;
}
