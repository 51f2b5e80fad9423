/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * Runs packet scenarios against one server, many at a time. They share one link and one control
 * channel.
 */
#ifndef CMSTRESS_VERIFY_SCRIPT_RUNNER_H
#define CMSTRESS_VERIFY_SCRIPT_RUNNER_H

#include "client/client.h"
#include "script/run.h"
#include "verify/testbed.h"

/* How many times in a row a scenario is tried again because lag made its run inconclusive. */
#define RUNNER_MOST_RETRIES 5

struct job {
	const struct script *script;
	struct script_run run; /* its last try. The caller frees it */
	unsigned int tries, retries; /* tries so far, and how many of the latest were retries */
	uint64_t tried_ns; /* when a try last ended, or 0 */
	bool over; /* the job will not be tried again */
};

/*
 * A repeat is one of --repeats. A retry replaces a try that lag made inconclusive, and waits until
 * the hosts have less to do.
 */
enum next_try { NEXT_TRY_NONE, NEXT_TRY_REPEAT, NEXT_TRY_RETRY };

struct job_list {
	struct job *jobs;
	size_t count;
	size_t at_once; /* at most AGENT_MAX_RUNS */
	/* Called after each try. */
	enum next_try (*tried)(void *context, const struct job *job);
	/* Called after tried(), with what a kernel logged during that try. */
	void (*logged)(void *context, const struct job *job, const struct kernel_log *log);
	void *context;
	struct testbed *testbed; /* is given its devices before the first try, and its logs later */
	bool began; /* set once packets have passed both ways, before the first try */
	bool stuck_in_probe; /* a call did not return before that */
};

/* Fails if the server cannot be reached or is lost. After a signal, some jobs are not over. */
int script_runner_run(const struct run_request *request, struct job_list *job_list,
		      struct error *err);

#endif
