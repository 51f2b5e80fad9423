/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* For tables other than that of the attempts. */
#ifndef CMSTRESS_REPORT_CSV_H
#define CMSTRESS_REPORT_CSV_H

#include <stdio.h>

/* Writes one cell, which a spreadsheet takes as text. @text has no line break. */
void report_csv_text(FILE *out, const char *text);

#endif
