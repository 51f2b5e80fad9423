// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* What the machine sends when its program calls, or a timer runs out. */
#include <errno.h>

#include "cm/machine_steps.h"
#include "cm/timers.h"

#define GUID_BYTES 8

void send_prepare(struct cm_mad *mad, enum cm_message message, const struct cm_id *id, uint64_t tid)
{
	cm_mad_init(mad, message);
	cm_set(mad, CM_TID, tid);
	cm_set(mad, CM_LOCAL_ID, id->local_id);
	cm_set(mad, CM_REMOTE_ID, id->remote[CM_BY_ID]);
}

void send_mirror(struct cm_mad *mad, enum cm_message message, const struct cm_mad *answered)
{
	cm_mad_init(mad, message);
	cm_set(mad, CM_TID, cm_get(answered, CM_TID));
	cm_set(mad, CM_LOCAL_ID, cm_get(answered, CM_REMOTE_ID));
	cm_set(mad, CM_REMOTE_ID, cm_get(answered, CM_LOCAL_ID));
}

void send_for(struct cm_machine *machine, const struct cm_id *id, const struct cm_mad *mad,
	      enum cm_sending why)
{
	machine->send(machine->context,
		      &(struct cm_outgoing){ mad, why, id_slot(machine, id), id->peer });
}

void send_rejection(struct cm_machine *machine, uint16_t peer, const struct cm_mad *rejected,
		    enum cm_reason reason, const void *data, size_t length)
{
	struct cm_mad rej;

	send_mirror(&rej, CM_REJ, rejected);
	cm_set(&rej, CM_ANSWERS, rejected->message == CM_REQ ? CM_ANSWERS_REQ : CM_ANSWERS_REP);
	cm_set(&rej, CM_REASON, reason);
	cm_set_bytes(&rej, CM_DATA, data, length);
	machine->send(machine->context,
		      &(struct cm_outgoing){ &rej, CM_SENT_FIRST, CM_NO_SLOT, peer });
}

static uint64_t pending_tid(const struct cm_id *id)
{
	return cm_get(&id->pending->mad, CM_TID);
}

/* Sends the id's flight, and starts the timer that will resend it. */
static void launch(struct cm_machine *machine, struct cm_id *id, enum cm_state state,
		   uint64_t now_ns)
{
	struct cm_pending_mad *pending = id->pending;

	id_enter(machine, id, state);
	pending->interval_ns = cm_resend_interval_ns(id->active ? ROLE_CLIENT : ROLE_SERVER,
						     id->packet_lifetime, id->timeout);
	pending->resends_left = id->retries;
	pending->had_mra = false;
	alarms_set(&machine->alarms, id_slot(machine, id), now_ns + pending->interval_ns);
	send_for(machine, id, &pending->mad, CM_SENT_FIRST);
}

static void set_out(struct cm_machine *machine, struct cm_id *id, const struct cm_mad *body,
		    uint64_t tid)
{
	struct cm_mad *mad = &id->pending->mad;

	*mad = *body;
	id->qpn = (uint32_t)cm_get(body, CM_QPN);
	cm_set(mad, CM_TID, tid);
	cm_set(mad, CM_LOCAL_ID, id->local_id);
	cm_set(mad, CM_REMOTE_ID, id->remote[CM_BY_ID]);
	cm_set(mad, CM_GUID, machine->guid);
}

int cm_connect(struct cm_machine *machine, uint32_t slot, uint16_t peer, const struct cm_mad *req,
	       uint8_t packet_lifetime, uint64_t now_ns)
{
	struct cm_id *id;

	if (machine->ids[slot].state != CM_STATE_FREE)
		return -EINVAL;
	id = id_begin(machine, slot);
	if (!id)
		return -ENOMEM;
	id->active = true;
	id->peer = peer;
	id->packet_lifetime = packet_lifetime;
	id->timeout = (uint8_t)cm_get(req, CM_REMOTE_TIMEOUT);
	id->retries = (uint8_t)cm_get(req, CM_RETRIES);
	set_out(machine, id, req, id->local_id);
	launch(machine, id, CM_STATE_REQ_SENT, now_ns);
	return 0;
}

int cm_adopt(struct cm_machine *machine, uint32_t slot)
{
	const struct cm_mad *req = &machine->request;
	struct cm_id *id;

	if (machine->ids[slot].state != CM_STATE_FREE)
		return -EINVAL;
	id = id_begin(machine, slot);
	if (!id)
		return -ENOMEM;
	id->pending->mad = *req;
	id->peer = machine->requester;
	id->timeout = (uint8_t)cm_get(req, CM_TIMEOUT);
	id->retries = (uint8_t)cm_get(req, CM_RETRIES);
	id->timewait = (uint8_t)cm_get(req, CM_ACK_TIMEOUT);
	id->packet_lifetime = cm_lifetime_of_ack(id->timewait);
	id_learn_remote(machine, id, req);
	id_enter(machine, id, CM_STATE_REQ_RCVD);
	return 0;
}

void cm_refuse(struct cm_machine *machine, enum cm_reason reason, const void *data, size_t length)
{
	send_rejection(machine, machine->requester, &machine->request, reason, data, length);
}

int cm_accept(struct cm_machine *machine, uint32_t slot, const struct cm_mad *rep, uint64_t now_ns)
{
	struct cm_id *id = &machine->ids[slot];

	if (id->state != CM_STATE_REQ_RCVD)
		return -EINVAL;
	set_out(machine, id, rep, pending_tid(id));
	launch(machine, id, CM_STATE_REP_SENT, now_ns);
	return 0;
}

/* Ends a handshake, in any of its four states. */
static void abort_handshake(struct cm_machine *machine, struct cm_id *id, const void *data,
			    size_t length)
{
	struct cm_mad rej;

	send_prepare(&rej, CM_REJ, id, pending_tid(id));
	cm_set(&rej, CM_ANSWERS,
	       id->state == CM_STATE_REQ_RCVD ? CM_ANSWERS_REQ :
	       id->state == CM_STATE_REP_RCVD ? CM_ANSWERS_REP :
						CM_ANSWERS_OTHER);
	cm_set(&rej, CM_REASON, CM_REASON_CONSUMER);
	cm_set_bytes(&rej, CM_DATA, data, length);
	/* We do not know the peer's id yet, so it must find the connection by our GUID. */
	if (id->state == CM_STATE_REQ_SENT) {
		cm_set(&rej, CM_REASON, CM_REASON_TIMEOUT);
		cm_set(&rej, CM_INFO_LENGTH, GUID_BYTES);
		cm_set(&rej, CM_INFO, machine->guid);
	}
	send_for(machine, id, &rej, CM_SENT_FIRST);
	id_enter(machine, id, CM_STATE_IDLE);
}

int cm_reject(struct cm_machine *machine, uint32_t slot, const void *data, size_t length)
{
	struct cm_id *id = &machine->ids[slot];

	if (id->state != CM_STATE_REQ_RCVD && id->state != CM_STATE_REP_RCVD)
		return -EINVAL;
	abort_handshake(machine, id, data, length);
	return 0;
}

/* An RTU or a DREP: nothing answers it, so it has no timer. */
static void send_last_word(struct cm_machine *machine, const struct cm_id *id,
			   enum cm_message message)
{
	struct cm_mad mad;

	send_prepare(&mad, message, id, pending_tid(id));
	send_for(machine, id, &mad, CM_SENT_FIRST);
}

int cm_establish(struct cm_machine *machine, uint32_t slot)
{
	struct cm_id *id = &machine->ids[slot];

	if (id->state != CM_STATE_REP_RCVD)
		return -EINVAL;
	send_last_word(machine, id, CM_RTU);
	id_enter(machine, id, CM_STATE_ESTABLISHED);
	return 0;
}

static void prepare_dreq(struct cm_mad *dreq, const struct cm_id *id)
{
	/* It is a transaction of its own, and libibumad leaves us only the low half of a TID. */
	send_prepare(dreq, CM_DREQ, id, id->local_id ^ UINT32_C(0x80000000));
	cm_set(dreq, CM_QPN, id->remote[CM_BY_QPN]);
}

int send_dreq(struct cm_machine *machine, struct cm_id *id, uint64_t now_ns)
{
	if (!id_ensure_pending(id))
		return -ENOMEM;
	prepare_dreq(&id->pending->mad, id);
	launch(machine, id, CM_STATE_DREQ_SENT, now_ns);
	return 0;
}

int cm_disconnect(struct cm_machine *machine, uint32_t slot, uint64_t now_ns)
{
	struct cm_id *id = &machine->ids[slot];

	if (id->state == CM_STATE_ESTABLISHED)
		return send_dreq(machine, id, now_ns);
	if (id->state == CM_STATE_DREQ_RCVD) {
		send_last_word(machine, id, CM_DREP);
		id_begin_timewait(machine, id, now_ns);
	}
	return id->state == CM_STATE_FREE ? -EINVAL : 0;
}

void cm_destroy(struct cm_machine *machine, uint32_t slot)
{
	struct cm_id *id = &machine->ids[slot];
	struct cm_mad dreq;

	switch ((enum cm_state)id->state) {
	case CM_STATE_REQ_SENT:
	case CM_STATE_REQ_RCVD:
	case CM_STATE_REP_SENT:
	case CM_STATE_REP_RCVD:
		abort_handshake(machine, id, NULL, 0);
		break;
	case CM_STATE_ESTABLISHED:
		prepare_dreq(&dreq, id);
		send_for(machine, id, &dreq, CM_SENT_FIRST);
		break;
	case CM_STATE_DREQ_RCVD:
		send_last_word(machine, id, CM_DREP);
		break;
	case CM_STATE_FREE:
	case CM_STATE_DREQ_SENT:
	case CM_STATE_TIMEWAIT:
	case CM_STATE_IDLE:
	case CM_STATE_COUNT:
		break;
	}
	id_enter(machine, id, CM_STATE_FREE);
}

bool cm_expire(struct cm_machine *machine, uint64_t now_ns, struct cm_event *event)
{
	const struct alarm alarm = alarms_next(&machine->alarms);
	struct cm_id *id = &machine->ids[alarm.item];

	*event = (struct cm_event){ .slot = alarm.item };
	if (alarm.at_ns > now_ns)
		return false;
	if (id->state == CM_STATE_TIMEWAIT) {
		id_enter(machine, id, CM_STATE_IDLE);
		event->type = CM_EVENT_TIMEWAIT_EXIT;
	} else if (id->pending->resends_left) {
		id->pending->resends_left--;
		alarms_set(&machine->alarms, alarm.item, now_ns + id->pending->interval_ns);
		send_for(machine, id, &id->pending->mad, CM_SENT_BY_TIMER);
	} else if (id->state == CM_STATE_DREQ_SENT) {
		id_begin_timewait(machine, id, now_ns);
		*event = (struct cm_event){ CM_EVENT_DISCONNECTED, alarm.item, -ETIMEDOUT };
	} else {
		id_enter(machine, id, CM_STATE_IDLE);
		*event = (struct cm_event){ CM_EVENT_UNREACHABLE, alarm.item, -ETIMEDOUT };
	}
	return true;
}
