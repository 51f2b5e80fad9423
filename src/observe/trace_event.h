/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* The kernel tracepoints that show CM transmissions, decoded from their raw bytes. */
#ifndef CMSTRESS_OBSERVE_TRACE_EVENT_H
#define CMSTRESS_OBSERVE_TRACE_EVENT_H

#include "plan/fault.h"

enum trace_kind {
	TRACE_CALL, /* rdma_connect or rdma_accept: has the QP number and a port */
	TRACE_HANDSHAKE, /* the next event in that thread, which has the communication IDs */
	TRACE_RTU,
	TRACE_FIRST_DREP,
	TRACE_STATELESS_DREP,
	TRACE_MAD_SENT,
	TRACE_MAD_RECEIVED,
};

enum trace_field {
	FIELD_THREAD,
	FIELD_QPN,
	FIELD_LISTEN_ADDRESS,
	FIELD_LOCAL_ID,
	FIELD_REMOTE_ID,
	FIELD_TID,
	FIELD_ATTRIBUTE,
	FIELD_MAX_RETRIES,
	FIELD_COUNT,
};

/* Where the running kernel puts an event's fields. One that it lacks has size 0. */
struct trace_layout {
	enum trace_kind kind;
	uint16_t type;
	struct {
		uint32_t offset, size;
	} fields[FIELD_COUNT];
};

struct trace_event {
	enum trace_kind kind;
	uint64_t at_ns;
	uint32_t thread, qpn, local_id, remote_id, max_retries;
	uint32_t originator; /* the communication ID in a MAD's transaction ID */
	enum cm_message message;
	uint16_t port;
};

/* False for an event that is not listed, is cut short, or is not about the CM. */
bool trace_event_decode(const struct trace_layout *layouts, size_t count, const uint8_t *bytes,
			size_t size, struct trace_event *event);

#endif
