/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Finds an end's place and checks the plan against the host. Both can block, so it is an errand. */
#ifndef CMSTRESS_END_PREFLIGHT_H
#define CMSTRESS_END_PREFLIGHT_H

#include "end/local_port.h"
#include "os/async_call.h"

#define PREFLIGHT_NAME "a look at the host and its RDMA device"

struct preflight {
	struct plan plan;
	enum role role;
	uint64_t servers;
	const char *bind;
	/* These may be all zeros. A server chooses its port by the last three. */
	union address toward, asked, dialed;
	struct rails client_rails;
	struct device_facts server; /* at a client that has had an offer; or all zeros */
	bool bind_is_clients; /* both ends are on this host, so -b does not limit --rdma-addr */
	bool thorough; /* as doctor asks, and then nothing refuses the run */

	struct local_port local_port;
	bool located;
	struct findings findings; /* none, if an earlier survey in this process found all well */
	bool refused;
	struct error err;
};

/* The work of an errand whose data is a struct preflight. */
void preflight_run(void *data);
/* A client's own, for a server to match. It can block, and looks only once in a process. */
struct rails preflight_rails(const struct plan *plan, const char *bind);

/* Like local_port_find(), but runs the engine's checks of the host first, and a failure is a finding. */
bool preflight_find_port(struct local_port *local_port, const union address *toward,
			 struct findings *findings);
/* Returns a context for host checks that describes @local_port, and points into it. */
struct check_context preflight_context(const struct local_port *local_port);

#endif
