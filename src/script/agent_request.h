/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* The rdma_cm calls that a packet scenario has a server make, and what the server says back. */
#ifndef CMSTRESS_SCRIPT_AGENT_REQUEST_H
#define CMSTRESS_SCRIPT_AGENT_REQUEST_H

#include "base/units.h"
#include "conn/event.h"

/* Scenarios under way at once, and the ids that each can have besides its listener. */
#define CALL_MOST_TALKS 128
#define CALL_MOST_IDS 8

enum verb {
	VERB_LISTEN,
	VERB_UNLISTEN,
	VERB_CONNECT,
	VERB_ACCEPT,
	VERB_REJECT,
	VERB_ESTABLISH,
	VERB_NOTIFY,
	VERB_DISCONNECT,
	VERB_DESTROY,
	/* No scenario names these. */
	VERB_BIND, /* takes a port, for a listener or for the lack of one */
	VERB_FORGET, /* destroys all that the talk has */
	VERB_PING, /* returns after every event that came before it */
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
	PARAMETER_COUNT,
};

struct parameters {
	uint64_t of[PARAMETER_COUNT]; /* UNSET where not given */
	struct blob data;
};

struct call {
	enum verb verb;
	uint64_t talk, id;
	uint64_t port; /* CONNECT: at the client */
	struct parameters parameters;
};

/* That a call has returned, with its negative errno as the status; or an event. */
struct notice {
	enum conn_event_type event; /* EVENT_COUNT for a return */
	uint64_t talk, id;
	uint64_t port; /* BIND: the listener's. CONNECT_REQUEST: the client's */
	uint64_t qpn; /* that the id claims */
	uint64_t took_us;
	struct parameters parameters;
};

extern const char *const verb_names[], *const parameter_names[];

void parameters_init(struct parameters *parameters);

static inline int32_t notice_status(const struct notice *notice)
{
	return (int32_t)(uint32_t)or_default(notice->parameters.of[PARAMETER_STATUS], 0);
}

#endif
