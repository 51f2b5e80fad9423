/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * Output streams that never block, so that a stalled reader cannot stop heartbeats or signals.
 * What a pipe, socket or terminal has not yet accepted is queued for a thread to write.
 * Only the main thread may use them.
 */
#ifndef CMSTRESS_OS_ASYNC_WRITER_H
#define CMSTRESS_OS_ASYNC_WRITER_H

#include <stdio.h>

#include "base/base.h"

/* Code that writes CSV rows stops producing them while this much is queued. */
#define ASYNC_WRITER_ROW_BYTES (4 << 20)

/* Returns a stream that owns @fd, or NULL. A regular file gets an ordinary stream. */
FILE *async_writer_open(int fd);
/* Opens the two streams below. main() calls it once, before anything is printed. */
void async_writer_standard_streams(void);
/*
 * Print to these, never to stdout or stderr, which can block. In a program that has not
 * opened them, such as a unit test, they are the C library's streams.
 */
FILE *async_stdout(void);
FILE *async_stderr(void);
/* Returns how many bytes are queued for the reader. */
size_t async_writer_backlog(const FILE *file);
/*
 * Waits until the backlog is at most @most, and flushes first if that is 0. Returns 0 or an errno.
 * ETIMEDOUT means that the reader took nothing for @patience_ns, or for 5 s after a stop signal.
 */
int async_writer_wait(FILE *file, size_t most, uint64_t patience_ns);
/* Prints a log line to standard error. While a megabyte is unread, lines are only counted. */
void async_log(const char *format, ...) PRINTF_LIKE(1, 2);

#endif
