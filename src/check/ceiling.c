// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Which limit made a call fail during a run. The first row that has a finding names it. */
#include <errno.h>
#include <inttypes.h>
#include <string.h>

#include "check/host_check.h"
#include "observe/audit.h"
#include "os/cgroup.h"
#include "os/system.h"

/* A process counts as having hit vm.max_map_count if it is within this many mappings of it. */
#define MAP_MARGIN 128

static bool failed_with(const struct check_context *check, enum action action, int error)
{
	return check->failure.action == action && check->failure.error == -error;
}

static void blame_descriptors(struct check_context *check)
{
	if (check->failure.error == -EMFILE)
		check_fail(check, "file descriptors ran out (ulimit -n is %" PRIu64 ")",
			   system_limit(RLIMIT_NOFILE));
}

/* The kernel gives one error for an address that is gone and for ports that ran out. */
static void blame_address(struct check_context *check)
{
	union address local;

	if (check->failure.action == ACTION_RESOLVE_ADDR &&
	    check->device->addressing == ADDRESSING_IP &&
	    address_read(check->device->address, &local) && !address_interface(&local).text[0])
		check_fail(check, "%s was no longer an address of this host",
			   check->device->address);
}

/* An address that was gone may be back by now, so there must also be the ids to hold the ports. */
static void blame_source_ports(struct check_context *check)
{
	if ((failed_with(check, ACTION_RESOLVE_ADDR, EADDRNOTAVAIL) ||
	     failed_with(check, ACTION_RESOLVE_ADDR, EADDRINUSE)) &&
	    audit_all_cm_ids() >= system_source_ports() / 2)
		check_fail(check,
			   "source ports ran out (net.ipv4.ip_local_port_range has %" PRIu64 ")",
			   system_source_ports());
}

static void blame_map_count(struct check_context *check)
{
	uint64_t most, maps;

	if (check->failure.action != ACTION_CREATE_QP)
		return;
	most = system_read_number("/proc/sys/vm/max_map_count");
	maps = system_count_lines("/proc/self/maps");
	if (maps != UNSET && maps + MAP_MARGIN >= most)
		check_fail(check,
			   "vm.max_map_count (%" PRIu64 ") was reached at %" PRIu64
			   " QPs: raise it with sysctl, or use --srq",
			   most, check->failure.qps);
}

static void blame_cgroup(struct check_context *check)
{
	const char *device = check->device->name;

	if (failed_with(check, ACTION_CREATE_QP, EAGAIN) && !cgroup_rdma(device, "hca_object").left)
		check_fail(check,
			   "hca_object in rdma.max of the control group %s was reached at %" PRIu64
			   " QPs",
			   cgroup_rdma(device, "hca_object").group.text, check->failure.qps);
}

static void blame_max_qp(struct check_context *check)
{
	const uint64_t qps = check->failure.qps;

	if (check->failure.action == ACTION_CREATE_QP && qps + qps / 16 >= check->device->max_qp)
		check_fail(check, "max_qp of %s (%" PRIu64 ") was reached", check->device->name,
			   check->device->max_qp);
}

static void blame_memory_limit(struct check_context *check)
{
	const uint64_t memlock = system_limit(RLIMIT_MEMLOCK), space = system_limit(RLIMIT_AS);

	if (!failed_with(check, ACTION_CREATE_QP, ENOMEM))
		return;
	if (space != UINT64_MAX)
		check_fail(check, "memory ran out at %" PRIu64 " QPs, with ulimit -v at %s",
			   check->failure.qps, units_bytes(space).text);
	else if (memlock != UINT64_MAX && !check->device->software)
		check_fail(check,
			   "memory ran out at %" PRIu64 " QPs, probably memlock (ulimit -l is %s)",
			   check->failure.qps, units_bytes(memlock).text);
}

static void blame_kernel_memory(struct check_context *check)
{
	if (failed_with(check, ACTION_CONNECT, ENOMEM) || failed_with(check, ACTION_ACCEPT, ENOMEM))
		check_fail(check, "the kernel had no memory or address handle for a CM message. "
				  "Lower --window");
}

static void name_call(struct check_context *check)
{
	check_fail(check, "%s failed with %" PRIu64 " QPs in use: %s",
		   action_names[check->failure.action], check->failure.qps,
		   strerror(-check->failure.error));
}

const struct host_check ceiling_checks[] = {
	{ "descriptors", FINDING_FAIL, blame_descriptors, NULL, NULL },
	{ "address", FINDING_FAIL, blame_address, NULL, NULL },
	{ "source ports", FINDING_FAIL, blame_source_ports, NULL, NULL },
	{ "vm.max_map_count", FINDING_FATAL, blame_map_count, NULL, NULL },
	{ "rdma cgroup", FINDING_FATAL, blame_cgroup, NULL, NULL },
	{ "max_qp", FINDING_FATAL, blame_max_qp, NULL, NULL },
	{ "memory", FINDING_FATAL, blame_memory_limit, NULL, NULL },
	{ "kernel memory", FINDING_FAIL, blame_kernel_memory, NULL, NULL },
	{ "unknown limit", FINDING_FAIL, name_call, NULL, NULL },
	{ 0 },
};
