// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * Joins the parts of several results. What one did not run gives way to another that ran it. A
 * failure never gives way, since a fault that comes only now and then is still a fault.
 */
#include <stdlib.h>
#include <string.h>

#include "cmd/qualify/qualification.h"

static struct line describe_server(const struct part *part)
{
	const struct device_facts *server = &part->testbed->devices[ROLE_SERVER];

	return line_format("%s with Linux %s, %s and firmware %s", server->host, server->kernel,
			   server->name, server->firmware[0] ? server->firmware : "unknown");
}

static int check_one_server(const struct qualification *all, struct error *err)
{
	struct line first = { "" };

	EACH(part, all->parts) {
		if (!part->testbed->known)
			continue;
		if (!first.text[0])
			first = describe_server(part);
		if (strcmp(first.text, describe_server(part).text) != 0)
			return error_set(err, STATUS_USAGE,
					 "these results cannot be joined, since they tested "
					 "different servers: %s; and %s. 'cmstress compare' shows "
					 "how two results differ",
					 first.text, describe_server(part).text);
	}
	return 0;
}

static bool was_run(const struct part *part)
{
	return part->state != PART_SKIPPED && part->state != PART_NOT_REACHED;
}

static bool has_all(const line_list *lines, const line_list *wanted)
{
	EACH(line, *wanted)
		if (!lines_contain(lines, line->text))
			return false;
	return true;
}

/* Whether @other, which is another part, makes @part needless. */
static bool replaces(const struct part *other, const struct part *part)
{
	const bool comes_first = other < part;

	if (other->kind != part->kind)
		return false;
	if (part->result && json_equal(part->result, other->result))
		return comes_first;
	if (was_run(part))
		return comes_first && !part->result && !other->result &&
		       !strcmp(part->reason.text, other->reason.text);
	/* The two clients run different kinds of the user's scenarios, even from one folder. */
	if (part->kind == PART_OWN_SCENARIOS)
		return !part->result && was_run(other) &&
		       has_all(&other->operands, &part->operands);
	if (was_run(other))
		return !other->is_partial || (part->is_partial && !part->result &&
					      has_all(&other->operands, &part->operands));
	if (other->state != part->state)
		return other->state == PART_NOT_REACHED;
	/* A part that tried says more than one that needed another client. */
	if (part->needs_other_client != other->needs_other_client)
		return part->needs_other_client;
	return comes_first;
}

static bool ran_elsewhere(const struct qualification *all, const struct part *part,
			  const struct checklist_item *item)
{
	EACH(other, all->parts) {
		const struct checklist_item *same =
			other == part ? NULL : checklist_find(&other->checks, item);

		if (same && same->state != CHECKLIST_SKIPPED)
			return true;
	}
	return false;
}

static void drop_skips_that_ran(struct qualification *all)
{
	EACH(part, all->parts) {
		size_t kept = 0;

		EACH(item, part->checks) {
			if (part->kind != PART_DOCTOR && item->state == CHECKLIST_SKIPPED &&
			    ran_elsewhere(all, part, item))
				checklist_item_free(item);
			else
				part->checks.items[kept++] = *item;
		}
		part->checks.count = kept;
	}
}

static bool any_ran(const struct qualification *all, const char *operand)
{
	EACH(part, all->parts)
		if (lines_contain(&part->ran, operand))
			return true;
	return false;
}

/* An interrupted part has passed once other parts have run the scenarios that it did not reach. */
static void complete_interrupted(struct qualification *all)
{
	EACH(part, all->parts) {
		bool is_covered = part->state == PART_NOT_REACHED && part->unreached.count;

		EACH(operand, part->unreached)
			is_covered &= any_ran(all, operand->text);
		if (!is_covered)
			continue;
		part->state = PART_PASSED;
		part->reason = line_format("it was interrupted, and another part ran the rest");
	}
}

static bool is_needless(const struct qualification *all, const struct part *part)
{
	if (part->state == PART_SKIPPED && part->result && !part->checks.count)
		return true;
	EACH(other, all->parts)
		if (other != part && replaces(other, part))
			return true;
	return false;
}

int qualification_join(struct qualification *all, struct error *err)
{
	struct qualification kept = { .seed = UNSET }, dropped = { .seed = UNSET };

	if (check_one_server(all, err))
		return -1;
	drop_skips_that_ran(all);
	complete_interrupted(all);
	for (enum part_kind kind = 0; kind < PART_KINDS; kind++)
		EACH(part, all->parts)
			if (part->kind == kind)
				*LIST_ADD((is_needless(all, part) ? &dropped : &kept)->parts) =
					*part;
	EACH(command, all->commands)
		if (!lines_contain(&kept.commands, command->text))
			*LIST_ADD(kept.commands) = *command;
	free(all->parts.items);
	free(all->commands.items);
	all->parts = kept.parts;
	all->commands = kept.commands;
	qualification_free(&dropped);
	return 0;
}
