// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Compares several runs with several. A row has changed only if a rank test says so. */
#include "base/ranks.h"
#include "report/compare.h"

#define ROW "%-20s %9s %-6s %9s %-6s"
/* The chance that any row at all is wrongly called changed. */
#define FALSE_ALARM 0.05

struct tested {
	const struct figure *figure;
	struct sample_set of[SIDES];
	double chance; /* NAN if it is not tested */
	bool changed;
};

static void gather(struct tested *row, const struct compare_request *request, bool as_shares)
{
	for (enum side side = 0; side < SIDES; side++) {
		struct sample_set *set = &row->of[side];

		set->count = 0;
		for (size_t i = 0; i < request->of[side].count; i++) {
			const struct result *result = request->of[side].results[i];
			const double value = figure_value(row->figure, result);

			if (!isnan(value))
				set->values[set->count++] =
					as_shares ?
						value / fmax((double)result_planned(result), 1) :
						value;
		}
		sample_sort(set);
	}
}

static double highest(const struct sample_set *set)
{
	return set->count ? set->values[set->count - 1] : NAN;
}

static bool is_testable(const struct tested *row)
{
	const struct sample_set *a = &row->of[SIDE_A], *b = &row->of[SIDE_B];

	return row->figure->better != BETTER_NEITHER && a->count && b->count &&
	       fmin(a->values[0], b->values[0]) < fmax(highest(a), highest(b));
}

/*
 * Holm's method: the smallest p-value is tested against the bound divided by the number of rows,
 * the next against the bound divided by one fewer, and so on.
 */
static void decide(struct tested *rows, size_t count, bool outcomes, size_t tested)
{
	for (; tested; tested--) {
		struct tested *least = NULL;

		for (struct tested *row = rows; row < rows + count; row++)
			if (row->figure->outcome == outcomes && !row->changed &&
			    !isnan(row->chance) && (!least || row->chance < least->chance))
				least = row;
		if (!least || least->chance * (double)tested > FALSE_ALARM)
			return;
		least->changed = true;
	}
}

static bool is_new_failure(const struct tested *row)
{
	return row->figure->outcome && row->figure->better == BETTER_LOWER &&
	       highest(&row->of[SIDE_A]) == 0 && highest(&row->of[SIDE_B]) > 0;
}

/* Counts use the mean, since a failure in under half of the runs does not move the median. */
static double centre(const struct tested *row, enum side side)
{
	return (row->figure->exact ? sample_mean : sample_median)(&row->of[side]);
}

static bool is_worse(const struct tested *row, double tolerance)
{
	return is_new_failure(row) ||
	       (row->changed &&
		figure_is_worse(row->figure, centre(row, SIDE_A), centre(row, SIDE_B),
				row->figure->exact ? 0 : tolerance));
}

static struct words spread_text(const struct sample_set *set)
{
	const double median = sample_median(set);

	if (!(median > 0) || set->values[0] == highest(set))
		return words_format("%s", "");
	return words_format(
		"+-%.0f%%",
		fmin(100 * fmax(highest(set) - median, median - set->values[0]) / median, 999));
}

static bool has_enough_runs(size_t a, size_t b, size_t tested)
{
	return ranks_least_chance(a, b) * (double)tested <= FALSE_ALARM;
}

static struct words change_text(const struct tested *row, size_t tested)
{
	const double a = centre(row, SIDE_A), b = centre(row, SIDE_B);

	if (is_new_failure(row))
		return words_format("new");
	if (row->changed && row->figure->exact)
		return words_format("%+.1f a run", b - a);
	if (row->changed)
		return a == 0 ? words_format("%+.0f", b - a) :
				words_format("%+.1f%%", 100 * (b - a) / a);
	if (isnan(row->chance))
		return words_format("%s", "");
	return words_format(has_enough_runs(row->of[SIDE_A].count, row->of[SIDE_B].count, tested) ?
				    "within noise" :
				    "too few runs");
}

static void put_row(FILE *out, const struct tested *row, const char *change, bool worse)
{
	struct line line =
		line_format(ROW " %s%s", row->figure->label.text,
			    figure_text(row->figure, sample_median(&row->of[SIDE_A])).text,
			    spread_text(&row->of[SIDE_A]).text,
			    figure_text(row->figure, sample_median(&row->of[SIDE_B])).text,
			    spread_text(&row->of[SIDE_B]).text, change, worse ? " worse" : "");

	fprintf(out, "%s\n", text_trim(line.text));
}

static bool all_passed(const struct compare_request *request, enum side side)
{
	for (size_t i = 0; i < request->of[side].count; i++)
		if (request->of[side].results[i]->verdict != VERDICT_PASS)
			return false;
	return true;
}

static void put_conclusion(FILE *out, const struct compare_request *request, size_t worse,
			   size_t tested, bool too_few)
{
	size_t needed = 1;

	fprintf(out,
		"\nEach figure is a median, +- the distance to the furthest run.\n"
		"A change needs Mann-Whitney p < %g, corrected for the %zu rows\n"
		"tested (Holm).\n"
		"%zu worse in B, with a tolerance of %g%% on times, rates and retries.\n",
		FALSE_ALARM, tested, worse, request->tolerance * 100);
	while (!has_enough_runs(needed, needed, tested))
		needed++;
	if (too_few)
		fprintf(out,
			"To show a change would take %zu runs on each side, or fewer --rows.\n",
			needed);
	if (!tested)
		fputs("No row was tested: the values do not differ in any row that is judged.\n",
		      out);
}

/* A row has fewer values than there are runs if some of them did not measure it. */
static bool any_has_enough_runs(const struct tested *rows, size_t count, size_t tested)
{
	for (const struct tested *row = rows; row < rows + count; row++)
		if (!isnan(row->chance) &&
		    has_enough_runs(row->of[SIDE_A].count, row->of[SIDE_B].count, tested))
			return true;
	return false;
}

struct compared compare_runs(FILE *out, const struct compare_request *request)
{
	const struct figures figures = compare_figures(request);
	static struct tested rows[COUNT_OF(figures.list)];
	size_t tested = 0, outcomes = 0, worse = 0, most;
	bool too_few;

	for (size_t i = 0; i < figures.count; i++) {
		rows[i] = (struct tested){ .figure = &figures.list[i], .chance = NAN };
		gather(&rows[i], request, figures.list[i].exact);
		if (!is_testable(&rows[i]))
			continue;
		rows[i].chance = ranks_chance(&rows[i].of[SIDE_A], &rows[i].of[SIDE_B]);
		tested += !figures.list[i].outcome;
		outcomes += figures.list[i].outcome;
	}
	/* Outcomes are tested separately, so the many rows of times do not hide failures. */
	decide(rows, figures.count, true, outcomes);
	decide(rows, figures.count, false, tested);
	most = max_u64(tested, outcomes);
	too_few = most && !any_has_enough_runs(rows, figures.count, most);
	compare_put_heading(out, request);
	fprintf(out, "\n" ROW " change\n", "", "A",
		words_format("n=%zu", request->of[SIDE_A].count).text, "B",
		words_format("n=%zu", request->of[SIDE_B].count).text);
	for (size_t i = 0; i < figures.count; i++) {
		const bool is_regression = is_worse(&rows[i], request->tolerance);

		/* Outcomes are judged as shares, and shown as counts. */
		gather(&rows[i], request, false);
		put_row(out, &rows[i],
			change_text(&rows[i], figures.list[i].outcome ? outcomes : tested).text,
			is_regression);
		worse += is_regression;
	}
	if (all_passed(request, SIDE_A) && !all_passed(request, SIDE_B)) {
		fprintf(out, ROW " new worse\n", "verdict", "pass", "", "fail", "");
		worse++;
	}
	put_conclusion(out, request, worse, most, too_few);
	if (!most)
		return (struct compared){ worse, "no row could be tested" };
	return (struct compared){ worse, too_few ? "there are too few runs" : NULL };
}
