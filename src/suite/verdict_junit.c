// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include <stdlib.h>

#include "report/markup.h"
#include "suite/formats.h"

/* What a case points to. */
struct texts {
	line_list reasons, body;
};

static struct junit_case case_of(const struct scenario_verdict *verdict, struct texts *texts)
{
	const enum scenario_state state = verdict_state(verdict);
	struct junit_case one = { .name = verdict->scenario->name,
				  .reasons = &texts->reasons,
				  .state = JUNIT_PASSED,
				  .seconds = verdict->seconds,
				  .body = &texts->body };

	if (state == SCENARIO_PASSED)
		return one;
	one.state = state == SCENARIO_FAILED ? JUNIT_FAILED : JUNIT_SKIPPED;
	if (state == SCENARIO_DEVIATED)
		one.message = verdict_todo(verdict);
	else
		EACH(reason, verdict->reasons)
			lines_add(&texts->reasons, "%s", reason->text);
	verdict_explain(verdict, &texts->body);
	verdict_draw(verdict, &texts->body);
	return one;
}

void verdicts_write_junit(FILE *out, const struct verdicts *verdicts)
{
	struct junit_case *cases = memory_watch(calloc(verdicts->count + 1, sizeof(*cases)));
	struct texts *texts = memory_watch(calloc(verdicts->count + 1, sizeof(*texts)));
	const size_t count = cases && texts ? verdicts->count : 0;

	for (size_t i = 0; i < count; i++)
		cases[i] = case_of(&verdicts->list[i], &texts[i]);
	if (cases)
		cases[count] =
			(struct junit_case){ .name = "verify",
					     .message = "it was stopped before the last scenario",
					     .state = JUNIT_FAILED };
	junit_write(out, "cmstress.verify", cases, count + (cases && !verdicts->complete));
	for (size_t i = 0; i < count; i++) {
		free(texts[i].reasons.items);
		free(texts[i].body.items);
	}
	free(texts);
	free(cases);
}
