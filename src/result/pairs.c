// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* With several hosts: the worst pairs, and the host that explains the trouble. */
#include <string.h>

#include "report/report.h"

/* A host stands out if it is in this much of the trouble, and no other comes close. */
#define SHARE_EXPLAINED 0.8
#define CLEAR_LEAD 1.2

static double trouble_of(const json_t *pair)
{
	return (double)(doc_count(pair, "troubled") + doc_count(pair, "not_started"));
}

static double planned_of(const json_t *pair)
{
	return (double)(doc_count(pair, "attempts") + doc_count(pair, "not_started"));
}

static bool is_worse(const json_t *a, const json_t *b)
{
	if (trouble_of(a) != trouble_of(b))
		return trouble_of(a) > trouble_of(b);
	return doc_count(a, "connect_p99_us") > doc_count(b, "connect_p99_us");
}

size_t report_worst_pairs(const json_t *result, const json_t **worst, size_t most)
{
	const json_t *pairs = json_object_get(result, "peers");
	size_t count = 0;

	for (size_t i = 0; i < json_array_size(pairs); i++) {
		const json_t *pair = json_array_get(pairs, i);
		size_t at = count;

		for (; at && is_worse(pair, worst[at - 1]); at--)
			if (at < most)
				worst[at] = worst[at - 1];
		if (at < most)
			worst[at] = pair;
		count = min_u64(count + 1, most);
	}
	return count;
}

static void add_to(json_t *hosts, const char *host, const json_t *pair)
{
	const json_t *sums = json_object_get(hosts, host);

	json_object_set_new(
		hosts, host,
		json_pack("[ff]", json_number_value(json_array_get(sums, 0)) + trouble_of(pair),
			  json_number_value(json_array_get(sums, 1)) + planned_of(pair)));
}

json_t *report_host_sums(const json_t *result)
{
	const json_t *pairs = json_object_get(result, "peers");
	json_t *hosts = json_object();

	for (size_t i = 0; i < json_array_size(pairs); i++) {
		const json_t *pair = json_array_get(pairs, i);
		const char *client = doc_text(pair, "client_host"),
			   *server = doc_text(pair, "server_host");

		add_to(hosts, client, pair);
		if (strcmp(client, server) != 0)
			add_to(hosts, server, pair);
	}
	return hosts;
}

void report_find_standout(json_t *result)
{
	const json_t *pairs = json_object_get(result, "peers");
	double trouble = 0, planned = 0, best = 0, second = 0;
	json_t *hosts = report_host_sums(result), *sums;
	const char *host, *standout = NULL;

	for (size_t i = 0; i < json_array_size(pairs); i++) {
		trouble += trouble_of(json_array_get(pairs, i));
		planned += planned_of(json_array_get(pairs, i));
	}
	json_object_foreach(hosts, host, sums) {
		const double its_trouble = json_number_value(json_array_get(sums, 0));
		const double its_planned = json_number_value(json_array_get(sums, 1));
		/* A host that is in every pair has nothing to be compared with. */
		const double excess =
			planned > its_planned ?
				its_trouble / its_planned -
					(trouble - its_trouble) / (planned - its_planned) :
				0;

		if (its_trouble < SHARE_EXPLAINED * trouble || !(excess > 0))
			continue;
		second = fmax(second, fmin(best, excess));
		standout = excess > best ? host : standout;
		best = fmax(best, excess);
	}
	doc_set(result, doc_of_text(best > CLEAR_LEAD * second ? standout : NULL), "standout_host");
	json_decref(hosts);
}
