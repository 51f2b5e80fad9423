/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Asks the kernel about its routes and neighbours, as "ip route get" and "ip neigh" do. */
#ifndef CMSTRESS_OS_ROUTING_H
#define CMSTRESS_OS_ROUTING_H

#include "os/address.h"
#include "os/netlink.h"

struct route {
	int error; /* a negative errno if there is no route */
	bool is_local; /* the destination is on this host */
	struct words interface;
	union address next_hop; /* the router, or else the destination */
	uint64_t hop_limit; /* UNSET unless the route sets it */
};

struct neighbour {
	union address address;
	unsigned int ifindex;
	uint16_t state; /* NUD_REACHABLE and so on, or 0 if there is no entry */
	struct words mac; /* empty unless it is a valid Ethernet address */
};

/*
 * How a packet to @peer would leave. @local may be NULL. With @interface, only a route through
 * that interface counts, which is how the kernel looks up an RDMA port's routes.
 */
struct route route_to(const union address *peer, const union address *local, const char *interface);
/* Returns 0 if a packet from @peer to @local is accepted on @interface, or a negative errno. */
int route_accepts(const union address *peer, const union address *local, const char *interface);
/*
 * Finds the router on @interface: one that another route uses, or else its only neighbour.
 * Returns false if neither tells.
 */
bool route_find_router(const char *interface, int family, union address *router);
struct neighbour neighbour_find(const char *interface, const union address *address);

/* Readers for parts of rtnetlink's messages. An address is all zeros if @attribute is NULL. */
union address routing_read_address(int family, const struct nlattr *attribute);
struct neighbour routing_read_neighbour(struct nlmsghdr *message);

#endif
