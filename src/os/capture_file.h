/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * Adds records to a capture so that the file holds only whole ones. Each is written at once,
 * since the process may be killed. Records that the disk refuses wait in memory for room.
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
	int refusal; /* the errno that keeps records queued */
	int loss; /* the errno for which a record was thrown away, or 0 */
};

/* Lets the processes that are forked from now on add to one file at once. Returns 0 or an errno. */
int capture_file_share(void);
void capture_file_add(struct capture_file *file, const void *record, size_t length);
/* Returns 0, or the errno for which records are missing. */
int capture_file_close(struct capture_file *file);

#endif
