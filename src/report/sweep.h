/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* A sweep as text and as a page. */
#ifndef CMSTRESS_REPORT_SWEEP_H
#define CMSTRESS_REPORT_SWEEP_H

#include "judge/sweep.h"
#include "report/outputs.h"

/* Prints a step's row, after the heading if it is the first step. */
void report_sweep_step(FILE *out, const struct sweep_result *sweep, const struct sweep_step *step);
struct line report_sweep_conclusion(const struct sweep_result *sweep);
/* Writes the sweep's JSON and HTML, if they were asked for, and commits. */
int report_sweep_files(struct outputs *outputs, const struct sweep_result *sweep,
		       struct error *err);

#endif
