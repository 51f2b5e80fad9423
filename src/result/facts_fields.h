/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* The tables of what an end knows of itself, which results and control messages share. */
#ifndef CMSTRESS_RESULT_FACTS_FIELDS_H
#define CMSTRESS_RESULT_FACTS_FIELDS_H

#include "facts/facts.h"
#include "json/field.h"

extern const struct field device_fields[], counter_fields[];
/* kernel_log_fields.c */
extern const struct field kernel_log_fields[];
void kernel_log_merge_field(void *into, const void *from);

/* Of struct end_facts: what a result keeps under "ends". */
extern const struct field end_fields[];
/* All of it, as a server sends it. */
extern const struct field summary_fields[];

void end_facts_init(struct end_facts *facts);
/* For a field that is a struct findings. */
json_t *findings_write(const void *at);
int findings_read(void *at, const json_t *list, struct error *err);

#endif
