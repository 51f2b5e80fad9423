/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* What a server's options, and its host's memory, allow its clients. */
#ifndef CMSTRESS_SERVER_LIMITS_H
#define CMSTRESS_SERVER_LIMITS_H

#include "server/server.h"

/* What one or more runs use of the server. The memory is an estimate. */
struct load {
	uint64_t runs, connections, memory;
};

struct load limits_load_of(const struct plan *plan);
/* The memory that the host, and this process's control groups, can still give. */
uint64_t limits_free_memory(void);
/* As many of the plan's connections as the default --max-memory allows, and at least one. */
uint64_t limits_connections_that_fit(const struct plan *plan);
/* Whether @plan fits beside the runs in @others. The error is "busy" if it would fit alone. */
int limits_check(const struct server_settings *settings, const struct plan *plan,
		 const struct load *others, struct error *err);
/* For a run under way: fails if the host is about to run out, whatever was estimated. */
int limits_check_memory(const struct server_settings *settings, struct error *err);
/*
 * Fails if a run has made no progress since @since_ns, for longer than its own waits (@usual_ns)
 * and --max-delay together.
 */
int limits_check_standstill(const struct server_settings *settings, uint64_t since_ns,
			    uint64_t usual_ns, struct error *err);

#endif
