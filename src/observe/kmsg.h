/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* The records of /dev/kmsg. */
#ifndef CMSTRESS_OBSERVE_KMSG_H
#define CMSTRESS_OBSERVE_KMSG_H

#include <sys/types.h>

/* The kernel refuses a read that cannot hold a whole record. */
#define KMSG_RECORD_BYTES 8192

/* Opens /dev/kmsg at its end. Returns a descriptor for the caller to close, or a negative errno. */
int kmsg_open(void);
/*
 * Reads one record. Returns its length, 0 if there is none yet, or a negative errno. -EPIPE means
 * that records were overwritten, and the next read returns the oldest that is left.
 */
ssize_t kmsg_read(int fd, char *record, size_t size);

#endif
