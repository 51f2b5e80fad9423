// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "os/async_call.h"

#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "base/units.h"
#include "os/child.h"

#define LEAST_PATIENCE (30 * SECOND)

/* Whoever lets go of it last frees it. */
struct async_call_job {
	const struct async_call_kind *kind;
	struct async_call *async_call; /* NULL once nobody waits */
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
	if (job->async_call)
		ev_async_send(job->async_call->loop, &job->async_call->finished);
	else
		free(job);
	pthread_mutex_unlock(&lock);
	return NULL;
}

/* Returns the job if its thread is done with it. */
static struct async_call_job *let_go(struct async_call *async_call)
{
	struct async_call_job *job = async_call->job;

	pthread_mutex_lock(&lock);
	job->async_call = NULL;
	if (!job->finished)
		job = NULL;
	pthread_mutex_unlock(&lock);
	async_call->job = NULL;
	ev_async_stop(async_call->loop, &async_call->finished);
	ev_timer_stop(async_call->loop, &async_call->ticker);
	return job;
}

static void conclude(struct async_call *async_call)
{
	const struct async_call_kind *kind = async_call->job->kind;
	struct async_call_job *job;
	struct error err;

	error_set(&err, STATUS_CANNOT_RUN, "%s has not returned for %s", kind->name,
		  units_ns(async_call->job->patience_ns).text);
	job = let_go(async_call);
	kind->done(async_call->owner, job ? job->data : NULL, &err);
	free(job);
}

static void on_finished(struct ev_loop *loop, ev_async *watcher, int events)
{
	conclude(watcher->data);
}

/* Counts ticks, so that time in which the process was suspended is not held against the call. */
static void on_tick(struct ev_loop *loop, ev_timer *watcher, int events)
{
	struct async_call *async_call = watcher->data;

	ev_timer_again(loop, watcher);
	async_call->job->waited_ns += SECOND;
	if (async_call->job->waited_ns >= async_call->job->patience_ns)
		conclude(async_call);
}

void async_call_start(struct async_call *async_call, struct ev_loop *loop,
		      const struct async_call_kind *kind, const void *data, uint64_t patience_ns,
		      void *owner)
{
	struct async_call_job *job = memory_new(1, sizeof(*job) + kind->size);
	struct error err;

	*job = (struct async_call_job){ kind, async_call, max_u64(patience_ns, LEAST_PATIENCE), 0,
					false };
	memcpy(job->data, data, kind->size);
	*async_call = (struct async_call){ .job = job, .loop = loop, .owner = owner };
	ev_async_init(&async_call->finished, on_finished);
	ev_timer_init(&async_call->ticker, on_tick, 1, 1);
	async_call->finished.data = async_call->ticker.data = async_call;
	ev_async_start(loop, &async_call->finished);
	ev_timer_start(loop, &async_call->ticker);
	if (!thread_start(NULL, run, job, &err))
		return;
	job->finished = true;
	async_call_cancel(async_call);
	kind->done(owner, NULL, &err);
}

void async_call_cancel(struct async_call *async_call)
{
	if (async_call->job)
		free(let_go(async_call));
}
