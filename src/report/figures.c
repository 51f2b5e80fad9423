// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "report/figures.h"

#include <string.h>

#include "report/chart.h"
#include "result/histogram_codec.h"

enum {
	SAMPLE_START = 1,
	SAMPLE_CONNECT,
	SAMPLE_CLOSE,
	SAMPLE_DISCONNECT,
	SAMPLE_RETRIES,
	SAMPLE_OUTCOME,
	SAMPLE_DREQ_RETRIES
};
enum { BLUE, GREEN, AMBER, PURPLE, GREY, RED, COLOURS };

#define CURVE_POINTS 100

static double cell(const json_t *rows, size_t row, size_t column)
{
	const json_t *value = json_array_get(json_array_get(rows, row), column);

	return json_is_number(value) ? json_number_value(value) : NAN;
}

void figure_states(FILE *out, const json_t *result)
{
	const json_t *rows = doc_get(result, "series.rows");
	struct chart chart = { .out = out,
			       .x = { "time", AXIS_SECONDS, false, 0, 0 },
			       .y = { "connections", AXIS_COUNT, false, 0, 0 } };
	/* Under churn the running totals would flatten everything else. */
	const bool totals =
		doc_count(result, "attempts") <= 4 * doc_count(result, "peak_established");
	const char *legend[COLOURS] = { NULL };

	if (json_array_size(rows) < 2)
		return;
	for (size_t gauge = 0; gauge < COLOURS; gauge++) {
		for (size_t i = 0; i < json_array_size(rows) && (totals || gauge != GAUGE_OK);
		     i++) {
			axis_hold(&chart.x, cell(rows, i, 0) / 1e3);
			axis_hold(&chart.y, cell(rows, i, gauge + 1));
			if (cell(rows, i, gauge + 1) > 0)
				legend[gauge] = gauge_names[gauge];
		}
	}
	chart_begin(&chart, "Connections by state", "Ok and failed are running totals.");
	for (int gauge = 0; gauge < COLOURS; gauge++) {
		if (!legend[gauge])
			continue;
		chart_begin_path(&chart, gauge, "line");
		for (size_t i = 0; i < json_array_size(rows); i++)
			chart_line_to(&chart, cell(rows, i, 0) / 1e3,
				      cell(rows, i, (size_t)gauge + 1));
		chart_end_path(&chart);
	}
	chart_end(&chart, legend, COLOURS);
}

/* Only the retries of the step that is drawn can explain its latency. */
static int colour_of(const json_t *rows, size_t row, size_t step)
{
	const double dreqs = fmax(cell(rows, row, SAMPLE_DREQ_RETRIES), 0);
	const double retries =
		step == SAMPLE_DISCONNECT ? dreqs : cell(rows, row, SAMPLE_RETRIES) - dreqs;
	const char *outcome =
		json_string_value(json_array_get(json_array_get(rows, row), SAMPLE_OUTCOME));

	if (!outcome || strcmp(outcome, "ok") != 0)
		return RED;
	return retries > 0 ? AMBER : BLUE;
}

static void scatter(FILE *out, const json_t *rows, const char *title, size_t when, size_t took)
{
	static const char *const names[COLOURS] = {
		[BLUE] = "ok", [AMBER] = "ok, with retries", [RED] = "failed"
	};
	struct chart chart = { .out = out,
			       .x = { "start time", AXIS_SECONDS, false, INFINITY, 0 },
			       .y = { "latency", AXIS_SECONDS, true, INFINITY, 0 } };
	const char *legend[COLOURS] = { NULL };

	for (size_t i = 0; i < json_array_size(rows); i++) {
		if (isnan(cell(rows, i, when) + cell(rows, i, took)))
			continue;
		axis_hold(&chart.x, cell(rows, i, when) / 1e6);
		axis_hold(&chart.y, cell(rows, i, took) / 1e6);
		legend[colour_of(rows, i, took)] = names[colour_of(rows, i, took)];
	}
	if (!(chart.y.most > 0))
		return;
	chart_begin(&chart, title,
		    "A sample that favours attempts with retries. Resends show as bands.");
	for (int colour = 0; colour < COLOURS; colour++) {
		if (!legend[colour])
			continue;
		chart_begin_path(&chart, colour, "dots");
		for (size_t i = 0; i < json_array_size(rows); i++)
			if (colour_of(rows, i, took) == colour &&
			    !isnan(cell(rows, i, when) + cell(rows, i, took)))
				chart_dot(&chart, cell(rows, i, when) / 1e6,
					  cell(rows, i, took) / 1e6);
		chart_end_path(&chart);
	}
	chart_end(&chart, legend, COLOURS);
}

void figure_latencies(FILE *out, const json_t *result)
{
	const json_t *rows = doc_get(result, "samples.rows");

	scatter(out, rows, "Connect latency", SAMPLE_START, SAMPLE_CONNECT);
	scatter(out, rows, "Disconnect latency", SAMPLE_CLOSE, SAMPLE_DISCONNECT);
}

static void hold_times(struct axis *axis, const json_t *times)
{
	axis_hold(axis, fmax(doc_number(times, "min_us"), 1) / 1e6);
	axis_hold(axis, doc_number(times, "max_us") / 1e6);
}

/* The x axis counts nines: 1 is the 90th percentile, 2 the 99th. */
static void draw_curve(struct chart *chart, const json_t *times, int colour)
{
	struct histogram histogram;

	if (!histogram_from_json(&histogram, times) || !histogram.count)
		return;
	chart_begin_path(chart, colour, "line");
	for (int i = 0; i <= CURVE_POINTS; i++) {
		const double nines = chart->x.most * i / CURVE_POINTS;

		chart_line_to(
			chart, nines,
			(double)histogram_percentile(&histogram, 100 - 100 * pow(10, -nines)) /
				1e6);
	}
	chart_end_path(chart);
}

static struct axis percentile_axis(const json_t *result)
{
	return (struct axis){ "percentile", AXIS_NINES, false, 0,
			      fmin(log10(fmax(doc_number(result, "attempts"), 10)), 5) };
}

void figure_percentiles(FILE *out, const json_t *result)
{
	static const enum step steps[COLOURS] = { STEP_CONNECT, STEP_DATA, STEP_DISCONNECT,
						  STEP_QP,	STEP_ADDR, STEP_FROM_DUE };
	struct chart chart = { .out = out,
			       .x = percentile_axis(result),
			       .y = { "time", AXIS_SECONDS, true, INFINITY, 0 } };
	const char *legend[COLOURS] = { NULL };

	for (size_t i = 0; i < COLOURS; i++) {
		const json_t *times = doc_get(result, "steps.%s", step_names[steps[i]]);

		if (!doc_count(times, "count"))
			continue;
		hold_times(&chart.y, times);
		legend[i] = step_names[steps[i]];
	}
	if (!(chart.y.most > 0))
		return;
	chart_begin(&chart, "Percentiles", "Of every attempt, by step.");
	for (int i = 0; i < COLOURS; i++)
		draw_curve(&chart, doc_get(result, "steps.%s", step_names[steps[i]]), i);
	chart_end(&chart, legend, COLOURS);
}

void figure_timewait(FILE *out, const json_t *result)
{
	struct chart chart = { .out = out,
			       .x = percentile_axis(result),
			       .y = { "timewait", AXIS_SECONDS, false, 0, 0 } };
	const char *legend[COLOURS] = { NULL };

	for (enum role role = 0; role < ROLE_COUNT; role++) {
		const json_t *times = doc_get(result, "timewait.%s", role_names[role]);

		if (!doc_count(times, "count"))
			continue;
		hold_times(&chart.y, times);
		axis_hold(&chart.y, doc_number(times, "predicted_max_ms") / 1e3);
		legend[role] = role_names[role];
	}
	if (!(chart.y.most > 0))
		return;
	chart_begin(&chart, "Timewait against its prediction", "Below the dashed line is early.");
	for (enum role role = 0; role < ROLE_COUNT; role++) {
		const json_t *times = doc_get(result, "timewait.%s", role_names[role]);
		const double predicted = doc_number(times, "predicted_min_ms") / 1e3;

		draw_curve(&chart, times, (int)role);
		if (isnan(predicted))
			continue;
		chart_begin_path(&chart, GREY, "line dashed");
		chart_line_to(&chart, 0, predicted);
		chart_line_to(&chart, chart.x.most, predicted);
		chart_end_path(&chart);
		legend[GREY] = "predicted";
	}
	chart_end(&chart, legend, COLOURS);
}
