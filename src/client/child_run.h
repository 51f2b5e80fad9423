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
	/* Set by child_run_finish(): one or the other. */
	struct result *result;
	struct error err;
	double seconds;
};

void child_run_start(struct child_run *child, const struct run_request *request);
/* Waits for it. Requests to stop are passed on, and signals_stop() remembers them. */
void child_run_finish(struct child_run *child);
/* For a caller that takes the signals itself: finishes it if it has exited, and returns whether. */
bool child_run_poll(struct child_run *child);

#endif
