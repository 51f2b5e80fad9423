// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "cmd/probe.h"

#include <inttypes.h>

#include "client/child_run.h"
#include "judge/blockage.h"
#include "judge/judge.h"
#include "judge/kernel_verdict.h"
#include "judge/loss.h"
#include "os/signals.h"

#define AT_ONCE 16
/* A step passes if any connection gets past it, so one lost packet cannot fail it. */
#define CONNECTIONS 4
#define SMALL_BYTES 64
#define FULL_PACKETS 3
#define LARGEST_MTU 4096
/* Two connections' large messages fit in the 64 KiB that an ordinary user may lock. */
#define LARGE_CONNECTIONS 2
#define LIMITS                                                                         \
	"--timewait skip --resolve-timeout 3 --resolve-retries 0 --connect-timeout 3 " \
	"--disconnect-timeout 3"
#define DEADLINE (4500 * MS)

const char *const probe_step_names[] = { "control",	  "neighbour", "handshake", "small message",
					 "large message", "close",     NULL };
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

/*
 * Starts one probe run. It takes from the user's plan only the settings that decide how packets are
 * routed and whether the peer accepts them.
 */
static void start(struct child_run *child, const struct run_request *whole, size_t host,
		  uint64_t size)
{
	const struct plan *given = &whole->plan;
	struct hosts one = { .list = &whole->hosts->list[host], .count = 1 };
	struct run_request request = *whole;
	struct plan *plan = &request.raw_plan;

	plan_init(plan);
	plan->engine = given->engine;
	plan->addressing = given->addressing;
	plan->pkey = given->pkey;
	plan->roce_version = given->roce_version;
	plan->bare = given->bare;
	plan->no_qp = given->no_qp;
	plan->qpn_base = given->qpn_base;
	plan->tos = given->tos;
	plan->private_data = given->private_data;
	plan->initiator_depth = given->initiator_depth;
	plan->responder_resources = given->responder_resources;
	plan->peer_timeout_ns = given->peer_timeout_ns;
	plan->seed = given->seed;
	plan->connections = given->bare ? 1 : size > SMALL_BYTES ? LARGE_CONNECTIONS : CONNECTIONS;
	plan->size = size;
	plan->deadline_ns = DEADLINE;
	plan_set_options(plan, LIMITS, &child->err);
	request.plan = *plan;
	plan_complete(&request.plan, &child->err);
	request.hosts = &one;
	request.probe = true;
	child_run_start(child, &request);
}

static void fail_step(struct probe *probe, enum probe_step step, struct result *result)
{
	const struct blockage blockage = result_blockage(result);
	struct probe_answer *failed = answer(probe, step, PROBE_FAILED, "it did not end in time");

	if (blockage.at != NOT_BLOCKED) {
		failed->from = blockage.from;
		text_copy(failed->found, sizeof(failed->found), blockage.what.text);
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
			  "packets are being lost: a run of more connections tells which way");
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

/* Returns the size of the large message to try next, or 0. */
static uint64_t judge_first(struct probe *probe, const struct child_run *child, bool bare)
{
	struct result *result = child->result;
	const struct device_facts *client = result ? result_device(result, ROLE_CLIENT) : NULL;

	if (result && !bare)
		answer(probe, PROBE_CONTROL, PROBE_OK, "the server took the plan");
	if (!result) {
		answer(probe, bare ? PROBE_NEIGHBOUR : PROBE_CONTROL, PROBE_FAILED,
		       child->err.text);
		return 0;
	}
	if (!judge_step(probe, PROBE_NEIGHBOUR, result, &result->steps[STEP_ROUTE],
			result->attempts, "the path resolved"))
		return 0;
	if (bare && result_rejects(result, 28)) {
		struct probe_answer *refused =
			answer(probe, PROBE_HANDSHAKE, PROBE_WARNING,
			       "the path works, but the peer's program rejected the request");

		text_copy(refused->fix, sizeof(refused->fix), "it may expect --private-data");
		return 0;
	}
	if (!judge_step(probe, PROBE_HANDSHAKE, result, &result->steps[STEP_CONNECT],
			result->steps[STEP_ROUTE].count, "connected") ||
	    bare)
		return 0;
	warn_of_loss(probe, result);
	if (result->plan.messages)
		return judge_messages(probe, PROBE_SMALL, result) ?
			       FULL_PACKETS *
				       or_default(client ? client->mtu : UNSET, LARGEST_MTU) :
			       0;
	for (enum probe_step step = PROBE_SMALL; step <= PROBE_LARGE; step++)
		answer(probe, step, PROBE_SKIPPED, "an end has no QPs");
	judge_close(probe, result);
	return 0;
}

/* The close is judged from the first run, whatever happened to the second. */
static void judge_second(struct probe *probe, const struct child_run *second, struct result *first)
{
	if (!second->result)
		answer(probe, PROBE_LARGE, PROBE_SKIPPED, second->err.text);
	else if (!second->result->established)
		answer(probe, PROBE_LARGE, PROBE_WARNING,
		       "not tried, since this time no handshake got through");
	else if (!judge_messages(probe, PROBE_LARGE, second->result))
		return;
	judge_close(probe, first);
}

static void finish(struct probe *probe, struct child_run *child)
{
	child_run_finish(child);
	if (child->result)
		result_kernel_log(child->result, &probe->kernel_log);
}

static void run_batch(const struct run_request *request, struct probe *probes, size_t from,
		      size_t count)
{
	struct child_run first[AT_ONCE], second[AT_ONCE];
	uint64_t sizes[AT_ONCE];

	for (size_t i = 0; i < count; i++)
		start(&first[i], request, from + i, SMALL_BYTES);
	for (size_t i = 0; i < count; i++) {
		finish(&probes[from + i], &first[i]);
		sizes[i] = signals_stop() ?
				   0 :
				   judge_first(&probes[from + i], &first[i], request->plan.bare);
		if (sizes[i])
			start(&second[i], request, from + i, sizes[i]);
	}
	for (size_t i = 0; i < count; i++) {
		if (sizes[i]) {
			finish(&probes[from + i], &second[i]);
			if (!signals_stop())
				judge_second(&probes[from + i], &second[i], first[i].result);
			result_free(second[i].result);
		}
		result_free(first[i].result);
	}
}

void probes_run(const struct run_request *request, struct probe *probes)
{
	for (size_t from = 0; from < request->hosts->count && !signals_stop(); from += AT_ONCE)
		run_batch(request, probes, from, min_u64(request->hosts->count - from, AT_ONCE));
}
