/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* A plan as JSON, for tables of fields. Keys are the long options with '_' for '-'. */
#ifndef CMSTRESS_RESULT_PLAN_CODEC_H
#define CMSTRESS_RESULT_PLAN_CODEC_H

#include "plan/plan.h"
#include "json/doc.h"

struct words plan_key(const struct option_row *row);

/* For a result: every setting, with null if unset. Reading ignores unknown settings. */
json_t *plan_write(const void *plan);
int plan_read(void *plan, const json_t *doc, struct error *err);

/* For a server: only what differs from the defaults. */
json_t *plan_write_changes(const void *plan);
/* Reads such a plan, and validates it as the command line would. */
int plan_read_changes(void *plan, const json_t *doc, struct error *err);

#endif
