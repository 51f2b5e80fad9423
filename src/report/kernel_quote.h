/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* A kernel log's reports, quoted line by line. Each adds nothing for a log that has none. */
#ifndef CMSTRESS_REPORT_KERNEL_QUOTE_H
#define CMSTRESS_REPORT_KERNEL_QUOTE_H

#include "judge/kernel_verdict.h"

/* For each report a heading, and then its lines indented. */
void kernel_quote_lines(const struct kernel_log *log, line_list *lines);
void kernel_quote_text(FILE *out, const struct kernel_log *log);
void kernel_quote_html(FILE *out, const struct kernel_log *log);

#endif
