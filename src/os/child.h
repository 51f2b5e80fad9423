/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Threads, and child processes that cannot outlive their parent. */
#ifndef CMSTRESS_OS_CHILD_H
#define CMSTRESS_OS_CHILD_H

#include <pthread.h>
#include <sys/types.h>

#include "base/base.h"

/*
 * Like fork(). The child keeps only the standard descriptors and @keep_fd, and
 * has its own process group, so that Ctrl-C reaches it once, through its parent.
 * @stderr_fd becomes its standard error.
 */
pid_t child_fork(int keep_fd, int stderr_fd, struct error *err);
/* Starts a thread with all signals blocked. If @thread is NULL, the thread is detached. */
int thread_start(pthread_t *thread, void *(*run)(void *), void *context, struct error *err);

#endif
