/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* This host's InfiniBand ports and their partitions, as sysfs shows them. */
#ifndef CMSTRESS_OS_IB_PORTS_H
#define CMSTRESS_OS_IB_PORTS_H

#include "facts/facts.h"
#include "os/address.h"

#define IB_MOST_PORTS 64

/* Lists the first GID of each port, with no partition chosen. Returns how many. */
size_t ib_ports_list(union address ports[IB_MOST_PORTS]);
/* Whether @address is an IP address of this host, or the GID of one of its ports. */
bool ib_ports_or_interfaces_have(const union address *address);
/*
 * Fills in the LIDs and the P_Key of the port that @device names. A @pkey of 0 selects the first
 * partition of which the port is a full member. The P_Key is UNSET if the port is not a member.
 */
void ib_port_describe(struct device_facts *device, uint64_t pkey);
/* Returns the index of a partition in the P_Key table, or -1. It prefers full membership. */
int ib_port_pkey_index(const struct device_facts *device, uint64_t pkey);
/* Returns the entry at @index in the P_Key table, or UNSET. */
uint64_t ib_port_pkey(const struct device_facts *device, int index);
/* Switches @device to GID addressing, and returns its AF_IB address in the port's partition. */
union address ib_port_use_gid(struct device_facts *device);

#endif
