// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "os/async_call.h"

#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "base/units.h"
#include "os/child.h"

#define LEAST_PATIENCE (30 * SECOND)

/* The call's thread and the loop share a job. Whichever finishes with it last frees it. */
struct async_call_job {
	const struct async_call_kind *kind;
	struct async_call *call; /* NULL once the caller has stopped waiting */
	uint64_t patience_ns, waited_ns;
	bool finished;
	_Alignas(max_align_t) char data[];
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

static void *run(void *context)
{
	struct async_call_job *job = context;

	job->kind->work(job->data);
	pthread_mutex_lock(&lock);
	job->finished = true;
	if (job->call)
		ev_async_send(job->call->loop, &job->call->finished);
	else
		free(job);
	pthread_mutex_unlock(&lock);
	return NULL;
}

/* Stops waiting. Returns the job for the caller to free, or NULL if its thread will free it. */
static struct async_call_job *detach_job(struct async_call *call)
{
	struct async_call_job *job = call->job;

	pthread_mutex_lock(&lock);
	job->call = NULL;
	if (!job->finished)
		job = NULL;
	pthread_mutex_unlock(&lock);
	call->job = NULL;
	ev_async_stop(call->loop, &call->finished);
	ev_timer_stop(call->loop, &call->ticker);
	return job;
}

static void report_outcome(struct async_call *call)
{
	const struct async_call_kind *kind = call->job->kind;
	struct async_call_job *job;
	struct error err;

	error_set(&err, STATUS_CANNOT_RUN, "%s has not returned for %s", kind->name,
		  units_ns(call->job->patience_ns).text);
	job = detach_job(call);
	kind->done(call->owner, job ? job->data : NULL, &err);
	free(job);
}

static void on_finished(struct ev_loop *loop, ev_async *watcher, int events)
{
	report_outcome(watcher->data);
}

/* Counts ticks, so that time in which the process was suspended is not held against the call. */
static void on_tick(struct ev_loop *loop, ev_timer *watcher, int events)
{
	struct async_call *call = watcher->data;

	ev_timer_again(loop, watcher);
	call->job->waited_ns += SECOND;
	if (call->job->waited_ns >= call->job->patience_ns)
		report_outcome(call);
}

void async_call_start(struct async_call *call, struct ev_loop *loop,
		      const struct async_call_kind *kind, const void *data, uint64_t patience_ns,
		      void *owner)
{
	struct async_call_job *job = memory_new(1, sizeof(*job) + kind->size);
	struct error err;

	*job = (struct async_call_job){ kind, call, max_u64(patience_ns, LEAST_PATIENCE), 0,
					false };
	memcpy(job->data, data, kind->size);
	*call = (struct async_call){ .job = job, .loop = loop, .owner = owner };
	ev_async_init(&call->finished, on_finished);
	ev_timer_init(&call->ticker, on_tick, 1, 1);
	call->finished.data = call->ticker.data = call;
	ev_async_start(loop, &call->finished);
	ev_timer_start(loop, &call->ticker);
	if (!thread_start(NULL, run, job, &err))
		return;
	job->finished = true;
	async_call_cancel(call);
	kind->done(owner, NULL, &err);
}

void async_call_cancel(struct async_call *call)
{
	if (call->job)
		free(detach_job(call));
}
