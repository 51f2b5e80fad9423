// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "verify/explore/usual_step.h"

static enum cm_input opening(const struct prediction *prediction, const struct predicted_id *id,
			     enum cm_state target, bool kernel_first)
{
	const bool needs_active = target == CM_STATE_REQ_SENT || target == CM_STATE_MRA_REQ_RCVD ||
				  target == CM_STATE_MRA_REP_SENT ||
				  target == CM_STATE_SIDR_REQ_SENT;
	const bool needs_passive = target == CM_STATE_MRA_REQ_SENT || target == CM_STATE_REP_SENT ||
				   target == CM_STATE_MRA_REP_RCVD;

	if (!id->has_begun && !needs_passive && (needs_active || kernel_first))
		return CM_INPUT_CONNECT;
	return prediction->setup.listens_for_datagrams ? CM_INPUT_SIDR_REQ : CM_INPUT_REQ;
}

static enum cm_input closing(enum cm_state target, bool kernel_first)
{
	if (target == CM_STATE_DREQ_SENT || (target != CM_STATE_DREQ_RCVD && kernel_first))
		return CM_INPUT_DISCONNECT;
	return CM_INPUT_DREQ;
}

static enum cm_input usual_input(const struct prediction *prediction, const struct predicted_id *id,
				 enum cm_state target, bool kernel_first)
{
	switch (id->state) {
	case CM_STATE_NO_ID:
		return opening(prediction, id, target, kernel_first);
	case CM_STATE_REQ_SENT:
		return target == CM_STATE_MRA_REQ_RCVD ? CM_INPUT_MRA : CM_INPUT_REP;
	case CM_STATE_MRA_REQ_RCVD:
		return CM_INPUT_REP;
	case CM_STATE_REQ_RCVD:
	case CM_STATE_MRA_REQ_SENT:
	case CM_STATE_SIDR_REQ_RCVD:
		return CM_INPUT_ACCEPT;
	case CM_STATE_REP_SENT:
		return target == CM_STATE_MRA_REP_RCVD ? CM_INPUT_MRA : CM_INPUT_RTU;
	case CM_STATE_MRA_REP_RCVD:
		return CM_INPUT_RTU;
	case CM_STATE_REP_RCVD:
	case CM_STATE_MRA_REP_SENT:
		return CM_INPUT_ESTABLISH;
	case CM_STATE_ESTABLISHED:
		return target == CM_STATE_LAP_RCVD ? CM_INPUT_LAP : closing(target, kernel_first);
	case CM_STATE_LAP_RCVD:
		return closing(target, kernel_first);
	case CM_STATE_DREQ_SENT:
		return CM_INPUT_DREP;
	case CM_STATE_DREQ_RCVD:
		return CM_INPUT_DISCONNECT;
	case CM_STATE_SIDR_REQ_SENT:
		return CM_INPUT_SIDR_REP;
	case CM_STATE_IDLE:
	case CM_STATE_TIMEWAIT:
	case CM_STATE_COUNT:
		break;
	}
	return CM_INPUT_DESTROY;
}

struct conversation_step usual_step(const struct prediction *prediction, unsigned int connection,
				    enum cm_state target, bool kernel_first)
{
	const struct predicted_id *id = &prediction->ids[connection];
	struct conversation_step step = {
		.connection = connection, .input = usual_input(prediction, id, target, kernel_first)
	};

	if (step.input == CM_INPUT_MRA)
		step.answers = id->is_active ? CM_ANSWERS_REQ : CM_ANSWERS_REP;
	step.is_datagram = step.input == CM_INPUT_CONNECT && target == CM_STATE_SIDR_REQ_SENT;
	return step;
}
