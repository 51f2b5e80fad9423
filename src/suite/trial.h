/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* A run in a child process, so that verify and sweep start each one afresh. */
#ifndef CMSTRESS_SUITE_TRIAL_H
#define CMSTRESS_SUITE_TRIAL_H

#include <sys/types.h>

#include "client/client.h"

struct trial {
	pid_t pid;
	int fd;
	uint64_t began_ns;
	/* Set by trial_finish(): one or the other. */
	struct result *result;
	struct error err;
	double seconds;
};

void trial_start(struct trial *trial, const struct run_request *request);
/* Waits for it. SIGINT and SIGTERM are passed on, and remembered for trial_signal(). */
void trial_finish(struct trial *trial);
/* The signal that asked to stop, or 0. */
int trial_signal(void);

#endif
