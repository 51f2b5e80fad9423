/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* The least that is a run, by which verify learns about the hosts and the path. */
#ifndef CMSTRESS_VERIFY_MINIMAL_RUN_H
#define CMSTRESS_VERIFY_MINIMAL_RUN_H

#include "client/child_run.h"

struct minimal_run {
	bool is_patient; /* it gives several connections time to open, for a path that seems dead */
	bool is_last; /* it is the run that a server with --once waits for */
	uint64_t hold_ns;
};

/* Returns when it has ended. */
void minimal_run_make(const struct run_request *request, const struct minimal_run *minimal,
		      struct child_run *child);

#endif
