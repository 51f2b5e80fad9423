// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "cmd/qualify/plan.h"

#include <stdlib.h>

#include "base/memory.h"

static bool has_unpassed(const struct part *part)
{
	return part->state != PART_PASSED || part_count_missed(part);
}

bool qualification_has_unpassed(const struct qualification *all)
{
	EACH(part, all->parts)
		if (has_unpassed(part))
			return true;
	return false;
}

/* Whether the part went wrong in a way that none of its scenarios shows, as in the run after it. */
static bool went_wrong_as_a_whole(const struct part *part)
{
	if (part->state == PART_FAILED)
		return !checklist_count(&part->checks, NULL).in_state[CHECKLIST_FAILED];
	return part->state == PART_INCOMPLETE && !part->unreached.count;
}

/* Adds the scenarios of @part that did not pass. Returns false if the whole part must run again. */
static bool add_unpassed(const struct part *part, operand_list *scenarios)
{
	struct saved_verdicts *saved;
	struct error ignored;
	bool is_named;

	if (saved_kind_of(part->result) != SAVED_VERIFY || went_wrong_as_a_whole(part))
		return false;
	saved = memory_new(1, sizeof(*saved));
	is_named = !saved_verdicts_read(saved, part->result, &ignored) &&
		   saved_verdicts_unpassed(saved, scenarios);
	saved_verdicts_free(saved);
	free(saved);
	return is_named && scenarios->count;
}

/* Returns whether the part is to run again. */
static bool plan_rerun(const struct qualification *earlier, struct planned_part *planned)
{
	bool is_wanted = false, is_whole = false, lab_failed = false;

	/* Any part may have caused what the lab found. */
	EACH(part, earlier->parts)
		lab_failed |= part->kind == PART_LAB;
	EACH(part, earlier->parts) {
		if (part->kind != planned->kind || (!lab_failed && !has_unpassed(part)))
			continue;
		is_wanted = true;
		if (part->state == PART_FAILED || part->state == PART_INCOMPLETE)
			planned->went_wrong = part;
		if (!lab_failed && add_unpassed(part, &planned->scenarios))
			continue;
		is_whole |= !part->operands.count && part->kind != PART_OWN_SCENARIOS;
		EACH(operand, part->operands)
			operands_add(&planned->scenarios, operand->text);
	}
	if (is_whole)
		operands_free(&planned->scenarios);
	return is_wanted;
}

part_plan part_plan_make(const struct command_request *command, const struct qualification *earlier)
{
	part_plan plan = { 0 };

	for (enum part_kind kind = 0; kind <= PART_RUN; kind++) {
		struct planned_part planned = { .kind = kind };
		bool is_wanted = kind != PART_RUN;

		if (earlier) {
			is_wanted = plan_rerun(earlier, &planned);
		} else if (kind == PART_OWN_SCENARIOS) {
			is_wanted = command->operand_count > 0;
			for (size_t i = 0; i < command->operand_count; i++)
				operands_add(&planned.scenarios, command->operands[i]);
		}
		if (is_wanted)
			*LIST_ADD(plan) = planned;
	}
	return plan;
}

void part_plan_free(part_plan *plan)
{
	EACH(planned, *plan)
		operands_free(&planned->scenarios);
	free(plan->items);
}
