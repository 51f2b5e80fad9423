// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* The librdmacm calls behind the state machine's actions. */
#include "conn/private_data.h"
#include "engine/rdmacm/parts.h"

static int set_byte(struct rdma_cm_id *id, int option, uint64_t value)
{
	uint8_t byte = (uint8_t)value;

	return value == UNSET ? 0 : errno_if(rdma_set_option(id, RDMA_OPTION_ID, option, &byte, 1));
}

static int create_id(const struct fabric *fabric, struct conn *conn, struct link *link)
{
	int error = errno_if(rdma_create_id(fabric->channel, &link->id, conn, RDMA_PS_TCP));

	/* Both must come before the route, which takes its lifetime and service level from them. */
	if (!error)
		error = set_byte(link->id, RDMA_OPTION_ID_TOS, fabric->plan->tos);
	return error ? error :
		       set_byte(link->id, RDMA_OPTION_ID_ACK_TIMEOUT, fabric->plan->ack_timeout);
}

static int resolve_ms(const struct fabric *fabric)
{
	return (int)(fabric->plan->resolve_timeout_ns / MS);
}

static int resolve_addr(const struct fabric *fabric, const struct link *link)
{
	struct sockaddr_in6 local = fabric->setup.local, peer = fabric->setup.peer;

	/* Binding here, not before, lets ids that go to different listeners share a source port. */
	peer.sin6_port = htons(
		fabric->setup.ports[(size_t)(link - fabric->links) % fabric->setup.port_count]);
	return errno_if(rdma_resolve_addr(link->id, (struct sockaddr *)&local,
					  (struct sockaddr *)&peer, resolve_ms(fabric)));
}

static int resolve_route(struct fabric *fabric, const struct link *link)
{
	if (fabric->plan->packet_lifetime == UNSET)
		return errno_if(rdma_resolve_route(link->id, resolve_ms(fabric)));
	return errno_if(rdma_set_option(link->id, RDMA_OPTION_IB, RDMA_OPTION_IB_PATH,
					&fabric->path, sizeof(fabric->path)));
}

static struct rdma_conn_param parameters(const struct fabric *fabric, const struct conn *conn)
{
	const struct plan *plan = fabric->plan;
	const struct device_facts *device = fabric->setup.device;

	return (struct rdma_conn_param){
		.private_data = plan->private_data.length ? plan->private_data.bytes : NULL,
		.private_data_len = plan->private_data.length,
		.responder_resources = (uint8_t)min_u64(or_default(plan->responder_resources, 1),
							device->max_responder_resources),
		.initiator_depth = (uint8_t)min_u64(or_default(plan->initiator_depth, 1),
						    device->max_initiator_depth),
		.retry_count = (uint8_t)plan->retry_count,
		.rnr_retry_count = (uint8_t)plan->rnr_retry,
		.srq = plan->srq,
		.qp_num = conn->half.qpn,
	};
}

static int send_req(const struct fabric *fabric, const struct conn *conn, const struct link *link)
{
	const struct claim claim = { fabric->setup.token, conn->half.attempt, conn->half.slot };
	struct rdma_conn_param param = parameters(fabric, conn);
	uint8_t bytes[PRIVATE_DATA_SIZE];

	if (!fabric->plan->bare) {
		private_data_write(&claim, bytes);
		param.private_data = bytes;
		param.private_data_len = sizeof(bytes);
	}
	return errno_if(rdma_connect(link->id, &param));
}

static int send_rep(const struct fabric *fabric, const struct conn *conn, const struct link *link)
{
	struct rdma_conn_param param = parameters(fabric, conn);

	/* librdmacm then grants what the request asked for, within the device's limits. */
	param.responder_resources = RDMA_MAX_RESP_RES;
	param.initiator_depth = RDMA_MAX_INIT_DEPTH;
	return errno_if(rdma_accept(link->id, &param));
}

static int destroy(struct fabric *fabric, struct link *link)
{
	const int qp_error = qp_destroy(fabric, link);
	const int id_error = link->id ? errno_if(rdma_destroy_id(link->id)) : 0;

	*link = (struct link){ .generation = (uint8_t)(link->generation + 1) };
	return qp_error ? qp_error : id_error;
}

int fabric_perform(struct fabric *fabric, struct conn *conn, enum action action)
{
	const struct blob *reply = &fabric->plan->private_data;
	struct link *link = link_of(fabric, conn);
	int error = 0;

	errno = 0;
	switch (action) {
	case ACTION_CREATE_ID:
		return create_id(fabric, conn, link);
	case ACTION_RESOLVE_ADDR:
		return resolve_addr(fabric, link);
	case ACTION_RESOLVE_ROUTE:
		return resolve_route(fabric, link);
	case ACTION_CREATE_QP:
		/* An accepted id inherits nothing from its listener. */
		if (fabric->lane->role == ROLE_SERVER)
			error = set_byte(link->id, RDMA_OPTION_ID_ACK_TIMEOUT,
					 fabric->plan->ack_timeout);
		return error ? error : qp_create(fabric, conn);
	case ACTION_CONNECT:
		return send_req(fabric, conn, link);
	case ACTION_READY_QP:
		return qp_make_ready(fabric, conn);
	case ACTION_ACCEPT:
		return send_rep(fabric, conn, link);
	case ACTION_REJECT:
		return errno_if(
			rdma_reject(link->id, reply->length ? reply->bytes : NULL, reply->length));
	case ACTION_ESTABLISH:
		return errno_if(rdma_establish(link->id));
	case ACTION_NOTIFY:
		return errno_if(rdma_notify(link->id, IBV_EVENT_COMM_EST));
	case ACTION_SEND:
		return messages_post_sends(fabric, conn);
	case ACTION_RECEIVE:
		return messages_post_receives(fabric, conn);
	case ACTION_DISCONNECT:
		qp_flush(fabric, link);
		return errno_if(rdma_disconnect(link->id));
	case ACTION_DESTROY:
	case ACTION_COUNT:
		break;
	}
	return destroy(fabric, link);
}
