/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* The frame and styles of an HTML page that needs no network and no script. */
#ifndef CMSTRESS_REPORT_PAGE_H
#define CMSTRESS_REPORT_PAGE_H

#include <stdbool.h>
#include <stdio.h>

#include "result/lines.h"

void page_begin(FILE *out, const char *headline, bool passed);
void page_end(FILE *out);
/* @tag may have attributes after its name. @text is escaped. */
void page_element(FILE *out, const char *tag, const char *text);
/* A paragraph that explains what is near it. @text is escaped. */
void page_note(FILE *out, const char *text);
/* Preformatted lines, escaped. It writes nothing if there are none. */
void page_lines(FILE *out, const line_list *lines);
/* A term and its text, inside a <dl>. @context is the FILE. */
void page_line(void *context, const char *label, const char *text);

#endif
