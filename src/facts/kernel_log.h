/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* The trouble that kernels logged during a run or a scenario, and the reader that finds it. */
#ifndef CMSTRESS_FACTS_KERNEL_LOG_H
#define CMSTRESS_FACTS_KERNEL_LOG_H

#include "base/text.h"

#define KERNEL_LOG_REPORTS 5
#define KERNEL_REPORT_LINES 48

/* One WARNING, BUG, sanitizer report, stall or leak message, with its repeats. */
struct kernel_report {
	char host[72], boot_id[40];
	uint64_t uptime_us, last_uptime_us; /* of the first and the last, as dmesg shows them */
	uint64_t count;
	bool fails; /* otherwise it is a warning: nothing of RDMA, on a host that others use too */
	char first_line[200]; /* the line that names the trouble */
	char text[2000]; /* its lines, each ending in '\n', without registers; may be empty */
};

/* Plain data, whose JSON stays under 24 KB. All zeros is an empty log that nobody has read. */
struct kernel_log {
	bool read; /* at least in part; first, so that a table can write a log as null */
	char missed[200]; /* why some or all of it was not read, after the host's name; or empty */
	struct kernel_report reports[KERNEL_LOG_REPORTS]; /* those that fail come first */
	size_t count;
	char omitted[256]; /* the hosts whose further reports did not fit, between spaces */
};

bool kernel_log_fails(const struct kernel_log *log);
/* Counts a repeat in the report that it repeats. A report that fails displaces a warning. */
void kernel_log_add(struct kernel_log *log, const struct kernel_report *report);
void kernel_log_merge(struct kernel_log *into, const struct kernel_log *from);
/* Keeps the first reason that is given. */
void kernel_log_miss(struct kernel_log *log, const char *host, const char *why);
/* For a client that the server has no reason to trust with its kernel's traces. */
void kernel_log_keep_first_lines(struct kernel_log *log);

struct kernel_sentence {
	char text[400];
};

/* "the kernel of node2 logged: WARNING: ..." */
struct kernel_sentence kernel_report_describe(const struct kernel_report *report);
/* Gives @line each line of the report's text, or its first line if it has no text. */
void kernel_report_quote(const struct kernel_report *report,
			 void (*line)(void *context, const char *text), void *context);

/* kernel_reader.c. No call blocks, and each takes a reader that is NULL. */
struct kernel_reader;

/* Starts at the end of this host's log. If that cannot be read, each take says why. */
struct kernel_reader *kernel_reader_open(void);
/* Reads on, before the kernel overwrites its records. Call it about once a second. */
void kernel_reader_poll(struct kernel_reader *reader);
/*
 * Adds what is new since the last take to @log. A report that the kernel was still printing
 * comes again with the next take, and kernel_log_merge() counts the two as one.
 */
void kernel_reader_take(struct kernel_reader *reader, struct kernel_log *log);
void kernel_reader_close(struct kernel_reader *reader);

#endif
