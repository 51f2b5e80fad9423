// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* A connection's QP, from creation to destruction. */
#include <search.h>

#include "base/memory.h"
#include "cm/timers.h"
#include "engine/rdmacm/parts.h"

/* Every send can complete, signaled or not, since errors and flushes always do. */
uint32_t qp_cq_entries(const struct rdmacm_engine *engine)
{
	return 2 * engine->pipeline + engine->nudges;
}

static int ask_cm(const struct cm_conn *conn, enum ibv_qp_state state, struct ibv_qp_attr *attr,
		  int *mask)
{
	*attr = (struct ibv_qp_attr){ .qp_state = state };
	return errno_if(rdma_init_qp_attr(conn->id, attr, mask));
}

static int move_to_init(struct rdmacm_engine *engine, const struct cm_conn *conn)
{
	/* The requests to a bare listener on a GID can be in any partition. */
	const bool is_known =
		engine->init_mask && !(engine->plan->bare && address_is_gid(&engine->setup.local));
	const int error =
		is_known ? 0 : ask_cm(conn, IBV_QPS_INIT, &engine->init_attr, &engine->init_mask);

	return error ? error : -ibv_modify_qp(conn->qp, &engine->init_attr, engine->init_mask);
}

static int create(struct rdmacm_engine *engine, struct cm_conn *conn)
{
	const uint32_t depth = (uint32_t)max_u64(engine->pipeline, 1);
	struct ibv_cq *cq = engine->cqs.cqs[conn->cq].cq;
	struct ibv_qp_init_attr attr = {
		.send_cq = cq,
		.recv_cq = cq,
		.srq = engine->srq,
		.cap = { .max_send_wr = depth + engine->nudges,
			 .max_recv_wr = engine->srq ? 0 : depth,
			 .max_send_sge = 1,
			 .max_recv_sge = !engine->srq },
		.qp_type = IBV_QPT_RC,
	};

	errno = 0;
	if (!engine->managed_qp)
		conn->qp = ibv_create_qp(engine->pd, &attr);
	else if (!rdma_create_qp(conn->id, engine->pd, &attr))
		conn->qp = conn->id->qp;
	return errno_if(!conn->qp);
}

/*
 * After a REJ has withdrawn the request, the CM gives no QP attributes, and creating the QP fails
 * with EINVAL. That is not a resource error, so hide it. The next call then fails, as it would if
 * the REJ had come a moment later.
 */
static int unless_withdrawn(const struct rdmacm_engine *engine, const struct cm_conn *conn,
			    int error)
{
	struct ibv_qp_attr attr;
	int mask;

	if (error != -EINVAL || engine->setup.role != ROLE_SERVER)
		return error;
	return ask_cm(conn, IBV_QPS_INIT, &attr, &mask) == -EINVAL ? 0 : error;
}

int qp_create(struct rdmacm_engine *engine, struct cm_conn *conn, struct engine_call *call)
{
	uint32_t cq;
	int error;

	if (engine->plan->no_qp)
		return 0;
	if (conn->id->verbs != engine->verbs)
		return -EXDEV;
	error = engine->srq_may_be_short && !engine->by_qpn ? messages_renew_srq(engine) : 0;
	if (!error)
		error = cq_pool_reserve(&engine->cqs, qp_cq_entries(engine), &cq);
	if (error)
		return error;
	conn->cq = cq % MOST_CQS;
	conn->attempt = call->attempt;
	conn->bad_key = call->bad_key;
	error = create(engine, conn);
	if (error) {
		cq_pool_release(&engine->cqs, conn->cq, qp_cq_entries(engine));
		return unless_withdrawn(engine, conn, error);
	}
	call->qpn = conn->qpn = conn->qp->qp_num;
	if (engine->srq)
		memory_check(tsearch(conn, &engine->by_qpn, cm_conn_compare_qpn));
	error = engine->managed_qp ? 0 : move_to_init(engine, conn);
	return error ? unless_withdrawn(engine, conn, error) : messages_post_receives(engine, conn);
}

void qp_read_back_timeout(struct rdmacm_engine *engine, const struct cm_conn *conn)
{
	struct end_facts *facts = engine->setup.facts;
	struct ibv_qp_init_attr unused;
	struct ibv_qp_attr attr;

	if (conn->qp && facts->qp_timeout == UNSET && engine->setup.device->has_cm_timers &&
	    !ibv_query_qp(conn->qp, &attr, IBV_QP_TIMEOUT, &unused))
		facts->qp_timeout = attr.timeout;
}

uint32_t qp_learn_timewait_ms(const struct rdmacm_engine *engine, const struct cm_conn *conn)
{
	struct ibv_qp_attr attr;
	int mask;

	if (!engine->setup.learns_timewait || engine->plan->ack_timeout != UNSET)
		return 0;
	if (ask_cm(conn, IBV_QPS_RTS, &attr, &mask) || !(mask & IBV_QP_TIMEOUT))
		return 0;
	return (uint32_t)(cm_kernel_ns(attr.timeout) / MS);
}

int qp_make_ready(struct rdmacm_engine *engine, const struct cm_conn *conn)
{
	const struct device_facts *device = engine->setup.device;

	if (!conn->qp || engine->managed_qp)
		return 0;
	for (enum ibv_qp_state state = IBV_QPS_RTR; state <= IBV_QPS_RTS; state++) {
		struct ibv_qp_attr attr;
		int mask, error = ask_cm(conn, state, &attr, &mask);

		/* A request may ask for more reads than this device has. */
		attr.max_dest_rd_atomic =
			(uint8_t)min_u64(attr.max_dest_rd_atomic, device->max_responder_resources);
		attr.max_rd_atomic =
			(uint8_t)min_u64(attr.max_rd_atomic, device->max_initiator_depth);
		if (!error)
			error = -ibv_modify_qp(conn->qp, &attr, mask);
		if (error)
			return error;
	}
	qp_read_back_timeout(engine, conn);
	return 0;
}

void qp_flush(const struct rdmacm_engine *engine, struct cm_conn *conn)
{
	struct ibv_qp_attr attr = { .qp_state = IBV_QPS_ERR };

	if (conn->qp && !conn->closed && !engine->managed_qp)
		ibv_modify_qp(conn->qp, &attr, IBV_QP_STATE);
	conn->closed = true;
}

int qp_destroy(struct rdmacm_engine *engine, struct cm_conn *conn)
{
	if (!conn->qp)
		return 0;
	if (engine->srq)
		tdelete(conn, &engine->by_qpn, cm_conn_compare_qpn);
	/* A destroyed QP loses the SRQ buffer that it was filling, and no completion names that. */
	if (engine->srq && conn->received < engine->plan->messages)
		engine->srq_may_be_short = true;
	cq_pool_release(&engine->cqs, conn->cq, qp_cq_entries(engine));
	if (!engine->managed_qp)
		return -ibv_destroy_qp(conn->qp);
	rdma_destroy_qp(conn->id);
	return 0;
}
