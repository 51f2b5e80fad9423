/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* What a report may say about leaks: only what was looked for, and where. */
#ifndef CMSTRESS_REPORT_LEAKS_H
#define CMSTRESS_REPORT_LEAKS_H

#include "result/result.h"

/* Says what was audited, for a result in which the audit found no leak. */
struct words leaks_audit_words(const struct result *result);
/* Describes kernel memory growth. Empty for a run of one round, which does not measure it. */
struct line leaks_kernel_memory(const struct result *result);

#endif
