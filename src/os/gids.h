/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Which GID goes with an IP address, as sysfs shows it, for ends that cannot ask rdma_cm. */
#ifndef CMSTRESS_OS_GIDS_H
#define CMSTRESS_OS_GIDS_H

#include "facts/facts.h"
#include "os/address.h"

/* As sysfs numbers them. */
enum port_state { PORT_DOWN = 1, PORT_INIT, PORT_ARMED, PORT_ACTIVE };

/* A file in the folder of the device's port, or "". */
struct words gids_read_port(const struct device_facts *device, const char *file);
/* The index of @gid as a GID of that @type in a RoCE port's table, or -1. */
int gids_find(const struct device_facts *device, const uint8_t gid[16], enum gid_type type);
/* The P_Key of the IPoIB interface that has @address, if it is on the port with @gid; or else 0. */
uint64_t gids_ipoib_pkey(const uint8_t gid[16], const union address *address);

#endif
