/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * A packet scenario has an agent at the server make rdma_cm calls for it. This file defines the
 * requests to the agent, and the agent's replies.
 */
#ifndef CMSTRESS_SCRIPT_AGENT_REQUEST_H
#define CMSTRESS_SCRIPT_AGENT_REQUEST_H

#include "base/units.h"
#include "cm/cma_header.h"
#include "cm/qp_attrs.h"
#include "conn/event.h"

/* Scenarios under way at once, and the ids that each can have besides its listener. */
#define AGENT_MAX_RUNS 128
#define AGENT_MAX_IDS 8

/*
 * From 5.14 until commit b856101a1774 in this release, a LAP whose path cannot be used leaks a
 * reference to the id, and rdma_destroy_id() then never returns. Vendors backport that CM to lower
 * releases.
 */
#define AGENT_BAD_LAP_SAFE_SINCE "5.17"

enum agent_op {
	AGENT_LISTEN,
	AGENT_UNLISTEN,
	AGENT_CONNECT,
	AGENT_ACCEPT,
	AGENT_REJECT,
	AGENT_ESTABLISH,
	AGENT_NOTIFY,
	AGENT_DISCONNECT,
	AGENT_DESTROY,
	/* The calls below are the runner's, and no scenario names them. */
	AGENT_BIND, /* reserves a port, whether or not the scenario goes on to listen */
	AGENT_FORGET, /* destroys all the ids of the run */
	AGENT_PING, /* returns after every event that came before it */
};

enum parameter {
	PARAMETER_STATUS, /* an int32_t */
	PARAMETER_QPN,
	PARAMETER_RESPONDER_RESOURCES,
	PARAMETER_INITIATOR_DEPTH,
	PARAMETER_RETRY_COUNT,
	PARAMETER_RNR_RETRY,
	PARAMETER_SRQ,
	PARAMETER_FLOW_CONTROL,
	PARAMETER_PACKET_LIFETIME,
	PARAMETER_PORT_SPACE, /* as a service id has it; any but CM_PORT_SPACE_TCP makes a UD id */
	PARAMETER_Q_KEY,
	PARAMETER_VENDOR_ID, /* of ECE */
	PARAMETER_ECE_OPTIONS,
	PARAMETER_TOS,
	/* No scenario names these two. */
	PARAMETER_WRONG_AH, /* of a UD id's ESTABLISHED: an enum ah_field */
	PARAMETER_BAD_LAP, /* of a bind: the run will send a LAP whose path cannot be used */
	PARAMETER_COUNT,
};

/* The first field in which an event's ah_attr differs from the id's route. */
enum ah_field {
	AH_NONE,
	AH_PORT_NUM,
	AH_SL,
	AH_DLID,
	AH_IS_GLOBAL,
	AH_DGID,
	AH_TRAFFIC_CLASS,
	AH_HOP_LIMIT,
	AH_FIELD_COUNT
};

struct parameters {
	uint64_t of[PARAMETER_COUNT]; /* UNSET where not given */
	struct blob data;
};

struct agent_request {
	enum agent_op op;
	uint64_t run, id;
	uint64_t port; /* for a connect: the port at the client */
	struct parameters parameters;
};

/* An event; or the return of a call, whose status is 0 or a negative errno. */
struct agent_reply {
	enum conn_event_type event; /* EVENT_COUNT for a return */
	uint64_t run, id;
	/* For a bind or a connect, the id's own port; for a CONNECT_REQUEST, the client's. */
	uint64_t port;
	uint64_t qpn; /* the QP number that the id announces */
	uint64_t took_us;
	struct parameters parameters;
	/*
	 * For an accept, and the events of the handshake: what the CM has for the id's QP. For a
	 * connect: the id's path record, in the attributes that its fields will become.
	 */
	struct qp_attrs qp;
};

extern const char *const agent_op_names[], *const parameter_names[], *const ah_field_names[];

/*
 * Whether the call leaves Linux resending its REQ or REP, if the id is in @state. A later
 * rdma_destroy_id() then sleeps until the last resend has timed out, and no signal ends that.
 */
bool agent_op_can_hang(enum agent_op op, enum cm_state state);
void parameters_init(struct parameters *parameters);

static inline uint64_t agent_request_port_space(const struct agent_request *call)
{
	return or_default(call->parameters.of[PARAMETER_PORT_SPACE], CM_PORT_SPACE_TCP);
}

static inline int32_t agent_reply_status(const struct agent_reply *reply)
{
	return (int32_t)(uint32_t)or_default(reply->parameters.of[PARAMETER_STATUS], 0);
}

#endif
