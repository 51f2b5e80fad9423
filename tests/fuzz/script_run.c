// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * The scenario runner against a faulty kernel. The input picks a built-in packet scenario, and
 * then spoils, loses and repeats what the model sends back. Every run must come to a verdict.
 */
#include "fuzz.h"
#include "script/dry_run.h"
#include "verify/load.h"
#include "verify/packet_scenario.h"

#define ORDER_BYTES 3
#define MOST_STEPS 100000

/* An order is an action, and two bytes for its details. */
static void spoil(struct dry_run *dry, const uint8_t order[ORDER_BYTES])
{
	struct agent_reply reply = { .event = order[1] % (EVENT_COUNT + 1),
				     .id = order[2] % AGENT_MAX_IDS };
	struct cm_mad mad, spoilt;

	cm_mad_init(&mad, order[1] % CM_MESSAGE_COUNT);
	if (dry->packets.count)
		mad = dry->packets.items[0];
	parameters_init(&reply.parameters);
	switch (order[0] % 8) {
	case 0:
		dry->packets.count = 0;
		spoilt = mad;
		spoilt.bytes[order[1]] ^= order[2];
		if (cm_decode(&mad, spoilt.bytes, CM_MAD_BYTES) != CM_DECODED)
			script_run_receive_malformed(&dry->run, 0, &mad,
						     script_find_flaw(&mad, false).text.text,
						     dry->now_ns);
		else
			*LIST_ADD(dry->packets) = mad;
		break;
	case 1:
		script_run_receive(&dry->run, order[2] % SCRIPT_CONNECTIONS, &mad, NULL,
				   dry->now_ns);
		break;
	case 2:
		reply.parameters.of[PARAMETER_STATUS] = (uint32_t)(int8_t)order[2];
		*LIST_ADD(dry->agent.replies) = reply;
		break;
	case 3:
		dry->packets.count = dry->agent.replies.count = 0;
		break;
	case 4:
		dry->now_ns += order[1] * 20 * MS;
		script_run_note_lag(&dry->run, order[2] * MS, dry->now_ns);
		break;
	default:
		break;
	}
}

void fuzz(char *text, size_t length)
{
	static scenario_list scenarios;
	const uint8_t *bytes = (const uint8_t *)text;
	struct dry_run *dry;
	struct error err;
	char line[256];

	if (!scenarios.count && scenarios_load(&scenarios, NULL, 0, SCENARIO_PACKET, &err))
		abort();
	if (!length || !scenarios.count)
		return;
	dry = dry_run_new(packet_scenario_script(scenarios.items[bytes[0] % scenarios.count]),
			  NULL);
	for (size_t at = 1; dry_run_step(dry); at += ORDER_BYTES) {
		if (at + ORDER_BYTES <= length)
			spoil(dry, bytes + at);
		if (at > MOST_STEPS * ORDER_BYTES)
			abort();
	}
	if (dry->run.verdict != SCRIPT_PASSED && !dry->run.observed[0])
		abort();
	script_run_lag_excuse(&dry->run);
	script_run_deviated(&dry->run);
	EACH(entry, dry->run.entries)
		script_describe_entry(entry, line, sizeof(line));
	dry_run_free(dry);
}
