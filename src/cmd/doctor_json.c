// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Writes and reads cmstress doctor --json. Its keys are in cmstress(5). */
#include <stdlib.h>

#include "cmd/doctor_report.h"
#include "config.h"
#include "json/list_limit.h"

#define OWNER struct checked_end
static const struct field checked_end_fields[] = {
	{ CHOICE("role", role, NONE, role_names) },
	{ GROUP("device", device, NONE, device_fields) },
	{ CUSTOM("findings", findings, NONE, findings_write, findings_read) },
	{ 0 },
};
#undef OWNER

#define OWNER struct probe_answer
static const struct field answer_fields[] = {
	{ CHOICE("step", step, NONE, probe_step_names) },
	{ CHOICE("state", state, NONE, probe_state_names) },
	{ CHOICE("from", from, NONE, role_names), .nullable = true },
	{ TEXT("found", found, NONE) },
	{ TEXT("fix", fix, NONE) },
	{ 0 },
};
#undef OWNER

#define OWNER struct probe
static const struct field probe_fields[] = {
	{ TEXT("server", server.text, NONE) },
	{ ITEMS("steps", LIST, answers, NONE, answer_fields) },
	{ GROUP("kernel_log", kernel_log, NONE, kernel_log_fields) },
	{ 0 },
};
#undef OWNER

#define OWNER struct host_row
static const struct field host_row_fields[] = {
	{ TEXT("check", check.text, NONE) },
	{ CHOICE("state", state, NONE, probe_state_names) },
	{ TEXT("found", found.text, NONE) },
	{ TEXT("fix", fix.text, NONE) },
	{ 0 },
};
#undef OWNER

#define OWNER struct saved_doctor
static const struct field saved_fields[] = {
	{ TEXT("command", command.text, NONE) },
	{ COUNT("began_unix_us", report.began_unix_us, NONE) },
	{ TEXT("error", refusal.text, NONE) },
	{ ITEMS("ends", LIST, ends, NONE, checked_end_fields), .required = true },
	{ ITEMS("paths", LIST, probes, NONE, probe_fields), .required = true },
	{ ITEMS("host_checks", LIST, report.host_rows, NONE, host_row_fields) },
	{ 0 },
};
#undef OWNER

/* A host with no device is still checked, but nothing is known of a device there. */
static json_t *write_end(const struct checked_end *end)
{
	json_t *doc = fields_write(checked_end_fields, end), *value;
	json_t *device = json_object_get(doc, "device");
	const char *key;

	if (end->device.name[0])
		return doc;
	json_object_foreach(device, key, value)
		if (json_is_number(value))
			json_object_set_new(device, key, json_null());
	json_object_set_new(device, "transport", json_null());
	return doc;
}

json_t *doctor_to_json(const struct doctor_report *report)
{
	const struct doctor_counts counts = doctor_count(report);
	const enum verdict verdict = doctor_passes(report) ? VERDICT_PASS : VERDICT_FAIL;
	json_t *doc = json_object(), *ends = json_array(), *paths = json_array();
	json_t *host_checks = json_array();

	for (size_t i = 0; i < report->end_count; i++)
		json_array_append_new(ends, write_end(&report->ends[i]));
	for (size_t i = 0; i < report->probe_count; i++)
		json_array_append_new(paths, fields_write(probe_fields, &report->probes[i]));
	EACH(row, report->host_rows)
		json_array_append_new(host_checks, fields_write(host_row_fields, row));
	doc_set(doc, "doctor", json_integer(RESULT_FORMAT));
	doc_set(doc, "version", json_string(PACKAGE_VERSION));
	doc_set(doc, "verdict", doc_of_text(verdict_names[verdict]));
	doc_set(doc, "failed", doc_of_number((double)counts.in_state[PROBE_FAILED]));
	doc_set(doc, "warnings", doc_of_number((double)counts.in_state[PROBE_WARNING]));
	doc_set(doc, "error", doc_of_text(report->refusal));
	doc_set(doc, "command", doc_of_text(report->command));
	doc_set(doc, "began_unix_us", doc_of_number((double)report->began_unix_us));
	doc_set(doc, "ends", ends);
	doc_set(doc, "paths", paths);
	doc_set(doc, "host", report->live ? live_to_json(report->live) : json_null());
	doc_set(doc, "host_checks", host_checks);
	return doc;
}

int saved_doctor_read(struct saved_doctor *saved, const json_t *doc, struct error *err)
{
	const size_t length = json_dumpb(doc, NULL, 0, JSON_COMPACT);
	struct doctor_report *report = &saved->report;

	if (list_limit_check(saved_fields, doc, length, err) ||
	    fields_read(saved_fields, saved, doc, err))
		return -1;
	report->command = saved->command.text;
	report->ends = saved->ends.items;
	report->end_count = saved->ends.count;
	report->probes = saved->probes.items;
	report->probe_count = saved->probes.count;
	report->refusal = saved->refusal.text[0] ? saved->refusal.text : NULL;
	if (doctor_passes(report) && doc_whole(json_object_get(doc, "failed")) != 0)
		return error_set(err, STATUS_USAGE,
				 "none of its checks failed, but its \"failed\" is not 0");
	return 0;
}

void saved_doctor_free(struct saved_doctor *saved)
{
	fields_free(saved_fields, saved);
}
