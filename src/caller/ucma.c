// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * A call scenario's calls as commands written to rdma_ucm. An id is then only a number, so calls
 * can race with its destruction, and can take arguments that librdmacm would refuse.
 */
#include <errno.h>
#include <rdma/rdma_user_cm.h>
#include <string.h>

#include "caller/state.h"
#include "caller/ucma_write.h"

#define REJ_VENDOR_OPTION_NOT_SUPPORTED 35
#define EVENT_COMM_EST 4
/* What CONFIG_INIT_STACK_ALL_PATTERN leaves in a variable that the kernel has not set. */
#define UNSET_PATTERN "\xfe\xfe\xfe\xfe"

static enum call_form form_of(const struct active_call *active)
{
	return call_value(active->call, ARG_FORM, FORM_USUAL);
}

static void check_response(struct call_round *round, const char *what, const void *response,
			   size_t size)
{
	if (memmem(response, size, UNSET_PATTERN, strlen(UNSET_PATTERN)))
		round_fail(round, CALLS_IMPOSSIBLE, 0, "%s holds uninitialised kernel memory",
			   what);
}

static int send_on(const struct active_call *active, const struct event_channel *channel,
		   const struct ucma_command *command)
{
	const int error = ucma_write(channel->fd, command, form_of(active));

	if (!error && command->response)
		check_response(
			active->round,
			words_format("the response to %s", call_kinds[active->call->op].name).text,
			command->response, command->response_size);
	return error;
}

static int send_command(const struct active_call *active, const struct ucma_command *command)
{
	return send_on(active, active->id->channel, command);
}

static uint16_t size_of(const struct active_call *active, const union padded_address *padded)
{
	const sa_family_t family = padded->storage.ss_family;
	const bool is_known = family == AF_INET || family == AF_INET6 || family == AF_IB;

	if (form_of(active) == FORM_BAD_SIZE)
		return sizeof(struct sockaddr_storage) + 1;
	return is_known ? (uint16_t)address_size(&padded->address) : 0;
}

static int create_id(const struct active_call *active)
{
	struct live_id *id = active->id;
	struct rdma_ucm_create_id command = { .uid = id->number,
					      .ps = id->ps,
					      .qp_type = (uint8_t)id->qp_type };
	struct rdma_ucm_create_id_resp response = { 0 };
	const int error = send_command(active, REQUEST(CREATE_ID, command, response));

	id->handle = response.id;
	return error;
}

static int destroy_id(const struct active_call *active)
{
	struct call_round *round = active->round;
	const struct live_id *id = active->id;
	struct rdma_ucm_destroy_id command = { .id = id->handle };
	struct rdma_ucm_destroy_id_resp response = { 0 };
	const int error = send_command(active, REQUEST(DESTROY_ID, command, response));

	if (error)
		return error;
	/* librdmacm waits for this many events to be acknowledged, so a wrong count hangs a program. */
	pthread_mutex_lock(&round->reading);
	pthread_mutex_lock(&round->lock);
	if (response.events_reported != id->events_read)
		round_note_impossible(round,
				      "the kernel's response to destroy_id counted %s events than "
				      "the program had read",
				      response.events_reported > id->events_read ? "more" :
										   "fewer");
	pthread_mutex_unlock(&round->lock);
	pthread_mutex_unlock(&round->reading);
	return 0;
}

static int bind_addr(struct active_call *active)
{
	struct rdma_ucm_bind_ip older = { .id = active->id->handle };
	struct rdma_ucm_bind command = { .id = active->id->handle };
	union padded_address address;

	if (!operand_local(active, &address))
		return NOT_MADE;
	older.addr = address.address.v6;
	command.addr_size = size_of(active, &address);
	memcpy(&command.addr, &address, sizeof(command.addr));
	return send_command(active, form_of(active) == FORM_IP ? COMMAND(BIND_IP, older) :
								 COMMAND(BIND, command));
}

static int resolve_addr(struct active_call *active)
{
	const uint32_t timeout_ms = operand_timeout_ms(active->call);
	struct rdma_ucm_resolve_ip older = { .id = active->id->handle, .timeout_ms = timeout_ms };
	struct rdma_ucm_resolve_addr command = { .id = older.id, .timeout_ms = timeout_ms };
	union padded_address source, destination;

	if (!operand_source(active, &source) || !operand_destination(active, &destination))
		return NOT_MADE;
	older.src_addr = source.address.v6;
	older.dst_addr = destination.address.v6;
	command.src_size = size_of(active, &source);
	command.dst_size = size_of(active, &destination);
	memcpy(&command.src_addr, &source, sizeof(command.src_addr));
	memcpy(&command.dst_addr, &destination, sizeof(command.dst_addr));
	return send_command(active, form_of(active) == FORM_IP ? COMMAND(RESOLVE_IP, older) :
								 COMMAND(RESOLVE_ADDR, command));
}

static int connect_or_accept(const struct active_call *active)
{
	const struct call *call = active->call;
	const struct live_id *id = active->id;
	const struct rdma_ucm_ece ece = { id->local_ece[0], id->local_ece[1] };
	struct rdma_ucm_conn_param parameters = {
		.qp_num = operand_qpn(active),
		.qkey = call_value(call, ARG_QKEY, 0),
		.srq = (uint8_t)call_value(call, ARG_SRQ, 0),
		.responder_resources = (uint8_t)call_value(call, ARG_RESPONDER_RESOURCES, 0),
		.initiator_depth = (uint8_t)call_value(call, ARG_INITIATOR_DEPTH, 0),
		.flow_control = (uint8_t)call_value(call, ARG_FLOW_CONTROL, 0),
		.retry_count = (uint8_t)call_value(call, ARG_RETRY_COUNT, 7),
		.rnr_retry_count = (uint8_t)call_value(call, ARG_RNR_RETRY, 7),
		/* An accept with no parameters sends the RTU. */
		.valid = call->op != CALL_ESTABLISH && form_of(active) != FORM_BAD_SIZE,
	};
	struct rdma_ucm_connect connect = { .id = id->handle, .ece = ece };
	struct rdma_ucm_accept accept = { .uid = id->number, .id = id->handle, .ece = ece };

	parameters.private_data_len = operand_data(call, parameters.private_data);
	connect.conn_param = accept.conn_param = parameters;
	return send_command(active, call->op == CALL_CONNECT ? COMMAND(CONNECT, connect) :
							       COMMAND(ACCEPT, accept));
}

static int reject(const struct active_call *active)
{
	const struct call *call = active->call;
	struct rdma_ucm_reject command = {
		.id = active->id->handle,
		.reason = (uint8_t)call_value(
			call, ARG_REASON,
			call->op == CALL_REJECT ? 0 : REJ_VENDOR_OPTION_NOT_SUPPORTED)
	};

	command.private_data_len = operand_data(call, command.private_data);
	return send_command(active, COMMAND(REJECT, command));
}

/* Finds the record of a join, or with @is_active false a free one. The round's lock is held. */
static struct id_join *find_join(const struct active_call *active, bool is_active)
{
	struct id_join *joins = active->id->joins;

	for (struct id_join *join = joins; join < joins + ID_MOST_JOINS; join++)
		if (join->is_active == is_active &&
		    (!is_active || (join->group == call_value(active->call, ARG_GROUP, 1) &&
				    join->family == operand_family(active))))
			return join;
	return NULL;
}

static void note_join(const struct active_call *active, uint32_t handle)
{
	struct id_join *record;

	pthread_mutex_lock(&active->round->lock);
	record = find_join(active, false);
	if (record)
		*record = (struct id_join){ call_value(active->call, ARG_GROUP, 1),
					    operand_family(active), handle, true };
	pthread_mutex_unlock(&active->round->lock);
}

static int join(const struct active_call *active)
{
	const struct live_id *id = active->id;
	struct rdma_ucm_join_ip_mcast older = { .uid = id->number, .id = id->handle };
	struct rdma_ucm_join_mcast command = { .uid = id->number, .id = id->handle };
	struct rdma_ucm_create_id_resp response = { 0 };
	union padded_address group;
	int error;

	operand_group(active, &group);
	older.addr = group.address.v6;
	command.addr_size = size_of(active, &group);
	command.join_flags = (uint16_t)call_value(active->call, ARG_FLAGS, 0);
	memcpy(&command.addr, &group, sizeof(command.addr));
	error = send_command(active, form_of(active) == FORM_IP ?
					     REQUEST(JOIN_IP_MCAST, older, response) :
					     REQUEST(JOIN_MCAST, command, response));
	if (!error)
		note_join(active, response.id);
	return error;
}

static int leave(const struct active_call *active)
{
	struct rdma_ucm_destroy_id command = { .id = UINT32_MAX };
	struct rdma_ucm_destroy_id_resp response = { 0 };
	struct id_join *record;
	int error;

	pthread_mutex_lock(&active->round->lock);
	record = find_join(active, true);
	if (record) {
		command.id = record->handle;
		record->is_active = false;
	}
	pthread_mutex_unlock(&active->round->lock);
	error = send_command(active, REQUEST(LEAVE_MCAST, command, response));
	/* The id was moved to another channel meanwhile, and is still a member. */
	if (record && error == -EINVAL)
		note_join(active, command.id);
	return error;
}

static int set_option(const struct active_call *active)
{
	const struct option_operand option = operand_option(active);
	struct rdma_ucm_set_option command = { (uintptr_t)option.value, active->id->handle,
					       (uint32_t)option.level, (uint32_t)option.name,
					       (uint32_t)option.length };

	return send_command(active, COMMAND(SET_OPTION, command));
}

static int migrate(const struct active_call *active)
{
	struct live_id *id = active->id;
	struct rdma_ucm_migrate_id command = { .id = id->handle };
	struct rdma_ucm_migrate_resp response = { 0 };
	int error;

	pthread_mutex_lock(&id->moving);
	command.fd = (uint32_t)id->channel->fd;
	error = send_on(active, active->channel, REQUEST(MIGRATE_ID, command, response));
	if (!error || (error == -EFAULT && form_of(active) == FORM_BAD_RESPONSE))
		id->channel = active->channel;
	pthread_mutex_unlock(&id->moving);
	return error;
}

static void report_vector(struct call_values *values, const struct ib_uverbs_ah_attr *vector)
{
	call_set(values, ARG_TRAFFIC_CLASS, vector->grh.traffic_class);
	call_set(values, ARG_FLOW_LABEL, vector->grh.flow_label);
	call_set(values, ARG_SL, vector->sl);
}

static int init_qp_attr(struct active_call *active)
{
	struct rdma_ucm_init_qp_attr command = { .id = active->id->handle,
						 .qp_state = active->call->values.of[ARG_STATE] };
	struct ib_uverbs_qp_attr response = { 0 };
	struct call_values *seen = &active->seen;
	const int error = send_command(active, REQUEST(INIT_QP_ATTR, command, response));

	call_set(seen, ARG_MAX_RD_ATOMIC, response.max_rd_atomic);
	call_set(seen, ARG_MAX_DEST_RD_ATOMIC, response.max_dest_rd_atomic);
	call_set(seen, ARG_RETRY_COUNT, response.retry_cnt);
	call_set(seen, ARG_RNR_RETRY, response.rnr_retry);
	call_set(seen, ARG_ACK_TIMEOUT, response.timeout);
	call_set(seen, ARG_MIN_RNR_TIMER, response.min_rnr_timer);
	call_set(seen, ARG_ACCESS, response.qp_access_flags);
	call_set(seen, ARG_QKEY, response.qkey);
	operand_report_qpn(active->round, seen, response.dest_qp_num);
	report_vector(seen, &response.ah_attr);
	return error;
}

static int query_path(struct active_call *active)
{
	struct rdma_ucm_query command = { .id = active->id->handle,
					  .option = RDMA_USER_CM_QUERY_PATH };
	struct {
		uint32_t count, reserved;
		struct ib_path_rec_data paths[2];
	} response = { 0 };
	const int error = send_command(active, REQUEST(QUERY, command, response));

	call_set(&active->seen, ARG_PATHS, response.count);
	if (error || !response.count)
		return error;
	pthread_mutex_lock(&active->round->lock);
	if (!active->id->history.aims_nowhere && !active->id->history.is_request)
		memcpy(active->round->paths[active->id->end][active->id->is_ipv6],
		       response.paths[0].path_rec, sizeof(response.paths[0].path_rec));
	pthread_mutex_unlock(&active->round->lock);
	return 0;
}

static int query(struct active_call *active)
{
	const enum call_query what = call_value(active->call, ARG_WHAT, QUERY_ADDR);
	struct rdma_ucm_query command = { .id = active->id->handle, .option = what };
	struct rdma_ucm_query_route_resp route = { 0 };
	struct rdma_ucm_query_addr_resp addresses = { 0 };
	union address address;
	int error;

	if (what == QUERY_PATH)
		return query_path(active);
	if (what == QUERY_ROUTE) {
		error = send_command(active, REQUEST(QUERY_ROUTE, command, route));
		call_set(&active->seen, ARG_PATHS, route.num_paths);
		return error;
	}
	error = send_command(active, REQUEST(QUERY, command, addresses));
	if (error || active->call->op == CALL_QUERY)
		return error;
	memcpy(&address,
	       active->call->op == CALL_GET_PEER_ADDR ? &addresses.dst_addr : &addresses.src_addr,
	       sizeof(address));
	return operand_check_address(active, &address);
}

/* The kernel has no command for ECE. It goes with connect and accept, and comes with events. */
static int exchange_ece(struct active_call *active)
{
	struct live_id *id = active->id;

	if (active->call->op == CALL_SET_LOCAL_ECE) {
		id->local_ece[0] = call_value(active->call, ARG_VENDOR_ID, 0);
		id->local_ece[1] = call_value(active->call, ARG_OPTIONS, 0);
	}
	call_set(&active->seen, ARG_VENDOR_ID, id->remote_ece[0]);
	call_set(&active->seen, ARG_OPTIONS, id->remote_ece[1]);
	return 0;
}

static int send_simple(const struct active_call *active)
{
	const struct call *call = active->call;
	const uint32_t handle = active->id->handle;
	struct rdma_ucm_resolve_route route = { handle, operand_timeout_ms(call) };
	struct rdma_ucm_listen listen = { handle, call_value(call, ARG_BACKLOG, 0) };
	struct rdma_ucm_notify notify = { handle, call_value(call, ARG_TYPE, EVENT_COMM_EST) };
	struct rdma_ucm_disconnect disconnect = { handle };

	if (call->op == CALL_RESOLVE_ROUTE)
		return send_command(active, COMMAND(RESOLVE_ROUTE, route));
	if (call->op == CALL_LISTEN)
		return send_command(active, COMMAND(LISTEN, listen));
	if (call->op == CALL_NOTIFY)
		return send_command(active, COMMAND(NOTIFY, notify));
	return send_command(active, COMMAND(DISCONNECT, disconnect));
}

int ucma_call(struct active_call *active)
{
	switch (active->call->op) {
	case CALL_CREATE_ID:
		return create_id(active);
	case CALL_DESTROY_ID:
		return destroy_id(active);
	case CALL_BIND_ADDR:
		return bind_addr(active);
	case CALL_RESOLVE_ADDR:
		return resolve_addr(active);
	case CALL_CONNECT:
	case CALL_ACCEPT:
	case CALL_ESTABLISH:
		return connect_or_accept(active);
	case CALL_REJECT:
	case CALL_REJECT_ECE:
		return reject(active);
	case CALL_JOIN_MULTICAST:
		return join(active);
	case CALL_LEAVE_MULTICAST:
		return leave(active);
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
	case CALL_QUERY:
		return query(active);
	default:
		return send_simple(active);
	}
}

uint16_t ucma_port(const struct live_id *id)
{
	struct rdma_ucm_query command = { .id = id->handle, .option = RDMA_USER_CM_QUERY_ADDR };
	struct rdma_ucm_query_addr_resp response = { 0 };
	union address address;

	ucma_write(id->channel->fd, REQUEST(QUERY, command, response), FORM_USUAL);
	memcpy(&address, &response.src_addr, sizeof(address));
	return address_port(&address);
}

static void take_values(struct heard_event *heard, const struct rdma_ucm_event_resp *event)
{
	const struct rdma_ucm_conn_param *conn = &event->param.conn;
	const struct rdma_ucm_ud_param *ud = &event->param.ud;
	struct call_values *values = &heard->values;

	call_set(values, ARG_STATUS, event->status);
	operand_report_qpn(heard->id->round, values, conn->qp_num);
	if (heard->id->history.is_datagram) {
		call_set_data(values, ud->private_data, ud->private_data_len);
		call_set(values, ARG_QKEY, ud->qkey);
		report_vector(values, &ud->ah_attr);
		check_response(heard->id->round, "an event", ud,
			       offsetof(struct rdma_ucm_ud_param, private_data));
		return;
	}
	call_set_data(values, conn->private_data, conn->private_data_len);
	call_set(values, ARG_RESPONDER_RESOURCES, conn->responder_resources);
	call_set(values, ARG_INITIATOR_DEPTH, conn->initiator_depth);
	call_set(values, ARG_RETRY_COUNT, conn->retry_count);
	call_set(values, ARG_RNR_RETRY, conn->rnr_retry_count);
	call_set(values, ARG_SRQ, conn->srq);
	call_set(values, ARG_FLOW_CONTROL, conn->flow_control);
}

static bool admits(const struct call_round *round, int fd, uint32_t handle)
{
	struct rdma_ucm_query command = { .id = handle };
	struct rdma_ucm_query_route_resp route = { 0 };

	if (!round->journal->setup.guards)
		return true;
	if (ucma_write(fd, REQUEST(QUERY_ROUTE, command, route), FORM_USUAL))
		return false;
	return !route.num_paths ||
	       record_admits(round, route.ib_route[0].dgid, be16toh(route.ib_route[0].dlid));
}

int ucma_read_event(struct call_round *round, struct event_channel *channel, enum call_form form)
{
	struct heard_event heard = { .destructions = round->destructions };
	struct rdma_ucm_get_event command = { 0 };
	struct rdma_ucm_event_resp event = { 0 };
	const int error = ucma_write(channel->fd, REQUEST(GET_EVENT, command, event), form);
	struct live_id *subject;
	bool is_request;

	if (error)
		return error;
	heard.type = (enum call_event)min_u64(event.event, ON_UNKNOWN);
	is_request = heard.type == ON_CONNECT_REQUEST && admits(round, channel->fd, event.id);
	pthread_mutex_lock(&round->lock);
	if (event.uid && event.uid <= round->ids.count)
		heard.id = round->ids.items[event.uid - 1];
	else
		round_note_impossible(round, "%s came for an id that was never made",
				      call_event_name(heard.type));
	if (heard.id && is_request)
		heard.request = round_add_request(heard.id);
	if (heard.request) {
		heard.request->handle = event.id;
		heard.request->channel = channel;
	}
	subject = heard.type == ON_CONNECT_RESPONSE ? heard.id : heard.request;
	if (subject)
		memcpy(subject->remote_ece, &event.ece, sizeof(subject->remote_ece));
	pthread_mutex_unlock(&round->lock);
	if (!heard.id)
		return 0;
	take_values(&heard, &event);
	record_event(round, &heard);
	return 0;
}
