/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Lines of report text, and lists of them. A list's owner frees its items. */
#ifndef CMSTRESS_RESULT_LINES_H
#define CMSTRESS_RESULT_LINES_H

#include <stdio.h>

#include "base/list.h"
#include "base/text.h"

struct line {
	char text[1024];
};

typedef LIST_OF(struct line) line_list;

/* Appends to a struct line, or to any other struct whose text is an array named "text". */
#define LINE_APPEND(line, ...) text_append((line).text, sizeof((line).text), __VA_ARGS__)

struct line line_format(const char *format, ...) PRINTF_LIKE(1, 2);
/* Adds a line of printable text, unless it would repeat the last line. */
void lines_add(line_list *lines, const char *format, ...) PRINTF_LIKE(2, 3);
void lines_append(line_list *lines, const line_list *more);
bool lines_contain(const line_list *lines, const char *text);
/* Prints each line after @prefix, and then frees the list's items. */
void lines_flush(FILE *out, const char *prefix, line_list *lines);

#endif
