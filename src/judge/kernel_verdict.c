// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "judge/kernel_verdict.h"

void result_kernel_log(const struct result *result, struct kernel_log *log)
{
	for (enum role role = 0; role < ROLE_COUNT; role++)
		kernel_log_merge(log, &result->ends[role].kernel_log);
	kernel_log_merge(log, &result->console_log);
}

void kernel_log_judge(const struct kernel_log *log, line_list *problems, line_list *warnings)
{
	for (size_t i = 0; i < log->count; i++)
		lines_add(log->reports[i].fails ? problems : warnings, "%s",
			  kernel_report_describe(&log->reports[i]).text);
	if (log->omitted[0])
		lines_add(warnings,
			  "some kernel reports from these hosts were left out, because the result "
			  "is full: %s",
			  log->omitted);
}
