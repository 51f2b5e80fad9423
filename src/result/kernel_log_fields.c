// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* The table of struct kernel_log, which results and control messages share. */
#include <string.h>

#include "result/facts_fields.h"

static void append_line(void *list, const char *text)
{
	json_array_append_new(list, json_string(text));
}

static json_t *write_lines(const void *at)
{
	struct kernel_report report = { 0 };
	json_t *list = json_array();

	memcpy(report.text, at, sizeof(report.text));
	if (report.text[0])
		kernel_report_quote(&report, append_line, list);
	return list;
}

static int read_lines(void *at, const json_t *list, struct error *err)
{
	const size_t size = sizeof(((struct kernel_report *)0)->text);
	char *text = at;

	for (size_t i = 0; i < min_u64(json_array_size(list), KERNEL_REPORT_LINES); i++) {
		const char *line = json_string_value(json_array_get(list, i));
		const size_t used = strlen(text);

		if (!line)
			return error_set(err, STATUS_USAGE,
					 "a line of a kernel report is not text");
		if (used + 2 >= size)
			break;
		text_copy(text + used, size - used - 1, line);
		text_append(text, size, "\n");
	}
	return 0;
}

#define OWNER struct kernel_report
static const struct field report_fields[] = {
	{ TEXT("host", host, NONE) },
	{ TEXT("boot_id", boot_id, NONE) },
	{ COUNT("uptime_us", uptime_us, NONE) },
	{ COUNT("last_uptime_us", last_uptime_us, NONE) },
	{ COUNT("count", count, NONE) },
	{ FLAG("fails", fails), .required = true },
	{ TEXT("first_line", first_line, NONE) },
	{ CUSTOM("lines", text, NONE, write_lines, read_lines) },
	{ 0 },
};
#undef OWNER

static json_t *write_reports(const void *at)
{
	const struct kernel_log *log = at;
	json_t *list = json_array();

	for (size_t i = 0; i < log->count; i++)
		json_array_append_new(list, fields_write(report_fields, &log->reports[i]));
	return list;
}

/* A report that cannot be read may be one that fails, so it is an error. */
static int read_reports(void *log, const json_t *list, struct error *err)
{
	if (list && !json_is_array(list))
		return error_set(err, STATUS_USAGE, "the kernel log's reports are not a list");
	for (size_t i = 0; i < json_array_size(list); i++) {
		struct kernel_report report = { 0 };

		if (fields_read(report_fields, &report, json_array_get(list, i), err))
			return error_prefix(err, "a report of the kernel log");
		kernel_log_add(log, &report);
	}
	return 0;
}

#define OWNER struct kernel_log
const struct field kernel_log_fields[] = {
	{ FLAG("read", read) },
	{ TEXT("missed", missed, NONE) },
	{ TEXT("omitted", omitted, NONE) },
	/* This field's offset is 0, since the callbacks need both the reports and their count. */
	{ .key = "reports", .type = TYPE_CUSTOM, .write = write_reports, .read = read_reports },
	{ 0 },
};
#undef OWNER

void kernel_log_merge_field(void *into, const void *from)
{
	kernel_log_merge(into, from);
}
