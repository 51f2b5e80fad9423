// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "engine/mad/mad.h"

const struct engine_ops *engine_for(const struct plan *plan)
{
	if (plan->engine == ENGINE_UDP)
		return &udp_engine;
	return plan->engine == ENGINE_UMAD ? &umad_engine : engine_default();
}
