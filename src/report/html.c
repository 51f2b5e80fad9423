// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* One page that needs no network and no script. */
#include <inttypes.h>
#include <string.h>

#include "report/figures.h"
#include "report/markup.h"
#include "report/tables.h"

#define LINES_SHOWN 50
#define PAIRS_SHOWN 10

static const char head[] =
	"<!DOCTYPE html>\n<html lang=\"en\"><head><meta charset=\"utf-8\">\n"
	"<meta name=\"viewport\" content=\"width=device-width,initial-scale=1\">\n"
	"<meta http-equiv=\"Content-Security-Policy\" content=\"default-src 'none';style-src "
	"'unsafe-inline'\">\n"
	"<style>\n"
	":root{color-scheme:light dark;--back:#fff;--ink:#1c2128;--soft:#57606a;--rule:#d8dee4;"
	"--s0:#0b62c4;--s1:#17803d;--s2:#b86e00;--s3:#8250df;--s4:#6e7781;--s5:#cf222e}\n"
	"@media(prefers-color-scheme:dark){:root{--back:#12161c;--ink:#e6edf3;--soft:#9da7b3;--"
	"rule:#30363d;"
	"--s0:#58a6ff;--s1:#4ac26b;--s2:#e3b341;--s3:#c297ff;--s4:#9da7b3;--s5:#ff7b72}}\n"
	"body{background:var(--back);color:var(--ink);font:15px/1.45 system-ui,sans-serif;"
	"max-width:1160px;margin:0 auto;padding:16px 20px;overflow-wrap:anywhere}\n"
	"h1{font-size:24px;color:var(--s5)}h1.pass{color:var(--s1)}h2{font-size:18px;margin:28px 0 "
	"8px}h3{font-size:15px;margin:0}\n"
	"dl{display:grid;grid-template-columns:7em 1fr;gap:2px 12px}dt,figcaption "
	"p,.note{color:var(--soft)}dd{margin:0}\n"
	".figures{display:grid;grid-template-columns:repeat(auto-fit,minmax(min(100%,440px),1fr));"
	"gap:20px 32px;margin-top:24px}\n"
	"figure{margin:0}figure p{margin:0;font-size:13px}svg{width:100%}svg "
	"text{fill:var(--soft);font-size:12px}\n"
	"path{fill:none;stroke:currentColor}.grid{color:var(--rule)}.line{stroke-width:2;stroke-"
	"linejoin:round}"
	".dashed{stroke-dasharray:6 4}.dots{stroke-width:4;stroke-linecap:round;opacity:.75}\n"
	".s0{color:var(--s0)}.s1{color:var(--s1)}.s2{color:var(--s2)}.s3{color:var(--s3)}.s4{color:"
	"var(--s4)}.s5{color:var(--s5)}\n"
	".legend span{margin-right:14px;white-space:nowrap}.legend "
	"i{display:inline-block;width:10px;height:10px;"
	"margin-right:5px;background:currentColor}\n"
	".wide{overflow-x:auto}table{border-collapse:collapse;font-variant-numeric:tabular-nums;"
	"white-space:nowrap}\n"
	"td,th{padding:3px 12px;text-align:right;border-bottom:1px solid "
	"var(--rule)}td:first-child,th:first-child{text-align:left}\n"
	".heat td,.heat th{text-align:center;border:1px solid var(--rule);padding:6px 10px}\n"
	"summary{cursor:pointer;padding:3px 0}details td{text-align:left}\n"
	"</style>\n";

static void element(FILE *out, const char *tag, const char *text)
{
	fprintf(out, "<%s>", tag);
	markup_text(out, text);
	fprintf(out, "</%.*s>", (int)strcspn(tag, " "), tag);
}

static void put_line(void *context, const char *label, const char *text)
{
	element(context, "dt", label);
	element(context, "dd", text);
	fputc('\n', context);
}

static void put_lines(FILE *out, const char *label, const line_list *lines)
{
	for (size_t i = 0; i < min_u64(lines->count, LINES_SHOWN); i++)
		put_line(out, label, lines->items[i].text);
}

struct html_table {
	FILE *out;
	const char *title;
	bool open;
};

static void put_row(void *context, const struct words *cells, size_t count, bool heading)
{
	struct html_table *table = context;

	if (heading)
		fprintf(table->out, "<h2>%s</h2><div class=\"wide\"><table>\n", table->title);
	table->open = true;
	fputs("<tr>", table->out);
	for (size_t i = 0; i < count; i++)
		element(table->out, heading ? "th" : "td", cells[i].text);
	fputs("</tr>\n", table->out);
}

/* Closes the table that was being written, and names the next. */
static void next_table(struct html_table *table, const char *title)
{
	if (table->open)
		fputs("</table></div>\n", table->out);
	*table = (struct html_table){ table->out, title, false };
}

static void put_tables(FILE *out, const struct result *result)
{
	struct html_table table = { out, "Pairs", false };
	const struct table_sink sink = { put_row, &table };
	const char *const notes[] = { table_counting_note(result), table_sharing_note(result) };

	table_worst_pairs(result, PAIRS_SHOWN, &sink);
	next_table(&table, "Steps");
	table_steps(result, true, &sink);
	next_table(&table, "Port counters");
	table_counters(result, &sink);
	next_table(&table, NULL);
	for (size_t i = 0; i < COUNT_OF(notes); i++)
		if (notes[i])
			element(out, "p class=\"note\"", notes[i]);
}

static void put_attempt(FILE *out, const struct attempt *attempt)
{
	fprintf(out, "<details><summary>#%" PRIu64 " ", attempt->number);
	element(out, "b", outcome_names[attempt->outcome]);
	fputc(' ', out);
	markup_text(out, attempt->peer.text);
	fputs(": ", out);
	markup_text(out, attempt->detail);
	fputs("</summary><div class=\"wide\"><table>\n", out);
	EACH(moment, attempt->timeline) {
		fprintf(out, "<tr><td>%.6f s</td>", (double)moment->at_us / 1e6);
		element(out, "td", role_names[moment->end]);
		element(out, "td", moment->event.text);
		fputs("</tr>\n", out);
	}
	fputs("</table></div></details>\n", out);
}

static void put_failures(FILE *out, const struct result *result)
{
	if (!result->failures.count)
		return;
	fputs("<h2>Failures by cause</h2><dl>\n", out);
	EACH(failure, result->failures) {
		char line[2 * sizeof(struct line)];

		summary_failure(failure, line, sizeof(line));
		put_line(out, "failure", line);
	}
	fprintf(out, "</dl><h2>Failed attempts (%zu of %" PRIu64 ")</h2>\n",
		result->failed_attempts.count, result->failed);
	EACH(attempt, result->failed_attempts)
		put_attempt(out, attempt);
}

void report_html(FILE *out, const struct result *result)
{
	const struct summary_sink lines = { put_line, out };
	const struct line headline = summary_headline(result);

	fprintf(out, "%s<title>cmstress %s</title></head><body>\n", head, headline.text);
	element(out, result->verdict == VERDICT_PASS ? "h1 class=\"pass\"" : "h1", headline.text);
	fputs("\n<dl>\n", out);
	put_lines(out, "because", &result->problems);
	put_lines(out, "diagnosis", &result->diagnosis);
	summary_overview(result, &lines);
	summary_details(result, &lines);
	fputs("</dl>\n", out);
	figure_heat_map(out, result);
	fputs("<div class=\"figures\">\n", out);
	figure_states(out, result);
	figure_latencies(out, result);
	figure_percentiles(out, result);
	figure_timewait(out, result);
	fputs("</div>\n", out);
	put_tables(out, result);
	put_failures(out, result);
	fputs("</body></html>\n", out);
}
