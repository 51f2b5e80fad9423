// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "verify/packet_scenario.h"

#include <stdlib.h>
#include <string.h>

#include "verify/script_runner.h"

/* They mostly wait, so even an emulated host keeps up with this many. */
#define AT_ONCE 32

struct packet_scenario {
	struct script script;
	const char *fixed_in; /* a release of Linux, or NULL */
};

struct performance {
	const struct batch *batch;
	const struct programme *programme;
};

static int read_statement(struct scenario *scenario, const struct statement *statement,
			  struct error *err)
{
	struct packet_scenario *packet = scenario->packet;
	const char *release = statement_rest(statement);

	if (text_same_name(statement_keyword(statement).text, "instead"))
		return script_add_deviation(&packet->script, statement_rest(statement), err);
	if (!text_same_name(statement_keyword(statement).text, "fixed-in"))
		return script_add(&packet->script, statement->line, statement->text, err);
	if (!strchr(release, '.') || release[strspn(release, "0123456789.")])
		return error_set(err, STATUS_USAGE, "expected a release of Linux, such as 5.18");
	if (packet->fixed_in || !scenario->todo[0])
		return error_set(err, STATUS_USAGE,
				 "expected one 'fixed-in', and a 'todo' with it");
	packet->fixed_in = release;
	return 0;
}

int packet_scenario_parse(struct scenario *scenario, struct error *err)
{
	size_t line;

	scenario->packet = memory_watch(calloc(1, sizeof(*scenario->packet)));
	if (!scenario->packet)
		return memory_require(err);
	EACH(statement, scenario->statements)
		if (read_statement(scenario, statement, err))
			return scenario_blame(scenario, statement->line, err);
	if (script_finish(&scenario->packet->script, &line, err))
		return scenario_blame(scenario, (unsigned int)line, err);
	return 0;
}

void packet_scenario_free(struct packet_scenario *packet)
{
	if (packet)
		script_free(&packet->script);
	free(packet);
}

static void draw_ladder(struct scenario_try *try, const struct talk *talk)
{
	uint64_t began_ns = 0;

	EACH(entry, talk->entries) {
		const enum role end = entry->kind == ENTRY_SENT ? ROLE_CLIENT : ROLE_SERVER;
		const bool offends = (size_t)(entry - talk->entries.items) == talk->culprit;
		char text[sizeof(try->ladder.items->text)];
		struct moment *rung;

		if (entry->kind == ENTRY_CALL && entry->verb >= VERB_BIND && !offends)
			continue;
		if (!began_ns)
			began_ns = entry->at_ns;
		talk_describe(entry, text, sizeof(text));
		if (entry->kind == ENTRY_SENT || entry->kind == ENTRY_HEARD)
			rung = ladder_add_packet(&try->ladder, entry->at_ns - began_ns, end, text);
		else
			rung = ladder_add_event(&try->ladder, entry->at_ns - began_ns, end, text);
		rung->offending = offends;
	}
}

static struct scenario_verdict *verdict_of(const struct performance *performance,
					   const struct act *act)
{
	return &performance->batch->verdicts[act - performance->programme->acts];
}

static void judge_failure(const struct scenario_verdict *verdict, struct scenario_try *try,
			  const struct act *act)
{
	const struct talk *talk = &act->talk;
	const struct words excuse = talk_lag_excuse(talk);

	try_fail(try, (unsigned int)talk->line, "expected %s, observed %s", talk->expected,
		 talk->observed);
	if (*verdict_todo(verdict) && talk_deviated(talk)) {
		try->state = SCENARIO_DEVIATED;
	} else if (excuse.text[0]) {
		try_skip(try, "the hosts were too busy to tell: %s", excuse.text);
		try->retried = act->retries < STAGE_MOST_RETRIES;
	}
}

static enum sequel on_tried(void *context, const struct act *act)
{
	const struct performance *performance = context;
	const struct batch *batch = performance->batch;
	struct scenario_verdict *verdict = verdict_of(performance, act);
	const char *fixed_in = verdict->scenario->packet->fixed_in;
	const char *kernel = batch->testbed->devices[ROLE_SERVER].kernel;
	struct scenario_try *try = verdict_add_try(verdict);
	const struct talk *talk = &act->talk;

	verdict->has_the_fix = fixed_in && strverscmp(kernel, fixed_in) >= 0;
	try->seconds = (double)(talk->ended_ns - talk->began_ns) / 1e9;
	try->lag_ns = talk->lag_ns;
	if (talk->verdict == TALK_CANNOT_RUN) {
		try_skip(try, "it cannot run: %s", talk->observed);
		return SEQUEL_NONE;
	}
	if (talk->verdict != TALK_PASSED)
		judge_failure(verdict, try, act);
	if (verdict_wants_ladder(verdict))
		draw_ladder(try, talk);
	if (try->retried)
		return SEQUEL_RETRY;
	return try->repeat < batch->repeats ? SEQUEL_REPEAT : SEQUEL_NONE;
}

static void on_logged(void *context, const struct act *act, const struct kernel_log *log)
{
	verdict_add_log(verdict_of(context, act), log);
}

/* No verdict is final before the last look at the kernels' logs, so none is printed until then. */
int packet_scenarios_run(const struct batch *batch, struct error *err)
{
	struct act *acts = memory_watch(calloc(batch->count, sizeof(*acts)));
	struct performance performance = { .batch = batch };
	struct programme programme = { .acts = acts,
				       .count = batch->count,
				       .at_once = AT_ONCE,
				       .tried = on_tried,
				       .logged = on_logged,
				       .context = &performance,
				       .testbed = batch->testbed };
	int failed;

	if (!acts)
		return memory_require(err);
	performance.programme = &programme;
	for (size_t i = 0; i < batch->count; i++)
		acts[i].script = &batch->verdicts[i].scenario->packet->script;
	failed = stage_run(&batch->request->run, &programme, err);
	for (size_t i = 0; i < batch->count; i++) {
		struct scenario_verdict *verdict = &batch->verdicts[i];

		if (failed && programme.began && !verdict->tries.count)
			try_skip(verdict_add_try(verdict), "%s", err->text);
		verdict_conclude(verdict);
		talk_free(&acts[i].talk);
	}
	free(acts);
	return failed;
}
