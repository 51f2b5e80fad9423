/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Lists of lines in JSON. */
#ifndef CMSTRESS_RESULT_LINES_JSON_H
#define CMSTRESS_RESULT_LINES_JSON_H

#include "result/lines.h"
#include "json/doc.h"

json_t *lines_write_json(const line_list *lines);
/* Adds each string of @list, made printable. @list may be NULL. */
void lines_read_json(line_list *lines, const json_t *list);
/* Returns the string under @key, or "" if there is none. It may hold control characters. */
const char *text_under(const json_t *doc, const char *key);

#endif
