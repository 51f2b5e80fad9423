// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "suite/packet_scenario.h"

#include <stdlib.h>
#include <string.h>

#include "host/spool.h"
#include "suite/stage.h"

/* They mostly wait, so even an emulated host keeps up with this many. */
#define AT_ONCE 32
#define MOST_TRIES 3
#define MOST_HOPELESS_TRIES 5
/* Scenarios leave more room than this between a timer and what must come before it. */
#define DISTURBING_LAG (100 * MS)
#define HOPELESS_LAG (1 * SECOND)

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

static void draw_ladder(struct scenario_verdict *verdict, const struct talk *talk)
{
	uint64_t began_ns = 0;

	EACH(entry, talk->entries) {
		const enum role end = entry->kind == ENTRY_SENT ? ROLE_CLIENT : ROLE_SERVER;
		const bool offends = (size_t)(entry - talk->entries.items) == talk->culprit;
		char text[sizeof(verdict->ladder.items->text)];
		struct moment *rung;

		if (entry->kind == ENTRY_CALL && entry->verb >= VERB_BIND && !offends)
			continue;
		if (!began_ns)
			began_ns = entry->at_ns;
		talk_describe(entry, text, sizeof(text));
		if (entry->kind == ENTRY_SENT || entry->kind == ENTRY_HEARD)
			rung = ladder_add_packet(&verdict->ladder, entry->at_ns - began_ns, end,
						 text);
		else
			rung = ladder_add_event(&verdict->ladder, entry->at_ns - began_ns, end,
						text);
		rung->offending = offends;
	}
}

/* A lost packet or a busy host can spoil a try. A fault in the kernel spoils them all. */
static bool deserves_another_try(const struct act *act)
{
	const struct talk *talk = &act->talk;

	return act->tries < (talk->lag_ns > HOPELESS_LAG ? MOST_HOPELESS_TRIES : MOST_TRIES) &&
	       (talk->verdict == TALK_MISTIMED ||
		(talk->verdict == TALK_WRONG && talk->lag_ns > DISTURBING_LAG));
}

static bool on_tried(void *context, struct act *act)
{
	const struct performance *performance = context;
	const struct batch *batch = performance->batch;
	struct scenario_verdict *verdict = &batch->verdicts[act - performance->programme->acts];
	const char *fixed_in = verdict->scenario->packet->fixed_in;
	const struct talk *talk = &act->talk;

	verdict->has_the_fix =
		fixed_in && strverscmp(performance->programme->server.kernel, fixed_in) >= 0;
	verdict->seconds += (double)(talk->ended_ns - talk->began_ns) / 1e9;
	if (deserves_another_try(act)) {
		if (!batch->request->report->quiet && !*verdict_todo(verdict))
			spool_say("cmstress: %s:%zu: expected %s, observed %s; trying again\n",
				  verdict->scenario->name, talk->line, talk->expected,
				  talk->observed);
		return true;
	}
	if (talk->verdict == TALK_PASSED)
		verdict->state = SCENARIO_PASSED;
	else if (talk->verdict == TALK_CANNOT_RUN)
		verdict_skip(verdict, "it cannot run: %s", talk->observed);
	else if (talk->verdict != TALK_STUCK && talk->lag_ns > HOPELESS_LAG)
		verdict_skip(verdict,
			     "the hosts were too busy to tell: one took %s to attend to us",
			     units_ns(talk->lag_ns).text);
	else
		verdict_fail(verdict, (unsigned int)talk->line, "expected %s, observed %s",
			     talk->expected, talk->observed);
	if (verdict->state != SCENARIO_SKIPPED)
		draw_ladder(verdict, talk);
	if (act->tries > 1)
		verdict->caption = words_format("the last of %u tries:", act->tries);
	batch->progress(batch->context);
	return false;
}

int packet_scenarios_run(const struct batch *batch, struct error *err)
{
	struct act *acts = memory_watch(calloc(batch->count, sizeof(*acts)));
	struct performance performance = { .batch = batch };
	struct programme programme = { .acts = acts,
				       .count = batch->count,
				       .at_once = AT_ONCE,
				       .tried = on_tried,
				       .context = &performance };
	int failed;

	if (!acts)
		return memory_require(err);
	performance.programme = &programme;
	for (size_t i = 0; i < batch->count; i++)
		acts[i].script = &batch->verdicts[i].scenario->packet->script;
	failed = stage_run(&batch->request->run, &programme, err);
	for (size_t i = 0; i < batch->count; i++) {
		/* So that those which did end, and a stuck call above all, are reported. */
		if (failed && !acts[i].over && programme.began)
			verdict_skip(&batch->verdicts[i], "%s", err->text);
		talk_free(&acts[i].talk);
	}
	free(acts);
	return failed;
}
