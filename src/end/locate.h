/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Picks the local address, and so the RDMA port, that an end uses. */
#ifndef CMSTRESS_END_LOCATE_H
#define CMSTRESS_END_LOCATE_H

#include "host/address.h"
#include "host/facts.h"

struct place {
	union address address;
	struct device_facts device;
	int obstacle; /* an errno that stood in the way of a lookup, or 0 */
};

/* False if no RDMA device has @address. */
bool locate_address(struct place *place, const union address *address);
/*
 * @wanted is an address, a host name, an interface, a subnet, DEVICE or
 * DEVICE:PORT; or NULL for the first active port. With @toward, the place must
 * be able to reach that address, and the routing table chooses if @wanted does not.
 */
int locate(struct place *place, const char *wanted, const union address *toward, struct error *err);

#endif
