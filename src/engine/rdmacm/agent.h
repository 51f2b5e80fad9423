/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* The kernel's side of packet scenarios: makes the calls that it is told to, and reports every event. */
#ifndef CMSTRESS_ENGINE_RDMACM_AGENT_H
#define CMSTRESS_ENGINE_RDMACM_AGENT_H

#include "engine/mad/link.h"
#include "script/agent_request.h"

struct agent_setup {
	int fd; /* of sequenced packets: a struct agent_request in, a struct agent_reply out */
	union address local, peer; /* @peer is a GID if the client has no IPoIB */
	union address local_gid; /* on InfiniBand */
	struct link_peer peer_port; /* no request from another is taken, and none is sent there */
	uint32_t qpn_base; /* of AGENT_MAX_RUNS * AGENT_MAX_IDS numbers. It makes no QPs */
	int resolve_ms;
	bool allow_hang; /* or else a call that can block rdma_destroy_id() fails with EPERM */
	void (*refused)(void *context, const char *text);
	void *context;
};

/* Blocks until the other end of the socket closes. The calls must name talks and ids within the limits. */
void agent_serve(const struct agent_setup *setup);

#endif
