/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* What watch writes: a line of text and a line of JSON for each run, and the metrics. */
#ifndef CMSTRESS_CMD_WATCH_FILES_H
#define CMSTRESS_CMD_WATCH_FILES_H

#include "report/health.h"
#include "report/line_log.h"
#include "report/outputs.h"

struct watch_log {
	struct line_log lines;
	const char *name; /* NULL if it is not wanted */
	bool failing;
};

struct watch_files {
	const struct report_request *report;
	const struct health *hosts;
	size_t host_count;
	struct watch_log text, json;
	int metrics_fd; /* keeps the lock on the latest metrics, or is -1 */
	bool metrics_are_stale, metrics_failing;
};

/*
 * Fails if a file cannot be written. @report and @hosts must outlive @files. Call
 * watch_files_close() even after a failure.
 */
int watch_files_open(struct watch_files *files, const struct report_request *report,
		     const struct health *hosts, size_t host_count, struct error *err);
/* @result is the run that was last added to @health. */
void watch_files_add(struct watch_files *files, const struct health *health,
		     const struct result *result);
/* Writes the pending lines and metrics. A failure is printed once, and the watch goes on. */
void watch_files_flush(struct watch_files *files);
/* Returns whether everything was written in the end, and prints what was not. */
bool watch_files_close(struct watch_files *files);

#endif
