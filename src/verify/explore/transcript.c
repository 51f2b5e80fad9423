// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "verify/explore/transcript.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "script/dry_run.h"
#include "verify/explore/step_text.h"

/* What a step is taken to last, besides its pause. */
#define STEP_TIME (20 * MS)
/* With 40 conversations, more packets in a row than this could overflow a kernel's queue of 512. */
#define MOST_STRAYS 6
/* With less than this left on the timer, it is waited for, so that no step can race with it. */
#define TIMER_MARGIN (STEP_TIME + 2 * CAREFUL_PAUSE + 100 * MS)

struct transcript *transcript_new(const struct conversation_setup *setup, enum pace pace)
{
	struct transcript *transcript = memory_new(1, sizeof(*transcript));

	transcript->conversation.setup = transcript->prediction.setup = *setup;
	transcript->pace = pace;
	transcript->last_label = 'a' - 1;
	return transcript;
}

static struct transcript_line *put(struct transcript *transcript, const char *text)
{
	struct transcript_line *line = LIST_ADD(transcript->lines);

	line->text = memory_check(strdup(text));
	line->steps = transcript->conversation.count;
	return line;
}

/* Connections are named in the order in which they begin, so a single one needs no name. */
static void put_for(struct transcript *transcript, const struct taken_row *taken, const char *text)
{
	char *label = &transcript->labels[taken->connection];

	if (!*text)
		return;
	if (!*label)
		*label = ++transcript->last_label;
	put(transcript, *label == 'a' ? text : line_format("%c: %s", *label, text).text)->taken =
		*taken;
}

static void note_settled(struct transcript *transcript)
{
	transcript->unsettled_strays = 0;
	transcript->has_unsettled_change = false;
}

static void put_silence(struct transcript *transcript, uint64_t length_ns)
{
	put(transcript, words_format("silence %" PRIu64 "ms", length_ns / MS).text);
	transcript->needs_time = true;
}

/* A DREQ for no id is answered, and mostly after the packets that came before it. */
static void settle(struct transcript *transcript)
{
	if (transcript->pace == PACE_BRISK) {
		put(transcript, "d: < DREQ");
		put(transcript, "d: > DREP");
	}
	put_silence(transcript, transcript->pace == PACE_BRISK ? 10 * MS : CAREFUL_PAUSE);
	prediction_pass_time(&transcript->prediction, CAREFUL_PAUSE);
	note_settled(transcript);
}

static bool changes_state(const struct step_effect *effect)
{
	return !effect->row || effect->row->next != CM_SAME_STATE ||
	       effect->row->flags & CM_CLOSES_OLDER;
}

/* The model has the kernel's other form as a row of its own, right after the rule. */
static bool may_be_silent(const struct conversation_step *step, const struct cm_row *row)
{
	const struct cm_rows *table = &cm_model[step->input];

	return row + 1 < table->rows + table->count && row[1].basis == CM_DEVIATION &&
	       row[1].condition == row->condition && row->sends.message != CM_NO_MESSAGE &&
	       row[1].sends.message == CM_NO_MESSAGE && row[1].next == CM_SAME_STATE;
}

/* Writes the step's lines and takes it. Returns whether anything is sure to come of it. */
static bool perform(struct transcript *transcript, const struct conversation_step *step,
		    const struct step_effect *effect)
{
	struct prediction *prediction = &transcript->prediction;
	const struct taken_row taken = { step->connection, step->input, effect->state,
					 effect->row };
	const struct line packet = step_text_packet(prediction, step, effect);
	const struct line event = step_text_event(prediction, step, effect);
	const bool is_optional = effect->row && may_be_silent(step, effect->row);

	put_for(transcript, &taken, step_text_stimulus(prediction, step, effect).text);
	if (is_optional)
		put(transcript, "either");
	put_for(transcript, &taken, packet.text);
	if (is_optional) {
		put(transcript, "or");
		put_silence(transcript, CAREFUL_PAUSE);
		put(transcript, "end");
		prediction_pass_time(prediction, CAREFUL_PAUSE);
	}
	put_for(transcript, &taken, event.text);
	if (effect->row)
		*LIST_ADD(transcript->rows) = taken;
	prediction_apply(prediction, step, effect);
	return packet.text[0] || event.text[0];
}

static void await_timer(struct transcript *transcript, const struct conversation_step *step,
			const struct step_effect *effect)
{
	const struct predicted_timer timer = transcript->prediction.timer;

	/* The end of a timewait may be silent, and so is a timer that has been stopped. */
	if (!perform(transcript, step, effect))
		put_silence(transcript,
			    script_latest_ns(effect->row ? timer.interval_ns : timer.stopped_ns) +
				    CAREFUL_PAUSE);
	note_settled(transcript);
}

/* Returns whether the timer was due. */
static bool await_due_timers(struct transcript *transcript)
{
	const struct conversation_step step = { .input = CM_INPUT_TIMER };
	const struct prediction *prediction = &transcript->prediction;
	struct step_effect effect;
	bool was_due = false;

	while (prediction->timer.is_running && prediction->timer.left_ns < TIMER_MARGIN &&
	       prediction_consider(prediction, &step, &effect)) {
		await_timer(transcript, &step, &effect);
		was_due = true;
	}
	return was_due;
}

/* The DREQ for a stale connection is what rdma_disconnect() would send. */
static void close_older(struct transcript *transcript, unsigned int older)
{
	const struct conversation_step step = { .connection = older, .input = CM_INPUT_DISCONNECT };
	const enum cm_state state = transcript->prediction.ids[older].state;
	const struct step_effect effect = { cm_model_find(state, step.input, 0), state,
					    NO_CONNECTION };
	struct taken_row taken = transcript->rows.items[transcript->rows.count - 1];

	taken.connection = older;
	put_for(transcript, &taken, step_text_packet(&transcript->prediction, &step, &effect).text);
	prediction_apply(&transcript->prediction, &step, &effect);
}

/*
 * The kernel is still at work after a stale packet's REJ, which comes before it looks at the older
 * connection, and after CONNECT_REQUEST, which comes before it prepares the MRA.
 */
static bool works_on(const struct step_effect *effect)
{
	return effect->row &&
	       (effect->row->event == CM_EVENT_CONNECT_REQUEST ||
		(effect->row->flags & CM_CLOSES_OLDER && effect->older == NO_CONNECTION));
}

static void stimulate(struct transcript *transcript, const struct conversation_step *step,
		      const struct step_effect *effect)
{
	struct prediction *prediction = &transcript->prediction;
	const struct conversation_setup *setup = &prediction->setup;
	bool is_over;

	if (step_is_request(step) && !prediction->has_listened)
		put(transcript, setup->listens_for_datagrams ? "listen port_space=udp" : "listen");
	if (step->input == CM_INPUT_LAP && effect->state == CM_STATE_ESTABLISHED)
		put(transcript, setup->kernel.is_infiniband ? "on infiniband" : "on roce");
	is_over = perform(transcript, step, effect) || step_message(step) == CM_NO_MESSAGE;
	if (effect->older != NO_CONNECTION)
		close_older(transcript, effect->older);
	if (await_due_timers(transcript))
		return;
	prediction_pass_time(prediction, STEP_TIME);
	if (is_over && !works_on(effect))
		return;
	transcript->unsettled_strays++;
	transcript->has_unsettled_change = changes_state(effect);
}

/* Steps that change nothing have the same answers in any order. */
static bool must_settle(const struct transcript *transcript, const struct step_effect *effect)
{
	return transcript->has_unsettled_change || transcript->unsettled_strays == MOST_STRAYS ||
	       (transcript->unsettled_strays && changes_state(effect));
}

bool transcript_add(struct transcript *transcript, const struct conversation_step *step)
{
	struct conversation *conversation = &transcript->conversation;
	struct step_effect effect;

	if (conversation->count == CONVERSATION_MOST_STEPS ||
	    !prediction_consider(&transcript->prediction, step, &effect))
		return false;
	if (step->input != CM_INPUT_TIMER && must_settle(transcript, &effect))
		settle(transcript);
	conversation->steps[conversation->count] = *step;
	conversation->steps[conversation->count++].is_stray = !changes_state(&effect);
	if (step->input == CM_INPUT_TIMER)
		await_timer(transcript, step, &effect);
	else
		stimulate(transcript, step, &effect);
	await_due_timers(transcript);
	transcript->needs_time |= prediction_is_timed(&transcript->prediction, step->connection) ||
				  effect.state == CM_STATE_SIDR_REQ_SENT;
	return true;
}

int transcript_finish(struct transcript *transcript, struct error *err)
{
	size_t number = 0;

	EACH(line, transcript->lines)
		if (script_add(&transcript->script, ++number, line->text, err))
			return error_prefix(err, line->text);
	return script_finish(&transcript->script, &number, err);
}

struct transcript *transcript_of(const struct conversation *conversation, enum pace pace)
{
	struct transcript *transcript = transcript_new(&conversation->setup, pace);
	struct error ignored;

	for (size_t i = 0; i < conversation->count; i++)
		transcript_add(transcript, &conversation->steps[i]);
	if (!transcript_finish(transcript, &ignored))
		return transcript;
	transcript_free(transcript);
	return NULL;
}

void transcript_free(struct transcript *transcript)
{
	if (!transcript)
		return;
	EACH(line, transcript->lines)
		free(line->text);
	free(transcript->lines.items);
	free(transcript->rows.items);
	script_free(&transcript->script);
	free(transcript);
}

char *transcript_text(const struct transcript *transcript)
{
	char *text = NULL;
	size_t length;
	FILE *out = memory_check(open_memstream(&text, &length));

	EACH(line, transcript->lines)
		fprintf(out, "%s\n", line->text);
	fclose(out);
	return memory_check(text);
}

bool transcript_passes_dry_run(const struct transcript *transcript)
{
	struct dry_run *dry = dry_run_new(&transcript->script, NULL);
	bool passed;

	if (transcript->conversation.setup.kernel.is_infiniband)
		dry_run_use_infiniband(dry);
	while (dry_run_step(dry))
		;
	passed = dry->run.verdict == SCRIPT_PASSED;
	dry_run_free(dry);
	return passed;
}
