/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Identifies a run by its measurements, so that a copy of its result is not counted twice. */
#ifndef CMSTRESS_RESULT_IDENTITY_H
#define CMSTRESS_RESULT_IDENTITY_H

#include "result/result.h"

/* The same for every copy of a result, however it was formatted, judged or saved again. */
uint64_t result_identity(const struct result *result);
/* Returns whether @result is the run with that identity, or a merge that includes it. */
bool result_has_run(const struct result *result, uint64_t identity);
/* Sorts run_ids. A result that lists no runs gets its own identity there. */
void result_list_runs(struct result *result);

/* The functions below need result_list_runs() on both results. */
/* Whether every run of @part is in @whole. */
bool result_holds(const struct result *whole, const struct result *part);
bool results_share_a_run(const struct result *a, const struct result *b);

#endif
