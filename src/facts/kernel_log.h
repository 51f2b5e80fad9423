/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* The warnings and errors that kernels logged during a run or a scenario, and their reader. */
#ifndef CMSTRESS_FACTS_KERNEL_LOG_H
#define CMSTRESS_FACTS_KERNEL_LOG_H

#include "base/text.h"

#define KERNEL_LOG_REPORTS 5
#define KERNEL_REPORT_LINES 48

/* One WARNING, BUG, sanitizer report, stall or leak message, with its repeats. */
struct kernel_report {
	char host[72], boot_id[40];
	uint64_t uptime_us, last_uptime_us; /* of the first and last repeat, as in dmesg */
	uint64_t count;
	bool fails; /* false for a mere warning, such as one with nothing of RDMA on a shared host */
	char first_line[200]; /* the line that says what happened */
	char text[2000]; /* its lines, each ending in '\n', without registers; may be empty */
};

/* Plain data, whose JSON stays under 24 KB. All zeros is an empty log that nobody has read. */
struct kernel_log {
	bool read; /* at least partly read; must be first, for a nullable group in a field table */
	char missed[200]; /* why some or all of it was not read, after the host's name; or empty */
	struct kernel_report reports[KERNEL_LOG_REPORTS]; /* those that fail come first */
	size_t count;
	char omitted[256]; /* hosts with reports that did not fit, separated by spaces */
};

bool kernel_log_fails(const struct kernel_log *log);
/* Adds a report, or counts it as a repeat. In a full log, one that fails displaces a warning. */
void kernel_log_add(struct kernel_log *log, const struct kernel_report *report);
void kernel_log_merge(struct kernel_log *into, const struct kernel_log *from);
/* Records that some of the log was not read. Only the first reason is kept. */
void kernel_log_miss(struct kernel_log *log, const char *host, const char *why);
/* Erases the stack traces, for a client that the server has no reason to trust with them. */
void kernel_log_keep_first_lines(struct kernel_log *log);

struct kernel_sentence {
	char text[400];
};

/* "the kernel of node2 logged: WARNING: ..." */
struct kernel_sentence kernel_report_describe(const struct kernel_report *report);
/* Gives @line each line of the report's text, or its first line if it has no text. */
void kernel_report_quote(const struct kernel_report *report,
			 void (*line)(void *context, const char *text), void *context);

/*
 * The functions below are in observe/kernel_reader.c. None blocks, and each accepts a NULL reader.
 */
struct kernel_reader;

/* Starts at the end of this host's log. If that cannot be read, kernel_reader_take() says why. */
struct kernel_reader *kernel_reader_open(void);
/* Reads new records before the kernel overwrites them. Call it about once a second. */
void kernel_reader_poll(struct kernel_reader *reader);
/*
 * Adds what is new since the last call to @log. A report that the kernel was still printing comes
 * again with the next call, and kernel_log_merge() counts the two as one.
 */
void kernel_reader_take(struct kernel_reader *reader, struct kernel_log *log);
void kernel_reader_close(struct kernel_reader *reader);

#endif
