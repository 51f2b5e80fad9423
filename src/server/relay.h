/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Passes a client's calls to a puppet on a thread of its own, and its notices back. */
#ifndef CMSTRESS_SERVER_RELAY_H
#define CMSTRESS_SERVER_RELAY_H

#include "control/control.h"
#include "engine/rdmacm/puppet.h"
#include "host/qpn_range.h"

/* It lasts as long as the process, since a call may never return. */
struct relay {
	struct control *control; /* NULL until it is open */
	struct puppet_setup puppet;
	struct qpn_range qpns;
	ev_io notices;
};

int relay_open(struct relay *relay, struct control *control, const struct plan *plan,
	       const union address *local, const union address *peer, struct error *err);
/* False if the puppet is too far behind to take it. */
bool relay_call(const struct relay *relay, const struct call *call);

#endif
