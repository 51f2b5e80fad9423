/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* A run in a child process, so that verify and sweep start each one afresh. */
#ifndef CMSTRESS_CLIENT_CHILD_RUN_H
#define CMSTRESS_CLIENT_CHILD_RUN_H

#include <sys/types.h>

#include "client/client.h"

struct child_run {
	pid_t pid;
	int fd;
	uint64_t began_ns;
	/*
	 * Set by child_run_finish(). If @result is NULL, @err says why; or else the caller frees
	 * it.
	 */
	struct result *result;
	struct error err;
	bool crashed; /* by a signal other than SIGKILL */
	double seconds;
};

void child_run_start(struct child_run *child, const struct run_request *request);
/* Waits for the child. Signals to stop are passed on to it, and signals_stop() remembers them. */
void child_run_finish(struct child_run *child);
/* Finishes the run and returns true if the child has exited. The caller handles signals itself. */
bool child_run_poll(struct child_run *child);

#endif
