// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* What changed under a run: addresses, links, routes, neighbours, ports and devices. */
#include <fnmatch.h>

#include "judge/blockage.h"

/* As ibv_event_type_str() names those that cut or move a port's connections. */
#define PORT_EVENTS "@(port error|LID change|P_Key change|local catastrophic error)"

struct line result_describe_changes(const struct result *result)
{
	struct line line = { "" };

	for (enum role role = 0; role < ROLE_COUNT; role++) {
		const struct end_facts *end = &result->ends[role];

		for (const struct observation *seen = end->observations.list;
		     seen < end->observations.list + end->observations.count; seen++)
			if (seen->kind == OBSERVED_CHANGE)
				LINE_APPEND(line, "%sAt %s, the %s found %s",
					    line.text[0] ? ". " : "",
					    units_date(seen->unix_us, false).text,
					    result_host_name(role, seen->host).text, seen->found);
		for (size_t i = 0; i < end->async_events.count; i++)
			if (!fnmatch(PORT_EVENTS, end->async_events.list[i].name, FNM_EXTMATCH))
				LINE_APPEND(line,
					    "%sThe device of the %s reported '%s' during the run",
					    line.text[0] ? ". " : "",
					    result_end_name(result, role).text,
					    end->async_events.list[i].name);
	}
	if (result->outcomes[OUTCOME_DEVICE_REMOVED])
		LINE_APPEND(line, "%sAn RDMA device was removed during the run",
			    line.text[0] ? ". " : "");
	return line;
}

bool result_path_changed(const struct result *result)
{
	return result_describe_changes(result).text[0];
}
