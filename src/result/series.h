/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Connections by state over time, in constant memory. */
#ifndef CMSTRESS_RESULT_SERIES_H
#define CMSTRESS_RESULT_SERIES_H

#include "base/base.h"

#define SERIES_POINTS 512

enum gauge {
	GAUGE_CONNECTING,
	GAUGE_UP,
	GAUGE_CLOSING,
	GAUGE_TIMEWAIT,
	GAUGE_OK,
	GAUGE_FAILED,
	GAUGE_RETRIES,
	GAUGE_OVERDUE, /* UNSET in a result of release 1.0 */
	GAUGE_COUNT,
};

struct series_point {
	double ms;
	uint64_t gauges[GAUGE_COUNT];
};

struct series {
	struct series_point points[SERIES_POINTS];
	size_t count;
	double spacing_ms;
};

extern const char *const gauge_names[];

/* The newest point is always kept. A full series drops every other one. */
void series_add(struct series *series, const struct series_point *point);

#endif
