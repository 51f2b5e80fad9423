// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "cmd/probe.h"

#include <inttypes.h>
#include <stdlib.h>

#include "client/controls.h"
#include "client/small_run.h"
#include "judge/blockage.h"
#include "judge/judge.h"
#include "judge/kernel_verdict.h"
#include "judge/loss.h"
#include "os/signals.h"

#define AT_ONCE 16
/* Controls take seconds, and paths that fail together mostly share a cause. */
#define MOST_CONTROLLED 4

const char *const probe_step_names[] = { "control",	    "peer kernel",   "neighbour",
					 "handshake",	    "small message", "large message",
					 "planned message", "close",	     NULL };
const char *const probe_state_names[] = { "not reached", "ok", "warning", "fail", "skipped", NULL };

static struct probe_answer *answer(struct probe *probe, enum probe_step step,
				   enum probe_state state, const char *found)
{
	struct probe_answer *added = LIST_ADD(probe->answers);

	*added = (struct probe_answer){ step, state, ROLE_COUNT, "", "" };
	text_copy(added->found, sizeof(added->found), found);
	return added;
}

void probe_fail_control(struct probe *probe, const char *why)
{
	answer(probe, PROBE_CONTROL, PROBE_FAILED, why);
}

static void fail_step(struct probe *probe, enum probe_step step, struct result *result)
{
	const struct blockage blockage = result_blockage(result);
	struct probe_answer *failed =
		answer(probe, step, PROBE_FAILED, "the step did not finish in time");

	if (blockage.is_total || blockage.is_explained) {
		failed->from = blockage.from;
		text_copy(failed->found, sizeof(failed->found), blockage.what.text);
		if (blockage.cause.text[0])
			text_append(failed->found, sizeof(failed->found), ". %s",
				    blockage.cause.text);
		text_copy(failed->fix, sizeof(failed->fix), blockage.remedy.text);
		return;
	}
	if (result->errors.count)
		text_copy(failed->found, sizeof(failed->found), result->errors.items->text);
	else if (result->failures.count)
		text_copy(failed->found, sizeof(failed->found),
			  result->failures.items->first.detail);
	result_diagnose(result);
	EACH(line, result->diagnosis)
		text_append(failed->fix, sizeof(failed->fix), "%s%s", *failed->fix ? " " : "",
			    line->text);
}

/* Returns whether to go on to the next step. @tried connections reached this one. */
static bool judge_step(struct probe *probe, enum probe_step step, struct result *result,
		       const struct times *passed, uint64_t tried, const char *what)
{
	struct probe_answer *judged;

	if (!passed->count) {
		fail_step(probe, step, result);
		return false;
	}
	judged = answer(probe, step, passed->count < tried ? PROBE_WARNING : PROBE_OK,
			words_format("%s in %s", what, units_ns(passed->min_us * US).text).text);
	if (passed->count < tried) {
		text_append(judged->found, sizeof(judged->found),
			    ", but on only %" PRIu64 " of %" PRIu64 " connections", passed->count,
			    tried);
		text_copy(judged->fix, sizeof(judged->fix),
			  "packets are being lost. Make a run with more connections to find out in "
			  "which direction");
	}
	return true;
}

static bool judge_messages(struct probe *probe, enum probe_step step, struct result *result)
{
	return judge_step(probe, step, result, &result->steps[STEP_DATA], result->established,
			  words_format("%" PRIu64 " bytes each way", result->plan.size).text);
}

static void judge_close(struct probe *probe, struct result *result)
{
	/* If one connection held up the rest, the deadline may have cut the close short. */
	const bool cut_short = result->stopped == STOPPED_BY_DEADLINE;

	judge_step(probe, PROBE_CLOSE, result, &result->steps[STEP_DISCONNECT],
		   cut_short ? 0 : result->established, "closed");
}

/* Data establishes a connection whose RTU was lost, so the handshake can pass even so. */
static void warn_of_loss(struct probe *probe, struct result *result)
{
	loss_warn(result);
	EACH(line, result->warnings)
		answer(probe, PROBE_HANDSHAKE, PROBE_WARNING, line->text);
}

/* Returns whether the large message is to be tried next. */
static bool judge_small(struct probe *probe, const struct child_run *child, bool bare)
{
	struct result *result = child->result;

	if (result && !bare) {
		const struct device_facts *server = result_device(result, ROLE_SERVER);

		/*
		 * The server's name may lead to another address, which the user's own program would
		 * then try.
		 */
		answer(probe, PROBE_CONTROL, PROBE_OK,
		       words_format("the server accepted the run; its RDMA address is %s",
				    server ? server->address : "not known")
			       .text);
	}
	if (!result) {
		answer(probe, bare ? PROBE_NEIGHBOUR : PROBE_CONTROL, PROBE_FAILED,
		       child->err.text);
		return false;
	}
	if (!judge_step(probe, PROBE_NEIGHBOUR, result, &result->steps[STEP_ROUTE],
			result->attempts, "the path resolved"))
		return false;
	if (bare && result_rejects(result, 28)) {
		struct probe_answer *refused =
			answer(probe, PROBE_HANDSHAKE, PROBE_WARNING,
			       "the path works, but the peer's program rejected the request");

		text_copy(refused->fix, sizeof(refused->fix),
			  "the program may expect --private-data. A kernel that has no route back "
			  "through its RDMA port rejects in the same way");
		return false;
	}
	if (!judge_step(probe, PROBE_HANDSHAKE, result, &result->steps[STEP_CONNECT],
			result->steps[STEP_ROUTE].count, "connected") ||
	    bare)
		return false;
	warn_of_loss(probe, result);
	if (result->plan.messages)
		return judge_messages(probe, PROBE_SMALL, result);
	for (enum probe_step step = PROBE_SMALL; step <= PROBE_LARGE; step++)
		answer(probe, step, PROBE_SKIPPED, "not tried, because one end has no QPs");
	judge_close(probe, result);
	return false;
}

/* Returns false if the step failed. */
static bool judge_later(struct probe *probe, enum probe_step step, const struct child_run *child)
{
	if (!child->result)
		answer(probe, step, PROBE_SKIPPED, child->err.text);
	else if (!child->result->established)
		answer(probe, step, PROBE_WARNING,
		       "not tried, because this time no handshake got through");
	else
		return judge_messages(probe, step, child->result);
	return true;
}

/* One server's probe while it is under way. Its runs are tried in this order. */
enum probe_run { RUN_NO_LISTENER, RUN_SMALL, RUN_LARGE, RUN_PLANNED, PROBE_RUNS };

struct probing {
	struct probe *probe;
	struct hosts host;
	struct run_request request; /* of the latest run */
	struct child_run runs[PROBE_RUNS];
	bool is_over;
};

static bool names_port(const struct probing *probing)
{
	return probing->request.port || probing->host.list->port;
}

/* Returns false if this probe has no use for that run. */
static bool make_request(const struct run_request *whole, const struct probing *probing,
			 enum probe_run run, struct run_request *request)
{
	const struct plan *plan = &whole->plan;
	struct small_run small = { .size = SMALL_MESSAGE_BYTES };

	if (run >= RUN_LARGE)
		small.size = small_run_large_bytes(probing->runs[RUN_SMALL].result);
	if (run == RUN_PLANNED) {
		if (!plan->messages ||
		    (plan->size <= small.size && !small_run_timeout_differs(plan)))
			return false;
		small = (struct small_run){ small_run_planned_bytes(plan), true };
	}
	*request = small_run_request(whole, small);
	request->hosts = &probing->host;
	if (run == RUN_NO_LISTENER)
		return plan->bare;
	return !plan->bare || names_port(probing);
}

/* A request to port 0 tests the path, and no program at the peer sees it. */
static void start_no_listener(struct child_run *child, struct run_request request)
{
	struct host host = *request.hosts->list;
	const struct hosts one = { .list = &host, .count = 1 };

	host.port = request.port = 0;
	request.hosts = &one;
	child_run_start(child, &request);
}

/* Returns whether the peer's program is to be tried next. */
static bool judge_no_listener(struct probe *probe, const struct child_run *child, bool is_last)
{
	struct result *result = child->result;

	if (result && small_run_was_refused(result)) {
		struct probe_answer *passed = answer(probe, PROBE_KERNEL, PROBE_OK,
						     "the peer's kernel rejected a request to a "
						     "port with no listener, so it is reachable");

		if (!is_last)
			text_append(passed->found, sizeof(passed->found),
				    ". The next request is a real one, and uses up a program that "
				    "serves only one connection. Give -p 0 to leave it out");
		return !is_last;
	}
	if (!result) {
		answer(probe, PROBE_NEIGHBOUR, PROBE_FAILED, child->err.text);
		return false;
	}
	/* A CM other than Linux's may ignore such a request, and still take the real one. */
	if (result->steps[STEP_ROUTE].count && !is_last) {
		answer(probe, PROBE_KERNEL, PROBE_SKIPPED,
		       "the peer's kernel did not answer a request to a port with no listener");
		return true;
	}
	if (judge_step(probe, PROBE_NEIGHBOUR, result, &result->steps[STEP_ROUTE], result->attempts,
		       "the path resolved"))
		fail_step(probe, PROBE_KERNEL, result);
	return false;
}

static bool judge_run(struct probing *probing, enum probe_run run)
{
	const struct child_run *child = &probing->runs[run];
	struct probe *probe = probing->probe;

	if (run == RUN_NO_LISTENER)
		return judge_no_listener(probe, child, !names_port(probing));
	if (run == RUN_SMALL)
		return judge_small(probe, child, probing->request.plan.bare);
	return judge_later(probe, run == RUN_LARGE ? PROBE_LARGE : PROBE_PLANNED, child);
}

static void finish_run(struct probing *probing, enum probe_run run, size_t *controlled)
{
	struct result *result;

	child_run_finish(&probing->runs[run]);
	result = probing->runs[run].result;
	if (result) {
		result_kernel_log(result, &probing->probe->kernel_log);
		if (*controlled < MOST_CONTROLLED &&
		    (run != RUN_NO_LISTENER || !names_port(probing) ||
		     !result->steps[STEP_ROUTE].count))
			controls_run(&probing->request, result);
		*controlled += result->controls.known;
	}
	probing->is_over = signals_stop() || !judge_run(probing, run);
}

static void run_batch(const struct run_request *request, struct probing *batch, size_t count,
		      size_t *controlled)
{
	for (enum probe_run run = 0; run < PROBE_RUNS; run++) {
		bool started[AT_ONCE];

		for (size_t i = 0; i < count; i++) {
			started[i] = !batch[i].is_over &&
				     make_request(request, &batch[i], run, &batch[i].request);
			if (started[i] && run == RUN_NO_LISTENER)
				start_no_listener(&batch[i].runs[run], batch[i].request);
			else if (started[i])
				child_run_start(&batch[i].runs[run], &batch[i].request);
		}
		for (size_t i = 0; i < count; i++)
			if (started[i])
				finish_run(&batch[i], run, controlled);
	}
	for (struct probing *probing = batch; probing < batch + count; probing++) {
		/* The close is judged from the small run, whatever happened to the later ones. */
		if (!probing->is_over && probing->runs[RUN_SMALL].result)
			judge_close(probing->probe, probing->runs[RUN_SMALL].result);
		for (enum probe_run run = 0; run < PROBE_RUNS; run++)
			result_free(probing->runs[run].result);
	}
}

void probes_run(const struct run_request *request, struct probe *probes)
{
	struct probing *batch = memory_new(AT_ONCE, sizeof(*batch));
	size_t controlled = 0;

	for (size_t from = 0; from < request->hosts->count && !signals_stop(); from += AT_ONCE) {
		const size_t count = min_u64(request->hosts->count - from, AT_ONCE);

		for (size_t i = 0; i < count; i++)
			batch[i] =
				(struct probing){ .probe = &probes[from + i],
						  .host = { .list = &request->hosts->list[from + i],
							    .count = 1 } };
		run_batch(request, batch, count, &controlled);
	}
	free(batch);
}
