/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* A very small run, with which verify learns about the hosts and the path. */
#ifndef CMSTRESS_VERIFY_MINIMAL_RUN_H
#define CMSTRESS_VERIFY_MINIMAL_RUN_H

#include "client/child_run.h"

struct minimal_run {
	bool is_patient; /* try several connections for longer, as the path seems dead */
	bool is_last; /* a server with --once exits after this run */
	uint64_t hold_ns;
};

/* Returns when it has ended. */
void minimal_run_make(const struct run_request *request, const struct minimal_run *minimal,
		      struct child_run *child);

#endif
