// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "script/model_agent.h"

#include <stdlib.h>
#include <string.h>

#include "cm/timers.h"

/* The listener of run N has this port plus N. */
#define FIRST_PORT 30000

/* The field that holds each parameter of a call, and the one that an event reports it from. */
static const struct {
	enum parameter parameter;
	enum cm_field sent, reported;
} negotiated[] = {
	{ PARAMETER_RESPONDER_RESOURCES, CM_RESPONDER_RESOURCES, CM_INITIATOR_DEPTH },
	{ PARAMETER_INITIATOR_DEPTH, CM_INITIATOR_DEPTH, CM_RESPONDER_RESOURCES },
	{ PARAMETER_RETRY_COUNT, CM_RETRY_COUNT, CM_RETRY_COUNT },
	{ PARAMETER_RNR_RETRY, CM_RNR_RETRY, CM_RNR_RETRY },
	{ PARAMETER_SRQ, CM_SRQ, CM_SRQ },
	{ PARAMETER_FLOW_CONTROL, CM_FLOW_CONTROL, CM_FLOW_CONTROL },
	{ PARAMETER_ECE_OPTIONS, CM_ATTRIBUTE_MODIFIER, CM_ATTRIBUTE_MODIFIER },
};

void model_agent_open(struct model_agent *agent, uint64_t guid,
		      void (*send)(void *, const struct cm_outgoing *), void *context)
{
	cm_machine_init(&agent->machine, AGENT_MAX_RUNS * AGENT_MAX_IDS, guid, send, context);
	agent->machine.path = &agent->path;
}

void model_agent_close(struct model_agent *agent)
{
	cm_machine_free(&agent->machine);
	free(agent->replies.items);
}

static struct agent_reply *add_reply(struct model_agent *agent, enum conn_event_type event,
				     uint32_t slot, int32_t status)
{
	struct agent_reply *reply = LIST_ADD(agent->replies);

	*reply = (struct agent_reply){ .event = event,
				       .run = slot / AGENT_MAX_IDS,
				       .id = slot % AGENT_MAX_IDS,
				       .qpn = agent->qpn_base + slot };
	parameters_init(&reply->parameters);
	reply->parameters.of[PARAMETER_STATUS] = (uint32_t)status;
	return reply;
}

/* A message has ECE's vendor either in one field or in three. */
static uint64_t vendor_of(const struct cm_mad *mad)
{
	return cm_get(mad, CM_VENDOR_ID) | cm_get(mad, CM_VENDOR_ID_HIGH) << 16 |
	       cm_get(mad, CM_VENDOR_ID_MIDDLE) << 8 | cm_get(mad, CM_VENDOR_ID_LOW);
}

static void set_vendor(struct cm_mad *mad, uint64_t vendor)
{
	cm_set(mad, CM_VENDOR_ID, vendor);
	cm_set(mad, CM_VENDOR_ID_HIGH, vendor >> 16);
	cm_set(mad, CM_VENDOR_ID_MIDDLE, vendor >> 8);
	cm_set(mad, CM_VENDOR_ID_LOW, vendor);
}

/* @mad is the packet that raised the event, or NULL. */
static void report(struct model_agent *agent, const struct cm_event *event,
		   const struct cm_mad *mad)
{
	struct agent_reply *reply;
	struct parameters *seen;

	/* ucma_event_handler() discards the events of an id that the program has yet to accept. */
	if (event->type == CM_EVENT_NONE || agent->is_unaccepted[event->slot])
		return;
	reply = add_reply(agent, conn_event_type_of(event->type), event->slot, event->status);
	if (!mad)
		return;
	seen = &reply->parameters;
	reply->port = cm_get(mad, CM_SOURCE_PORT);
	for (size_t i = 0; i < COUNT_OF(negotiated); i++)
		seen->of[negotiated[i].parameter] = cm_get(mad, negotiated[i].reported);
	seen->of[PARAMETER_QPN] = cm_get(mad, CM_QPN);
	seen->of[PARAMETER_VENDOR_ID] = vendor_of(mad);
	if (mad->message == CM_SIDR_REQ || mad->message == CM_SIDR_REP) {
		const bool has_qp = event->type == CM_EVENT_ESTABLISHED;

		seen->of[PARAMETER_QPN] = has_qp ? cm_get(mad, CM_QPN) : 0;
		seen->of[PARAMETER_Q_KEY] = has_qp ? cm_get(mad, CM_Q_KEY) : 0;
	}
	seen->of[PARAMETER_PACKET_LIFETIME] = agent->machine.ids[event->slot].packet_lifetime;
	seen->data.length =
		(uint8_t)min_u64(cm_size(mad->message, CM_DATA), sizeof(seen->data.bytes));
	memcpy(seen->data.bytes, cm_bytes(mad, CM_DATA), seen->data.length);
}

/* Returns the run's last slot if all are in use, and the call on that one then fails. */
static uint32_t free_slot(const struct model_agent *agent, uint64_t run)
{
	uint32_t slot = (uint32_t)run * AGENT_MAX_IDS;

	while (agent->machine.ids[slot].state != CM_STATE_NO_ID && (slot + 1) % AGENT_MAX_IDS)
		slot++;
	return slot;
}

/* Returns the enum cm_condition for which a kernel would reject the request, or 0. */
static unsigned int screen(const struct model_agent *agent, const struct cm_mad *req, uint64_t run)
{
	const bool in_partition = cm_same_partition(cm_get(req, CM_PKEY), agent->path.pkey);
	struct cm_mad right = *req;

	if (run >= AGENT_MAX_RUNS || !agent->listens[run] ||
	    cm_get(req, CM_PORT_SPACE) != agent->port_spaces[run])
		return CM_IF_NO_LISTENER;
	if (req->message == CM_REQ &&
	    (!in_partition ||
	     memcmp(cm_bytes(req, CM_REMOTE_GID), agent->path.local_gid, CM_GID_BYTES) != 0))
		return CM_IF_NO_PATH;
	if (cm_alt_path_conditions(req, agent->path.local_gid, agent->path.infiniband))
		return CM_IF_BAD_ALT_PATH;
	/* Only on InfiniBand does a SIDR_REQ's P_Key matter, since it chooses the interface. */
	if ((req->message == CM_REQ) != (agent->port_spaces[run] == CM_PORT_SPACE_TCP) ||
	    (!in_partition && agent->path.infiniband))
		return CM_IF_REFUSED;
	cma_header_set_addresses(&right, agent->path.remote_ip, agent->path.local_ip);
	if (!cm_req_is_usable(req, false) || memcmp(right.bytes, req->bytes, CM_MAD_BYTES) != 0)
		return CM_IF_REFUSED;
	return 0;
}

static void take_request(struct model_agent *agent, struct cm_event *event,
			 const struct cm_mad *req)
{
	const uint64_t run = cm_get(req, CM_PORT) - FIRST_PORT;
	const unsigned int refusal = screen(agent, req, run);

	if (refusal) {
		cm_refuse(&agent->machine, refusal, NULL, 0);
		return;
	}
	event->slot = free_slot(agent, run);
	if (cm_adopt(&agent->machine, event->slot))
		return;
	report(agent, event, req);
	agent->is_unaccepted[event->slot] = true;
}

void model_agent_receive(struct model_agent *agent, const struct cm_mad *mad, uint64_t now_ns)
{
	struct cm_event event;

	cm_receive(&agent->machine, 0, mad, now_ns, &event);
	if (event.type == CM_EVENT_CONNECT_REQUEST)
		take_request(agent, &event, mad);
	else
		report(agent, &event, mad);
}

void model_agent_expire(struct model_agent *agent, uint64_t now_ns)
{
	struct cm_event event;

	while (cm_expire(&agent->machine, now_ns, &event))
		report(agent, &event, NULL);
}

static void set_parameters(const struct model_agent *agent, struct cm_mad *mad,
			   const struct parameters *given, uint32_t slot)
{
	for (size_t i = 0; i < COUNT_OF(negotiated); i++)
		cm_set(mad, negotiated[i].sent, or_default(given->of[negotiated[i].parameter], 0));
	set_vendor(mad, or_default(given->of[PARAMETER_VENDOR_ID], 0));
	cm_set(mad, CM_TRAFFIC_CLASS,
	       or_default(given->of[PARAMETER_TOS], agent->path.traffic_class));
	cm_set(mad, CM_QPN, agent->qpn_base + slot);
	cm_set_bytes(mad, CM_DATA, given->data.bytes, given->data.length);
}

static int send_req(struct model_agent *agent, const struct agent_request *call, uint32_t slot,
		    uint64_t now_ns)
{
	const uint64_t lifetime = or_default(call->parameters.of[PARAMETER_PACKET_LIFETIME],
					     agent->path.packet_lifetime);
	struct cm_mad req;

	cm_compose_req(&req, &agent->path, (uint16_t)call->port);
	set_parameters(agent, &req, &call->parameters, slot);
	cm_set(&req, CM_ACK_TIMEOUT, cm_ack_exponent(agent->ack_delay, lifetime));
	cm_set(&req, CM_TIMEOUT, agent->response_timeout);
	cm_set(&req, CM_REMOTE_TIMEOUT, agent->response_timeout);
	return cm_connect(&agent->machine, slot, 0, &req, (uint8_t)lifetime, now_ns);
}

static int send_rep(struct model_agent *agent, const struct agent_request *call, uint32_t slot,
		    uint64_t now_ns)
{
	struct cm_mad rep;
	int error;

	cm_mad_init(&rep, CM_REP);
	set_parameters(agent, &rep, &call->parameters, slot);
	cm_set(&rep, CM_ACK_DELAY, agent->ack_delay);
	error = cm_accept(&agent->machine, slot, &rep, now_ns);
	if (!error)
		agent->is_unaccepted[slot] = false;
	return error;
}

static int send_sidr_req(struct model_agent *agent, const struct agent_request *call, uint32_t slot,
			 uint64_t now_ns)
{
	const struct blob *data = &call->parameters.data;
	struct cm_mad req;

	cm_compose_sidr_req(&req, &agent->path, agent_request_port_space(call),
			    (uint16_t)call->port);
	cm_set_bytes(&req, CM_DATA, data->bytes, data->length);
	return cm_connect_datagram(&agent->machine, slot, 0, &req, agent->response_timeout, now_ns);
}

static void destroy(struct model_agent *agent, uint32_t slot)
{
	cm_destroy(&agent->machine, slot);
	agent->is_unaccepted[slot] = false;
}

static int perform(struct model_agent *agent, const struct agent_request *call, uint32_t slot,
		   uint64_t now_ns, struct cm_event *event)
{
	const struct blob *data = &call->parameters.data;

	switch (call->op) {
	case AGENT_LISTEN:
	case AGENT_UNLISTEN:
		agent->listens[call->run] = call->op == AGENT_LISTEN;
		break;
	case AGENT_CONNECT:
		if (agent_request_port_space(call) != CM_PORT_SPACE_TCP)
			return send_sidr_req(agent, call, slot, now_ns);
		return send_req(agent, call, slot, now_ns);
	case AGENT_ACCEPT:
		if (agent->machine.ids[slot].state == CM_STATE_SIDR_REQ_RCVD)
			return cm_accept_datagram(&agent->machine, slot, agent->qpn_base + slot,
						  data->bytes, data->length);
		return send_rep(agent, call, slot, now_ns);
	case AGENT_REJECT:
		return cm_reject(&agent->machine, slot, data->bytes, data->length, now_ns);
	case AGENT_ESTABLISH:
		return cm_establish(&agent->machine, slot, now_ns);
	case AGENT_NOTIFY:
		return cm_notify(&agent->machine, slot, event);
	case AGENT_DISCONNECT:
		return cm_disconnect(&agent->machine, slot, now_ns);
	case AGENT_DESTROY:
		destroy(agent, slot);
		break;
	case AGENT_FORGET:
		agent->listens[call->run] = false;
		for (uint32_t id = 0; id < AGENT_MAX_IDS; id++)
			destroy(agent, (uint32_t)call->run * AGENT_MAX_IDS + id);
		break;
	case AGENT_BIND:
		agent->port_spaces[call->run] = agent_request_port_space(call);
		break;
	case AGENT_PING:
		break;
	}
	return 0;
}

void model_agent_call(struct model_agent *agent, const struct agent_request *call, uint64_t now_ns)
{
	uint32_t slot = (uint32_t)(call->run * AGENT_MAX_IDS + call->id);
	struct cm_event event = { .type = CM_EVENT_NONE };
	struct agent_reply *reply;
	int status;

	if (call->op == AGENT_CONNECT)
		slot = free_slot(agent, call->run);
	status = perform(agent, call, slot, now_ns, &event);
	reply = add_reply(agent, EVENT_COUNT, slot, status);
	reply->port = FIRST_PORT + call->run;
	/* The userspace CM has one Q_Key, whatever the port space. */
	reply->parameters.of[PARAMETER_Q_KEY] = CM_UDP_Q_KEY;
	report(agent, &event, NULL);
}
