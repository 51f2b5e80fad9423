// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* The verdict of a qualification, and the lines that its formats share. */
#include <stdlib.h>
#include <string.h>

#include "cmd/qualify/qualification.h"

#define MOST_NAMED 6

size_t qualification_count(const struct qualification *all, enum part_state state)
{
	size_t count = 0;

	EACH(part, all->parts)
		count += part->state == state;
	return count;
}

/* doctor leaves out its steps with messages if the client has no QPs, which is nothing to mend. */
bool part_misses(const struct part *part, const struct checklist_item *item)
{
	const enum engine_kind engine = part->testbed->devices[ROLE_CLIENT].engine;

	return item->state == CHECKLIST_SKIPPED &&
	       !(part->kind == PART_DOCTOR && engine_traits[engine].userspace_cm);
}

size_t part_count_missed(const struct part *part)
{
	size_t count = 0;

	EACH(item, part->checks)
		count += part_misses(part, item);
	return count;
}

static size_t count_unfinished(const struct qualification *all)
{
	return qualification_count(all, PART_INCOMPLETE) +
	       qualification_count(all, PART_NOT_REACHED);
}

enum status qualification_status(const struct qualification *all)
{
	if (qualification_count(all, PART_FAILED))
		return STATUS_FAILED;
	if (count_unfinished(all) || !qualification_count(all, PART_PASSED))
		return STATUS_CANNOT_RUN;
	return STATUS_PASSED;
}

static void name_failed_parts(const struct qualification *all, struct line *line)
{
	const char *separator = " (";

	EACH(part, all->parts) {
		if (part->state != PART_FAILED)
			continue;
		LINE_APPEND(*line, "%s%s", separator, part_names[part->kind]);
		separator = ", ";
	}
	LINE_APPEND(*line, ")");
}

struct line qualification_headline(const struct qualification *all)
{
	static const char *const verdicts[] = { [STATUS_PASSED] = "PASS",
						[STATUS_FAILED] = "FAIL",
						[STATUS_CANNOT_RUN] = "INCOMPLETE" };
	const size_t failed = qualification_count(all, PART_FAILED);
	const size_t skipped = qualification_count(all, PART_SKIPPED);
	struct line line = line_format("%s: %zu of %s passed", verdicts[qualification_status(all)],
				       qualification_count(all, PART_PASSED),
				       text_count(all->parts.count, "part", "parts").text);
	size_t skipped_checks = 0;
	bool has_cautions = false;

	if (failed) {
		LINE_APPEND(line, ", %zu failed", failed);
		name_failed_parts(all, &line);
	}
	if (count_unfinished(all))
		LINE_APPEND(line, ", %zu did not finish", count_unfinished(all));
	if (skipped)
		LINE_APPEND(line, ", %zu could not run here", skipped);
	EACH(part, all->parts) {
		if (part->state != PART_SKIPPED)
			skipped_checks += part_count_missed(part);
		has_cautions |= part->cautions.count > 0;
	}
	if (skipped_checks)
		LINE_APPEND(line, "; %s skipped",
			    text_count(skipped_checks, "check was", "checks were").text);
	if (has_cautions)
		LINE_APPEND(line, "; see the warnings");
	if (all->is_rerun)
		LINE_APPEND(line, "; only what had not passed before was run");
	return line;
}

void qualification_describe(const struct qualification *all, const struct summary_sink *sink)
{
	static const enum role roles[] = { ROLE_SERVER, ROLE_CLIENT };

	for (size_t i = 0; i < COUNT_OF(roles); i++) {
		line_list ends = { 0 };

		EACH(part, all->parts) {
			const struct line end =
				testbed_describe_end(&part->testbed->devices[roles[i]]);

			if (!part->testbed->known || lines_contain(&ends, end.text))
				continue;
			*LIST_ADD(ends) = end;
			sink->line(sink->context, role_names[roles[i]], end.text);
		}
		free(ends.items);
	}
	if (all->began_unix_us)
		sink->line(sink->context, "date", units_date(all->began_unix_us, false).text);
	EACH(command, all->commands)
		sink->line(sink->context, "command", command->text);
	EACH(part, all->parts) {
		if (!part->needs_other_client)
			continue;
		sink->line(sink->context, "next",
			   "Some parts need another client. Run their command there, save both "
			   "results with --json, and join the two files with 'cmstress report'.");
		break;
	}
}

struct words part_label(const struct qualification *all, const struct part *part)
{
	const struct device_facts *client = &part->testbed->devices[ROLE_CLIENT];
	struct words label = words_format("%s", part_titles[part->kind]);

	EACH(other, all->parts) {
		if (other == part || other->kind != part->kind || !client->host[0])
			continue;
		LINE_APPEND(label, ", from %s%s", client->host,
			    engine_traits[client->engine].userspace_cm ? " with the userspace CM" :
									 "");
		break;
	}
	return label;
}

struct line part_outcome(const struct part *part)
{
	const struct check_counts counts = checklist_count(&part->checks, NULL);
	struct line line = { "" };

	if (part->checks.count == 1 && saved_kind_of(part->result) == SAVED_RUN)
		line = part->checks.items->purpose;
	else if (part->state == PART_PASSED && json_object_get(part->result, "exploration") &&
		 part->checks.items->details.count)
		line = *part->checks.items->details.items;
	else if (part->state != PART_SKIPPED)
		line = line_format("%s", check_counts_text(&counts).text);
	if (part->reason.text[0])
		LINE_APPEND(line, "%s%s", line.text[0] ? "; " : "", part->reason.text);
	return line;
}

static void list_skips_of(const struct part *part, const char *reason, line_list *lines)
{
	struct line names = { "" };
	size_t count = 0;

	EACH(item, part->checks) {
		if (item->state != CHECKLIST_SKIPPED || strcmp(item->reason.text, reason) != 0)
			continue;
		if (++count <= MOST_NAMED)
			LINE_APPEND(names, "%s%s", count > 1 ? ", " : "", item->name);
	}
	if (count > MOST_NAMED)
		LINE_APPEND(names, " and %zu more", count - MOST_NAMED);
	lines_add(lines, "skipped %s: %s", names.text, reason);
}

void part_list_skips(const struct part *part, line_list *lines)
{
	line_list reasons = { 0 };

	EACH(item, part->checks) {
		if (!part_misses(part, item) || lines_contain(&reasons, item->reason.text))
			continue;
		*LIST_ADD(reasons) = item->reason;
		list_skips_of(part, item->reason.text, lines);
	}
	free(reasons.items);
}
