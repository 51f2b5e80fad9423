// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Whether the port that an end chose is active, of the right kind and in the right partition. */
#include <inttypes.h>

#include "check/host_check.h"
#include "check/sa_advice.h"
#include "cm/compose.h"
#include "os/ib_ports.h"

static struct words port_name(const struct check_context *check)
{
	return words_format("%s:%" PRIu64, check->device->name, check->device->port);
}

static bool is_active_infiniband(const struct check_context *check)
{
	return check->device->transport == TRANSPORT_INFINIBAND && check->device->active;
}

static bool wants_infiniband(const struct check_context *check)
{
	return check->wants_gid || check->plan->pkey != UNSET;
}

static void show_address(struct check_context *check)
{
	if (check->plan->engine == ENGINE_UDP)
		check_needs(check, "an interface");
	check_report(check, true, "%s is on %s", check->device->address, port_name(check).text);
}

static void check_state(struct check_context *check)
{
	const struct device_facts *device = check->device;

	if (device->transport == TRANSPORT_INFINIBAND)
		check_fix(check,
			  "check the port's cable and its switch port. 'ibstat' shows the link");
	if (!device->awaits_manager)
		check_report(check, device->active, "%s is %s", port_name(check).text,
			     device->active ? "active" : "down");
}

static void check_managed(struct check_context *check)
{
	if (check->device->awaits_manager)
		check_fail(check, "no subnet manager has made the link of %s active",
			   port_name(check).text);
}

static void show_gid(struct check_context *check)
{
	if (is_active_infiniband(check))
		check_report(check, true, "%s at LID %" PRIu64, check->device->gid,
			     check->device->lid);
}

static void check_partition(struct check_context *check)
{
	const uint64_t wanted = check->wanted_pkey, pkey = check->device->pkey;
	const bool was_given = check->plan->pkey != UNSET;

	if (!is_active_infiniband(check))
		return;
	if (wanted)
		check_needs(check, "partition %#06x", (uint16_t)(wanted | CM_FULL_MEMBER));
	if (pkey == UNSET || (was_given && ib_port_pkey_index(check->device, wanted) < 0)) {
		check_fix(check,
			  "add the port to the subnet manager's partitions.conf, or choose another "
			  "partition with --pkey. 'smpquery pkeys' lists a port's partitions");
		check_fail(check, "%s is not a member", port_name(check).text);
		return;
	}
	check_report(check, !was_given || cm_same_partition(wanted, pkey),
		     "P_Key %#06x, as a %s member", (uint16_t)pkey,
		     pkey & CM_FULL_MEMBER ? "full" : "limited");
}

/* Only doctor asks in advance. A run asks the subnet administrator once a lookup has failed. */
static void check_path_queries(struct check_context *check)
{
	const struct device_facts *device = check->device;
	enum sa_answer answer;

	if (!check->thorough || !is_active_infiniband(check) || device->pkey == UNSET)
		return;
	answer = check->ask_sa(check->plan, device);
	/* "No path" is a sound answer, since a limited member has no path even to itself. */
	if (answer == SA_GAVE_PATH || answer == SA_HAS_NO_PATH) {
		check_report(check, true, "one answers at LID %" PRIu64, device->sm_lid);
	} else if (answer != SA_NOT_ASKED && answer != SA_REFUSES) {
		const struct sa_advice advice = sa_advise(answer, device);

		check_fix(check, "%s", advice.remedy);
		check_fail(check, "%s", advice.what);
	}
}

static void check_transport(struct check_context *check)
{
	if (check->device->transport != TRANSPORT_INFINIBAND && wants_infiniband(check))
		check_fail(check, "%s is %s", port_name(check).text,
			   transport_names[check->device->transport]);
}

static void check_roce_version(struct check_context *check)
{
	const struct device_facts *device = check->device;
	const enum gid_type type = device->gid_type;

	if (device->transport != TRANSPORT_ROCE || wants_infiniband(check))
		return;
	check_fix(check, "run 'cma_roce_mode -d %s -p %" PRIu64 " -m 2", device->name,
		  device->port);
	check_report(check, type == GID_ROCE_V2 || check->plan->roce_version == 1, "%s, %s",
		     device->gid,
		     type == GID_NOT_LISTED ? "not in the GID table" : gid_type_names[type]);
}

const struct host_check chosen_port_checks[] = {
	{ "address", FINDING_OK, show_address, "an RDMA device", NULL },
	{ "port state", FINDING_FATAL, check_state, "an active port",
	  "run 'ip link set INTERFACE up'" },
	{ "subnet manager", FINDING_FATAL, check_managed, "one on the fabric",
	  "start opensm on one host, or enable the subnet manager of a switch" },
	{ "GID", FINDING_OK, show_gid, "a GID", NULL },
	{ "partition", FINDING_FATAL, check_partition, "a partition",
	  "name that partition's IPoIB interface with -b, or leave out -b and --addressing ip" },
	{ "subnet manager", FINDING_FATAL, check_path_queries, "one that answers", NULL },
	{ "transport", FINDING_FATAL, check_transport, "InfiniBand to use a GID or a partition",
	  "choose an InfiniBand port with -b, or leave out --addressing gid and --pkey" },
	{ "GID", FINDING_WARNING, check_roce_version, "RoCE v2, or the same version at both ends",
	  NULL },
	{ 0 },
};
