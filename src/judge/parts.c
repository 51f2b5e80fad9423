// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "judge/parts.h"

#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "judge/judge.h"
#include "result/identity.h"

/* This gate covers every outcome and always holds. Any problem that remains is not a gate's. */
#define ANY_OUTCOME "failed>=0"

static void add_problem(struct result *result, const struct part_problem *problem)
{
	EACH(known, result->part_problems)
		if (known->run == problem->run && strcmp(known->text, problem->text) == 0)
			return;
	*LIST_ADD(result->part_problems) = *problem;
}

/* Saves @lines as part problems, and frees them. Errors are left out: a merge keeps those. */
static void keep_problems(const struct saved_part *part, line_list lines, bool from_gate)
{
	struct part_problem problem = { .run = result_identity(part->result),
					.from_gate = from_gate };

	text_copy(problem.file, sizeof(problem.file), part->file);
	EACH(line, lines) {
		text_copy(problem.text, sizeof(problem.text), line->text);
		if (!lines_contain(&part->result->errors, line->text))
			add_problem(part->result, &problem);
	}
	free(lines.items);
}

static line_list take_problems(struct result *result)
{
	const line_list problems = result->problems;

	result->problems = (line_list){ 0 };
	return problems;
}

/* Judges @result without the problems inherited from its parts. The caller frees the lines. */
static line_list own_problems(struct result *result, const struct gates *gates)
{
	const size_t inherited = result->part_problems.count;

	result->part_problems.count = 0;
	result_judge(result, gates);
	result->part_problems.count = inherited;
	return take_problems(result);
}

static void drop_gate_problems(struct result *result)
{
	struct part_problem *kept = result->part_problems.items;
	size_t count = 0;

	EACH(problem, result->part_problems)
		if (!problem->from_gate)
			kept[count++] = *problem;
	result->part_problems.count = count;
	/* Writing the result would otherwise bring the key back from its file. */
	json_object_del(result->source, "part_problems");
}

/* A file may say that its run failed for a reason that this release does not check. */
static void keep_saved_failure(const struct saved_part *part, const struct gates *gates)
{
	struct result *result = part->result;
	const bool failed = result->verdict == VERDICT_FAIL;
	line_list saved = take_problems(result), found = own_problems(result, gates);

	if (failed && !found.count && !result->part_problems.count) {
		if (!saved.count)
			lines_add(&saved, "its file records a failed verdict, but gives no reason");
		keep_problems(part, saved, true);
	} else {
		free(saved.items);
	}
	free(found.items);
}

/* Leaves the result's saved gates in @gates, unless there are new ones. */
static int prepare(const struct saved_part *part, bool new_gates, struct gates *gates,
		   struct error *err)
{
	gates->count = 0;
	result_derive(part->result);
	if (new_gates) {
		drop_gate_problems(part->result);
		return 0;
	}
	if (result_saved_gates(part->result, gates, err))
		return error_prefix(err, part->file);
	keep_saved_failure(part, gates);
	return 0;
}

int part_prepare_alone(const struct saved_part *part, bool new_gates, struct error *err)
{
	static struct gates saved;

	return prepare(part, new_gates, &saved, err);
}

static int prepare_for_merge(const struct saved_part *part, bool new_gates, struct error *err)
{
	static struct gates saved, any_outcome;

	any_outcome.count = 0;
	if (prepare(part, new_gates, &saved, err) || gates_add(&any_outcome, ANY_OUTCOME, err))
		return -1;
	keep_problems(part, own_problems(part->result, &any_outcome), false);
	/* This comes last, since judging also replaces the gates that the result lists. */
	if (!new_gates)
		keep_problems(part, own_problems(part->result, &saved), true);
	result_list_runs(part->result);
	return 0;
}

/* Sorts a merged result before its parts. The tie-breaks make the files' order irrelevant. */
static int largest_first(const void *a, const void *b)
{
	const struct saved_part *left = a, *right = b;
	int order = compare_u64(right->result->merged, left->result->merged);

	if (!order)
		order = compare_u64(left->result->digest, right->result->digest);
	return order ? order : strcmp(left->file, right->file);
}

/* Sets @part->held_by if an earlier part already contains its runs. */
static int find_holder(struct saved_part *parts, struct saved_part *part, struct error *err)
{
	for (struct saved_part *other = parts; other < part; other++) {
		if (other->held_by || !results_share_a_run(other->result, part->result))
			continue;
		if (!result_holds(other->result, part->result))
			return error_set(err, STATUS_USAGE,
					 "%s and %s share some of their runs, which would be "
					 "counted twice. Merge the original results instead",
					 other->file, part->file);
		/* A copy may have been judged by stricter gates. */
		EACH(problem, part->result->part_problems)
			add_problem(other->result, problem);
		part->held_by = other->file;
		break;
	}
	return 0;
}

static struct result *add_up(struct saved_part *parts, size_t count)
{
	struct result **results = memory_new(count + 1, sizeof(struct result *));
	struct result *sum;
	size_t counted = 0;

	for (struct saved_part *part = parts; part < parts + count; part++) {
		if (part->held_by)
			continue;
		results[counted++] = part->result;
		part->result = NULL;
	}
	result_sort(results, counted);
	sum = result_merge(results, counted);
	result_derive(sum);
	result_list_runs(sum);
	free(results);
	return sum;
}

struct result *parts_merge(struct saved_part *parts, size_t count, bool new_gates,
			   struct error *err)
{
	for (size_t i = 0; i < count; i++)
		if (prepare_for_merge(&parts[i], new_gates, err))
			return NULL;
	qsort(parts, count, sizeof(*parts), largest_first);
	for (size_t i = 0; i < count; i++)
		if (find_holder(parts, &parts[i], err))
			return NULL;
	return add_up(parts, count);
}
