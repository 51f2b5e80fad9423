/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Runs the controls after a failure. result/controls.h says what they are. */
#ifndef CMSTRESS_CLIENT_CONTROLS_H
#define CMSTRESS_CLIENT_CONTROLS_H

#include <sys/types.h>

#include "client/client.h"

/* A process that was forked before the run opened its device, and so can still start runs. */
struct controls_helper {
	pid_t pid; /* 0 if there is none */
	int fd;
	struct experiment *experiment; /* in memory that it shares with us */
};

/*
 * If @result calls for controls, runs them and adds what they showed to it. @request is the one that
 * made @result. The calling process must not have opened a device.
 */
void controls_run(const struct run_request *request, struct result *result);

/*
 * The helper runs the controls for a run in this process. If no helper can start, the run has no
 * controls.
 */
void controls_helper_start(struct controls_helper *helper, const struct run_request *request);
/* Also ends the helper. @result may be NULL. */
void controls_helper_finish(struct controls_helper *helper, const struct run_request *request,
			    struct result *result);

#endif
