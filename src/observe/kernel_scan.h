/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Finds the reports among a kernel's log lines, and decides which concern RDMA. No I/O. */
#ifndef CMSTRESS_OBSERVE_KERNEL_SCAN_H
#define CMSTRESS_OBSERVE_KERNEL_SCAN_H

#include "facts/kernel_log.h"

struct report_form;

/* Start from zeros, with the first four members set. */
struct kernel_scan {
	char host[72], boot_id[40];
	char release[72]; /* of the kernel, or empty if it is not known */
	bool dedicated; /* the host runs nothing but the test, so every report fails */

	struct kernel_log found; /* since the last kernel_scan_take() */
	bool from_program; /* the last record came from a program, not from the kernel */

	/* The report that the kernel may still be printing. */
	struct kernel_report report;
	const struct report_form *form; /* of its first line; NULL before that line */
	uint64_t began_us, last_line_us;
	size_t lines;
	bool open, changed, after_cut, has_trace, in_modules, full;
};

/* Scans one line, without its newline, that was logged @uptime_us after boot. */
void kernel_scan_line(struct kernel_scan *scan, uint64_t uptime_us, const char *line);
/* Scans one record of /dev/kmsg: "LEVEL,SEQUENCE,MICROSECONDS,FLAGS;TEXT\n". */
void kernel_scan_record(struct kernel_scan *scan, const char *record);
/* Scans a console line. One without "[SECONDS.MICROSECONDS] " is a program's, and is skipped. */
void kernel_scan_console(struct kernel_scan *scan, const char *line);
/* Moves the reports found so far into @log, and adds a copy of any unfinished report. */
void kernel_scan_take(struct kernel_scan *scan, struct kernel_log *log);

#endif
