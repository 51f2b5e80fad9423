// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Counts each port once, however many ends and runs watched it at the same time. */
#include <stdlib.h>
#include <string.h>

#include "result/facts_codec.h"
#include "result/result.h"

static int compare_port(const json_t *a, const json_t *b)
{
	static const char *const keys[] = { "host", "boot_id", "device" };
	const uint64_t left = doc_count(a, "port"), right = doc_count(b, "port");

	for (size_t i = 0; i < COUNT_OF(keys); i++) {
		const int order = strcmp(doc_text(a, "%s", keys[i]), doc_text(b, "%s", keys[i]));

		if (order)
			return order;
	}
	return (left > right) - (left < right);
}

static int by_port_and_time(const void *a, const void *b)
{
	const json_t *left = *(json_t *const *)a, *right = *(json_t *const *)b;
	const int order = compare_port(left, right);
	const uint64_t first = doc_count(left, "from_us"), second = doc_count(right, "from_us");

	return order ? order : (first > second) - (first < second);
}

static bool has_role(const json_t *port, enum role role)
{
	const json_t *roles = json_object_get(port, "roles");

	for (size_t i = 0; i < json_array_size(roles); i++) {
		const char *name = json_string_value(json_array_get(roles, i));

		if (name && strcmp(name, role_names[role]) == 0)
			return true;
	}
	return false;
}

/* The counters never go back, so the union runs from the lowest reading to the highest. */
static void widen_counters(json_t *into, const json_t *from)
{
	struct counters before, change, other_before, other_change;

	counters_from_json(&before, json_object_get(into, "before"));
	counters_from_json(&change, json_object_get(into, "counters"));
	counters_from_json(&other_before, json_object_get(from, "before"));
	counters_from_json(&other_change, json_object_get(from, "counters"));
	for (int group = 0; group < COUNTER_GROUPS; group++) {
		for (int i = 0; i < COUNTER_MESSAGES; i++) {
			const uint64_t after =
				max_u64(before.of[group][i] + change.of[group][i],
					other_before.of[group][i] + other_change.of[group][i]);

			before.of[group][i] =
				min_u64(before.of[group][i], other_before.of[group][i]);
			change.of[group][i] = after - before.of[group][i];
		}
	}
	json_object_set_new(into, "before", counters_to_json(&before));
	json_object_set_new(into, "counters", counters_to_json(&change));
}

static void absorb(json_t *into, const json_t *from)
{
	json_t *roles = json_array();

	for (enum role role = 0; role < ROLE_COUNT; role++)
		if (has_role(into, role) || has_role(from, role))
			json_array_append_new(roles, json_string(role_names[role]));
	json_object_set_new(into, "roles", roles);
	doc_set(into, doc_of_count(max_u64(doc_count(into, "to_us"), doc_count(from, "to_us"))),
		"to_us");
	if (json_is_object(json_object_get(into, "counters")) &&
	    json_is_object(json_object_get(from, "counters")))
		widen_counters(into, from);
	else
		json_object_set_new(into, "counters", json_null());
}

static void join_overlaps(json_t *result)
{
	const json_t *ports = json_object_get(result, "ports");
	const size_t count = json_array_size(ports);
	json_t **sorted = calloc(count + 1, sizeof(json_t *)), *joined, *last = NULL;

	if (!sorted)
		return;
	for (size_t i = 0; i < count; i++)
		sorted[i] = json_array_get(ports, i);
	qsort(sorted, count, sizeof(json_t *), by_port_and_time);
	joined = json_array();
	for (size_t i = 0; i < count; i++) {
		if (last && !compare_port(last, sorted[i]) &&
		    doc_count(sorted[i], "from_us") <= doc_count(last, "to_us"))
			absorb(last, sorted[i]);
		else
			json_array_append(joined, last = sorted[i]);
	}
	json_object_set_new(result, "ports", joined);
	free(sorted);
}

void result_join_ports(json_t *result)
{
	json_t *totals = json_pack("{snsn}", "client", "server");
	bool known[ROLE_COUNT] = { true, true };
	const json_t *ports;

	join_overlaps(result);
	ports = json_object_get(result, "ports");
	for (size_t i = 0; i < json_array_size(ports); i++) {
		const json_t *port = json_array_get(ports, i);
		const enum role role = has_role(port, ROLE_CLIENT) ? ROLE_CLIENT : ROLE_SERVER;
		json_t *counters = json_object_get(port, "counters");
		json_t *part = json_pack("{sO?}", role_names[role], counters);

		known[role] &= json_is_object(counters);
		result_add_up(totals, part);
		json_decref(part);
	}
	for (enum role role = 0; role < ROLE_COUNT; role++)
		if (!known[role])
			json_object_set_new(totals, role_names[role], json_null());
	json_object_set_new(result, "counters", totals);
}
