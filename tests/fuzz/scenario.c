// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* A scenario file. A refusal must name a line, and what is accepted must be fit to print. */
#include "fuzz.h"
#include "verify/formats.h"

void fuzz(char *text, size_t length)
{
	static FILE *nowhere;
	scenario_list scenarios = { 0 };
	struct error err;

	nowhere = nowhere ? nowhere : fopen("/dev/null", "we");
	if (!scenarios_add(&scenarios, "a/b.cms", text, length, &err)) {
		struct scenario_verdict verdict = { .scenario = scenarios.items[0] };
		static const struct testbed testbed = { .command = "" };
		const struct verdicts verdicts = { .list = &verdict,
						   .count = 1,
						   .testbed = &testbed };
		struct scenario_try *try = verdict_add_try(&verdict);

		listing_write(nowhere, &scenarios, true);
		EACH(statement, verdict.scenario->source_lines) {
			try_fail(try, statement->line, "%s", statement->text);
			ladder_add_packet(&try->ladder, 0, statement->line % ROLE_COUNT,
					  statement->text);
		}
		verdict_conclude(&verdict);
		listing_show(nowhere, verdict.scenario);
		verdict_write_tap(nowhere, &verdict, 1, true);
		verdicts_write_junit(nowhere, &verdicts);
		verdicts_write_json(nowhere, &verdicts);
		verdicts_write_html(nowhere, &verdicts);
		verdict_free(&verdict);
	} else if (strncmp(err.text, "a/b.cms:", 8) != 0 || err.status != STATUS_USAGE) {
		abort();
	}
	scenarios_free(&scenarios);
}
