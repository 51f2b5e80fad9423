/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* The records of /dev/kmsg. */
#ifndef CMSTRESS_OBSERVE_KMSG_H
#define CMSTRESS_OBSERVE_KMSG_H

#include <sys/types.h>

/* The kernel refuses a read that cannot hold a whole record. */
#define KMSG_RECORD_BYTES 8192

/* A descriptor that stands after the last record, for the caller to close; or a negative errno. */
int kmsg_open(void);
/*
 * The length of the next record, 0 if there is none yet, or a negative errno. After -EPIPE, which
 * means that records were overwritten, it goes on with the oldest that is left.
 */
ssize_t kmsg_read(int fd, char *record, size_t size);

#endif
