/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* The summary without its minor lines, for a terminal without -v. report.h has the full one. */
#ifndef CMSTRESS_REPORT_SUMMARY_H
#define CMSTRESS_REPORT_SUMMARY_H

#include "report/report.h"

void summary_brief_overview(const struct result *result, const struct summary_sink *sink);
void summary_brief_details(const struct result *result, const struct summary_sink *sink);

#endif
