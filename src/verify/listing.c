// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* cmstress verify --list and --show */
#include <string.h>

#include "verify/formats.h"
#include "verify/plan_scenario.h"

static void put_gates(FILE *out, const char *label, const gate_lines *lines)
{
	if (!lines->count)
		return;
	fprintf(out, "    %-7s", label);
	EACH(source_line, *lines)
		fprintf(out, " %s", statement_rest(source_line));
	fputc('\n', out);
}

static void put_details(FILE *out, const struct scenario *scenario)
{
	if (scenario->kind != SCENARIO_PLAN) {
		EACH(source_line, scenario->source_lines)
			fprintf(out, "    %s\n", source_line->text);
		return;
	}
	EACH(run, scenario->plan->runs) {
		fprintf(out, "    plan:   %s\n", run->options);
		put_gates(out, "expect:", &run->expects);
		put_gates(out, "needs:", &run->needs);
		put_gates(out, "instead:", &run->insteads);
	}
}

void listing_write(FILE *out, const scenario_list *scenarios, bool verbose)
{
	for (size_t i = 0; i < scenarios->count; i++) {
		const struct scenario *scenario = scenarios->items[i];

		fprintf(out, "%-25s %s\n", scenario->name, scenario->purpose);
		if (verbose)
			put_details(out, scenario);
	}
}

void listing_show(FILE *out, const struct scenario *scenario)
{
	for (const char *at = scenario->text; *at;) {
		const size_t length = strcspn(at, "\t\r\n");
		char part[SCENARIO_LINE_BYTES + sizeof("\xef\xbb\xbf")];

		snprintf(part, sizeof(part), "%.*s", (int)length, at);
		text_copy(part, sizeof(part), part);
		fputs(part, out);
		at += length;
		if (!*at)
			break;
		/* After a CR alone, the next line would hide this one. */
		fputc(*at == '\r' && at[1] != '\n' ? '\n' : *at, out);
		at++;
	}
}
