// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Carries out one row of the model: makes its message, changes the state and sets the timer. */
#include <assert.h>
#include <errno.h>

#include "cm/compose.h"
#include "cm/machine_steps.h"
#include "cm/timers.h"

/* What Linux asks for in an MRA (CMA_CM_MRA_SETTING), which is about a minute. */
#define SERVICE_TIMEOUT 24

/* An answer takes its TID and its ids from the message that it answers. */
static void compose_answer(struct cm_mad *mad, const struct cm_step *step)
{
	const struct cm_mad *received = step->received;

	cm_set(mad, CM_TID, cm_get(received, CM_TID));
	cm_set(mad, CM_LOCAL_ID, cm_get(received, CM_REMOTE_ID));
	/* A REQ does not carry our id, which the peer first learns from an MRA or a REP. */
	if (step->id && mad->message == CM_MRA)
		cm_set(mad, CM_LOCAL_ID, step->id->local_id);
	cm_set(mad, CM_REMOTE_ID, cm_get(received, CM_LOCAL_ID));
	cm_set(mad, CM_ANSWERS, received->message == CM_REQ ? CM_ANSWERS_REQ : CM_ANSWERS_REP);
	cm_set(mad, CM_SERVICE_TIMEOUT, SERVICE_TIMEOUT);
}

/* Which message a program's REJ rejects (cm_format_rej). */
static enum cm_answered rejected_message(enum cm_state state)
{
	if (state == CM_STATE_REQ_RCVD || state == CM_STATE_MRA_REQ_SENT)
		return CM_ANSWERS_REQ;
	if (state == CM_STATE_REP_RCVD || state == CM_STATE_MRA_REP_SENT)
		return CM_ANSWERS_REP;
	return CM_ANSWERS_OTHER;
}

/* A request and a DREQ each begin a transaction. libibumad leaves us only the low half of a TID. */
static uint64_t tid_for(const struct cm_id *id, enum cm_message message)
{
	if (message == CM_REQ || message == CM_SIDR_REQ)
		return id->local_id;
	if (message == CM_DREQ)
		return id->local_id ^ UINT32_C(0x80000000);
	return cm_get(&id->pending->mad, CM_TID);
}

static void compose_for_call(const struct cm_machine *machine, struct cm_mad *mad,
			     const struct cm_step *step)
{
	struct cm_id *id = step->id;

	if (step->body && step->body->message == mad->message) {
		*mad = *step->body;
		id->qpn = (uint32_t)cm_get(mad, CM_QPN);
	}
	cm_set(mad, CM_TID, tid_for(id, mad->message));
	cm_set(mad, CM_LOCAL_ID, id->local_id);
	cm_set(mad, CM_REQUEST_ID, id->local_id);
	cm_set(mad, CM_REMOTE_ID, id->remote[CM_BY_ID]);
	cm_set(mad, CM_GUID, machine->guid);
	cm_set(mad, CM_ANSWERS, rejected_message(id->state));
	if (mad->message == CM_DREQ)
		cm_set(mad, CM_QPN, id->remote[CM_BY_QPN]);
}

static void compose_sidr_rep(struct cm_mad *mad, const struct cm_row *row,
			     const struct cm_step *step)
{
	cm_compose_sidr_rep(mad, step->received ? step->received : &step->id->pending->mad,
			    row->sends.status);
	if (row->flags & CM_FAILS)
		return;
	cm_set(mad, CM_QPN, step->qpn);
	cm_set_bytes(mad, CM_DATA, step->data, step->data_length);
}

static void compose(const struct cm_machine *machine, struct cm_mad *mad, const struct cm_row *row,
		    const struct cm_step *step)
{
	cm_mad_init(mad, row->sends.message);
	if (mad->message == CM_SIDR_REP)
		compose_sidr_rep(mad, row, step);
	else if (step->received)
		compose_answer(mad, step);
	else if (step->input == CM_INPUT_TIMER)
		*mad = step->id->pending->mad;
	else
		compose_for_call(machine, mad, step);
	if (mad->message != CM_REJ)
		return;
	cm_set(mad, CM_REASON, row->sends.reason);
	cm_set_bytes(mad, CM_DATA, step->data, step->data_length);
	/* The peer's id is not known yet, so the peer must find the connection by the GUID. */
	if (row->sends.reason == CM_REASON_TIMEOUT)
		cm_set_rej_guid(mad, machine->guid);
	if (step->received && row->sends.reason == CM_REASON_INVALID_ALT_GID)
		cm_set_rej_gid(mad, step->received);
}

static struct cm_pending_mad *keep_pending(struct cm_machine *machine, struct cm_id *id,
					   const struct cm_mad *mad)
{
	if (!id->pending) {
		id->pending = spares_take(&machine->spare_pending, sizeof(*id->pending));
		id->pending->interval_ns = id->pending->resends_left = 0;
	}
	id->pending->mad = *mad;
	return id->pending;
}

/* Returns how long the timer of the state that the id has just entered runs, or UNSET. */
static uint64_t start_timer(struct cm_machine *machine, struct cm_id *id,
			    const struct cm_step *step, const struct cm_mad *sent)
{
	const enum cm_timer timer = cm_timer_in(id->state);

	if (timer == CM_TIMER_NONE)
		return UNSET;
	if (timer == CM_TIMER_TIMEWAIT)
		return cm_kernel_ns(id->timewait);
	if (step->input == CM_INPUT_MRA) {
		id->pending->interval_ns = cm_interval_after_mra_ns(
			cm_get(step->received, CM_SERVICE_TIMEOUT), id->packet_lifetime);
	} else {
		/* The interval of a SIDR_REQ leaves out the packet lifetime, as a server's does. */
		const enum role role = id->active && id->state != CM_STATE_SIDR_REQ_SENT ?
					       ROLE_CLIENT :
					       ROLE_SERVER;

		keep_pending(machine, id, sent)->resends_left = id->retries;
		id->pending->interval_ns =
			cm_resend_interval_ns(role, id->packet_lifetime, id->timeout);
	}
	return id->pending->interval_ns;
}

static void change_state(struct cm_machine *machine, enum cm_state next, const struct cm_step *step,
			 const struct cm_mad *sent)
{
	struct cm_id *id = step->id;
	const bool is_request = step->input == CM_INPUT_REQ || step->input == CM_INPUT_SIDR_REQ;
	uint64_t length_ns;

	if (is_request || step->input == CM_INPUT_REP)
		id_learn_remote(machine, id, step->received);
	/* The program answers these messages later, and its answer needs their TID. */
	if (is_request || step->input == CM_INPUT_DREQ)
		keep_pending(machine, id, step->received);
	if (step->input == CM_INPUT_REP)
		id->timewait = (uint8_t)cm_ack_exponent(cm_get(step->received, CM_ACK_DELAY),
							id->packet_lifetime);
	id_enter(machine, id, next);
	length_ns = start_timer(machine, id, step, sent);
	alarms_set(&machine->alarms, id_slot(machine, id),
		   length_ns == UNSET ? NEVER : step->now_ns + length_ns);
}

static void transmit(struct cm_machine *machine, const struct cm_row *row,
		     const struct cm_step *step, enum cm_state state, const struct cm_mad *mad)
{
	struct cm_outgoing outgoing = { mad, CM_SENT_FIRST, state, CM_NO_SLOT, step->peer };

	if (step->input == CM_INPUT_TIMER)
		outgoing.why = CM_SENT_BY_TIMER;
	/* The port counts the REJ of a repeated REQ as a message of its own. */
	else if (row->flags & CM_DUPLICATE && mad->message != CM_REJ)
		outgoing.why = CM_SENT_FOR_REPEAT;
	if (!step->received) {
		outgoing.slot = id_slot(machine, step->id);
		outgoing.peer = step->id->peer;
	} else if (mad->message != CM_REJ) {
		outgoing.slot = cm_slot_for(machine, step->peer, step->received);
	}
	machine->send(machine->context, &outgoing);
}

static struct cm_event event_of(const struct cm_machine *machine, const struct cm_row *row,
				const struct cm_step *step)
{
	struct cm_event event = { row->event, step->id ? id_slot(machine, step->id) : CM_NO_SLOT,
				  0 };

	if (row->event == CM_EVENT_REJECTED)
		event.status = (int32_t)cm_get(step->received, CM_REASON);
	else if (row->event == CM_EVENT_ADDR_ERROR)
		event.status = -EINVAL;
	else if (step->input == CM_INPUT_SIDR_REP)
		event.status = (int32_t)cm_get(step->received, CM_STATUS);
	else if (step->input == CM_INPUT_TIMER && row->event != CM_EVENT_TIMEWAIT_EXIT)
		event.status = -ETIMEDOUT;
	return event;
}

const struct cm_row *machine_step(struct cm_machine *machine, const struct cm_step *step,
				  struct cm_event *event)
{
	const enum cm_state state = step->id ? step->id->state : CM_STATE_NO_ID;
	const struct cm_row *row = cm_model_find(state, step->input, step->conditions);
	struct cm_mad mad;

	assert(step->id || step->received);
	if (machine->coverage)
		machine->coverage->rows[step->input][state] |=
			(uint16_t)(1U << (row - cm_model[step->input].rows));
	if (row->sends.message != CM_NO_MESSAGE)
		compose(machine, &mad, row, step);
	if (step->id && row->next != CM_SAME_STATE)
		change_state(machine, row->next, step, &mad);
	if (row->sends.message != CM_NO_MESSAGE)
		transmit(machine, row, step, state, &mad);
	if (step->id && row->event == CM_EVENT_DISCONNECTED)
		step->id->disconnected = true;
	if (event)
		*event = event_of(machine, row, step);
	return row;
}
