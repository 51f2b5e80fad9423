// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "suite/plan_scenario.h"

#include <stdlib.h>
#include <string.h>

enum keyword { KEY_RUN, KEY_EXPECT, KEY_NEEDS, KEY_OTHERWISE, KEY_INSTEAD, KEY_ON_IWARP, KEY_SLOW };

static const char *const keywords[] = { "run",	   "expect",   "needs", "otherwise",
					"instead", "on-iwarp", "slow",	NULL };

int scenario_run_plan(const struct scenario_run *run, struct plan *plan, struct error *err)
{
	if (run->options[0] && plan_set_options(plan, run->options, err))
		return -1;
	return plan_complete(plan, err);
}

/* Turns each "--name=value" into two words. */
static void split_values(char *options)
{
	for (char *word = options; *word; word += strspn(word, " ")) {
		char *end = word + strcspn(word, " =");

		if (*end == '=' && strncmp(word, "--", 2) == 0)
			*end++ = ' ';
		word = end + strcspn(end, " ");
	}
}

/* Only a plan's options are taken, and none of those names a file, a host or a command. */
static int read_run(struct plan_scenario *scenario, const struct statement *statement,
		    struct error *err)
{
	struct scenario_run *run;
	struct plan plan;

	if (scenario->runs.count == SCENARIO_MOST_RUNS)
		return error_set(err, STATUS_USAGE, "expected at most %d runs", SCENARIO_MOST_RUNS);
	run = LIST_ADD(scenario->runs);
	run->line = statement->line;
	text_copy(run->options, sizeof(run->options), statement_rest(statement));
	split_values(run->options);
	plan_init(&plan);
	if (scenario_run_plan(run, &plan, err))
		return -1;
	if (plan_has_own_cm(&plan))
		return error_set(err, STATUS_USAGE,
				 "expected no --engine: that is for whoever runs the scenario");
	if (plan.bare)
		return error_set(err, STATUS_USAGE,
				 "expected no --bare: a scenario runs against a cmstress server");
	return 0;
}

static int read_gates(gate_lines *lines, const struct statement *statement, struct error *err)
{
	const char *text = statement_rest(statement);
	struct gate gate;

	if (!*text)
		return error_set(err, STATUS_USAGE, "expected a gate such as ok==4 after '%s'",
				 statement_keyword(statement).text);
	while (*text)
		if (gate_read_next(&gate, &text, err))
			return -1;
	*LIST_ADD(*lines) = *statement;
	return 0;
}

static int read_otherwise(struct scenario_run *run, const struct statement *statement,
			  struct error *err)
{
	if (!run->needs.count || run->otherwise)
		return error_set(err, STATUS_USAGE, "expected one 'otherwise', after 'needs'");
	run->otherwise = statement_rest(statement);
	if (!*run->otherwise)
		return error_set(err, STATUS_USAGE, "expected some text after 'otherwise'");
	return 0;
}

static int read_instead(struct scenario_run *run, const struct statement *statement,
			struct error *err)
{
	struct statement about = *statement;

	if (!run->expects.count)
		return error_set(err, STATUS_USAGE, "expected 'expect' before 'instead'");
	about.line = run->expects.items[run->expects.count - 1].line;
	return read_gates(&run->insteads, &about, err);
}

static int read_flag(bool *flag, const struct statement *statement, struct error *err)
{
	if (*statement_rest(statement))
		return error_set(err, STATUS_USAGE, "expected nothing after '%s'",
				 statement_keyword(statement).text);
	*flag = true;
	return 0;
}

static int read_about_run(struct plan_scenario *plan, enum keyword keyword,
			  const struct statement *statement, struct error *err)
{
	struct scenario_run *run;

	if (!plan->runs.count)
		return error_set(err, STATUS_USAGE, "expected 'run' before '%s'",
				 keywords[keyword]);
	run = &plan->runs.items[plan->runs.count - 1];
	if (keyword == KEY_OTHERWISE)
		return read_otherwise(run, statement, err);
	if (keyword == KEY_INSTEAD)
		return read_instead(run, statement, err);
	return read_gates(keyword == KEY_EXPECT ? &run->expects : &run->needs, statement, err);
}

static int read_statement(struct plan_scenario *plan, const struct statement *statement,
			  struct error *err)
{
	const int keyword = text_find(keywords, statement_keyword(statement).text);

	if (keyword < 0)
		return error_set(err, STATUS_USAGE,
				 "expected checks, suspect, todo, order, %s, not '%s'",
				 text_choices(keywords).text, statement_keyword(statement).text);
	switch ((enum keyword)keyword) {
	case KEY_RUN:
		return read_run(plan, statement, err);
	case KEY_ON_IWARP:
		return read_flag(&plan->on_iwarp, statement, err);
	case KEY_SLOW:
		return read_flag(&plan->slow, statement, err);
	case KEY_EXPECT:
	case KEY_NEEDS:
	case KEY_OTHERWISE:
	case KEY_INSTEAD:
		break;
	}
	return read_about_run(plan, (enum keyword)keyword, statement, err);
}

static bool can_miss(const gate_lines *lines)
{
	struct error ignored;
	struct gate gate;

	EACH(line, *lines)
		for (const char *text = statement_rest(line);
		     *text && !gate_read_next(&gate, &text, &ignored);)
			if (!gate_always_holds(&gate))
				return true;
	return false;
}

static int check_run(const struct plan_scenario *plan, const struct scenario_run *run,
		     struct error *err)
{
	if (!run->expects.count)
		return error_set(err, STATUS_USAGE, "expected an 'expect' line after this run");
	if (!can_miss(&run->expects))
		return error_set(err, STATUS_USAGE,
				 "expected a gate that can fail: this run checks nothing");
	if (plan->slow && run != plan->runs.items)
		return error_set(err, STATUS_USAGE, "expected only one run in a slow scenario");
	return 0;
}

int plan_scenario_parse(struct scenario *scenario, struct error *err)
{
	scenario->plan = memory_watch(calloc(1, sizeof(*scenario->plan)));
	if (!scenario->plan)
		return memory_require(err);
	EACH(statement, scenario->statements)
		if (read_statement(scenario->plan, statement, err))
			return scenario_blame(scenario, statement->line, err);
	EACH(run, scenario->plan->runs)
		if (check_run(scenario->plan, run, err))
			return scenario_blame(scenario, run->line, err);
	return memory_require(err);
}

void plan_scenario_free(struct plan_scenario *plan)
{
	if (!plan)
		return;
	EACH(run, plan->runs) {
		free(run->expects.items);
		free(run->needs.items);
		free(run->insteads.items);
	}
	free(plan->runs.items);
	free(plan);
}
