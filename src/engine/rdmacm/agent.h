/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * The agent is the server's side of packet scenarios. It makes the rdma_cm calls that it is told
 * to, and reports every event.
 */
#ifndef CMSTRESS_ENGINE_RDMACM_AGENT_H
#define CMSTRESS_ENGINE_RDMACM_AGENT_H

#include "engine/mad/link.h"
#include "script/agent_request.h"

struct agent_setup {
	int fd; /* a SOCK_SEQPACKET socket, for requests and replies */
	union address local, peer; /* @peer is a GID if the client has no IPoIB */
	union address local_gid; /* on InfiniBand */
	struct link_peer peer_port; /* the only port that it takes a REQ from or sends one to */
	uint32_t qpn_base; /* the first of the QP numbers that its ids announce; it makes no QPs */
	int resolve_ms;
	bool allow_hang; /* or else a call that can block rdma_destroy_id() fails with EPERM */
	void (*refused)(void *context, const char *text);
	void *context;
};

/*
 * Serves requests until the socket is closed. Their run and id numbers must be within the limits.
 */
void agent_serve(const struct agent_setup *setup);

#endif
