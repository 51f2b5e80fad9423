/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* For packet scenarios: passes the client's requests to the agent thread, and its replies back. */
#ifndef CMSTRESS_SERVER_AGENT_PROXY_H
#define CMSTRESS_SERVER_AGENT_PROXY_H

#include "control/control.h"
#include "engine/rdmacm/agent.h"
#include "os/qpn_range.h"
#include "server/server.h"
#include "server/validation.h"

/*
 * The proxy must last as long as the process, since an rdma_cm call of the agent may never return.
 */
struct agent_proxy {
	/* The caller sets these. */
	const struct server_settings *settings;
	const char *client; /* for the log */

	struct control *control; /* NULL until it is open */
	struct agent_setup agent;
	struct qpn_range qpns;
	ev_io replies;
	unsigned int refusals_logged;
};

int agent_proxy_open(struct agent_proxy *proxy, const struct plan *plan,
		     const struct local_port *local_port, const struct validation *peer,
		     struct error *err);
/* False if the agent is too far behind. */
bool agent_proxy_take(struct agent_proxy *proxy, const struct agent_request *request);

#endif
