// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* The verdicts of scenarios as a checklist. */
#include "verify/formats.h"

static const char *subject_of(const struct verdicts *verdicts, const struct scenario *scenario)
{
	if (verdicts->exploration)
		return "exploring";
	return scenario->subject[0] ? scenario->subject : "other";
}

static void give_reason(const struct scenario_verdict *verdict, struct checklist_item *item)
{
	const struct scenario_try *try = verdict->decisive;

	if (verdict->state == SCENARIO_DEVIATED)
		item->reason = line_format("%s", verdict_todo(verdict));
	else if (verdict->state != SCENARIO_PASSED && try->reasons.count)
		item->reason = line_format("%s", try->reasons.items->text);
}

static void add_verdict(checklist *checks, const char *subject,
			const struct scenario_verdict *verdict)
{
	static const enum checklist_state states[SCENARIO_STATES] = {
		[SCENARIO_PENDING] = CHECKLIST_SKIPPED,	  [SCENARIO_PASSED] = CHECKLIST_PASSED,
		[SCENARIO_FAILED] = CHECKLIST_FAILED,	  [SCENARIO_SKIPPED] = CHECKLIST_SKIPPED,
		[SCENARIO_DEVIATED] = CHECKLIST_DEVIATED,
	};
	const struct scenario *scenario = verdict->scenario;
	struct checklist_item *item =
		checklist_add(checks, subject, scenario->name, states[verdict->state]);

	item->seconds = verdict->seconds;
	item->purpose = line_format("%s", scenario->purpose);
	if (verdict->tries.count > 1)
		LINE_APPEND(item->purpose, " (%zu tries)", verdict->tries.count);
	give_reason(verdict, item);
	if (verdict->state == SCENARIO_SKIPPED && scenario->purpose[0])
		lines_add(&item->details, "it would check: %s", scenario->purpose);
	if (*verdict_todo(verdict) && verdict->state != SCENARIO_FAILED)
		lines_add(&item->details, "known deviation: %s", verdict_todo(verdict));
	verdict_explain(verdict, &item->details);
	verdict_list_tries(verdict, &item->details);
	verdict_quote_log(verdict, &item->details);
	EACH(try, verdict->tries)
		checklist_add_ladder(item, verdict_caption(verdict, try).text, &try->ladder);
}

void verdicts_list_checks(const struct verdicts *verdicts, checklist *checks)
{
	for (size_t i = 0; i < verdicts->count; i++)
		add_verdict(checks, subject_of(verdicts, verdicts->list[i].scenario),
			    &verdicts->list[i]);
}
