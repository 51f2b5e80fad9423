// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "verify/verdict.h"

#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "os/system.h"

/* The most ladders kept for each state other than passed. */
#define MOST_LADDERS 5

const char *const scenario_state_names[SCENARIO_STATES] = { "pending", "passed", "failed",
							    "skipped", "deviated" };

static void add_reason(struct scenario_try *try, unsigned int line, const char *format,
		       va_list args)
{
	struct reason *reason = LIST_ADD(try->reasons);

	reason->line = line;
	text_vformat(reason->text, sizeof(reason->text), format, args);
	text_copy(reason->text, sizeof(reason->text), reason->text);
}

void try_fail(struct scenario_try *try, unsigned int line, const char *format, ...)
{
	va_list args;

	try->state = SCENARIO_FAILED;
	va_start(args, format);
	add_reason(try, line, format, args);
	va_end(args);
}

void try_skip(struct scenario_try *try, const char *format, ...)
{
	struct reason *reasons, last;
	va_list args;

	try->state = SCENARIO_SKIPPED;
	va_start(args, format);
	add_reason(try, 0, format, args);
	va_end(args);
	if (try->reasons.count < 2)
		return;
	reasons = try->reasons.items;
	last = reasons[try->reasons.count - 1];
	memmove(reasons + 1, reasons, (try->reasons.count - 1) * sizeof(last));
	reasons[0] = last;
}

void try_excuse_if_disturbed(struct scenario_try *try)
{
	if (try->state == SCENARIO_FAILED && system_is_disturbed())
		try_skip(try,
			 "it failed while the lab disturbed the hosts, which may be the cause");
}

static struct scenario_try *last_try(const struct scenario_verdict *verdict)
{
	return verdict->tries.count ? &verdict->tries.items[verdict->tries.count - 1] : NULL;
}

/* The repeat that the next try belongs to. */
static uint64_t next_repeat(const struct scenario_verdict *verdict)
{
	const struct scenario_try *last = last_try(verdict);

	return last ? last->repeat + !last->retried : 1;
}

struct scenario_try *verdict_add_try(struct scenario_verdict *verdict)
{
	const uint64_t repeat = next_repeat(verdict);
	struct scenario_try *try = LIST_ADD(verdict->tries);

	*try = (struct scenario_try){ .repeat = repeat, .state = SCENARIO_PASSED, .lag_ns = UNSET };
	return try;
}

bool verdict_wants_ladder(const struct scenario_verdict *verdict)
{
	const struct scenario_try *last = last_try(verdict);
	size_t alike = 0;

	EACH(try, verdict->tries)
		alike += try->state == last->state;
	return last && alike <= (last->state == SCENARIO_PASSED ? 1 : MOST_LADDERS);
}

static bool has_reason(const struct scenario_try *try, const char *text)
{
	EACH(reason, try->reasons)
		if (strcmp(reason->text, text) == 0)
			return true;
	return false;
}

void verdict_add_log(struct scenario_verdict *verdict, const struct kernel_log *log)
{
	struct scenario_try *try = last_try(verdict);

	if (log->count && !verdict->log)
		verdict->log = memory_new(1, sizeof(*verdict->log));
	if (verdict->log)
		kernel_log_merge(verdict->log, log);
	for (size_t i = 0; try && i < log->count; i++) {
		const struct kernel_sentence sentence = kernel_report_describe(&log->reports[i]);

		if (log->reports[i].fails && !has_reason(try, sentence.text))
			try_fail(try, 0, "%s", sentence.text);
	}
}

/* Returns whether @a, and not @b, should decide the verdict. @b may be NULL. */
static bool outranks(const struct scenario_try *a, const struct scenario_try *b)
{
	static const int ranks[SCENARIO_STATES] = { [SCENARIO_SKIPPED] = 1,
						    [SCENARIO_PASSED] = 2,
						    [SCENARIO_DEVIATED] = 3,
						    [SCENARIO_FAILED] = 4 };

	return !b || ranks[a->state] > ranks[b->state] ||
	       (a->state == SCENARIO_SKIPPED && b->state == SCENARIO_SKIPPED);
}

void verdict_conclude(struct scenario_verdict *verdict)
{
	const struct scenario_try *of_repeat = NULL;

	if (verdict->decisive)
		return;
	EACH(try, verdict->tries) {
		verdict->seconds += try->seconds;
		if (outranks(try, verdict->decisive))
			verdict->decisive = try;
		if (outranks(try, of_repeat))
			of_repeat = try;
		if (try->retried && try != last_try(verdict))
			continue;
		verdict->repeats++;
		verdict->repeats_in_state[of_repeat->state]++;
		of_repeat = NULL;
	}
	if (verdict->decisive)
		verdict->state = verdict->decisive->state;
}

void verdict_free(struct scenario_verdict *verdict)
{
	EACH(try, verdict->tries) {
		free(try->reasons.items);
		free(try->ladder.items);
	}
	free(verdict->tries.items);
	free(verdict->notes.items);
	free(verdict->log);
}

const char *verdict_todo(const struct scenario_verdict *verdict)
{
	return verdict->has_the_fix ? "" : verdict->scenario->todo;
}

struct totals verdicts_total(const struct scenario_verdict *verdicts, size_t count)
{
	struct totals totals = { 0 };

	for (size_t i = 0; i < count; i++)
		totals.in_state[verdicts[i].state]++;
	return totals;
}

struct words totals_text(const struct totals *totals)
{
	const size_t *in_state = totals->in_state;
	struct words text =
		words_format("%zu passed, %zu failed, %zu skipped", in_state[SCENARIO_PASSED],
			     in_state[SCENARIO_FAILED], in_state[SCENARIO_SKIPPED]);

	if (in_state[SCENARIO_DEVIATED])
		LINE_APPEND(text, ", %zu known to deviate", in_state[SCENARIO_DEVIATED]);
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
