// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include <stdarg.h>
#include <time.h>

#include "os/async_writer.h"
#include "server/server.h"

void server_log(const struct server_settings *settings, const char *format, ...)
{
	const time_t now = time(NULL);
	char line[768], stamp[32];
	struct tm parts;
	va_list args;

	if (settings->quiet)
		return;
	va_start(args, format);
	text_vformat(line, sizeof(line), format, args);
	va_end(args);
	text_copy(line, sizeof(line), line);
	strftime(stamp, sizeof(stamp), "%F %T", localtime_r(&now, &parts));
	async_log("cmstress: %s %s\n", stamp, line);
}

void server_log_kernel(const struct server_settings *settings, const char *client,
		       const struct kernel_log *log)
{
	for (size_t i = 0; i < log->count; i++)
		server_log(settings, "%s: %s", client,
			   kernel_report_describe(&log->reports[i]).text);
}
