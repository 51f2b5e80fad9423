// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "verify/expect.h"

#include <stdlib.h>
#include <string.h>

#include "judge/judge.h"

/* Half the shortest resend interval: past this, our own delay can cause a resend. */
#define DISTURBING_DELAY (2 * SECOND)

struct expectation {
	struct gate gate;
	unsigned int line;
};

typedef LIST_OF(struct expectation) expectation_list;

/* One run, while it is checked against its scenario. */
struct run_check {
	struct result *result;
	const struct scenario *scenario;
	const struct scenario_run *run;
	struct scenario_try *try;
	expectation_list expects, needs, insteads;
	/* A gate needs the port counters, but other traffic moved them, or they are unreadable. */
	bool counters_shared, counters_unread;
	uint64_t lag_ns;
	enum role lagging;
};

/* The cause to which a failed gate is attributed. */
enum blame { BLAME_UNKNOWN, BLAME_DEVIATION, BLAME_COUNTERS, BLAME_LAG, BLAME_UNTIMED, BLAMES };

static void add_gates(expectation_list *list, const char *text, unsigned int line)
{
	struct expectation expectation = { .line = line };
	struct error ignored;

	while (*text && !gate_read_next(&expectation.gate, &text, &ignored))
		*LIST_ADD(*list) = expectation;
}

static expectation_list read_lines(const gate_lines *lines, const struct plan *plan)
{
	expectation_list list = { 0 };

	EACH(source_line, *lines)
		add_gates(
			&list,
			scenario_resolve_times(statement_rest(source_line), plan->cm_timeout).text,
			source_line->line);
	return list;
}

static uint64_t outcomes_covered(const expectation_list *list)
{
	uint64_t covered = 0;

	EACH(expectation, *list)
		covered |= expectation->gate.covers;
	return covered;
}

static bool uses_counters(const struct gate *gate)
{
	return gate_looks_at(gate, "all_ports.") || gate_looks_at(gate, "counters.") ||
	       gate_looks_at(gate, "crossed");
}

static bool needs_port_alone(const expectation_list *list)
{
	EACH(expectation, *list)
		if (uses_counters(&expectation->gate))
			return true;
	return false;
}

/* On iWARP, gates on CM counters and retries are ignored: they are never the scenario's point. */
static bool applies(const struct result *result, const struct gate *gate)
{
	return !result_is_on(result, TRANSPORT_IWARP) ||
	       !(uses_counters(gate) || gate_looks_at(gate, "retries."));
}

static const struct expectation *first_miss(const struct result *result,
					    const expectation_list *list)
{
	EACH(expectation, *list)
		if (applies(result, &expectation->gate) &&
		    !gate_judge(&expectation->gate, result).passed)
			return expectation;
	return NULL;
}

/* Finds the larger of the ends' lags. Time asleep in a driver call is the kernel's, not ours. */
static void find_lag(struct run_check *check)
{
	for (enum role role = 0; role < ROLE_COUNT; role++) {
		const struct end_facts *end = &check->result->ends[role];
		const uint64_t delay_us =
			max_u64(end->longest_stall_us, or_default(end->longest_backlog_us, 0));
		const uint64_t lag_ns =
			(delay_us - min_u64(delay_us, or_default(end->driver_wait_us, 0))) * US;

		if (lag_ns > check->lag_ns) {
			check->lag_ns = lag_ns;
			check->lagging = role;
		}
	}
}

static bool path_has(const struct comparison *comparison, const char *part)
{
	return strstr(comparison->path.text, part);
}

/*
 * Returns whether our own lag can explain the failed comparison. Lag adds resends, delays events
 * and lowers rates. Lag cannot make anything early, lost or wrong.
 */
static bool lag_can_spoil(const struct run_check *check, const struct comparison *comparison)
{
	static const char *const raised[] = { "retries.", "repeated_dreqs.", "all_ports.",
					      "counters.", ".late" };
	const double excess = comparison_measure(comparison, check->result) - comparison->bound;

	if (check->lag_ns <= DISTURBING_DELAY || check->result->failed)
		return false;
	if (comparison->unit == GATE_RATE)
		return excess <= 0;
	if (comparison->unit == GATE_TIME)
		return excess >= 0 && excess <= (double)check->lag_ns / 1e9;
	for (size_t i = 0; i < COUNT_OF(raised); i++)
		if (path_has(comparison, raised[i]))
			return excess >= 0;
	return comparison->figure == FIGURE_GIVE_UP_RATIO && excess >= 0;
}

/* A timewait whose events we read too late has no length, and so is missing from the count. */
static bool lacks_only_untimed(const struct result *result, const struct comparison *comparison)
{
	const double shortfall = comparison->bound - comparison_measure(comparison, result);

	for (enum role role = 0; role < ROLE_COUNT; role++)
		if (path_has(comparison, words_format("timewait.%s.count", role_names[role]).text))
			return shortfall > 0 &&
			       shortfall <= (double)result->timewait.at[role].untimed;
	return false;
}

static bool has_mostly_untimed(const struct run_check *check)
{
	bool mostly = false;

	for (enum role role = 0; role < ROLE_COUNT; role++) {
		const struct timewait *end = &check->result->timewait.at[role];

		mostly |= end->untimed > end->lengths.count;
	}
	EACH(expectation, check->expects)
		for (size_t i = 0; mostly && i < expectation->gate.count; i++)
			if (path_has(&expectation->gate.any[i], "timewait.") &&
			    !path_has(&expectation->gate.any[i], ".missing"))
				return true;
	return false;
}

/*
 * Returns whether the scenario's "todo" excuses a failure of @line. With no "instead", it excuses
 * only the last "expect", and only if the ends reached each other.
 */
static bool is_known_deviation(const struct run_check *check, unsigned int line)
{
	const struct plan_scenario *plan = check->scenario->plan;
	const gate_lines *last = &plan->runs.items[plan->runs.count - 1].expects;
	const struct result *result = check->result;
	bool described = false;

	if (!check->scenario->has_instead)
		return check->scenario->todo[0] && line == last->items[last->count - 1].line &&
		       (result->established || result->outcomes[OUTCOME_REJECTED]);
	EACH(instead, check->insteads) {
		if (instead->line == line && !gate_judge(&instead->gate, result).passed)
			return false;
		described |= instead->line == line;
	}
	return described;
}

static enum blame blame_for(const struct run_check *check, const struct expectation *miss)
{
	const struct gate *gate = &miss->gate;
	const bool is_counted = uses_counters(gate) || gate_looks_at(gate, "retries.") ||
				gate_looks_at(gate, "repeated_dreqs.");

	if ((check->counters_shared || check->counters_unread) && is_counted)
		return BLAME_COUNTERS;
	if (is_known_deviation(check, miss->line))
		return BLAME_DEVIATION;
	for (size_t i = 0; i < gate->count; i++) {
		if (lag_can_spoil(check, &gate->any[i]))
			return BLAME_LAG;
		if (lacks_only_untimed(check->result, &gate->any[i]))
			return BLAME_UNTIMED;
	}
	return has_mostly_untimed(check) && gate_looks_at(gate, "timewait.min_ms") ? BLAME_UNTIMED :
										     BLAME_UNKNOWN;
}

/* Fails the try with a reason for each gate that failed, and counts them by cause. */
static void fail_misses(const struct run_check *check, size_t misses[BLAMES])
{
	EACH(expectation, check->expects) {
		const struct gate *gate = &expectation->gate;
		const struct judged_gate judged = gate_judge(gate, check->result);
		enum blame blame;

		if (judged.passed || !applies(check->result, gate))
			continue;
		blame = blame_for(check, expectation);
		misses[blame]++;
		if (blame != BLAME_COUNTERS || !check->counters_unread)
			try_fail(check->try, expectation->line, "expected %s, observed %s",
				 gate->text[0] == '.' ? gate->text + 1 : gate->text,
				 judged.observed.text);
	}
}

/* Makes the checks that every run gets, whatever its gates. Returns how many failed. */
static size_t fail_guards(const struct run_check *check, bool arose)
{
	struct result *result = check->result;

	result->problems.count = 0;
	lines_append(&result->problems, &result->errors);
	result_check_coverage(result, outcomes_covered(&check->expects));
	result_check_completeness(result);
	if (arose)
		result_check_injected(result);
	EACH(problem, result->problems)
		try_fail(check->try, check->run->line, "%s", problem->text);
	return result->problems.count;
}

/* A host's limit explains failed or unstarted attempts, but not an error or a leak. */
static bool skip_for_limit(const struct run_check *check)
{
	const struct result *result = check->result;

	if (result->errors.count || or_default(result->leaked, 0) || result->qp_checks.wrong ||
	    (!result->failed && !result->not_started))
		return false;
	for (enum role role = 0; role < ROLE_COUNT; role++) {
		if (!result->ends[role].limit[0])
			continue;
		try_skip(check->try, "it cannot run: the %s hit a limit: %s", role_names[role],
			 result->ends[role].limit);
		return true;
	}
	return false;
}

/*
 * Skips the try if the run was inconclusive. Every failed gate must have a known cause. Returns
 * whether to try again.
 */
static bool skip_if_unproved(const struct run_check *check, const size_t misses[BLAMES],
			     const struct expectation *unmet)
{
	struct scenario_try *try = check->try;

	if (check->counters_unread) {
		try_skip(try, "it cannot run: a port's CM counters cannot be read; it needs them "
			      "in /sys/class/infiniband on both hosts");
		return false;
	}
	if (misses[BLAME_LAG]) {
		try_skip(try,
			 "the %s was too busy: its events waited for %s; run the scenario again "
			 "with less load",
			 role_names[check->lagging], units_ns(check->lag_ns).text);
	} else if (check->counters_shared) {
		try_skip(try, "the port counted messages that were not this run's; stop other RDMA "
			      "programs on both hosts, and run the scenario again");
		/*
		 * Surplus messages from a faulty kernel look the same, so do not retry a failure.
		 */
		return !misses[BLAME_COUNTERS];
	} else if (misses[BLAME_UNTIMED] || has_mostly_untimed(check)) {
		try_skip(try, "the hosts were too busy to time the timewaits; run the scenario "
			      "again with less load");
	} else if (unmet && check->run->otherwise) {
		try_skip(try, "%s", check->run->otherwise);
	} else if (unmet) {
		try_skip(try, "its precondition %s was not met: observed %s", unmet->gate.text,
			 gate_judge(&unmet->gate, check->result).observed.text);
	}
	return try->state == SCENARIO_SKIPPED;
}

static bool judge(const struct run_check *check)
{
	const struct expectation *unmet = first_miss(check->result, &check->needs);
	const bool arose = !unmet || check->result->failed;
	size_t misses[BLAMES] = { 0 };

	if (arose)
		fail_misses(check, misses);
	if (fail_guards(check, arose) || misses[BLAME_UNKNOWN]) {
		skip_for_limit(check);
		return false;
	}
	if (misses[BLAME_DEVIATION])
		check->try->state = SCENARIO_DEVIATED;
	return skip_if_unproved(check, misses, unmet);
}

bool expect_judge(struct result *result, const struct scenario *scenario,
		  const struct scenario_run *run, struct scenario_try *try)
{
	struct run_check check = { .result = result,
				   .scenario = scenario,
				   .run = run,
				   .try = try,
				   .expects = read_lines(&run->expects, &result->plan),
				   .needs = read_lines(&run->needs, &result->plan),
				   .insteads = read_lines(&run->insteads, &result->plan) };
	const bool alone = needs_port_alone(&check.expects) || needs_port_alone(&check.needs);
	bool again;

	check.counters_shared = alone && result->foreign_traffic == ANSWER_YES;
	check.counters_unread =
		alone && !result->all_ports.known && !result_is_on(result, TRANSPORT_IWARP);
	find_lag(&check);
	try->lag_ns = max_u64(or_default(try->lag_ns, 0), check.lag_ns);
	if (!outcomes_covered(&check.expects))
		add_gates(&check.expects, IMPLIED_GATE, run->line);
	again = judge(&check);
	free(check.expects.items);
	free(check.needs.items);
	free(check.insteads.items);
	return again;
}
