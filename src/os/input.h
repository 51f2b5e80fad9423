/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* A file or a pipe to read, which may be compressed with gzip. */
#ifndef CMSTRESS_OS_INPUT_H
#define CMSTRESS_OS_INPUT_H

#include <stdio.h>

#include "base/base.h"

#define INPUT_MAGIC_BYTES 4

/* Returns the uncompressed stream, for fclose(), or NULL. "-" is standard input. */
FILE *input_open(const char *path, struct error *err);
/* Whether opening @path again would give the same bytes again. */
bool input_is_repeatable(const char *path);
/*
 * In "tcpdump -w - | cmstress report -", Ctrl-C is how the capture ends. So if @path is a pipe, only
 * a second SIGINT ends this process. Call it before input_open(), which waits for a full buffer.
 */
void input_outlast_interrupt(const char *path);
/* Whether the first INPUT_MAGIC_BYTES of a file are those of pcap or pcapng. */
bool input_magic_is_capture(const void *start);
/* The same for a stream, whose start stays unread. */
bool input_holds_capture(FILE *stream);

static inline const char *input_title(const char *path)
{
	return path[0] == '-' && !path[1] ? "standard input" : path;
}

#endif
