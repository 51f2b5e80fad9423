// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "suite/expect.h"

#include <stdlib.h>

/* Half the shortest resend interval: past this, our own delay can cause a resend. */
#define DISTURBING_DELAY (2 * SECOND)

struct expectation {
	struct gate gate;
	unsigned int line;
};

typedef LIST_OF(struct expectation) expectation_list;

static void add_gates(expectation_list *list, const char *text, unsigned int line)
{
	struct expectation expectation = { .line = line };
	struct error ignored;

	while (*text && !gate_read_next(&expectation.gate, &text, &ignored))
		*LIST_ADD(*list) = expectation;
}

static expectation_list read_lines(const gate_lines *lines)
{
	expectation_list list = { 0 };

	EACH(statement, *lines)
		add_gates(&list, statement_rest(statement), statement->line);
	return list;
}

static bool covers_outcomes(const expectation_list *list)
{
	EACH(expectation, *list)
		if (expectation->gate.covers)
			return true;
	return false;
}

static bool rests_on_counters(const struct gate *gate)
{
	return gate_looks_at(gate, "all_ports.") || gate_looks_at(gate, "counters.") ||
	       gate_looks_at(gate, "crossed");
}

static bool needs_port_alone(const expectation_list *list)
{
	EACH(expectation, *list)
		if (rests_on_counters(&expectation->gate))
			return true;
	return false;
}

/* What iWARP lacks is never the subject of a scenario that runs on it. */
static bool applies(const struct result *result, const struct gate *gate)
{
	return !result_is_on(result, TRANSPORT_IWARP) ||
	       !(rests_on_counters(gate) || gate_looks_at(gate, "retries."));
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

static void fail_misses(const struct result *result, const expectation_list *list,
			bool only_outcomes, struct scenario_verdict *verdict)
{
	EACH(expectation, *list) {
		const struct gate *gate = &expectation->gate;
		const struct judged_gate judged = gate_judge(gate, result);

		if (judged.passed || !applies(result, gate) || (only_outcomes && !gate->covers))
			continue;
		verdict_fail(verdict, expectation->line, "expected %s, observed %s",
			     gate->text[0] == '.' ? gate->text + 1 : gate->text,
			     judged.observed.text);
	}
}

static void fail_if_incomplete(const struct result *result, unsigned int line,
			       struct scenario_verdict *verdict)
{
	expectation_list always = { 0 };

	add_gates(&always, ".not_started==0 .evidence.server_records_missing==0", line);
	if (result->leaked != UNSET)
		add_gates(&always, ".leaked==0", line);
	fail_misses(result, &always, false, verdict);
	free(always.items);
}

/* Skips it if the miss may be our own host's doing. Returns whether to try again. */
static bool excuse(const struct result *result, struct scenario_verdict *verdict)
{
	for (enum role role = 0; role < ROLE_COUNT; role++) {
		const struct end_facts *end = &result->ends[role];
		const uint64_t delay_us =
			max_u64(end->longest_stall_us, or_default(end->longest_backlog_us, 0));

		if (end->limit[0]) {
			verdict_skip(verdict, "it cannot run: the %s hit a limit: %s",
				     role_names[role], end->limit);
			return false;
		}
		if (delay_us > DISTURBING_DELAY / US && !result->failed) {
			verdict_skip(verdict, "the %s was too busy: its events waited for %s",
				     role_names[role], units_ns(delay_us * US).text);
			return true;
		}
	}
	return false;
}

static bool judge(const struct result *result, const struct scenario_run *run,
		  const expectation_list *expects, const expectation_list *needs,
		  struct scenario_verdict *verdict)
{
	const bool alone = needs_port_alone(expects) || needs_port_alone(needs);
	const bool crowded = alone && result->foreign_traffic == ANSWER_YES;
	const bool blind =
		alone && !result->all_ports.known && !result_is_on(result, TRANSPORT_IWARP);
	const struct expectation *unmet = first_miss(result, needs);

	verdict->state = SCENARIO_PASSED;
	EACH(error, result->errors)
		verdict_fail(verdict, run->line, "%s", error->text);
	/* What becomes of the connections can be judged without the counters. */
	if (!unmet || result->failed)
		fail_misses(result, expects, crowded || blind, verdict);
	fail_if_incomplete(result, run->line, verdict);
	if (verdict->state == SCENARIO_FAILED)
		return !result->errors.count && excuse(result, verdict);
	if (crowded) {
		verdict_skip(verdict, "the port counted messages that were not this run's");
		return true;
	}
	if (blind) {
		verdict_skip(verdict, "it cannot run: a port's CM counters cannot be read");
		return false;
	}
	if (!unmet)
		return false;
	if (run->otherwise)
		verdict_skip(verdict, "%s", run->otherwise);
	else
		verdict_skip(verdict, "it needs %s, observed %s", unmet->gate.text,
			     gate_judge(&unmet->gate, result).observed.text);
	return true;
}

bool expect_check(const struct result *result, const struct scenario_run *run,
		  struct scenario_verdict *verdict)
{
	expectation_list expects = read_lines(&run->expects), needs = read_lines(&run->needs);
	bool again;

	if (!covers_outcomes(&expects))
		add_gates(&expects, IMPLIED_GATE, run->line);
	again = judge(result, run, &expects, &needs, verdict);
	free(expects.items);
	free(needs.items);
	return again;
}
