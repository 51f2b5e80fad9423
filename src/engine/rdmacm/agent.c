// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "engine/rdmacm/agent.h"

#include <arpa/inet.h>
#include <fcntl.h>
#include <poll.h>
#include <string.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "engine/rdmacm/datagram.h"
#include "engine/rdmacm/parts.h"
#include "os/ib_ports.h"
#include "os/system.h"

#define LISTENER AGENT_MAX_IDS
#define IDS_PER_RUN (AGENT_MAX_IDS + 1)
#define BACKLOG 16
#define MOST_FAILED_LOOKUPS 2
#define NOTIFY_PATIENCE (5 * SECOND)

/* Each rdma_cm id has a pointer to its own element of @ids as its context. */
struct agent {
	struct agent_setup setup;
	struct rdma_event_channel *channel;
	int channel_error;
	unsigned int failed_lookups; /* lookups in a row that timed out */
	struct rdma_cm_id *ids[AGENT_MAX_RUNS * IDS_PER_RUN];
	/* REQ_SENT or REP_SENT while the id's REQ or REP is being resent, and otherwise NO_ID. */
	enum cm_state unanswered[AGENT_MAX_RUNS * IDS_PER_RUN];
};

static struct rdma_cm_id **id_at(struct agent *agent, uint64_t run, uint64_t id)
{
	return &agent->ids[run * IDS_PER_RUN + id];
}

static enum cm_state *unanswered_at(struct agent *agent, uint64_t run, uint64_t id)
{
	return &agent->unanswered[run * IDS_PER_RUN + id];
}

static bool leads_to_client(const struct agent *agent, const struct rdma_cm_id *id,
			    const char *what)
{
	const struct link_peer named = path_peer(id, path_lid_mask(id));
	char text[INET6_ADDRSTRLEN + sizeof(" at LID 65535")];

	if (link_same_gid_and_lid(&named, &agent->setup.peer_port))
		return true;
	inet_ntop(AF_INET6, named.gid, text, sizeof(text));
	if (named.lid)
		text_append(text, sizeof(text), " at LID %u", named.lid);
	agent->setup.refused(agent->setup.context,
			     words_format("%s %s, not the client's address", what, text).text);
	return false;
}

/*
 * A SIDR_REQ has no path, and the kernel answers its sender whatever the program does. So only its
 * header can show that it is another host's, and only if both ends have IP addresses.
 */
static bool is_from_client(const struct agent *agent, struct rdma_cm_id *id)
{
	const struct agent_setup *setup = &agent->setup;
	uint8_t named[CM_GID_BYTES], client[CM_GID_BYTES];
	union address source = { .any.sa_family = AF_UNSPEC };

	if (!is_datagram_id(id))
		return leads_to_client(agent, id, "a request from");
	if (address_is_gid(&setup->local) || address_is_gid(&setup->peer))
		return true;
	memcpy(&source, rdma_get_peer_addr(id), sizeof(source));
	address_to_gid(&source, named);
	address_to_gid(&setup->peer, client);
	if (memcmp(named, client, sizeof(client)) == 0)
		return true;
	setup->refused(setup->context, words_format("a request from %s, not the client's address",
						    address_text(&source, false).text)
					       .text);
	return false;
}

static void keep(struct agent *agent, struct agent_reply *reply, struct rdma_cm_id *id)
{
	id->context = id_at(agent, reply->run, reply->id);
	*id_at(agent, reply->run, reply->id) = id;
	*unanswered_at(agent, reply->run, reply->id) = CM_STATE_NO_ID;
	reply->qpn = agent->setup.qpn_base + reply->run * AGENT_MAX_IDS + reply->id;
}

static bool find_room(struct agent *agent, struct agent_reply *reply)
{
	for (reply->id = 0; reply->id < AGENT_MAX_IDS; reply->id++)
		if (!*id_at(agent, reply->run, reply->id))
			return true;
	reply->id = 0;
	return false;
}

static int destroy(struct rdma_cm_id **at)
{
	struct rdma_cm_id *id = *at;

	*at = NULL;
	return id ? errno_if(rdma_destroy_id(id)) : 0;
}

static bool refuses_bad_lap(const struct agent *agent, const struct agent_request *call)
{
	struct utsname host;

	if (agent->setup.allow_hang || !or_default(call->parameters.of[PARAMETER_BAD_LAP], 0) ||
	    (!uname(&host) && strverscmp(host.release, AGENT_BAD_LAP_SAFE_SINCE) >= 0))
		return false;
	agent->setup.refused(agent->setup.context,
			     "on this kernel a LAP with a bad path needs --allow-hang");
	return true;
}

static int bind_listener(struct agent *agent, const struct agent_request *call,
			 struct agent_reply *reply)
{
	const uint64_t port_space = agent_request_port_space(call);
	union address local = agent->setup.local;
	struct rdma_cm_id *id;
	int error;

	reply->id = LISTENER;
	if (*id_at(agent, reply->run, LISTENER))
		return -EINVAL;
	if (refuses_bad_lap(agent, call))
		return -EPERM;
	error = port_space == CM_PORT_SPACE_TCP ?
			errno_if(rdma_create_id(agent->channel, &id, NULL, RDMA_PS_TCP)) :
			datagram_bind(local, port_space, &id);
	if (error)
		return error;
	keep(agent, reply, id);
	if (is_datagram_id(id) ? rdma_migrate_id(id, agent->channel) :
				 rdma_bind_addr(id, &local.any))
		return -errno;
	reply->port = ntohs(rdma_get_src_port(id));
	return 0;
}

static struct rdma_conn_param conn_param(const struct agent *agent,
					 const struct agent_request *call, uint64_t id)
{
	const struct parameters *given = &call->parameters;

	return (struct rdma_conn_param){
		.private_data = given->data.length ? given->data.bytes : NULL,
		.private_data_len = given->data.length,
		.responder_resources =
			(uint8_t)or_default(given->of[PARAMETER_RESPONDER_RESOURCES], 0),
		.initiator_depth = (uint8_t)or_default(given->of[PARAMETER_INITIATOR_DEPTH], 0),
		.retry_count = (uint8_t)or_default(given->of[PARAMETER_RETRY_COUNT], 0),
		.rnr_retry_count = (uint8_t)or_default(given->of[PARAMETER_RNR_RETRY], 0),
		.srq = (uint8_t)or_default(given->of[PARAMETER_SRQ], 0),
		.flow_control = (uint8_t)or_default(given->of[PARAMETER_FLOW_CONTROL], 0),
		.qp_num = (uint32_t)(agent->setup.qpn_base + call->run * AGENT_MAX_IDS + id),
	};
}

/*
 * Makes an id with no channel, whose lookups therefore block. The caller destroys @id, even on
 * failure.
 */
static int resolve(const struct agent *agent, const struct agent_request *call, union address local,
		   union address peer, bool with_route, struct rdma_cm_id **id)
{
	const uint64_t port_space = agent_request_port_space(call);
	int error = port_space == CM_PORT_SPACE_TCP ?
			    errno_if(rdma_create_id(NULL, id, NULL, RDMA_PS_TCP)) :
			    datagram_bind(local, port_space, id);

	if (!error)
		error = path_set_option(*id, RDMA_OPTION_ID_TOS,
					call->parameters.of[PARAMETER_TOS]);
	if (error)
		return error;
	address_set_port(&peer, (uint16_t)call->port);
	datagram_set_port_space(&peer, port_space);
	error = path_look_up(*id, local, peer, agent->setup.resolve_ms, with_route);
	if (error || !with_route)
		return error;
	return leads_to_client(agent, *id, "a connection to") ? 0 : -EHOSTUNREACH;
}

/*
 * Makes an id with a route to the client. A resolved route cannot be changed, so for a packet
 * lifetime of our own one id looks the route up, and another is given a changed copy. The same
 * trick gives an id with an IP address a route to a client that has only a GID. That id's REQ then
 * names our IP address as both source and destination.
 */
static int resolve_client(const struct agent *agent, const struct agent_request *call,
			  struct rdma_cm_id **id, struct qp_attrs *route)
{
	const uint64_t lifetime = call->parameters.of[PARAMETER_PACKET_LIFETIME];
	/* The path is the same in every port space, but a GID cannot be bound in all of them. */
	struct agent_request lookup = *call;
	const struct agent_setup *setup = &agent->setup;
	const bool lacks_ip = address_is_gid(&setup->peer) && !address_is_gid(&setup->local);
	struct rdma_cm_id *scout = NULL;
	struct ibv_path_data path;
	int error;

	if (lifetime == UNSET && !lacks_ip) {
		error = resolve(agent, call, setup->local, setup->peer, true, id);
		if (!error)
			qp_read_route((*id)->route.path_rec, route);
		return error;
	}
	lookup.parameters.of[PARAMETER_PORT_SPACE] = CM_PORT_SPACE_TCP;
	error = resolve(agent, &lookup, lacks_ip ? setup->local_gid : setup->local, setup->peer,
			true, &scout);
	if (!error) {
		struct ibv_sa_path_rec changed = *scout->route.path_rec;

		changed.packet_life_time = or_default(lifetime, changed.packet_life_time) & 31;
		path = path_with_lifetime(&changed, changed.packet_life_time);
		qp_read_route(&changed, route);
	}
	destroy(&scout);
	if (!error)
		error = resolve(agent, call, setup->local, lacks_ip ? setup->local : setup->peer,
				false, id);
	return error ? error :
		       errno_if(rdma_set_option(*id, RDMA_OPTION_IB, RDMA_OPTION_IB_PATH, &path,
						sizeof(path)));
}

/* librdmacm keeps these for the id's next REQ or REP. */
static int set_ece(struct rdma_cm_id *id, const struct parameters *given)
{
	struct ibv_ece ece = { .vendor_id = (uint32_t)or_default(given->of[PARAMETER_VENDOR_ID], 0),
			       .options =
				       (uint32_t)or_default(given->of[PARAMETER_ECE_OPTIONS], 0) };

	return ece.vendor_id ? errno_if(rdma_set_local_ece(id, &ece)) : 0;
}

static int accept_request(struct rdma_cm_id *id, const struct agent_request *call,
			  struct rdma_conn_param *param, struct agent_reply *reply)
{
	int error = set_ece(id, &call->parameters);

	if (!error)
		error = errno_if(rdma_accept(id, param));
	if (!error && id->qp_type == IBV_QPT_RC)
		qp_read_attrs(id, &reply->qp);
	return error;
}

static int connect_to_client(struct agent *agent, const struct agent_request *call,
			     struct agent_reply *reply)
{
	struct rdma_conn_param param;
	struct padded_data padded;
	struct rdma_cm_id *id = NULL;
	int error;

	if (!find_room(agent, reply))
		return -ENOSPC;
	/*
	 * If the client's address is also this host's, the REQ would reach a service of this host.
	 */
	if (ib_ports_or_interfaces_have(&agent->setup.peer))
		return -EHOSTUNREACH;
	/* Other calls queue behind a lookup, and would soon be taken for stuck ones. */
	if (agent->failed_lookups == MOST_FAILED_LOOKUPS)
		return -EHOSTUNREACH;
	error = resolve_client(agent, call, &id, &reply->qp);
	agent->failed_lookups = error == -ETIMEDOUT ? agent->failed_lookups + 1 : 0;
	if (!error)
		error = errno_if(rdma_migrate_id(id, agent->channel));
	if (error) {
		destroy(&id);
		/* A lookup is not the CM's doing, so its failure must not fail the scenario. */
		return error == -ENOMEM ? error : -EHOSTUNREACH;
	}
	keep(agent, reply, id);
	error = is_datagram_id(id) ?
			datagram_fix_q_key(id, &reply->parameters.of[PARAMETER_Q_KEY]) :
			0;
	if (error)
		return error;
	param = conn_param(agent, call, reply->id);
	reply->port = ntohs(rdma_get_src_port(id));
	if (address_is_gid(&agent->setup.local))
		ip_header_add(&param, (uint16_t)reply->port, &padded);
	error = set_ece(id, &call->parameters);
	return error ? error : errno_if(rdma_connect(id, &param));
}

static int forget(struct agent *agent, uint64_t run)
{
	int error = 0;

	for (uint64_t id = IDS_PER_RUN; id-- > 0;)
		if (destroy(id_at(agent, run, id)))
			error = -errno;
	return error;
}

/* The peer's REQ and MRAs set the length of the hang, up to 37 hours, and rdma_cm shows neither. */
static bool refuses_hang(struct agent *agent, const struct agent_request *call)
{
	const enum cm_state state = *unanswered_at(agent, call->run, call->id);

	if (agent->setup.allow_hang || !agent_op_can_hang(call->op, state))
		return false;
	agent->setup.refused(agent->setup.context,
			     "a call that rejects its own unanswered message needs --allow-hang");
	return true;
}

static int perform(struct agent *agent, const struct agent_request *call, struct agent_reply *reply)
{
	const bool of_listener = call->op == AGENT_LISTEN || call->op == AGENT_UNLISTEN;
	struct rdma_cm_id **at = id_at(agent, call->run, of_listener ? LISTENER : call->id),
			  *id = *at;
	struct rdma_conn_param param = conn_param(agent, call, call->id);

	if (id && refuses_hang(agent, call))
		return -EPERM;
	errno = 0;
	switch (call->op) {
	case AGENT_BIND:
		return bind_listener(agent, call, reply);
	case AGENT_CONNECT:
		return connect_to_client(agent, call, reply);
	case AGENT_LISTEN:
		return id ? errno_if(rdma_listen(id, BACKLOG)) : -EBADF;
	case AGENT_ACCEPT:
		return id ? accept_request(id, call, &param, reply) : -EBADF;
	case AGENT_REJECT:
		return id ? errno_if(rdma_reject(id, param.private_data, param.private_data_len)) :
			    -EBADF;
	case AGENT_ESTABLISH:
		return id ? errno_if(rdma_establish(id)) : -EBADF;
	case AGENT_NOTIFY:
		return id ? errno_if(rdma_notify(id, IBV_EVENT_COMM_EST)) : -EBADF;
	case AGENT_DISCONNECT:
		return id ? errno_if(rdma_disconnect(id)) : -EBADF;
	case AGENT_UNLISTEN:
	case AGENT_DESTROY:
		return id ? destroy(at) : -EBADF;
	case AGENT_FORGET:
		return forget(agent, call->run);
	case AGENT_PING:
		break;
	}
	return 0;
}

static void send_reply(const struct agent *agent, const struct agent_reply *reply)
{
	send(agent->setup.fd, reply, sizeof(*reply), MSG_NOSIGNAL);
}

static int answer(struct agent *agent, const struct agent_request *call)
{
	struct agent_reply reply = { .event = EVENT_COUNT, .run = call->run, .id = call->id };
	const uint64_t began_ns = system_now_ns();
	const struct rdma_cm_id *id;
	int error;

	parameters_init(&reply.parameters);
	error = agent->channel ? perform(agent, call, &reply) : agent->channel_error;
	id = *id_at(agent, reply.run, reply.id);
	reply.parameters.of[PARAMETER_STATUS] = (uint32_t)error;
	reply.took_us = (system_now_ns() - began_ns) / US;
	/* No call can leave a SIDR_REQ running, and a SIDR_REP is never resent. */
	if (!error && call->op == AGENT_CONNECT && !is_datagram_id(id))
		*unanswered_at(agent, reply.run, reply.id) = CM_STATE_REQ_SENT;
	if (!error && call->op == AGENT_ACCEPT && !is_datagram_id(id))
		*unanswered_at(agent, reply.run, reply.id) = CM_STATE_REP_SENT;
	send_reply(agent, &reply);
	return error;
}

static void describe_connection(const struct rdma_conn_param *param, struct parameters *seen)
{
	seen->of[PARAMETER_QPN] = param->qp_num;
	seen->of[PARAMETER_RESPONDER_RESOURCES] = param->responder_resources;
	seen->of[PARAMETER_INITIATOR_DEPTH] = param->initiator_depth;
	seen->of[PARAMETER_RETRY_COUNT] = param->retry_count;
	seen->of[PARAMETER_RNR_RETRY] = param->rnr_retry_count;
	seen->of[PARAMETER_SRQ] = param->srq;
	seen->of[PARAMETER_FLOW_CONTROL] = param->flow_control;
}

/* Both kinds of parameters begin with the private data. */
static void describe(const struct rdma_cm_event *event, struct parameters *seen)
{
	const struct rdma_conn_param *param = &event->param.conn;
	const struct rdma_route *route = &event->id->route;

	parameters_init(seen);
	seen->of[PARAMETER_STATUS] = (uint32_t)event->status;
	if (is_datagram_id(event->id))
		datagram_describe(event, seen);
	else
		describe_connection(param, seen);
	if (route->num_paths)
		seen->of[PARAMETER_PACKET_LIFETIME] = route->path_rec->packet_life_time;
	if (!param->private_data)
		return;
	seen->data.length = (uint8_t)min_u64(param->private_data_len, sizeof(seen->data.bytes));
	memcpy(seen->data.bytes, param->private_data, seen->data.length);
}

/* The events of the handshake also bring the peer's ECE, and the attributes of the QP. */
static void describe_handshake(struct rdma_cm_id *id, struct agent_reply *reply)
{
	struct ibv_ece ece = { 0 };

	if (id->qp_type != IBV_QPT_RC ||
	    (reply->event != EVENT_CONNECT_REQUEST && reply->event != EVENT_CONNECT_RESPONSE &&
	     reply->event != EVENT_ESTABLISHED))
		return;
	qp_read_attrs(id, &reply->qp);
	if (rdma_get_remote_ece(id, &ece))
		return;
	reply->parameters.of[PARAMETER_VENDOR_ID] = ece.vendor_id;
	reply->parameters.of[PARAMETER_ECE_OPTIONS] = ece.options;
}

static bool ends_resends(enum conn_event_type event, enum cm_state state)
{
	/* cma_netevent_callback() raises this event too, at an active id that goes on resending. */
	if (event == EVENT_UNREACHABLE)
		return state == CM_STATE_REP_SENT;
	return event == EVENT_CONNECT_RESPONSE || event == EVENT_ESTABLISHED ||
	       event == EVENT_REJECTED || event == EVENT_DISCONNECTED;
}

static bool report_event(struct agent *agent)
{
	struct agent_reply reply = { .event = EVENT_OTHER };
	struct rdma_cm_event *event;
	struct rdma_cm_id *id;
	uint64_t at;

	if (!agent->channel || rdma_get_cm_event(agent->channel, &event))
		return false;
	id = event->id;
	/* A new id has its listener's context. */
	at = (uint64_t)((struct rdma_cm_id **)id->context - agent->ids);
	reply.event = events_type_of(event->event);
	reply.run = at / IDS_PER_RUN;
	reply.id = at % IDS_PER_RUN;
	if (reply.event == EVENT_CONNECT_REQUEST)
		reply.port = address_is_gid(&agent->setup.local) ?
				     ip_header_strip(&event->param.conn) :
				     ntohs(rdma_get_dst_port(id));
	describe(event, &reply.parameters);
	describe_handshake(id, &reply);
	rdma_ack_cm_event(event);
	if (ends_resends(reply.event, agent->unanswered[at]))
		agent->unanswered[at] = CM_STATE_NO_ID;
	if (reply.event == EVENT_CONNECT_REQUEST) {
		if (!is_from_client(agent, id) ||
		    !path_is_in_partition(id, &agent->setup.local,
					  ntohs(agent->setup.local.ib.sib_pkey))) {
			rdma_destroy_id(id);
			return true;
		}
		if (find_room(agent, &reply))
			keep(agent, &reply, id);
		else
			rdma_destroy_id(id);
	}
	/* ROUTE_RESOLVED comes only because we set a path, so no scenario expects it. */
	if (reply.event != EVENT_ROUTE_RESOLVED)
		send_reply(agent, &reply);
	return true;
}

/*
 * Waits for the event of an rdma_notify(). The kernel cancels its REP in the work item that raises
 * the event, but not if a disconnect gets there first.
 */
static void await_notified(struct agent *agent, const struct agent_request *call)
{
	const uint64_t give_up_ns = system_now_ns() + NOTIFY_PATIENCE;

	while (*unanswered_at(agent, call->run, call->id) != CM_STATE_NO_ID &&
	       system_now_ns() < give_up_ns)
		if (!report_event(agent))
			poll(&(struct pollfd){ agent->channel->fd, POLLIN, 0 }, 1, 100);
}

void agent_serve(const struct agent_setup *setup)
{
	struct agent agent = { .setup = *setup, .channel = rdma_create_event_channel() };
	struct pollfd sources[] = { { setup->fd, POLLIN, 0 }, { -1, POLLIN, 0 } };
	struct agent_request call;

	if (agent.channel) {
		sources[1].fd = agent.channel->fd;
		fcntl(agent.channel->fd, F_SETFL, O_NONBLOCK);
	} else {
		agent.channel_error = errno_if(true);
	}
	while (poll(sources, COUNT_OF(sources), -1) >= 0 || errno == EINTR) {
		while (report_event(&agent))
			;
		if (!sources[0].revents)
			continue;
		if (recv(setup->fd, &call, sizeof(call), 0) != sizeof(call))
			break;
		if (!answer(&agent, &call) && call.op == AGENT_NOTIFY)
			await_notified(&agent, &call);
	}
	for (uint64_t run = 0; run < AGENT_MAX_RUNS; run++)
		forget(&agent, run);
	if (agent.channel)
		rdma_destroy_event_channel(agent.channel);
}
