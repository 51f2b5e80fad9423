// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "verify/explore/symptom.h"

#include <stdlib.h>
#include <string.h>

#include "cm/timers.h"
#include "conn/conn.h"
#include "verify/packet_scenario.h"

/* The lines "checks" and "suspect". */
#define PREAMBLE_LINES 2

static const struct script_entry *culprit_of(const struct script_run *run)
{
	return run->culprit < run->entries.count ? &run->entries.items[run->culprit] : NULL;
}

static bool is_surplus(const struct script_run *run)
{
	return strncmp(run->expected, "nothing", strlen("nothing")) == 0;
}

/*
 * Whether the kernel resent, on time, a request that we had not yet answered. A conversation is
 * planned to answer first, but many slow steps can outlast the timer with no one of them lagging.
 */
static bool outlasted_a_request(const struct script_run *run)
{
	const struct script_entry *culprit = culprit_of(run);
	const struct script_conn *connection;
	const struct kernel_timer *timer;

	if (!culprit || culprit->kind != ENTRY_HEARD || !is_surplus(run))
		return false;
	connection = &run->connections[culprit->connection];
	timer = &connection->timers[CM_TIMER_HANDSHAKE];
	if (!timer->due_ns || culprit->at_ns + CM_EARLY_TOLERANCE < timer->due_ns)
		return false;
	if (culprit->mad.message == CM_SIDR_REQ)
		return connection->kernel.state == CM_STATE_SIDR_REQ_SENT;
	return culprit->mad.message == CM_REQ && connection->kernel.state == CM_STATE_REQ_SENT;
}

/*
 * At the careful pace, which alone can prove a fault, lag that is as long as a pause makes the run
 * inconclusive, even if script_run_lag_excuse() cannot tell how.
 */
enum run_outcome symptom_outcome(const struct transcript *transcript, const struct script_run *run)
{
	const bool pause_was_short = transcript->pace == PACE_CAREFUL && transcript->needs_time &&
				     run->lag_ns >= CAREFUL_PAUSE;

	if (run->verdict == SCRIPT_PASSED)
		return RUN_AGREED;
	if (run->verdict == SCRIPT_CANNOT_RUN)
		return RUN_SKIPPED;
	if (run->verdict == SCRIPT_MALFORMED || run->verdict == SCRIPT_STUCK)
		return RUN_DIFFERED;
	if (pause_was_short || outlasted_a_request(run) || script_run_lag_excuse(run).text[0])
		return RUN_PROVED_NOTHING;
	return RUN_DIFFERED;
}

static const struct transcript_line *failed_line(const struct transcript *transcript,
						 const struct script_run *run)
{
	return &transcript->lines.items[run->line - 1];
}

/* Leaves out the connection's name, and all from the first value or time on. */
static struct words subject_of(const char *text)
{
	const char *after = strstr(text, " after ");
	size_t length;

	if (text[0] && text[1] == ':')
		text += strlen("b: ");
	length = strcspn(text, "=");
	if (after)
		length = min_u64(length, (size_t)(after - text));
	return words_format("%.*s", (int)length, text);
}

struct symptom symptom_of(const struct transcript *transcript, const struct script_run *run)
{
	const struct script_entry *culprit = culprit_of(run);
	struct symptom symptom = { .verdict = run->verdict };

	if (run->verdict == SCRIPT_MALFORMED) {
		symptom.subject = subject_of(run->observed);
	} else if (culprit && is_surplus(run)) {
		symptom.subject =
			words_format("%s", culprit->kind == ENTRY_HEARD ?
						   cm_message_titles[culprit->mad.message] :
						   conn_event_names[culprit->reply.event]);
	} else if (run->verdict != SCRIPT_PASSED) {
		symptom.row = failed_line(transcript, run)->taken.row;
		symptom.subject = subject_of(run->expected);
	}
	return symptom;
}

bool symptom_same(const struct symptom *a, const struct symptom *b)
{
	return a->verdict == b->verdict && a->row == b->row &&
	       strcmp(a->subject.text, b->subject.text) == 0;
}

struct conversation symptom_cut(const struct transcript *transcript, const struct script_run *run)
{
	struct conversation conversation = transcript->conversation;

	/* The call that destroys what is left has no line of its own. */
	if (run->verdict != SCRIPT_PASSED && run->verdict != SCRIPT_STUCK)
		conversation.count = failed_line(transcript, run)->steps;
	return conversation;
}

/* The row that the failed line checks, or else the last one that was taken before it. */
static const struct taken_row *row_at_fault(const struct transcript *transcript,
					    const struct script_run *run)
{
	const struct transcript_line *line = failed_line(transcript, run);

	/* A packet or a call that finds something unexpected has not been made yet. */
	for (line -= is_surplus(run) && run->failed_statement < run->script->statements.count &&
		     line > transcript->lines.items;
	     line > transcript->lines.items && !line->taken.row;)
		line--;
	return line->taken.row ? &line->taken : NULL;
}

static void describe_failure(struct run_evidence *evidence, const struct transcript *transcript,
			     const struct script_run *run)
{
	const struct taken_row *taken = row_at_fault(transcript, run);
	unsigned int line = (unsigned int)run->line;
	char *text = evidence->statements;

	evidence->what = line_format("expected %s, observed %s", run->expected, run->observed);
	if (taken) {
		evidence->statements = memory_format(
			"checks %s\nsuspect %s()\n%s",
			taken->row->basis == CM_RULE ? "rule" : "habit", taken->row->source, text);
		free(text);
		line += PREAMBLE_LINES;
	}
	try_fail(&evidence->try, line, "%s", evidence->what.text);
	if (taken)
		evidence->what =
			line_format("After %s in the state %s: %s", cm_model[taken->input].name,
				    cm_state_names[taken->state], evidence->what.text);
}

void evidence_take(struct run_evidence *evidence, const struct transcript *transcript,
		   const struct script_run *run)
{
	evidence_clear(evidence);
	evidence->conversation = symptom_cut(transcript, run);
	evidence->symptom = symptom_of(transcript, run);
	evidence->statements = transcript_text(transcript);
	evidence->try.seconds = (double)(run->ended_ns - run->began_ns) / 1e9;
	evidence->try.lag_ns = run->lag_ns;
	if (run->verdict != SCRIPT_PASSED)
		describe_failure(evidence, transcript, run);
	packet_scenario_draw(&evidence->try, run);
}

void evidence_clear(struct run_evidence *evidence)
{
	free(evidence->statements);
	free(evidence->try.reasons.items);
	free(evidence->try.ladder.items);
	*evidence = (struct run_evidence){ .try.lag_ns = UNSET };
}

void evidence_report(struct run_evidence *evidence, struct explore_finding *finding,
		     struct exploration *exploration)
{
	if (!finding->what)
		finding->what = evidence->what.text;
	finding->statements = evidence->statements;
	finding->try = evidence->try;
	evidence->try = (struct scenario_try){ 0 };
	exploration_add_finding(exploration, finding);
	evidence_clear(evidence);
}
