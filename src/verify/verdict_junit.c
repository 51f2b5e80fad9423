// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include <stdlib.h>

#include "base/memory.h"
#include "report/markup.h"
#include "verify/formats.h"

/* Both ends, the date and the command. */
#define MOST_PROPERTIES 4
/* That of the whole suite, and that of what was not judged. */
#define MOST_FURTHER_CASES 2

/* What a case points to. */
struct texts {
	line_list reasons, body, output;
};

struct properties {
	struct junit_property list[MOST_PROPERTIES];
	struct line values[MOST_PROPERTIES];
	size_t count;
};

static void add_property(void *context, const char *name, const char *value)
{
	struct properties *properties = context;
	struct line *copy = &properties->values[properties->count];

	text_copy(copy->text, sizeof(copy->text), value);
	properties->list[properties->count++] = (struct junit_property){ name, copy->text };
}

static struct junit_case case_of(const struct scenario_verdict *verdict, struct texts *texts)
{
	const bool passed = verdict->state == SCENARIO_PASSED;
	line_list *account = passed ? &texts->output : &texts->body;
	struct junit_case one = { .name = verdict->scenario->name,
				  .reasons = &texts->reasons,
				  .state = JUNIT_PASSED,
				  .seconds = verdict->seconds,
				  .body = &texts->body };

	verdict_explain(verdict, account);
	verdict_list_tries(verdict, account);
	verdict_quote_log(verdict, account);
	if (texts->output.count)
		one.output = &texts->output;
	if (passed)
		return one;
	verdict_draw(verdict, false, account);
	one.state = verdict->state == SCENARIO_FAILED ? JUNIT_FAILED : JUNIT_SKIPPED;
	if (verdict->state == SCENARIO_DEVIATED)
		one.message = verdict_todo(verdict);
	else
		EACH(reason, verdict->decisive->reasons)
			lines_add(&texts->reasons, "%s", reason->text);
	return one;
}

/* Without this case, a file of skips or of the first few scenarios would read as a pass. */
static bool case_of_suite(const struct verdicts *verdicts, struct texts *texts,
			  struct junit_case *one)
{
	const struct totals totals = verdicts_total(verdicts->list, verdicts->count);

	if (verdicts->stopped)
		lines_add(&texts->reasons, "it was stopped before its end: %s", verdicts->stopped);
	else if (totals_status(&totals) == STATUS_CANNOT_RUN)
		lines_add(&texts->reasons, "every scenario was skipped");
	*one = (struct junit_case){ .name = "verify",
				    .reasons = &texts->reasons,
				    .state = JUNIT_FAILED };
	return texts->reasons.count;
}

/* A CI system shows nothing of the properties of a suite that passed. */
static bool case_of_unread_logs(const struct testbed *testbed, struct texts *texts,
				struct junit_case *one)
{
	const struct words unread = testbed_unread(testbed);

	if (!unread.text[0])
		return false;
	lines_add(&texts->reasons, "%s", unread.text);
	testbed_warn(testbed, &texts->body);
	*one = (struct junit_case){ .name = "not judged",
				    .reasons = &texts->reasons,
				    .state = JUNIT_SKIPPED,
				    .body = &texts->body };
	return true;
}

static void write_cases(FILE *out, const struct verdicts *verdicts, struct junit_case *cases,
			struct texts *texts)
{
	struct properties properties = { .count = 0 };
	size_t count = 0;

	for (; count < verdicts->count; count++)
		cases[count] = case_of(&verdicts->list[count], &texts[count]);
	if (case_of_suite(verdicts, &texts[count], &cases[count]))
		count++;
	if (case_of_unread_logs(verdicts->testbed, &texts[count], &cases[count]))
		count++;
	testbed_describe(verdicts->testbed, &(struct summary_sink){ add_property, &properties });
	junit_write_with(out, "cmstress.verify", properties.list, properties.count, cases, count);
}

void verdicts_write_junit(FILE *out, const struct verdicts *verdicts)
{
	const size_t room = verdicts->count + MOST_FURTHER_CASES;
	struct junit_case *cases = memory_new(room, sizeof(*cases));
	struct texts *texts = memory_new(room, sizeof(*texts));

	if (cases && texts)
		write_cases(out, verdicts, cases, texts);
	for (size_t i = 0; texts && i < room; i++) {
		free(texts[i].reasons.items);
		free(texts[i].body.items);
		free(texts[i].output.items);
	}
	free(texts);
	free(cases);
}
