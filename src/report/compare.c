// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Two results side by side, narrow enough for a patch mail. */
#include "report/report.h"
#include "result/plan_codec.h"

/* A time must also have grown by this much: below it, changes are the scheduler's. */
#define LEAST_TIME_CHANGE 1e-3

enum better { BETTER_HIGHER, BETTER_LOWER, BETTER_NEITHER };

struct contrast {
	FILE *out;
	struct result *const *results;
	double tolerance;
	size_t regressions;
};

struct figure {
	const char *label, *path;
	double scale; /* to seconds; 0 for a count */
	enum better better;
	bool exact; /* any change for the worse counts, as a share of the attempts */
};

static bool is_worse(const struct contrast *comparison, const struct figure *figure, double a,
		     double b)
{
	if (figure->better == BETTER_NEITHER || isnan(a + b))
		return false;
	if (figure->exact) {
		a /= fmax((double)result_planned(comparison->results[0]), 1);
		b /= fmax((double)result_planned(comparison->results[1]), 1);
		return figure->better == BETTER_LOWER ? b > a : b < a;
	}
	if (figure->better == BETTER_HIGHER)
		return b * (1 + comparison->tolerance) < a;
	return b > a * (1 + comparison->tolerance) &&
	       (figure->scale == 0 || (b - a) * figure->scale > LEAST_TIME_CHANGE);
}

static struct words value_text(const struct figure *figure, double value)
{
	return figure->scale > 0 ? units_time(value * figure->scale) : summary_number(value);
}

static void put(struct contrast *comparison, const struct figure *figure, bool always)
{
	const double a = fields_number(result_fields, comparison->results[0], figure->path);
	const double b = fields_number(result_fields, comparison->results[1], figure->path);
	const bool worse = is_worse(comparison, figure, a, b);
	struct words change = { "" };

	if (!always && !(a > 0) && !(b > 0))
		return;
	if (a != b && !isnan(a + b))
		change = figure->exact || a == 0 ? words_format(" %+8.0f", b - a) :
						   words_format(" %+7.1f%%", 100 * (b - a) / a);
	fprintf(comparison->out, "%-22s %11s %11s%s%s\n", figure->label, value_text(figure, a).text,
		value_text(figure, b).text, change.text, worse ? "  worse" : "");
	comparison->regressions += worse;
}

static void put_figures(struct contrast *comparison)
{
	static const struct figure totals[] = {
		{ "not started", "not_started", 0, BETTER_LOWER, true },
		{ "retries req", "retries.req", 0, BETTER_LOWER, false },
		{ "retries rep", "retries.rep", 0, BETTER_LOWER, false },
		{ "retries dreq", "retries.dreq", 0, BETTER_LOWER, false },
		{ "connects a second", "rate.connect", 0, BETTER_HIGHER, false },
		{ "disconnects a second", "rate.disconnect", 0, BETTER_HIGHER, false },
		{ "total time", "seconds.total", 1, BETTER_NEITHER, false },
		{ "timewait min", "timewait.min_ms", 1e-3, BETTER_NEITHER, false },
		{ "timewait max", "timewait.max_ms", 1e-3, BETTER_NEITHER, false },
		{ "timewait late", "timewait.late", 0, BETTER_LOWER, true },
	};
	static const enum step steps[] = {
		STEP_ADDR,     STEP_ROUTE, STEP_QP,	    STEP_CONNECT,
		STEP_FROM_DUE, STEP_DATA,  STEP_DISCONNECT, STEP_DESTROY
	};

	put(comparison, &(struct figure){ "attempts", "attempts", 0, BETTER_NEITHER, true }, true);
	for (int i = 0; outcome_names[i]; i++)
		put(comparison,
		    &(struct figure){ outcome_names[i],
				      words_format("outcomes.%s", outcome_names[i]).text, 0,
				      i == OUTCOME_OK ? BETTER_HIGHER : BETTER_LOWER, true },
		    i == OUTCOME_OK);
	for (size_t i = 0; i < COUNT_OF(totals); i++)
		put(comparison, &totals[i], false);
	for (size_t i = 0; i < COUNT_OF(steps); i++)
		for (int percent = 50; percent < 100; percent += 49)
			put(comparison,
			    &(struct figure){
				    words_format("%s p%d", step_names[steps[i]], percent).text,
				    words_format("steps.%s.p%d_us", step_names[steps[i]], percent)
					    .text,
				    1e-6, BETTER_LOWER, false },
			    false);
}

static struct words setting_text(const struct plan *plan, const struct option_row *row)
{
	char text[OPTION_TEXT_SIZE];

	if (row->kind == OPTION_FLAG)
		return words_format("%s", *((const bool *)plan + row->at) ? "yes" : "no");
	return words_format("%s", option_get(row, plan, text) ? text : "unset");
}

static void put_plan_changes(FILE *out, const struct plan *a, const struct plan *b)
{
	const char *heading = "\nThe plans differ, so the figures may not be comparable:\n";

	for (const struct option_row *row = plan_options; row->name; row++) {
		if (!plan_differs(a, b, row))
			continue;
		fprintf(out, "%s  %-20s %11s %11s\n", heading, plan_key(row).text,
			setting_text(a, row).text, setting_text(b, row).text);
		heading = "";
	}
}

static void put_subject(FILE *out, char letter, const char *name, const struct result *result)
{
	struct words printable;

	text_copy(printable.text, sizeof(printable.text), name);
	fprintf(out, "%c: %s (%s)\n", letter, printable.text, verdict_names[result->verdict]);
	for (size_t i = 0; i < min_u64(result->devices.count, ROLE_COUNT); i++) {
		const struct device *device = &result->devices.items[i];

		fprintf(out, "   %s: %s, Linux %s\n", role_names[device->role], device->facts.name,
			device->facts.kernel);
	}
}

size_t report_compare(FILE *out, const char *const names[2], struct result *const results[2],
		      uint64_t tolerance)
{
	struct contrast comparison = { out, results, (double)tolerance / (double)WHOLE_SHARE, 0 };

	put_subject(out, 'A', names[0], results[0]);
	put_subject(out, 'B', names[1], results[1]);
	put_plan_changes(out, &results[0]->plan, &results[1]->plan);
	fprintf(out, "\n%-22s %11s %11s %8s\n", "", "A", "B", "change");
	put_figures(&comparison);
	if (results[0]->verdict == VERDICT_PASS && results[1]->verdict != VERDICT_PASS) {
		fprintf(out, "%-22s %11s %11s           worse\n", "verdict", "pass",
			verdict_names[results[1]->verdict]);
		comparison.regressions++;
	}
	fprintf(out, "\n%zu worse in B, allowing %g%% on times, rates and retries.\n",
		comparison.regressions, comparison.tolerance * 100);
	return comparison.regressions;
}
