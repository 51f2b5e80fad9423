// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "judge/judge.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "judge/capture.h"
#include "judge/kernel_verdict.h"
#include "judge/loss.h"

#define PROBLEM(...) lines_add(&result->problems, __VA_ARGS__)

static void apply(struct result *result, const struct gate *gate, bool implied)
{
	struct judged_gate *judged = LIST_ADD(result->gates);

	*judged = gate_judge(gate, result);
	judged->implied = implied;
	if (judged->passed)
		return;
	if (!implied)
		PROBLEM("the gate %s failed: %s", gate->text, judged->observed.text);
	else if (result->failed)
		PROBLEM("%" PRIu64 " of %" PRIu64 " attempts failed", result->failed,
			result->attempts);
	else if (!result->not_started && !result->capture.known)
		PROBLEM("there were no attempts");
}

/* A gate such as dreq_timeout==0 also holds if no attempt got that far, which is no pass. */
void result_check_coverage(struct result *result, uint64_t covered)
{
	uint64_t judged = 0;

	result->ungated = 0;
	for (int outcome = OUTCOME_OK + 1; outcome < OUTCOME_COUNT; outcome++) {
		if (covered >> outcome & 1)
			judged += result->outcomes[outcome];
		else if (result->outcomes[outcome])
			result->ungated |= 1U << outcome;
	}
	if (covered != UINT64_MAX && !result->outcomes[OUTCOME_OK] && !judged)
		PROBLEM("no attempt was ok, and no gate checks the outcomes that they had instead");
}

void result_check_injected(struct result *result)
{
	const struct end_facts *server = &result->ends[ROLE_SERVER];

	if (result->plan.shrink_cq && !server->cq_shrinks_refused && !server->cq_shrinks_accepted)
		PROBLEM("the fault --shrink-cq was not injected: the server's device cannot resize "
			"a CQ, or cannot make one that small");
	for (enum cm_message message = 0; message < FAULT_MESSAGE_COUNT; message++)
		if (result->planned_drops >> message & 1 &&
		    !or_default(result->dropped[message], 0))
			PROBLEM("the fault --drop %s was not injected: no such packet was seen to "
				"be dropped",
				fault_message_names[message]);
	for (enum cm_message message = 0; message < FAULT_MESSAGE_COUNT; message++)
		if (result->plan.faults.repeat[message].share && !result_repeated(result, message))
			PROBLEM("the fault --repeat %s was not injected: no such message was sent, "
				"or the run ended before its copy was due",
				fault_message_names[message]);
	for (int fault = 0; fault < FAULT_COUNT; fault++)
		if (result->planned_faults >> fault & 1 && !result->faults[fault])
			PROBLEM("the fault %s was not injected: none of the attempts chosen for it "
				"reached that step",
				fault_names[fault]);
}

static void check_qp_attributes(struct result *result)
{
	if (result->qp_checks.wrong)
		PROBLEM("the CM gave wrong QP attributes to %" PRIu64 " of the %" PRIu64
			" connections that were checked",
			result->qp_checks.wrong, result->qp_checks.checked);
}

static void check_leaks(struct result *result)
{
	if (or_default(result->leaked, 0))
		PROBLEM("the kernel still held %" PRIu64 " of the run's resources after teardown",
			result->leaked);
}

void result_check_completeness(struct result *result)
{
	if (result->stopped != NOT_STOPPED && result->stopped != STOPPED_BY_SIGNAL)
		PROBLEM("--%s stopped the run", stopper_names[result->stopped]);
	if (result->not_started)
		PROBLEM("%" PRIu64 " attempts were never started", result->not_started);
	if (result->evidence.server_records_missing)
		PROBLEM("the server's records of %" PRIu64 " attempts are missing",
			result->evidence.server_records_missing);
	if (result->ends[ROLE_SERVER].cq_shrinks_accepted)
		PROBLEM("the server's device shrank a CQ to fewer entries than the completions "
			"that it held");
	check_leaks(result);
	check_qp_attributes(result);
}

/* The sum of several runs can hide what made one of them fail. */
static void check_parts(struct result *result)
{
	line_list own = { 0 };

	lines_append(&own, &result->problems);
	EACH(part, result->part_problems)
		if (!lines_contain(&own, part->text))
			PROBLEM("%s: %s", part->file, part->text);
	free(own.items);
}

static void check_kernel_logs(struct result *result)
{
	struct kernel_log log = { 0 };

	result_kernel_log(result, &log);
	kernel_log_judge(&log, &result->problems, &result->warnings);
}

bool result_is_inexcusable(const struct result *result)
{
	return result->ends[ROLE_CLIENT].stuck_calls || result->ends[ROLE_SERVER].stuck_calls ||
	       or_default(result->leaked, 0) || result->qp_checks.wrong || result->lab_errors.count;
}

/* No disturbance excuses a stuck call, a leak or a wrong QP attribute, and the user's gates hold. */
static void check_disturbed(struct result *result, const struct gates *gates)
{
	for (enum role role = 0; role < ROLE_COUNT; role++)
		if (result->ends[role].stuck_calls)
			PROBLEM("a call into the %s's RDMA stack did not return", role_names[role]);
	check_leaks(result);
	check_qp_attributes(result);
	for (size_t i = 0; i < gates->count; i++)
		apply(result, &gates->list[i], false);
	lines_append(&result->warnings, &result->errors);
}

static void check_undisturbed(struct result *result, const struct gates *gates)
{
	uint64_t covered = 0;
	struct error ignored;
	struct gate implied;

	lines_append(&result->problems, &result->errors);
	for (size_t i = 0; i < gates->count; i++)
		covered |= gates->list[i].covers;
	if (!covered && !gate_read(&implied, IMPLIED_GATE, &ignored))
		apply(result, &implied, true);
	for (size_t i = 0; i < gates->count; i++)
		apply(result, &gates->list[i], false);
	result_check_coverage(result, covered ? covered : UINT64_MAX);
	result_check_completeness(result);
	result_check_injected(result);
}

int result_judge(struct result *result, const struct gates *gates)
{
	const uint64_t signal = min_u64(or_default(result->signal, 0), 127);

	result->gates.count = result->problems.count = result->warnings.count = 0;
	check_kernel_logs(result);
	lines_append(&result->problems, &result->lab_errors);
	if (result_is_disturbed(result))
		check_disturbed(result, gates);
	else
		check_undisturbed(result, gates);
	check_parts(result);
	result_find_standout(result);
	if (result->capture.known) {
		capture_judge(result);
		capture_diagnose(result);
	} else {
		loss_warn(result);
		result_find_unjudged(result);
		result_diagnose(result);
	}
	if (signal) {
		result->verdict = VERDICT_INTERRUPTED;
		return STATUS_SIGNAL + (int)signal;
	}
	result->verdict = result->problems.count ? VERDICT_FAIL : VERDICT_PASS;
	if (capture_decides_nothing(result))
		return STATUS_CANNOT_RUN;
	return result->problems.count ? STATUS_FAILED : STATUS_PASSED;
}

int result_saved_gates(const struct result *result, struct gates *gates, struct error *err)
{
	EACH(saved, result->gates) {
		bool known = saved->implied;

		for (size_t i = 0; i < gates->count; i++)
			known |= strcmp(gates->list[i].text, saved->text) == 0;
		if (!known && gates_add(gates, saved->text, err))
			return error_prefix(err, "a saved gate");
	}
	return 0;
}
