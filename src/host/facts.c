// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "host/facts.h"

#include <string.h>

const char *const transport_names[] = { "InfiniBand", "RoCE", "iWARP", NULL };
const char *const counter_group_names[] = { "tx_msgs", "tx_retries", "rx_msgs", "rx_duplicates",
					    NULL };
const char *const counter_message_names[] = { "req",  "mra",	  "rej",      "rep", "rtu", "dreq",
					      "drep", "sidr_req", "sidr_rep", "lap", "apr", NULL };
const char *const resource_names[] = { "cm_ids", "qps", "cqs", "mrs", NULL };
const char *const finding_level_names[] = { "ok", "warning", "fail", "fatal", NULL };

void end_facts_init(struct end_facts *facts)
{
	*facts = (struct end_facts){
		.qp_timeout = UNSET,
		.packet_lifetime = UNSET,
		.cpu_us = UNSET,
		.peak_rss_kib = UNSET,
		.trace_lost = UNSET,
	};
	for (int i = 0; i < CM_MESSAGE_COUNT; i++)
		facts->dropped[i] = UNSET;
	for (int i = 0; i < RESOURCE_COUNT; i++)
		facts->leaked[i] = UNSET;
}

void oddities_add(struct oddities *oddities, const char *name, uint64_t count)
{
	size_t i = 0;

	while (i < oddities->count && strcmp(oddities->list[i].name, name) != 0)
		i++;
	if (i >= COUNT_OF(oddities->list) - 1) {
		i = COUNT_OF(oddities->list) - 1;
		name = "other";
	}
	text_copy(oddities->list[i].name, sizeof(oddities->list[i].name), name);
	oddities->list[i].count += count;
	oddities->count = max_u64(oddities->count, i + 1);
}

static void add_all(struct oddities *into, const struct oddities *from)
{
	for (size_t i = 0; i < from->count; i++)
		oddities_add(into, from->list[i].name, from->list[i].count);
}

void end_facts_add(struct end_facts *into, const struct end_facts *from)
{
	into->qp_timeout = or_default(into->qp_timeout, from->qp_timeout);
	into->packet_lifetime = or_default(into->packet_lifetime, from->packet_lifetime);
	into->listeners += from->listeners;
	into->cqs += from->cqs;
	into->cq_entries += from->cq_entries;
	into->cq_resizes += from->cq_resizes;
	into->cq_resizes_refused += from->cq_resizes_refused;
	into->flushed += from->flushed;
	into->repeated_requests += from->repeated_requests;
	into->foreign_requests += from->foreign_requests;
	into->longest_stall_us = max_u64(into->longest_stall_us, from->longest_stall_us);
	for (int i = 0; i < RESOURCE_COUNT; i++)
		if (from->leaked[i] != UNSET)
			into->leaked[i] = or_default(into->leaked[i], 0) + from->leaked[i];
	add_all(&into->strays, &from->strays);
	add_all(&into->async_events, &from->async_events);
	if (!into->limit[0])
		text_copy(into->limit, sizeof(into->limit), from->limit);
}

void findings_add(struct findings *findings, enum finding_level level, const char *name,
		  const char *found, const char *needed, const char *fix)
{
	struct finding *finding;

	if (findings->count == COUNT_OF(findings->list))
		return;
	finding = &findings->list[findings->count++];
	finding->level = level;
	text_copy(finding->name, sizeof(finding->name), name);
	text_copy(finding->found, sizeof(finding->found), found);
	text_copy(finding->needed, sizeof(finding->needed), needed);
	text_copy(finding->fix, sizeof(finding->fix), level == FINDING_OK ? "" : fix);
}

void finding_describe(const struct finding *finding, char *text, size_t size)
{
	text[0] = '\0';
	text_append(text, size, "%s: found %s; need %s", finding->name, finding->found,
		    finding->needed);
	if (finding->fix[0])
		text_append(text, size, ". Fix: %s", finding->fix);
}

int findings_refuse(const struct findings *findings, struct error *err)
{
	for (size_t i = 0; i < findings->count; i++) {
		const struct finding *finding = &findings->list[i];

		char text[sizeof(err->text)];

		finding_describe(finding, text, sizeof(text));
		if (finding->level == FINDING_FATAL)
			return error_unsupported(err, text);
	}
	return 0;
}
