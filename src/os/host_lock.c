// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * An abstract socket name belongs to one network namespace, and containers may share no file.
 * Linux gives all eventfds one inode, though, so a record lock on any of them binds the whole host.
 */
#include "os/host_lock.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include "os/system.h"

/* Each name has the byte at its hash. */
static struct flock lock_for(const char *name)
{
	const uint64_t hash = text_hash(name);

	return (struct flock){ .l_type = F_WRLCK,
			       .l_whence = SEEK_SET,
			       .l_start = (off_t)(hash >> (66 - 8 * sizeof(off_t))),
			       .l_len = 1 };
}

/* Returns 0 if another eventfd meets the lock, or else a negative errno. */
static int check_shared(struct flock lock)
{
	const int other = eventfd(0, EFD_CLOEXEC);
	bool shared;

	if (other < 0)
		return -errno;
	shared = !fcntl(other, F_OFD_GETLK, &lock) && lock.l_type != F_UNLCK;
	close(other);
	return shared ? 0 : -EOPNOTSUPP;
}

int host_lock_take(const char *name)
{
	struct flock lock = lock_for(name);
	const int fd = eventfd(0, EFD_CLOEXEC);
	int error;

	if (fd < 0)
		return -errno;
	if (!fcntl(fd, F_OFD_SETLK, &lock))
		error = check_shared(lock);
	else
		error = errno == EAGAIN ? -EADDRINUSE : -EOPNOTSUPP;
	if (!error)
		return fd;
	close(fd);
	/* A sandbox that emulates Linux may lack such locks. Its network namespace is the next best. */
	return error == -EOPNOTSUPP ? system_lock_name(name) : error;
}
