// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* The report for a terminal. */
#include <inttypes.h>
#include <string.h>

#include "report/kernel_quote.h"
#include "report/ladder.h"
#include "report/summary.h"
#include "report/tables.h"

#define WIDTH 80
#define LABEL_WIDTH 11
#define LINES_SHOWN 8
#define PAIRS_SHOWN 5

/* Returns how much of @text goes on a line of @columns. A longer word is not cut. */
static size_t fold_at(const char *text, size_t columns)
{
	const char *space;

	if (strlen(text) <= columns)
		return strlen(text);
	space = memrchr(text, ' ', columns + 1);
	return space && space > text ? (size_t)(space - text) : strcspn(text + 1, " ") + 1;
}

static bool ends_in_quotes(const char *text, size_t length)
{
	bool is_open = false;

	for (size_t i = 0; i < length; i++) {
		if (text[i] == '\\' && !is_open)
			i++;
		else if (text[i] == '\'')
			is_open = !is_open;
	}
	return is_open;
}

/* A command is folded as a shell would continue it, so that it can be pasted. */
static void put_command(FILE *out, const char *label, const char *text)
{
	for (; *text; label = "") {
		size_t length = fold_at(text, WIDTH - LABEL_WIDTH - strlen(" \\"));

		while (text[length] && ends_in_quotes(text, length))
			length += strcspn(text + length + 1, " ") + 1;
		fprintf(out, "%-*s%.*s%s\n", LABEL_WIDTH, label, (int)length, text,
			text[length] ? " \\" : "");
		text += length + strspn(text + length, " ");
	}
}

void report_text_line(void *context, const char *label, const char *text)
{
	if (!strcmp(label, "command")) {
		put_command(context, label, text);
		return;
	}
	for (; *text; label = "") {
		const size_t length = fold_at(text, WIDTH - LABEL_WIDTH);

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

static void put_list(FILE *out, const char *label, const line_list *lines, bool verbose)
{
	const size_t shown = verbose ? lines->count : min_u64(lines->count, LINES_SHOWN);

	for (size_t i = 0; i < shown; i++)
		report_text_line(out, label, lines->items[i].text);
	if (shown < lines->count)
		report_text_line(
			out, label,
			words_format("and %zu more (-v shows all)", lines->count - shown).text);
}

static void put_failures(FILE *out, const struct result *result, bool verbose)
{
	uint64_t left = result->failed;

	for (size_t i = 0; i < result->failures.count && (verbose || i < LINES_SHOWN); i++) {
		char line[2 * sizeof(struct line)];

		summary_failure(&result->failures.items[i], line, sizeof(line));
		report_text_line(out, "failure", line);
		left -= min_u64(left, result->failures.items[i].count);
	}
	if (left)
		report_text_line(out, "failure",
				 words_format("%" PRIu64 " more, of other causes", left).text);
}

static void put_ladder(FILE *out, const struct attempt *attempt, const char *what,
		       const char *alike)
{
	line_list lines = { 0 };

	fprintf(out, "\nattempt #%" PRIu64 " to %s: %s\n", attempt->number, attempt->peer.text,
		what);
	report_text_line(out, "same for", alike);
	report_text_line(out, "to find it", summary_identifiers(attempt).text);
	ladder_lines(&attempt->timeline, &lines);
	lines_flush(out, "", &lines);
}

static void put_ladders(FILE *out, const struct result *result)
{
	if (!result->capture.known &&
	    (result->failed_attempts.count || result->slow_attempts.count))
		fputs("\nThe server's times below are only roughly aligned with the client's.\n",
		      out);
	EACH(attempt, result->failed_attempts) {
		struct line alike;

		if (summary_leads_group(result, attempt, &alike))
			put_ladder(out, attempt, outcome_names[attempt->outcome], alike.text);
	}
	EACH(attempt, result->capture.impossible_attempts)
		put_ladder(out, attempt, attempt->detail, "");
	EACH(attempt, result->capture.undecided_attempts)
		put_ladder(out, attempt, line_format("undecided: %s", attempt->detail).text, "");
	if (result->slow_attempts.count)
		fputs("\nThe slowest attempts that ended ok:\n", out);
	EACH(attempt, result->slow_attempts)
		put_ladder(out, attempt, summary_slowness(attempt).text, "");
}

static void put_note(FILE *out, const char *note)
{
	if (note)
		fprintf(out, "%s\n", note);
}

void report_text(FILE *out, const struct result *result, bool verbose)
{
	const struct summary_sink lines = { report_text_line, out };
	struct text_table steps = { out, 16, 9, { 0 } }, counters = { out, 8, 6, { 0 } },
			  pairs = { out, 32, 7, { 0 } };
	struct kernel_log log = { 0 };

	fprintf(out, "%s\n", summary_headline(result).text);
	put_list(out, "because", &result->problems, verbose);
	put_list(out, "warning", &result->warnings, verbose);
	if (verbose)
		summary_overview(result, &lines);
	else
		summary_brief_overview(result, &lines);
	table_steps(result, verbose, &(struct table_sink){ put_row, &steps });
	table_counters(result, &(struct table_sink){ put_row, &counters });
	if (verbose || result->failed || or_default(result->retries.total, 0))
		put_note(out, table_counting_note(result));
	put_note(out, table_sharing_note(result));
	table_worst_pairs(result, PAIRS_SHOWN, &(struct table_sink){ put_row, &pairs });
	fputc('\n', out);
	if (verbose)
		summary_details(result, &lines);
	else
		summary_brief_details(result, &lines);
	put_failures(out, result, verbose);
	put_list(out, "diagnosis", &result->diagnosis, true);
	result_kernel_log(result, &log);
	kernel_quote_text(out, &log);
	if (verbose)
		put_ladders(out, result);
}
