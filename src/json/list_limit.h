/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Limits the memory that reading a file takes: even "{}" in a list costs a whole struct. */
#ifndef CMSTRESS_JSON_LIST_LIMIT_H
#define CMSTRESS_JSON_LIST_LIMIT_H

#include "json/field.h"

/* Fails if the lists of @doc would take far more memory than its file's @length bytes explain. */
int list_limit_check(const struct field *fields, const json_t *doc, size_t length,
		     struct error *err);

#endif
