/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Finds the process that has bound a UDP port in this network namespace. */
#ifndef CMSTRESS_OS_PORT_OWNER_H
#define CMSTRESS_OS_PORT_OWNER_H

#include "base/text.h"

struct port_owner {
	uint64_t uid; /* UNSET if no socket was found */
	uint64_t pid; /* UNSET if no process that we can see has the socket */
	struct words program;
};

struct port_owner port_owner_find(uint16_t port);

#endif
