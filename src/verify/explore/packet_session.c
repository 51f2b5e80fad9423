// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "verify/explore/packet_session.h"

#include <stdlib.h>

#include "verify/script_runner.h"

/* With three connections each, these stay below the 128 requests that a kernel lets wait at once. */
#define AT_ONCE 40
#define GENTLY_AT_ONCE 6

struct stream {
	struct packet_session *session;
	struct job jobs[AT_ONCE];
	/* For each job, the one that runs and the one that ended before it. */
	struct transcript *current[AT_ONCE], *previous[AT_ONCE];
};

static bool refill(struct stream *stream, size_t number)
{
	struct packet_session *session = stream->session;
	const bool stops = session->stops_at_report && kernel_log_fails(&session->log);
	struct transcript *next = stops ? NULL : session->next(session->context);

	transcript_free(stream->previous[number]);
	stream->previous[number] = stream->current[number];
	stream->current[number] = next;
	if (next)
		stream->jobs[number].script = &next->script;
	return next;
}

static enum next_try on_tried(void *context, const struct job *job)
{
	struct stream *stream = context;
	const size_t number = (size_t)(job - stream->jobs);

	stream->session->ended(stream->session->context, stream->current[number], &job->run);
	return refill(stream, number) ? NEXT_TRY_REPEAT : NEXT_TRY_NONE;
}

/* The runner blames a report on a try only after that has ended. */
static void on_logged(void *context, const struct job *job, const struct kernel_log *log)
{
	struct stream *stream = context;
	struct transcript **blamed = &stream->previous[job - stream->jobs];

	kernel_log_merge(&stream->session->log, log);
	if (!*blamed || !kernel_log_fails(log))
		return;
	*LIST_ADD(stream->session->near_report) = (*blamed)->conversation;
	transcript_free(*blamed);
	*blamed = NULL;
}

int packet_session_run(struct packet_session *session, const struct exploration *exploration,
		       struct error *err)
{
	struct stream *stream = memory_new(1, sizeof(*stream));
	struct run_request request = exploration->request->run;
	struct job_list job_list = { .jobs = stream->jobs,
				     .at_once = AT_ONCE,
				     .tried = on_tried,
				     .logged = on_logged,
				     .context = stream,
				     .testbed = exploration->testbed };
	int failed;

	stream->session = session;
	request.probe = !session->is_last;
	while (job_list.count < (session->is_gentle ? GENTLY_AT_ONCE : AT_ONCE) &&
	       refill(stream, job_list.count))
		job_list.count++;
	failed = script_runner_run(&request, &job_list, err);
	session->began = job_list.began;
	session->stuck_in_probe = job_list.stuck_in_probe;
	for (size_t i = 0; i < AT_ONCE; i++) {
		script_run_free(&stream->jobs[i].run);
		transcript_free(stream->current[i]);
		transcript_free(stream->previous[i]);
	}
	free(stream);
	return failed;
}
