/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* What the agent needs for ids of the datagram service. Failures are negative errnos. */
#ifndef CMSTRESS_ENGINE_RDMACM_DATAGRAM_H
#define CMSTRESS_ENGINE_RDMACM_DATAGRAM_H

#include <rdma/rdma_cma.h>

#include "os/address.h"
#include "script/agent_request.h"

static inline bool is_datagram_id(const struct rdma_cm_id *id)
{
	return id->qp_type == IBV_QPT_UD;
}

/* An address that is a GID has its port space in its service id. Others are left alone. */
void datagram_set_port_space(union address *address, uint64_t port_space);
/* Makes a UD id with no channel, and binds it to @local. */
int datagram_bind(union address local, uint64_t port_space, struct rdma_cm_id **id);
/* Makes the kernel choose the id's Q_Key, as rdma_create_qp() would, and returns that in @q_key. */
int datagram_fix_q_key(struct rdma_cm_id *id, uint64_t *q_key);
/* Adds the event's UD parameters, but for its private data. */
void datagram_describe(const struct rdma_cm_event *event, struct parameters *seen);

#endif
