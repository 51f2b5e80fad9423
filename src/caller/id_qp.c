// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* A call scenario's QPs, and the messages that show that a connection works. */
#include <errno.h>
#include <rdma/rdma_cma.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "caller/state.h"
#include "os/system.h"

#define DEPTH 4
#define POLL_GAP_US 500

struct id_qp {
	struct ibv_qp *qp;
	struct ibv_cq *cq; /* NULL if rdma_create_ep() made the QP */
	struct ibv_srq *srq;
	struct ibv_pd *pd; /* of a QP that is not the library's */
	struct ibv_mr *mr;
	uint32_t sent, received, received_bytes;
	enum ibv_wc_status status;
	uint8_t out[sizeof(struct blob)], in[sizeof(struct ibv_grh) + sizeof(struct blob)];
};

static struct ibv_context *context_of(const struct live_id *id)
{
	struct ibv_context **devices, *found = NULL;

	if (id->library)
		return id->library->verbs;
	devices = rdma_get_devices(NULL);
	for (size_t i = 0; devices && devices[i]; i++)
		if (!strcmp(devices[i]->device->name, id->round->journal->setup.device.name))
			found = devices[i];
	if (devices)
		rdma_free_devices(devices);
	return found;
}

void id_qp_destroy(struct live_id *id)
{
	struct id_qp *qp = id->qp;

	if (!qp)
		return;
	/* The library moves its QP while it reads an event. */
	pthread_mutex_lock(&id->round->reading);
	id->qp = NULL;
	id->own_qpn = 0;
	if (qp->qp && !qp->pd)
		rdma_destroy_qp(id->library);
	pthread_mutex_unlock(&id->round->reading);
	if (qp->qp && qp->pd)
		ibv_destroy_qp(qp->qp);
	if (qp->srq)
		ibv_destroy_srq(qp->srq);
	if (qp->mr)
		ibv_dereg_mr(qp->mr);
	if (qp->cq)
		ibv_destroy_cq(qp->cq);
	if (qp->pd)
		ibv_dealloc_pd(qp->pd);
	free(qp);
}

static int make_qp(const struct active_call *active, struct ibv_pd *pd)
{
	struct live_id *id = active->id;
	struct id_qp *qp = id->qp;
	struct ibv_qp_init_attr_ex wanted = { .send_cq = qp->cq,
					      .recv_cq = qp->cq,
					      .srq = qp->srq,
					      .cap = { DEPTH, DEPTH, 1, 1, 0 },
					      .qp_type = id->history.is_datagram ? IBV_QPT_UD :
										   IBV_QPT_RC,
					      .sq_sig_all = true,
					      .comp_mask = IBV_QP_INIT_ATTR_PD,
					      .pd = pd };
	struct ibv_qp_init_attr plain;
	int failed;

	memcpy(&plain, &wanted, sizeof(plain));
	if (qp->pd) {
		qp->qp = ibv_create_qp(pd, &plain);
		id->own_qpn = qp->qp ? qp->qp->qp_num : 0;
		return qp->qp ? 0 : -errno;
	}
	pthread_mutex_lock(&id->round->reading);
	if (active->call->op == CALL_CREATE_QP_EX)
		failed = rdma_create_qp_ex(id->library, &wanted);
	else
		failed = rdma_create_qp(id->library, pd, &plain);
	pthread_mutex_unlock(&id->round->reading);
	qp->qp = failed ? NULL : id->library->qp;
	return failed ? -errno : 0;
}

static int make_parts(const struct active_call *active, struct ibv_context *context)
{
	struct ibv_srq_init_attr shared = { .attr = { DEPTH, 1, 0 } };
	const struct live_id *id = active->id;
	struct id_qp *qp = id->qp;
	struct ibv_pd *pd;

	if (!id->library || call_value(active->call, ARG_BY, QP_BY_LIBRARY) == QP_BY_VERBS)
		pd = qp->pd = ibv_alloc_pd(context);
	else
		pd = id->library->pd;
	if (!pd)
		return -ENOMEM;
	qp->cq = ibv_create_cq(context, 2 * DEPTH, NULL, NULL, 0);
	if (!qp->cq)
		return -errno;
	if (call_value(active->call, ARG_SRQ, 0) && !(qp->srq = ibv_create_srq(pd, &shared)))
		return -errno;
	return make_qp(active, pd);
}

static int create(const struct active_call *active)
{
	struct live_id *id = active->id;
	struct ibv_context *context = context_of(id);
	int error;

	if (id->qp)
		return -EEXIST;
	if (!context)
		return -ENODEV;
	id->qp = memory_new(1, sizeof(*id->qp));
	error = make_parts(active, context);
	if (error)
		id_qp_destroy(id);
	return error;
}

bool id_qp_is_librarys(const struct live_id *id)
{
	return id->qp && !id->qp->pd;
}

void id_qp_report_attributes(struct active_call *active, const struct ibv_qp_attr *attributes,
			     int mask)
{
	const struct {
		int bit;
		enum call_argument argument;
		uint32_t value;
	} rows[] = {
		{ IBV_QP_STATE, ARG_STATE, attributes->qp_state },
		{ IBV_QP_MAX_QP_RD_ATOMIC, ARG_MAX_RD_ATOMIC, attributes->max_rd_atomic },
		{ IBV_QP_MAX_DEST_RD_ATOMIC, ARG_MAX_DEST_RD_ATOMIC,
		  attributes->max_dest_rd_atomic },
		{ IBV_QP_RETRY_CNT, ARG_RETRY_COUNT, attributes->retry_cnt },
		{ IBV_QP_RNR_RETRY, ARG_RNR_RETRY, attributes->rnr_retry },
		{ IBV_QP_TIMEOUT, ARG_ACK_TIMEOUT, attributes->timeout },
		{ IBV_QP_MIN_RNR_TIMER, ARG_MIN_RNR_TIMER, attributes->min_rnr_timer },
		{ IBV_QP_ACCESS_FLAGS, ARG_ACCESS, attributes->qp_access_flags },
		{ IBV_QP_QKEY, ARG_QKEY, attributes->qkey },
		{ IBV_QP_AV, ARG_TRAFFIC_CLASS, attributes->ah_attr.grh.traffic_class },
		{ IBV_QP_AV, ARG_FLOW_LABEL, attributes->ah_attr.grh.flow_label },
		{ IBV_QP_AV, ARG_SL, attributes->ah_attr.sl },
	};

	for (size_t i = 0; i < COUNT_OF(rows); i++)
		if (mask & rows[i].bit)
			call_set(&active->seen, rows[i].argument, rows[i].value);
	if (mask & IBV_QP_DEST_QPN)
		operand_report_qpn(active->round, &active->seen, attributes->dest_qp_num);
}

static int modify(const struct active_call *active, const struct id_qp *qp)
{
	struct ibv_qp_attr attributes = { .qp_state = active->call->values.of[ARG_STATE] };
	int mask = IBV_QP_STATE;

	if (attributes.qp_state != IBV_QPS_ERR && attributes.qp_state != IBV_QPS_RESET &&
	    rdma_init_qp_attr(active->id->library, &attributes, &mask))
		return -errno;
	return -ibv_modify_qp(qp->qp, &attributes, mask);
}

static int query(struct active_call *active, const struct id_qp *qp)
{
	const int mask = IBV_QP_STATE | IBV_QP_MAX_QP_RD_ATOMIC | IBV_QP_MAX_DEST_RD_ATOMIC |
			 IBV_QP_RETRY_CNT | IBV_QP_RNR_RETRY | IBV_QP_TIMEOUT |
			 IBV_QP_MIN_RNR_TIMER | IBV_QP_ACCESS_FLAGS | IBV_QP_QKEY | IBV_QP_AV |
			 IBV_QP_DEST_QPN;
	struct ibv_qp_attr attributes = { 0 };
	struct ibv_qp_init_attr made;
	const int error = -ibv_query_qp(qp->qp, &attributes, mask, &made);

	id_qp_report_attributes(active, &attributes, mask);
	return error;
}

static int register_buffers(struct id_qp *qp)
{
	if (!qp->mr)
		qp->mr = ibv_reg_mr(qp->qp->pd, qp, sizeof(*qp), IBV_ACCESS_LOCAL_WRITE);
	return qp->mr ? 0 : -errno;
}

static int post_recv(struct id_qp *qp)
{
	struct ibv_sge buffer = { (uintptr_t)qp->in, sizeof(qp->in), qp->mr->lkey };
	struct ibv_recv_wr request = { .sg_list = &buffer, .num_sge = 1 }, *refused;

	if (qp->srq)
		return -ibv_post_srq_recv(qp->srq, &request, &refused);
	return -ibv_post_recv(qp->qp, &request, &refused);
}

static void poll_once(struct id_qp *qp, struct ibv_cq *cq)
{
	struct ibv_wc completion;

	if (ibv_poll_cq(cq, 1, &completion) != 1)
		return;
	if (completion.status != IBV_WC_SUCCESS) {
		qp->status = completion.status;
	} else if (completion.opcode & IBV_WC_RECV) {
		qp->received++;
		qp->received_bytes = completion.byte_len;
	} else {
		qp->sent++;
	}
}

static int await_completion(struct active_call *active, struct id_qp *qp, uint32_t *count)
{
	const struct journal *journal = active->round->journal;
	/* The supervisor would take a longer wait for a call that is stuck. */
	const uint64_t wait_ns = active->call->expectation == MAY_FAIL ?
					 10 * MS :
					 journal->start.patience_ms * MS / 2;
	const uint64_t deadline_ns = system_now_ns() + wait_ns;

	while (!*count && !qp->status) {
		if (system_now_ns() > deadline_ns || round_is_over(active->round))
			return -ETIMEDOUT;
		poll_once(qp, qp->qp->send_cq);
		poll_once(qp, qp->qp->recv_cq);
		if (!*count)
			usleep(POLL_GAP_US);
	}
	if (*count)
		--*count;
	else
		active->complaint =
			words_format("a completion with '%s'", ibv_wc_status_str(qp->status));
	return 0;
}

static int send_message(struct active_call *active, struct id_qp *qp)
{
	const struct blob *data = &active->call->values.data;
	struct live_id *id = active->id;
	struct ibv_sge buffer = { (uintptr_t)qp->out, data->length, qp->mr->lkey };
	struct ibv_send_wr request = { .sg_list = &buffer,
				       .num_sge = !!data->length,
				       .opcode = IBV_WR_SEND };
	struct ibv_send_wr *refused;
	int error;

	memcpy(qp->out, data->bytes, data->length);
	if (id->history.is_datagram) {
		pthread_mutex_lock(&id->round->lock);
		request.wr.ud.ah =
			id->destination ? ibv_create_ah(qp->qp->pd, id->destination) : NULL;
		request.wr.ud.remote_qpn = id->destination_qpn;
		request.wr.ud.remote_qkey = id->destination_qkey;
		pthread_mutex_unlock(&id->round->lock);
		if (!request.wr.ud.ah)
			return -EDESTADDRREQ;
	}
	error = -ibv_post_send(qp->qp, &request, &refused);
	if (!error)
		error = await_completion(active, qp, &qp->sent);
	if (id->history.is_datagram)
		ibv_destroy_ah(request.wr.ud.ah);
	return error;
}

static int receive(struct active_call *active, struct id_qp *qp)
{
	const size_t header = active->id->history.is_datagram ? sizeof(struct ibv_grh) : 0;
	const int error = await_completion(active, qp, &qp->received);

	call_set_data(&active->seen, qp->in + header,
		      qp->received_bytes - min_u64(qp->received_bytes, header));
	return error;
}

int id_qp_call(struct active_call *active)
{
	const enum call_op op = active->call->op;
	struct live_id *id = active->id;
	int error;

	if (!id->qp && id->library && id->library->qp) {
		id->qp = memory_new(1, sizeof(*id->qp));
		id->qp->qp = id->library->qp;
	}
	if (op == CALL_CREATE_QP || op == CALL_CREATE_QP_EX)
		return create(active);
	if (!id->qp)
		return -ENOENT;
	if (op == CALL_DESTROY_QP) {
		id_qp_destroy(id);
		return 0;
	}
	if (op == CALL_MODIFY_QP)
		return modify(active, id->qp);
	if (op == CALL_QUERY_QP)
		return query(active, id->qp);
	error = register_buffers(id->qp);
	if (error)
		return error;
	if (op == CALL_POST_RECV)
		return post_recv(id->qp);
	return op == CALL_SEND ? send_message(active, id->qp) : receive(active, id->qp);
}
