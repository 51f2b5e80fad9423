/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Carries out a plan as the client, and returns the result. */
#ifndef CMSTRESS_CLIENT_CLIENT_H
#define CMSTRESS_CLIENT_CLIENT_H

#include "control/key.h"
#include "engine/mad/link.h"
#include "plan/hosts.h"
#include "result/sinks.h"

struct run_request {
	struct plan plan;
	struct plan
		raw_plan; /* as given, for those that vary it: some defaults depend on the rest */
	const struct hosts *hosts; /* with none, both ends are on this host */
	const char *bind, *rdma_addr;
	struct ib_target target; /* of a bare peer */
	const char *pcap;
	struct key key;
	uint16_t port;
	bool dry; /* only check each end, and return an empty result */
	bool probe; /* a server with --once does not count it */
	struct run_sinks sinks;

	/* For a rank of a mesh. */
	const char *label;
	uint64_t job;
	/* If not NULL, called before each round and each hold, which wait for a line on the descriptor. */
	void (*at_barrier)(void *context);
	int barrier_fd;
};

/*
 * The result has no verdict yet. Runs once in a process, which keeps the device open
 * and its signals blocked, so that none can cut the outputs short.
 */
struct result *run_execute(const struct run_request *request, struct error *err);

#endif
