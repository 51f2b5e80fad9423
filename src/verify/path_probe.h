/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * First contact with a server's kernel: shows that CM messages pass both ways before any scenario
 * relies on that. It sends a REQ that every CM rejects. If none is answered, it sends REQs to a
 * listener, whose events tell which way packets are lost.
 */
#ifndef CMSTRESS_VERIFY_PATH_PROBE_H
#define CMSTRESS_VERIFY_PATH_PROBE_H

#include "engine/mad/link.h"
#include "result/result.h"
#include "script/agent_request.h"

enum path_probe_step { PROBING_NO_PORT, PROBING_LISTENER, PROBE_FORGETTING, PROBE_OVER };

/* The caller sets the first three members. The probe makes its calls as run 0. */
struct path_probe {
	struct mad_link *link;
	void (*call)(void *context, const struct agent_request *call);
	void *context;

	enum path_probe_step step;
	uint32_t first_id, ids; /* each REQ takes the next id, which is also its TID */
	bool answered;
	bool arrived; /* one of our REQs is known to have reached the server */
	bool server_is_stuck; /* a call did not return, so silence says nothing of the path */
	unsigned int sent, open_calls;
	uint16_t listener;
	uint64_t due_ns, called_ns;
};

void path_probe_receive(struct path_probe *probe, const struct cm_mad *mad);
void path_probe_take_reply(struct path_probe *probe, const struct agent_reply *reply,
			   uint64_t now_ns);
/* Returns when to call it again, or NEVER once it is over. */
uint64_t path_probe_advance(struct path_probe *probe, uint64_t now_ns);
/* What to check when the packets of @sender do not arrive. @client is this end. */
struct line path_probe_remedy(const struct plan *plan, const struct device_facts *client,
			      const union address *local, enum role sender);

#endif
