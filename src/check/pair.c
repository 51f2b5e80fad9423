// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Settings on which a client and a server disagree, though each end works by itself. */
#include <inttypes.h>
#include <string.h>

#include "check/host_check.h"
#include "cm/compose.h"

static void check_transports(struct check_context *check)
{
	const struct device_facts *client = check->device, *server = check->server_device;

	if (client->transport != server->transport)
		check_fail(check, "the server's %s is %s, and the client's %s is %s", server->name,
			   transport_names[server->transport], client->name,
			   transport_names[client->transport]);
}

static bool is_roce(const struct device_facts *device)
{
	return device->gid_type == GID_ROCE_V1 || device->gid_type == GID_ROCE_V2;
}

/* A connection uses the client's RoCE version. A port that has v2 often has v1 too. */
static void check_server_roce_v2(struct check_context *check)
{
	if (check->device->gid_type == GID_ROCE_V2 && check->server_device->gid_type == GID_ROCE_V1)
		check_fail(check, "the server's %s has only RoCE v1, and the client's %s uses v2",
			   check->server_device->name, check->device->name);
}

static void check_client_roce_v2(struct check_context *check)
{
	if (check->device->gid_type == GID_ROCE_V1 && check->server_device->gid_type == GID_ROCE_V2)
		check_fail(check, "the server's %s has RoCE v2, and the client's %s has only v1",
			   check->server_device->name, check->device->name);
}

/* On RoCE a connection takes the client's MTU. On InfiniBand the subnet manager chooses. */
static void check_mtus(struct check_context *check)
{
	const struct device_facts *client = check->device, *server = check->server_device;

	if (is_roce(client) && client->mtu != UNSET && server->mtu != UNSET &&
	    client->mtu != server->mtu)
		check_fail(check,
			   "%" PRIu64 " on the server's %s, and %" PRIu64 " on the client's %s",
			   server->mtu, server->name, client->mtu, client->name);
}

static void check_partitions(struct check_context *check)
{
	const struct device_facts *client = check->device, *server = check->server_device;

	if (client->pkey != UNSET && server->pkey != UNSET &&
	    !cm_same_partition(client->pkey, server->pkey))
		check_fail(check,
			   "the server's %s is in partition %#06x, and the client's %s is in %#06x",
			   server->address, (uint16_t)(server->pkey | CM_FULL_MEMBER),
			   client->address, (uint16_t)(client->pkey | CM_FULL_MEMBER));
}

static void check_membership(struct check_context *check)
{
	const struct device_facts *client = check->device, *server = check->server_device;

	if (client->pkey == server->pkey && !(client->pkey & CM_FULL_MEMBER))
		check_fail(check, "both ports are limited members of partition %#06x",
			   (uint16_t)(client->pkey | CM_FULL_MEMBER));
}

static void check_duplicate_address(struct check_context *check)
{
	const struct device_facts *client = check->device, *server = check->server_device;
	union address offered;

	if (server->addressing == ADDRESSING_IP && client->boot_id[0] && server->boot_id[0] &&
	    strcmp(client->boot_id, server->boot_id) != 0 &&
	    address_read(server->address, &offered) && address_interface(&offered).text[0])
		check_fail(check, "the server's %s is also on the client's %s", server->address,
			   address_interface(&offered).text);
}

const struct host_check pair_checks[] = {
	{ "transport", FINDING_FATAL, check_transports, "the same at both ends",
	  "choose ports of the same kind with -b" },
	{ "RoCE version", FINDING_WARNING, check_server_roce_v2, "the same at both ends",
	  "set the client's port to v1 with cma_roce_mode" },
	{ "RoCE version", FINDING_WARNING, check_client_roce_v2,
	  "v1 at the server too, and no router between them",
	  "list the GIDs with 'ibv_devinfo -v', and choose other ports with -b" },
	{ "MTU", FINDING_WARNING, check_mtus,
	  "the same at both ends, or messages above the smaller MTU may fail",
	  "run 'ip link set INTERFACE mtu BYTES'" },
	{ "partition", FINDING_FATAL, check_partitions, "both in the same partition",
	  "choose the partition with --pkey, or name its IPoIB interface with -b at each end" },
	{ "partition", FINDING_FATAL, check_membership, "one of them to be a full member",
	  "change the subnet manager's partitions.conf, or choose another partition with --pkey" },
	{ "duplicate address", FINDING_FATAL, check_duplicate_address,
	  "an address that only the server has",
	  "change the address on one host, or choose another port with the server's -b" },
	{ 0 },
};
