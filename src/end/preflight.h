/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * Finds an end's local port, and checks the plan against the host. Both can block, so this runs as
 * an async_call.
 */
#ifndef CMSTRESS_END_PREFLIGHT_H
#define CMSTRESS_END_PREFLIGHT_H

#include "end/local_port.h"
#include "os/async_call.h"

#define PREFLIGHT_NAME "the check of the host and its RDMA device"

struct preflight {
	struct plan plan;
	enum role role;
	uint64_t servers;
	const char *bind;
	/*
	 * @toward is the server's RDMA address, at a client. A server chooses its port by @asked
	 * (--rdma-addr), @dialed (where the control connection arrived) and @client_rails. Each may
	 * be all zeros.
	 */
	union address toward, asked, dialed;
	struct rails client_rails;
	struct device_facts server; /* at a client that has had an offer; or all zeros */
	bool bind_is_clients; /* both ends are on this host, so -b does not limit --rdma-addr */
	bool thorough; /* for doctor: make every check, and let no finding refuse the run */

	struct local_port local_port;
	bool located;
	struct findings findings; /* empty if an earlier preflight in this process passed */
	bool refused;
	struct error err;
};

/* The work function of an async_call whose data is a struct preflight. */
void preflight_run(void *data);
/*
 * Lists a client's ports, for a server to choose its own by. The first call can block, and later
 * calls return the same list.
 */
struct rails preflight_rails(const struct plan *plan, const char *bind);

/* Like local_port_find(), but first runs the engine's host checks, and a failure is a finding. */
bool preflight_find_port(struct local_port *local_port, const union address *toward,
			 struct findings *findings);
/* Returns a context for host checks that describes @local_port, and points into it. */
struct check_context preflight_context(const struct local_port *local_port);

#endif
