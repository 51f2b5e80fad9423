/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * Appends records to a packet capture, so that the file holds only whole ones. Each is written at
 * once, since the process may be killed. If a write fails, as on a full disk, records are queued
 * in memory and tried again later.
 */
#ifndef CMSTRESS_OS_CAPTURE_FILE_H
#define CMSTRESS_OS_CAPTURE_FILE_H

#include "base/base.h"

#define CAPTURE_HEADER_BYTES 24

struct capture_file {
	int fd;
	uint8_t header[CAPTURE_HEADER_BYTES]; /* goes before the first record of an empty file */
	struct queued_record *first, *last;
	size_t queued_bytes;
	uint64_t retry_ns;
	int refusal; /* the errno of the last write, while records are queued */
	int loss; /* the errno that made us discard a record, or 0 */
};

/* Lets the processes that are forked from now on share one file. Returns 0 or an errno. */
int capture_file_share(void);
void capture_file_add(struct capture_file *file, const void *record, size_t length);
/* Writes what is queued and closes the file. Returns 0, or an errno if records were lost. */
int capture_file_close(struct capture_file *file);

#endif
