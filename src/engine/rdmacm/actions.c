// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* The librdmacm calls behind the state machine's actions. */
#include "engine/rdmacm/parts.h"

static int create_id(const struct rdmacm_engine *engine, struct cm_conn *conn)
{
	int error = errno_if(rdma_create_id(engine->channel, &conn->id, conn, RDMA_PS_TCP));

	/*
	 * Set the TOS and the ACK timeout before resolving the route, which takes its lifetime and
	 * service level from them.
	 */
	if (!error)
		error = path_set_option(conn->id, RDMA_OPTION_ID_TOS, engine->plan->tos);
	if (!error)
		error = path_set_option(conn->id, RDMA_OPTION_ID_ACK_TIMEOUT,
					engine->plan->ack_timeout);
	return error;
}

static int resolve_ms(const struct rdmacm_engine *engine)
{
	return (int)(engine->plan->resolve_timeout_ns / MS);
}

static int resolve_addr(const struct rdmacm_engine *engine, const struct cm_conn *conn)
{
	union address local = engine->setup.local, peer = engine->setup.peer;

	/* Binding here, not before, lets ids that go to different listeners share a source port. */
	address_set_port(&peer,
			 engine->setup.ports[slot_of(engine, conn) % engine->setup.port_count]);
	return errno_if(rdma_resolve_addr(conn->id, &local.any, &peer.any, resolve_ms(engine)));
}

static int resolve_route(struct rdmacm_engine *engine, const struct cm_conn *conn)
{
	if (engine->plan->packet_lifetime == UNSET)
		return errno_if(rdma_resolve_route(conn->id, resolve_ms(engine)));
	return path_set(engine, conn->id);
}

static struct rdma_conn_param parameters(const struct rdmacm_engine *engine,
					 const struct engine_call *call)
{
	const struct plan *plan = engine->plan;
	const struct device_facts *device = engine->setup.device;

	return (struct rdma_conn_param){
		.private_data = call->data,
		.private_data_len = call->data_length,
		.responder_resources = (uint8_t)min_u64(or_default(plan->responder_resources, 1),
							device->max_responder_resources),
		.initiator_depth = (uint8_t)min_u64(or_default(plan->initiator_depth, 1),
						    device->max_initiator_depth),
		.retry_count = (uint8_t)plan->retry_count,
		.rnr_retry_count = (uint8_t)plan->rnr_retry,
		.srq = plan->srq,
		.qp_num = call->qpn,
	};
}

static int destroy(struct rdmacm_engine *engine, struct cm_conn *conn)
{
	const int qp_error = qp_destroy(engine, conn);
	const int id_error = conn->id ? errno_if(rdma_destroy_id(conn->id)) : 0;

	*conn = (struct cm_conn){ .generation = (uint8_t)(conn->generation + 1) };
	return qp_error ? qp_error : id_error;
}

static int renew_id(struct rdmacm_engine *engine, struct cm_conn *conn, struct engine_call *call)
{
	struct rdma_cm_id *id;
	int error = path_resolve(engine, ntohs(rdma_get_dst_port(conn->id)), &id);

	if (error)
		return error;
	error = destroy(engine, conn);
	conn->id = id;
	id->context = conn;
	if (!error)
		error = errno_if(rdma_migrate_id(id, engine->channel));
	return error ? error : qp_create(engine, conn, call);
}

static int send_req(struct rdmacm_engine *engine, struct cm_conn *conn, struct engine_call *call)
{
	for (int tries = 1;; tries++) {
		struct rdma_conn_param param = parameters(engine, call);
		struct padded_data padded;
		int error;

		if (address_is_gid(&engine->setup.local) && !engine->plan->bare)
			ip_header_add(&param, 0, &padded);
		error = errno_if(rdma_connect(conn->id, &param));
		/*
		 * On iWARP, rdma_cm may have chosen a source port that TCP is using or has in
		 * TIME-WAIT. Then try again with a new id.
		 */
		if (!engine->iwarp || (error != -EADDRINUSE && error != -EADDRNOTAVAIL) ||
		    tries == PORT_TRIES)
			return error;
		error = renew_id(engine, conn, call);
		if (error)
			return error;
	}
}

static int send_rep(const struct rdmacm_engine *engine, const struct cm_conn *conn,
		    const struct engine_call *call)
{
	struct rdma_conn_param param = parameters(engine, call);

	/* librdmacm then grants what the request asked for, within the device's limits. */
	param.responder_resources = RDMA_MAX_RESP_RES;
	param.initiator_depth = RDMA_MAX_INIT_DEPTH;
	return errno_if(rdma_accept(conn->id, &param));
}

static int disconnect(const struct rdmacm_engine *engine, struct cm_conn *conn)
{
	int error;

	qp_flush(engine, conn);
	error = errno_if(rdma_disconnect(conn->id));
	/* cxgb4 refuses to close a QP that the peer is closing. DISCONNECTED still comes. */
	return engine->iwarp && error == -EINVAL ? 0 : error;
}

int actions_perform(void *state, struct engine_call *call)
{
	struct rdmacm_engine *engine = state;
	struct cm_conn *conn = &engine->conns[call->slot];
	int error = 0;

	errno = 0;
	switch (call->action) {
	case ACTION_CREATE_ID:
		return create_id(engine, conn);
	case ACTION_RESOLVE_ADDR:
		return resolve_addr(engine, conn);
	case ACTION_RESOLVE_ROUTE:
		return resolve_route(engine, conn);
	case ACTION_CREATE_QP:
		/* An accepted id inherits nothing from its listener. */
		if (engine->setup.role == ROLE_SERVER)
			error = path_set_option(conn->id, RDMA_OPTION_ID_ACK_TIMEOUT,
						engine->plan->ack_timeout);
		return error ? error : qp_create(engine, conn, call);
	case ACTION_CONNECT:
		return send_req(engine, conn, call);
	case ACTION_READY_QP:
		call->timewait_ms = qp_learn_timewait_ms(engine, conn);
		call->qp_attrs = qp_sample(engine, conn->id, call->attempt);
		return qp_make_ready(engine, conn);
	case ACTION_ACCEPT:
		return send_rep(engine, conn, call);
	case ACTION_REJECT:
		return errno_if(rdma_reject(conn->id, call->data, call->data_length));
	case ACTION_ESTABLISH:
		return errno_if(rdma_establish(conn->id));
	case ACTION_NOTIFY:
		return errno_if(rdma_notify(conn->id, IBV_EVENT_COMM_EST));
	case ACTION_SEND:
		if (!call->send_from)
			siw_await_answer(engine, conn);
		return messages_post_sends(engine, conn, call->send_from, call->send_to);
	case ACTION_RECEIVE:
		return messages_post_receives(engine, conn);
	case ACTION_DISCONNECT:
		return disconnect(engine, conn);
	case ACTION_DESTROY:
	case ACTION_COUNT:
		break;
	}
	return destroy(engine, conn);
}
