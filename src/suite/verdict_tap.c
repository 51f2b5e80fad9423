// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include <stdlib.h>

#include "suite/formats.h"

/* A '#' in a file's name would start a directive. */
static void put_name(FILE *out, const char *name)
{
	for (; *name; name++) {
		if (*name == '#' || *name == '\\')
			fputc('\\', out);
		fputc(*name, out);
	}
}

void verdict_write_tap(FILE *out, const struct scenario_verdict *verdict, size_t number,
		       bool verbose)
{
	const bool failed = verdict->state == SCENARIO_FAILED;
	line_list comments = { 0 };

	fprintf(out, "%sok %zu - ", failed ? "not " : "", number);
	put_name(out, verdict->scenario->name);
	if (verdict->state == SCENARIO_SKIPPED)
		fprintf(out, " # SKIP %s",
			verdict->reasons.count ? verdict->reasons.items->text : "");
	else if (*verdict_todo(verdict))
		fprintf(out, " # TODO %s", verdict_todo(verdict));
	fputc('\n', out);
	verdict_explain(verdict, &comments);
	if (failed || verbose)
		verdict_draw(verdict, &comments);
	if (verbose)
		lines_add(&comments, "took %s", units_time(verdict->seconds).text);
	EACH(comment, comments)
		fprintf(out, "#   %s\n", comment->text);
	free(comments.items);
}
