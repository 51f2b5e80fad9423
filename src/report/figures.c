// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "report/figures.h"

#include "report/chart.h"

enum { BLUE, GREEN, AMBER, PURPLE, GREY, RED, COLOURS, TEAL = COLOURS };

#define CURVE_POINTS 100

void figure_states(FILE *out, const struct result *result)
{
	/* By colour. */
	static const enum gauge drawn[] = { GAUGE_CONNECTING, GAUGE_UP, GAUGE_CLOSING,
					    GAUGE_TIMEWAIT,   GAUGE_OK, GAUGE_FAILED,
					    GAUGE_OVERDUE };
	struct chart chart = { .out = out,
			       .x = { "time", AXIS_SECONDS, false, 0, 0 },
			       .y = { "connections", AXIS_COUNT, false, 0, 0 } };
	/* Under churn the running totals would flatten everything else. */
	const bool totals = result->attempts <= 4 * result->peak_established;
	const char *legend[COUNT_OF(drawn)] = { NULL };

	if (result->series.count < 2)
		return;
	EACH(point, result->series) {
		axis_hold(&chart.x, point->ms / 1e3);
		for (size_t i = 0; i < COUNT_OF(drawn); i++) {
			if (!or_default(point->gauges[drawn[i]], 0) ||
			    (drawn[i] == GAUGE_OK && !totals))
				continue;
			axis_hold(&chart.y, (double)point->gauges[drawn[i]]);
			legend[i] = gauge_names[drawn[i]];
		}
	}
	if (legend[PURPLE] && result->plan.linger_ns)
		legend[PURPLE] = "timewait or --linger";
	if (legend[TEAL])
		legend[TEAL] = "being resent, at either end";
	chart_begin(&chart, "Connections by state",
		    "How many connections were in each state as time passed, at the end that "
		    "reports. Up means established and not yet closing. A line for an outcome is a "
		    "running total.");
	for (size_t i = 0; i < COUNT_OF(drawn); i++) {
		if (!legend[i])
			continue;
		chart_begin_path(&chart, (int)i, i == TEAL ? "line dashed" : "line");
		EACH(point, result->series)
			chart_line_to(&chart, point->ms / 1e3,
				      (double)or_default(point->gauges[drawn[i]], 0));
		chart_end_path(&chart);
	}
	chart_end(&chart, legend, COUNT_OF(drawn));
}

struct dot {
	double when, took;
	int colour;
};

/*
 * Places a sample's dot, and returns false if the attempt did not make that step. Only the retries
 * of that step colour the dot, since no others can explain its latency.
 */
static bool dot_of(const struct sample *sample, enum step step, struct dot *dot)
{
	const bool closing = step == STEP_DISCONNECT;
	const uint64_t dreqs = or_default(sample->dreq_retries, 0);

	dot->when = real_of(closing ? sample->close_us : sample->start_us) / 1e6;
	dot->took = real_of(closing ? sample->disconnect_us : sample->connect_us) / 1e6;
	dot->colour = (closing ? dreqs > 0 : sample->retries > dreqs) ? AMBER : BLUE;
	if (sample->outcome != OUTCOME_OK)
		dot->colour = RED;
	return !isnan(dot->when + dot->took);
}

static void scatter(FILE *out, const struct result *result, const char *title, enum step step)
{
	static const char *const names[COLOURS] = {
		[BLUE] = "ok", [AMBER] = "ok, with retries", [RED] = "failed"
	};
	struct chart chart = { .out = out,
			       .x = { "start time", AXIS_SECONDS, false, INFINITY, 0 },
			       .y = { "latency", AXIS_SECONDS, true, INFINITY, 0 } };
	const char *legend[COLOURS] = { NULL };
	struct dot dot;

	EACH(sample, result->samples) {
		if (!dot_of(sample, step, &dot))
			continue;
		axis_hold(&chart.x, dot.when);
		axis_hold(&chart.y, dot.took);
		legend[dot.colour] = names[dot.colour];
	}
	if (!(chart.y.most > 0))
		return;
	chart_begin(&chart, title,
		    line_format("Each dot is one attempt: when it began to %s, and how long that "
				"took, on a logarithmic scale. %s",
				step_names[step],
				legend[AMBER] ? "A resend adds a fixed wait, so such dots form "
						"bands. A large run is sampled in their favour." :
						"A large run is sampled.")
			    .text);
	for (int colour = 0; colour < COLOURS; colour++) {
		if (!legend[colour])
			continue;
		chart_begin_path(&chart, colour, "dots");
		EACH(sample, result->samples)
			if (dot_of(sample, step, &dot) && dot.colour == colour)
				chart_dot(&chart, dot.when, dot.took);
		chart_end_path(&chart);
	}
	chart_end(&chart, legend, COLOURS);
}

void figure_latencies(FILE *out, const struct result *result)
{
	scatter(out, result, "Connect latency", STEP_CONNECT);
	scatter(out, result, "Disconnect latency", STEP_DISCONNECT);
}

static void hold_times(struct axis *axis, const struct times *times)
{
	axis_hold(axis, fmax(real_of(times->min_us), 1) / 1e6);
	axis_hold(axis, real_of(times->max_us) / 1e6);
}

/* The x axis counts nines: 1 is the 90th percentile, 2 the 99th. */
static void draw_curve(struct chart *chart, const struct times *times, int colour)
{
	struct histogram histogram;

	if (!times_to_histogram(times, &histogram) || !histogram.count)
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

static struct axis percentile_axis(const struct result *result)
{
	return (struct axis){ "percentile", AXIS_NINES, false, 0,
			      fmin(log10(fmax((double)result->attempts, 10)), 5) };
}

void figure_percentiles(FILE *out, const struct result *result)
{
	static const enum step steps[COLOURS] = { STEP_CONNECT, STEP_DATA, STEP_DISCONNECT,
						  STEP_QP,	STEP_ADDR, STEP_FROM_DUE };
	struct chart chart = { .out = out,
			       .x = percentile_axis(result),
			       .y = { "time", AXIS_SECONDS, true, INFINITY, 0 } };
	const char *legend[COLOURS] = { NULL };

	for (size_t i = 0; i < COLOURS; i++) {
		const struct times *times = &result->steps[steps[i]];

		if (!times->count)
			continue;
		hold_times(&chart.y, times);
		legend[i] = step_names[steps[i]];
	}
	if (!(chart.y.most > 0))
		return;
	chart_begin(
		&chart, "Percentiles",
		"For each step, the time within which a given share of the attempts finished it. "
		"The scale stretches the slowest few, so a rise at the right means that a few took "
		"far longer than the rest. The table of steps below says what each is.");
	for (int i = 0; i < COLOURS; i++)
		draw_curve(&chart, &result->steps[steps[i]], i);
	chart_end(&chart, legend, COLOURS);
}

void figure_timewait(FILE *out, const struct result *result)
{
	struct chart chart = { .out = out,
			       .x = percentile_axis(result),
			       .y = { "timewait", AXIS_SECONDS, false, 0, 0 } };
	const char *legend[COLOURS] = { NULL };

	for (enum role role = 0; role < ROLE_COUNT; role++) {
		const struct timewait *end = &result->timewait.at[role];

		if (!end->lengths.count)
			continue;
		hold_times(&chart.y, &end->lengths);
		axis_hold(&chart.y, end->predicted_max_ms / 1e3);
		legend[role] = role_names[role];
	}
	if (!(chart.y.most > 0))
		return;
	chart_begin(&chart, "Timewait against its prediction",
		    "The time within which a given share of each end's timewaits ended. Where the "
		    "length was predicted, a dashed line shows it, and a curve that is clearly "
		    "below that line ended early.");
	for (enum role role = 0; role < ROLE_COUNT; role++) {
		const double predicted = result->timewait.at[role].predicted_min_ms / 1e3;

		draw_curve(&chart, &result->timewait.at[role].lengths, (int)role);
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
