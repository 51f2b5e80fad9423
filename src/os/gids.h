/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Matches IP addresses to GIDs through sysfs, for an end that cannot ask rdma_cm. */
#ifndef CMSTRESS_OS_GIDS_H
#define CMSTRESS_OS_GIDS_H

#include "facts/facts.h"
#include "os/address.h"

/* As sysfs numbers them. */
enum port_state { PORT_DOWN = 1, PORT_INIT, PORT_ARMED, PORT_ACTIVE };

/* Returns the first line of @file in the port's sysfs directory, or "". */
struct words gids_read_port(const struct device_facts *device, const char *file);
/* Returns the index of @gid with that @type in a RoCE port's GID table, or -1. */
int gids_find(const struct device_facts *device, const uint8_t gid[16], enum gid_type type);
/*
 * Returns the P_Key of the IPoIB interface that has @address, or 0 if there is no such interface
 * on the port with @gid.
 */
uint64_t gids_ipoib_pkey(const uint8_t gid[16], const union address *address);

#endif
