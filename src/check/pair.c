// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Two ends that each work, and that disagree. */
#include <inttypes.h>
#include <string.h>

#include "check/host_check.h"
#include "cm/compose.h"

static bool transports_differ(const struct check_context *context, struct evidence_text *found)
{
	const struct device_facts *client = context->device, *server = context->other_device;

	return client->transport != server->transport &&
	       host_check_evidence(found, "that its %s is %s, and the client's %s is %s",
				   server->name, transport_names[server->transport], client->name,
				   transport_names[client->transport]);
}

static bool is_roce(const struct device_facts *device)
{
	return device->gid_type == GID_ROCE_V1 || device->gid_type == GID_ROCE_V2;
}

/* The client's is the one that is used, and a port with v2 may well have v1 too. */
static bool server_lacks_roce_v2(const struct check_context *context, struct evidence_text *found)
{
	return context->device->gid_type == GID_ROCE_V2 &&
	       context->other_device->gid_type == GID_ROCE_V1 &&
	       host_check_evidence(found,
				   "that its %s has only RoCE v1, and the client's %s uses v2",
				   context->other_device->name, context->device->name);
}

static bool client_lacks_roce_v2(const struct check_context *context, struct evidence_text *found)
{
	return context->device->gid_type == GID_ROCE_V1 &&
	       context->other_device->gid_type == GID_ROCE_V2 &&
	       host_check_evidence(found, "that its %s has RoCE v2, and the client's %s only v1",
				   context->other_device->name, context->device->name);
}

/* On RoCE a connection takes the client's MTU. On InfiniBand the subnet manager picks one that fits. */
static bool mtus_differ(const struct check_context *context, struct evidence_text *found)
{
	const struct device_facts *client = context->device, *server = context->other_device;

	return is_roce(client) && client->mtu != UNSET && server->mtu != UNSET &&
	       client->mtu != server->mtu &&
	       host_check_evidence(found,
				   "%" PRIu64 " on its %s, and %" PRIu64 " on the client's %s",
				   server->mtu, server->name, client->mtu, client->name);
}

static bool partitions_differ(const struct check_context *context, struct evidence_text *found)
{
	const struct device_facts *client = context->device, *server = context->other_device;

	return client->pkey != UNSET && server->pkey != UNSET &&
	       !cm_same_partition(client->pkey, server->pkey) &&
	       host_check_evidence(
		       found, "that its %s is in partition %#06x, and the client's %s in %#06x",
		       server->address, (uint16_t)(server->pkey | CM_FULL_MEMBER), client->address,
		       (uint16_t)(client->pkey | CM_FULL_MEMBER));
}

static bool both_are_limited(const struct check_context *context, struct evidence_text *found)
{
	const struct device_facts *client = context->device, *server = context->other_device;

	return client->pkey == server->pkey && !(client->pkey & CM_FULL_MEMBER) &&
	       host_check_evidence(found, "that both ports are limited members of partition %#06x",
				   (uint16_t)(client->pkey | CM_FULL_MEMBER));
}

static bool addresses_clash(const struct check_context *context, struct evidence_text *found)
{
	const struct device_facts *client = context->device, *server = context->other_device;
	union address offered;

	return server->addressing == ADDRESSING_IP && client->boot_id[0] && server->boot_id[0] &&
	       strcmp(client->boot_id, server->boot_id) != 0 &&
	       address_read(server->address, &offered) && address_interface(&offered).text[0] &&
	       host_check_evidence(found, "that its %s is also on the client's %s", server->address,
				   address_interface(&offered).text);
}

const struct host_check pair_checks[] = {
	{ "transport", FINDING_FATAL, transports_differ, "the same at both ends",
	  "choose ports of one kind with -b" },
	{ "RoCE version", FINDING_WARNING, server_lacks_roce_v2, "the same at both ends",
	  "set the client's to v1 with cma_roce_mode" },
	{ "RoCE version", FINDING_WARNING, client_lacks_roce_v2,
	  "v1 at the server too, and no router between them",
	  "see the GIDs with 'ibv_devinfo -v', and choose other ports with -b" },
	{ "MTU", FINDING_WARNING, mtus_differ,
	  "the same at both ends, or messages above the smaller may fail",
	  "ip link set INTERFACE mtu BYTES" },
	{ "partition", FINDING_FATAL, partitions_differ, "one partition",
	  "choose it with --pkey, or name its IPoIB interface with -b at each end" },
	{ "partition", FINDING_FATAL, both_are_limited, "one of them to be a full member",
	  "change the subnet manager's partitions.conf, or choose another partition with --pkey" },
	{ "duplicate address", FINDING_FATAL, addresses_clash,
	  "an address that only the server has",
	  "change one of them, or choose another port with the server's -b" },
	{ 0 },
};
