// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "script/agent_request.h"

const char *const agent_op_names[] = { "listen",    "unlisten", "connect",    "accept",	 "reject",
				       "establish", "notify",	"disconnect", "destroy", "bind",
				       "forget",    "ping",	NULL };
const char *const parameter_names[] = {
	"status",    "qpn", "responder_resources", "initiator_depth", "retry_count",
	"rnr_retry", "srq", "flow_control",	   "packet_lifetime", NULL
};

void parameters_init(struct parameters *parameters)
{
	*parameters = (struct parameters){ .data.length = 0 };
	for (int i = 0; i < PARAMETER_COUNT; i++)
		parameters->of[i] = UNSET;
}
