// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "facts/facts.h"

#include <ctype.h>
#include <fnmatch.h>
#include <inttypes.h>
#include <string.h>

const char *const transport_names[] = { "InfiniBand", "RoCE", "iWARP", NULL };
const char *const gid_type_names[] = { "IB", "RoCE v1", "RoCE v2", NULL };
const char *const sa_answer_names[] = { "path", "no_path", "absent", "refused", "silent", NULL };
const char *const resource_names[] = { "cm_ids", "qps", "cqs", "mrs", NULL };
const char *const finding_level_names[] = { "ok", "warning", "fail", "fatal", NULL };

bool device_is_named(const struct device_facts *device, const char *name)
{
	return strcmp(name, device->name) == 0 ||
	       strcmp(name, words_format("%s:%" PRIu64, device->name, device->port).text) == 0;
}

const char *device_kind(const struct device_facts *device)
{
	static const char *const in_software[] = { "emulated InfiniBand", "Soft-RoCE",
						   "Soft-iWARP" };

	return (device->software ? in_software : transport_names)[device->transport];
}

void named_counts_add(struct named_counts *counts, const char *name, uint64_t count)
{
	size_t i = 0;

	while (i < counts->count && strcmp(counts->list[i].name, name) != 0)
		i++;
	if (i >= COUNT_OF(counts->list) - 1) {
		i = COUNT_OF(counts->list) - 1;
		name = "other";
	}
	text_copy(counts->list[i].name, sizeof(counts->list[i].name), name);
	counts->list[i].count += count;
	counts->count = max_u64(counts->count, i + 1);
}

uint64_t named_counts_sum(const struct named_counts *counts, const char *pattern)
{
	uint64_t sum = 0;

	for (size_t i = 0; i < counts->count; i++)
		if (!fnmatch(pattern, counts->list[i].name, FNM_EXTMATCH))
			sum += counts->list[i].count;
	return sum;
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
	text_append(text, size, "%s: %s", finding->name, finding->found);
	/* Beside a check that passed, only a figure tells the reader anything: how much is to spare. */
	if (finding->level == FINDING_OK ? isdigit((unsigned char)*finding->needed) :
					   *finding->needed)
		text_append(text, size, " (the run needs %s)", finding->needed);
	if (finding->fix[0])
		text_append(text, size, FIX_LEAD "%s", finding->fix);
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

bool device_uses_ip_stack(const struct device_facts *device)
{
	return device->engine == ENGINE_UDP ||
	       (device->software && device->transport != TRANSPORT_INFINIBAND);
}
