/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Small SVG charts. Colours are the classes s0 to s6, which the page defines. */
#ifndef CMSTRESS_REPORT_CHART_H
#define CMSTRESS_REPORT_CHART_H

#include <stdio.h>

#include "base/base.h"

enum axis_unit { AXIS_COUNT, AXIS_SECONDS, AXIS_NINES };

struct axis {
	const char *title;
	enum axis_unit unit;
	bool logarithmic;
	double least, most;
};

struct chart {
	FILE *out;
	struct axis x, y;
	bool pen_down;
};

/* Widens an axis to hold @value. Start with least at INFINITY or 0, and most at 0. */
void axis_hold(struct axis *axis, double value);

void chart_begin(struct chart *chart, const char *title, const char *caption);
/* Between these two, draw a line or dots, to suit the style "line" or "dots". */
void chart_begin_path(struct chart *chart, int colour, const char *style);
void chart_line_to(struct chart *chart, double x, double y);
void chart_dot(const struct chart *chart, double x, double y);
void chart_end_path(const struct chart *chart);
/* @legend has a name or NULL for each colour. */
void chart_end(const struct chart *chart, const char *const *legend, size_t count);

#endif
