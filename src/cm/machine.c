// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * Turns each call, packet and timer into an input of the model: finds its id, and works out which
 * conditions hold. What then happens is in model.c.
 */
#include <errno.h>

#include "cm/machine_steps.h"
#include "cm/timers.h"

static int call(struct cm_machine *machine, uint32_t slot, struct cm_step step,
		struct cm_event *event)
{
	step.id = &machine->ids[slot];
	if (step.data_length > cm_size(CM_SIDR_REP, CM_DATA))
		step.conditions |= CM_IF_TOO_MUCH_DATA;
	return machine_step(machine, &step, event)->flags & CM_FAILS ? -EINVAL : 0;
}

int cm_connect(struct cm_machine *machine, uint32_t slot, uint16_t peer, const struct cm_mad *req,
	       uint8_t packet_lifetime, uint64_t now_ns)
{
	if (machine->ids[slot].state == CM_STATE_NO_ID) {
		struct cm_id *id = id_begin(machine, slot);

		id->active = true;
		id->peer = peer;
		id->packet_lifetime = packet_lifetime;
		id->timewait = (uint8_t)(packet_lifetime + 1);
		id->timeout = (uint8_t)cm_get(req, CM_REMOTE_TIMEOUT);
		id->retries = (uint8_t)cm_get(req, CM_RETRIES);
	}
	return call(machine, slot,
		    (struct cm_step){ .input = CM_INPUT_CONNECT, .now_ns = now_ns, .body = req },
		    NULL);
}

int cm_accept(struct cm_machine *machine, uint32_t slot, const struct cm_mad *rep, uint64_t now_ns)
{
	return call(machine, slot,
		    (struct cm_step){ .input = CM_INPUT_ACCEPT, .now_ns = now_ns, .body = rep },
		    NULL);
}

int cm_connect_datagram(struct cm_machine *machine, uint32_t slot, uint16_t peer,
			const struct cm_mad *req, uint8_t timeout, uint64_t now_ns)
{
	const struct cm_step step = { .input = CM_INPUT_CONNECT,
				      .conditions = CM_IF_DATAGRAM,
				      .now_ns = now_ns,
				      .body = req };

	if (machine->ids[slot].state == CM_STATE_NO_ID) {
		struct cm_id *id = id_begin(machine, slot);

		id->active = true;
		id->peer = peer;
		id->timeout = timeout;
		id->retries = CM_LINUX_RETRIES;
	}
	return call(machine, slot, step, NULL);
}

int cm_accept_datagram(struct cm_machine *machine, uint32_t slot, uint32_t qpn, const void *data,
		       size_t length)
{
	const struct cm_step step = {
		.input = CM_INPUT_ACCEPT, .data = data, .data_length = length, .qpn = qpn
	};

	return call(machine, slot, step, NULL);
}

int cm_reject(struct cm_machine *machine, uint32_t slot, const void *data, size_t length,
	      uint64_t now_ns)
{
	const struct cm_step step = {
		.input = CM_INPUT_REJECT, .now_ns = now_ns, .data = data, .data_length = length
	};

	return call(machine, slot, step, NULL);
}

int cm_establish(struct cm_machine *machine, uint32_t slot, uint64_t now_ns)
{
	return call(machine, slot,
		    (struct cm_step){ .input = CM_INPUT_ESTABLISH, .now_ns = now_ns }, NULL);
}

int cm_notify(struct cm_machine *machine, uint32_t slot, struct cm_event *event)
{
	return call(machine, slot, (struct cm_step){ .input = CM_INPUT_NOTIFY }, event);
}

int cm_disconnect(struct cm_machine *machine, uint32_t slot, uint64_t now_ns)
{
	return call(machine, slot,
		    (struct cm_step){ .input = CM_INPUT_DISCONNECT, .now_ns = now_ns }, NULL);
}

void cm_destroy(struct cm_machine *machine, uint32_t slot)
{
	call(machine, slot, (struct cm_step){ .input = CM_INPUT_DESTROY }, NULL);
}

int cm_adopt(struct cm_machine *machine, uint32_t slot)
{
	const struct cm_mad *req = &machine->request;
	struct cm_id *id;

	if (machine->ids[slot].state != CM_STATE_NO_ID)
		return -EINVAL;
	id = id_begin(machine, slot);
	id->peer = machine->requester;
	if (req->message == CM_SIDR_REQ)
		return call(machine, slot,
			    (struct cm_step){ .input = CM_INPUT_SIDR_REQ, .received = req }, NULL);
	id->timeout = (uint8_t)cm_get(req, CM_TIMEOUT);
	id->retries = (uint8_t)cm_get(req, CM_RETRIES);
	id->timewait = (uint8_t)cm_get(req, CM_ACK_TIMEOUT);
	id->packet_lifetime = cm_lifetime_of_ack(id->timewait);
	call(machine, slot, (struct cm_step){ .input = CM_INPUT_REQ, .received = req }, NULL);
	return call(machine, slot, (struct cm_step){ .input = CM_INPUT_PREPARE_MRA }, NULL);
}

void cm_refuse(struct cm_machine *machine, enum cm_condition why, const void *data, size_t length)
{
	const struct cm_step step = { .input = cm_input_of(machine->request.message),
				      .conditions = why,
				      .received = &machine->request,
				      .peer = machine->requester,
				      .data = data,
				      .data_length = length };

	machine_step(machine, &step, NULL);
}

/* The id whose peer has the sender's GUID, and the sender's id or QPN. */
static struct cm_id *find_by_sender(const struct cm_machine *machine, const struct cm_step *step,
				    enum cm_key key)
{
	const struct cm_mad *mad = step->received;
	const uint64_t guid = cm_get(mad, mad->message == CM_REJ ? CM_INFO : CM_GUID);

	return id_find_remote(machine, step->peer, key, guid,
			      cm_get(mad, key == CM_BY_ID ? CM_LOCAL_ID : CM_QPN));
}

static struct cm_id *addressee(const struct cm_machine *machine, const struct cm_step *step)
{
	struct cm_id *id;

	if (step->input == CM_INPUT_SIDR_REQ)
		return id_find_remote(machine, step->peer, CM_BY_ID, SIDR_GUID,
				      cm_get(step->received, CM_REQUEST_ID));
	if (cm_is_addressed_by_sender(step->received))
		return find_by_sender(machine, step, CM_BY_ID);
	id = id_find_local(machine, cm_receivers_id(step->received));
	if (!id || id->state == CM_STATE_NO_ID || id->peer != step->peer)
		return NULL;
	return cm_reaches_id(step->received, id->remote[CM_BY_ID]) ? id : NULL;
}

static unsigned int conditions_of(const struct cm_machine *machine, const struct cm_step *step)
{
	const struct cm_id *id = step->id;
	unsigned int conditions = cm_conditions_of(step->received);

	if (step->input == CM_INPUT_REP) {
		const struct cm_id *other = find_by_sender(machine, step, CM_BY_ID);

		if (other && other->state != CM_STATE_TIMEWAIT)
			conditions |= CM_IF_ID_TAKEN;
	}
	/* A QP that is connected cannot be connecting, so the peer has forgotten the older one. */
	if ((step->input == CM_INPUT_REQ || step->input == CM_INPUT_REP) &&
	    find_by_sender(machine, step, CM_BY_QPN))
		conditions |= CM_IF_STALE;
	if (id && !id->remote[CM_BY_ID])
		conditions |= CM_IF_PEER_UNKNOWN;
	if (id && step->input == CM_INPUT_DREQ && cm_get(step->received, CM_QPN) != id->qpn)
		conditions |= CM_IF_WRONG_QPN;
	if (step->input == CM_INPUT_SIDR_REP && cm_get(step->received, CM_Q_KEY) != CM_UDP_Q_KEY)
		conditions |= CM_IF_WRONG_Q_KEY;
	if (step->input == CM_INPUT_LAP && !machine->path)
		conditions |= CM_IF_BAD_ALT_PATH;
	else if (step->input == CM_INPUT_LAP)
		conditions |= cm_alt_path_conditions(step->received, machine->path->local_gid,
						     machine->path->infiniband);
	return conditions;
}

static enum cm_rx_status rx_status_of(const struct cm_row *row, const struct cm_step *step)
{
	if (row->flags & CM_DUPLICATE)
		return CM_RX_DUPLICATE;
	if (row->flags & CM_CLOSES_OLDER)
		return CM_RX_STALE;
	if (!step->id || row->condition == CM_IF_WRONG_QPN)
		return CM_RX_UNKNOWN_ID;
	return row->next == CM_SAME_STATE ? CM_RX_OUT_OF_STATE : CM_RX_TAKEN;
}

enum cm_rx_status cm_receive(struct cm_machine *machine, uint16_t peer, const struct cm_mad *mad,
			     uint64_t now_ns, struct cm_event *event)
{
	struct cm_step step = {
		.input = cm_input_of(mad->message), .now_ns = now_ns, .received = mad, .peer = peer
	};
	const struct cm_row *row;

	*event = (struct cm_event){ .slot = CM_NO_SLOT };
	step.id = addressee(machine, &step);
	step.conditions = conditions_of(machine, &step);
	/* Only the caller knows its listeners and slots, so cm_adopt() or cm_refuse() takes the step. */
	if ((step.input == CM_INPUT_REQ || step.input == CM_INPUT_SIDR_REQ) && !step.id &&
	    !(step.conditions & CM_IF_STALE)) {
		machine->request = *mad;
		machine->requester = peer;
		event->type = CM_EVENT_CONNECT_REQUEST;
		return CM_RX_TAKEN;
	}
	row = machine_step(machine, &step, event);
	if (row->event == CM_EVENT_CONNECT_RESPONSE)
		call(machine, event->slot, (struct cm_step){ .input = CM_INPUT_PREPARE_MRA }, NULL);
	if (row->flags & CM_CLOSES_OLDER) {
		const struct cm_id *older = find_by_sender(machine, &step, CM_BY_QPN);

		if (older->state == CM_STATE_ESTABLISHED || older->state == CM_STATE_LAP_RCVD)
			cm_disconnect(machine, id_slot(machine, older), now_ns);
	}
	return rx_status_of(row, &step);
}

void cm_restart_resend_timer(struct cm_machine *machine, uint32_t slot, uint64_t now_ns)
{
	const struct cm_id *id = &machine->ids[slot];

	if (id->pending && alarms_of(&machine->alarms, slot) != NEVER)
		alarms_set(&machine->alarms, slot, now_ns + id->pending->interval_ns);
}

bool cm_expire(struct cm_machine *machine, uint64_t now_ns, struct cm_event *event)
{
	const struct alarm alarm = alarms_next(&machine->alarms);
	struct cm_id *id = &machine->ids[alarm.item];
	struct cm_step step = { .input = CM_INPUT_TIMER, .id = id, .now_ns = now_ns };

	if (alarm.at_ns > now_ns)
		return false;
	if (id->disconnected)
		step.conditions |= CM_IF_DISCONNECTED;
	if (id->pending && id->pending->resends_left) {
		step.conditions |= CM_IF_RETRIES_LEFT;
		id->pending->resends_left--;
		alarms_set(&machine->alarms, alarm.item, now_ns + id->pending->interval_ns);
	}
	machine_step(machine, &step, event);
	return true;
}
