/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* The kernel's side of packet scenarios: makes the calls that it is told to, and reports every event. */
#ifndef CMSTRESS_ENGINE_RDMACM_PUPPET_H
#define CMSTRESS_ENGINE_RDMACM_PUPPET_H

#include "conn/call.h"
#include "host/address.h"

struct puppet_setup {
	int fd; /* of sequenced packets: a struct call in, a struct notice out */
	union address local, peer;
	uint32_t qpn_base; /* of CALL_MOST_TALKS * CALL_MOST_IDS numbers. It makes no QPs */
	int resolve_ms;
};

/* Blocks until the other end of the socket closes. The calls must name talks and ids within the limits. */
void puppet_serve(const struct puppet_setup *setup);

#endif
