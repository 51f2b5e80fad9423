/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* The field tables of an end's facts, which results and control messages share. */
#ifndef CMSTRESS_RESULT_FACTS_FIELDS_H
#define CMSTRESS_RESULT_FACTS_FIELDS_H

#include "facts/facts.h"
#include "json/field.h"

extern const struct field device_fields[], counter_fields[];
/* kernel_log_fields.c */
extern const struct field kernel_log_fields[];
void kernel_log_merge_field(void *into, const void *from);

/* The members of struct end_facts that a result keeps under "ends". */
extern const struct field end_fields[];
/* All of struct end_facts, as a server sends it. */
extern const struct field summary_fields[];

void end_facts_init(struct end_facts *facts);
/* For a field that is a struct findings. */
json_t *findings_write(const void *at);
int findings_read(void *at, const json_t *list, struct error *err);

#endif
