// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * An abstract socket name is visible in only one network namespace, and containers may have no
 * file in common. But all eventfds share one anonymous inode, so a record lock on any eventfd is
 * visible to the whole host.
 */
#include "os/host_lock.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include "os/system.h"

/* A name is locked by locking the one byte whose offset is the name's hash. */
static struct flock lock_for(const char *name)
{
	const uint64_t hash = text_hash(name);

	return (struct flock){ .l_type = F_WRLCK,
			       .l_whence = SEEK_SET,
			       .l_start = (off_t)(hash >> (66 - 8 * sizeof(off_t))),
			       .l_len = 1 };
}

/* Returns 0 if the lock is visible through another eventfd, or else a negative errno. */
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
	/*
	 * A sandbox that emulates Linux may lack such locks. Then lock the name in this network
	 * namespace only.
	 */
	return error == -EOPNOTSUPP ? system_lock_name(name) : error;
}
