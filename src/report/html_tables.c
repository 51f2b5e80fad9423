// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* The tables of a result's page, each with what its rows and columns mean. */
#include "report/html_sections.h"
#include "report/page.h"
#include "report/tables.h"
#include "report/terms.h"

#define PAIRS_SHOWN 10

struct html_table {
	FILE *out;
	const char *title, *note;
	/* If set, a last column has the meaning of each row's first cell. */
	const char *(*meaning_of)(const char *name);
	bool open;
};

static void put_row(void *context, const struct words *cells, size_t count, bool heading)
{
	struct html_table *table = context;
	FILE *out = table->out;

	if (heading) {
		page_element(out, "h2", table->title);
		page_note(out, table->note);
		fputs("<div class=\"wide\"><table>\n<thead>", out);
	}
	table->open = true;
	fputs("<tr>", out);
	for (size_t i = 0; i < count; i++)
		page_element(out, heading ? "th" : "td", cells[i].text);
	if (table->meaning_of && heading)
		page_element(out, "th class=\"meaning\"", "what it is");
	else if (table->meaning_of)
		page_element(out, "td class=\"meaning\"", table->meaning_of(cells[0].text));
	fputs(heading ? "</tr></thead>\n" : "</tr>\n", out);
}

static void close_table(const struct html_table *table)
{
	if (table->open)
		fputs("</table></div>\n", table->out);
}

void html_pairs(FILE *out, const struct result *result)
{
	struct html_table table = {
		.out = out,
		.title = "Pairs",
		.note = "A pair is one client against one server. Those with the most failed or "
			"retried attempts come first, and then the slowest. p99 is the time within "
			"which 99% of the pair's handshakes finished.",
	};

	table_worst_pairs(result, PAIRS_SHOWN, &(struct table_sink){ put_row, &table });
	close_table(&table);
}

static const char *step_meaning(const char *name)
{
	const int step = text_find(step_names, name);

	return step < 0 ? "" : terms_step((enum step)step);
}

void html_steps(FILE *out, const struct result *result)
{
	const struct line note = line_format(
		"How long each step of a connection took, over the attempts that finished that "
		"step. p50, p90 and p99 are percentiles: 50%%, 90%% and 99%% of them took that "
		"long or less. %s",
		result->capture.known ? "The times are those between packets in the capture." :
					"The times are the client's unless stated.");
	struct html_table table = { out, "Steps", note.text, step_meaning, false };

	table_steps(result, true, &(struct table_sink){ put_row, &table });
	close_table(&table);
}

static const char *message_meaning(const char *name)
{
	const int message = text_find(cm_message_names, name);

	return message < 0 ? "" : terms_message((enum cm_message)message);
}

void html_counters(FILE *out, const struct result *result)
{
	const char *const notes[] = { table_counting_note(result), table_sharing_note(result) };
	struct html_table table = {
		.out = out,
		.title = "Port counters",
		.note = "The CM's own counts of each kind of packet during the run. Each end has "
			"four columns: the packets that it sent, those of them that it sent again, "
			"those that it received, and those of them that it took for duplicates.",
		.meaning_of = message_meaning,
	};

	table_counters(result, &(struct table_sink){ put_row, &table });
	close_table(&table);
	for (size_t i = 0; table.open && i < COUNT_OF(notes); i++)
		if (notes[i])
			page_note(out, notes[i]);
}
