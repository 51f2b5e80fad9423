// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "verify/saved.h"

#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "result/lines_json.h"

/* A short item in the file takes a whole struct, so a file must not ask for any amount of memory. */
#define FREE_BYTES (64 << 20)
#define GROWTH 24

#define COPY(to, doc, key) text_copy(to, sizeof(to), text_under(doc, key))

/* For each item of @value if it is a list, or else for one. */
static int take_room(struct saved_verdicts *saved, const json_t *value, size_t item_size,
		     struct error *err)
{
	const size_t bytes = json_is_array(value) ? json_array_size(value) * item_size : item_size;

	if (bytes > saved->room)
		return error_set(err, STATUS_USAGE,
				 "it has far more list items than a result of its size can");
	saved->room -= bytes;
	return 0;
}

static int read_state(const json_t *doc, enum scenario_state *state, struct error *err)
{
	for (*state = SCENARIO_PASSED; *state < SCENARIO_STATES; (*state)++)
		if (!strcmp(text_under(doc, "state"), scenario_state_names[*state]))
			return 0;
	return error_set(err, STATUS_USAGE,
			 "its \"state\" is not passed, failed, skipped or deviated");
}

static void read_reason(const json_t *doc, struct scenario *scenario, struct reason *reason)
{
	const uint64_t line = or_default(doc_whole(json_object_get(doc, "line")), 0);

	reason->line = (unsigned int)min_u64(line, UINT32_MAX);
	COPY(reason->text, doc, "text");
	/* lines_add() makes the statement printable, wherever it is shown. */
	if (reason->line && !scenario_statement_at(scenario, reason->line))
		*LIST_ADD(scenario->source_lines) =
			(struct scenario_line){ reason->line, text_under(doc, "statement") };
}

static int read_try(struct saved_verdicts *saved, const json_t *doc, struct scenario *scenario,
		    struct scenario_try *try, struct error *err)
{
	const json_t *reasons = json_object_get(doc, "reasons");
	const json_t *timeline = json_object_get(doc, "timeline");
	const uint64_t lag_us = doc_whole(json_object_get(doc, "lag_us"));

	if (read_state(doc, &try->state, err) ||
	    take_room(saved, reasons, sizeof(struct reason), err) ||
	    take_room(saved, timeline, sizeof(struct ladder_step), err))
		return -1;
	try->retried = json_is_true(json_object_get(doc, "retried"));
	try->seconds = json_number_value(json_object_get(doc, "seconds"));
	try->lag_ns = lag_us == UNSET ? UNSET : lag_us * US;
	COPY(try->caption.text, doc, "caption");
	for (size_t i = 0; i < json_array_size(reasons); i++)
		read_reason(json_array_get(reasons, i), scenario, LIST_ADD(try->reasons));
	for (size_t i = 0; i < json_array_size(timeline); i++)
		if (fields_read(ladder_step_fields, LIST_ADD(try->ladder),
				json_array_get(timeline, i), err))
			return -1;
	return 0;
}

/* Release 1.1 kept one try, in the scenario's own object. */
static int read_tries(struct saved_verdicts *saved, const json_t *doc, struct scenario *scenario,
		      struct scenario_verdict *verdict, struct error *err)
{
	const json_t *tries = json_object_get(doc, "tries");

	if (!json_array_size(tries))
		return read_try(saved, doc, scenario, verdict_add_try(verdict), err);
	if (take_room(saved, tries, sizeof(struct scenario_try), err))
		return -1;
	for (size_t i = 0; i < json_array_size(tries); i++)
		if (read_try(saved, json_array_get(tries, i), scenario, verdict_add_try(verdict),
			     err))
			return -1;
	return 0;
}

static int read_lines(struct saved_verdicts *saved, const json_t *list, line_list *lines,
		      struct error *err)
{
	if (take_room(saved, list, sizeof(struct line), err))
		return -1;
	lines_read_json(lines, list);
	return 0;
}

static void read_scenario(const json_t *doc, struct scenario *scenario)
{
	const int kind = text_find(scenario_kind_names, text_under(doc, "kind"));
	const int checks = text_find(scenario_checks_names, text_under(doc, "checks"));
	const json_t *built_in = json_object_get(doc, "built_in");
	const char *path = text_under(doc, "path");

	scenario->path = memory_new(strlen(path) + 1, 1);
	text_copy(scenario->path, strlen(path) + 1, path);
	COPY(scenario->name, doc, "name");
	COPY(scenario->subject, doc, "subject");
	COPY(scenario->purpose, doc, "purpose");
	COPY(scenario->suspect, doc, "suspect");
	COPY(scenario->todo, doc, "todo");
	scenario->kind = kind < 0 ? SCENARIO_PLAN : (enum scenario_kind)kind;
	scenario->checks = checks < 0 ? CHECKS_UNSTATED : (enum scenario_checks)checks;
	scenario->has_instead = !json_is_false(json_object_get(doc, "has_instead"));
	scenario->built_in = built_in ? json_is_true(built_in) : scenarios_have_path(path);
}

static int read_verdict(struct saved_verdicts *saved, const json_t *doc, struct error *err)
{
	struct scenario *scenario = memory_new(1, sizeof(*scenario));
	struct scenario_verdict *verdict = LIST_ADD(saved->list);
	const json_t *log = json_object_get(doc, "kernel_log");
	enum scenario_state state;

	*(struct scenario **)list_add(&saved->scenarios.list, sizeof(void *)) = scenario;
	verdict->scenario = scenario;
	read_scenario(doc, scenario);
	if (!scenario->name[0])
		return error_set(err, STATUS_USAGE, "it has no \"name\"");
	if (read_state(doc, &state, err) || read_tries(saved, doc, scenario, verdict, err) ||
	    read_lines(saved, json_object_get(doc, "notes"), &verdict->notes, err))
		return -1;
	if (json_is_object(log)) {
		verdict->log = memory_new(1, sizeof(*verdict->log));
		if (take_room(saved, log, sizeof(*verdict->log), err) ||
		    fields_read(kernel_log_fields, verdict->log, log, err))
			return -1;
	}
	verdict_conclude(verdict);
	if (verdict->state != state)
		return error_set(err, STATUS_USAGE, "its \"state\" is %s, but its tries say %s",
				 scenario_state_names[state], scenario_state_names[verdict->state]);
	return 0;
}

int saved_verdicts_read(struct saved_verdicts *saved, const json_t *doc, struct error *err)
{
	const json_t *scenarios = json_object_get(doc, "scenarios");

	if (!json_is_array(scenarios) || !json_is_boolean(json_object_get(doc, "complete")))
		return error_set(
			err, STATUS_USAGE,
			"a result of verify needs the list \"scenarios\", and \"complete\"");
	saved->room = FREE_BYTES + GROWTH * json_dumpb(doc, NULL, 0, JSON_COMPACT);
	if (testbed_read_json(&saved->testbed, doc, err) ||
	    take_room(saved, scenarios, sizeof(struct scenario), err) ||
	    read_lines(saved, json_object_get(doc, "not_reached"), &saved->not_reached, err))
		return -1;
	for (size_t i = 0; i < json_array_size(scenarios); i++)
		if (read_verdict(saved, json_array_get(scenarios, i), err))
			return error_prefix(err, words_format("scenario %zu", i + 1).text);
	COPY(saved->stopped.text, doc, "stopped");
	COPY(saved->others.text, doc, "others");
	saved->verdicts = (struct verdicts){
		.list = saved->list.items,
		.count = saved->list.count,
		.testbed = &saved->testbed,
		.others = saved->others.text[0] ? saved->others.text : NULL,
		.exploration = json_object_get(doc, "exploration"),
	};
	if (json_is_false(json_object_get(doc, "complete")))
		saved->verdicts.stopped =
			saved->stopped.text[0] ? saved->stopped.text : "it did not get to its end";
	return 0;
}

void saved_verdicts_free(struct saved_verdicts *saved)
{
	EACH(verdict, saved->list)
		verdict_free(verdict);
	free(saved->list.items);
	free(saved->not_reached.items);
	scenarios_free(&saved->scenarios);
}

void operands_add(operand_list *operands, const char *operand)
{
	*(char **)list_add(&operands->list, sizeof(char *)) = memory_check(strdup(operand));
}

bool saved_verdicts_unpassed(const struct saved_verdicts *saved, operand_list *operands)
{
	const struct verdicts *verdicts = &saved->verdicts;

	if (verdicts->exploration || (verdicts->stopped && !saved->not_reached.count))
		return false;
	EACH(verdict, saved->list) {
		if (verdict->state != SCENARIO_FAILED && verdict->state != SCENARIO_SKIPPED)
			continue;
		/* cmstress-lab adds a failure of its own, which is no file. */
		if (!verdict->scenario->path[0])
			return false;
		operands_add(operands, scenario_operand(verdict->scenario).text);
	}
	EACH(operand, saved->not_reached)
		operands_add(operands, operand->text);
	return true;
}

void operands_free(operand_list *operands)
{
	for (size_t i = 0; i < operands->count; i++)
		free(operands->items[i]);
	free(operands->items);
	*operands = (operand_list){ 0 };
}
