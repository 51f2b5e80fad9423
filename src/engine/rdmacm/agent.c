// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "engine/rdmacm/agent.h"

#include <arpa/inet.h>
#include <fcntl.h>
#include <poll.h>
#include <string.h>
#include <unistd.h>

#include "engine/rdmacm/parts.h"
#include "os/ib_ports.h"
#include "os/system.h"

#define LISTENER CALL_MOST_IDS
#define PLACES (CALL_MOST_IDS + 1)
#define BACKLOG 16
#define MOST_FAILED_LOOKUPS 2
#define NOTIFY_PATIENCE (5 * SECOND)

/* An id's context is its place in @ids. */
struct puppet {
	struct puppet_setup setup;
	struct rdma_event_channel *channel;
	int channel_error;
	unsigned int failed_lookups; /* in a row, that timed out */
	struct rdma_cm_id *ids[CALL_MOST_TALKS * PLACES];
	bool unanswered[CALL_MOST_TALKS * PLACES]; /* the id's REQ or REP is being resent */
};

static struct rdma_cm_id **place_of(struct puppet *puppet, uint64_t talk, uint64_t id)
{
	return &puppet->ids[talk * PLACES + id];
}

static bool *is_unanswered(struct puppet *puppet, uint64_t talk, uint64_t id)
{
	return &puppet->unanswered[talk * PLACES + id];
}

static bool leads_to_client(const struct puppet *puppet, const struct rdma_cm_id *id,
			    const char *what)
{
	const struct link_peer named = path_peer(id, path_lid_mask(id));
	char text[INET6_ADDRSTRLEN + sizeof(" at LID 65535")];

	if (link_same_gid_and_lid(&named, &puppet->setup.peer_port))
		return true;
	inet_ntop(AF_INET6, named.gid, text, sizeof(text));
	if (named.lid)
		text_append(text, sizeof(text), " at LID %u", named.lid);
	puppet->setup.refused(puppet->setup.context,
			      words_format("%s %s, not the client's", what, text).text);
	return false;
}

/* A listener on a GID hears every partition of its port. */
static bool is_in_our_partition(const struct puppet *puppet, const struct rdma_cm_id *id)
{
	const union address *local = &puppet->setup.local;

	return !address_is_gid(local) || !path_of(id) ||
	       cm_same_partition(ntohs(path_of(id)->pkey), ntohs(local->ib.sib_pkey));
}

static void keep(struct puppet *puppet, struct notice *notice, struct rdma_cm_id *id)
{
	id->context = place_of(puppet, notice->talk, notice->id);
	*place_of(puppet, notice->talk, notice->id) = id;
	*is_unanswered(puppet, notice->talk, notice->id) = false;
	notice->qpn = puppet->setup.qpn_base + notice->talk * CALL_MOST_IDS + notice->id;
}

static bool find_room(struct puppet *puppet, struct notice *notice)
{
	for (notice->id = 0; notice->id < CALL_MOST_IDS; notice->id++)
		if (!*place_of(puppet, notice->talk, notice->id))
			return true;
	notice->id = 0;
	return false;
}

static int destroy(struct rdma_cm_id **place)
{
	struct rdma_cm_id *id = *place;

	*place = NULL;
	return id ? errno_if(rdma_destroy_id(id)) : 0;
}

static int bind_listener(struct puppet *puppet, struct notice *notice)
{
	union address local = puppet->setup.local;
	struct rdma_cm_id *id;

	notice->id = LISTENER;
	if (*place_of(puppet, notice->talk, LISTENER))
		return -EINVAL;
	if (rdma_create_id(puppet->channel, &id, NULL, RDMA_PS_TCP))
		return -errno;
	keep(puppet, notice, id);
	if (rdma_bind_addr(id, &local.any))
		return -errno;
	notice->port = ntohs(rdma_get_src_port(id));
	return 0;
}

static struct rdma_conn_param conn_param(const struct puppet *puppet, const struct call *call,
					 uint64_t id)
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
		.qp_num = (uint32_t)(puppet->setup.qpn_base + call->talk * CALL_MOST_IDS + id),
	};
}

/* An id with no channel waits for its lookups. Leaves @id to be destroyed even on failure. */
static int resolve(const struct puppet *puppet, const union address *local, union address peer,
		   uint16_t port, bool with_route, struct rdma_cm_id **id)
{
	int error;

	address_set_port(&peer, port);
	if (rdma_create_id(NULL, id, NULL, RDMA_PS_TCP))
		return -errno;
	error = path_look_up(*id, *local, peer, puppet->setup.resolve_ms, with_route);
	if (error || !with_route)
		return error;
	return leads_to_client(puppet, *id, "a connection to") ? 0 : -EHOSTUNREACH;
}

/*
 * A route cannot be changed, so one id finds it and another is given a copy. That also takes an
 * id with an IP address to a client that has only a GID. It then names our address at both ends.
 */
static int resolve_client(const struct puppet *puppet, uint16_t port, uint64_t lifetime,
			  struct rdma_cm_id **id)
{
	const struct puppet_setup *setup = &puppet->setup;
	const bool lacks_ip = address_is_gid(&setup->peer) && !address_is_gid(&setup->local);
	struct rdma_cm_id *scout = NULL;
	struct ibv_path_data path;
	int error;

	if (lifetime == UNSET && !lacks_ip)
		return resolve(puppet, &setup->local, setup->peer, port, true, id);
	error = resolve(puppet, lacks_ip ? &setup->local_gid : &setup->local, setup->peer, port,
			true, &scout);
	if (!error)
		path = path_with_lifetime(
			scout->route.path_rec,
			or_default(lifetime, scout->route.path_rec->packet_life_time) & 31);
	destroy(&scout);
	if (!error)
		error = resolve(puppet, &setup->local, lacks_ip ? setup->local : setup->peer, port,
				false, id);
	return error ? error :
		       errno_if(rdma_set_option(*id, RDMA_OPTION_IB, RDMA_OPTION_IB_PATH, &path,
						sizeof(path)));
}

static int connect_to_client(struct puppet *puppet, const struct call *call, struct notice *notice)
{
	struct rdma_conn_param param;
	struct padded_data padded;
	struct rdma_cm_id *id = NULL;
	int error;

	if (!find_room(puppet, notice))
		return -ENOSPC;
	/* Such a request would come to one of this host's own services. */
	if (ib_ports_or_interfaces_have(&puppet->setup.peer))
		return -EHOSTUNREACH;
	/* Every other call waits behind a lookup, and would soon be taken for a stuck one. */
	if (puppet->failed_lookups == MOST_FAILED_LOOKUPS)
		return -EHOSTUNREACH;
	error = resolve_client(puppet, (uint16_t)call->port,
			       call->parameters.of[PARAMETER_PACKET_LIFETIME], &id);
	puppet->failed_lookups = error == -ETIMEDOUT ? puppet->failed_lookups + 1 : 0;
	if (!error)
		error = errno_if(rdma_migrate_id(id, puppet->channel));
	if (error) {
		destroy(&id);
		/* Whatever the cause, the kernel's CM has had no part in it. */
		return error == -ENOMEM ? error : -EHOSTUNREACH;
	}
	keep(puppet, notice, id);
	param = conn_param(puppet, call, notice->id);
	if (address_is_gid(&puppet->setup.local))
		ip_header_add(&param, ntohs(rdma_get_src_port(id)), &padded);
	return errno_if(rdma_connect(id, &param));
}

static int forget(struct puppet *puppet, uint64_t talk)
{
	int error = 0;

	for (uint64_t id = PLACES; id-- > 0;)
		if (destroy(place_of(puppet, talk, id)))
			error = -errno;
	return error;
}

/*
 * Linux goes on resending a REQ or REP after its own REJ, and rdma_destroy_id() waits for that,
 * unkillably. The peer's REQ and MRAs set the time, up to 37 hours, and rdma_cm shows us neither.
 */
static int reject(struct puppet *puppet, const struct call *call, struct rdma_cm_id *id)
{
	const struct rdma_conn_param param = conn_param(puppet, call, call->id);

	if (*is_unanswered(puppet, call->talk, call->id) && !puppet->setup.allow_hang) {
		puppet->setup.refused(puppet->setup.context,
				      "a reject of its own unanswered message needs --allow-hang");
		return -EPERM;
	}
	return errno_if(rdma_reject(id, param.private_data, param.private_data_len));
}

static int perform(struct puppet *puppet, const struct call *call, struct notice *notice)
{
	const bool of_listener = call->verb == VERB_LISTEN || call->verb == VERB_UNLISTEN;
	struct rdma_cm_id **place = place_of(puppet, call->talk, of_listener ? LISTENER : call->id),
			  *id = *place;
	struct rdma_conn_param param = conn_param(puppet, call, call->id);

	errno = 0;
	switch (call->verb) {
	case VERB_BIND:
		return bind_listener(puppet, notice);
	case VERB_CONNECT:
		return connect_to_client(puppet, call, notice);
	case VERB_LISTEN:
		return id ? errno_if(rdma_listen(id, BACKLOG)) : -EBADF;
	case VERB_ACCEPT:
		return id ? errno_if(rdma_accept(id, &param)) : -EBADF;
	case VERB_REJECT:
		return id ? reject(puppet, call, id) : -EBADF;
	case VERB_ESTABLISH:
		return id ? errno_if(rdma_establish(id)) : -EBADF;
	case VERB_NOTIFY:
		return id ? errno_if(rdma_notify(id, IBV_EVENT_COMM_EST)) : -EBADF;
	case VERB_DISCONNECT:
		return id ? errno_if(rdma_disconnect(id)) : -EBADF;
	case VERB_UNLISTEN:
	case VERB_DESTROY:
		return id ? destroy(place) : -EBADF;
	case VERB_FORGET:
		return forget(puppet, call->talk);
	case VERB_PING:
		break;
	}
	return 0;
}

static void tell(const struct puppet *puppet, const struct notice *notice)
{
	send(puppet->setup.fd, notice, sizeof(*notice), MSG_NOSIGNAL);
}

static int answer(struct puppet *puppet, const struct call *call)
{
	struct notice notice = { .event = EVENT_COUNT, .talk = call->talk, .id = call->id };
	const uint64_t began_ns = system_now_ns();
	const int error = puppet->channel ? perform(puppet, call, &notice) : puppet->channel_error;

	parameters_init(&notice.parameters);
	notice.parameters.of[PARAMETER_STATUS] = (uint32_t)error;
	notice.took_us = (system_now_ns() - began_ns) / US;
	if (!error && (call->verb == VERB_CONNECT || call->verb == VERB_ACCEPT))
		*is_unanswered(puppet, notice.talk, notice.id) = true;
	tell(puppet, &notice);
	return error;
}

static void describe(const struct rdma_cm_event *event, struct parameters *seen)
{
	const struct rdma_conn_param *param = &event->param.conn;
	const struct rdma_route *route = &event->id->route;

	parameters_init(seen);
	seen->of[PARAMETER_STATUS] = (uint32_t)event->status;
	seen->of[PARAMETER_QPN] = param->qp_num;
	seen->of[PARAMETER_RESPONDER_RESOURCES] = param->responder_resources;
	seen->of[PARAMETER_INITIATOR_DEPTH] = param->initiator_depth;
	seen->of[PARAMETER_RETRY_COUNT] = param->retry_count;
	seen->of[PARAMETER_RNR_RETRY] = param->rnr_retry_count;
	seen->of[PARAMETER_SRQ] = param->srq;
	seen->of[PARAMETER_FLOW_CONTROL] = param->flow_control;
	if (route->num_paths)
		seen->of[PARAMETER_PACKET_LIFETIME] = route->path_rec->packet_life_time;
	if (!param->private_data)
		return;
	seen->data.length = (uint8_t)min_u64(param->private_data_len, sizeof(seen->data.bytes));
	memcpy(seen->data.bytes, param->private_data, seen->data.length);
}

static bool ends_resends(enum conn_event_type event)
{
	return event == EVENT_CONNECT_RESPONSE || event == EVENT_ESTABLISHED ||
	       event == EVENT_REJECTED || event == EVENT_DISCONNECTED;
}

static bool relay_event(struct puppet *puppet)
{
	struct notice notice = { .event = EVENT_OTHER };
	struct rdma_cm_event *event;
	struct rdma_cm_id *id;
	uint64_t place;

	if (!puppet->channel || rdma_get_cm_event(puppet->channel, &event))
		return false;
	id = event->id;
	/* A new id has its listener's context. */
	place = (uint64_t)((struct rdma_cm_id **)id->context - puppet->ids);
	notice.event = events_type_of(event->event);
	notice.talk = place / PLACES;
	notice.id = place % PLACES;
	if (notice.event == EVENT_CONNECT_REQUEST)
		notice.port = address_is_gid(&puppet->setup.local) ?
				      ip_header_strip(&event->param.conn) :
				      ntohs(rdma_get_dst_port(id));
	describe(event, &notice.parameters);
	rdma_ack_cm_event(event);
	if (ends_resends(notice.event))
		puppet->unanswered[place] = false;
	if (notice.event == EVENT_CONNECT_REQUEST) {
		if (!leads_to_client(puppet, id, "a request from") ||
		    !is_in_our_partition(puppet, id)) {
			rdma_destroy_id(id);
			return true;
		}
		if (find_room(puppet, &notice))
			keep(puppet, &notice, id);
		else
			rdma_destroy_id(id);
	}
	/* ROUTE_RESOLVED only echoes a path that we gave. */
	if (notice.event != EVENT_ROUTE_RESOLVED)
		tell(puppet, &notice);
	return true;
}

/* The kernel cancels the REP in the work that raises the event, unless a disconnect came first. */
static void await_notified(struct puppet *puppet, const struct call *call)
{
	const uint64_t give_up_ns = system_now_ns() + NOTIFY_PATIENCE;

	while (*is_unanswered(puppet, call->talk, call->id) && system_now_ns() < give_up_ns)
		if (!relay_event(puppet))
			poll(&(struct pollfd){ puppet->channel->fd, POLLIN, 0 }, 1, 100);
}

void puppet_serve(const struct puppet_setup *setup)
{
	struct puppet puppet = { .setup = *setup, .channel = rdma_create_event_channel() };
	struct pollfd sources[] = { { setup->fd, POLLIN, 0 }, { -1, POLLIN, 0 } };
	struct call call;

	if (puppet.channel) {
		sources[1].fd = puppet.channel->fd;
		fcntl(puppet.channel->fd, F_SETFL, O_NONBLOCK);
	} else {
		puppet.channel_error = errno_if(true);
	}
	while (poll(sources, COUNT_OF(sources), -1) >= 0 || errno == EINTR) {
		while (relay_event(&puppet))
			;
		if (!sources[0].revents)
			continue;
		if (recv(setup->fd, &call, sizeof(call), 0) != sizeof(call))
			break;
		if (!answer(&puppet, &call) && call.verb == VERB_NOTIFY)
			await_notified(&puppet, &call);
	}
	for (uint64_t talk = 0; talk < CALL_MOST_TALKS; talk++)
		forget(&puppet, talk);
	if (puppet.channel)
		rdma_destroy_event_channel(puppet.channel);
}
