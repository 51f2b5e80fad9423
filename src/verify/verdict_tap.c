// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause

#include "os/system.h"
#include "verify/formats.h"

/* A '#' in a file's name would start a directive. */
void tap_write_name(FILE *out, const char *name)
{
	for (; *name; name++) {
		if (*name == '#' || *name == '\\')
			fputc('\\', out);
		fputc(*name, out);
	}
}

void tap_write_fact(void *out, const char *label, const char *text)
{
	struct line line;

	text_copy(line.text, sizeof(line.text), text);
	fprintf(out, "# %s: %s\n", label, line.text);
}

void disturbance_write_tap(FILE *out)
{
	if (system_is_disturbed())
		fputs("# disturbed: CMSTRESS_DISTURBED is 1, so a failure that a disturbance could "
		      "cause is not judged\n",
		      out);
	fflush(out);
}

void testbed_write_tap(FILE *out, const struct testbed *testbed)
{
	testbed_describe(testbed, &(struct summary_sink){ tap_write_fact, out });
}

void verdict_write_tap(FILE *out, const struct scenario_verdict *verdict, size_t number,
		       bool verbose)
{
	const bool failed = verdict->state == SCENARIO_FAILED;
	const bool deviated = verdict->state == SCENARIO_DEVIATED;
	const struct scenario_try *try = verdict->decisive;
	line_list comments = { 0 };

	fprintf(out, "%sok %zu - ", failed || deviated ? "not " : "", number);
	tap_write_name(out, verdict->scenario->name);
	if (verdict->state == SCENARIO_SKIPPED)
		fprintf(out, " # SKIP %s", try->reasons.count ? try->reasons.items->text : "");
	else if (*verdict_todo(verdict) && !failed)
		fprintf(out, " # TODO %s", verdict_todo(verdict));
	fputc('\n', out);
	verdict_explain(verdict, &comments);
	verdict_list_tries(verdict, &comments);
	verdict_quote_log(verdict, &comments);
	if (failed || deviated || verbose)
		verdict_draw(verdict, verbose, &comments);
	if (verbose)
		lines_add(&comments, "took %s", units_time(verdict->seconds).text);
	lines_flush(out, "#   ", &comments);
}

void verdicts_end_tap(FILE *out, const struct verdicts *verdicts)
{
	const struct totals totals = verdicts_total(verdicts->list, verdicts->count);
	line_list warnings = { 0 };

	if (verdicts->stopped)
		fprintf(out, "Bail out! %s\n", verdicts->stopped);
	testbed_warn(verdicts->testbed, &warnings);
	if (verdicts->others)
		lines_add(&warnings, "not run: %s", verdicts->others);
	lines_flush(out, "# ", &warnings);
	fprintf(out, "# %s\n", totals_text(&totals).text);
	fflush(out);
}
