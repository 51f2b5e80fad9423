// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "report/kernel_quote.h"

#include <inttypes.h>

#include "report/markup.h"
#include "report/page.h"

static struct line heading_of(const struct kernel_report *report)
{
	return line_format("kernel log of %s at [%" PRIu64 ".%06" PRIu64 "]%s:", report->host,
			   report->uptime_us / 1000000, report->uptime_us % 1000000,
			   report->text[0] ? "" : ", first line only");
}

/* A trace may repeat a frame, and lines_add() would drop the second. */
static void add_line(void *context, const char *text)
{
	line_list *lines = context;

	*LIST_ADD(*lines) = line_format("  %s", text);
}

void kernel_quote_lines(const struct kernel_log *log, line_list *lines)
{
	for (size_t i = 0; i < log->count; i++) {
		*LIST_ADD(*lines) = heading_of(&log->reports[i]);
		kernel_report_quote(&log->reports[i], add_line, lines);
	}
}

static void put_text(void *out, const char *text)
{
	fprintf(out, "  %s\n", text);
}

void kernel_quote_text(FILE *out, const struct kernel_log *log)
{
	for (size_t i = 0; i < log->count; i++) {
		fprintf(out, "\n%s\n", heading_of(&log->reports[i]).text);
		kernel_report_quote(&log->reports[i], put_text, out);
	}
}

static void put_markup(void *out, const char *text)
{
	markup_text(out, text);
	fputc('\n', out);
}

void kernel_quote_html(FILE *out, const struct kernel_log *log)
{
	for (size_t i = 0; i < log->count; i++) {
		page_element(out, "h3", heading_of(&log->reports[i]).text);
		fputs("<pre>", out);
		kernel_report_quote(&log->reports[i], put_markup, out);
		fputs("</pre>\n", out);
	}
}
