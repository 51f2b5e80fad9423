// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "report/chart.h"

#include <math.h>

#include "base/units.h"
#include "report/markup.h"

#define WIDTH 560
#define HEIGHT 280
#define LEFT 72
#define RIGHT 24
#define TOP 10
#define BOTTOM 42
#define MOST_TICKS 20

void axis_hold(struct axis *axis, double value)
{
	if (!isfinite(value) || (axis->logarithmic && value <= 0))
		return;
	axis->least = fmin(axis->least, value);
	axis->most = fmax(axis->most, value);
}

/* Rounds the ends of the axis outwards, and returns the step between ticks. */
static double tidy(struct axis *axis)
{
	double rough, step;

	if (!(axis->least <= axis->most))
		axis->least = axis->most = axis->logarithmic;
	if (axis->logarithmic) {
		axis->least = pow(10, floor(log10(axis->least)));
		axis->most = fmax(pow(10, ceil(log10(axis->most))), 10 * axis->least);
		return 10;
	}
	rough = fmax((axis->most - axis->least) / 5, axis->unit == AXIS_SECONDS ? 1e-3 : 1);
	step = pow(10, floor(log10(rough)));
	step *= rough > 5 * step ? 10 : rough > 2 * step ? 5 : rough > step ? 2 : 1;
	axis->least = floor(axis->least / step) * step;
	axis->most = fmax(ceil(axis->most / step) * step, axis->least + step);
	return step;
}

static double fraction(const struct axis *axis, double value)
{
	const double part = axis->logarithmic ?
				    log(value / axis->least) / log(axis->most / axis->least) :
				    (value - axis->least) / (axis->most - axis->least);

	return fmin(fmax(part, 0), 1);
}

static double across(const struct chart *chart, double x)
{
	return LEFT + fraction(&chart->x, x) * (WIDTH - LEFT - RIGHT);
}

static double down(const struct chart *chart, double y)
{
	return HEIGHT - BOTTOM - fraction(&chart->y, y) * (HEIGHT - TOP - BOTTOM);
}

static struct words tick_text(const struct axis *axis, double value)
{
	if (axis->unit == AXIS_NINES)
		return words_format("%g%%", 100 - 100 * pow(10, -value));
	if (axis->unit == AXIS_COUNT || value == 0)
		return words_format("%.0f", value);
	if (value < 0.9995)
		return value < 0.9995e-3 ? words_format("%.4g us", value * 1e6) :
					   words_format("%.4g ms", value * 1e3);
	return words_format("%.6g s", value);
}

static void draw_axis(struct chart *chart, struct axis *axis)
{
	const double step = tidy(axis);

	for (int i = 0; i < MOST_TICKS; i++) {
		const double value =
			axis->logarithmic ? axis->least * pow(step, i) : axis->least + i * step;

		if (value > axis->most * 1.000001)
			break;
		if (axis == &chart->x)
			fprintf(chart->out,
				"<path class=\"grid\" d=\"M%.1f %dV%d\"/><text x=\"%.1f\" y=\"%d\" "
				"text-anchor=\"middle\">%s</text>\n",
				across(chart, value), TOP, HEIGHT - BOTTOM, across(chart, value),
				HEIGHT - BOTTOM + 16, tick_text(axis, value).text);
		else
			fprintf(chart->out,
				"<path class=\"grid\" d=\"M%d %.1fH%d\"/><text x=\"%d\" y=\"%.1f\" "
				"text-anchor=\"end\">%s</text>\n",
				LEFT, down(chart, value), WIDTH - RIGHT, LEFT - 6,
				down(chart, value) + 4, tick_text(axis, value).text);
	}
}

void chart_begin(struct chart *chart, const char *title, const char *caption)
{
	fprintf(chart->out,
		"<figure><figcaption><h3>%s</h3><p>%s</p></figcaption>\n"
		"<svg viewBox=\"0 0 %d %d\" role=\"img\" aria-label=\"%s\">\n",
		title, caption, WIDTH, HEIGHT, title);
	draw_axis(chart, &chart->x);
	draw_axis(chart, &chart->y);
	fprintf(chart->out,
		"<text x=\"%d\" y=\"%d\" text-anchor=\"middle\">%s</text>"
		"<text transform=\"translate(12 %d) rotate(-90)\" "
		"text-anchor=\"middle\">%s</text>\n",
		(LEFT + WIDTH - RIGHT) / 2, HEIGHT - 6, chart->x.title, (TOP + HEIGHT - BOTTOM) / 2,
		chart->y.title);
}

void chart_begin_path(struct chart *chart, int colour, const char *style)
{
	fprintf(chart->out, "<path class=\"s%d %s\" d=\"", colour, style);
	chart->pen_down = false;
}

void chart_line_to(struct chart *chart, double x, double y)
{
	fprintf(chart->out, "%c%.1f %.1f", chart->pen_down ? 'L' : 'M', across(chart, x),
		down(chart, y));
	chart->pen_down = true;
}

void chart_dot(const struct chart *chart, double x, double y)
{
	fprintf(chart->out, "M%.1f %.1fh0", across(chart, x), down(chart, y));
}

void chart_end_path(const struct chart *chart)
{
	fputs("\"/>\n", chart->out);
}

void chart_end(const struct chart *chart, const char *const *legend, size_t count)
{
	fputs("</svg><p class=\"legend\">", chart->out);
	for (size_t i = 0; i < count; i++)
		if (legend[i])
			fprintf(chart->out, "<span><i class=\"s%zu\"></i>%s</span>", i, legend[i]);
	fputs("</p></figure>\n", chart->out);
}
