/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* A sweep as text and as a page. */
#ifndef CMSTRESS_REPORT_SWEEP_H
#define CMSTRESS_REPORT_SWEEP_H

#include "judge/sweep.h"
#include "report/outputs.h"

/* The first comes with the heading. */
void report_sweep_step(FILE *out, const struct sweep_result *sweep, const struct sweep_step *step);
struct line report_sweep_conclusion(const struct sweep_result *sweep);
/* Writes its JSON and its page, as far as they are wanted, and commits. */
int report_sweep_files(struct outputs *outputs, const struct sweep_result *sweep,
		       struct error *err);

#endif
