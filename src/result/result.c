// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "result/result.h"

#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "config.h"
#include "os/system.h"

struct result *result_new(const struct plan *plan)
{
	struct result *result = memory_new(1, sizeof(*result));

	*result = (struct result){
		.format = RESULT_FORMAT, .version = PACKAGE_VERSION, .merged = 1, .plan = *plan
	};
	fields_init(result_fields, result);
	memset(result->dropped, 0, sizeof(result->dropped));
	return result;
}

struct result *result_unstarted(const struct plan *plan, const char *why)
{
	struct result *result = result_new(plan);

	result->began_unix_us = system_unix_us();
	result->not_started = or_default(plan_attempts(plan), plan->connections);
	lines_add(&result->errors, "%s", why);
	lines_add(&result->problems, "%s", why);
	result_derive(result);
	return result;
}

void result_free(struct result *result)
{
	if (!result)
		return;
	fields_free(result_fields, result);
	json_decref(result->source);
	free(result);
}

void result_add_end(struct result *result, enum role role, struct end_facts *facts)
{
	const struct device_facts *device = &facts->device;
	struct port *port = LIST_ADD(result->ports);

	if (facts->limit[0])
		text_copy(facts->limit_host, sizeof(facts->limit_host), device->host);
	result->ends[role].known = true;
	fields_merge(end_fields, &result->ends[role], facts, true);
	for (int message = 0; message < FAULT_MESSAGE_COUNT; message++)
		measure_add(&result->dropped[message], facts->dropped[message]);
	*LIST_ADD(result->devices) = (struct device){ *device, role };
	*port = (struct port){ .number = device->port,
			       .roles = 1U << role,
			       .from_us = facts->from_us,
			       .to_us = facts->to_us,
			       .change = facts->change,
			       .before = facts->before };
	port->before.known = facts->change.known;
	text_copy(port->host, sizeof(port->host), device->host);
	text_copy(port->boot_id, sizeof(port->boot_id), device->boot_id);
	text_copy(port->device, sizeof(port->device), device->name);
	/* A userspace CM has its own counters, and a host can run one on each address. */
	if (engine_traits[device->engine].userspace_cm)
		text_append(port->device, sizeof(port->device), " %s", device->gid);
}

void result_add_lost_end(struct result *result, enum role role, const struct plan *plan,
			 const struct device_facts *device)
{
	*LIST_ADD(result->devices) = (struct device){ *device, role };
	kernel_log_miss(&result->ends[role].kernel_log, device->host,
			"that end did not send its summary");
	for (enum cm_message message = 0; message < FAULT_MESSAGE_COUNT; message++)
		if (plan_drops_at(plan, message, role) && !result->dropped[message])
			result->dropped[message] = UNSET;
}

const struct device_facts *result_device(const struct result *result, enum role role)
{
	const struct device_facts *found = NULL;

	EACH(device, result->devices) {
		if (device->role == role && found)
			return NULL;
		if (device->role == role)
			found = &device->facts;
	}
	return found;
}

bool result_uses_kernel_cm(const struct result *result, enum role role)
{
	EACH(device, result->devices)
		if (device->role == role && !engine_traits[device->facts.engine].userspace_cm)
			return true;
	return false;
}

struct words result_host_name(enum role role, const char *host)
{
	if (!*host || strcmp(host, role_names[role]) == 0)
		return words_format("%s", role_names[role]);
	return words_format("%s %s", role_names[role], host);
}

struct words result_end_name(const struct result *result, enum role role)
{
	const struct device_facts *device = result_device(result, role);

	if (device)
		return result_host_name(role, device->host);
	/* A bare peer does not describe itself, so use the name that it was reached by. */
	if (role == ROLE_SERVER && result->pairs.count == 1)
		return result_host_name(role, result->pairs.items->peer.text);
	return words_format("%s", role_names[role]);
}

uint64_t result_status_count(const struct result *result, enum role role, enum outcome outcome,
			     int status)
{
	uint64_t count = 0;

	EACH(failure, result->failures)
		if (failure->first.end_outcome[role] == outcome &&
		    failure->first.status[role] == status)
			count += failure->count;
	return count;
}
