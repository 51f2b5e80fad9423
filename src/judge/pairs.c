// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* With several hosts: the worst pairs, and the host that explains the trouble. */
#include <stdlib.h>
#include <string.h>

#include "judge/judge.h"

/* A host stands out if it has this share of the trouble, and no other comes close. */
#define SHARE_EXPLAINED 0.8
#define CLEAR_LEAD 1.2

static bool is_worse(const struct pair *a, const struct pair *b)
{
	if (pair_troubled(a) != pair_troubled(b))
		return pair_troubled(a) > pair_troubled(b);
	return or_default(a->connect_p99_us, 0) > or_default(b->connect_p99_us, 0);
}

size_t result_worst_pairs(const struct result *result, const struct pair **worst, size_t most)
{
	size_t count = 0;

	EACH(pair, result->pairs) {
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

int host_trouble_by_name(const void *a, const void *b)
{
	return strverscmp(((const struct host_trouble *)a)->name,
			  ((const struct host_trouble *)b)->name);
}

host_list result_hosts(const struct result *result)
{
	host_list hosts = { 0 };
	size_t count = 0;

	EACH(pair, result->pairs) {
		struct host_trouble host = { pair->client_host.text, pair_troubled(pair),
					     pair_planned(pair) };

		*LIST_ADD(hosts) = host;
		host.name = pair->server_host.text;
		if (strcmp(pair->client_host.text, host.name) != 0)
			*LIST_ADD(hosts) = host;
	}
	LIST_SORT(hosts, host_trouble_by_name);
	EACH(host, hosts) {
		if (count && !host_trouble_by_name(&hosts.items[count - 1], host)) {
			hosts.items[count - 1].troubled += host->troubled;
			hosts.items[count - 1].planned += host->planned;
		} else {
			hosts.items[count++] = *host;
		}
	}
	hosts.count = count;
	return hosts;
}

void result_find_standout(struct result *result)
{
	double troubled = 0, planned = 0, best = 0, second = 0;
	const host_list hosts = result_hosts(result);
	const char *standout = "";

	EACH(pair, result->pairs) {
		troubled += pair_troubled(pair);
		planned += pair_planned(pair);
	}
	EACH(host, hosts) {
		double excess;

		/* A host that is in every pair has nothing to be compared with. */
		if (host->planned >= planned || host->troubled < SHARE_EXPLAINED * troubled)
			continue;
		excess = host->troubled / host->planned -
			 (troubled - host->troubled) / (planned - host->planned);
		if (!(excess > 0))
			continue;
		second = fmax(second, fmin(best, excess));
		standout = excess > best ? host->name : standout;
		best = fmax(best, excess);
	}
	result->standout_host = words_format("%s", best > CLEAR_LEAD * second ? standout : "");
	free(hosts.items);
}
