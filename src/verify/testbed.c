// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "verify/testbed.h"

#include "report/kernel_quote.h"
#include "result/lines_json.h"

struct line testbed_describe_end(const struct device_facts *device)
{
	return line_format(
		"%s %s, Linux %s, %s:%s (%s), firmware %s%s, cmstress %s%s", device->host,
		device->address, device->kernel, device->name, summary_count(device->port).text,
		device_kind(device), device->firmware[0] ? device->firmware : "unknown",
		summary_lid_and_pkey(device).text, device->version,
		engine_traits[device->engine].userspace_cm ? " with the userspace CM" : "");
}

void testbed_describe(const struct testbed *testbed, const struct summary_sink *sink)
{
	for (enum role role = 0; testbed->known && role < ROLE_COUNT; role++)
		sink->line(sink->context, role_names[role],
			   testbed_describe_end(&testbed->devices[role]).text);
	if (testbed->began_unix_us)
		sink->line(sink->context, "date", units_date(testbed->began_unix_us, false).text);
	if (*testbed->command)
		sink->line(sink->context, "command", testbed->command);
}

static bool is_unread(const struct testbed *testbed, enum role role)
{
	return testbed->known && (!testbed->logs[role].read || testbed->logs[role].missed[0]);
}

struct words testbed_unread(const struct testbed *testbed)
{
	const bool client = is_unread(testbed, ROLE_CLIENT);
	const bool server = is_unread(testbed, ROLE_SERVER);

	if (client && server)
		return words_format("neither kernel log was read in full");
	if (client || server)
		return words_format("the %s's kernel log was not read in full",
				    role_names[client ? ROLE_CLIENT : ROLE_SERVER]);
	return words_format("%s", "");
}

void testbed_warn(const struct testbed *testbed, line_list *lines)
{
	struct kernel_log warnings = { 0 };

	for (enum role role = 0; role < ROLE_COUNT; role++) {
		const struct kernel_log *log = &testbed->logs[role];

		if (is_unread(testbed, role))
			lines_add(lines, "not judged: the %s's kernel log was not read%s%s%s",
				  role_names[role], log->read ? " in full" : "",
				  log->missed[0] ? ": " : "", log->missed);
		if (log->omitted[0])
			lines_add(lines,
				  "warning: the %s's kernel logged more reports than are shown",
				  role_names[role]);
		for (size_t i = 0; i < log->count; i++)
			if (!log->reports[i].fails)
				kernel_log_add(&warnings, &log->reports[i]);
	}
	for (size_t i = 0; i < warnings.count; i++)
		lines_add(lines, "warning: %s", kernel_report_describe(&warnings.reports[i]).text);
	kernel_quote_lines(&warnings, lines);
}

void testbed_write_json(json_t *doc, const struct testbed *testbed)
{
	json_t *devices = json_array();

	doc_set(doc, "command", doc_of_text(testbed->command));
	doc_set(doc, "began_unix_us", doc_of_number((double)testbed->began_unix_us));
	for (enum role role = 0; testbed->known && role < ROLE_COUNT; role++) {
		json_t *device = fields_write(device_fields, &testbed->devices[role]);

		doc_set(device, "role", doc_of_text(role_names[role]));
		json_array_append_new(devices, device);
		doc_set(doc, words_format("ends.%s.kernel_log", role_names[role]).text,
			fields_write(kernel_log_fields, &testbed->logs[role]));
	}
	doc_set(doc, "devices", devices);
}

int testbed_read_json(struct testbed *testbed, const json_t *doc, struct error *err)
{
	const json_t *devices = json_object_get(doc, "devices");

	testbed->command = text_under(doc, "command");
	testbed->began_unix_us = or_default(doc_whole(json_object_get(doc, "began_unix_us")), 0);
	testbed->known = json_array_size(devices) == ROLE_COUNT;
	for (enum role role = 0; testbed->known && role < ROLE_COUNT; role++) {
		const json_t *log =
			doc_get(doc, words_format("ends.%s.kernel_log", role_names[role]).text);

		if (fields_read(device_fields, &testbed->devices[role],
				json_array_get(devices, role), err) ||
		    fields_read(kernel_log_fields, &testbed->logs[role], log, err))
			return -1;
	}
	return 0;
}
