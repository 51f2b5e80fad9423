// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "result/series.h"

const char *const gauge_names[] = { "connecting", "up",	     "closing", "timewait", "ok",
				    "failed",	  "retries", "overdue", NULL };

void series_add(struct series *series, const struct series_point *point)
{
	struct series_point *points = series->points;

	if (series->count >= 2 &&
	    points[series->count - 1].ms - points[series->count - 2].ms < series->spacing_ms)
		series->count--;
	if (series->count == SERIES_POINTS) {
		series->count /= 2;
		for (size_t i = 1; i < series->count; i++)
			points[i] = points[2 * i];
		series->spacing_ms =
			fmax(2 * series->spacing_ms, point->ms / (double)series->count);
	}
	points[series->count++] = *point;
}
