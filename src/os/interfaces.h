/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Finds the hardware under a network interface. */
#ifndef CMSTRESS_OS_INTERFACES_H
#define CMSTRESS_OS_INTERFACES_H

#include "base/text.h"

/*
 * Returns the interface of an RDMA adapter: @interface itself, or one under it if it is a VLAN or
 * a bond. Returns "" if there is none.
 */
struct words interface_rdma_adapter(const char *interface);

#endif
