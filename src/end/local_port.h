/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Picks the local address, and so the RDMA port, that an end uses. */
#ifndef CMSTRESS_END_LOCAL_PORT_H
#define CMSTRESS_END_LOCAL_PORT_H

#include "engine/engine.h"

/* What an end requires of its port. All zeros accepts any port. */
struct port_filter {
	/* An address, a host name, an interface, a subnet, DEVICE or DEVICE:PORT; or NULL. */
	const char *bind;
	uint64_t pkey; /* or 0 */
	bool infiniband;
	/* With neither set, an InfiniBand port is addressed by GID only if it has no IP address. */
	bool by_ip, by_gid;
};

/* The caller sets @engine and @filter, and the functions below fill in the rest. */
struct local_port {
	const struct engine_ops *engine;
	struct port_filter filter;
	union address address;
	struct device_facts device;
	int obstacle; /* an errno that stood in the way of a lookup, or 0 */
};

/* Returns a local port with only its engine and filter set, from @plan and the text of -b. */
struct local_port local_port_for(const struct plan *plan, const char *bind);
/* Fills in @local_port for @address. Returns false if no RDMA device has that address. */
bool local_port_use(struct local_port *local_port, const union address *address);
/* Whether the port has the transport and the partition that its filter asks for. */
bool local_port_suits(const struct local_port *local_port);
/*
 * Finds a port that the filter accepts. With an empty filter that is the first active port. If
 * @toward is not NULL, the port must be able to reach it, and the routing table chooses unless -b
 * does. If no port suits the filter, this takes one that does not, so that the host checks can say
 * what is wrong with it. It fails only if it finds no port at all.
 */
int local_port_find(struct local_port *local_port, const union address *toward, struct error *err);
/* Whether -b, which may name a port with several addresses, allows this one. */
bool local_port_is_allowed(const struct local_port *local_port);
/* Takes an active port in the subnet of one of @others, if one suits and -b allows it. */
bool local_port_find_near(struct local_port *local_port, const union address *others,
			  size_t other_count);
/* The active ports that @like's engine could use. */
struct rails local_port_list_rails(const struct local_port *like);

#endif
