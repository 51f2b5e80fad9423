// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "verify/explore/step_text.h"

#include <errno.h>
#include <inttypes.h>

#include "conn/conn.h"
#include "verify/explore/step_values.h"

/* Each run has a GUID of its own, so these collide with no other conversation's. */
#define SHARED_QPN "0x77"
#define SHARED_ID "7"

static const char *const defect_words[DEFECT_COUNT] = {
	[DEFECT_NONE] = "",
	[DEFECT_LOCAL_ID] = " local_id=wrong",
	[DEFECT_ZERO_LOCAL_ID] = " local_id=0",
	[DEFECT_REMOTE_ID] = " remote_id=wrong",
	[DEFECT_TID] = " tid=wrong",
	[DEFECT_QPN] = " qpn=wrong",
	[DEFECT_ZERO_LOCAL_ID_AND_QPN] = " local_id=0 qpn=wrong",
	[DEFECT_GUID] = " info=wrong",
	[DEFECT_PORT] = " port=wrong",
	[DEFECT_PKEY] = " pkey=wrong",
	[DEFECT_TRANSPORT] = " transport=wrong",
	[DEFECT_ALT_PATH] = " alt_remote_gid=wrong",
	[DEFECT_REQUEST_ID] = " request_id=wrong",
	[DEFECT_Q_KEY] = " q_key=wrong",
};

static const char *const call_words[CM_INPUT_COUNT + 1] = {
	[CM_INPUT_CONNECT] = "connect", [CM_INPUT_ACCEPT] = "accept",
	[CM_INPUT_REJECT] = "reject",	[CM_INPUT_ESTABLISH] = "establish",
	[CM_INPUT_NOTIFY] = "notify",	[CM_INPUT_DISCONNECT] = "disconnect",
	[CM_INPUT_DESTROY] = "destroy", [STEP_UNLISTEN] = "unlisten",
};

/* What our first REQ or REP says of the connection. Later ones are copies, and need no words. */
static void append_introduction(const struct prediction *prediction,
				const struct conversation_step *step, struct line *line)
{
	const struct conversation_setup *setup = &prediction->setup;
	const bool is_timed = prediction_is_timed(prediction, step->connection);

	if (step->input == CM_INPUT_REQ)
		LINE_APPEND(*line, " timeout=%d retries=%d ack_timeout=%u",
			    is_timed ? setup->timeout : LONG_TIMEOUT, setup->retries,
			    prediction_ack_timeout(prediction, step->connection));
	else if (is_timed)
		LINE_APPEND(*line, " ack_delay=%d", setup->timeout);
	if (setup->shares_qpn[step->connection])
		LINE_APPEND(*line, " qpn=" SHARED_QPN);
	if (setup->shares_id[step->connection] && step->defect != DEFECT_LOCAL_ID &&
	    step->defect != DEFECT_ZERO_LOCAL_ID)
		LINE_APPEND(*line, " local_id=" SHARED_ID);
	step_append_values(step, line);
}

static struct line sent_packet(const struct prediction *prediction,
			       const struct conversation_step *step)
{
	const struct predicted_id *id = &prediction->ids[step->connection];
	const enum cm_message message = step_message(step);
	struct line line =
		line_format("< %s%s", cm_message_titles[message], defect_words[step->defect]);

	if (message == CM_REQ && step->defect == DEFECT_ALT_PATH)
		LINE_APPEND(line, " alt_path=primary");
	if (cm_has(message, CM_ANSWERS))
		LINE_APPEND(line, " answers=%s", cm_answered_names[step->answers]);
	if (message == CM_REJ)
		LINE_APPEND(line, " reason=%d", step->reason);
	if (message == CM_SIDR_REP)
		LINE_APPEND(line, " status=%d", step->reason);
	if (message == CM_MRA && prediction_is_timed(prediction, step->connection))
		LINE_APPEND(line, " service_timeout=%d", prediction->setup.service_timeout);
	if (!step_is_handshake(id, step))
		step_append_values(step, &line);
	else if (!id->has_ours)
		append_introduction(prediction, step, &line);
	return line;
}

struct line step_text_stimulus(const struct prediction *prediction,
			       const struct conversation_step *step,
			       const struct step_effect *effect)
{
	struct line line = { "" };

	if (step->input == CM_INPUT_TIMER)
		return line;
	if (step_message(step) != CM_NO_MESSAGE)
		return sent_packet(prediction, step);
	LINE_APPEND(line, "%s", call_words[step->input]);
	if (step->defect == DEFECT_LONG_DATA)
		LINE_APPEND(line, " data=%0*d", 2 * ((int)cm_size(CM_SIDR_REP, CM_DATA) + 1), 1);
	if (step->input == CM_INPUT_CONNECT && step->is_datagram)
		LINE_APPEND(line, " port_space=udp");
	else if (step->input == CM_INPUT_CONNECT)
		LINE_APPEND(line, " packet_lifetime=%u",
			    prediction_ack_timeout(prediction, step->connection) - 1);
	if (effect->row && effect->row->flags & CM_FAILS)
		LINE_APPEND(line, " fails");
	else
		step_append_values(step, &line);
	return line;
}

static void append_after(const struct predicted_timer *timer, struct line *line)
{
	LINE_APPEND(*line, " after=%s%" PRIu64 "ms", timer->adds_response ? "response+" : "",
		    timer->interval_ns / MS);
}

/* Which message the kernel's REJ or MRA says that it answers (cm_format_rej). */
static enum cm_answered answered(const struct conversation_step *step, enum cm_state state)
{
	if (step->input == CM_INPUT_REQ || state == CM_STATE_MRA_REQ_SENT)
		return CM_ANSWERS_REQ;
	if (step->input == CM_INPUT_REP || state == CM_STATE_MRA_REP_SENT)
		return CM_ANSWERS_REP;
	return CM_ANSWERS_OTHER;
}

/*
 * A run holds the ids of a call's REJ or DREP against our last packet of the kind that it answers,
 * which is of no use if that one had a wrong id.
 */
static void append_ids(const struct predicted_id *id, enum cm_message message,
		       enum cm_answered answers, struct line *line)
{
	if (message == CM_DREP ? id->last_dreq_had_wrong_id :
				 answers != CM_ANSWERS_OTHER && id->last_had_wrong_id)
		LINE_APPEND(*line, " local_id=any remote_id=any");
	else if (!id->knows_peer)
		LINE_APPEND(*line, " remote_id=0");
}

struct line step_text_packet(const struct prediction *prediction,
			     const struct conversation_step *step, const struct step_effect *effect)
{
	const struct predicted_id *id = &prediction->ids[step->connection];
	const enum cm_message message = effect->row ? effect->row->sends.message : CM_NO_MESSAGE;
	const enum cm_answered answers = answered(step, effect->state);
	const bool is_answer = step_message(step) != CM_NO_MESSAGE;
	struct line line = { "" };

	if (message == CM_NO_MESSAGE)
		return line;
	LINE_APPEND(line, "> %s", cm_message_titles[message]);
	if (cm_has(message, CM_ANSWERS))
		LINE_APPEND(line, " answers=%s", cm_answered_names[answers]);
	if (message == CM_REJ)
		LINE_APPEND(line, " reason=%d", effect->row->sends.reason);
	if (message == CM_SIDR_REP)
		LINE_APPEND(line, " status=%d%s", effect->row->sends.status,
			    step->input == CM_INPUT_ESTABLISH ? " qpn=0" : "");
	if (!is_answer && (message == CM_REJ || message == CM_DREP))
		append_ids(id, message, answers, &line);
	/* Linux deviates here: see the model's row for a DREQ in timewait. */
	if (message == CM_DREP && effect->state == CM_STATE_TIMEWAIT && !id->took_dreq)
		LINE_APPEND(line, " tid=any");
	if (step->input == CM_INPUT_TIMER) {
		if (message != CM_DREQ)
			step_append_values(&id->theirs, &line);
		append_after(&prediction->timer, &line);
	} else if (!is_answer && !(effect->row->flags & CM_FAILS)) {
		step_append_values(step, &line);
	}
	return line;
}

struct line step_text_event(const struct prediction *prediction,
			    const struct conversation_step *step, const struct step_effect *effect)
{
	const struct predicted_id *id = &prediction->ids[step->connection];
	struct line line = { "" };

	if (!effect->row || !prediction_reports(id, effect->row))
		return line;
	LINE_APPEND(line, "event %s", conn_event_names[conn_event_type_of(effect->row->event)]);
	if (effect->row->event == CM_EVENT_ADDR_ERROR)
		return line_format("%s status=%d", line.text, -EINVAL);
	if (step->input == CM_INPUT_REJ || step->input == CM_INPUT_SIDR_REP)
		LINE_APPEND(line, " status=%d", step->reason);
	if (step_is_handshake(id, step) && prediction->setup.shares_qpn[step->connection])
		LINE_APPEND(line, " qpn=" SHARED_QPN);
	step_append_reported(step_is_handshake(id, step) && id->has_ours ? &id->ours : step, &line);
	if (step->input != CM_INPUT_TIMER)
		return line;
	if (effect->row->event != CM_EVENT_TIMEWAIT_EXIT)
		LINE_APPEND(line, " status=-ETIMEDOUT");
	append_after(&prediction->timer, &line);
	return line;
}
