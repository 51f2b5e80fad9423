// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Whether a failure is the known deviation that a scenario describes, and no other. */
#include "script/run_steps.h"

static bool has_form(const struct talk *talk, const struct cue *form, const struct entry *culprit)
{
	struct mismatch mismatch;
	struct window window;

	if (form->kind == CUE_SILENCE)
		return talk->verdict == TALK_MISSING && !culprit;
	if (!culprit)
		return false;
	if (form->kind == CUE_CALL)
		return culprit->kind == ENTRY_CALL && culprit->verb == form->verb &&
		       form->fails == (notice_status(&culprit->notice) != 0);
	if (culprit->kind != (form->kind == CUE_PACKET ? ENTRY_HEARD : ENTRY_EVENT) ||
	    culprit->connection != form->connection || !culprit->open ||
	    !match_entry(talk, form, culprit, &mismatch))
		return false;
	if (!cue_has_time(form))
		return true;
	window = timing_window(talk, form);
	return culprit->at_ns >= window.earliest_ns &&
	       culprit->at_ns <= window.latest_ns + culprit->lag_ns;
}

static bool is_last_check(const struct talk *talk)
{
	const struct script *script = talk->script;

	for (size_t at = talk->failed_cue + 1; at < script->cues.count; at++) {
		const struct cue *cue = &script->cues.items[at];

		if (cue->kind == CUE_OR)
			at += cue->to_next - 1;
		else if (cue->kind == CUE_PACKET || cue->kind == CUE_EVENT ||
			 cue->kind == CUE_SILENCE || cue->fails ||
			 (cue->kind == CUE_WATCH && cue->event != EVENT_COUNT))
			return false;
	}
	return true;
}

bool talk_deviated(const struct talk *talk)
{
	const struct entry *culprit =
		talk->culprit < talk->entries.count ? &talk->entries.items[talk->culprit] : NULL;

	if (talk->verdict != TALK_WRONG && talk->verdict != TALK_MISTIMED &&
	    talk->verdict != TALK_MISSING)
		return false;
	/* That nothing came is also what a dead path looks like, so only "instead" can excuse it. */
	if (!talk->script->deviations.count)
		return culprit && culprit->open == (culprit->kind != ENTRY_CALL) &&
		       is_last_check(talk);
	EACH(form, talk->script->deviations)
		if (form->line == talk->line && has_form(talk, form, culprit))
			return true;
	return false;
}
