/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* What exploring calls and exploring packets share: the seed, progress, and the findings. */
#ifndef CMSTRESS_VERIFY_EXPLORE_EXPLORATION_H
#define CMSTRESS_VERIFY_EXPLORE_EXPLORATION_H

#include "verify/verdict.h"

struct explore_finding {
	const char *what; /* one line, such as "rdma_destroy_id() did not return" */
	const char *statements; /* the shortest scenario that shows it, without a heading */
	struct scenario_try try; /* a failed run of @statements, whose lines count from 1 */
	const struct kernel_log *log; /* the kernel's reports, or NULL */
	uint64_t shown, tried; /* how often @statements showed it when they were run again */
	const char *caveat; /* why it could not be shortened or repeated, or NULL */
};

struct exploration {
	const struct command_request *request;
	uint64_t seed, duration_ns;
	const char *save; /* the folder of --save, which exists; or NULL */
	bool disturbed; /* by the lab, so only the log, stuck calls and leaks can be judged */
	struct testbed *testbed; /* for the explorer to fill in */
	struct exploration_report *report; /* private to exploration.c */
};

/* Prints a line at once, as a TAP comment. */
void exploration_say(struct exploration *exploration, const char *format, ...) PRINTF_LIKE(2, 3);
/*
 * Records how much was done, such as "calls" or "rows_reached", for every output format.
 * A later count replaces an earlier one. If all are 0, nothing was explored.
 */
void exploration_count(struct exploration *exploration, const char *name, uint64_t count);
/* Reports the finding, and saves it with --save. It takes over the lists of @finding->try. */
void exploration_add_finding(struct exploration *exploration, struct explore_finding *finding);

/* Each explores until the time is up, and fails only if it cannot go on. */
int explore_calls(struct exploration *exploration, struct error *err);
int explore_packets(struct exploration *exploration, struct error *err);

typedef int explore_function(struct exploration *exploration, struct error *err);

/* Has @run explore, and writes every output. Returns the exit status, or -1. */
int exploration_run(const struct command_request *request, uint64_t duration_ns, const char *save,
		    explore_function *run, struct error *err);

#endif
