/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Picks the local address, and so the RDMA port, that an end uses. */
#ifndef CMSTRESS_END_LOCAL_PORT_H
#define CMSTRESS_END_LOCAL_PORT_H

#include "engine/engine.h"

/* What an end asks of its place. All zeros asks for nothing. */
struct port_filter {
	/* An address, a host name, an interface, a subnet, DEVICE or DEVICE:PORT; or NULL. */
	const char *bind;
	uint64_t pkey; /* or 0 */
	bool infiniband;
	/* With neither, an InfiniBand port is known by its GID only if it has no IP address. */
	bool by_ip, by_gid;
};

/* Set the first two, and the functions below fill in the rest. */
struct local_port {
	const struct engine_ops *engine;
	struct port_filter filter;
	union address address;
	struct device_facts device;
	int obstacle; /* an errno that stood in the way of a lookup, or 0 */
};

/* A place that is yet to be found, for the plan's engine, addressing and partition. */
struct local_port local_port_for(const struct plan *plan, const char *bind);
/* False if no RDMA device has @address. */
bool local_port_use(struct local_port *local_port, const union address *address);
/* Whether it is on the kind of port, and in the partition, that is wished for. */
bool local_port_suits(const struct local_port *local_port);
/*
 * With nothing wished for it takes the first active port. With @toward, the place must be able
 * to reach that address, and the routing table chooses unless -b does. If no place suits, it
 * takes one that does not, for the checks to explain.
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
