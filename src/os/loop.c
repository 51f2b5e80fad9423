// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "os/loop.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/memory.h"
#include "os/system.h"

int loop_failure(struct error *err)
{
	if (errno == EMFILE)
		return error_set(err, STATUS_CANNOT_RUN,
				 "file descriptors ran out (ulimit -n is %" PRIu64 ")",
				 system_limit(RLIMIT_NOFILE));
	return error_set(err, STATUS_CANNOT_RUN, "cannot start an event loop: %s", strerror(errno));
}

static void on_system_error(const char *what)
{
	const int error = errno;
	struct error err;
	sigset_t none;

	loop_failure(&err);
	/* The write may block, and a signal must still be able to end the process. */
	sigemptyset(&none);
	pthread_sigmask(SIG_SETMASK, &none, NULL);
	dprintf(STDERR_FILENO, "cmstress: %s: %s\n", what,
		error == EMFILE ? err.text : strerror(error));
	_exit(STATUS_CANNOT_RUN);
}

static void *allocate(void *memory, long size)
{
	if (!size) {
		free(memory);
		return NULL;
	}
	return memory_resize(memory, 1, (size_t)size);
}

/* By default, libev aborts when a system call or an allocation fails. */
__attribute__((constructor)) static void take_over_failures(void)
{
	ev_set_syserr_cb(on_system_error);
	ev_set_allocator(allocate);
}

struct ev_loop *loop_new(struct error *err)
{
	struct ev_loop *loop = ev_loop_new(EVBACKEND_EPOLL | EVFLAG_NOENV | EVFLAG_NOSIGMASK);

	if (!loop)
		loop_failure(err);
	return loop;
}
