/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* For call scenarios: passes the client's messages to this end's caller, and its messages back. */
#ifndef CMSTRESS_SERVER_CALLER_PROXY_H
#define CMSTRESS_SERVER_CALLER_PROXY_H

#include "caller/caller.h"
#include "server/server.h"
#include "server/validation.h"

struct caller_proxy {
	struct caller_link caller;
	const struct server_settings *settings;
	struct control *control; /* NULL until it is open */
	bool is_on_infiniband;
};

/* The caller must have been forked. */
void caller_proxy_open(struct caller_proxy *proxy, const struct server_settings *settings,
		       const struct local_port *local_port, const struct validation *peer);
/* Returns false if the caller cannot take the message. */
bool caller_proxy_take(struct caller_proxy *proxy, const struct call_message *message);

#endif
