// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "plan/rules.h"

#include <inttypes.h>

#include "cm/compose.h"
#include "cm/timers.h"

#define DEFAULT_WINDOW 64
/* Workers overlap calls that sleep, so their number need not follow the number of CPUs. */
#define AUTO_WORKERS 8

struct rule {
	bool broken;
	const char *message;
};

/* A window of 0 has no limit. */
static uint64_t narrowest_window(const struct plan *plan)
{
	return min_u64(plan->window ? plan->window : UINT64_MAX,
		       plan->disconnect_window ? plan->disconnect_window : UINT64_MAX);
}

static void fill_defaults(struct plan *plan)
{
	const bool cmpost = plan->preset != UNSET;
	const uint64_t messages = !plan_has_qps(plan) || plan->bare ? 0 : cmpost ? 10 : 1;

	plan->connections = or_default(plan->connections, 100);
	plan->messages = or_default(plan->messages, messages);
	plan->first = or_default(plan->first, cmpost ? ROLE_SERVER : ROLE_CLIENT);
	plan->closer = or_default(plan->closer, cmpost ? CLOSER_SERVER : CLOSER_CLIENT);
	plan->window = or_default(plan->window, cmpost || plan->rate > 0 ? 0 : DEFAULT_WINDOW);
	plan->disconnect_window = or_default(
		plan->disconnect_window, cmpost || plan->disconnect_rate > 0 ? 0 : DEFAULT_WINDOW);
	plan->cm_timeout = or_default(plan->asked_cm_timeout, plan->cm_timeout);
	if (plan_has_userspace_cm(plan))
		plan->cm_timeout = or_default(plan->cm_timeout, CM_UPSTREAM_TIMEOUT);
	plan->cm_retries = or_default(plan->asked_cm_retries, plan->cm_retries);
	if (plan->duration_ns == UNSET)
		plan->rounds = or_default(plan->rounds, 1);
	if (!plan->workers)
		plan->workers =
			plan_has_qps(plan) ? min_u64(AUTO_WORKERS, narrowest_window(plan)) : 1;
	plan->workers = min_u64(plan->workers, plan->connections);
}

static int check(const struct rule *rules, size_t count, struct error *err)
{
	for (size_t i = 0; i < count; i++)
		if (rules[i].broken)
			return error_set(err, STATUS_USAGE, "%s", rules[i].message);
	return 0;
}

static bool sets_cm_timers(const struct plan *plan)
{
	return plan->asked_cm_timeout != UNSET || plan->asked_cm_retries != UNSET;
}

static int check_plan(const struct plan *plan, struct error *err)
{
	const struct engine_traits *engine = &engine_traits[plan->engine];
	const uint64_t *share = plan->faults.share;
	const struct rule rules[] = {
		{ !engine->chooses_gid_type && plan->roce_version != UNSET,
		  "--roce-version needs --engine umad. For the kernel's CM, set the "
		  "version with cma_roce_mode" },
		{ !engine->uses_device &&
			  (plan->addressing == ADDRESSING_GID || plan->pkey != UNSET),
		  "--addressing gid and --pkey are for InfiniBand, and --engine udp is RoCE" },
		{ !engine->userspace_cm && sets_cm_timers(plan),
		  "--cm-timeout and --cm-retries need --engine udp or umad, because the kernel's "
		  "CM has fixed values for both" },
		{ engine->userspace_cm && plan->messages,
		  "--engine udp and umad have no QPs, so they cannot send messages: leave out -C" },
		{ engine->userspace_cm && plan->workers > 1,
		  "--engine udp and umad read from a single port, so they have only one worker: "
		  "leave out --workers" },

		{ plan->pkey == CM_FULL_MEMBER,
		  "--pkey 0x8000 is not a partition. Partitions go from 0x0001 to 0x7fff" },
		{ plan->no_qp && (plan->messages || plan->managed_qp || plan->srq),
		  "--no-qp creates no QPs, so it cannot be used with -C, --managed-qp or --srq" },
		{ !plan->no_qp && (plan->qpn_base != UNSET || share[FAULT_STALE_QPN]),
		  "--qpn-base and --stale-qpn need --no-qp" },

		{ plan->bare && plan->no_qp && plan->qpn_base == UNSET && !engine->userspace_cm,
		  "--no-qp with --bare needs --qpn-base. Choose unused QP numbers: one that "
		  "clashes makes the peer disconnect the older connection, whoever owns it" },
		{ !plan->bare && plan->private_data.length,
		  "--private-data needs --bare, because a cmstress server uses the private data to "
		  "identify attempts" },
		{ plan->bare && (share[FAULT_DELAY + DELAY_LISTEN] || share[FAULT_BAD_KEY] ||
				 plan->no_listener),
		  "--delay listen, --bad-key and --no-listener need a cmstress server, not "
		  "--bare" },

		{ plan->managed_qp &&
			  (share[FAULT_DELAY + DELAY_RTU] || share[FAULT_ABORT + ABORT_REP_RCVD]),
		  "with --managed-qp librdmacm sends the RTU at once, so --delay rtu and "
		  "--abort rep-rcvd cannot work" },
		{ share[FAULT_BAD_KEY] && (!plan->messages || !plan->size || plan->srq),
		  "--bad-key needs messages of at least one byte, and no --srq" },
		{ plan->shrink_cq && (plan->bare || plan->first != ROLE_CLIENT ||
				      plan->messages < 2 || plan_pipeline(plan) < plan->messages),
		  "--shrink-cq needs a cmstress server, --first client, and 2 or more messages "
		  "that are all in flight at once (see --signal-every)" },
		{ plan->arrivals.shape != ARRIVALS_EVEN && plan->rate == 0,
		  "--arrivals needs --rate" },
		{ plan_churns(plan) && plan->hold_ns,
		  "--lifetime replaces --hold: give one of them" },
		{ narrowest_window(plan) < plan->workers,
		  "--window and --disconnect-window must be at least --workers, because the "
		  "workers share them" },
	};

	return check(rules, COUNT_OF(rules), err);
}

int plan_complete(struct plan *plan, struct error *err)
{
	fill_defaults(plan);
	if (check_plan(plan, err))
		return -1;
	if (plan->qpn_base != UNSET && plan->qpn_base + plan_slots(plan) - 1 > PLAN_MAX_QPN)
		return error_set(err, STATUS_USAGE,
				 "--qpn-base: %" PRIu64 " QP numbers from %#" PRIx64
				 " do not fit in 24 bits",
				 plan_slots(plan), plan->qpn_base);
	return 0;
}

/* With a kernel's CM, netfilter drops a message at the end that receives it. */
static bool drops_at_server_only(const struct plan *plan)
{
	for (enum cm_message message = 0; message < FAULT_MESSAGE_COUNT; message++)
		if (fault_drops(&plan->faults, message) &&
		    !plan_drops_at(plan, message, ROLE_CLIENT))
			return true;
	return false;
}

int rules_check_invocation(const struct plan *plan, const struct invocation *asked,
			   struct error *err)
{
	const uint64_t *share = plan->faults.share;
	const bool userspace = plan_has_userspace_cm(plan);
	const bool names_port = asked->has_lid || asked->has_gid;
	const bool bare_server = asked->is_bare_server, bare_client = plan->bare && !bare_server;
	const struct rule rules[] = {
		{ names_port && (plan->engine != ENGINE_UMAD || !plan->bare),
		  "--lid and --gid are for --engine umad with --bare: a cmstress server names its "
		  "own port" },
		{ names_port && plan->addressing == ADDRESSING_GID,
		  "with --addressing gid, -s is the peer's GID: leave out --lid and --gid" },
		{ asked->has_lid && asked->has_gid,
		  "--lid and --gid both name the peer's port: give one of them" },
		{ !userspace && asked->has_pcap,
		  "--pcap needs --engine udp or umad, because cmstress cannot see the packets of "
		  "the kernel's CM" },
		{ userspace && asked->is_mesh,
		  "mesh cannot use --engine udp or umad: each rank is both a client and a server, "
		  "and they cannot share the userspace CM" },
		{ userspace && asked->is_run && !asked->names_server,
		  PLAN_USERSPACE_CM_NEEDS_SERVER },

		{ plan->bare && asked->is_mesh,
		  "mesh cannot use --bare, because every rank runs cmstress" },

		{ bare_server && sets_cm_timers(plan),
		  "--cm-timeout and --cm-retries go in the REQ, so give them to the client" },
		{ bare_server && !userspace && fault_drops_any(&plan->faults),
		  "a --bare server cannot use --drop, because it does not know which client's "
		  "packets to drop" },
		{ bare_server && (plan->workers > 1 || plan_churns(plan) ||
				  or_default(plan->rounds, 1) > 1),
		  "a --bare server cannot use --workers, --rounds or --lifetime. Use --hold to set "
		  "how long it keeps a connection" },

		{ bare_client && !asked->names_server, "--bare needs -s or -l" },
		{ bare_client && asked->has_key, "--key-file cannot be used with --bare, which has "
						 "no control channel to protect" },
		{ bare_client && asked->has_rdma_addr,
		  "with --bare, -s is the RDMA address: leave out --rdma-addr" },
		{ bare_client && !userspace && drops_at_server_only(plan),
		  "--drop discards a message where it arrives, and with --bare cmstress cannot "
		  "tell the server to do that" },
		{ bare_client && (share[FAULT_REJECT] || share[FAULT_DELAY + DELAY_ACCEPT] ||
				  share[FAULT_ABORT + ABORT_REQ_RCVD] ||
				  share[FAULT_ABORT + ABORT_REP_SENT]),
		  "that fault must be injected by the server, and with --bare cmstress cannot tell "
		  "the server to do that" },
	};

	return check(rules, COUNT_OF(rules), err);
}
