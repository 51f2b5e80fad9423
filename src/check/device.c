// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Whether the chosen device can do what the plan asks. */
#include <inttypes.h>

#include "check/host_check.h"

/* iWARP connects over TCP, so options that act on CM messages mean nothing there. */
static void check_cm_messages(struct check_context *check)
{
	const struct plan *plan = check->plan;
	const struct {
		bool given;
		const char *option;
	} options[] = { { plan->no_qp, "--no-qp" },
			{ plan->trace, "--trace" },
			{ plan->ack_timeout != UNSET, "-a" },
			{ plan->packet_lifetime != UNSET, "--packet-lifetime" },
			{ fault_drops_any(&plan->faults), "--drop" },
			{ plan->faults.share[FAULT_DELAY + DELAY_RTU], "--delay rtu" },
			{ plan->faults.share[FAULT_ABORT + ABORT_REP_RCVD], "--abort rep-rcvd" } };

	for (size_t i = 0; !check->device->has_cm_timers && i < COUNT_OF(options); i++) {
		if (options[i].given) {
			check_fix(check, "leave out %s", options[i].option);
			check_fail(check, "the port is iWARP, which has no InfiniBand CM messages");
			return;
		}
	}
}

/* MPA lets the server send first only after a message that siw's client never offers. */
static void check_first_sender(struct check_context *check)
{
	if (check->device->transport == TRANSPORT_IWARP && check->device->software &&
	    check->plan->messages && check->plan->first == ROLE_SERVER)
		check_fail(check, "the device is siw, whose server cannot send first");
}

static void check_initiator_depth(struct check_context *check)
{
	if (check->plan->initiator_depth != UNSET && check->role == ROLE_CLIENT)
		check_at_least(check, check->device->max_initiator_depth,
			       check->plan->initiator_depth);
}

static void check_responder_resources(struct check_context *check)
{
	if (check->plan->responder_resources != UNSET && check->role == ROLE_CLIENT)
		check_at_least(check, check->device->max_responder_resources,
			       check->plan->responder_resources);
}

static void check_qps(struct check_context *check)
{
	if (plan_has_qps(check->plan))
		check_at_least(check, check->device->max_qp, plan_slots(check->plan));
}

static void check_cq_entries(struct check_context *check)
{
	const uint64_t entries = 2 * plan_pipeline(check->plan), most = check->device->max_cqe;

	check_needs(check, "%" PRIu64 " for each QP, and %" PRIu64 " over all CQs", entries,
		    entries * plan_slots(check->plan));
	if (plan_has_qps(check->plan))
		check_report(check, most >= entries, "%" PRIu64, most);
}

static void check_work_requests(struct check_context *check)
{
	if (plan_has_qps(check->plan))
		check_at_least(check, check->device->max_qp_wr, plan_pipeline(check->plan));
}

static void check_message_size(struct check_context *check)
{
	if (plan_has_qps(check->plan) && check->device->max_message)
		check_at_least(check, check->device->max_message, check->plan->size);
}

static void check_srq(struct check_context *check)
{
	if (plan_has_qps(check->plan) && check->plan->srq)
		check_at_least(check, check->device->max_srq_wr, 1);
}

const struct host_check device_checks[] = {
	{ "transport", FINDING_FATAL, check_cm_messages, "InfiniBand or RoCE", NULL },
	{ "first sender", FINDING_FATAL, check_first_sender, "the client to send first",
	  "give --first client" },
	{ "max_qp_init_rd_atom", FINDING_FATAL, check_initiator_depth, NULL,
	  "lower --initiator-depth" },
	{ "max_qp_rd_atom", FINDING_FATAL, check_responder_resources, NULL,
	  "lower --responder-resources" },
	{ "max_qp", FINDING_FAIL, check_qps, NULL, "lower -c, or use --no-qp" },
	{ "max_cqe", FINDING_FATAL, check_cq_entries, NULL, "lower --signal-every" },
	{ "max_qp_wr", FINDING_FATAL, check_work_requests, NULL, "lower --signal-every" },
	{ "max_msg_sz", FINDING_FATAL, check_message_size, NULL, "lower -S" },
	{ "max_srq_wr", FINDING_FATAL, check_srq, NULL, "leave out --srq" },
	{ 0 },
};
