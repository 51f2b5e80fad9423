/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* What lies under a network interface. */
#ifndef CMSTRESS_OS_INTERFACES_H
#define CMSTRESS_OS_INTERFACES_H

#include "base/text.h"

/* The port of an RDMA adapter that is @interface, or is under it as a VLAN or a bond; or "". */
struct words interface_rdma_adapter(const char *interface);

#endif
