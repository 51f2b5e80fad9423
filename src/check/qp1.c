// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Whether the QP that carries a port's CM messages still works. */
#include <infiniband/verbs.h>
#include <inttypes.h>

#include "check/host_check.h"
#include "observe/error_counters.h"
#include "observe/firewall.h"
#include "observe/nldev.h"

/* Soft-RoCE fails QP1 if the link goes down or the IP stack refuses a packet. Nothing revives it. */
static void fail_soft_roce(struct check_context *check, const char *interface)
{
	const char *name = check->device->name;
	const bool was_refused = or_default(error_counters_read_one(check->device, "send_err"), 0);
	struct firewall_chain chain;
	const bool by_firewall =
		was_refused && firewall_find_chain(FIREWALL_OUTGOING, check->device, &chain);

	check_fix(check,
		  "run '%s%srdma link del %s && rdma link add %s type rxe netdev %s', which ends "
		  "the device's connections",
		  by_firewall ? chain.command : "", by_firewall ? " && " : "", name, name,
		  interface);
	if (by_firewall)
		check_fail(check,
			   "QP1 of %s is in the error state after a refused send, and the firewall "
			   "chain %s drops packets",
			   name, chain.name.text);
	else
		check_fail(check, "QP1 of %s is in the error state, %s", name,
			   was_refused ?
				   "after the IP stack refused a packet" :
				   "which is how Soft-RoCE leaves it once the link has been down");
}

static void check_qp1(struct check_context *check)
{
	const struct device_facts *device = check->device;
	struct words interface;

	if (device->engine == ENGINE_UDP || !device->active ||
	    nldev_qp1_state(device->name, device->port) != IBV_QPS_ERR)
		return;
	interface = nldev_interface_of(device->name);
	if (device->software && device->transport == TRANSPORT_ROCE && interface.text[0])
		fail_soft_roce(check, interface.text);
	else
		check_fail(check, "QP1 of %s:%" PRIu64 " is in the error state", device->name,
			   device->port);
}

const struct host_check qp1_checks[] = {
	{ "QP1", FINDING_FATAL, check_qp1, "QP1 to carry the CM's messages",
	  "read the kernel's log, and reload the device's driver" },
	{ 0 },
};
