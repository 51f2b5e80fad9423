// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Clients down, servers across: how each pair of hosts fared. */
#include <stdlib.h>

#include "report/figures.h"
#include "report/markup.h"

#define MOST_SHOWN 48
/* With more hosts than this, the map needs small print to fit on paper. */
#define CROWDED_ABOVE 12

struct heat {
	double planned, troubled, slowest_us;
};

struct map {
	const struct host_trouble *hosts;
	size_t count;
	struct heat cells[MOST_SHOWN][MOST_SHOWN];
	double most_troubled, slowest_us;
};

static int worst_first(const void *a, const void *b)
{
	const struct host_trouble *left = a, *right = b;

	if (left->troubled == right->troubled)
		return host_trouble_by_name(a, b);
	return left->troubled > right->troubled ? -1 : 1;
}

static const struct host_trouble *find(const struct map *map, const char *name)
{
	return bsearch(&(struct host_trouble){ .name = name }, map->hosts, map->count,
		       sizeof(*map->hosts), host_trouble_by_name);
}

static void fill(struct map *map, const struct result *result)
{
	EACH(pair, result->pairs) {
		const struct host_trouble *client = find(map, pair->client_host.text);
		const struct host_trouble *server = find(map, pair->server_host.text);
		struct heat *heat;

		if (!client || !server)
			continue;
		heat = &map->cells[client - map->hosts][server - map->hosts];
		heat->planned += pair_planned(pair);
		heat->troubled += pair_troubled(pair);
		heat->slowest_us = fmax(heat->slowest_us, real_of(pair->connect_p99_us));
		map->most_troubled = fmax(map->most_troubled, heat->troubled);
		map->slowest_us = fmax(map->slowest_us, heat->slowest_us);
	}
}

static void put_cell(FILE *out, const struct map *map, const struct heat *heat)
{
	const bool by_trouble = map->most_troubled > 0;
	const double depth = by_trouble ? heat->troubled / map->most_troubled :
					  heat->slowest_us / fmax(map->slowest_us, 1);
	const struct words slowest = units_time(heat->slowest_us / 1e6);

	if (!(heat->planned > 0)) {
		fputs("<td></td>", out);
		return;
	}
	fprintf(out,
		"<td style=\"background:rgba(%s,%.2f)\" title=\"%.0f of %.0f failed or retried; "
		"connect p99 %s\">%s</td>",
		by_trouble ? "220,50,40" : "50,120,220", 0.06 + 0.6 * depth, heat->troubled,
		heat->planned, slowest.text,
		by_trouble ? summary_number(heat->troubled).text : slowest.text);
}

static void put_map(FILE *out, const struct map *map, size_t all_hosts)
{
	fprintf(out,
		"<h2>Host by host</h2><p class=\"note\">Each row is a client, and each column a "
		"server. A cell has %s. A stronger colour is worse, and an empty cell was not "
		"tested. %zu of %zu hosts are shown.</p>\n"
		"<div class=\"wide\"><table class=\"heat\"%s><thead><tr><td></td>",
		map->most_troubled > 0 ?
			"the number of attempts that failed, needed a resend or never started" :
			"the time within which 99% of the handshakes finished",
		map->count, all_hosts, map->count > CROWDED_ABOVE ? " data-crowded" : "");
	for (size_t i = 0; i < map->count; i++) {
		fputs("<th scope=\"col\">", out);
		markup_text(out, map->hosts[i].name);
		fputs("</th>", out);
	}
	fputs("</tr></thead>\n", out);
	for (size_t i = 0; i < map->count; i++) {
		fputs("<tr><th scope=\"row\">", out);
		markup_text(out, map->hosts[i].name);
		fputs("</th>", out);
		for (size_t j = 0; j < map->count; j++)
			put_cell(out, map, &map->cells[i][j]);
		fputs("</tr>\n", out);
	}
	fputs("</table></div>\n", out);
}

void figure_heat_map(FILE *out, const struct result *result)
{
	host_list hosts = result_hosts(result);
	const size_t all_hosts = hosts.count;
	struct map map = { .hosts = hosts.items, .count = min_u64(all_hosts, MOST_SHOWN) };

	/* If they do not all fit, those with most trouble are shown. */
	LIST_SORT(hosts, worst_first);
	hosts.count = map.count;
	LIST_SORT(hosts, host_trouble_by_name);
	if (result->pairs.count > 1 && map.count) {
		fill(&map, result);
		put_map(out, &map, all_hosts);
	}
	free(hosts.items);
}
