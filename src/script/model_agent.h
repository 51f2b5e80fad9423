/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * An agent that makes a scenario's calls on the userspace CM, as engine/rdmacm/agent.c makes them
 * on a kernel. It adds what rdma_cm would: listeners, and the parameters of calls and events. It
 * shows what the model makes of a scenario, and no verdict on a host ever comes from it.
 */
#ifndef CMSTRESS_SCRIPT_MODEL_AGENT_H
#define CMSTRESS_SCRIPT_MODEL_AGENT_H

#include "base/list.h"
#include "cm/compose.h"
#include "cm/machine.h"
#include "script/agent_request.h"

struct model_agent {
	/* The caller sets these, and may change the response timeout between calls. */
	struct cm_path path; /* from the agent to the scenario */
	uint32_t qpn_base;
	uint8_t ack_delay, response_timeout;

	struct cm_machine machine;
	LIST_OF(struct agent_reply) replies; /* the caller takes these, and resets their count */
	bool listens[AGENT_MAX_RUNS];
	uint64_t port_spaces[AGENT_MAX_RUNS];
	bool is_unaccepted[AGENT_MAX_RUNS * AGENT_MAX_IDS];
};

/* The arguments are those of cm_machine_init(). */
void model_agent_open(struct model_agent *agent, uint64_t guid,
		      void (*send)(void *, const struct cm_outgoing *), void *context);
void model_agent_close(struct model_agent *agent);
/* Adds the call's return to the replies, and then any event that the call raises. */
void model_agent_call(struct model_agent *agent, const struct agent_request *call, uint64_t now_ns);
void model_agent_receive(struct model_agent *agent, const struct cm_mad *mad, uint64_t now_ns);
/* Serves the timers that are due. */
void model_agent_expire(struct model_agent *agent, uint64_t now_ns);

#endif
