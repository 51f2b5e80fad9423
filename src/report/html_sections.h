/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* The sections of a result's page, for html.c. Each writes nothing if it has nothing to show. */
#ifndef CMSTRESS_REPORT_HTML_SECTIONS_H
#define CMSTRESS_REPORT_HTML_SECTIONS_H

#include "report/report.h"

/* html_findings.c: the checks, and then the reasons, causes, diagnosis and kernel log. */
void html_checks(FILE *out, const struct result *result);
void html_findings(FILE *out, const struct result *result);

/* html_attempts.c: ladders. The first section that has one says how to read them. */
void html_failed_attempts(FILE *out, const struct result *result);
void html_slow_attempts(FILE *out, const struct result *result);

/* html_tested.c */
void html_tested(FILE *out, const struct result *result);

/* html_tables.c */
void html_pairs(FILE *out, const struct result *result);
void html_steps(FILE *out, const struct result *result);
void html_counters(FILE *out, const struct result *result);

#endif
