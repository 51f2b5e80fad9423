// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include <fnmatch.h>
#include <string.h>

#include "report/compare.h"
#include "report/report.h"
#include "result/plan_codec.h"

/* A time must also have grown by this many seconds. Smaller changes are scheduling noise. */
#define LEAST_TIME_CHANGE 1e-3
#define ROW(name, key, way) .label = { name }, .path = { key }, .better = BETTER_##way

static struct figures all_figures(void)
{
	static const struct figure totals[] = {
		{ ROW("not started", "not_started", LOWER), .exact = true, .outcome = true },
		{ ROW("retries req", "retries.req", LOWER) },
		{ ROW("retries rep", "retries.rep", LOWER) },
		{ ROW("retries dreq", "retries.dreq", LOWER) },
		{ ROW("connects a second", "rate.connect", HIGHER) },
		{ ROW("disconnects a second", "rate.disconnect", HIGHER) },
		{ ROW("total time", "seconds.total", NEITHER), .scale = 1 },
		{ ROW("timewait min", "timewait.min_ms", NEITHER), .scale = 1e-3 },
		{ ROW("timewait max", "timewait.max_ms", NEITHER), .scale = 1e-3 },
		{ ROW("timewait late", "timewait.late", LOWER), .exact = true },
	};
	static const enum step steps[] = {
		STEP_ADDR,     STEP_ROUTE, STEP_QP,	    STEP_CONNECT,
		STEP_FROM_DUE, STEP_DATA,  STEP_DISCONNECT, STEP_DESTROY
	};
	struct figures all = { { { ROW("attempts", "attempts", NEITHER), .exact = true,
				   .always = true, .outcome = true } },
			       1 };

	for (int i = 0; outcome_names[i]; i++)
		all.list[all.count++] =
			(struct figure){ .label = words_format("%s", outcome_names[i]),
					 .path = words_format("outcomes.%s", outcome_names[i]),
					 .better = i == OUTCOME_OK ? BETTER_HIGHER : BETTER_LOWER,
					 .exact = true,
					 .always = i == OUTCOME_OK,
					 .outcome = true };
	for (size_t i = 0; i < COUNT_OF(totals); i++)
		all.list[all.count++] = totals[i];
	for (size_t i = 0; i < COUNT_OF(steps); i++)
		for (int percent = 50; percent < 100; percent += 49)
			all.list[all.count++] = (struct figure){
				.label = words_format("%s p%d", step_names[steps[i]], percent),
				.path = words_format("steps.%s.p%d_us", step_names[steps[i]],
						     percent),
				.scale = 1e-6,
				.better = BETTER_LOWER
			};
	return all;
}

/* Cuts the next pattern off *@patterns, which becomes NULL after the last. */
static struct words next_pattern(const char **patterns)
{
	const size_t length = strcspn(*patterns, ",");
	struct words pattern = words_format("%.*s", (int)length, *patterns);

	*patterns = (*patterns)[length] ? *patterns + length + 1 : NULL;
	return words_format("%s", text_trim(pattern.text));
}

/* A pattern may also give only a label's first words. */
static bool matches(const char *pattern, const struct figure *figure)
{
	return !fnmatch(pattern, figure->label.text, FNM_CASEFOLD) ||
	       !fnmatch(words_format("%s *", pattern).text, figure->label.text, FNM_CASEFOLD);
}

int compare_check_rows(const char *patterns, struct error *err)
{
	const struct figures all = all_figures();

	while (patterns) {
		const struct words pattern = next_pattern(&patterns);
		struct nearest nearest = { "", 0 };
		bool found = false;

		for (size_t i = 0; i < all.count; i++) {
			found |= matches(pattern.text, &all.list[i]);
			nearest_offer(&nearest, pattern.text, all.list[i].label.text);
		}
		if (!found)
			return error_set(err, STATUS_USAGE,
					 "--rows: no row matches '%s'; the nearest is '%s'",
					 pattern.text, nearest.name);
	}
	return 0;
}

static bool is_chosen(const struct figure *figure, const char *patterns)
{
	bool chosen = !patterns || figure->outcome;

	while (patterns)
		chosen |= matches(next_pattern(&patterns).text, figure);
	return chosen;
}

static bool has_value(const struct figure *figure, const struct compare_request *request)
{
	for (enum side side = 0; side < SIDES; side++)
		for (size_t i = 0; i < request->of[side].count; i++)
			if (figure_value(figure, request->of[side].results[i]) > 0)
				return true;
	return figure->always;
}

struct figures compare_figures(const struct compare_request *request)
{
	struct figures figures = all_figures();
	size_t kept = 0;

	for (size_t i = 0; i < figures.count; i++)
		if (is_chosen(&figures.list[i], request->rows) &&
		    has_value(&figures.list[i], request))
			figures.list[kept++] = figures.list[i];
	figures.count = kept;
	return figures;
}

double figure_value(const struct figure *figure, const struct result *result)
{
	return fields_number(result_fields, result, figure->path.text);
}

struct words figure_text(const struct figure *figure, double value)
{
	return figure->scale > 0 ? units_time(value * figure->scale) : summary_number(value);
}

bool figure_is_worse(const struct figure *figure, double a, double b, double tolerance)
{
	if (figure->better == BETTER_HIGHER)
		return b * (1 + tolerance) < a;
	return figure->better == BETTER_LOWER && b > a * (1 + tolerance) &&
	       (figure->scale == 0 || (b - a) * figure->scale > LEAST_TIME_CHANGE);
}

static struct words setting_text(const struct plan *plan, const struct option_row *row)
{
	char text[OPTION_TEXT_SIZE];

	if (row->kind == OPTION_FLAG)
		return words_format("%s", *((const bool *)plan + row->at) ? "yes" : "no");
	return words_format("%s", option_get(row, plan, text) ? text : "unset");
}

static bool varies_within(const struct compare_request *request, const struct option_row *row)
{
	for (enum side side = 0; side < SIDES; side++)
		for (size_t i = 1; i < request->of[side].count; i++)
			if (plan_differs(&request->of[side].results[0]->plan,
					 &request->of[side].results[i]->plan, row))
				return true;
	return false;
}

static void put_plan_changes(FILE *out, const struct compare_request *request)
{
	const struct plan *a = &request->of[SIDE_A].results[0]->plan,
			  *b = &request->of[SIDE_B].results[0]->plan;
	const char *heading = "\nThe plans differ, so the figures may not be comparable:\n";

	for (const struct option_row *row = plan_options; row->name; row++) {
		if (!plan_differs(a, b, row) && !varies_within(request, row))
			continue;
		fprintf(out, "%s  %-20s %11s %11s%s\n", heading, plan_key(row).text,
			setting_text(a, row).text, setting_text(b, row).text,
			varies_within(request, row) ? " (also varies within A or B)" : "");
		heading = "";
	}
}

static bool kernel_varies(const struct compare_request *request, enum side side, size_t device)
{
	struct result *const *runs = request->of[side].results;

	for (size_t i = 1; i < request->of[side].count; i++)
		if (device < runs[i]->devices.count &&
		    strcmp(runs[i]->devices.items[device].facts.kernel,
			   runs[0]->devices.items[device].facts.kernel) != 0)
			return true;
	return false;
}

static void put_subject(FILE *out, const struct compare_request *request, enum side side)
{
	const struct result *first = request->of[side].results[0];
	const size_t count = request->of[side].count;
	struct words name;
	size_t passed = 0;

	text_copy(name.text, sizeof(name.text), request->of[side].names[0]);
	for (size_t i = 0; i < count; i++)
		passed += request->of[side].results[i]->verdict == VERDICT_PASS;
	if (count == 1)
		fprintf(out, "%c: %s (%s)\n", "AB"[side], name.text, verdict_names[first->verdict]);
	else
		fprintf(out, "%c: %.36s and %zu more (%zu passed)\n", "AB"[side],
			basename(name.text), count - 1, passed);
	for (size_t i = 0; i < min_u64(first->devices.count, ROLE_COUNT); i++) {
		const struct device *device = &first->devices.items[i];

		fprintf(out, "   %s: %s, Linux %s%s\n", role_names[device->role],
			device->facts.name, device->facts.kernel,
			kernel_varies(request, side, i) ? " and others" : "");
	}
}

void compare_put_heading(FILE *out, const struct compare_request *request)
{
	put_subject(out, request, SIDE_A);
	put_subject(out, request, SIDE_B);
	put_plan_changes(out, request);
}
