// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "suite/path_probe.h"

#include "host/system.h"

#define MOST_REQUESTS 10
#define REQUEST_GAP (300 * MS)
/* rdma_cm gives no listener this port. */
#define NO_PORT 0

/* A REQ is the one message that a kernel sends without having heard from us. */
void path_probe_hear(struct path_probe *probe, const struct cm_mad *mad)
{
	probe->answered |= mad->message != CM_REQ;
}

uint64_t path_probe_advance(struct path_probe *probe, struct mad_link *link, uint64_t now_ns)
{
	struct cm_mad req;

	if (probe->answered)
		return NEVER;
	if (now_ns < probe->due_ns)
		return probe->due_ns;
	if (probe->sent == MOST_REQUESTS)
		return NEVER;
	cm_compose_req(&req, &link->path, NO_PORT);
	cm_set(&req, CM_LOCAL_ID, system_random());
	cm_set(&req, CM_TID, system_random());
	/* A request that cannot be sent is not answered, which is the finding. */
	link_send(link, &link->peer, &req);
	probe->sent++;
	probe->due_ns = now_ns + REQUEST_GAP;
	return probe->due_ns;
}
