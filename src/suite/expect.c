// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "suite/expect.h"

#include <string.h>

#include "result/gate.h"

/* Half the shortest resend interval: past this, our own delay can cause a resend. */
#define DISTURBING_DELAY (2 * SECOND)

/* Beside the result's own figures, scenarios have some of what was observed over what was predicted. */
static double measure(const struct gate *gate, const struct result *result)
{
	const double limit = (double)result->plan.cm_retries;
	const struct resends *dreqs =
		&result->resends[result->plan.closer == CLOSER_SERVER ? RESENDER_SERVER_DREQ :
									RESENDER_CLIENT_DREQ];

	if (strcmp(gate->path.text, "give_up_ratio") == 0)
		return result->evidence.longest_dreq_timeout_ms /
		       (dreqs->predicted_min_ms * (limit + 1));
	if (strcmp(gate->path.text, "retry_limit_ratio") == 0)
		return dreqs->retry_limit / limit;
	return gate_measure(gate, result);
}

/* Returns whether any alternative holds, and the value that the first one found. */
static bool evaluate(const struct result *result, const char *expectation, struct words *observed)
{
	char copy[256], *rest = copy, *one;
	bool holds = false;

	text_copy(copy, sizeof(copy), expectation);
	while ((one = strsep(&rest, "|"))) {
		struct error err;
		struct gate gate;

		if (gate_read_any(&gate, one, &err)) {
			*observed = words_format("%.90s", err.text);
			return false;
		}
		if (one == copy)
			*observed = gate_value_text(&gate, measure(&gate, result));
		holds |= gate_holds(&gate, measure(&gate, result));
	}
	return holds;
}

static bool starts_with(const char *text, const char *start)
{
	return strncmp(text, start, strlen(start)) == 0;
}

/* What iWARP lacks is never the subject of a scenario that runs on it. */
static bool applies(const struct result *result, const char *expectation)
{
	return !result_is_on(result, TRANSPORT_IWARP) ||
	       !(starts_with(expectation, ".all_ports.") || starts_with(expectation, "retries."));
}

static bool is_on_outcomes(const char *expectation)
{
	struct error ignored;
	struct gate gate;

	return !gate_read(&gate, expectation, &ignored) && gate.covers;
}

/* @misses may be NULL. */
static bool all_hold(const struct result *result, const char *expectations, bool only_outcomes,
		     line_list *misses)
{
	char copy[1024], *rest = copy, *one;
	struct words observed;
	bool held = true;

	text_copy(copy, sizeof(copy), expectations);
	while ((one = strsep(&rest, " "))) {
		if (!applies(result, one) || (only_outcomes && !is_on_outcomes(one)) ||
		    evaluate(result, one, &observed))
			continue;
		held = false;
		if (misses)
			lines_add(misses, "expected %s, observed %s", one + (*one == '.'),
				  observed.text);
	}
	return held;
}

/* Whether its expectations, or the port's figures that they rest on, include the counters. */
static bool needs_port_alone(const struct scenario_run *run)
{
	return strstr(run->expect, ".all_ports.") ||
	       (run->arose && starts_with(run->arose, "crossed"));
}

static enum expectation excuse(const struct result *result, line_list *reasons)
{
	for (enum role role = 0; role < ROLE_COUNT; role++) {
		const struct end_facts *end = &result->ends[role];
		const uint64_t delay_us =
			max_u64(end->longest_stall_us, or_default(end->longest_backlog_us, 0));

		if (end->limit[0]) {
			reasons->count = 0;
			lines_add(reasons, "it cannot run: the %s hit a limit: %s",
				  role_names[role], end->limit);
			return EXPECTED_CANNOT_RUN;
		}
		if (delay_us > DISTURBING_DELAY / US && !result->failed) {
			reasons->count = 0;
			lines_add(reasons, "the %s was too busy: its events waited for %s",
				  role_names[role], units_ns(delay_us * US).text);
			return EXPECTED_DISTURBED;
		}
	}
	return EXPECTED_MISSED;
}

enum expectation expect_check(const struct result *result, const struct scenario_run *run,
			      line_list *reasons)
{
	const bool crowded = needs_port_alone(run) && result->foreign_traffic == ANSWER_YES;
	const bool blind = needs_port_alone(run) && !result->all_ports.known &&
			   !result_is_on(result, TRANSPORT_IWARP);
	const bool arose = !run->arose || all_hold(result, run->arose, false, NULL);

	EACH(error, result->errors)
		*LIST_ADD(*reasons) = *error;
	/* What becomes of the connections can be judged without the counters. */
	if (arose || result->failed)
		all_hold(result, run->expect, crowded || blind, reasons);
	all_hold(result, ".not_started==0 .evidence.server_records_missing==0", false, reasons);
	if (result->leaked != UNSET)
		all_hold(result, ".leaked==0", false, reasons);
	if (reasons->count)
		return result->errors.count ? EXPECTED_MISSED : excuse(result, reasons);
	if (crowded) {
		lines_add(reasons, "the port counted messages that were not this run's");
		return EXPECTED_DISTURBED;
	}
	if (blind) {
		lines_add(reasons, "it cannot run: a port's CM counters cannot be read");
		return EXPECTED_CANNOT_RUN;
	}
	return arose ? EXPECTED_HELD : EXPECTED_NOT_ARISEN;
}
