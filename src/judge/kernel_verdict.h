/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* What the kernels' logs mean for a result. */
#ifndef CMSTRESS_JUDGE_KERNEL_VERDICT_H
#define CMSTRESS_JUDGE_KERNEL_VERDICT_H

#include "result/result.h"

/* Adds all the logs of @result to @log, where a report that both ends saw counts once. */
void result_kernel_log(const struct result *result, struct kernel_log *log);
/* Adds a line for each report: to @problems if it fails, and otherwise to @warnings. */
void kernel_log_judge(const struct kernel_log *log, line_list *problems, line_list *warnings);

#endif
