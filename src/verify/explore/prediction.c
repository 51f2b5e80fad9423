// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "verify/explore/prediction.h"

#include "cm/compose.h"
#include "cm/timers.h"
#include "script/agent_request.h"

/* No timer is waited for after the first of these times, and no step is taken after the second. */
#define MOST_BEFORE_WAIT (6 * SECOND)
#define MOST_SPENT (26 * SECOND)
/* No program can put off the resending of a SIDR_REQ, so it must be answered within this time. */
#define MOST_UNANSWERED (1500 * MS)
/* Stand-ins for the ids in a packet. */
#define RIGHT_ID 1
#define WRONG_ID 2

static bool is_live(const struct predicted_id *id)
{
	return id->state != CM_STATE_NO_ID && id->state != CM_STATE_IDLE &&
	       id->state != CM_STATE_TIMEWAIT;
}

/* Whether the kernel finds the id by our GUID, with our id or our QP number. */
static bool is_indexed(const struct predicted_id *id)
{
	return id->knows_peer && is_live(id);
}

/* Returns the other connection that holds what @connection @shares with it, or NO_CONNECTION. */
static unsigned int holder_of(const struct prediction *prediction, const bool *shares,
			      unsigned int connection, bool even_in_timewait)
{
	for (unsigned int i = 0; shares[connection] && i < CONVERSATION_CONNECTIONS; i++) {
		const struct predicted_id *id = &prediction->ids[i];

		if (i != connection && shares[i] && id->knows_peer &&
		    (is_live(id) || (even_in_timewait && id->state == CM_STATE_TIMEWAIT)))
			return i;
	}
	return NO_CONNECTION;
}

static bool take_row(const struct conversation_step *step, enum cm_state state,
		     unsigned int conditions, struct step_effect *effect)
{
	effect->state = state;
	effect->row = cm_model_find(state, step->input, conditions);
	return effect->row->basis != CM_IMPOSSIBLE &&
	       !(effect->row->flags & CM_LINUX_KEEPS_RESENDING);
}

static unsigned int stale_condition(const struct prediction *prediction, unsigned int connection)
{
	return holder_of(prediction, prediction->setup.shares_qpn, connection, false) ==
			       NO_CONNECTION ?
		       0 :
		       CM_IF_STALE;
}

/* Whether a request that is no repeat may be sent. */
static bool may_request(const struct prediction *prediction, const struct conversation_step *step)
{
	/* A port that has been given up may be somebody else's by now. */
	if (prediction->has_unlistened && step->defect != DEFECT_PORT)
		return false;
	return !prediction->ids[step->connection].is_active &&
	       prediction->abandoned_ids + CONVERSATION_CONNECTIONS < AGENT_MAX_IDS;
}

static unsigned int request_conditions(const struct prediction *prediction,
				       const struct conversation_step *step)
{
	static const unsigned int conditions[DEFECT_COUNT] = {
		[DEFECT_PORT] = CM_IF_NO_LISTENER,
		[DEFECT_PKEY] = CM_IF_NO_PATH,
		[DEFECT_TRANSPORT] = CM_IF_REFUSED,
		[DEFECT_ALT_PATH] = CM_IF_BAD_ALT_PATH,
	};
	const bool fits =
		prediction->setup.listens_for_datagrams == (step->input == CM_INPUT_SIDR_REQ);

	return conditions[step->defect] | (fits ? 0 : CM_IF_REFUSED);
}

static bool consider_sidr_req(const struct prediction *prediction,
			      const struct conversation_step *step, struct step_effect *effect)
{
	if (prediction->ids[step->connection].state == CM_STATE_SIDR_REQ_RCVD)
		return take_row(step, CM_STATE_SIDR_REQ_RCVD, 0, effect);
	return may_request(prediction, step) &&
	       take_row(step, CM_STATE_NO_ID, request_conditions(prediction, step), effect);
}

static bool consider_req(const struct prediction *prediction, const struct conversation_step *step,
			 struct step_effect *effect)
{
	const struct predicted_id *id = &prediction->ids[step->connection];

	if (is_indexed(id))
		return take_row(step, id->state, 0, effect);
	/* Linux deviates in timewait, and the answer to another connection's id would be for that. */
	if (!may_request(prediction, step) || id->state == CM_STATE_TIMEWAIT ||
	    holder_of(prediction, prediction->setup.shares_id, step->connection, true) !=
		    NO_CONNECTION)
		return false;
	return take_row(step, CM_STATE_NO_ID,
			request_conditions(prediction, step) |
				stale_condition(prediction, step->connection),
			effect);
}

static bool has_wrong_id(const struct conversation_step *step)
{
	return step->defect == DEFECT_LOCAL_ID || step_has_zero_id(step) ||
	       step->defect == DEFECT_REMOTE_ID;
}

/* The fields by which the model tells which id a packet reaches, and under which conditions. */
static void sketch(const struct conversation_step *step, struct cm_mad *mad)
{
	cm_mad_init(mad, step_message(step));
	if (!step_has_zero_id(step))
		cm_set(mad, CM_LOCAL_ID, step->defect == DEFECT_LOCAL_ID ? WRONG_ID : RIGHT_ID);
	cm_set(mad, CM_ANSWERS, step->answers);
	cm_set(mad, CM_REASON, step->reason);
	cm_set(mad, CM_STATUS, step->reason);
}

static bool reaches(const struct predicted_id *id, const struct conversation_step *step,
		    const struct cm_mad *mad)
{
	if (cm_is_addressed_by_sender(mad))
		return is_indexed(id) && cm_get(mad, CM_LOCAL_ID) == RIGHT_ID &&
		       step->defect != DEFECT_GUID;
	return id->is_known && step->defect != DEFECT_REMOTE_ID &&
	       step->defect != DEFECT_REQUEST_ID &&
	       cm_reaches_id(mad, id->knows_peer ? RIGHT_ID : 0);
}

static bool may_send_dreq(const struct prediction *prediction, const struct conversation_step *step,
			  bool reaches_id)
{
	const struct predicted_id *id = &prediction->ids[step->connection];
	const bool is_timed = prediction_is_timed(prediction, step->connection);

	if (step->defect == DEFECT_LOCAL_ID || step->defect == DEFECT_REMOTE_ID)
		return true;
	/* A run would take the DREP for the id's own, and lose track of the id's timers. */
	if (is_timed && !reaches_id && id->state != CM_STATE_NO_ID && !has_wrong_id(step))
		return false;
	return !id->may_have_mra || (is_timed && prediction->setup.kernel.cancels_rep_after_mra);
}

static bool may_send_lap(const struct kernel_traits *kernel, const struct conversation_step *step)
{
	if (kernel->is_infiniband && step->defect == DEFECT_ALT_PATH)
		return kernel->survives_bad_lap;
	return kernel->is_known;
}

static bool consider_packet(const struct prediction *prediction,
			    const struct conversation_step *step, struct step_effect *effect)
{
	const struct predicted_id *id = &prediction->ids[step->connection];
	const bool id_is_taken = holder_of(prediction, prediction->setup.shares_id,
					   step->connection, false) != NO_CONNECTION;
	unsigned int conditions = 0;
	struct cm_mad mad;
	bool reaches_id;

	sketch(step, &mad);
	reaches_id = reaches(id, step, &mad);
	if (!id->has_begun || (cm_is_addressed_by_sender(&mad) && id_is_taken))
		return false;
	/* A run would take this REJ to have stopped the id's timer. */
	if (prediction_is_timed(prediction, step->connection) && cm_is_addressed_by_sender(&mad) &&
	    !id->knows_peer && is_live(id))
		return false;
	if (step->input == CM_INPUT_DREQ && !may_send_dreq(prediction, step, reaches_id))
		return false;
	if (step->input == CM_INPUT_REP) {
		/* The kernel would take the wrong id for ours. */
		if (!id->knows_peer && cm_get(&mad, CM_LOCAL_ID) != RIGHT_ID)
			return false;
		conditions |= id_is_taken ? CM_IF_ID_TAKEN : 0;
		conditions |= stale_condition(prediction, step->connection);
	}
	if (step->input == CM_INPUT_LAP && !may_send_lap(&prediction->setup.kernel, step))
		return false;
	if (step->input == CM_INPUT_LAP && !prediction->setup.kernel.is_infiniband)
		conditions |= CM_IF_ROCE | CM_IF_BAD_ALT_PATH;
	if (step->defect == DEFECT_ALT_PATH)
		conditions |= CM_IF_BAD_ALT_PATH;
	if (step->defect == DEFECT_Q_KEY)
		conditions |= CM_IF_WRONG_Q_KEY;
	if (!id->knows_peer)
		conditions |= CM_IF_PEER_UNKNOWN;
	if (step->defect == DEFECT_QPN || step->defect == DEFECT_ZERO_LOCAL_ID_AND_QPN ||
	    !id->is_accepted)
		conditions |= CM_IF_WRONG_QPN;
	return take_row(step, reaches_id ? id->state : CM_STATE_NO_ID,
			conditions | cm_conditions_of(&mad), effect);
}

static const struct predicted_id *awaiting_sidr_rep(const struct prediction *prediction)
{
	for (size_t i = 0; i < CONVERSATION_CONNECTIONS; i++)
		if (prediction->ids[i].state == CM_STATE_SIDR_REQ_SENT)
			return &prediction->ids[i];
	return NULL;
}

static bool consider_connect(const struct prediction *prediction,
			     const struct conversation_step *step, struct step_effect *effect)
{
	if (prediction->ids[step->connection].has_begun)
		return false;
	if (!step->is_datagram)
		return take_row(step, CM_STATE_NO_ID, 0, effect);
	return !prediction->setup.has_short_timers && !awaiting_sidr_rep(prediction) &&
	       take_row(step, CM_STATE_NO_ID, CM_IF_DATAGRAM, effect);
}

static bool consider_call(const struct prediction *prediction, const struct conversation_step *step,
			  struct step_effect *effect)
{
	const struct predicted_id *id = &prediction->ids[step->connection];
	const bool may_reject = step->input == CM_INPUT_ACCEPT || step->input == CM_INPUT_REJECT ||
				step->input == CM_INPUT_ESTABLISH;

	if (id->state == CM_STATE_NO_ID || (may_reject && id->may_be_resending) ||
	    (step->fields && step->is_datagram != id->is_datagram))
		return false;
	if (step->defect != DEFECT_LONG_DATA)
		return take_row(step, id->state, 0, effect);
	return id->state == CM_STATE_SIDR_REQ_RCVD &&
	       take_row(step, id->state, CM_IF_TOO_MUCH_DATA, effect);
}

/* With no timer running, the step checks that one which was stopped stays so. */
static bool consider_timer(const struct prediction *prediction,
			   const struct conversation_step *step, struct step_effect *effect)
{
	const struct predicted_timer *timer = &prediction->timer;
	const struct predicted_id *id = &prediction->ids[step->connection];

	if (!prediction_is_timed(prediction, step->connection))
		return false;
	if (!timer->is_running)
		return timer->stopped_ns;
	if (timer->left_ns > SECOND / 2 && prediction->spent_ns > MOST_BEFORE_WAIT)
		return false;
	return take_row(step, id->state,
			(timer->resends_left ? CM_IF_RETRIES_LEFT : 0) |
				(id->is_disconnected ? CM_IF_DISCONNECTED : 0),
			effect);
}

/* Whether a SIDR_REQ would be resent soon, and the step does not prevent that. */
static bool is_overdue(const struct prediction *prediction, const struct conversation_step *step,
		       const struct cm_row *row)
{
	const struct predicted_id *id = awaiting_sidr_rep(prediction);

	return id && prediction->spent_ns > prediction->sidr_req_sent_ns + MOST_UNANSWERED &&
	       (id != &prediction->ids[step->connection] || row->next == CM_SAME_STATE);
}

bool prediction_consider(const struct prediction *prediction, const struct conversation_step *step,
			 struct step_effect *effect)
{
	bool allowed;

	*effect = (struct step_effect){ .older = NO_CONNECTION };
	if (step->input == CM_INPUT_TIMER)
		return consider_timer(prediction, step, effect);
	if (prediction->spent_ns > MOST_SPENT)
		return false;
	if (step->input == STEP_UNLISTEN)
		return prediction->has_listened && !prediction->has_unlistened;
	if (step->input == CM_INPUT_REQ)
		allowed = consider_req(prediction, step, effect);
	else if (step->input == CM_INPUT_SIDR_REQ)
		allowed = consider_sidr_req(prediction, step, effect);
	else if (step->input == CM_INPUT_CONNECT)
		allowed = consider_connect(prediction, step, effect);
	else if (step_message(step) != CM_NO_MESSAGE)
		allowed = consider_packet(prediction, step, effect);
	else
		allowed = consider_call(prediction, step, effect);
	if (!allowed || is_overdue(prediction, step, effect->row))
		return false;
	if (effect->row->flags & CM_CLOSES_OLDER) {
		const unsigned int older = holder_of(prediction, prediction->setup.shares_qpn,
						     step->connection, false);

		if (cm_model_find(prediction->ids[older].state, CM_INPUT_DISCONNECT, 0)
			    ->sends.message == CM_DREQ)
			effect->older = older;
	}
	return true;
}

static void wind_up(struct predicted_timer *timer)
{
	timer->left_ns = timer->interval_ns;
	if (timer->adds_response)
		timer->left_ns += cm_kernel_ns(CM_UPSTREAM_TIMEOUT);
}

/* Starts the timer of the state that the first connection has just entered. */
static void restart_timer(struct prediction *prediction, enum cm_input input)
{
	const struct conversation_setup *setup = &prediction->setup;
	const struct predicted_id *id = prediction->ids;
	const enum cm_timer kind = cm_timer_in(id->state);
	const uint64_t lifetime = cm_lifetime_of_ack(setup->ack_timeout);
	struct predicted_timer *timer = &prediction->timer;

	if (timer->is_running && timer->resends_left && !timer->adds_response &&
	    input != CM_INPUT_MRA)
		timer->stopped_ns = timer->interval_ns;
	timer->is_running = kind != CM_TIMER_NONE;
	timer->adds_response = false;
	if (input == CM_INPUT_MRA) {
		timer->interval_ns = cm_interval_after_mra_ns(setup->service_timeout, lifetime);
	} else if (kind == CM_TIMER_TIMEWAIT) {
		/* Our REP gives the setup's timeout as its ACK delay. */
		timer->interval_ns =
			cm_kernel_ns(id->is_active && id->knows_peer ?
					     cm_ack_exponent(setup->timeout, lifetime) :
					     setup->ack_timeout);
		timer->resends_left = 0;
	} else {
		timer->adds_response = id->is_active;
		timer->interval_ns =
			id->is_active ? 2 * cm_kernel_ns(lifetime) : cm_kernel_ns(setup->timeout);
		timer->resends_left = id->is_active ? CM_LINUX_RETRIES : setup->retries;
	}
	wind_up(timer);
}

static void note_sent(struct predicted_id *id, const struct conversation_step *step)
{
	const bool may_reach = step->defect != DEFECT_LOCAL_ID && step->defect != DEFECT_REMOTE_ID;

	if (step_is_handshake(id, step) && !id->has_ours && step->defect == DEFECT_NONE) {
		id->ours = *step;
		id->has_ours = true;
	}
	id->last_had_wrong_id = has_wrong_id(step);
	if (step->input == CM_INPUT_DREQ)
		id->last_dreq_had_wrong_id = has_wrong_id(step);
	if (step->input == CM_INPUT_MRA && step->answers == CM_ANSWERS_REP && may_reach &&
	    id->may_be_resending && !id->is_active)
		id->may_have_mra = true;
}

static void note_call(struct predicted_id *id, const struct conversation_step *step,
		      const struct cm_row *row)
{
	if (step->input != CM_INPUT_CONNECT && step->input != CM_INPUT_ACCEPT)
		return;
	if (step->input == CM_INPUT_CONNECT)
		id->is_datagram = step->is_datagram;
	id->may_be_resending |= !id->has_been_opened && !id->is_datagram;
	id->has_been_opened = true;
	if (row->flags & CM_FAILS)
		return;
	id->is_active = step->input == CM_INPUT_CONNECT;
	id->is_accepted = true;
	id->theirs = *step;
}

static void change_state(struct prediction *prediction, const struct conversation_step *step,
			 const struct cm_row *row)
{
	struct predicted_id *id = &prediction->ids[step->connection];

	id->state = row->next;
	id->took_dreq |= step->input == CM_INPUT_DREQ;
	if (id->state == CM_STATE_SIDR_REQ_SENT)
		prediction->sidr_req_sent_ns = prediction->spent_ns;
	if (id->state == CM_STATE_REQ_RCVD || id->state == CM_STATE_REP_RCVD) {
		id->knows_peer = true;
		id->state = cm_model_find(id->state, CM_INPUT_PREPARE_MRA, 0)->next;
	}
	if (prediction_is_timed(prediction, step->connection))
		restart_timer(prediction, step->input);
}

static void run_out(struct prediction *prediction)
{
	struct predicted_timer *timer = &prediction->timer;

	prediction->spent_ns += timer->left_ns;
	if (timer->adds_response)
		prediction->spent_ns +=
			cm_kernel_ns(CM_LONGEST_KNOWN_TIMEOUT) - cm_kernel_ns(CM_UPSTREAM_TIMEOUT);
	if (timer->resends_left)
		timer->resends_left--;
	wind_up(timer);
}

void prediction_apply(struct prediction *prediction, const struct conversation_step *step,
		      const struct step_effect *effect)
{
	struct predicted_id *id = &prediction->ids[step->connection];
	const struct cm_row *row = effect->row;

	if (!row) {
		prediction->has_unlistened |= step->input == STEP_UNLISTEN;
		if (step->input == CM_INPUT_TIMER) {
			prediction->spent_ns += prediction->timer.stopped_ns;
			prediction->timer.stopped_ns = 0;
		}
		return;
	}
	if (row->event == CM_EVENT_CONNECT_REQUEST) {
		prediction->abandoned_ids += id->state == CM_STATE_IDLE;
		*id = (struct predicted_id){ .ours = id->ours,
					     .has_ours = id->has_ours,
					     .is_datagram = step->input == CM_INPUT_SIDR_REQ };
	}
	id->has_begun = true;
	prediction->has_listened |= step_is_request(step);
	if (step->input == CM_INPUT_TIMER)
		run_out(prediction);
	else if (step_message(step) != CM_NO_MESSAGE)
		note_sent(id, step);
	else
		note_call(id, step, row);
	if (row->sends.message != CM_NO_MESSAGE && row->sends.message != CM_REJ &&
	    row->sends.message != CM_DREP && row->sends.message != CM_SIDR_REP)
		id->is_known = true;
	if (prediction_reports(id, row))
		id->may_be_resending = id->may_have_mra = false;
	id->is_disconnected |= row->event == CM_EVENT_DISCONNECTED;
	if (row->next != CM_SAME_STATE)
		change_state(prediction, step, row);
}

void prediction_pass_time(struct prediction *prediction, uint64_t ns)
{
	prediction->spent_ns += ns;
	prediction->timer.left_ns -= min_u64(ns, prediction->timer.left_ns);
}
