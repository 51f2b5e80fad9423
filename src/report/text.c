// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* The report for a terminal. */
#include <inttypes.h>
#include <string.h>

#include "report/tables.h"

#define WIDTH 80
#define LABEL_WIDTH 11
#define LINES_SHOWN 8
#define PAIRS_SHOWN 5

void report_text_line(void *context, const char *label, const char *text)
{
	for (; *text; label = "") {
		size_t length = strlen(text);

		if (length > WIDTH - LABEL_WIDTH) {
			const char *space = memrchr(text, ' ', WIDTH - LABEL_WIDTH + 1);

			length = space && space > text ? (size_t)(space - text) :
							 strcspn(text + 1, " ") + 1;
		}
		fprintf(context, "%-*s%.*s\n", LABEL_WIDTH, label, (int)length, text);
		text += length + strspn(text + length, " ");
	}
}

/* Column widths come from the heading. */
struct text_table {
	FILE *out;
	int first_width, least_width, widths[TABLE_COLUMNS];
};

static void put_row(void *context, const struct words *cells, size_t count, bool heading)
{
	struct text_table *table = context;

	fprintf(table->out, "%s%-*s", heading ? "\n" : "", table->first_width, cells[0].text);
	for (size_t i = 1; i < count; i++) {
		if (heading)
			table->widths[i] =
				(int)max_u64(strlen(cells[i].text), (uint64_t)table->least_width);
		fprintf(table->out, " %*s", table->widths[i], cells[i].text);
	}
	fputc('\n', table->out);
}

static void put_list(FILE *out, const char *label, const json_t *lines, bool verbose)
{
	const size_t count = json_array_size(lines),
		     shown = verbose ? count : min_u64(count, LINES_SHOWN);

	for (size_t i = 0; i < shown; i++)
		if (json_is_string(json_array_get(lines, i)))
			report_text_line(out, label, json_string_value(json_array_get(lines, i)));
	if (shown < count)
		report_text_line(out, label,
				 words_format("and %zu more (-v shows all)", count - shown).text);
}

static void put_failures(FILE *out, const json_t *result, bool verbose)
{
	const json_t *groups = json_object_get(result, "failures");
	uint64_t left = doc_count(result, "failed");

	for (size_t i = 0; i < json_array_size(groups) && (verbose || i < LINES_SHOWN); i++) {
		const json_t *group = json_array_get(groups, i);
		char line[2 * SUMMARY_LINE_SIZE];

		summary_failure(group, line, sizeof(line));
		report_text_line(out, "failure", line);
		left -= min_u64(left, doc_count(group, "count"));
	}
	if (left)
		report_text_line(out, "failure",
				 words_format("%" PRIu64 " more, of other causes", left).text);
}

static void put_timelines(FILE *out, const json_t *rows)
{
	for (size_t i = 0; i < json_array_size(rows); i++) {
		const json_t *row = json_array_get(rows, i), *timeline = doc_get(row, "timeline");

		fprintf(out, "\nattempt #%" PRIu64 " to %s: %s%s\n", doc_count(row, "attempt"),
			doc_text(row, "peer"), doc_text(row, "outcome"),
			i ? "" : " (server times are aligned only roughly)");
		for (size_t j = 0; j < json_array_size(timeline); j++) {
			const json_t *moment = json_array_get(timeline, j);

			fprintf(out, "%12.6f s  %s  %s\n", doc_number(moment, "at_us") / 1e6,
				doc_text(moment, "end"), doc_text(moment, "event"));
		}
	}
}

static void put_note(FILE *out, const char *note)
{
	if (note)
		fprintf(out, "%s\n", note);
}

void report_text(FILE *out, const json_t *result, bool verbose)
{
	const struct summary_sink lines = { report_text_line, out };
	struct text_table steps = { out, 16, 9, { 0 } }, counters = { out, 8, 6, { 0 } },
			  pairs = { out, 32, 7, { 0 } };

	fprintf(out, "%s\n", summary_headline(result).text);
	put_list(out, "because", json_object_get(result, "problems"), verbose);
	summary_overview(result, &lines);
	table_steps(result, verbose, &(struct table_sink){ put_row, &steps });
	table_counters(result, &(struct table_sink){ put_row, &counters });
	put_note(out, table_counting_note(result));
	put_note(out, table_sharing_note(result));
	table_worst_pairs(result, PAIRS_SHOWN, &(struct table_sink){ put_row, &pairs });
	fputc('\n', out);
	summary_details(result, &lines);
	put_failures(out, result, verbose);
	put_list(out, "diagnosis", json_object_get(result, "diagnosis"), true);
	if (verbose)
		put_timelines(out, json_object_get(result, "failed_attempts"));
}
