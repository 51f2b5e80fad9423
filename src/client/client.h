/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* The engine: carries out a plan as the client, or as a bare server, and returns the result. */
#ifndef CMSTRESS_CLIENT_CLIENT_H
#define CMSTRESS_CLIENT_CLIENT_H

#include "plan/hosts.h"
#include "result/result.h"
#include "result/sinks.h"

struct run_request {
	struct plan plan;
	struct plan
		raw_plan; /* as given, for those that vary it: some defaults depend on the rest */
	const struct hosts *hosts; /* with none, both ends are on this host */
	const char *bind, *rdma_addr;
	uint16_t port;
	bool bare_server;
	uint64_t bare_limit;
	bool dry; /* only check each end, and return an empty result */
	struct run_sinks sinks;

	/* For a rank of a mesh. */
	const char *label;
	uint64_t job;
	int barrier_fd; /* or 0; it speaks the lines of mesh/lines.h */
};

/* The result has no verdict yet. Runs once in a process, which keeps the device open. */
struct result *run_execute(const struct run_request *request, struct error *err);

#endif
