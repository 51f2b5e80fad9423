// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "result/lines.h"

#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

struct line line_format(const char *format, ...)
{
	struct line line = { "" };
	va_list args;

	va_start(args, format);
	text_vappend(line.text, sizeof(line.text), format, args);
	va_end(args);
	return line;
}

void lines_add(line_list *lines, const char *format, ...)
{
	struct line line = { "" };
	va_list args;

	va_start(args, format);
	text_vappend(line.text, sizeof(line.text), format, args);
	va_end(args);
	text_copy(line.text, sizeof(line.text), line.text);
	if (!lines->count || strcmp(lines->items[lines->count - 1].text, line.text) != 0)
		*LIST_ADD(*lines) = line;
}

void lines_append(line_list *lines, const line_list *more)
{
	EACH(line, *more)
		*LIST_ADD(*lines) = *line;
}

bool lines_contain(const line_list *lines, const char *text)
{
	EACH(line, *lines)
		if (strcmp(line->text, text) == 0)
			return true;
	return false;
}

void lines_flush(FILE *out, const char *prefix, line_list *lines)
{
	EACH(line, *lines)
		fprintf(out, "%s%s\n", prefix, line->text);
	free(lines->items);
	*lines = (line_list){ 0 };
}
