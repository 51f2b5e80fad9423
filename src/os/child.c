// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "os/child.h"

#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "base/memory.h"
#include "os/system.h"

#define FIRST_OTHER_FD 3
#define STACK_BYTES (1 << 20)

static void close_between(unsigned int first, unsigned int last)
{
	if (first > last || !close_range(first, last, 0))
		return;
	/* Kernels before 5.9 have no close_range. */
	for (uint64_t fd = first; fd <= min_u64(last, min_u64(system_limit(RLIMIT_NOFILE), 65536));
	     fd++)
		close((int)fd);
}

pid_t child_fork(int keep_fd, int stderr_fd, struct error *err)
{
	const pid_t parent = getpid();
	pid_t pid;

	fflush(NULL);
	pid = fork();
	if (pid < 0)
		return error_set(err, STATUS_CANNOT_RUN, "cannot start a process: %s",
				 strerror(errno));
	if (pid)
		return pid;
	memory_on_failure(NULL);
	prctl(PR_SET_PDEATHSIG, SIGKILL);
	if (getppid() != parent)
		_exit(STATUS_FAILED);
	setpgid(0, 0);
	signal(SIGTTOU, SIG_IGN);
	dup2(stderr_fd, STDERR_FILENO);
	close_between(FIRST_OTHER_FD, (unsigned int)keep_fd - 1);
	close_between((unsigned int)keep_fd + 1, ~0U);
	return 0;
}

int thread_start(pthread_t *thread, void *(*run)(void *), void *context, struct error *err)
{
	pthread_attr_t attributes;
	sigset_t all, before;
	pthread_t detached;
	int error;

	sigfillset(&all);
	pthread_attr_init(&attributes);
	pthread_attr_setstacksize(&attributes, STACK_BYTES);
	if (!thread)
		pthread_attr_setdetachstate(&attributes, PTHREAD_CREATE_DETACHED);
	pthread_sigmask(SIG_BLOCK, &all, &before);
	error = pthread_create(thread ? thread : &detached, &attributes, run, context);
	pthread_sigmask(SIG_SETMASK, &before, NULL);
	pthread_attr_destroy(&attributes);
	if (!error)
		return 0;
	/* pthread_create() gives one error for both causes. */
	return error_set(err, STATUS_CANNOT_RUN, "cannot start a thread: %s",
			 error == EAGAIN ? "out of memory, or at a limit on processes (ulimit -u)" :
					   strerror(error));
}
