/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* The charts of the HTML page. Each draws nothing if it has no data. */
#ifndef CMSTRESS_REPORT_FIGURES_H
#define CMSTRESS_REPORT_FIGURES_H

#include "report/report.h"

void figure_states(FILE *out, const struct result *result);
void figure_latencies(FILE *out, const struct result *result);
void figure_percentiles(FILE *out, const struct result *result);
void figure_timewait(FILE *out, const struct result *result);
void figure_heat_map(FILE *out, const struct result *result);

#endif
