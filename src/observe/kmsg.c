// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "observe/kmsg.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>
#include <unistd.h>

int kmsg_open(void)
{
	const int fd = open("/dev/kmsg", O_RDONLY | O_NONBLOCK | O_CLOEXEC | O_NOCTTY);
	struct stat about;

	if (fd < 0)
		return -errno;
	/* Containers put /dev/null or a console in its place, which would read as a clean log. */
	if (!fstat(fd, &about) && S_ISCHR(about.st_mode) && about.st_rdev == makedev(1, 11) &&
	    lseek(fd, 0, SEEK_END) >= 0)
		return fd;
	close(fd);
	return -ENODEV;
}

ssize_t kmsg_read(int fd, char *record, size_t size)
{
	ssize_t length;

	do
		length = read(fd, record, size);
	while (length < 0 && errno == EINTR);
	if (length >= 0)
		return length;
	return errno == EAGAIN ? 0 : -errno;
}
