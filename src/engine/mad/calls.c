// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Turns a connection's actions into calls of the userspace CM, and passes the CM's events back. */
#include <errno.h>

#include "cm/timers.h"
#include "engine/mad/parts.h"

/*
 * One poll reads at most this many packets that raise no event, so a flood cannot stop the timers.
 */
#define MOST_SILENT_PACKETS 1024
#define FIRST_SOURCE_PORT 1024

static int announce_lookup(struct mad_engine *engine, uint32_t slot, enum conn_event_type type)
{
	*LIST_ADD(engine->lookups) = slot;
	engine->lookup[slot] = (uint8_t)type;
	return 0;
}

void engine_note_req(struct mad_engine *engine, const struct cm_mad *req)
{
	struct end_facts *facts = engine->setup.facts;

	stay_learn_timers(engine, req);
	facts->cm_timeout = cm_get(req, CM_TIMEOUT);
	if (engine->setup.device->transport != TRANSPORT_INFINIBAND)
		return;
	facts->path_pkey = cm_get(req, CM_PKEY);
	facts->path_sl = cm_get(req, CM_SL);
}

static int send_req(struct mad_engine *engine, const struct engine_call *call)
{
	struct cm_mad req = engine->req;

	cm_set(&req, CM_PORT, engine->setup.ports[call->slot % engine->setup.port_count]);
	cm_set(&req, CM_SOURCE_PORT,
	       FIRST_SOURCE_PORT + call->slot % (UINT16_MAX - FIRST_SOURCE_PORT));
	cm_set(&req, CM_QPN, call->qpn);
	/* rdma_cm puts no header before the data of a program that connects by GID. */
	if (engine->plan->bare && engine->link.path.by_gid)
		cm_set_bytes(&req, CM_PRIVATE_DATA, call->data, call->data_length);
	else
		cm_set_bytes(&req, CM_DATA, call->data, call->data_length);
	return cm_connect(&engine->machine, call->slot, 0, &req, engine->packet_lifetime,
			  engine_now(engine));
}

static int send_rep(struct mad_engine *engine, const struct engine_call *call)
{
	const struct cm_id *id = &engine->machine.ids[call->slot];
	struct cm_mad rep;

	/* The client has withdrawn its request. */
	if (!id->pending)
		return -EINVAL;
	cm_compose_rep(&rep, &id->pending->mad);
	cm_set(&rep, CM_QPN, call->qpn);
	cm_set_bytes(&rep, CM_DATA, call->data, call->data_length);
	return cm_accept(&engine->machine, call->slot, &rep, engine_now(engine));
}

static void destroy(struct mad_engine *engine, uint32_t slot)
{
	const struct cm_id *id = &engine->machine.ids[slot];

	if (id->state != CM_STATE_NO_ID && !id->active)
		engine->peers.list.items[id->peer].ids--;
	engine->lookup[slot] = EVENT_START;
	cm_destroy(&engine->machine, slot);
}

int calls_perform(void *state, struct engine_call *call)
{
	struct mad_engine *engine = state;
	struct cm_machine *machine = &engine->machine;

	switch (call->action) {
	case ACTION_CREATE_ID:
		mad_counts_clear(engine->setup.counts, call->slot);
		return 0;
	case ACTION_RESOLVE_ADDR:
		return announce_lookup(engine, call->slot, EVENT_ADDR_RESOLVED);
	case ACTION_RESOLVE_ROUTE:
		return announce_lookup(engine, call->slot, EVENT_ROUTE_RESOLVED);
	case ACTION_CREATE_QP:
		return 0;
	case ACTION_CONNECT:
		return send_req(engine, call);
	case ACTION_READY_QP:
		call->timewait_ms =
			(uint32_t)(cm_kernel_ns(machine->ids[call->slot].timewait) / MS);
		return 0;
	case ACTION_ACCEPT:
		return send_rep(engine, call);
	case ACTION_REJECT:
		return cm_reject(machine, call->slot, call->data, call->data_length,
				 engine_now(engine));
	case ACTION_ESTABLISH:
		return cm_establish(machine, call->slot, engine_now(engine));
	case ACTION_DISCONNECT:
		return cm_disconnect(machine, call->slot, engine_now(engine));
	case ACTION_DESTROY:
		destroy(engine, call->slot);
		return 0;
	case ACTION_NOTIFY:
	case ACTION_SEND:
	case ACTION_RECEIVE:
	case ACTION_COUNT:
		break;
	}
	return -EOPNOTSUPP;
}

struct engine_departures calls_flush(void *state)
{
	struct mad_engine *engine = state;
	struct engine_departures departures = { .items = engine->outbox.departures };

	outbox_flush(engine);
	departures.count = engine->outbox.departure_count;
	engine->outbox.departure_count = 0;
	engine->drained_ns = 0;
	return departures;
}

void calls_adopt(void *state, uint32_t slot)
{
	struct mad_engine *engine = state;
	const struct cm_id *id = &engine->machine.ids[slot];

	if (!cm_adopt(&engine->machine, slot)) {
		engine->setup.facts->packet_lifetime = id->packet_lifetime;
		engine->peers.list.items[id->peer].ids++;
		engine_note_req(engine, &engine->arrived);
	}
	traffic_adopt(engine, slot);
}

void calls_refuse(void *state, const void *data, uint8_t length)
{
	struct mad_engine *engine = state;

	cm_refuse(&engine->machine, CM_IF_REFUSED, data, length);
}

static bool has_listener(const struct mad_engine *engine, const struct cm_mad *req)
{
	if (engine->setup.role == ROLE_CLIENT || engine->plan->no_listener ||
	    cm_get(req, CM_PORT_SPACE) != CM_PORT_SPACE_TCP)
		return false;
	for (size_t i = 0; i < engine->setup.port_count; i++)
		if (engine->setup.ports[i] == cm_get(req, CM_PORT))
			return true;
	return false;
}

static bool is_in_our_partition(const struct mad_engine *engine)
{
	const uint64_t pkey = engine->setup.plan->pkey;

	return pkey == UNSET || cm_same_partition(cm_get(&engine->arrived, CM_PKEY), pkey);
}

/* Does what rdma_cm would before the program hears of a request. */
static bool screen_request(struct mad_engine *engine)
{
	const bool listens = has_listener(engine, &engine->arrived);

	if (listens && is_in_our_partition(engine) &&
	    cm_req_is_usable(&engine->arrived, address_is_gid(&engine->setup.local)))
		return true;
	cm_refuse(&engine->machine, listens ? CM_IF_REFUSED : CM_IF_NO_LISTENER, NULL, 0);
	return false;
}

/* Returns false if there is nothing to tell the connection. */
static bool make_event(struct mad_engine *engine, const struct cm_event *cm_event,
		       struct engine_event *event)
{
	const struct cm_mad *mad = &engine->arrived;

	if (cm_event->type == CM_EVENT_NONE ||
	    (cm_event->type == CM_EVENT_CONNECT_REQUEST && !screen_request(engine)))
		return false;
	*event = (struct engine_event){ cm_event->slot,
					{ .type = conn_event_type_of(cm_event->type),
					  .status = cm_event->status } };
	if (cm_event->type == CM_EVENT_CONNECT_REQUEST) {
		event->slot = ENGINE_NO_SLOT;
		event->what.packet_lifetime = cm_lifetime_of_ack(cm_get(mad, CM_ACK_TIMEOUT));
		event->what.has_req_timers = true;
		event->what.cm_timeout = (uint8_t)cm_get(mad, CM_TIMEOUT);
		event->what.cm_retries = (uint8_t)cm_get(mad, CM_RETRIES);
	}
	if (cm_event->type == CM_EVENT_CONNECT_REQUEST ||
	    cm_event->type == CM_EVENT_CONNECT_RESPONSE || cm_event->type == CM_EVENT_REJECTED) {
		event->what.data = cm_bytes(mad, CM_DATA);
		event->what.data_length = cm_size(mad->message, CM_DATA);
	}
	return true;
}

/* Timers are served only up to the time that this sets in @drained_ns. */
static enum engine_poll read_packets(struct mad_engine *engine, struct engine_event *event)
{
	const struct mad_link *link = &engine->link;

	for (int i = 0; i < MOST_SILENT_PACKETS; i++) {
		const bool asks_kernel = !link_has_unread(link);
		const uint64_t before_ns = engine_now(engine);
		struct cm_event cm_event;
		enum link_arrival arrival;

		if (asks_kernel && engine->drained_ns)
			return ENGINE_DRAINED;
		arrival = traffic_receive(engine, &cm_event);
		if (arrival == LINK_BROKEN)
			return ENGINE_BROKEN;
		if (arrival == LINK_EMPTY || (asks_kernel && link->unread + 1 < link->batch))
			engine->drained_ns = before_ns;
		if (make_event(engine, &cm_event, event))
			return ENGINE_GOT_EVENT;
	}
	engine->drained_ns = engine_now(engine);
	return ENGINE_DRAINED;
}

static bool finish_lookup(struct mad_engine *engine, struct engine_event *event)
{
	while (engine->lookups.count) {
		const uint32_t slot = engine->lookups.items[engine->next_lookup++];
		const enum conn_event_type type = engine->lookup[slot];

		if (engine->next_lookup == engine->lookups.count)
			engine->next_lookup = engine->lookups.count = 0;
		if (type == EVENT_START)
			continue;
		engine->lookup[slot] = EVENT_START;
		*event = (struct engine_event){
			slot, { .type = type, .packet_lifetime = engine->packet_lifetime }
		};
		return true;
	}
	return false;
}

/* Packets are read before timers are served, so that we never resend with the answer unread. */
enum engine_poll calls_poll(void *state, enum engine_queue queue, struct engine_event *event)
{
	struct mad_engine *engine = state;
	enum engine_poll polled;
	struct cm_event cm_event;

	if (queue != ENGINE_CM)
		return ENGINE_DRAINED;
	if (!engine->setup.clock)
		engine->drained_ns = 0;
	polled = read_packets(engine, event);
	if (polled != ENGINE_DRAINED)
		return polled;
	if (finish_lookup(engine, event))
		return ENGINE_GOT_EVENT;
	copies_send_due(engine, engine->drained_ns);
	/* The timer that is due may be that of a packet which has yet to leave. */
	if (cm_next_due_ns(&engine->machine) <= engine->drained_ns)
		outbox_flush(engine);
	while (cm_expire(&engine->machine, engine->drained_ns, &cm_event))
		if (make_event(engine, &cm_event, event))
			return ENGINE_GOT_EVENT;
	return ENGINE_DRAINED;
}
