// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Counts each port once, however many ends and runs watched it at the same time. */
#include <string.h>

#include "result/result.h"

static int compare_port(const struct port *a, const struct port *b)
{
	int order = strcmp(a->host, b->host);

	if (!order)
		order = strcmp(a->boot_id, b->boot_id);
	if (!order)
		order = strcmp(a->device, b->device);
	return order ? order : compare_u64(a->number, b->number);
}

static int by_port_and_time(const void *a, const void *b)
{
	const struct port *left = a, *right = b;
	const int order = compare_port(left, right);

	return order ? order : compare_u64(left->from_us, right->from_us);
}

/* Counters never decrease, so the union runs from the lowest reading to the highest. */
static void absorb(struct port *into, const struct port *from)
{
	into->roles |= from->roles;
	into->to_us = max_u64(into->to_us, from->to_us);
	into->change.known &= from->change.known;
	for (int group = 0; into->change.known && group < COUNTER_GROUPS; group++) {
		for (int i = 0; i < CM_MESSAGE_COUNT; i++) {
			uint64_t *before = &into->before.of[group][i],
				 *change = &into->change.of[group][i];
			const uint64_t after =
				max_u64(*before + *change,
					from->before.of[group][i] + from->change.of[group][i]);

			*before = min_u64(*before, from->before.of[group][i]);
			*change = after - *before;
		}
	}
}

void result_join_ports(struct result *result)
{
	bool lacking[ROLE_COUNT] = { false };
	struct port *kept = result->ports.items;
	size_t count = 0;

	LIST_SORT(result->ports, by_port_and_time);
	EACH(port, result->ports) {
		if (count && !compare_port(&kept[count - 1], port) &&
		    port->from_us <= kept[count - 1].to_us)
			absorb(&kept[count - 1], port);
		else
			kept[count++] = *port;
	}
	result->ports.count = count;
	memset(result->counters, 0, sizeof(result->counters));
	result->all_ports =
		(struct counters){ .known = count && (!plan_peer_reports(&result->plan) ||
						      result->ends[ROLE_SERVER].known) };
	EACH(port, result->ports) {
		const enum role role = port->roles & 1U << ROLE_CLIENT ? ROLE_CLIENT : ROLE_SERVER;

		lacking[role] |= !port->change.known;
		result->counters[role].known = !lacking[role];
		result->all_ports.known &= port->change.known;
		fields_merge(counter_fields, &result->counters[role], &port->change, true);
		fields_merge(counter_fields, &result->all_ports, &port->change, true);
	}
}
