// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* A call scenario's calls through librdmacm. */
#include <errno.h>
#include <fcntl.h>
#include <rdma/rdma_cma.h>
#include <stdlib.h>
#include <string.h>

#include "caller/state.h"

static int result_of(int failed)
{
	return failed ? -errno : 0;
}

static void note_made(struct live_id *id, struct rdma_cm_id *made)
{
	id->library = made;
	id->qp_type = (int)made->qp_type;
	made->context = id;
}

static int create_id(struct live_id *id)
{
	const struct event_channel *channel = id->channel;
	struct rdma_cm_id *made;

	if (rdma_create_id(channel ? channel->library : NULL, &made, id, id->ps))
		return -errno;
	note_made(id, made);
	return 0;
}

static int create_ep(struct active_call *active)
{
	const bool is_active = call_has(&active->call->values, ARG_TO);
	struct live_id *id = active->id;
	struct ibv_qp_init_attr qp = { .cap = { 4, 4, 1, 1, 0 }, .sq_sig_all = true };
	struct rdma_addrinfo hints = { .ai_flags = RAI_NUMERICHOST | (is_active ? 0 : RAI_PASSIVE),
				       .ai_qp_type =
					       id->history.is_datagram ? IBV_QPT_UD : IBV_QPT_RC,
				       .ai_port_space = id->ps };
	struct rdma_addrinfo *found;
	union padded_address address;
	struct rdma_cm_id *made;
	int error;

	if (!(is_active ? operand_destination : operand_local)(active, &address))
		return NOT_MADE;
	if (address_is_gid(&address.address)) {
		hints.ai_flags |= RAI_FAMILY;
		hints.ai_family = AF_IB;
	}
	if (rdma_getaddrinfo(address_text(&address.address, true).text,
			     words_format("%u", address_port(&address.address)).text, &hints,
			     &found))
		return -EADDRNOTAVAIL;
	error = result_of(rdma_create_ep(&made, found, NULL, &qp));
	rdma_freeaddrinfo(found);
	if (!error)
		note_made(id, made);
	return error;
}

static bool admits(const struct call_round *round, const struct rdma_cm_id *request)
{
	const struct ibv_sa_path_rec *path = request->route.path_rec;

	/* A datagram's answer and iWARP's go to the sender, so those requests have no path. */
	return !request->route.num_paths || record_admits(round, &path->dgid, be16toh(path->dlid));
}

static struct live_id *add_request(const struct live_id *listener, struct rdma_cm_id *made)
{
	struct call_round *round = listener->round;
	struct live_id *request = NULL;

	pthread_mutex_lock(&round->lock);
	if (admits(round, made))
		request = round_add_request(listener);
	if (request) {
		request->channel = listener->channel;
		note_made(request, made);
	}
	pthread_mutex_unlock(&round->lock);
	return request;
}

static int get_request(struct active_call *active)
{
	struct rdma_cm_id *made;

	if (rdma_get_request(active->id->library, &made))
		return -errno;
	/* The listener cannot be destroyed until the request's event has been acknowledged. */
	rdma_ack_cm_event(made->event);
	made->event = NULL;
	active->request = add_request(active->id, made);
	if (active->request)
		return 0;
	rdma_destroy_ep(made);
	return -ECONNABORTED;
}

static int destroy(struct active_call *active)
{
	struct live_id *id = active->id;

	if (active->call->op == CALL_DESTROY_EP && !id->qp) {
		rdma_destroy_ep(id->library);
		return 0;
	}
	/* The library frees its protection domain with the last id, so the QP must go first. */
	if (id_qp_is_librarys(id))
		id_qp_destroy(id);
	if (id->library->qp)
		rdma_destroy_qp(id->library);
	return result_of(rdma_destroy_id(id->library));
}

static int resolve_addr(struct active_call *active)
{
	union padded_address source, destination;

	if (!operand_source(active, &source) || !operand_destination(active, &destination))
		return NOT_MADE;
	return result_of(rdma_resolve_addr(
		active->id->library, source.storage.ss_family ? &source.address.any : NULL,
		&destination.address.any, (int)operand_timeout_ms(active->call)));
}

static int connect_or_accept(const struct active_call *active)
{
	const struct call *call = active->call;
	uint8_t data[UINT8_MAX + 1];
	struct rdma_conn_param parameters = {
		.private_data = data,
		.private_data_len = operand_data(call, data),
		.responder_resources = (uint8_t)call_value(call, ARG_RESPONDER_RESOURCES, 0),
		.initiator_depth = (uint8_t)call_value(call, ARG_INITIATOR_DEPTH, 0),
		.flow_control = (uint8_t)call_value(call, ARG_FLOW_CONTROL, 0),
		.retry_count = (uint8_t)call_value(call, ARG_RETRY_COUNT, 7),
		.rnr_retry_count = (uint8_t)call_value(call, ARG_RNR_RETRY, 7),
		.srq = (uint8_t)call_value(call, ARG_SRQ, 0),
		.qp_num = operand_qpn(active),
	};

	return result_of((call->op == CALL_CONNECT ? rdma_connect : rdma_accept)(
		active->id->library, &parameters));
}

static int reject(const struct active_call *active)
{
	uint8_t data[UINT8_MAX + 1];
	const uint8_t length = operand_data(active->call, data);

	return result_of((active->call->op == CALL_REJECT ? rdma_reject : rdma_reject_ece)(
		active->id->library, data, length));
}

static int change_membership(const struct active_call *active)
{
	const struct call *call = active->call;
	struct rdma_cm_id *id = active->id->library;
	union padded_address group;
	struct rdma_cm_join_mc_attr_ex how = { RDMA_CM_JOIN_MC_ATTR_ADDRESS |
						       RDMA_CM_JOIN_MC_ATTR_JOIN_FLAGS,
					       call_value(call, ARG_FLAGS, 0), &group.address.any };

	operand_group(active, &group);
	if (call->op == CALL_LEAVE_MULTICAST)
		return result_of(rdma_leave_multicast(id, how.addr));
	if (call_has(&call->values, ARG_FLAGS))
		return result_of(rdma_join_multicast_ex(id, &how, NULL));
	return result_of(rdma_join_multicast(id, how.addr, NULL));
}

/*
 * Soft-RoCE loses a QP that is attached to a group while the group's last QP is being detached. The
 * library attaches as it reads the join's event, which a synchronous id does in the join itself.
 */
static int join_or_leave(const struct active_call *active)
{
	const struct live_id *id = active->id;
	const bool takes_turns = active->call->expectation == MAY_FAIL && id->library->qp &&
				 (active->call->op == CALL_LEAVE_MULTICAST || !id->channel);
	int error;

	if (!takes_turns)
		return change_membership(active);
	pthread_mutex_lock(&active->round->reading);
	error = change_membership(active);
	pthread_mutex_unlock(&active->round->reading);
	return error;
}

static int set_option(const struct active_call *active)
{
	struct option_operand option = operand_option(active);

	return result_of(rdma_set_option(active->id->library, option.level, option.name,
					 option.value, option.length));
}

static int init_qp_attr(struct active_call *active)
{
	struct ibv_qp_attr attributes = { .qp_state = active->call->values.of[ARG_STATE] };
	int mask;

	if (rdma_init_qp_attr(active->id->library, &attributes, &mask))
		return -errno;
	id_qp_report_attributes(active, &attributes, mask);
	return 0;
}

static int exchange_ece(struct active_call *active)
{
	const struct call *call = active->call;
	struct ibv_ece ece = { call_value(call, ARG_VENDOR_ID, 0), call_value(call, ARG_OPTIONS, 0),
			       0 };

	if (call->op == CALL_SET_LOCAL_ECE)
		return result_of(rdma_set_local_ece(active->id->library, &ece));
	if (rdma_get_remote_ece(active->id->library, &ece))
		return -errno;
	call_set(&active->seen, ARG_VENDOR_ID, ece.vendor_id);
	call_set(&active->seen, ARG_OPTIONS, ece.options);
	return 0;
}

static int get_address(struct active_call *active)
{
	struct rdma_cm_id *id = active->id->library;
	const bool is_peer = active->call->op == CALL_GET_PEER_ADDR;
	union address address;

	memcpy(&address, is_peer ? rdma_get_peer_addr(id) : rdma_get_local_addr(id),
	       sizeof(address));
	if (address.any.sa_family && !address_is_gid(&address))
		address_set_port(&address,
				 be16toh(is_peer ? rdma_get_dst_port(id) : rdma_get_src_port(id)));
	return operand_check_address(active, &address);
}

static int get_devices(void)
{
	struct ibv_context **devices = rdma_get_devices(NULL);

	if (!devices)
		return -ENODEV;
	rdma_free_devices(devices);
	return 0;
}

static int migrate(const struct active_call *active)
{
	const struct event_channel *to = active->channel;
	const int error = result_of(rdma_migrate_id(active->id->library, to ? to->library : NULL));

	if (!error)
		active->id->channel = active->channel;
	return error;
}

/* These calls follow the id's device inside the library, before the kernel can refuse them. */
static bool needs_device(enum call_op op)
{
	return op == CALL_RESOLVE_ROUTE || op == CALL_CONNECT || op == CALL_ACCEPT ||
	       op == CALL_DISCONNECT;
}

static int call_on_id(struct active_call *active, struct rdma_cm_id *id)
{
	const struct call *call = active->call;
	union padded_address address;

	switch (call->op) {
	case CALL_DESTROY_ID:
	case CALL_DESTROY_EP:
		return destroy(active);
	case CALL_BIND_ADDR:
		return operand_local(active, &address) ?
			       result_of(rdma_bind_addr(id, &address.address.any)) :
			       NOT_MADE;
	case CALL_RESOLVE_ADDR:
		return resolve_addr(active);
	case CALL_RESOLVE_ROUTE:
		return result_of(rdma_resolve_route(id, (int)operand_timeout_ms(call)));
	case CALL_LISTEN:
		return result_of(rdma_listen(id, (int)call_value(call, ARG_BACKLOG, 0)));
	case CALL_GET_REQUEST:
		return get_request(active);
	case CALL_CONNECT:
	case CALL_ACCEPT:
		return connect_or_accept(active);
	case CALL_REJECT:
	case CALL_REJECT_ECE:
		return reject(active);
	case CALL_ESTABLISH:
		return result_of(rdma_establish(id));
	case CALL_NOTIFY:
		return result_of(rdma_notify(id, call_value(call, ARG_TYPE, IBV_EVENT_COMM_EST)));
	case CALL_DISCONNECT:
		return result_of(rdma_disconnect(id));
	case CALL_JOIN_MULTICAST:
	case CALL_LEAVE_MULTICAST:
		return join_or_leave(active);
	case CALL_SET_OPTION:
		return set_option(active);
	case CALL_MIGRATE_ID:
		return migrate(active);
	case CALL_INIT_QP_ATTR:
		return init_qp_attr(active);
	case CALL_SET_LOCAL_ECE:
	case CALL_GET_REMOTE_ECE:
		return exchange_ece(active);
	case CALL_GET_LOCAL_ADDR:
	case CALL_GET_PEER_ADDR:
		return get_address(active);
	default:
		return get_devices();
	}
}

int library_call(struct active_call *active)
{
	const struct call *call = active->call;
	struct live_id *id = active->id;

	if (call->op == CALL_CREATE_ID)
		return create_id(id);
	if (call->op == CALL_CREATE_EP)
		return create_ep(active);
	if (needs_device(call->op) && !id->library->verbs)
		return -ENODEV;
	/* A synchronous call waits for its event, which "maybe" has no time for. */
	if (!id->channel)
		fcntl(id->library->channel->fd, F_SETFL,
		      call->expectation == MAY_FAIL ? O_NONBLOCK : 0);
	return call_on_id(active, id->library);
}

uint16_t library_port(const struct live_id *id)
{
	return be16toh(rdma_get_src_port(id->library));
}

static void take_datagram_event(struct heard_event *heard, const struct rdma_cm_event *event)
{
	const struct rdma_ud_param *ud = &event->param.ud;
	struct live_id *id = heard->id;

	if (heard->type != ON_MULTICAST_JOIN && heard->type != ON_MULTICAST_ERROR)
		call_set_data(&heard->values, ud->private_data, ud->private_data_len);
	if (heard->type != ON_ESTABLISHED && heard->type != ON_MULTICAST_JOIN)
		return;
	operand_report_qpn(id->round, &heard->values, ud->qp_num);
	call_set(&heard->values, ARG_QKEY, ud->qkey);
	call_set(&heard->values, ARG_TRAFFIC_CLASS, ud->ah_attr.grh.traffic_class);
	call_set(&heard->values, ARG_FLOW_LABEL, ud->ah_attr.grh.flow_label);
	call_set(&heard->values, ARG_SL, ud->ah_attr.sl);
	pthread_mutex_lock(&id->round->lock);
	id->destination = memory_resize(id->destination, 1, sizeof(*id->destination));
	*id->destination = ud->ah_attr;
	id->destination_qpn = ud->qp_num;
	id->destination_qkey = ud->qkey;
	pthread_mutex_unlock(&id->round->lock);
}

static void take_connection_event(struct heard_event *heard, const struct rdma_conn_param *conn)
{
	call_set_data(&heard->values, conn->private_data, conn->private_data_len);
	call_set(&heard->values, ARG_RESPONDER_RESOURCES, conn->responder_resources);
	call_set(&heard->values, ARG_INITIATOR_DEPTH, conn->initiator_depth);
	call_set(&heard->values, ARG_RETRY_COUNT, conn->retry_count);
	call_set(&heard->values, ARG_RNR_RETRY, conn->rnr_retry_count);
	call_set(&heard->values, ARG_SRQ, conn->srq);
	call_set(&heard->values, ARG_FLOW_CONTROL, conn->flow_control);
	operand_report_qpn(heard->id->round, &heard->values, conn->qp_num);
}

int library_read_event(struct call_round *round, struct event_channel *channel)
{
	struct heard_event heard = { .destructions = round->destructions };
	struct rdma_cm_id *refused = NULL;
	struct rdma_cm_event *event;

	if (rdma_get_cm_event(channel->library, &event))
		return -errno;
	heard.type = (enum call_event)min_u64(event->event, ON_UNKNOWN);
	heard.id = (heard.type == ON_CONNECT_REQUEST ? event->listen_id : event->id)->context;
	call_set(&heard.values, ARG_STATUS, (uint32_t)event->status);
	if (heard.id->history.is_datagram)
		take_datagram_event(&heard, event);
	else
		take_connection_event(&heard, &event->param.conn);
	if (heard.type == ON_CONNECT_REQUEST) {
		heard.request = add_request(heard.id, event->id);
		refused = heard.request ? NULL : event->id;
	}
	/* A statement that is woken by the event may destroy the id, which waits for this. */
	rdma_ack_cm_event(event);
	if (refused)
		rdma_destroy_id(refused);
	else
		record_event(round, &heard);
	return 0;
}
