// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "script/dry_run.h"

#include <stdlib.h>

#include "cm/timers.h"

/* The values of these constants are arbitrary. */
#define GUID (CM_LOCAL_GUID | 0x5a5a5a5a)
#define QPN_BASE 0x100
#define SERIAL 1
#define LID 1
#define STEP_NS US

/* Both ends have the same address, so one path serves for both directions. */
static const struct cm_path path = {
	.local_gid = { [15] = 1 },
	.remote_gid = { [15] = 1 },
	.local_ip = { [15] = 1 },
	.remote_ip = { [15] = 1 },
	.local_lid = CM_PERMISSIVE_LID,
	.remote_lid = CM_PERMISSIVE_LID,
	.pkey = CM_DEFAULT_PKEY,
	.packet_lifetime = CM_OWN_LIFETIME,
};

static void on_agent_packet(void *context, const struct cm_outgoing *outgoing)
{
	struct dry_run *dry = context;

	*LIST_ADD(dry->packets) = *outgoing->mad;
}

static void on_script_packet(void *context, const struct cm_mad *mad, struct cm_headers *headers)
{
	struct dry_run *dry = context;
	struct cm_mad decoded;

	if (cm_decode(&decoded, mad->bytes, CM_MAD_BYTES) == CM_DECODED)
		model_agent_receive(&dry->agent, &decoded, dry->now_ns);
}

static void on_call(void *context, const struct agent_request *call)
{
	struct dry_run *dry = context;

	/* No statement checks what the final clean-up does, so the rows that it takes do not count. */
	if (call->op == AGENT_FORGET)
		dry->agent.machine.coverage = NULL;
	model_agent_call(&dry->agent, call, dry->now_ns);
}

struct dry_run *dry_run_new(const struct script *script, struct cm_coverage *coverage)
{
	struct dry_run *dry = memory_new(1, sizeof(*dry));

	dry->agent.path = path;
	dry->agent.qpn_base = QPN_BASE;
	dry->agent.ack_delay = CM_OWN_ACK_DELAY;
	dry->agent.response_timeout = CM_UPSTREAM_TIMEOUT;
	model_agent_open(&dry->agent, GUID, on_agent_packet, dry);
	dry->agent.machine.coverage = coverage;
	dry->io = (struct script_io){ .path = path,
				      .kernel_guid = GUID,
				      .kernel_ack_delay = CM_OWN_ACK_DELAY,
				      .kernel_port = UNSET,
				      .keeps_tids = true,
				      .send = on_script_packet,
				      .call = on_call,
				      .context = dry };
	dry->now_ns = SECOND;
	script_run_begin(&dry->run, script, &dry->io, 0, SERIAL, dry->now_ns);
	return dry;
}

void dry_run_use_infiniband(struct dry_run *dry)
{
	dry->io.path.infiniband = true;
	dry->io.path.local_lid = dry->io.path.remote_lid = LID;
	dry->agent.path = dry->io.path;
}

void dry_run_free(struct dry_run *dry)
{
	script_run_free(&dry->run);
	model_agent_close(&dry->agent);
	free(dry->packets.items);
	free(dry);
}

bool dry_run_step(struct dry_run *dry)
{
	uint64_t next_ns;

	EACH(reply, dry->agent.replies)
		script_run_take_reply(&dry->run, reply, dry->now_ns);
	EACH(mad, dry->packets) {
		unsigned int connection;

		if (script_run_match_score(&dry->run, mad, &connection))
			script_run_receive(&dry->run, connection, mad, NULL, dry->now_ns);
	}
	dry->agent.replies.count = dry->packets.count = 0;
	next_ns = script_run_advance(&dry->run, dry->now_ns);
	if (dry->run.state == SCRIPT_OVER)
		return false;
	if (dry->agent.replies.count || dry->packets.count)
		dry->now_ns += STEP_NS;
	else
		dry->now_ns = min_u64(next_ns, cm_next_due_ns(&dry->agent.machine));
	model_agent_expire(&dry->agent, dry->now_ns);
	return true;
}
