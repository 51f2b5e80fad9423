// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "verify/load.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/memory.h"
#include "os/system.h"
#include "verify/built_in.h"
#include "verify/call_scenario.h"
#include "verify/packet_scenario.h"
#include "verify/plan_scenario.h"
#include "verify/walk.h"

/* Splits a file into statements. Parsing is put off, since most built-in ones will not run. */
static struct scenario *read_one(const char *path, const char *text, size_t length,
				 struct error *err)
{
	struct scenario *scenario = memory_new(1, sizeof(*scenario));

	if (!scenario_read(scenario, path, text, length, err))
		return scenario;
	scenario_clear(scenario);
	free(scenario);
	return NULL;
}

static void free_one(struct scenario *scenario)
{
	plan_scenario_free(scenario->plan);
	packet_scenario_free(scenario->packet);
	call_scenario_free(scenario->calls);
	scenario_clear(scenario);
	free(scenario);
}

/* Takes over @scenario. */
static int parse_and_keep(scenario_list *list, struct scenario *scenario, struct error *err)
{
	*(struct scenario **)list_add(&list->list, sizeof(void *)) = scenario;
	if (scenario->kind == SCENARIO_PLAN)
		return plan_scenario_parse(scenario, err);
	if (scenario->kind == SCENARIO_CALLS)
		return call_scenario_parse(scenario, err);
	return packet_scenario_parse(scenario, err);
}

int scenarios_add(scenario_list *list, const char *path, const char *text, size_t length,
		  struct error *err)
{
	struct scenario *scenario = read_one(path, text, length, err);

	return scenario ? parse_and_keep(list, scenario, err) : -1;
}

static bool selects(const char *operand, const struct built_in_file *file)
{
	struct scenario named;

	scenario_name(&named, file->path);
	return text_same_name(operand, named.name) || text_same_name(operand, named.subject);
}

static bool is_built_in(const char *operand)
{
	for (const struct built_in_file *file = built_in_files; file->path; file++)
		if (selects(operand, file))
			return true;
	return false;
}

static int add_built_in(scenario_list *list, const struct built_in_file *file,
			const char *const *operands, size_t count, enum scenario_kind usual,
			struct error *err)
{
	struct scenario *scenario;
	bool named = false;

	for (size_t i = 0; i < count; i++)
		if (selects(operands[i], file))
			named = true;
	if (count && !named)
		return 0;
	scenario = read_one(file->path, (const char *)file->bytes, file->length, err);
	if (!scenario)
		return -1;
	scenario->built_in = true;
	if (named || scenario->kind == usual ||
	    (scenario->kind == SCENARIO_CALLS && usual == SCENARIO_PLAN))
		return parse_and_keep(list, scenario, err);
	free_one(scenario);
	return 0;
}

static int refuse_name(const char *operand, struct error *err)
{
	struct nearest nearest = { "", 0 };
	struct scenario named;

	for (const struct built_in_file *file = built_in_files; file->path; file++) {
		scenario_name(&named, file->path);
		nearest_offer(&nearest, operand, named.name);
		nearest_offer(&nearest, operand, named.subject);
	}
	return error_set(err, STATUS_USAGE,
			 "there is no scenario, file or folder '%.60s'; the nearest is '%s'",
			 operand, nearest.name);
}

static int find_files(struct walk *walk, const char *const *operands, size_t count,
		      struct error *err)
{
	for (size_t i = 0; i < count; i++) {
		if (is_built_in(operands[i]))
			continue;
		if (!strpbrk(operands[i], "./") && access(operands[i], F_OK))
			return refuse_name(operands[i], err);
		if (walk_add(walk, operands[i], err))
			return -1;
	}
	return 0;
}

static int add_file(scenario_list *list, const char *path, struct error *err)
{
	size_t length;
	char *text = system_read_file(path, SCENARIO_MOST_BYTES, &length, err);
	int failed;

	if (!text)
		return error_prefix(err, path);
	failed = scenarios_add(list, path, text, length, err);
	free(text);
	return failed;
}

/* Ordinary plan scenarios run first, then the slow ones, then call and packet scenarios. */
static uint64_t order_of(const struct scenario *scenario)
{
	if (scenario->kind != SCENARIO_PLAN)
		return scenario->kind == SCENARIO_CALLS ? 2 : 3;
	return scenario->plan->slow ? 1 : 0;
}

static bool runs_before(const struct scenario *a, const struct scenario *b)
{
	if (order_of(a) != order_of(b))
		return order_of(a) < order_of(b);
	if (a->built_in != b->built_in)
		return a->built_in;
	return a->order < b->order;
}

/* An insertion sort, because qsort() does not keep equal items in order. */
static void put_in_order(scenario_list *list)
{
	for (size_t i = 1; i < list->count; i++) {
		struct scenario *scenario = list->items[i];
		size_t at = i;

		for (; at && runs_before(scenario, list->items[at - 1]); at--)
			list->items[at] = list->items[at - 1];
		list->items[at] = scenario;
	}
}

int scenarios_load(scenario_list *list, const char *const *operands, size_t count,
		   enum scenario_kind usual, struct error *err)
{
	struct walk walk = { 0 };
	int failed = find_files(&walk, operands, count, err);

	for (const struct built_in_file *file = built_in_files; !failed && file->path; file++)
		failed = add_built_in(list, file, operands, count, usual, err);
	for (size_t i = 0; !failed && i < walk.paths.count; i++)
		failed = add_file(list, walk.paths.items[i], err);
	walk_free(&walk);
	if (!failed)
		put_in_order(list);
	return failed;
}

bool scenarios_have_calls(const char *statements)
{
	static scenario_list built_in;
	struct error err;

	if (!built_in.count && scenarios_load(&built_in, NULL, 0, SCENARIO_CALLS, &err))
		return false;
	for (size_t i = 0; i < built_in.count; i++)
		if (!strcmp(built_in.items[i]->calls->text, statements))
			return true;
	return false;
}

bool scenarios_have_path(const char *path)
{
	for (const struct built_in_file *file = built_in_files; file->path; file++)
		if (!strcmp(file->path, path))
			return true;
	return false;
}

struct pathname scenario_operand(const struct scenario *scenario)
{
	if (scenario->built_in)
		return pathname_format("%s", scenario->name);
	return pathname_format("%s%s", is_built_in(scenario->path) ? "./" : "", scenario->path);
}

void scenarios_free(scenario_list *list)
{
	for (size_t i = 0; i < list->count; i++)
		free_one(list->items[i]);
	free(list->items);
	*list = (scenario_list){ 0 };
}
