// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "suite/expect.h"

#include <string.h>

#include "result/gate.h"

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

bool expect_holds(const struct result *result, const char *expectation)
{
	struct words observed;

	return evaluate(result, expectation, &observed);
}

static bool cannot_tell(const struct result *result, const char *expectation)
{
	const bool iwarp = result_is_on(result, TRANSPORT_IWARP);

	if (strncmp(expectation, ".all_ports.", strlen(".all_ports.")) == 0)
		return iwarp || result->foreign_traffic == ANSWER_YES;
	return iwarp && strncmp(expectation, "retries.", strlen("retries.")) == 0;
}

size_t expect_check(const struct result *result, const char *expectations, line_list *misses)
{
	char all[1024] = "", *rest = all, *one;
	size_t passed_over = 0;
	struct words observed;

	text_append(all, sizeof(all), "%s .not_started==0 .evidence.server_records_missing==0%s",
		    expectations, result->leaked == UNSET ? "" : " .leaked==0");
	while ((one = strsep(&rest, " "))) {
		if (cannot_tell(result, one))
			passed_over++;
		else if (!evaluate(result, one, &observed))
			lines_add(misses, "expected %s, observed %s", one + (*one == '.'),
				  observed.text);
	}
	EACH(error, result->errors)
		*LIST_ADD(*misses) = *error;
	return passed_over;
}
