/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Draws a ladder, with the client on the left and the server on the right. */
#ifndef CMSTRESS_REPORT_LADDER_H
#define CMSTRESS_REPORT_LADDER_H

#include "result/result.h"

/* ladder_text.c. Adds lines of at most 76 columns, which leaves room for TAP's "#   ". */
void ladder_lines(const ladder_steps *ladder, line_list *lines);
/* Copies what fits in @columns, ending at a space if it can, and returns the rest. */
const char *ladder_fold(const char *text, size_t columns, struct line *part);

/* ladder_svg.c, inside a page from page_begin(). */
void ladder_svg(FILE *out, const ladder_steps *ladder);

#endif
