// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* A connection's QP, from creation to destruction. */
#include <search.h>

#include "cm/timers.h"
#include "engine/rdmacm/parts.h"

/* Every send can complete, signaled or not, since errors and flushes always do. */
static uint32_t cq_entries(const struct fabric *fabric)
{
	return 2 * (uint32_t)fabric->lane->pipeline;
}

static int ask_cm(const struct link *link, enum ibv_qp_state state, struct ibv_qp_attr *attr,
		  int *mask)
{
	*attr = (struct ibv_qp_attr){ .qp_state = state };
	return errno_if(rdma_init_qp_attr(link->id, attr, mask));
}

static int move_to_init(struct fabric *fabric, const struct link *link)
{
	const int error = fabric->init_mask ? 0 :
					      ask_cm(link, IBV_QPS_INIT, &fabric->init_attr,
						     &fabric->init_mask);

	return error ? error : -ibv_modify_qp(link->qp, &fabric->init_attr, fabric->init_mask);
}

static int create(struct fabric *fabric, struct link *link)
{
	const uint32_t depth = (uint32_t)max_u64(fabric->lane->pipeline, 1);
	struct ibv_cq *cq = fabric->cqs.cqs[link->cq].cq;
	struct ibv_qp_init_attr attr = {
		.send_cq = cq,
		.recv_cq = cq,
		.srq = fabric->srq,
		.cap = { .max_send_wr = depth,
			 .max_recv_wr = fabric->srq ? 0 : depth,
			 .max_send_sge = 1,
			 .max_recv_sge = !fabric->srq },
		.qp_type = IBV_QPT_RC,
	};

	errno = 0;
	if (!fabric->managed_qp)
		link->qp = ibv_create_qp(fabric->pd, &attr);
	else if (!rdma_create_qp(link->id, fabric->pd, &attr))
		link->qp = link->id->qp;
	return errno_if(!link->qp);
}

static uint32_t claimed_qpn(const struct fabric *fabric, const struct conn *conn)
{
	const bool stale = conn->half.faults & 1U << FAULT_STALE_QPN && conn->half.slot;

	return fabric->setup.qpn_base + conn->half.slot - stale;
}

int qp_create(struct fabric *fabric, struct conn *conn)
{
	struct link *link = link_of(fabric, conn);
	int error;

	if (fabric->plan->no_qp) {
		conn->half.qpn = claimed_qpn(fabric, conn);
		return 0;
	}
	if (link->id->verbs != fabric->verbs)
		return -EXDEV;
	error = cq_pool_reserve(&fabric->cqs, cq_entries(fabric), &link->cq);
	if (error)
		return error;
	error = create(fabric, link);
	if (error) {
		cq_pool_release(&fabric->cqs, link->cq, cq_entries(fabric));
		return error;
	}
	fabric->qps++;
	conn->half.qpn = link->qpn = link->qp->qp_num;
	if (fabric->srq && !tsearch(link, &fabric->by_qpn, link_compare_qpn))
		return -ENOMEM;
	error = fabric->managed_qp ? 0 : move_to_init(fabric, link);
	return error ? error : messages_post_receives(fabric, conn);
}

void qp_read_back_timeout(struct fabric *fabric, const struct link *link)
{
	struct end_facts *facts = fabric->setup.facts;
	struct ibv_qp_init_attr unused;
	struct ibv_qp_attr attr;

	if (link->qp && facts->qp_timeout == UNSET && fabric->lane->has_cm_timers &&
	    !ibv_query_qp(link->qp, &attr, IBV_QP_TIMEOUT, &unused))
		facts->qp_timeout = attr.timeout;
}

void qp_learn_timewait(const struct fabric *fabric, struct conn *conn)
{
	struct ibv_qp_attr attr;
	int mask;

	if (!conn->half.timewait_ms && fabric->lane->has_cm_timers &&
	    fabric->plan->ack_timeout == UNSET &&
	    !ask_cm(link_of(fabric, conn), IBV_QPS_RTS, &attr, &mask) && mask & IBV_QP_TIMEOUT)
		conn->half.timewait_ms = (uint32_t)(cm_kernel_ns(attr.timeout) / MS);
}

int qp_make_ready(struct fabric *fabric, struct conn *conn)
{
	const struct device_facts *device = fabric->setup.device;
	const struct link *link = link_of(fabric, conn);

	qp_learn_timewait(fabric, conn);
	if (!link->qp || fabric->managed_qp)
		return 0;
	for (enum ibv_qp_state state = IBV_QPS_RTR; state <= IBV_QPS_RTS; state++) {
		struct ibv_qp_attr attr;
		int mask, error = ask_cm(link, state, &attr, &mask);

		/* A request may ask for more reads than this device has. */
		attr.max_dest_rd_atomic =
			(uint8_t)min_u64(attr.max_dest_rd_atomic, device->max_responder_resources);
		attr.max_rd_atomic =
			(uint8_t)min_u64(attr.max_rd_atomic, device->max_initiator_depth);
		if (!error)
			error = -ibv_modify_qp(link->qp, &attr, mask);
		if (error)
			return error;
	}
	qp_read_back_timeout(fabric, link);
	return 0;
}

void qp_flush(const struct fabric *fabric, struct link *link)
{
	struct ibv_qp_attr attr = { .qp_state = IBV_QPS_ERR };

	if (link->qp && !link->closed && !fabric->managed_qp)
		ibv_modify_qp(link->qp, &attr, IBV_QP_STATE);
	link->closed = true;
}

int qp_destroy(struct fabric *fabric, struct link *link)
{
	if (!link->qp)
		return 0;
	if (fabric->srq)
		tdelete(link, &fabric->by_qpn, link_compare_qpn);
	cq_pool_release(&fabric->cqs, link->cq, cq_entries(fabric));
	fabric->qps--;
	if (!fabric->managed_qp)
		return -ibv_destroy_qp(link->qp);
	rdma_destroy_qp(link->id);
	return 0;
}
