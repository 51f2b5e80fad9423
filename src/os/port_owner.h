/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Who holds a UDP port of this network namespace. */
#ifndef CMSTRESS_OS_PORT_OWNER_H
#define CMSTRESS_OS_PORT_OWNER_H

#include "base/text.h"

struct port_owner {
	uint64_t uid,
		pid; /* UNSET if no socket was found; and if no process that we can see has it */
	struct words program;
};

struct port_owner port_owner_find(uint16_t port);

#endif
