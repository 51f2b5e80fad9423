// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Options that need something of this end's engine, or privileges on its host. */
#include "check/host_check.h"
#include "observe/drops.h"
#include "observe/tracer.h"
#include "os/interfaces.h"

static void check_userspace_cm(struct check_context *check)
{
	const struct plan *plan = check->plan;
	const struct {
		bool given;
		const char *option, *engine_has;
	} options[] = {
		{ plan->messages, "-C", "the userspace CM has no QPs" },
		{ plan->workers > 1, "--workers", "the userspace CM has only one worker" },
		{ check->role == ROLE_SERVER && plan->backlog != UNSET, "--backlog",
		  "the userspace CM has no listen backlog" },
	};

	text_append(check->draft.name, sizeof(check->draft.name), " %s",
		    engine_names[plan->engine]);
	for (size_t i = 0; plan_has_userspace_cm(plan) && i < COUNT_OF(options); i++) {
		check_fix(check, "leave out %s", options[i].option);
		if (options[i].given)
			check_fail(check, "%s", options[i].engine_has);
	}
}

/* If both ends send a message, the client decides, since only it knows both engines. */
static bool other_end_repeats(const struct plan *plan, enum cm_message message, enum role role)
{
	if (!plan_peer_follows(plan) || !plan_sends(plan, message, !role))
		return false;
	return role == ROLE_SERVER || !plan_sends(plan, message, ROLE_CLIENT) ||
	       plan_peer_has_userspace_cm(plan);
}

static void check_repeats(struct check_context *check)
{
	const struct plan *plan = check->plan;

	if (plan_has_userspace_cm(plan))
		return;
	for (enum cm_message message = 0; message < FAULT_MESSAGE_COUNT; message++)
		if (plan->faults.repeat[message].share &&
		    !other_end_repeats(plan, message, check->role))
			check_fail(check,
				   "the %s's kernel sends the %s, and cannot be made to repeat it",
				   role_names[check->role], cm_message_titles[message]);
}

/* plan_complete() has checked a client's options against its own engine, but not a server's. */
const struct host_check engine_rule_checks[] = {
	{ "--engine", FINDING_FATAL, check_userspace_cm, "the kernel's CM", NULL },
	{ "--repeat", FINDING_FATAL, check_repeats, "the userspace CM at that end",
	  "give that end --engine udp or umad" },
	{ 0 },
};

/* A RoCE adapter takes packets for UDP port 4791 before the network stack, yet bind() succeeds. */
static void check_udp_interface(struct check_context *check)
{
	struct words interface, adapter;

	if (check->plan->engine != ENGINE_UDP || !check->local)
		return;
	interface = address_interface(check->local);
	adapter = interface_rdma_adapter(interface.text);
	if (adapter.text[0])
		check_fail(check,
			   "%s belongs to the RDMA adapter at %s, which may keep UDP port "
			   "4791 for itself",
			   interface.text, adapter.text);
}

static bool drops_here(const struct check_context *check)
{
	for (enum cm_message message = 0; message < FAULT_MESSAGE_COUNT; message++)
		if (plan_drops_at(check->plan, message, check->role))
			return true;
	return false;
}

static void check_drop_path(struct check_context *check)
{
	if (!drops_here(check) || !check->device)
		return;
	if (check->device->transport == TRANSPORT_IWARP || !check->device->software)
		check_fail(check, "this is a hardware device, whose packets bypass netfilter");
	else if (check->peer && address_same_host(check->peer, check->local))
		check_fail(check, "both ends are on one port, where packets bypass netfilter");
}

/* Reports whether the kernel facility behind @option can be used. */
static void check_facility(struct check_context *check, const char *option, bool needed,
			   int (*probe)(struct error *))
{
	struct error err = { .unsupported = false };
	bool works;

	if (!needed && !check->thorough)
		return;
	works = !probe(&err);
	check_needs(check, needed ? "it for %s" : "it only with %s", option);
	if (err.unsupported)
		check_fix(check, "leave out %s", option);
	check_report(check, works || !needed, "%s", works ? "available" : err.text);
}

static void check_tracing(struct check_context *check)
{
	check_facility(check, "--trace", check->plan->trace && !plan_has_userspace_cm(check->plan),
		       tracer_check_available);
}

static void check_netfilter(struct check_context *check)
{
	check_facility(check, "--drop", drops_here(check), drops_check_available);
}

const struct host_check option_checks[] = {
	{ "interface", FINDING_WARNING, check_udp_interface, "a plain Ethernet port",
	  "choose another interface with -b, or use --engine umad. On mlx5, devlink's enable_roce "
	  "parameter can turn RoCE off" },
	{ "--drop", FINDING_FATAL, check_drop_path,
	  "two ports of Soft-RoCE, or of the lab's InfiniBand",
	  "use --engine udp or umad at one end, or --delay instead of --drop, or two Soft-RoCE "
	  "devices as in the example one-host.sh" },
	{ "tracing", FINDING_FATAL, check_tracing, NULL,
	  "run 'mount -t tracefs tracefs /sys/kernel/tracing', and run cmstress as root" },
	{ "netfilter", FINDING_FATAL, check_netfilter, NULL,
	  "run cmstress as root, or with CAP_NET_ADMIN, on Linux 5.12 or later" },
	{ 0 },
};
