// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Runs plan scenarios: one at a time, and then the slow ones together. */
#include <inttypes.h>

#include "cm/timers.h"
#include "judge/blockage.h"
#include "judge/judge.h"
#include "judge/kernel_verdict.h"
#include "os/signals.h"
#include "os/system.h"
#include "verify/expect.h"
#include "verify/minimal_run.h"

#define FAILURES_SHOWN 3
#define MOST_TRIES 3
#define MOST_TOGETHER 8

/* How far a scenario has got. */
struct batch_cursor {
	struct scenario_verdict *verdict;
	size_t run; /* the index of the next run */
	struct scenario_try *try; /* the try in progress, or NULL */
	unsigned int retries; /* of the next run */
	bool over;
};

static void learn_from(struct testbed *testbed, struct scenario_verdict *verdict,
		       const struct result *result)
{
	testbed->had_result = true;
	testbed->cm_timeout = or_default(testbed->cm_timeout, result->ends[ROLE_CLIENT].cm_timeout);
	for (enum role role = 0; role < ROLE_COUNT; role++) {
		const struct kernel_log *log = &result->ends[role].kernel_log;

		kernel_log_merge(&testbed->logs[role], log);
		if (!log->read)
			kernel_log_miss(&testbed->logs[role], "",
					"a run's result did not include the log");
		if (verdict)
			verdict_add_log(verdict, log);
	}
}

/* A busy host can fail the quick first run, so only the patient second one is conclusive. */
int plan_scenarios_probe(const struct command_request *request, struct testbed *testbed,
			 struct error *err)
{
	struct blockage blockage = { .at = NOT_BLOCKED };

	for (int tries = 0; tries < 2 && !testbed->connected && !signals_stop(); tries++) {
		struct child_run child;

		minimal_run_make(&request->run, &(struct minimal_run){ .is_patient = tries },
				 &child);
		*err = child.err;
		if (!child.result)
			return system_is_disturbed() && !child.crashed ? 0 : -1;
		EACH(device, child.result->devices)
			testbed->devices[device->role] = device->facts;
		testbed->known = true;
		learn_from(testbed, NULL, child.result);
		testbed->connected = child.result->established;
		blockage = result_blockage(child.result);
		result_free(child.result);
	}
	/* If a kernel logged trouble, that may be the cause, so let the scenarios report it. */
	if (testbed->connected || !blockage.is_total || system_is_disturbed() ||
	    kernel_log_fails(&testbed->logs[ROLE_CLIENT]) ||
	    kernel_log_fails(&testbed->logs[ROLE_SERVER]))
		return 0;
	return error_set(err, STATUS_CANNOT_RUN,
			 "no scenario was run, since the path is broken. %s",
			 blockage_text(&blockage).text);
}

/*
 * A run learns the response timeout at the kernel's first resend, so this holds a connection for
 * longer and longer. @err says why, if the timeout stays unknown.
 */
static void measure_cm_timeout(const struct batch *batch, struct error *err)
{
	struct testbed *testbed = batch->testbed;

	error_set(err, STATUS_CANNOT_RUN,
		  "the client's kernel did not resend a test message to its own port");
	if (testbed->resent_nothing)
		return;
	for (uint64_t exponent = CM_UPSTREAM_TIMEOUT;
	     exponent <= CM_LONGEST_MEASURED_TIMEOUT && testbed->cm_timeout == UNSET &&
	     !signals_stop();
	     exponent += 2) {
		struct child_run child;

		minimal_run_make(&batch->request->run,
				 &(struct minimal_run){
					 .hold_ns = cm_late_after_ns(cm_kernel_ns(exponent)) },
				 &child);
		if (!child.result) {
			*err = child.err;
			return;
		}
		learn_from(testbed, NULL, child.result);
		result_free(child.result);
	}
	testbed->resent_nothing = testbed->cm_timeout == UNSET;
}

/* The scenario's options go on top of the few that the user may give. */
static void start(const struct batch *batch, const struct scenario_run *run,
		  struct child_run *child)
{
	struct run_request request = batch->request->run;
	struct error err;

	request.plan = request.raw_plan;
	request.plan.cm_timeout = batch->testbed->cm_timeout;
	request.plan.seed = 1;
	request.probe = true;
	if (!scenario_run_plan(run, &request.plan, &err)) {
		request.raw_plan.messages = request.plan.messages;
		child_run_start(child, &request);
		return;
	}
	/* The options were valid when loaded, so this engine must lack what they ask for. */
	err.unsupported = true;
	*child = (struct child_run){ .pid = -1, .fd = -1, .err = err };
}

static void explain(struct scenario_try *try, const struct result *result,
		    const struct scenario_run *run)
{
	const enum scenario_state state = try->state;

	for (size_t i = 0; i < min_u64(result->failures.count, FAILURES_SHOWN); i++) {
		const struct failure *failure = &result->failures.items[i];

		try_fail(try, 0, "%" PRIu64 " %s (%s)", failure->count,
			 outcome_names[failure->first.outcome], failure->first.detail);
	}
	try_fail(try, 0, "plan: %s", run->options);
	try->state = state;
}

/* Keeps the ladder of one attempt: the first that failed, or else the slowest. */
static void keep_ladder(struct scenario_try *try, const struct result *result)
{
	const struct attempt *attempt;

	if (result->failed_attempts.count)
		attempt = result->failed_attempts.items;
	else if (result->slow_attempts.count)
		attempt = result->slow_attempts.items;
	else
		return;
	try->caption =
		words_format("attempt #%" PRIu64 " (%s), the %s:", attempt->number,
			     outcome_names[attempt->outcome],
			     attempt->outcome == OUTCOME_OK ? "slowest" : "first that was not ok");
	EACH(step, attempt->timeline) {
		struct ladder_step *copy = LIST_ADD(try->ladder);

		*copy = *step;
		/* A scenario may well expect its attempts to fail. */
		if (try->state == SCENARIO_PASSED)
			copy->offending = false;
	}
}

/* Judges one run of the try. Returns whether it is worth repeating. */
static bool judge(const struct batch *batch, const struct batch_cursor *cursor,
		  struct child_run *child)
{
	struct scenario_verdict *verdict = cursor->verdict;
	const struct scenario_run *run = &verdict->scenario->plan->runs.items[cursor->run];
	struct scenario_try *try = cursor->try;
	bool again;

	try->seconds += child->seconds;
	try->ladder.count = 0;
	if (!child->result && child->err.unsupported) {
		try_skip(try, "%s", child->err.text);
		return false;
	}
	if (!child->result) {
		try_fail(try, run->line, "%s", child->err.text);
		if (!child->crashed)
			try_excuse_if_disturbed(try);
		for (enum role role = 0; role < ROLE_COUNT; role++)
			kernel_log_miss(&batch->testbed->logs[role], "", "a run had no result");
		return false;
	}
	again = expect_judge(child->result, verdict->scenario, run, try);
	EACH(crash, child->result->lab_errors)
		try_fail(try, run->line, "%s", crash->text);
	if (!result_is_inexcusable(child->result))
		try_excuse_if_disturbed(try);
	learn_from(batch->testbed, verdict, child->result);
	if (try->state == SCENARIO_FAILED || try->state == SCENARIO_DEVIATED)
		explain(try, child->result, run);
	if (try->state != SCENARIO_SKIPPED && verdict_wants_ladder(verdict))
		keep_ladder(try, child->result);
	return again && try->state == SCENARIO_SKIPPED;
}

/* Moves to the next run. A try ends at a run that does not pass, and a retry starts there. */
static void advance(const struct batch *batch, struct batch_cursor *cursor, struct child_run *child)
{
	const size_t runs = cursor->verdict->scenario->plan->runs.count;
	bool again;

	if (!cursor->try)
		cursor->try = verdict_add_try(cursor->verdict);
	again = judge(batch, cursor, child);
	cursor->try->retried = again && cursor->retries + 1 < MOST_TRIES;
	cursor->retries = cursor->try->retried ? cursor->retries + 1 : 0;
	if (cursor->try->state == SCENARIO_PASSED && ++cursor->run < runs)
		return;
	if (!cursor->try->retried) {
		cursor->run = 0;
		cursor->over = cursor->try->repeat == batch->repeats ||
			       (cursor->try->state == SCENARIO_SKIPPED && !again);
	}
	cursor->try = NULL;
}

/* A run that a signal cut short is not judged, but what the kernels logged during it counts. */
static void note_interrupted(const struct batch *batch, struct batch_cursor *cursor,
			     const struct child_run *child)
{
	struct kernel_log log = { 0 };

	if (child->result)
		result_kernel_log(child->result, &log);
	if (!cursor->try && log.count)
		cursor->try = verdict_add_try(cursor->verdict);
	if (cursor->try)
		try_skip(cursor->try, "it was interrupted");
	if (child->result)
		learn_from(batch->testbed, cursor->verdict, child->result);
	cursor->over = true;
}

static void finish(const struct batch *batch, struct batch_cursor *cursor, struct child_run *child)
{
	child_run_finish(child);
	if (signals_stop())
		note_interrupted(batch, cursor, child);
	else
		advance(batch, cursor, child);
	result_free(child->result);
}

static bool knows_cm_timeout(const struct batch *batch, struct scenario_verdict *verdict)
{
	struct error err;

	measure_cm_timeout(batch, &err);
	if (batch->testbed->cm_timeout == UNSET && !signals_stop())
		try_skip(verdict_add_try(verdict),
			 "it needs the CM response timeout; give that with --expect-cm-timeout, "
			 "since it could not be measured: %s",
			 err.text);
	return batch->testbed->cm_timeout != UNSET;
}

static bool can_run(const struct batch *batch, struct scenario_verdict *verdict)
{
	const char *why = NULL;

	if (verdict->scenario->built_in && plan_has_userspace_cm(&batch->request->run.plan))
		why = "it tests the kernels at both ends: leave out --engine";
	else if (batch->testbed->devices[ROLE_CLIENT].transport == TRANSPORT_IWARP &&
		 !verdict->scenario->plan->on_iwarp)
		why = "iWARP does not use the InfiniBand CM; run this scenario on InfiniBand or "
		      "RoCE";
	if (why)
		try_skip(verdict_add_try(verdict), "%s", why);
	return !why &&
	       (!verdict->scenario->plan->needs_cm_timeout || knows_cm_timeout(batch, verdict));
}

/* Makes the scenarios' runs side by side, round after round, until all are over. */
static void run_together(const struct batch *batch, struct scenario_verdict *verdicts, size_t count)
{
	struct batch_cursor all[MOST_TOGETHER];
	struct child_run children[MOST_TOGETHER];
	bool busy = true;

	for (size_t i = 0; i < count; i++)
		all[i] = (struct batch_cursor){ &verdicts[i],
						.over = !can_run(batch, &verdicts[i]) };
	while (busy) {
		busy = false;
		for (size_t i = 0; i < count; i++)
			if (!all[i].over)
				start(batch, &verdicts[i].scenario->plan->runs.items[all[i].run],
				      &children[i]);
		for (size_t i = 0; i < count; i++) {
			if (!all[i].over)
				finish(batch, &all[i], &children[i]);
			busy |= !all[i].over;
		}
	}
}

/* Returns how many scenarios can run together. The userspace CM needs its port to itself. */
static size_t room_from(const struct batch *batch, size_t first)
{
	for (enum role role = 0; role < ROLE_COUNT; role++)
		if (engine_traits[batch->testbed->devices[role].engine].userspace_cm)
			return 1;
	if (!batch->verdicts[first].scenario->plan->slow)
		return 1;
	return min_u64(batch->count - first, MOST_TOGETHER);
}

/*
 * A kernel may crash a moment after the last scenario, so one small run follows. A server with
 * --once ignores the other runs, which are probes, and exits after this one.
 */
static int make_last_run(const struct batch *batch, struct error *err)
{
	struct testbed *testbed = batch->testbed;
	struct child_run child;
	bool connected;

	minimal_run_make(&batch->request->run,
			 &(struct minimal_run){ .is_patient = testbed->connected, .is_last = true },
			 &child);
	if (!child.result)
		return error_set(err, STATUS_CANNOT_RUN,
				 "the server was lost just after the last scenario: %s",
				 child.err.text);
	learn_from(testbed, &batch->verdicts[batch->count - 1], child.result);
	connected = child.result->established;
	result_free(child.result);
	if (testbed->connected && !connected)
		return error_set(err, STATUS_CANNOT_RUN,
				 "no connection could be made just after the last scenario");
	return 0;
}

int plan_scenarios_run(const struct batch *batch, bool is_last, struct error *err)
{
	struct kernel_log of_probe = { 0 };
	int lost = 0;

	for (enum role role = 0; role < ROLE_COUNT; role++)
		kernel_log_merge(&of_probe, &batch->testbed->logs[role]);
	for (size_t first = 0, end; first < batch->count && !signals_stop(); first = end) {
		end = first + room_from(batch, first);
		run_together(batch, &batch->verdicts[first], end - first);
		if (!first)
			verdict_add_log(batch->verdicts, &of_probe);
		if (end == batch->count && is_last && batch->request->run.hosts->count &&
		    !signals_stop())
			lost = make_last_run(batch, err);
		for (size_t i = first; i < end; i++)
			verdict_conclude(&batch->verdicts[i]);
		batch->progress(batch->context);
	}
	/* A disturbance explains the loss, and a last scenario that failed has reported it. */
	if (system_is_disturbed() || batch->verdicts[batch->count - 1].state == SCENARIO_FAILED)
		return 0;
	return lost;
}
