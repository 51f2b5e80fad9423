// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "script/agent_request.h"

const char *const agent_op_names[] = { "listen",    "unlisten", "connect",    "accept",	 "reject",
				       "establish", "notify",	"disconnect", "destroy", "bind",
				       "forget",    "ping",	NULL };
const char *const parameter_names[] = { "status",
					"qpn",
					"responder_resources",
					"initiator_depth",
					"retry_count",
					"rnr_retry",
					"srq",
					"flow_control",
					"packet_lifetime",
					"port_space",
					"q_key",
					"vendor_id",
					"ece_options",
					"tos",
					"wrong_ah",
					"bad_lap",
					NULL };

const char *const ah_field_names[] = { "",
				       "port_num",
				       "sl",
				       "dlid",
				       "is_global",
				       "grh.dgid",
				       "grh.traffic_class",
				       "grh.hop_limit",
				       NULL };

bool agent_op_can_hang(enum agent_op op, enum cm_state state)
{
	static const enum cm_input inputs[AGENT_BIND] = {
		[AGENT_CONNECT] = CM_INPUT_CONNECT, [AGENT_ACCEPT] = CM_INPUT_ACCEPT,
		[AGENT_REJECT] = CM_INPUT_REJECT,   [AGENT_ESTABLISH] = CM_INPUT_ESTABLISH,
		[AGENT_NOTIFY] = CM_INPUT_NOTIFY,   [AGENT_DISCONNECT] = CM_INPUT_DISCONNECT,
		[AGENT_DESTROY] = CM_INPUT_DESTROY,
	};

	if (op < AGENT_CONNECT || op >= AGENT_BIND)
		return false;
	return cm_model_find(state, inputs[op], 0)->flags & CM_LINUX_KEEPS_RESENDING;
}

void parameters_init(struct parameters *parameters)
{
	*parameters = (struct parameters){ .data.length = 0 };
	for (int i = 0; i < PARAMETER_COUNT; i++)
		parameters->of[i] = UNSET;
}
