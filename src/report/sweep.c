// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "report/sweep.h"

#include <inttypes.h>

#include "report/chart.h"
#include "report/kernel_quote.h"
#include "report/page.h"
#include "report/report.h"

#define ROW "%11s %6s %8s %8s %10s %12s  %s"

enum { MEDIAN = 0, TAIL = 2, FAILED = 5, COLOURS };

static const char *const owners[] = { "the limit was in cmstress itself, at the client",
				      "the limit was at the server", "the limit was in the fabric",
				      "the run hit a limit that it could not locate" };

static struct line row_of(const struct sweep_step *step)
{
	return line_format(ROW, summary_count(step->value).text, step->passed ? "pass" : "FAIL",
			   summary_count(step->ok).text, summary_count(step->retries).text,
			   summary_number(step->connects_per_second).text,
			   summary_us(step->connect_p99_us).text,
			   step->passed && step->repeat ? "repeat" : step->why.text);
}

static void put_heading(FILE *out, const struct sweep_result *sweep)
{
	fprintf(out, ROW, swept_names[sweep->swept], "result", "ok", "retries", "connects/s",
		"connect p99", "note");
	fputc('\n', out);
}

void report_sweep_step(FILE *out, const struct sweep_result *sweep, const struct sweep_step *step)
{
	if (step == sweep->steps.items) {
		report_text_line(out, "command", sweep->command.text);
		put_heading(out, sweep);
	}
	fprintf(out, "%s\n", row_of(step).text);
}

struct line report_sweep_conclusion(const struct sweep_result *sweep)
{
	const char *swept = swept_names[sweep->swept];
	const struct kernel_log *log = &sweep->kernel_log;
	struct line line = { "" };
	size_t runs = 0;

	if (kernel_log_fails(log))
		return line_format("The sweep failed, because %s",
				   kernel_report_describe(&log->reports[0]).text);
	EACH(step, sweep->steps)
		runs += step->value == sweep->best;
	if (sweep->best == UNSET) {
		LINE_APPEND(line, "No %s passed with no retries.", swept);
	} else {
		LINE_APPEND(line, "Highest %s that passed with no retries: ", swept);
		if (sweep->swept == SWEPT_RATE)
			LINE_APPEND(line, "%s a second, at --rate ",
				    summary_number(sweep->reached).text);
		LINE_APPEND(line, "%" PRIu64 " (%s%s).", sweep->best,
			    sweep->confirmed ?
				    words_format("in %zu run%s", runs, runs == 1 ? "" : "s").text :
				    "interrupted, so not confirmed",
			    sweep->lowest_failed == UNSET ? "; nothing higher was tried" : "");
	}
	if (sweep->lowest_failed != UNSET)
		LINE_APPEND(line, " At %" PRIu64 " %s.", sweep->lowest_failed,
			    owners[sweep->limit]);
	if (log->count)
		LINE_APPEND(line, " Warning: %s.", kernel_report_describe(&log->reports[0]).text);
	if (log->missed[0])
		LINE_APPEND(line, " The kernel log was not read in full: %s.", log->missed);
	return line;
}

static double median_of(const struct sweep_step *step)
{
	return real_of(step->connect_p50_us) / 1e6;
}

static double tail_of(const struct sweep_step *step)
{
	return real_of(step->connect_p99_us) / 1e6;
}

static double retries_of(const struct sweep_step *step)
{
	return real_of(step->retries);
}

static void draw_dots(struct chart *chart, const struct sweep_result *sweep,
		      double (*figure)(const struct sweep_step *), int colour, bool passed)
{
	chart_begin_path(chart, colour, "dots large");
	EACH(step, sweep->steps)
		if (step->passed == passed && !isnan(figure(step)))
			chart_dot(chart, (double)step->value, figure(step));
	chart_end_path(chart);
}

static void draw(FILE *out, const struct sweep_result *sweep)
{
	struct chart latency = { .out = out,
				 .x = { swept_names[sweep->swept], AXIS_COUNT, false, 0, 0 },
				 .y = { "connect", AXIS_SECONDS, true, INFINITY, 0 } };
	struct chart retries = { .out = out, .y = { "retries", AXIS_COUNT, false, 0, 0 } };

	EACH(step, sweep->steps) {
		axis_hold(&latency.x, (double)step->value);
		axis_hold(&latency.y, median_of(step));
		axis_hold(&latency.y, tail_of(step));
		axis_hold(&retries.y, retries_of(step));
	}
	retries.x = latency.x;
	chart_begin(&latency, "Latency against load", "Each dot is a run.");
	draw_dots(&latency, sweep, median_of, MEDIAN, true);
	draw_dots(&latency, sweep, median_of, MEDIAN, false);
	draw_dots(&latency, sweep, tail_of, TAIL, true);
	draw_dots(&latency, sweep, tail_of, FAILED, false);
	chart_end(&latency,
		  (const char *[COLOURS]){ [MEDIAN] = "median",
					   [TAIL] = "p99",
					   [FAILED] = "p99 of a run that failed" },
		  COLOURS);
	chart_begin(&retries, "Retries against load", "Each dot is a run.");
	draw_dots(&retries, sweep, retries_of, MEDIAN, true);
	draw_dots(&retries, sweep, retries_of, FAILED, false);
	chart_end(&retries, (const char *[COLOURS]){ [MEDIAN] = "passed", [FAILED] = "failed" },
		  COLOURS);
}

static void write_page(FILE *out, const struct sweep_result *sweep)
{
	page_begin(out, report_sweep_conclusion(sweep).text, sweep->confirmed);
	if (sweep->broken_by.text[0])
		page_element(out, "p", sweep->broken_by.text);
	if (sweep->command.text[0]) {
		fputs("<dl>", out);
		page_line(out, "command", sweep->command.text);
		fputs("</dl>\n", out);
	}
	fputs("<div class=\"figures\">\n", out);
	draw(out, sweep);
	fputs("</div><h2>Steps</h2><pre>", out);
	put_heading(out, sweep);
	EACH(step, sweep->steps) {
		page_element(out, "span", row_of(step).text);
		fputc('\n', out);
	}
	fputs("</pre>\n", out);
	kernel_quote_html(out, &sweep->kernel_log);
	page_end(out);
}

int report_sweep_files(struct outputs *outputs, const struct sweep_result *sweep, struct error *err)
{
	OUTPUTS_WRITE(outputs, OUTPUT_JSON, sweep_write, sweep);
	OUTPUTS_WRITE(outputs, OUTPUT_HTML, write_page, sweep);
	return outputs_commit(outputs, err);
}
