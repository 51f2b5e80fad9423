/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* The events of a connection. Most come from the engine, and the rest from its pool. */
#ifndef CMSTRESS_CONN_EVENT_H
#define CMSTRESS_CONN_EVENT_H

#include "cm/model.h"
#include "cm/qp_attrs.h"

enum conn_event_type {
	EVENT_START,
	EVENT_CONNECT_REQUEST,
	EVENT_ADDR_RESOLVED,
	EVENT_ADDR_ERROR,
	EVENT_ROUTE_RESOLVED,
	EVENT_ROUTE_ERROR,
	EVENT_CONNECT_RESPONSE,
	EVENT_ESTABLISHED,
	EVENT_CONNECT_ERROR,
	EVENT_UNREACHABLE,
	EVENT_REJECTED,
	EVENT_DISCONNECTED,
	EVENT_TIMEWAIT_EXIT,
	EVENT_DEVICE_REMOVAL,
	EVENT_ADDR_CHANGE,
	EVENT_OTHER, /* a CM event that no RC connection should get */
	EVENT_COMPLETIONS,
	EVENT_COMPLETION_ERROR,
	EVENT_WRONG_MESSAGE,
	EVENT_CLOSE,
	EVENT_ALARM,
	EVENT_PEER_SETTLED,
	EVENT_STOP,
	EVENT_ABANDON,
	EVENT_COUNT,
};

/* Returns EVENT_COUNT for CM_EVENT_NONE. */
static inline enum conn_event_type conn_event_type_of(enum cm_event_type type)
{
	static const enum conn_event_type types[CM_EVENT_COUNT] = {
		[CM_EVENT_NONE] = EVENT_COUNT,
		[CM_EVENT_CONNECT_REQUEST] = EVENT_CONNECT_REQUEST,
		[CM_EVENT_CONNECT_RESPONSE] = EVENT_CONNECT_RESPONSE,
		[CM_EVENT_ESTABLISHED] = EVENT_ESTABLISHED,
		[CM_EVENT_REJECTED] = EVENT_REJECTED,
		[CM_EVENT_UNREACHABLE] = EVENT_UNREACHABLE,
		[CM_EVENT_DISCONNECTED] = EVENT_DISCONNECTED,
		[CM_EVENT_TIMEWAIT_EXIT] = EVENT_TIMEWAIT_EXIT,
		[CM_EVENT_ADDR_ERROR] = EVENT_ADDR_ERROR,
	};

	return types[type];
}

/* Returns CM_EVENT_NONE for an event that the CM does not cause. */
static inline enum cm_event_type cm_event_type_of(enum conn_event_type type)
{
	for (enum cm_event_type event = 0; event < CM_EVENT_COUNT; event++)
		if (conn_event_type_of(event) == type)
			return event;
	return CM_EVENT_NONE;
}

struct conn_event {
	enum conn_event_type type;
	int32_t status;
	/* ROUTE_RESOLVED and CONNECT_REQUEST: the packet lifetime of the path. */
	uint8_t packet_lifetime;
	/*
	 * CONNECT_REQUEST, if the engine can see the REQ: the timers that it sets for our resends.
	 */
	bool has_req_timers;
	uint8_t cm_timeout, cm_retries;
	/* CONNECT_REQUEST: it came from a port or partition that this end does not serve. */
	bool must_refuse;
	/* ESTABLISHED: the length of timewait, if the engine has only now learnt it. */
	uint32_t timewait_ms;
	/* ESTABLISHED: as in struct engine_call, for a QP that librdmacm has made ready itself. */
	const struct qp_attrs *qp_attrs;
	/* COMPLETIONS: how many messages just arrived, and the total of completed sends or 0. */
	uint32_t received, completed;
	/* Private data that is not cmstress's own. */
	const uint8_t *data;
	size_t data_length;
};

/* A message that its call only queued has left, in a system call that lay between these times. */
struct conn_departure {
	enum cm_message message;
	uint64_t before_ns, after_ns;
};

#endif
