// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "result/facts_codec.h"

enum field_kind { FIELD_TEXT, FIELD_COUNT, FIELD_FLAG, FIELD_CHOICE };

struct field {
	const char *key;
	enum field_kind kind;
	size_t at, size;
	const char *const *choices;
};

#define FIELD(type, member, kind_)                                     \
	.key = #member, .kind = (kind_), .at = offsetof(type, member), \
	.size = sizeof(((type *)0)->member)
#define DEVICE(member, kind) FIELD(struct device_facts, member, kind)
#define END(member, kind) FIELD(struct end_facts, member, kind)
#define FINDING(member, kind) FIELD(struct finding, member, kind)

static const struct field device_fields[] = {
	{ DEVICE(host, FIELD_TEXT) },
	{ DEVICE(boot_id, FIELD_TEXT) },
	{ DEVICE(kernel, FIELD_TEXT) },
	{ DEVICE(version, FIELD_TEXT) },
	{ DEVICE(name, FIELD_TEXT) },
	{ DEVICE(port, FIELD_COUNT) },
	{ DEVICE(transport, FIELD_CHOICE), .choices = transport_names },
	{ DEVICE(software, FIELD_FLAG) },
	{ DEVICE(active, FIELD_FLAG) },
	{ DEVICE(guid, FIELD_TEXT) },
	{ DEVICE(firmware, FIELD_TEXT) },
	{ DEVICE(address, FIELD_TEXT) },
	{ DEVICE(gid, FIELD_TEXT) },
	{ DEVICE(gid_type, FIELD_TEXT) },
	{ DEVICE(ack_delay, FIELD_COUNT) },
	{ DEVICE(max_qp, FIELD_COUNT) },
	{ DEVICE(max_cqe, FIELD_COUNT) },
	{ 0 },
};

static const struct field end_fields[] = {
	{ END(qp_timeout, FIELD_COUNT) },
	{ END(packet_lifetime, FIELD_COUNT) },
	{ END(listeners, FIELD_COUNT) },
	{ END(cqs, FIELD_COUNT) },
	{ END(cq_entries, FIELD_COUNT) },
	{ END(cq_resizes, FIELD_COUNT) },
	{ END(cq_resizes_refused, FIELD_COUNT) },
	{ END(flushed, FIELD_COUNT) },
	{ END(repeated_requests, FIELD_COUNT) },
	{ END(foreign_requests, FIELD_COUNT) },
	{ END(longest_stall_us, FIELD_COUNT) },
	{ END(cpu_us, FIELD_COUNT) },
	{ END(peak_rss_kib, FIELD_COUNT) },
	{ END(trace_lost, FIELD_COUNT) },
	{ END(limit, FIELD_TEXT) },
	{ 0 },
};

static const struct field window_fields[] = {
	{ END(has_counters, FIELD_FLAG) },
	{ END(from_us, FIELD_COUNT) },
	{ END(to_us, FIELD_COUNT) },
	{ 0 },
};

static const struct field finding_fields[] = {
	{ FINDING(level, FIELD_CHOICE), .choices = finding_level_names },
	{ FINDING(name, FIELD_TEXT) },
	{ FINDING(found, FIELD_TEXT) },
	{ FINDING(needed, FIELD_TEXT) },
	{ FINDING(fix, FIELD_TEXT) },
	{ 0 },
};

static json_t *field_value(const struct field *field, const void *at)
{
	switch (field->kind) {
	case FIELD_TEXT:
		return doc_of_text(*(const char *)at ? at : NULL);
	case FIELD_FLAG:
		return json_boolean(*(const bool *)at);
	case FIELD_CHOICE:
		return doc_of_text(field->choices[*(const uint64_t *)at]);
	case FIELD_COUNT:
		break;
	}
	return doc_of_count(*(const uint64_t *)at);
}

static json_t *write_fields(json_t *doc, const struct field *field, const void *base)
{
	for (; field->key; field++)
		json_object_set_new(doc, field->key,
				    field_value(field, (const char *)base + field->at));
	return doc;
}

static void read_fields(const json_t *doc, const struct field *field, void *base)
{
	for (; field->key; field++) {
		const char *text = doc_text(doc, "%s", field->key);
		void *at = (char *)base + field->at;

		switch (field->kind) {
		case FIELD_TEXT:
			text_copy(at, field->size, text);
			break;
		case FIELD_FLAG:
			*(bool *)at = json_is_true(json_object_get(doc, field->key));
			break;
		case FIELD_CHOICE:
			*(uint64_t *)at = or_default((uint64_t)text_find(field->choices, text), 0);
			break;
		case FIELD_COUNT:
			*(uint64_t *)at = doc_whole(json_object_get(doc, field->key));
			break;
		}
	}
}

static json_t *counts_to_json(const char *const *names, const uint64_t *counts)
{
	json_t *doc = json_object();

	for (size_t i = 0; names[i]; i++)
		json_object_set_new(doc, names[i], doc_of_count(counts[i]));
	return doc;
}

static void counts_from_json(const char *const *names, uint64_t *counts, const json_t *doc)
{
	for (size_t i = 0; names[i]; i++)
		counts[i] = doc_whole(json_object_get(doc, names[i]));
}

json_t *device_to_json(const struct device_facts *device)
{
	return write_fields(json_object(), device_fields, device);
}

void device_from_json(struct device_facts *device, const json_t *doc)
{
	*device = (struct device_facts){ 0 };
	read_fields(doc, device_fields, device);
}

json_t *findings_to_json(const struct findings *findings)
{
	json_t *doc = json_array();

	for (size_t i = 0; i < findings->count; i++)
		json_array_append_new(
			doc, write_fields(json_object(), finding_fields, &findings->list[i]));
	return doc;
}

void findings_from_json(struct findings *findings, const json_t *doc)
{
	findings->count = min_u64(json_array_size(doc), COUNT_OF(findings->list));
	for (size_t i = 0; i < findings->count; i++)
		read_fields(json_array_get(doc, i), finding_fields, &findings->list[i]);
}

json_t *counters_to_json(const struct counters *counters)
{
	json_t *doc = json_object();

	for (int group = 0; group < COUNTER_GROUPS; group++)
		json_object_set_new(doc, counter_group_names[group],
				    counts_to_json(counter_message_names, counters->of[group]));
	return doc;
}

void counters_from_json(struct counters *counters, const json_t *doc)
{
	for (int group = 0; group < COUNTER_GROUPS; group++) {
		const json_t *counts = json_object_get(doc, counter_group_names[group]);

		for (int i = 0; i < COUNTER_MESSAGES; i++)
			counters->of[group][i] = or_default(
				doc_whole(json_object_get(counts, counter_message_names[i])), 0);
	}
}

static json_t *oddities_to_json(const struct oddities *oddities)
{
	json_t *doc = json_object();

	for (size_t i = 0; i < oddities->count; i++)
		json_object_set_new(doc, oddities->list[i].name,
				    doc_of_count(oddities->list[i].count));
	return doc;
}

static void oddities_from_json(struct oddities *oddities, json_t *doc)
{
	const char *name;
	json_t *count;

	json_object_foreach(doc, name, count)
		oddities_add(oddities, name, or_default(doc_whole(count), 0));
}

json_t *end_totals_to_json(const struct end_facts *facts)
{
	json_t *doc = write_fields(json_object(), end_fields, facts);

	json_object_set_new(doc, "leaked", counts_to_json(resource_names, facts->leaked));
	json_object_set_new(doc, "strays", oddities_to_json(&facts->strays));
	json_object_set_new(doc, "async_events", oddities_to_json(&facts->async_events));
	return doc;
}

json_t *end_facts_to_json(const struct end_facts *facts)
{
	json_t *doc = write_fields(end_totals_to_json(facts), window_fields, facts);

	json_object_set_new(doc, "device", device_to_json(&facts->device));
	json_object_set_new(doc, "before", counters_to_json(&facts->before));
	json_object_set_new(doc, "change", counters_to_json(&facts->change));
	json_object_set_new(doc, "dropped", counts_to_json(cm_message_names, facts->dropped));
	return doc;
}

void end_facts_from_json(struct end_facts *facts, const json_t *doc)
{
	end_facts_init(facts);
	read_fields(doc, end_fields, facts);
	read_fields(doc, window_fields, facts);
	device_from_json(&facts->device, json_object_get(doc, "device"));
	counters_from_json(&facts->before, json_object_get(doc, "before"));
	counters_from_json(&facts->change, json_object_get(doc, "change"));
	counts_from_json(cm_message_names, facts->dropped, json_object_get(doc, "dropped"));
	counts_from_json(resource_names, facts->leaked, json_object_get(doc, "leaked"));
	oddities_from_json(&facts->strays, json_object_get(doc, "strays"));
	oddities_from_json(&facts->async_events, json_object_get(doc, "async_events"));
}
