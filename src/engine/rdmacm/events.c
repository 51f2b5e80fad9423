// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Turns CM and async events into the state machine's. */
#include <string.h>

#include "conn/private_data.h"
#include "engine/rdmacm/parts.h"

static enum conn_event_type type_of(enum rdma_cm_event_type type)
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

static void note_path(const struct fabric *fabric, const struct rdma_cm_id *id,
		      struct conn_event *event)
{
	if (!id->route.num_paths || !id->route.path_rec)
		return;
	event->packet_lifetime = id->route.path_rec->packet_life_time;
	fabric->setup.facts->packet_lifetime = event->packet_lifetime;
}

void events_hand_over(const struct fabric *fabric, struct conn *conn,
		      const struct conn_event *event)
{
	pthread_mutex_lock(fabric->setup.lane_lock);
	conn_handle(fabric->lane, conn, event);
	pthread_mutex_unlock(fabric->setup.lane_lock);
}

static void on_request(struct fabric *fabric, struct rdma_cm_id *id, struct conn_event *event)
{
	struct end_facts *facts = fabric->setup.facts;
	struct conn *conn = NULL;
	struct claim claim;
	bool ours = false;

	pthread_mutex_lock(fabric->setup.lane_lock);
	if (fabric->plan->bare) {
		conn = lane_admit_bare(fabric->lane);
	} else {
		ours = private_data_read(event->data, event->data_length, &claim) &&
		       claim.token == fabric->setup.token;
		conn = ours ? lane_admit(fabric->lane, claim.slot, claim.attempt) : NULL;
		event->data_length = 0;
	}
	if (conn) {
		id->context = conn;
		link_of(fabric, conn)->id = id;
		note_path(fabric, id, event);
		conn_handle(fabric->lane, conn, event);
	}
	pthread_mutex_unlock(fabric->setup.lane_lock);
	if (conn)
		return;
	facts->repeated_requests += ours;
	facts->foreign_requests += !ours;
	rdma_reject(id, ours ? PRIVATE_DATA_REPEAT : NULL, ours ? sizeof(PRIVATE_DATA_REPEAT) : 0);
	rdma_destroy_id(id);
}

static void deliver(struct fabric *fabric, struct conn *conn, struct conn_event *event)
{
	const struct link *link = link_of(fabric, conn);

	if (event->type == EVENT_ROUTE_RESOLVED)
		note_path(fabric, link->id, event);
	if (event->type == EVENT_ESTABLISHED) {
		qp_read_back_timeout(fabric, link);
		if (fabric->lane->role == ROLE_CLIENT)
			qp_learn_timewait(fabric, conn);
	}
	/* Completions that came before the DREQ decide whether it was too soon. */
	if (event->type == EVENT_DISCONNECTED &&
	    conn_is_in(conn, CONNS_CONNECTING | CONN_SET(CONN_DATA)) && link->qp)
		messages_catch_up(fabric, link);
	events_hand_over(fabric, conn, event);
}

enum fabric_read fabric_read_event(struct fabric *fabric)
{
	if (rdma_get_cm_event(fabric->channel, &fabric->event))
		return errno == EAGAIN ? FABRIC_DRAINED : FABRIC_BROKEN;
	fabric->event_errno = errno;
	return FABRIC_GOT_EVENT;
}

void fabric_deliver_event(struct fabric *fabric)
{
	struct rdma_cm_event *raw = fabric->event;
	struct rdma_cm_id *id = raw->id;
	uint8_t data[UINT8_MAX];
	struct conn_event event = {
		.type = type_of(raw->event),
		/* The library's own failures leave their cause in errno. */
		.status = raw->status == -1 && fabric->event_errno ? -fabric->event_errno :
								     raw->status,
		.data = data,
		.data_length = raw->param.conn.private_data ? raw->param.conn.private_data_len : 0,
	};

	if (event.data_length)
		memcpy(data, raw->param.conn.private_data, event.data_length);
	/* rdma_destroy_id() waits for this, and the state machine may destroy the id. */
	rdma_ack_cm_event(raw);

	fabric->removed |= event.type == EVENT_DEVICE_REMOVAL;
	if (event.type == EVENT_CONNECT_REQUEST)
		on_request(fabric, id, &event);
	else if (id->context)
		deliver(fabric, id->context, &event);
	else if (event.type != EVENT_DEVICE_REMOVAL)
		fabric->lane->strays[event.type][CONN_IDLE]++;
}

/* Any lane may read any event, so they are only counted. A QP's trouble shows in its CQ too. */
static bool read_async_events(const struct fabric *fabric)
{
	struct ibv_async_event event;

	while (!ibv_get_async_event(fabric->verbs, &event)) {
		/* These two are routine: data before the RTU, and a QP with an SRQ closing. */
		if (event.event_type != IBV_EVENT_COMM_EST &&
		    event.event_type != IBV_EVENT_QP_LAST_WQE_REACHED)
			oddities_add(&fabric->setup.facts->async_events,
				     ibv_event_type_str(event.event_type), 1);
		ibv_ack_async_event(&event);
	}
	return errno == EAGAIN || errno == EINTR;
}

bool fabric_acknowledge(struct fabric *fabric, enum fabric_source source)
{
	return source == FABRIC_CQ ? !cq_pool_rearm(&fabric->cqs) : read_async_events(fabric);
}
