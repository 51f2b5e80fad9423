// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Clients down, servers across: how each pair of hosts fared. */
#include <stdlib.h>
#include <string.h>

#include "report/figures.h"
#include "report/markup.h"

#define MOST_SHOWN 48

struct shown_host {
	const char *name;
	double trouble;
};

struct heat {
	double planned, troubled, slowest_us;
};

struct map {
	struct shown_host hosts[MOST_SHOWN];
	size_t count;
	struct heat cells[MOST_SHOWN][MOST_SHOWN];
	double most_troubled, slowest_us;
};

static int by_name(const void *a, const void *b)
{
	return strverscmp(((const struct shown_host *)a)->name,
			  ((const struct shown_host *)b)->name);
}

/* If they do not all fit, those with most trouble are shown. */
static void choose_hosts(struct map *map, json_t *sums)
{
	const char *name;
	json_t *sum;

	json_object_foreach(sums, name, sum) {
		const struct shown_host host = { name, json_number_value(json_array_get(sum, 0)) };
		size_t calmest = 0;

		for (size_t i = 1; i < map->count; i++)
			if (map->hosts[i].trouble < map->hosts[calmest].trouble)
				calmest = i;
		if (map->count < MOST_SHOWN)
			map->hosts[map->count++] = host;
		else if (host.trouble > map->hosts[calmest].trouble)
			map->hosts[calmest] = host;
	}
	qsort(map->hosts, map->count, sizeof(*map->hosts), by_name);
}

static const struct shown_host *find(const struct map *map, const char *name)
{
	return bsearch(&(struct shown_host){ name, 0 }, map->hosts, map->count, sizeof(*map->hosts),
		       by_name);
}

static void fill(struct map *map, const json_t *pairs)
{
	for (size_t i = 0; i < json_array_size(pairs); i++) {
		const json_t *pair = json_array_get(pairs, i);
		const struct shown_host *client = find(map, doc_text(pair, "client_host"));
		const struct shown_host *server = find(map, doc_text(pair, "server_host"));
		struct heat *heat;

		if (!client || !server)
			continue;
		heat = &map->cells[client - map->hosts][server - map->hosts];
		heat->planned +=
			(double)(doc_count(pair, "attempts") + doc_count(pair, "not_started"));
		heat->troubled +=
			(double)(doc_count(pair, "troubled") + doc_count(pair, "not_started"));
		heat->slowest_us = fmax(heat->slowest_us, doc_number(pair, "connect_p99_us"));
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
		"<h2>Host by host</h2><p>Clients down, servers across: %s. %zu of %zu hosts are "
		"shown.</p>\n"
		"<div class=\"wide\"><table class=\"heat\"><tr><td></td>",
		map->most_troubled > 0 ? "attempts that failed or were retried" :
					 "the 99th percentile of connect time",
		map->count, all_hosts);
	for (size_t i = 0; i < map->count; i++) {
		fputs("<th scope=\"col\">", out);
		markup_text(out, map->hosts[i].name);
		fputs("</th>", out);
	}
	for (size_t i = 0; i < map->count; i++) {
		fputs("</tr>\n<tr><th scope=\"row\">", out);
		markup_text(out, map->hosts[i].name);
		fputs("</th>", out);
		for (size_t j = 0; j < map->count; j++)
			put_cell(out, map, &map->cells[i][j]);
	}
	fputs("</tr></table></div>\n", out);
}

void figure_heat_map(FILE *out, const json_t *result)
{
	const json_t *pairs = json_object_get(result, "peers");
	struct map map = { .count = 0 };
	json_t *sums;

	if (json_array_size(pairs) < 2)
		return;
	sums = report_host_sums(result);
	choose_hosts(&map, sums);
	fill(&map, pairs);
	put_map(out, &map, json_object_size(sums));
	json_decref(sums);
}
