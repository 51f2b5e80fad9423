// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "result/lines.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

void lines_add(line_list *lines, const char *format, ...)
{
	struct line line;
	va_list args;

	va_start(args, format);
	vsnprintf(line.text, sizeof(line.text), format, args);
	va_end(args);
	text_copy(line.text, sizeof(line.text), line.text);
	if (!lines->count || strcmp(lines->items[lines->count - 1].text, line.text) != 0)
		*LIST_ADD(*lines) = line;
}
