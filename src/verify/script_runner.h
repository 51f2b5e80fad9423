/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Runs packet scenarios against one server, many at a time, over one link and one control channel. */
#ifndef CMSTRESS_VERIFY_SCRIPT_RUNNER_H
#define CMSTRESS_VERIFY_SCRIPT_RUNNER_H

#include "client/client.h"
#include "script/run.h"
#include "verify/testbed.h"

/* Further tries, in a row, at what lag has spoilt. */
#define RUNNER_MOST_RETRIES 5

struct job {
	const struct script *script;
	struct script_run run; /* its last try. The caller frees it */
	unsigned int tries, retries; /* so far; and how many of the last ones were retries */
	uint64_t tried_ns; /* when a try last ended, or 0 */
	bool over; /* and it will not be tried again */
};

/* A retry takes the place of a try that lag spoilt, and so waits until the hosts have less to do. */
enum next_try { NEXT_TRY_NONE, NEXT_TRY_REPEAT, NEXT_TRY_RETRY };

struct job_list {
	struct job *jobs;
	size_t count;
	size_t at_once; /* at most AGENT_MAX_RUNS */
	/* Called after each try. */
	enum next_try (*tried)(void *context, const struct job *job);
	/* Called with what a kernel logged during the act's last try that tried() was told of. */
	void (*logged)(void *context, const struct job *job, const struct kernel_log *log);
	void *context;
	struct testbed *testbed; /* gets its devices before the first try, and its logs */
	bool began; /* script_runner_run() sets this once packets have passed both ways, before the first try */
};

/* Fails if the server cannot be reached or is lost. After a signal, some acts are not over. */
int script_runner_run(const struct run_request *request, struct job_list *job_list,
		      struct error *err);

#endif
