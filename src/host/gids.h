/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Which GID goes with an IP address, as sysfs shows it, for ends that cannot ask rdma_cm. */
#ifndef CMSTRESS_HOST_GIDS_H
#define CMSTRESS_HOST_GIDS_H

#include "host/address.h"
#include "host/facts.h"

/* The index of @gid in a RoCE port's table, RoCE v2 before v1; or -1. */
int gids_find(const struct device_facts *device, const uint8_t gid[16], enum gid_type *type);
/* Whether @address is on an IPoIB interface of the port that has @gid. */
bool gids_serve_ipoib(const uint8_t gid[16], const union address *address);

#endif
