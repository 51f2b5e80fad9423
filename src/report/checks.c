// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "report/checks.h"

#include <inttypes.h>
#include <stdlib.h>

#include "judge/capture.h"
#include "judge/judge.h"
#include "judge/kernel_verdict.h"

#define SAY(check, ...) LINE_APPEND((check)->finding, __VA_ARGS__)

/* The check is not judged until its state is set. It stays valid until the next is added. */
static struct result_check *add(result_checks *checks, const char *name)
{
	struct result_check *check = LIST_ADD(*checks);

	check->name = name;
	check->state = CHECK_NOT_JUDGED;
	return check;
}

static enum check_state passed_if(bool passed)
{
	return passed ? CHECK_PASSED : CHECK_FAILED;
}

/* At least one of @at must be true. */
static const char *ends_at(const bool at[ROLE_COUNT])
{
	if (at[ROLE_CLIENT] && at[ROLE_SERVER])
		return "both ends";
	return at[ROLE_CLIENT] ? "the client" : "the server";
}

static bool at_any_end(const bool at[ROLE_COUNT])
{
	return at[ROLE_CLIENT] || at[ROLE_SERVER];
}

/* Returns the gate that every attempt must be ok, or NULL if that rule did not apply. */
static const struct judged_gate *implied_gate(const struct result *result)
{
	EACH(gate, result->gates)
		if (gate->implied)
			return gate;
	return NULL;
}

static void say_ungated(struct result_check *check, const struct result *result)
{
	uint64_t ungated = 0;

	for (int outcome = 0; outcome < OUTCOME_COUNT; outcome++) {
		if (!(result->ungated >> outcome & 1))
			continue;
		SAY(check, "%s%" PRIu64 " %s", ungated ? ", " : " No gate covers ",
		    result->outcomes[outcome], outcome_names[outcome]);
		ungated += result->outcomes[outcome];
	}
	if (ungated)
		SAY(check, ".");
	if (ungated == result->attempts) {
		check->state = CHECK_FAILED;
		SAY(check, " A result fails if nothing was ok and no gate covers what happened.");
	}
}

static void check_outcomes(result_checks *checks, const struct result *result)
{
	struct result_check *check = add(checks, "Outcomes");
	const struct judged_gate *implied = implied_gate(result);

	if (!result->attempts) {
		SAY(check, "No connection has an outcome.");
		return;
	}
	SAY(check, "%" PRIu64 " of %s ended ok", result->outcomes[OUTCOME_OK],
	    text_count(result->attempts, "attempt", "attempts").text);
	if (implied) {
		check->state = passed_if(implied->passed);
		SAY(check, ", and all had to.");
	} else if (result_is_disturbed(result)) {
		SAY(check, ". The lab disturbed the run on purpose, so the others do not fail it.");
	} else {
		SAY(check, ". The gates replaced the rule that all must.");
		say_ungated(check, result);
	}
	if (result->capture.known)
		SAY(check, " Here ok means that the packets show the connection established, and "
			   "show no reject and no end that gave up.");
	else
		SAY(check,
		    " An attempt is ok if it connected and ended as planned, with no error%s.",
		    plan_peer_reports(&result->plan) ?
			    " at either end" :
			    " at this end. The other end does not report to cmstress (--bare)");
}

static void check_gates(result_checks *checks, const struct result *result)
{
	EACH(gate, result->gates) {
		struct result_check *check;

		if (gate->implied)
			continue;
		check = add(checks, "Gate");
		check->state = passed_if(gate->passed);
		SAY(check, "Required %s, and found %s.", gate->text, gate->observed.text);
	}
}

static void check_disturbed_calls(struct result_check *check, const struct result *result)
{
	const bool stuck[] = { result->ends[ROLE_CLIENT].stuck_calls,
			       result->ends[ROLE_SERVER].stuck_calls };

	check->state = at_any_end(stuck) ? CHECK_FAILED : CHECK_PARTLY_JUDGED;
	if (at_any_end(stuck))
		SAY(check, "A call into the RDMA stack did not return at %s.", ends_at(stuck));
	else
		SAY(check, "No call into the RDMA stack was reported stuck. A run that the lab "
			   "disturbs does not have to finish.");
}

static void check_completion(result_checks *checks, const struct result *result)
{
	struct result_check *check = add(checks, "Completion");

	if (result_is_disturbed(result)) {
		check_disturbed_calls(check, result);
		return;
	}
	if (result->stopped != NOT_STOPPED && result->stopped != STOPPED_BY_SIGNAL)
		SAY(check, "--%s stopped the run. ", stopper_names[result->stopped]);
	if (result->not_started)
		SAY(check, "%s never started. ",
		    text_count(result->not_started, "attempt was", "attempts were").text);
	if (result->evidence.server_records_missing)
		SAY(check, "The server's records of %s are missing. ",
		    text_count(result->evidence.server_records_missing, "attempt", "attempts")
			    .text);
	if (result->errors.count)
		SAY(check, "The run had %s%s",
		    result->errors.count > 1 ? "errors. The first: " : "an error: ",
		    result->errors.items->text);
	if (check->finding.text[0]) {
		check->state = CHECK_FAILED;
	} else if (result->verdict == VERDICT_INTERRUPTED) {
		SAY(check, "A signal interrupted the run.");
	} else if (!result->attempts) {
		check->state = result->problems.count ? CHECK_FAILED : CHECK_NOT_JUDGED;
		SAY(check, "The run made no attempts.");
	} else {
		check->state = CHECK_PASSED;
		SAY(check, "Every planned attempt was started, and the run reached its end with no "
			   "error.");
	}
}

/* Counts the attempts with @outcome at either end, though they may have taken the other end's. */
static uint64_t seen_at_an_end(const struct result *result, enum outcome outcome)
{
	uint64_t count = 0;

	EACH(failure, result->failures)
		if (failure->first.end_outcome[ROLE_CLIENT] == outcome ||
		    failure->first.end_outcome[ROLE_SERVER] == outcome)
			count += failure->count;
	return max_u64(count, result->outcomes[outcome]);
}

/* Wrong data and wrong timewaits reach the verdict only as outcomes, which gates can allow. */
static void fail_as_outcome(struct result_check *check, const struct result *result)
{
	const struct judged_gate *implied = implied_gate(result);

	check->state = implied && !implied->passed ? CHECK_FAILED : CHECK_WARNED;
	if (check->state == CHECK_WARNED)
		SAY(check, " In this result, only a gate can make that a failure.");
}

static void check_messages(result_checks *checks, const struct result *result)
{
	struct result_check *check = add(checks, "Message contents");
	const uint64_t errors = seen_at_an_end(result, OUTCOME_DATA_ERROR);
	uint64_t sent = 0, received = 0, verified = 0;

	for (enum role role = 0; role < ROLE_COUNT; role++) {
		sent += result->messages[role].sent;
		received += result->messages[role].received;
		verified += or_default(result->messages[role].verified, 0);
	}
	if (errors) {
		SAY(check, "On %s, a message was wrong or missing, or its transfer failed.",
		    text_count(errors, "connection", "connections").text);
		fail_as_outcome(check, result);
	} else if (verified) {
		check->state =
			verified < max_u64(sent, received) ? CHECK_PARTLY_JUDGED : CHECK_PASSED;
		SAY(check,
		    "The receiver compared %" PRIu64
		    " of the %s with what it expected, and none was wrong.",
		    verified, text_count(max_u64(sent, received), "message", "messages").text);
	} else if (received) {
		SAY(check,
		    "Messages from a bare peer are counted, but their contents are not known.");
	} else if (sent) {
		SAY(check, "Messages were sent, but none was compared at its receiver.");
	} else {
		SAY(check, "No messages were sent.");
	}
}

static const char *why_no_timewait(const struct result *result)
{
	if (result->timewait.status == TIMEWAIT_SKIPPED)
		return "The run did not wait for it (--timewait skip).";
	if (result->timewait.status == TIMEWAIT_NOT_APPLICABLE)
		return "iWARP has none.";
	return "No timewait could be timed against a predicted length.";
}

static void check_timewait(result_checks *checks, const struct result *result)
{
	struct result_check *check = add(checks, "Timewait");
	const uint64_t early = or_default(result->timewait.early, 0);
	const uint64_t missing = or_default(result->timewait.missing, 0);
	uint64_t judged = 0, unjudged = 0;
	bool at[ROLE_COUNT], is_ours[ROLE_COUNT];

	for (enum role role = 0; role < ROLE_COUNT; role++) {
		const struct timewait *end = &result->timewait.at[role];

		at[role] = end->lengths.count && end->early != UNSET;
		is_ours[role] = at[role] && !result_uses_kernel_cm(result, role);
		judged += at[role] ? end->lengths.count : 0;
		unjudged += end->untimed + (at[role] ? 0 : end->lengths.count);
	}
	if (early || missing) {
		SAY(check,
		    "%" PRIu64 " ended before the predicted time, and %" PRIu64 " never ended.",
		    early, missing);
		fail_as_outcome(check, result);
		return;
	}
	if (!judged) {
		SAY(check, "%s", why_no_timewait(result));
		return;
	}
	check->state = unjudged ? CHECK_PARTLY_JUDGED : CHECK_PASSED;
	SAY(check, "%s timed, at %s. None ended before its predicted time or failed to end.",
	    text_count(judged, "timewait was", "timewaits were").text, ends_at(at));
	if (unjudged)
		SAY(check, " Another %" PRIu64 " could not be timed, or had no prediction.",
		    unjudged);
	if (or_default(result->timewait.late, 0))
		SAY(check, " %" PRIu64 " ended late, which is only reported.",
		    result->timewait.late);
	if (at_any_end(is_ours))
		SAY(check, " At %s the timer is cmstress's own, and tests no kernel.",
		    ends_at(is_ours));
}

static void check_qp_attributes(result_checks *checks, const struct result *result)
{
	struct result_check *check = add(checks, "QP attributes");
	const struct qp_checks *qps = &result->qp_checks;

	if (!qps->checked && !qps->wrong) {
		SAY(check,
		    "The result holds no connection whose attributes were read from a kernel.");
		return;
	}
	check->state = passed_if(!qps->wrong);
	SAY(check,
	    "For a sample of %s, the settings that the CM gave the QP were compared with the "
	    "options. %s wrong.",
	    text_count(qps->checked, "connection", "connections").text,
	    qps->wrong ? text_count(qps->wrong, "was", "were").text : "None was");
	if (qps->at_both_ends < qps->checked)
		SAY(check,
		    " For %" PRIu64
		    " of them only one end's were read, so the two ends were not compared.",
		    qps->checked - qps->at_both_ends);
}

/* Names the kinds of resource that each of the ends in @at listed. */
static struct words audited_kinds(const struct result *result, const bool at[ROLE_COUNT])
{
	static const char *const kinds[RESOURCE_COUNT] = { "ids", "QPs", "CQs", "MRs" };
	const char *listed[RESOURCE_COUNT + 1] = { NULL };
	size_t count = 0;

	for (enum resource resource = 0; resource < RESOURCE_COUNT; resource++) {
		bool at_each = true;

		for (enum role role = 0; role < ROLE_COUNT; role++)
			at_each &= !at[role] || result->ends[role].leaked[resource] != UNSET;
		if (at_each)
			listed[count++] = kinds[resource];
	}
	return text_choices(listed);
}

static void check_leaks(result_checks *checks, const struct result *result)
{
	struct result_check *check = add(checks, "Leaks");
	bool audited[ROLE_COUNT], missed[ROLE_COUNT];

	for (enum role role = 0; role < ROLE_COUNT; role++) {
		const struct end_facts *end = &result->ends[role];

		audited[role] = end->known && end->leaked[RESOURCE_CM_ID] != UNSET;
		missed[role] = !audited[role] && result_uses_kernel_cm(result, role);
	}
	if (or_default(result->leaked, 0)) {
		check->state = CHECK_FAILED;
		SAY(check,
		    "After teardown the kernel still held %" PRIu64 " of the run's RDMA resources.",
		    result->leaked);
		return;
	}
	if (!at_any_end(audited)) {
		SAY(check, "No kernel listed what it still held after teardown.");
		return;
	}
	check->state = at_any_end(missed) ? CHECK_PARTLY_JUDGED : CHECK_PASSED;
	SAY(check, "After teardown, the kernel at %s held none of the run's %s.", ends_at(audited),
	    audited_kinds(result, audited).text);
	if (at_any_end(missed))
		SAY(check, " There is no such list from %s.", ends_at(missed));
}

static void check_kernel_logs(result_checks *checks, const struct result *result)
{
	struct result_check *check = add(checks, "Kernel logs");
	struct kernel_log log = { 0 };
	bool read[ROLE_COUNT], missed[ROLE_COUNT];

	result_kernel_log(result, &log);
	for (enum role role = 0; role < ROLE_COUNT; role++) {
		const struct kernel_log *own = &result->ends[role].kernel_log;

		read[role] = own->read;
		missed[role] = own->read ? own->missed[0] : result_uses_kernel_cm(result, role);
	}
	if (log.count) {
		check->state = kernel_log_fails(&log) ? CHECK_FAILED : CHECK_WARNED;
		SAY(check, "A kernel logged trouble, which is quoted below.");
		if (check->state == CHECK_WARNED)
			SAY(check, " It is not of a kind that fails a run.");
	} else if (at_any_end(read)) {
		check->state = at_any_end(missed) ? CHECK_PARTLY_JUDGED : CHECK_PASSED;
		SAY(check,
		    "The log was read at %s, and showed no warning, bug or stall during the run.",
		    ends_at(read));
	} else {
		SAY(check, "No kernel's log was read.");
	}
	if (at_any_end(read) && at_any_end(missed))
		SAY(check, " Some or all of the log was not read at %s.", ends_at(missed));
	if (log.missed[0])
		SAY(check, " Reason: %s.", log.missed);
}

static bool plans_faults(const struct result *result)
{
	for (enum cm_message message = 0; message < FAULT_MESSAGE_COUNT; message++)
		if (result->plan.faults.repeat[message].share)
			return true;
	return result->planned_drops || result->planned_faults || result->plan.shrink_cq;
}

/* The judge adds to the result that it is given, so it gets a copy with no problems. */
static bool misses_a_fault(const struct result *result)
{
	struct result *copy = memory_new(1, sizeof(*copy));
	bool misses;

	*copy = *result;
	copy->problems = (line_list){ 0 };
	result_check_injected(copy);
	misses = copy->problems.count;
	free(copy->problems.items);
	free(copy);
	return misses;
}

static void check_faults(result_checks *checks, const struct result *result)
{
	struct result_check *check;

	if (!plans_faults(result))
		return;
	check = add(checks, "Injected faults");
	if (result_is_disturbed(result)) {
		SAY(check, "A run that the lab disturbs does not have to reach its faults.");
		return;
	}
	check->state = passed_if(!misses_a_fault(result));
	SAY(check,
	    check->state == CHECK_PASSED ?
		    "Each fault that the options asked for happened at least once." :
		    "A fault that the options asked for never happened, so it was not tested.");
	for (enum cm_message message = 0; message < FAULT_MESSAGE_COUNT; message++)
		if (or_default(result->dropped[message], 0))
			SAY(check, " --drop took %" PRIu64 " %s%s.", result->dropped[message],
			    cm_message_titles[message], result->dropped[message] == 1 ? "" : "s");
}

static void check_cq_shrinks(result_checks *checks, const struct result *result)
{
	const struct end_facts *server = &result->ends[ROLE_SERVER];
	struct result_check *check;

	if (result_is_disturbed(result) ||
	    (!server->cq_shrinks_accepted && !server->cq_shrinks_refused))
		return;
	check = add(checks, "CQ resizing");
	check->state = passed_if(!server->cq_shrinks_accepted);
	SAY(check, "The server's device %s to shrink a CQ below the completions that it held.",
	    server->cq_shrinks_accepted ? "agreed" : "refused");
}

static void check_run(result_checks *checks, const struct result *result)
{
	check_completion(checks, result);
	check_messages(checks, result);
	check_timewait(checks, result);
	check_qp_attributes(checks, result);
	check_leaks(checks, result);
	check_kernel_logs(checks, result);
	check_faults(checks, result);
	check_cq_shrinks(checks, result);
}

static void check_capture(result_checks *checks, const struct result *result)
{
	const struct capture_facts *facts = &result->capture;
	struct result_check *check;

	if (result->errors.count) {
		check = add(checks, "Reading");
		check->state = CHECK_FAILED;
		SAY(check, "%s", result->errors.items->text);
	}
	if (facts->undecided)
		SAY(add(checks, "Undecided connections"),
		    "The capture does not show the outcome of %s, which the verdict leaves out.",
		    text_count(facts->undecided, "connection", "connections").text);
	check = add(checks, "Order of packets");
	if (facts->impossible) {
		check->state = CHECK_WARNED;
		SAY(check,
		    "%s a packet that Linux's CM would not send at that point. That does not fail "
		    "the result.",
		    text_count(facts->impossible, "connection has", "connections have").text);
	} else if (result->attempts || facts->undecided) {
		check->state = CHECK_PASSED;
		SAY(check, "No packet was found that Linux's CM would not send at that point.");
	} else {
		SAY(check, "The capture has no connection.");
	}
	SAY(add(checks, "The hosts"),
	    "Only the CM's packets were read. They do not show message contents, timewait, QP "
	    "attributes, leaks or kernel logs.");
}

static void check_parts(result_checks *checks, const struct result *result)
{
	struct result_check *check;

	if (!result->part_problems.count && result->run_ids.count < 2)
		return;
	check = add(checks, "Saved results");
	check->state = passed_if(!result->part_problems.count);
	if (result->part_problems.count)
		SAY(check, "A result that this report was made from had failed on its own: %s.",
		    result->part_problems.items->file);
	else
		SAY(check,
		    "Each of the %zu merged results was also judged on its own, and none failed.",
		    result->run_ids.count);
}

/* No report may show a failure with every check in order. */
static void check_the_rest(result_checks *checks, const struct result *result)
{
	const line_list *reasons = &result->lab_errors;
	struct result_check *check;

	if (!reasons->count) {
		EACH(made, *checks)
			if (made->state == CHECK_FAILED)
				return;
		reasons = &result->problems;
	}
	/* Such a capture has no verdict, though its problems say why. */
	if (!reasons->count || capture_decides_nothing(result))
		return;
	check = add(checks, result->lab_errors.count ? "The lab" : "Other");
	check->state = CHECK_FAILED;
	SAY(check, "%s", reasons->items->text);
}

static void note_performance(result_checks *checks, const struct result *result)
{
	const bool has_gates = result->gates.count > (implied_gate(result) ? 1 : 0);

	SAY(add(checks, "Performance"), "%s fail a result only through a gate. %s",
	    result->capture.known ? "Times and resends" :
				    "Times, rates, resends and the growth of kernel memory",
	    has_gates ? "What the gates above do not name is only reported." : "None was set.");
}

result_checks checks_of(const struct result *result)
{
	result_checks checks = { 0 };

	check_outcomes(&checks, result);
	check_gates(&checks, result);
	if (result->capture.known)
		check_capture(&checks, result);
	else
		check_run(&checks, result);
	check_parts(&checks, result);
	check_the_rest(&checks, result);
	note_performance(&checks, result);
	return checks;
}
