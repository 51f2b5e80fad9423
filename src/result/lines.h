/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Lines of report text, and lists of them. A list's owner frees its items. */
#ifndef CMSTRESS_RESULT_LINES_H
#define CMSTRESS_RESULT_LINES_H

#include "base/list.h"
#include "base/text.h"

struct line {
	char text[1024];
};

typedef LIST_OF(struct line) line_list;

/* Unless the last line says the same. */
void lines_add(line_list *lines, const char *format, ...) PRINTF_LIKE(2, 3);

#endif
