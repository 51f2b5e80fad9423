// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "conn/record.h"

#include "cm/timers.h"

const char *const outcome_names[] = { "ok",
				      "addr_error",
				      "route_error",
				      "resource_error",
				      "rejected",
				      "unreachable",
				      "connect_error",
				      "dreq_timeout",
				      "connect_timeout",
				      "disconnect_timeout",
				      "data_error",
				      "peer_closed",
				      "timewait_error",
				      "device_removed",
				      "aborted",
				      "interrupted",
				      NULL };

const char *const phase_names[] = { "addr", "route",	  "qp",	      "connect", "data",
				    "hold", "disconnect", "timewait", "destroy", NULL };

const char *const action_names[ACTION_COUNT] = {
	"rdma_create_id",     "rdma_resolve_addr",
	"rdma_resolve_route", "creating the QP",
	"rdma_connect",	      "moving the QP to RTS",
	"rdma_accept",	      "rdma_reject",
	"rdma_establish",     "rdma_notify",
	"ibv_post_send",      "ibv_post_recv",
	"rdma_disconnect",    "destroying the QP and cm_id"
};

static void rebase(uint64_t *at_ns, uint64_t from_ns, uint64_t to_ns)
{
	if (*at_ns)
		*at_ns = *at_ns + to_ns > from_ns ? *at_ns + to_ns - from_ns : 1;
}

void end_record_rebase(struct end_record *end_record, uint64_t from_ns, uint64_t to_ns)
{
	for (int mark = 0; mark < MARK_COUNT; mark++)
		rebase(&end_record->record.at_ns[mark], from_ns, to_ns);
	rebase(&end_record->traced.handshake.first_ns, from_ns, to_ns);
	rebase(&end_record->traced.handshake.last_ns, from_ns, to_ns);
	rebase(&end_record->traced.dreq.first_ns, from_ns, to_ns);
	rebase(&end_record->traced.dreq.last_ns, from_ns, to_ns);
	rebase(&end_record->heard.handshake.last_ns, from_ns, to_ns);
	rebase(&end_record->heard.dreq.last_ns, from_ns, to_ns);
}

void conn_record_learn_timeout(struct conn_record *record, uint64_t cm_timeout)
{
	if (!(record->flags & RECORD_TIMEOUT_UNKNOWN) || cm_timeout == UNSET)
		return;
	record->flags &= (uint16_t)~RECORD_TIMEOUT_UNKNOWN;
	record->interval_ms += (uint32_t)(cm_kernel_ns(cm_timeout) / MS) -
			       (uint32_t)(cm_kernel_ns(CM_LONGEST_KNOWN_TIMEOUT) / MS);
}
