/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Picks the local address, and so the RDMA port, that an end uses. */
#ifndef CMSTRESS_END_LOCATE_H
#define CMSTRESS_END_LOCATE_H

#include "engine/engine.h"

/* Set the first two, and the functions below fill in the rest. */
struct place {
	const struct engine_ops *engine;
	/* An address, a host name, an interface, a subnet, DEVICE or DEVICE:PORT; or NULL. */
	const char *wanted;
	union address address;
	struct device_facts device;
	int obstacle; /* an errno that stood in the way of a lookup, or 0 */
};

/* False if no RDMA device has @address. */
bool locate_address(struct place *place, const union address *address);
/*
 * With nothing wanted it takes the first active port. With @toward, the place must be
 * able to reach that address, and the routing table chooses if nothing is wanted.
 */
int locate(struct place *place, const union address *toward, struct error *err);
/* Whether what is wanted, which may be a port with several addresses, allows this one. */
bool locate_allows(const struct place *place);
/* Takes an active port in the subnet of one of @others, if what is wanted allows one. */
bool locate_near(struct place *place, const union address *others, size_t other_count);
/* The addresses of the active ports that @like's engine could use. Returns how many. */
size_t locate_all(const struct place *like, union address *addresses, size_t most);

#endif
