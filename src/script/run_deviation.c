// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Whether a failure is the known deviation that a scenario describes, and no other. */
#include "script/run_steps.h"

static bool has_form(const struct script_run *run, const struct statement *form,
		     const struct script_entry *culprit)
{
	struct mismatch mismatch;
	struct window window;

	if (form->kind == STATEMENT_SILENCE)
		return run->verdict == SCRIPT_MISSING && !culprit;
	if (!culprit)
		return false;
	if (form->kind == STATEMENT_CALL)
		return culprit->kind == ENTRY_CALL && culprit->op == form->op &&
		       form->fails == (agent_reply_status(&culprit->reply) != 0);
	if (culprit->kind != (form->kind == STATEMENT_PACKET ? ENTRY_HEARD : ENTRY_EVENT) ||
	    culprit->connection != form->connection || !culprit->open ||
	    !match_entry(run, form, culprit, &mismatch))
		return false;
	if (!statement_has_time(form))
		return true;
	window = timing_window(run, form);
	return culprit->at_ns >= window.earliest_ns &&
	       culprit->at_ns <= window.latest_ns + culprit->lag_ns;
}

static bool is_last_check(const struct script_run *run)
{
	const struct script *script = run->script;

	for (size_t at = run->failed_statement + 1; at < script->statements.count; at++) {
		const struct statement *statement = &script->statements.items[at];

		if (statement->kind == STATEMENT_OR)
			at += statement->to_next - 1;
		else if (statement->kind == STATEMENT_PACKET ||
			 statement->kind == STATEMENT_EVENT ||
			 statement->kind == STATEMENT_SILENCE || statement->fails ||
			 (statement->kind == STATEMENT_WATCH && statement->event != EVENT_COUNT))
			return false;
	}
	return true;
}

bool script_run_deviated(const struct script_run *run)
{
	const struct script_entry *culprit =
		run->culprit < run->entries.count ? &run->entries.items[run->culprit] : NULL;

	if (run->verdict != SCRIPT_WRONG && run->verdict != SCRIPT_MISTIMED &&
	    run->verdict != SCRIPT_MISSING)
		return false;
	/*
	 * A missing packet is also what a dead path looks like, so only "instead" can excuse one.
	 */
	if (!run->script->deviations.count)
		return culprit && culprit->open == (culprit->kind != ENTRY_CALL) &&
		       is_last_check(run);
	EACH(form, run->script->deviations)
		if (form->line == run->line && has_form(run, form, culprit))
			return true;
	return false;
}
