// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Turns CM events, completions and async events into the state machine's. */
#include <string.h>

#include "engine/rdmacm/parts.h"

enum conn_event_type events_type_of(enum rdma_cm_event_type type)
{
	static const enum conn_event_type types[] = {
		[RDMA_CM_EVENT_ADDR_RESOLVED] = EVENT_ADDR_RESOLVED,
		[RDMA_CM_EVENT_ADDR_ERROR] = EVENT_ADDR_ERROR,
		[RDMA_CM_EVENT_ROUTE_RESOLVED] = EVENT_ROUTE_RESOLVED,
		[RDMA_CM_EVENT_ROUTE_ERROR] = EVENT_ROUTE_ERROR,
		[RDMA_CM_EVENT_CONNECT_REQUEST] = EVENT_CONNECT_REQUEST,
		[RDMA_CM_EVENT_CONNECT_RESPONSE] = EVENT_CONNECT_RESPONSE,
		[RDMA_CM_EVENT_CONNECT_ERROR] = EVENT_CONNECT_ERROR,
		[RDMA_CM_EVENT_UNREACHABLE] = EVENT_UNREACHABLE,
		[RDMA_CM_EVENT_REJECTED] = EVENT_REJECTED,
		[RDMA_CM_EVENT_ESTABLISHED] = EVENT_ESTABLISHED,
		[RDMA_CM_EVENT_DISCONNECTED] = EVENT_DISCONNECTED,
		[RDMA_CM_EVENT_DEVICE_REMOVAL] = EVENT_DEVICE_REMOVAL,
		[RDMA_CM_EVENT_MULTICAST_JOIN] = EVENT_OTHER,
		[RDMA_CM_EVENT_MULTICAST_ERROR] = EVENT_OTHER,
		[RDMA_CM_EVENT_ADDR_CHANGE] = EVENT_ADDR_CHANGE,
		[RDMA_CM_EVENT_TIMEWAIT_EXIT] = EVENT_TIMEWAIT_EXIT,
	};

	return (size_t)type < COUNT_OF(types) ? types[type] : EVENT_OTHER;
}

static void note_path(const struct rdmacm_engine *engine, const struct rdma_cm_id *id)
{
	const struct ibv_sa_path_rec *path = path_of(id);
	struct end_facts *facts = engine->setup.facts;

	if (!path)
		return;
	facts->packet_lifetime = path->packet_life_time;
	if (engine->setup.device->transport != TRANSPORT_INFINIBAND)
		return;
	facts->path_pkey = ntohs(path->pkey);
	facts->path_sl = path->sl;
}

void events_adopt(void *state, uint32_t slot)
{
	struct rdmacm_engine *engine = state;

	engine->conns[slot].id = engine->request;
	engine->request->context = &engine->conns[slot];
	note_path(engine, engine->request);
}

void events_refuse(void *state, const void *data, uint8_t length)
{
	struct rdmacm_engine *engine = state;

	rdma_reject(engine->request, data, length);
	rdma_destroy_id(engine->request);
}

struct link_peer events_request_path(const void *state)
{
	const struct rdmacm_engine *engine = state;

	return path_peer(engine->request, engine->lid_mask);
}

/* Whether the waiting request is from the wrong partition, or from a port not the client's. */
static bool must_refuse(const struct rdmacm_engine *engine)
{
	const struct engine_setup *setup = &engine->setup;
	const struct link_peer named = events_request_path(engine);
	const bool takes_any_partition = engine->plan->bare && engine->plan->pkey == UNSET;

	if (!takes_any_partition &&
	    !path_is_in_partition(engine->request, &setup->local, setup->device->pkey))
		return true;
	return setup->client && !link_same_gid_and_lid(&named, setup->client);
}

static enum engine_poll read_cm_event(struct rdmacm_engine *engine, struct engine_event *event)
{
	struct conn_event *what = &event->what;
	struct rdma_cm_event *raw;
	struct rdma_cm_id *id;

	if (rdma_get_cm_event(engine->channel, &raw))
		return errno == EAGAIN ? ENGINE_DRAINED : ENGINE_BROKEN;
	id = raw->id;
	if (raw->event == RDMA_CM_EVENT_CONNECT_REQUEST && address_is_gid(&engine->setup.local) &&
	    !engine->plan->bare)
		ip_header_strip(&raw->param.conn);
	*what = (struct conn_event){
		.type = events_type_of(raw->event),
		/* The library's own failures leave their cause in errno. */
		.status = raw->status == -1 && errno ? -errno : raw->status,
		.packet_lifetime = path_of(id) ? path_of(id)->packet_life_time : 0,
		.data = engine->event_data,
		.data_length = raw->param.conn.private_data ? raw->param.conn.private_data_len : 0,
	};
	if (what->data_length)
		memcpy(engine->event_data, raw->param.conn.private_data, what->data_length);
	/* rdma_destroy_id() waits for this, and the caller may destroy the id. */
	rdma_ack_cm_event(raw);

	event->slot = id->context ? slot_of(engine, id->context) : ENGINE_NO_SLOT;
	if (what->type == EVENT_CONNECT_REQUEST) {
		engine->request = id;
		what->must_refuse = must_refuse(engine);
	} else if (what->type == EVENT_ROUTE_RESOLVED) {
		note_path(engine, id);
	} else if (what->type == EVENT_ADDR_ERROR || what->type == EVENT_ROUTE_ERROR) {
		engine->lookup_failed = true;
	} else if (what->type == EVENT_ESTABLISHED && id->context) {
		qp_read_back_timeout(engine, id->context);
		what->timewait_ms = qp_learn_timewait_ms(engine, id->context);
		if (engine->managed_qp && engine->setup.role == ROLE_CLIENT)
			what->qp_attrs = qp_sample(engine, id, engine->conns[event->slot].attempt);
	}
	return ENGINE_GOT_EVENT;
}

/*
 * Holds a DISCONNECTED back until the connection's completions have been delivered, since they
 * decide whether the DREQ came too soon. Returns true if it did.
 */
static bool postpone(struct rdmacm_engine *engine, const struct engine_event *event)
{
	const uint64_t messages = engine->plan->messages;
	const struct cm_conn *conn;

	if (event->what.type != EVENT_DISCONNECTED || event->slot == ENGINE_NO_SLOT || !messages)
		return false;
	conn = &engine->conns[event->slot];
	if (!conn->qp || conn->closed || (conn->sent_all && conn->received == messages))
		return false;
	/* Bounded, since other connections can keep the CQ from ever emptying. */
	engine->postponed =
		(struct postponed){ *event, conn->generation,
				    engine->cqs.cqs[conn->cq].cq->cqe / POLL_BATCH + 1, true };
	return true;
}

/*
 * Gives the next completion, or else the postponed event. Returns false if its connection is gone.
 */
static bool catch_up(struct rdmacm_engine *engine, struct engine_event *event)
{
	struct postponed *postponed = &engine->postponed;
	const struct cm_conn *conn = &engine->conns[postponed->event.slot];

	postponed->waiting = conn->generation == postponed->generation;
	if (!postponed->waiting)
		return false;
	while (!messages_next_event(engine, event)) {
		if (!postponed->batches_left--) {
			*event = postponed->event;
			postponed->waiting = false;
			break;
		}
		if (!messages_read_batch(engine, conn->cq))
			postponed->batches_left = 0;
	}
	return true;
}

static enum engine_poll poll_cm(struct rdmacm_engine *engine, struct engine_event *event)
{
	enum engine_poll polled;

	timeout_probe_poll(&engine->timeout_probe);
	do {
		if (engine->postponed.waiting && catch_up(engine, event))
			return ENGINE_GOT_EVENT;
		polled = read_cm_event(engine, event);
	} while (polled == ENGINE_GOT_EVENT && postpone(engine, event));
	return polled;
}

/* Takes the CQs in turn, until each has had nothing more. */
static enum engine_poll poll_completions(struct rdmacm_engine *engine, struct engine_event *event)
{
	struct event_batch *batch = &engine->batch;

	while (!messages_next_event(engine, event)) {
		if (batch->empty_cqs >= engine->cqs.count) {
			batch->empty_cqs = 0;
			siw_nudge(engine);
			return ENGINE_DRAINED;
		}
		batch->next_cq = (batch->next_cq + 1) % engine->cqs.count;
		batch->empty_cqs =
			messages_read_batch(engine, batch->next_cq) ? 0 : batch->empty_cqs + 1;
	}
	return ENGINE_GOT_EVENT;
}

enum engine_poll events_poll(void *state, enum engine_queue queue, struct engine_event *event)
{
	struct rdmacm_engine *engine = state;

	return queue == ENGINE_CM ? poll_cm(engine, event) : poll_completions(engine, event);
}

/*
 * All workers share the device's async events, so an engine may read another's, and they are only
 * counted. A QP's errors also show in its CQ.
 */
static bool read_async_events(const struct rdmacm_engine *engine)
{
	struct ibv_async_event event;

	while (!ibv_get_async_event(engine->verbs, &event)) {
		/* Two events are routine: data before the RTU, and a QP with an SRQ closing. */
		if (event.event_type != IBV_EVENT_COMM_EST &&
		    event.event_type != IBV_EVENT_QP_LAST_WQE_REACHED)
			named_counts_add(&engine->setup.facts->async_events,
					 ibv_event_type_str(event.event_type), 1);
		ibv_ack_async_event(&event);
	}
	return errno == EAGAIN || errno == EINTR;
}

bool events_wake(void *state, int which)
{
	struct rdmacm_engine *engine = state;

	if (which != SOURCE_CQ)
		return which == SOURCE_CM || read_async_events(engine);
	/* A completion that came before the CQ was armed again raises no event. */
	engine->batch.empty_cqs = 0;
	return !cq_pool_rearm(&engine->cqs);
}
