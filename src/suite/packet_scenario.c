// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "suite/packet_scenario.h"

int packet_scenario_parse(struct scenario *scenario, struct error *err)
{
	const unsigned int line = scenario->statements.count ? scenario->statements.items->line : 1;

	error_set(err, STATUS_USAGE, "expected a 'run' line");
	return scenario_blame(scenario, line, err);
}

void packet_scenario_free(struct packet_scenario *packet)
{
}

int packet_scenarios_run(const struct batch *batch, struct error *err)
{
	return error_unsupported(err, "this version runs only plan scenarios");
}
