// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* What the machine does with each message in each state. */
#include "cm/machine_steps.h"
#include "cm/timers.h"

/* What Linux asks for in an MRA: about a minute. */
#define SERVICE_TIMEOUT 24

struct arrival {
	struct cm_machine *machine;
	const struct cm_mad *mad;
	uint16_t peer;
	uint64_t now_ns;
	struct cm_event *event;
};

static enum cm_rx_status tell(const struct arrival *in, const struct cm_id *id,
			      enum cm_event_type type)
{
	*in->event = (struct cm_event){ type, id_slot(in->machine, id),
					(int32_t)cm_get(in->mad, CM_REASON) };
	return CM_TAKEN;
}

/* The id that the message names. Until a REP, only our half of the name is known. */
static struct cm_id *addressee(const struct arrival *in)
{
	struct cm_id *id = id_find_local(in->machine, cm_get(in->mad, CM_REMOTE_ID));

	if (!id || id->state == CM_STATE_FREE || id->peer != in->peer)
		return NULL;
	return id->state == CM_STATE_REQ_SENT ||
			       id->remote[CM_BY_ID] == cm_get(in->mad, CM_LOCAL_ID) ?
		       id :
		       NULL;
}

/* An MRA, an RTU or a DREP, for a REQ, REP or DREQ that we have had before. */
static enum cm_rx_status answer_repeat(const struct arrival *in, const struct cm_id *id,
				       enum cm_message message)
{
	struct cm_mad mad;

	send_prepare(&mad, message, id, cm_get(in->mad, CM_TID));
	cm_set(&mad, CM_ANSWERS, in->mad->message == CM_REQ ? CM_ANSWERS_REQ : CM_ANSWERS_REP);
	cm_set(&mad, CM_SERVICE_TIMEOUT, SERVICE_TIMEOUT);
	send_for(in->machine, id, &mad, CM_SENT_FOR_REPEAT);
	return CM_DUPLICATE;
}

/* A QP that is connected cannot be connecting, so the peer has forgotten the older connection. */
static bool rejected_as_stale(const struct arrival *in)
{
	struct cm_id *older = id_find_remote(in->machine, in->peer, CM_BY_QPN,
					     cm_get(in->mad, CM_GUID), cm_get(in->mad, CM_QPN));

	if (!older)
		return false;
	send_rejection(in->machine, in->peer, in->mad, CM_REASON_STALE, NULL, 0);
	if (older->state == CM_STATE_ESTABLISHED)
		send_dreq(in->machine, older, in->now_ns);
	return true;
}

static enum cm_rx_status on_req(const struct arrival *in)
{
	const struct cm_id *id =
		id_find_remote(in->machine, in->peer, CM_BY_ID, cm_get(in->mad, CM_GUID),
			       cm_get(in->mad, CM_LOCAL_ID));

	if (id && id->state == CM_STATE_REQ_RCVD)
		return answer_repeat(in, id, CM_MRA);
	if (id && id->state == CM_STATE_TIMEWAIT)
		send_rejection(in->machine, in->peer, in->mad, CM_REASON_STALE, NULL, 0);
	if (id)
		return CM_DUPLICATE;
	if (rejected_as_stale(in))
		return CM_STALE;
	in->machine->request = *in->mad;
	in->machine->requester = in->peer;
	*in->event = (struct cm_event){ CM_EVENT_REQUEST, CM_NO_SLOT, 0 };
	return CM_TAKEN;
}

static enum cm_rx_status on_rep(const struct arrival *in, struct cm_id *id)
{
	if (id->active && id->state == CM_STATE_REP_RCVD)
		return answer_repeat(in, id, CM_MRA);
	if (id->active && id->state == CM_STATE_ESTABLISHED)
		return answer_repeat(in, id, CM_RTU);
	if (id->state != CM_STATE_REQ_SENT)
		return CM_OUT_OF_STATE;
	if (rejected_as_stale(in)) {
		id_enter(in->machine, id, CM_STATE_IDLE);
		*in->event = (struct cm_event){ CM_EVENT_REJECTED, id_slot(in->machine, id),
						CM_REASON_STALE };
		return CM_TAKEN;
	}
	id->timewait = (uint8_t)cm_ack_exponent(cm_get(in->mad, CM_ACK_DELAY), id->packet_lifetime);
	id_learn_remote(in->machine, id, in->mad);
	id_enter(in->machine, id, CM_STATE_REP_RCVD);
	return tell(in, id, CM_EVENT_REPLY);
}

static enum cm_rx_status on_mra(const struct arrival *in, struct cm_id *id)
{
	const enum cm_state awaiting = cm_get(in->mad, CM_ANSWERS) == CM_ANSWERS_REQ ?
					       CM_STATE_REQ_SENT :
					       CM_STATE_REP_SENT;

	if (id->state != awaiting || cm_get(in->mad, CM_ANSWERS) > CM_ANSWERS_REP)
		return CM_OUT_OF_STATE;
	if (id->pending->had_mra)
		return CM_DUPLICATE;
	id->pending->had_mra = true;
	id->pending->interval_ns =
		cm_interval_after_mra_ns(cm_get(in->mad, CM_SERVICE_TIMEOUT), id->packet_lifetime);
	alarms_set(&in->machine->alarms, id_slot(in->machine, id),
		   in->now_ns + id->pending->interval_ns);
	return CM_TAKEN;
}

static enum cm_rx_status on_rej(const struct arrival *in, struct cm_id *id)
{
	if (id->state == CM_STATE_DREQ_RCVD || id->state == CM_STATE_TIMEWAIT ||
	    id->state == CM_STATE_IDLE)
		return CM_OUT_OF_STATE;
	id_enter(in->machine, id, CM_STATE_IDLE);
	return tell(in, id, CM_EVENT_REJECTED);
}

static enum cm_rx_status on_rtu(const struct arrival *in, struct cm_id *id)
{
	if (id->state != CM_STATE_REP_SENT)
		return CM_DUPLICATE;
	id_enter(in->machine, id, CM_STATE_ESTABLISHED);
	return tell(in, id, CM_EVENT_ESTABLISHED);
}

static enum cm_rx_status on_dreq(const struct arrival *in, struct cm_id *id)
{
	if (cm_get(in->mad, CM_QPN) != id->qpn)
		return CM_UNKNOWN_ID;
	if (id->state == CM_STATE_TIMEWAIT)
		return answer_repeat(in, id, CM_DREP);
	if (id->state == CM_STATE_DREQ_RCVD)
		return CM_DUPLICATE;
	/* In REP_SENT it stands for an RTU that was lost. In DREQ_SENT the two have crossed. */
	if (id->state != CM_STATE_ESTABLISHED && id->state != CM_STATE_REP_SENT &&
	    id->state != CM_STATE_DREQ_SENT)
		return CM_OUT_OF_STATE;
	if (!id_ensure_pending(id))
		return CM_NO_MEMORY;
	id->pending->mad = *in->mad;
	id_enter(in->machine, id, CM_STATE_DREQ_RCVD);
	return tell(in, id, CM_EVENT_DISCONNECTED);
}

static enum cm_rx_status on_drep(const struct arrival *in, struct cm_id *id)
{
	if (id->state != CM_STATE_DREQ_SENT)
		return CM_OUT_OF_STATE;
	id_begin_timewait(in->machine, id, in->now_ns);
	return tell(in, id, CM_EVENT_DISCONNECTED);
}

/* Our DREP may have been lost, and the peer would go on resending for over a minute. */
static enum cm_rx_status answer_statelessly(const struct arrival *in)
{
	struct cm_mad drep;

	send_mirror(&drep, CM_DREP, in->mad);
	in->machine->send(in->machine->context,
			  &(struct cm_outgoing){ &drep, CM_SENT_STATELESS,
						 cm_slot_for(in->machine, in->peer, in->mad),
						 in->peer });
	return CM_DUPLICATE;
}

enum cm_rx_status cm_receive(struct cm_machine *machine, uint16_t peer, const struct cm_mad *mad,
			     uint64_t now_ns, struct cm_event *event)
{
	static enum cm_rx_status (*const handlers[CM_MESSAGE_COUNT])(const struct arrival *,
								     struct cm_id *) = {
		[CM_MRA] = on_mra, [CM_REJ] = on_rej,	[CM_REP] = on_rep,
		[CM_RTU] = on_rtu, [CM_DREQ] = on_dreq, [CM_DREP] = on_drep,
	};
	const struct arrival in = { machine, mad, peer, now_ns, event };
	struct cm_id *id;

	*event = (struct cm_event){ .slot = CM_NO_SLOT };
	if (mad->message == CM_REQ)
		return on_req(&in);
	if (cm_get(mad, CM_REASON) == CM_REASON_TIMEOUT && !cm_get(mad, CM_REMOTE_ID))
		id = id_find_remote(machine, peer, CM_BY_ID, cm_get(mad, CM_INFO),
				    cm_get(mad, CM_LOCAL_ID));
	else
		id = addressee(&in);
	if (id)
		return handlers[mad->message](&in, id);
	return mad->message == CM_DREQ ? answer_statelessly(&in) : CM_UNKNOWN_ID;
}
