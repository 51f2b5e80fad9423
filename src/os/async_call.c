// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "os/async_call.h"

#include <stdlib.h>
#include <string.h>

#include "base/units.h"
#include "os/child.h"

#define LEAST_PATIENCE (30 * SECOND)

/* Whoever lets go of it last frees it. */
struct errand_job {
	const struct errand_kind *kind;
	struct errand *errand; /* NULL once nobody waits */
	uint64_t patience_ns;
	bool finished;
	_Alignas(max_align_t) char data[];
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

static void *run(void *context)
{
	struct errand_job *job = context;

	job->kind->work(job->data);
	pthread_mutex_lock(&lock);
	job->finished = true;
	if (job->errand)
		ev_async_send(job->errand->loop, &job->errand->finished);
	else
		free(job);
	pthread_mutex_unlock(&lock);
	return NULL;
}

/* Returns the job if its thread is done with it. */
static struct errand_job *let_go(struct errand *errand)
{
	struct errand_job *job = errand->job;

	pthread_mutex_lock(&lock);
	job->errand = NULL;
	if (!job->finished)
		job = NULL;
	pthread_mutex_unlock(&lock);
	errand->job = NULL;
	ev_async_stop(errand->loop, &errand->finished);
	ev_timer_stop(errand->loop, &errand->deadline);
	return job;
}

static void conclude(struct errand *errand)
{
	const struct errand_kind *kind = errand->job->kind;
	struct errand_job *job;
	struct error err;

	error_set(&err, STATUS_CANNOT_RUN, "%s has not returned for %s", kind->name,
		  units_ns(errand->job->patience_ns).text);
	job = let_go(errand);
	kind->done(errand->owner, job ? job->data : NULL, &err);
	free(job);
}

static void on_finished(struct ev_loop *loop, ev_async *watcher, int events)
{
	conclude(watcher->data);
}

static void on_deadline(struct ev_loop *loop, ev_timer *watcher, int events)
{
	conclude(watcher->data);
}

void errand_start(struct errand *errand, struct ev_loop *loop, const struct errand_kind *kind,
		  const void *data, uint64_t patience_ns, void *owner)
{
	struct errand_job *job = malloc(sizeof(*job) + kind->size);
	struct error err = { .status = STATUS_CANNOT_RUN, .text = "out of memory" };

	if (job) {
		*job = (struct errand_job){ kind, errand, max_u64(patience_ns, LEAST_PATIENCE),
					    false };
		memcpy(job->data, data, kind->size);
		*errand = (struct errand){ .job = job, .loop = loop, .owner = owner };
		ev_async_init(&errand->finished, on_finished);
		ev_timer_init(&errand->deadline, on_deadline, (double)job->patience_ns / 1e9, 0);
		errand->finished.data = errand->deadline.data = errand;
		ev_async_start(loop, &errand->finished);
		ev_timer_start(loop, &errand->deadline);
		if (!thread_start(NULL, run, job, &err))
			return;
		job->finished = true;
		errand_cancel(errand);
	}
	kind->done(owner, NULL, &err);
}

void errand_cancel(struct errand *errand)
{
	if (errand->job)
		free(let_go(errand));
}
