/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* The engine: carries out a plan as the client, or as a bare server, and returns the result. */
#ifndef CMSTRESS_CLIENT_CLIENT_H
#define CMSTRESS_CLIENT_CLIENT_H

#include "host/facts.h"
#include "plan/hosts.h"
#include "result/doc.h"
#include "result/row.h"
#include "result/series.h"

struct progress {
	const char *phase;
	uint64_t elapsed_ns, phase_ns, round;
	uint64_t gauges[GAUGE_COUNT];
	/* How far the phase has come. @total is 0 if nothing can be counted. */
	uint64_t done, total;
	uint64_t left_ns; /* or UNSET */
	/* Once nothing has changed for a while: what is awaited, and for how much longer at most. */
	struct words waiting_for;
	uint64_t patience_ns;
};

/* Each may be NULL. */
struct run_sinks {
	void (*row)(void *context, const struct row *row);
	void (*progress)(void *context, const struct progress *progress);
	void (*findings)(void *context, enum role role, const struct device_facts *device,
			 const struct findings *findings);
	void (*note)(void *context, const char *text);
	void *context;
};

struct run_request {
	struct plan plan;
	const struct hosts *hosts; /* with none, both ends are on this host */
	const char *bind, *rdma_addr;
	uint16_t port;
	bool bare_server;
	uint64_t bare_limit;
	bool dry; /* only check each end, and return an empty object */
	struct run_sinks sinks;

	/* For a rank of a mesh. */
	const char *label;
	uint64_t job;
	int barrier_fd; /* or 0; it speaks the lines of mesh/lines.h */
};

/* The result has no verdict yet. Runs once in a process, which keeps the device open. */
json_t *run_execute(const struct run_request *request, struct error *err);

#endif
