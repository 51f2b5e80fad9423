/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* A plan as JSON. Keys are the long options with '_' for '-'; times are seconds. */
#ifndef CMSTRESS_RESULT_PLAN_CODEC_H
#define CMSTRESS_RESULT_PLAN_CODEC_H

#include "plan/plan.h"
#include "result/doc.h"

/* Every setting, null where there is none. */
json_t *plan_to_json(const struct plan *plan);
/* Only what differs from the defaults, so an older server refuses only what it must. */
json_t *plan_to_wire(const struct plan *plan);
/* Checks it as the command line would. */
int plan_from_json(struct plan *plan, json_t *doc, struct error *err);

#endif
