/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * Streams whose writer never waits for their reader: what a pipe, socket or terminal
 * has yet to take is queued, and a thread hands it over. For the main thread.
 */
#ifndef CMSTRESS_OS_ASYNC_WRITER_H
#define CMSTRESS_OS_ASYNC_WRITER_H

#include <stdio.h>

#include "base/base.h"

/* A writer of rows holds back while this much is queued. */
#define ASYNC_WRITER_ROW_BYTES (4 << 20)

/* Takes over @fd, which for a regular file is all that happens. NULL on failure. */
FILE *async_writer_open(int fd);
/* Does that for stdout and stderr. */
void async_writer_standard_streams(void);
/* Bytes that the reader has yet to take. */
size_t async_writer_backlog(const FILE *file);
/*
 * Waits until the backlog is at most @most, and returns 0 or an errno. ETIMEDOUT says
 * that the reader took nothing for @patience_ns, or for 5 s once a signal has asked to stop.
 */
int async_writer_wait(FILE *file, size_t most, uint64_t patience_ns);
/* Prints on stderr what can be spared: behind an unread megabyte, it is only counted. */
void async_log(const char *format, ...) PRINTF_LIKE(1, 2);

#endif
