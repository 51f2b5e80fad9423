// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "suite/verdict.h"

#include <stdarg.h>
#include <stdlib.h>

#include "report/ladder.h"

static void add_reason(struct scenario_verdict *verdict, unsigned int line, const char *format,
		       va_list args)
{
	struct reason *reason = LIST_ADD(verdict->reasons);

	reason->line = line;
	vsnprintf(reason->text, sizeof(reason->text), format, args);
	text_copy(reason->text, sizeof(reason->text), reason->text);
}

void verdict_fail(struct scenario_verdict *verdict, unsigned int line, const char *format, ...)
{
	va_list args;

	verdict->state = SCENARIO_FAILED;
	va_start(args, format);
	add_reason(verdict, line, format, args);
	va_end(args);
}

void verdict_skip(struct scenario_verdict *verdict, const char *format, ...)
{
	va_list args;

	verdict->state = SCENARIO_SKIPPED;
	verdict->reasons.count = 0;
	va_start(args, format);
	add_reason(verdict, 0, format, args);
	va_end(args);
}

void verdict_free(struct scenario_verdict *verdict)
{
	free(verdict->reasons.items);
	free(verdict->ladder.items);
}

const char *verdict_todo(const struct scenario_verdict *verdict)
{
	return verdict->has_the_fix ? "" : verdict->scenario->todo;
}

enum scenario_state verdict_state(const struct scenario_verdict *verdict)
{
	if (verdict->state == SCENARIO_FAILED && *verdict_todo(verdict))
		return SCENARIO_DEVIATED;
	return verdict->state;
}

void verdict_explain(const struct scenario_verdict *verdict, line_list *lines)
{
	static const char *const checked[] = {
		[CHECKS_RULE] = "a rule of the protocol", [CHECKS_HABIT] = "a habit of Linux"
	};
	const struct scenario *scenario = verdict->scenario;
	unsigned int shown = 0;

	if (verdict->state != SCENARIO_FAILED)
		return;
	EACH(reason, verdict->reasons) {
		const char *statement = scenario_statement_at(scenario, reason->line);

		if (reason->line && reason->line != shown)
			lines_add(lines, "%s:%u: %s", scenario->path, reason->line,
				  statement ? statement : "");
		shown = reason->line;
		lines_add(lines, "%s%s", reason->line ? "  " : "", reason->text);
	}
	if (scenario->checks != CHECKS_UNSTATED)
		lines_add(lines, "checks: %s", checked[scenario->checks]);
	if (scenario->suspect[0])
		lines_add(lines, "suspect: %s", scenario->suspect);
}

void verdict_draw(const struct scenario_verdict *verdict, line_list *lines)
{
	if (verdict->ladder.count && verdict->caption.text[0])
		lines_add(lines, "%s", verdict->caption.text);
	ladder_lines(&verdict->ladder, lines);
}

struct totals verdicts_total(const struct scenario_verdict *verdicts, size_t count)
{
	struct totals totals = { 0 };

	for (size_t i = 0; i < count; i++)
		totals.in_state[verdict_state(&verdicts[i])]++;
	return totals;
}

struct words totals_text(const struct totals *totals)
{
	const size_t *in_state = totals->in_state;
	struct words text =
		words_format("%zu passed, %zu failed, %zu skipped", in_state[SCENARIO_PASSED],
			     in_state[SCENARIO_FAILED], in_state[SCENARIO_SKIPPED]);

	if (in_state[SCENARIO_DEVIATED])
		text_append(text.text, sizeof(text.text), ", %zu known to deviate",
			    in_state[SCENARIO_DEVIATED]);
	return text;
}

enum status totals_status(const struct totals *totals)
{
	if (totals->in_state[SCENARIO_FAILED])
		return STATUS_FAILED;
	if (totals->in_state[SCENARIO_PASSED] || totals->in_state[SCENARIO_DEVIATED])
		return STATUS_PASSED;
	return STATUS_CANNOT_RUN;
}
