// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* cmstress verify --junit. */
#include "report/markup.h"
#include "verify/formats.h"

static void add_scenario(struct junit_suite *suite, const struct scenario_verdict *verdict)
{
	const bool passed = verdict->state == SCENARIO_PASSED;
	struct junit_case *one = junit_add_case(suite, verdict->scenario->name, JUNIT_PASSED);
	line_list *details = passed ? &one->output : &one->body;

	one->seconds = verdict->seconds;
	verdict_explain(verdict, details);
	verdict_list_tries(verdict, details);
	verdict_quote_log(verdict, details);
	if (passed)
		return;
	verdict_draw(verdict, false, details);
	one->state = verdict->state == SCENARIO_FAILED ? JUNIT_FAILED : JUNIT_SKIPPED;
	if (verdict->state == SCENARIO_DEVIATED)
		lines_add(&one->reasons, "%s", verdict_todo(verdict));
	else
		EACH(reason, verdict->decisive->reasons)
			lines_add(&one->reasons, "%s", reason->text);
}

void verdicts_write_junit(FILE *out, const struct verdicts *verdicts)
{
	const struct totals totals = verdicts_total(verdicts->list, verdicts->count);
	const struct words unread = testbed_unread(verdicts->testbed);
	struct junit_suite suite = { .name = "cmstress.verify" };
	struct junit_case *one;

	testbed_describe(verdicts->testbed, &(struct summary_sink){ junit_add_property, &suite });
	if (verdicts->others)
		junit_add_property(&suite, "not run", verdicts->others);
	for (size_t i = 0; i < verdicts->count; i++)
		add_scenario(&suite, &verdicts->list[i]);
	/* Without this case, a file of skips or of the first few scenarios would read as a pass. */
	if (verdicts->stopped || totals_status(&totals) == STATUS_CANNOT_RUN) {
		one = junit_add_case(&suite, "verify", JUNIT_FAILED);
		if (verdicts->stopped)
			lines_add(&one->reasons, "it was stopped before its end: %s",
				  verdicts->stopped);
		else
			lines_add(&one->reasons, "every scenario was skipped");
	}
	/* CI systems hide the properties of a suite that passed, so this too needs a case. */
	if (unread.text[0]) {
		one = junit_add_case(&suite, "not judged", JUNIT_SKIPPED);
		lines_add(&one->reasons, "%s", unread.text);
		testbed_warn(verdicts->testbed, &one->body);
	}
	junit_write(out, &suite);
}
