// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Writes and reads cmstress verify --all --json. Its keys are in cmstress(5). */
#include <string.h>

#include "cmd/qualify/qualification.h"
#include "config.h"
#include "result/lines_json.h"
#include "verify/readings.h"

#define MOST_PARTS 1000
/* Each item of a list can take a kilobyte, so a file may have only as many as its size explains. */
#define FREE_ITEMS 50000
#define BYTES_PER_ITEM 40

static json_t *write_part(const struct part *part)
{
	json_t *doc = json_object();

	doc_set(doc, "name", doc_of_text(part_names[part->kind]));
	doc_set(doc, "state", doc_of_text(part_state_names[part->state]));
	doc_set(doc, "reason", doc_of_text(part->reason.text));
	doc_set(doc, "details", lines_write_json(&part->details));
	doc_set(doc, "command", doc_of_text(part->command.text));
	doc_set(doc, "operands", lines_write_json(&part->operands));
	doc_set(doc, "partial", json_boolean(part->is_partial));
	doc_set(doc, "needs_other_client", json_boolean(part->needs_other_client));
	doc_set(doc, "seconds", doc_of_number(part->seconds));
	doc_set(doc, "result", part->result ? json_incref(part->result) : json_null());
	return doc;
}

json_t *qualification_to_json(const struct qualification *all)
{
	static const char *const verdicts[] = { [STATUS_PASSED] = "pass",
						[STATUS_FAILED] = "fail",
						[STATUS_CANNOT_RUN] = "incomplete" };
	json_t *doc = json_object(), *parts = json_array();

	doc_set(doc, "qualification", json_integer(RESULT_FORMAT));
	doc_set(doc, "version", json_string(PACKAGE_VERSION));
	doc_set(doc, "verdict", doc_of_text(verdicts[qualification_status(all)]));
	for (enum part_state state = 0; state <= PART_SKIPPED; state++)
		doc_set(doc, part_state_names[state],
			doc_of_number((double)qualification_count(all, state)));
	doc_set(doc, "rerun", json_boolean(all->is_rerun));
	doc_set(doc, "commands", lines_write_json(&all->commands));
	doc_set(doc, "began_unix_us", doc_of_number((double)all->began_unix_us));
	doc_set(doc, "seed", doc_of_number(real_of(all->seed)));
	EACH(part, all->parts)
		json_array_append_new(parts, write_part(part));
	doc_set(doc, "parts", parts);
	return doc;
}

/* jansson limits how deep a document can be. */
static size_t count_items(json_t *value) // NOLINT(misc-no-recursion)
{
	size_t count = 0, i;
	const char *key;
	json_t *inner;

	json_array_foreach(value, i, inner)
		count += (json_is_object(inner) || json_is_string(inner)) + count_items(inner);
	json_object_foreach(value, key, inner)
		count += count_items(inner);
	return count;
}

static struct part *add_part(struct qualification *all, enum part_kind kind, const json_t *doc,
			     struct error *err)
{
	struct part *part;

	if (all->parts.count == MOST_PARTS) {
		error_set(err, STATUS_USAGE, "a report can have at most %d parts", MOST_PARTS);
		return NULL;
	}
	part = qualification_add(all, kind);
	text_copy(part->command.text, sizeof(part->command.text), text_under(doc, "command"));
	return part;
}

static int read_part(struct qualification *all, const json_t *doc, struct error *err)
{
	const int kind = text_find(part_names, text_under(doc, "name"));
	int state = text_find(part_state_names, text_under(doc, "state"));
	json_t *result = json_object_get(doc, "result");
	struct part *part;

	if (kind < 0 || state < 0)
		return error_set(err, STATUS_USAGE, "its \"%s\" is none that this cmstress knows",
				 kind < 0 ? "name" : "state");
	part = add_part(all, (enum part_kind)kind, doc, err);
	if (!part)
		return -1;
	lines_read_json(&part->details, json_object_get(doc, "details"));
	lines_read_json(&part->operands, json_object_get(doc, "operands"));
	text_copy(part->reason.text, sizeof(part->reason.text), text_under(doc, "reason"));
	part->seconds = json_number_value(json_object_get(doc, "seconds"));
	part->is_partial = json_is_true(json_object_get(doc, "partial"));
	part->needs_other_client = json_is_true(json_object_get(doc, "needs_other_client"));
	part->state = PART_INCOMPLETE;
	if (json_is_object(result) && part_take_result(part, result, err))
		return -1;
	/* Other parts had run the rest of its scenarios, which qualification_join() finds again. */
	if (state == PART_PASSED && part->unreached.count)
		state = PART_NOT_REACHED;
	/* A part can fail for more than its result shows, but it passes only by that result. */
	if (state == PART_PASSED && part->state != PART_PASSED)
		return error_set(err, STATUS_USAGE,
				 "its \"state\" is passed, but its \"result\" did not pass");
	if (part->state != PART_FAILED)
		part->state = (enum part_state)state;
	return 0;
}

static void note_beginning(struct qualification *all, uint64_t unix_us)
{
	if (unix_us && unix_us != UNSET && (!all->began_unix_us || unix_us < all->began_unix_us))
		all->began_unix_us = unix_us;
}

static int read_whole(struct qualification *all, json_t *doc, struct error *err)
{
	const json_t *parts = json_object_get(doc, "parts");
	const bool is_rerun = json_is_true(json_object_get(doc, "rerun"));

	if (saved_check_format(doc, err))
		return -1;
	if (count_items(doc) > FREE_ITEMS + json_dumpb(doc, NULL, 0, JSON_COMPACT) / BYTES_PER_ITEM)
		return error_set(err, STATUS_USAGE,
				 "it has far more list items than a result of its size can");
	lines_read_json(&all->commands, json_object_get(doc, "commands"));
	if (!json_array_size(parts))
		return error_set(err, STATUS_USAGE, "it has no \"parts\"");
	all->is_rerun = is_rerun && (all->is_rerun || !all->parts.count);
	all->seed = or_default(all->seed, doc_whole(json_object_get(doc, "seed")));
	note_beginning(all, doc_whole(json_object_get(doc, "began_unix_us")));
	for (size_t i = 0; i < json_array_size(parts); i++)
		if (read_part(all, json_array_get(parts, i), err))
			return error_prefix(err, words_format("part %zu", i + 1).text);
	return 0;
}

static enum part_kind kind_of_verify(const json_t *doc)
{
	const json_t *exploration = json_object_get(doc, "exploration");
	const json_t *first = json_array_get(json_object_get(doc, "scenarios"), 0);

	if (exploration)
		return strcmp(text_under(exploration, "kind"), "packets") ? PART_EXPLORE_CALLS :
									    PART_EXPLORE_PACKETS;
	return strcmp(text_under(first, "kind"), "packet") ? PART_SCENARIOS : PART_PACKETS;
}

/* Whether a command that was run alone did all that its part of verify --all does. */
static bool covers_its_part(const struct part *part, enum saved_kind saved)
{
	if (saved == SAVED_DOCTOR)
		return json_array_size(json_object_get(part->result, "paths")) &&
		       part->testbed->known;
	if (saved == SAVED_TIMERS)
		return part->checks.count >= (size_t)(CM_MAX_EXPONENT + 1) * TIMER_COUNT;
	/* Only a verify that was given no operands has "others". */
	return json_object_get(part->result, "others") ||
	       json_object_get(part->result, "exploration");
}

int qualification_read(struct qualification *all, json_t *doc, struct error *err)
{
	static const enum part_kind kinds[] = {
		[SAVED_RUN] = PART_RUN, [SAVED_DOCTOR] = PART_DOCTOR, [SAVED_TIMERS] = PART_TIMERS
	};
	const enum saved_kind saved = saved_kind_of(doc);
	struct part *part;

	if (saved == SAVED_QUALIFICATION)
		return read_whole(all, doc, err);
	part = add_part(all, saved == SAVED_VERIFY ? kind_of_verify(doc) : kinds[saved], doc, err);
	if (!part || part_take_result(part, doc, err))
		return -1;
	part->is_partial = !covers_its_part(part, saved);
	if (part->state == PART_INCOMPLETE && !strcmp(part->reason.text, "interrupted"))
		part->state = PART_NOT_REACHED;
	all->is_rerun = false;
	note_beginning(all, part->testbed->began_unix_us);
	return 0;
}
