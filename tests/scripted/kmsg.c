// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * Stands in for /dev/kmsg, so that the kernel log of the host cannot affect a test.
 * The log is the file $SCRIPT_KMSG, with a record on each line, or else it is empty. The line
 * "overwritten" stands for records that were lost, and the name "denied" for a lack of privilege.
 * With $SCRIPT_KMSG_REPLAY set, every reader finds the whole file as if it were new.
 */
#include "observe/kmsg.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

int kmsg_open(void)
{
	const char *path = getenv("SCRIPT_KMSG");
	int fd;

	if (path && strcmp(path, "denied") == 0)
		return -EPERM;
	fd = open(path ? path : "/dev/null", O_RDONLY | O_CLOEXEC);
	if (fd < 0)
		return -errno;
	if (!getenv("SCRIPT_KMSG_REPLAY"))
		lseek(fd, 0, SEEK_END);
	return fd;
}

ssize_t kmsg_read(int fd, char *record, size_t size)
{
	static const char lost[] = "overwritten\n";
	const ssize_t got = pread(fd, record, size, lseek(fd, 0, SEEK_CUR));
	const char *end = got > 0 ? memchr(record, '\n', (size_t)got) : NULL;
	const ssize_t length = end ? end + 1 - record : 0;

	lseek(fd, length, SEEK_CUR);
	if ((size_t)length == strlen(lost) && memcmp(record, lost, strlen(lost)) == 0)
		return -EPIPE;
	return length;
}
