/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * A log that only ever gains whole lines. Lines that a full disk or a slow reader cannot take
 * wait in memory, up to a limit, and those past it are counted.
 */
#ifndef CMSTRESS_REPORT_LINE_LOG_H
#define CMSTRESS_REPORT_LINE_LOG_H

#include "base/base.h"

struct line_log {
	const char *path; /* opened for each write, so that it can be rotated; or NULL */
	int fd; /* without a path, STDOUT_FILENO or STDERR_FILENO */
	char *waiting;
	size_t length;
	uint64_t lost; /* lines */
};

/* @line ends with a newline, and is copied. */
void line_log_add(struct line_log *log, const char *line, size_t length);
/*
 * Writes the lines that wait, and returns 0 or a negative errno. It makes the file even if none
 * wait, and first removes half a line of JSON that a kill or a power cut left at its end.
 */
int line_log_flush(struct line_log *log);
/* Gives up on the lines that still wait, and returns how many were lost in all. */
uint64_t line_log_close(struct line_log *log);

#endif
