// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Compares one result with another. */
#include "report/compare.h"

static bool is_worse(const struct compare_request *request, const struct figure *figure, double a,
		     double b)
{
	if (!figure->exact)
		return figure_is_worse(figure, a, b, request->tolerance);
	a /= fmax((double)result_planned(request->of[SIDE_A].results[0]), 1);
	b /= fmax((double)result_planned(request->of[SIDE_B].results[0]), 1);
	return (figure->better == BETTER_LOWER && b > a) ||
	       (figure->better == BETTER_HIGHER && b < a);
}

/* Returns whether it got worse. */
static bool put_row(FILE *out, const struct compare_request *request, const struct figure *figure)
{
	const double a = figure_value(figure, request->of[SIDE_A].results[0]);
	const double b = figure_value(figure, request->of[SIDE_B].results[0]);
	const bool worse = is_worse(request, figure, a, b);
	struct words change = { "" };

	if (a != b && !isnan(a + b))
		change = figure->exact || a == 0 ? words_format(" %+8.0f", b - a) :
						   words_format(" %+7.1f%%", 100 * (b - a) / a);
	fprintf(out, "%-22s %11s %11s%s%s\n", figure->label.text, figure_text(figure, a).text,
		figure_text(figure, b).text, change.text, worse ? "  worse" : "");
	return worse;
}

struct compared compare_pair(FILE *out, const struct compare_request *request)
{
	const enum verdict a = request->of[SIDE_A].results[0]->verdict,
			   b = request->of[SIDE_B].results[0]->verdict;
	const struct figures figures = compare_figures(request);
	size_t worse = 0;

	compare_put_heading(out, request);
	fprintf(out, "\n%-22s %11s %11s %8s\n", "", "A", "B", "change");
	for (size_t i = 0; i < figures.count; i++)
		worse += put_row(out, request, &figures.list[i]);
	if (a == VERDICT_PASS && b != VERDICT_PASS) {
		fprintf(out, "%-22s %11s %11s           worse\n", "verdict", "pass",
			verdict_names[b]);
		worse++;
	}
	fprintf(out,
		"\n%zu worse in B, with a tolerance of %g%% on times, rates and retries.\n"
		"One run on each side cannot show noise. To allow for noise, give\n"
		"several: compare A... --vs B...\n",
		worse, request->tolerance * 100);
	if (!request->of[SIDE_A].results[0]->attempts && !request->of[SIDE_B].results[0]->attempts)
		return (struct compared){ worse, "neither run made an attempt" };
	return (struct compared){ worse, NULL };
}
