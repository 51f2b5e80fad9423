// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* What doctor found, as text, CSV, a page and JUnit XML. */
#include <string.h>

#include "cmd/doctor_report.h"
#include "report/csv.h"
#include "report/kernel_quote.h"
#include "report/markup.h"
#include "report/page.h"
#include "report/report.h"

static const char *const labels[] = { [PROBE_NOT_REACHED] = "skipped",
				      [PROBE_OK] = "ok",
				      [PROBE_WARNING] = "warning",
				      [PROBE_FAILED] = "FAIL",
				      [PROBE_SKIPPED] = "skipped" };

/* The rows of one state go under a heading for each subject. Skipped rows count as ok. */
struct listing {
	FILE *out;
	enum probe_state state;
	struct line subject;
};

static bool is_listed(const struct listing *listing, const struct doctor_row *row)
{
	const bool is_wrong = row->state == PROBE_FAILED || row->state == PROBE_WARNING;

	return listing->state == (is_wrong ? row->state : PROBE_OK);
}

static bool starts_subject(struct listing *listing, const struct doctor_row *row)
{
	const bool is_new = strcmp(listing->subject.text, row->subject) != 0;

	text_copy(listing->subject.text, sizeof(listing->subject.text), row->subject);
	return is_new;
}

static void put_text_row(void *context, const struct doctor_row *row)
{
	struct listing *listing = context;

	if (!is_listed(listing, row))
		return;
	if (starts_subject(listing, row))
		fprintf(listing->out, "\n%s\n", row->subject);
	report_text_line(listing->out, words_format("  %s", labels[row->state]).text, row->text);
}

static void describe_command(const struct doctor_report *report, const struct summary_sink *sink)
{
	if (report->began_unix_us)
		sink->line(sink->context, "date", units_date(report->began_unix_us, false).text);
	if (*report->command)
		sink->line(sink->context, "command", report->command);
}

static void put_text_rows(FILE *out, const struct doctor_report *report, enum probe_state state)
{
	doctor_each_row(report, put_text_row, &(struct listing){ .out = out, .state = state });
}

void doctor_write_text(FILE *out, const struct doctor_report *report, bool quiet)
{
	const struct doctor_counts counts = doctor_count(report);
	const bool has_trouble = counts.in_state[PROBE_FAILED] || counts.in_state[PROBE_WARNING];

	if (quiet && !has_trouble)
		return;
	fprintf(out, "%s\n", doctor_conclusion(report).text);
	put_text_rows(out, report, PROBE_FAILED);
	put_text_rows(out, report, PROBE_WARNING);
	for (size_t i = 0; i < report->probe_count; i++)
		kernel_quote_text(out, &report->probes[i].kernel_log);
	if (quiet)
		return;
	if (has_trouble && counts.in_state[PROBE_OK])
		fputs("\nThe other checks found nothing wrong:\n", out);
	put_text_rows(out, report, PROBE_OK);
	fputc('\n', out);
	describe_command(report, &(struct summary_sink){ report_text_line, out });
}

static void put_csv_row(void *out, const struct doctor_row *row)
{
	const char *const cells[] = { row->subject, row->check, probe_state_names[row->state],
				      row->text };

	for (size_t i = 0; i < COUNT_OF(cells); i++) {
		report_csv_text(out, cells[i]);
		fputc(i + 1 < COUNT_OF(cells) ? ',' : '\n', out);
	}
}

static void write_csv(FILE *out, const struct doctor_report *report)
{
	fputs("subject,check,state,text\n", out);
	doctor_each_row(report, put_csv_row, out);
}

static void put_page_row(void *context, const struct doctor_row *row)
{
	static const char *const terms[] = { [PROBE_NOT_REACHED] = "dt",
					     [PROBE_OK] = "dt class=\"s1\"",
					     [PROBE_WARNING] = "dt class=\"s2\"",
					     [PROBE_FAILED] = "dt class=\"s5\"",
					     [PROBE_SKIPPED] = "dt" };
	static const char *const headings[] = { [PROBE_OK] = "Checks that found nothing wrong",
						[PROBE_WARNING] = "Warnings",
						[PROBE_FAILED] = "Failures" };
	struct listing *listing = context;
	const bool is_first = !listing->subject.text[0];

	if (!is_listed(listing, row))
		return;
	if (starts_subject(listing, row)) {
		if (is_first)
			page_element(listing->out, "h2", headings[listing->state]);
		else
			fputs("</dl>\n", listing->out);
		page_element(listing->out, "h3", row->subject);
		fputs("<dl>\n", listing->out);
	}
	page_element(listing->out, terms[row->state], labels[row->state]);
	page_element(listing->out, "dd", row->text);
	fputc('\n', listing->out);
}

static void put_page_rows(FILE *out, const struct doctor_report *report, enum probe_state state)
{
	struct listing listing = { .out = out, .state = state };

	doctor_each_row(report, put_page_row, &listing);
	fputs(listing.subject.text[0] ? "</dl>\n" : "", out);
}

static void write_page(FILE *out, const struct doctor_report *report)
{
	page_begin(out, doctor_conclusion(report).text, doctor_passes(report));
	fputs("<dl>\n", out);
	describe_command(report, &(struct summary_sink){ page_line, out });
	fputs("</dl>\n", out);
	put_page_rows(out, report, PROBE_FAILED);
	put_page_rows(out, report, PROBE_WARNING);
	for (size_t i = 0; i < report->probe_count; i++)
		kernel_quote_html(out, &report->probes[i].kernel_log);
	put_page_rows(out, report, PROBE_OK);
	page_end(out);
}

/* JUnit has no warning, so a warning passes, with its text as the case's output. */
static void add_case(void *suite, const struct doctor_row *row)
{
	static const enum junit_state states[] = { [PROBE_NOT_REACHED] = JUNIT_SKIPPED,
						   [PROBE_OK] = JUNIT_PASSED,
						   [PROBE_WARNING] = JUNIT_PASSED,
						   [PROBE_FAILED] = JUNIT_FAILED,
						   [PROBE_SKIPPED] = JUNIT_SKIPPED };
	const struct line name = line_format("%s: %s", row->subject, row->check);
	struct junit_case *one = junit_add_case(suite, name.text, states[row->state]);

	lines_add(&one->reasons, "%s", row->text);
	lines_add(&one->output, "%s %s", labels[row->state], row->text);
}

static void write_junit(FILE *out, const struct doctor_report *report)
{
	struct junit_suite suite = { .name = "cmstress.doctor" };

	describe_command(report, &(struct summary_sink){ junit_add_property, &suite });
	doctor_each_row(report, add_case, &suite);
	junit_write(out, &suite);
}

void doctor_write_files(struct outputs *outputs, const struct doctor_report *report)
{
	OUTPUTS_WRITE(outputs, OUTPUT_CSV, write_csv, report);
	OUTPUTS_WRITE(outputs, OUTPUT_HTML, write_page, report);
	OUTPUTS_WRITE(outputs, OUTPUT_JUNIT, write_junit, report);
}
