// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "verify/plan_scenario.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "cm/timers.h"

enum plan_keyword {
	KEY_RUN,
	KEY_EXPECT,
	KEY_NEEDS,
	KEY_OTHERWISE,
	KEY_INSTEAD,
	KEY_ON_IWARP,
	KEY_SLOW
};

static const char *const keywords[] = { "run",	   "expect",   "needs", "otherwise",
					"instead", "on-iwarp", "slow",	NULL };

static bool is_in_time(char letter)
{
	return isalnum((unsigned char)letter) || (letter && strchr("*+._", letter));
}

struct scenario_text scenario_resolve_times(const char *text, uint64_t cm_timeout)
{
	const uint64_t exponent = or_default(cm_timeout, CM_UPSTREAM_TIMEOUT);
	const uint64_t response_ns = cm_kernel_ns(exponent);
	struct scenario_text resolved = { "" };

	while (*text) {
		struct relative_time time;
		struct words word;
		int length = 1;

		while (is_in_time(*text) && is_in_time(text[length]))
			length++;
		word = words_format("%.*s", length, text);
		if (strcasecmp(word.text, "response_exponent") == 0)
			LINE_APPEND(resolved, "%" PRIu64, exponent);
		else if (units_read_relative_time(word.text, &time) && time.responses > 0)
			LINE_APPEND(resolved, "%" PRIu64 "ms",
				    relative_time_ns(time, response_ns) / MS);
		else
			LINE_APPEND(resolved, "%.*s", length, text);
		text += length;
	}
	return resolved;
}

int scenario_run_plan(const struct scenario_run *run, struct plan *plan, struct error *err)
{
	const struct scenario_text options = scenario_resolve_times(run->options, plan->cm_timeout);

	if (options.text[0] && plan_set_options(plan, options.text, err))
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

/* Accepts only a plan's options, none of which names a file, a host or a command. */
static int read_run(struct plan_scenario *scenario, const struct scenario_line *source_line,
		    struct error *err)
{
	struct scenario_run *run;
	struct plan plan;

	if (scenario->runs.count == SCENARIO_MOST_RUNS)
		return error_set(err, STATUS_USAGE, "expected at most %d runs", SCENARIO_MOST_RUNS);
	run = LIST_ADD(scenario->runs);
	run->line = source_line->line;
	text_copy(run->options, sizeof(run->options), statement_rest(source_line));
	split_values(run->options);
	plan_init(&plan);
	if (scenario_run_plan(run, &plan, err))
		return -1;
	if (plan_has_userspace_cm(&plan))
		return error_set(err, STATUS_USAGE,
				 "expected no --engine in a scenario: give it on the command line "
				 "of cmstress verify");
	if (plan.bare)
		return error_set(err, STATUS_USAGE,
				 "expected no --bare: a scenario runs against a cmstress server");
	return 0;
}

static int read_gates(gate_lines *lines, const struct scenario_line *source_line, struct error *err)
{
	const struct scenario_text gates =
		scenario_resolve_times(statement_rest(source_line), UNSET);
	const char *text = gates.text;
	struct gate gate;

	if (!*text)
		return error_set(err, STATUS_USAGE, "expected a gate such as ok==4 after '%s'",
				 statement_keyword(source_line).text);
	while (*text)
		if (gate_read_next(&gate, &text, err))
			return -1;
	*LIST_ADD(*lines) = *source_line;
	return 0;
}

static int read_otherwise(struct scenario_run *run, const struct scenario_line *source_line,
			  struct error *err)
{
	if (!run->needs.count || run->otherwise)
		return error_set(err, STATUS_USAGE, "expected one 'otherwise', after 'needs'");
	run->otherwise = statement_rest(source_line);
	if (!*run->otherwise)
		return error_set(err, STATUS_USAGE, "expected some text after 'otherwise'");
	return 0;
}

static int read_instead(struct scenario_run *run, const struct scenario_line *source_line,
			struct error *err)
{
	struct scenario_line about = *source_line;

	if (!run->expects.count)
		return error_set(err, STATUS_USAGE, "expected 'expect' before 'instead'");
	about.line = run->expects.items[run->expects.count - 1].line;
	return read_gates(&run->insteads, &about, err);
}

static int read_flag(bool *flag, const struct scenario_line *source_line, struct error *err)
{
	if (*statement_rest(source_line))
		return error_set(err, STATUS_USAGE, "expected nothing after '%s'",
				 statement_keyword(source_line).text);
	*flag = true;
	return 0;
}

static int read_about_run(struct plan_scenario *plan, enum plan_keyword keyword,
			  const struct scenario_line *source_line, struct error *err)
{
	struct scenario_run *run;

	if (!plan->runs.count)
		return error_set(err, STATUS_USAGE, "expected 'run' before '%s'",
				 keywords[keyword]);
	run = &plan->runs.items[plan->runs.count - 1];
	if (keyword == KEY_OTHERWISE)
		return read_otherwise(run, source_line, err);
	if (keyword == KEY_INSTEAD)
		return read_instead(run, source_line, err);
	return read_gates(keyword == KEY_EXPECT ? &run->expects : &run->needs, source_line, err);
}

/*
 * Returns whether the statement depends on the CM response timeout. It does if it has a time in
 * units of "response", or a gate that compares resends with their predicted interval.
 */
static bool follows_cm_timeout(const char *text)
{
	return strcmp(scenario_resolve_times(text, UNSET).text, text) != 0 ||
	       strcasestr(text, "give_up_ratio") || strcasestr(text, ".resends.");
}

static int read_statement(struct plan_scenario *plan, const struct scenario_line *source_line,
			  struct error *err)
{
	const int keyword = text_find(keywords, statement_keyword(source_line).text);

	if (keyword < 0)
		return error_set(err, STATUS_USAGE,
				 "expected checks, suspect, todo, order, %s, not '%s'",
				 text_choices(keywords).text, statement_keyword(source_line).text);
	if (keyword != KEY_OTHERWISE)
		plan->needs_cm_timeout |= follows_cm_timeout(source_line->text);
	switch ((enum plan_keyword)keyword) {
	case KEY_RUN:
		return read_run(plan, source_line, err);
	case KEY_ON_IWARP:
		return read_flag(&plan->on_iwarp, source_line, err);
	case KEY_SLOW:
		return read_flag(&plan->slow, source_line, err);
	case KEY_EXPECT:
	case KEY_NEEDS:
	case KEY_OTHERWISE:
	case KEY_INSTEAD:
		break;
	}
	return read_about_run(plan, (enum plan_keyword)keyword, source_line, err);
}

static bool can_miss(const gate_lines *lines)
{
	struct error ignored;
	struct gate gate;

	EACH(line, *lines) {
		const struct scenario_text gates =
			scenario_resolve_times(statement_rest(line), UNSET);

		for (const char *text = gates.text;
		     *text && !gate_read_next(&gate, &text, &ignored);)
			if (!gate_always_holds(&gate))
				return true;
	}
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
	scenario->plan = memory_new(1, sizeof(*scenario->plan));
	EACH(source_line, scenario->source_lines)
		if (read_statement(scenario->plan, source_line, err))
			return scenario_blame(scenario, source_line->line, err);
	EACH(run, scenario->plan->runs)
		if (check_run(scenario->plan, run, err))
			return scenario_blame(scenario, run->line, err);
	return 0;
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
