// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* A verdict as the lines of text that TAP, JUnit and the page share. */
#include <inttypes.h>

#include "report/kernel_quote.h"
#include "report/ladder.h"
#include "verify/verdict.h"

static size_t number_of(const struct scenario_verdict *verdict, const struct scenario_try *try)
{
	return (size_t)(try - verdict->tries.items) + 1;
}

/* Leaves out a skip's first reason, which is printed beside its state. */
static void add_reasons(const struct scenario *scenario, const struct scenario_try *try,
			line_list *lines)
{
	unsigned int shown = 0;

	for (size_t i = try->state == SCENARIO_SKIPPED; i < try->reasons.count; i++) {
		const struct reason *reason = &try->reasons.items[i];
		const char *source_line = scenario_statement_at(scenario, reason->line);

		if (reason->line && reason->line != shown)
			lines_add(lines, "%s:%u: %s", scenario->path, reason->line,
				  source_line ? source_line : "");
		shown = reason->line;
		lines_add(lines, "%s%s", reason->line ? "  " : "", reason->text);
	}
}

void verdict_explain(const struct scenario_verdict *verdict, line_list *lines)
{
	static const char *const checked[] = {
		[CHECKS_RULE] = "a rule of the protocol",
		[CHECKS_HABIT] = "what Linux does, which the protocol does not require"
	};
	const struct scenario *scenario = verdict->scenario;
	const struct scenario_try *try = verdict->decisive;

	add_reasons(scenario, try, lines);
	EACH(note, verdict->notes)
		*LIST_ADD(*lines) = *note;
	if (verdict->state != SCENARIO_FAILED && verdict->state != SCENARIO_DEVIATED)
		return;
	if (verdict->state == SCENARIO_FAILED && *verdict_todo(verdict)) {
		lines_add(lines, "this is not the known deviation, which is: %s",
			  verdict_todo(verdict));
		if (!scenario->has_instead)
			lines_add(lines, "with no 'instead' line, a todo excuses only a wrong "
					 "answer to the last check");
	}
	/* A report in the kernel's log is no reason to suspect what the scenario checks. */
	if (!try->reasons.count || !try->reasons.items->line)
		return;
	if (scenario->checks != CHECKS_UNSTATED)
		lines_add(lines, "checks: %s", checked[scenario->checks]);
	if (scenario->suspect[0])
		lines_add(lines, "suspect: %s", scenario->suspect);
}

static void count_repeats(const struct scenario_verdict *verdict, line_list *lines)
{
	const uint64_t *in_state = verdict->repeats_in_state;
	struct line line = line_format("%" PRIu64 " of %" PRIu64 " repeats failed",
				       in_state[SCENARIO_FAILED], verdict->repeats);

	if (in_state[SCENARIO_DEVIATED])
		LINE_APPEND(line, ", %" PRIu64 " deviated", in_state[SCENARIO_DEVIATED]);
	if (in_state[SCENARIO_SKIPPED])
		LINE_APPEND(line, ", %" PRIu64 " skipped", in_state[SCENARIO_SKIPPED]);
	*LIST_ADD(*lines) = line;
}

static void list_try(const struct scenario_verdict *verdict, const struct scenario_try *try,
		     line_list *lines)
{
	const bool inconclusive = try->retried && try->state == SCENARIO_SKIPPED;
	struct line line =
		line_format("try %zu %s", number_of(verdict, try),
			    inconclusive ? "was inconclusive" : scenario_state_names[try->state]);

	EACH(reason, try->reasons)
		LINE_APPEND(line, "%s %s%s", reason == try->reasons.items ? ":" : ";",
			    reason->line ? words_format("line %u: ", reason->line).text : "",
			    reason->text);
	lines_add(lines, "%s", line.text);
}

void verdict_list_tries(const struct scenario_verdict *verdict, line_list *lines)
{
	const struct scenario_try *tries = verdict->tries.items;
	const size_t count = verdict->tries.count;

	if (verdict->repeats > 1)
		count_repeats(verdict, lines);
	for (size_t first = 0, end; count > 1 && first < count; first = end) {
		end = first + 1;
		while (end < count && tries[first].state == SCENARIO_PASSED &&
		       tries[end].state == SCENARIO_PASSED)
			end++;
		if (end > first + 1)
			lines_add(lines, "tries %zu to %zu passed", first + 1, end);
		else
			list_try(verdict, &tries[first], lines);
	}
}

void verdict_quote_log(const struct scenario_verdict *verdict, line_list *lines)
{
	const struct kernel_log *log = verdict->log;

	for (size_t i = 0; log && i < log->count; i++)
		if (!log->reports[i].fails)
			lines_add(lines, "warning: %s",
				  kernel_report_describe(&log->reports[i]).text);
	if (log && kernel_log_fails(log))
		kernel_quote_lines(log, lines);
}

struct line verdict_caption(const struct scenario_verdict *verdict, const struct scenario_try *try)
{
	struct line caption = { "" };

	if (verdict->tries.count > 1)
		LINE_APPEND(caption, "try %zu%s", number_of(verdict, try),
			    try->caption.text[0] ? ", " : ":");
	LINE_APPEND(caption, "%s", try->caption.text);
	return caption;
}

void verdict_draw(const struct scenario_verdict *verdict, bool all, line_list *lines)
{
	EACH(try, verdict->tries) {
		const struct line caption = verdict_caption(verdict, try);

		if (!try->ladder.count || (!all && try != verdict->decisive))
			continue;
		if (caption.text[0])
			lines_add(lines, "%s", caption.text);
		ladder_lines(&try->ladder, lines);
	}
}
