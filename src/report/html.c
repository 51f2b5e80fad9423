// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* A result as one page: the order of its sections, each followed by the terms that it brings in. */
#include <stdlib.h>

#include "report/figures.h"
#include "report/html_sections.h"
#include "report/page.h"
#include "report/terms.h"

/* Lines for a <dl> that is written only if it gets one. */
struct html_list {
	FILE *out;
	const char *opening;
	bool open;
};

static void put_item(void *context, const char *label, const char *text)
{
	struct html_list *list = context;

	if (!list->open)
		fputs(list->opening, list->out);
	list->open = true;
	page_line(list->out, label, text);
}

static void close_list(const struct html_list *list)
{
	if (list->open)
		fputs("</dl>\n", list->out);
}

/* The lab may put a verdict of its own above the page (amend.c), so this must not repeat ours. */
static void put_opening(FILE *out, const struct result *result)
{
	page_element(out, "p class=\"lead\"",
		     result->capture.known ?
			     "cmstress read a packet capture, and followed each RDMA connection in "
			     "it through the packets of the connection manager (CM)." :
			     "cmstress tests the RDMA connection manager (CM) by opening and "
			     "closing connections between a client and a server.");
	html_checks(out, result);
}

static void put_measurements(FILE *out, const struct result *result)
{
	struct html_list list = { out, "<h2>Measurements</h2><dl>\n", false };

	summary_details(result, &(struct summary_sink){ put_item, &list });
	close_list(&list);
}

/* Returns what @write writes. The caller frees it. */
static char *written_by(void (*write)(FILE *out, const struct result *result),
			const struct result *result)
{
	char *html = NULL;
	size_t length;
	FILE *out = memory_check(open_memstream(&html, &length));

	write(out, result);
	fclose(out);
	return memory_check(html);
}

static void put_figures(FILE *out, const struct result *result)
{
	figure_states(out, result);
	figure_latencies(out, result);
	figure_percentiles(out, result);
	figure_timewait(out, result);
}

static void put_charts(FILE *out, const struct result *result)
{
	char *figures = written_by(put_figures, result);

	if (*figures)
		fprintf(out, "<h2>Charts</h2><div class=\"figures\">\n%s</div>\n", figures);
	free(figures);
}

/* The verdict and its grounds come first, then the setup, and then the figures. */
static void (*const sections[])(FILE *out, const struct result *result) = {
	put_opening,	  html_findings, html_failed_attempts, html_tested,
	figure_heat_map,  html_pairs,	 put_charts,	       html_steps,
	put_measurements, html_counters, html_slow_attempts,
};

/* The checks say what ok means, and the failures explain each other outcome that occurred. */
static uint64_t outcomes_explained_in_place(const struct result *result)
{
	uint64_t outcomes = 1U << OUTCOME_OK;

	for (enum outcome outcome = 0; outcome < OUTCOME_COUNT; outcome++)
		if (result->outcomes[outcome])
			outcomes |= 1U << outcome;
	return outcomes;
}

void report_html(FILE *out, const struct result *result)
{
	struct explained_terms explained = { .outcomes = outcomes_explained_in_place(result) };

	page_begin(out, summary_headline(result).text, result->verdict == VERDICT_PASS);
	for (size_t i = 0; i < COUNT_OF(sections); i++) {
		struct html_list terms = { out, "<dl class=\"terms\" aria-label=\"Terms\">\n",
					   false };
		char *html = written_by(sections[i], result);

		fputs(html, out);
		terms_explain(html, &explained, &(struct summary_sink){ put_item, &terms });
		close_list(&terms);
		free(html);
	}
	page_end(out);
}
