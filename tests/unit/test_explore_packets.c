// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* The conversations that exploring packets makes up, and the shrinker. */
#include <stdlib.h>
#include <string.h>

#include "script/dry_run.h"
#include "unit.h"
#include "verify/explore/generator.h"
#include "verify/explore/shrinker.h"
#include "verify/explore/symptom.h"

/* About what a minute brings in the lab. */
#define CONVERSATIONS 1000

static void start(struct generator *generator, uint64_t seed, bool infiniband)
{
	generator_init(generator, seed);
	generator->kernel = (struct kernel_traits){ true, infiniband, true, true };
}

/* Runs it against the userspace CM. @spoil may change or withhold what that answers. */
static struct dry_run *run_dry(const struct transcript *transcript, struct cm_coverage *coverage,
			       void (*spoil)(struct dry_run *dry))
{
	struct dry_run *dry = dry_run_new(&transcript->script, coverage);

	if (transcript->conversation.setup.kernel.is_infiniband)
		dry_run_use_infiniband(dry);
	while (dry_run_step(dry))
		if (spoil)
			spoil(dry);
	return dry;
}

static void assert_passes(const struct transcript *transcript, struct cm_coverage *coverage)
{
	struct dry_run *dry = run_dry(transcript, coverage, NULL);

	if (dry->run.verdict != SCRIPT_PASSED) {
		fputs(transcript_text(transcript), stderr);
		fail_msg("line %zu: expected %s, observed %s", dry->run.line, dry->run.expected,
			 dry->run.observed);
	}
	dry_run_free(dry);
}

static struct transcript *next_finished(struct generator *generator)
{
	struct transcript *transcript = generator_next(generator);
	struct error err;

	if (transcript_finish(transcript, &err)) {
		fputs(transcript_text(transcript), stderr);
		fail_msg("%s", err.text);
	}
	return transcript;
}

static void assert_same_rows(const struct transcript *a, const struct transcript *b)
{
	assert_int_equal(a->rows.count, b->rows.count);
	for (size_t i = 0; i < a->rows.count; i++)
		assert_true(a->rows.items[i].row == b->rows.items[i].row &&
			    a->rows.items[i].state == b->rows.items[i].state);
}

static int count_bad_laps(bool survives)
{
	struct generator generator;
	int count = 0;

	start(&generator, 1, true);
	generator.kernel.survives_bad_lap = survives;
	for (int i = 0; i < CONVERSATIONS / 4; i++) {
		struct transcript *transcript = next_finished(&generator);

		count += script_has_bad_lap(&transcript->script);
		transcript_free(transcript);
	}
	generator_free(&generator);
	return count;
}

static void a_kernel_that_would_hang_gets_no_bad_lap(void **state)
{
	assert_true(count_bad_laps(true) > 0);
	assert_int_equal(count_bad_laps(false), 0);
}

static void every_conversation_is_harmless_and_agrees_with_the_userspace_cm(void **state)
{
	for (int infiniband = 0; infiniband < 2; infiniband++) {
		struct generator generator;

		start(&generator, 1 + (uint64_t)infiniband, infiniband);
		for (int i = 0; i < CONVERSATIONS; i++) {
			struct transcript *brisk = next_finished(&generator);
			struct transcript *careful =
				transcript_of(&brisk->conversation, PACE_CAREFUL);

			assert_non_null(careful);
			assert_same_rows(brisk, careful);
			assert_passes(brisk, NULL);
			assert_passes(careful, NULL);
			transcript_free(brisk);
			transcript_free(careful);
		}
		generator_free(&generator);
	}
}

/* Which rows a scenario cannot reach, or must not. */
static bool is_out_of_reach(enum cm_input input, const struct cm_row *row, enum cm_state state)
{
	const bool is_brief = state == CM_STATE_REQ_RCVD || state == CM_STATE_REP_RCVD;
	const bool is_call = input >= CM_INPUT_CONNECT && input <= CM_INPUT_DESTROY;

	if (row->basis == CM_DEVIATION || row->basis == CM_IMPOSSIBLE ||
	    row->flags & CM_LINUX_KEEPS_RESENDING || is_brief)
		return true;
	/* The agent's "connect" makes the id that all other calls need. */
	if (is_call && (input == CM_INPUT_CONNECT) != (state == CM_STATE_NO_ID))
		return true;
	/* Linux deviates here. */
	if (input == CM_INPUT_REQ && state == CM_STATE_TIMEWAIT)
		return true;
	/* Until its accept, an id has no QP number for a DREQ to get right. */
	if (input == CM_INPUT_DREQ && state == CM_STATE_MRA_REQ_SENT && !row->condition)
		return true;
	/* These timers are the kernel's own choice, and take over a minute to give up. */
	return input == CM_INPUT_TIMER &&
	       (state == CM_STATE_SIDR_REQ_SENT || (state == CM_STATE_REQ_SENT && !row->condition));
}

static void the_conversations_reach_every_row_that_they_can(void **state)
{
	struct cm_coverage coverage = { 0 };
	size_t missed = 0;

	for (int infiniband = 0; infiniband < 2; infiniband++) {
		struct generator generator;

		start(&generator, 3, infiniband);
		for (int i = 0; i < CONVERSATIONS; i++) {
			struct transcript *transcript = next_finished(&generator);

			assert_passes(transcript, &coverage);
			transcript_free(transcript);
		}
		assert_true(generator.used.pairs_reached > 10 * generator.used.rows_reached);
		generator_free(&generator);
	}
	for (enum cm_input input = 0; input < CM_INPUT_COUNT; input++) {
		for (size_t i = 0; i < cm_model[input].count * CM_STATE_COUNT; i++) {
			const struct cm_row *row = &cm_model[input].rows[i / CM_STATE_COUNT];
			const enum cm_state in = i % CM_STATE_COUNT;

			if (!(row->states >> in & 1) || is_out_of_reach(input, row, in) ||
			    coverage.rows[input][in] >> (i / CM_STATE_COUNT) & 1)
				continue;
			print_message("missed: %s in %s, %s\n", cm_model[input].name,
				      cm_state_names[in], cm_condition_text(row->condition));
			missed++;
		}
	}
	assert_int_equal(missed, 0);
}

static char *hundredth_text(uint64_t seed)
{
	struct transcript *transcript = NULL;
	struct generator generator;
	char *text;

	start(&generator, seed, false);
	for (int i = 0; i < 100; i++) {
		transcript_free(transcript);
		transcript = generator_next(&generator);
	}
	text = transcript_text(transcript);
	transcript_free(transcript);
	generator_free(&generator);
	return text;
}

static void a_seed_gives_the_same_conversations(void **state)
{
	char *first = hundredth_text(7), *again = hundredth_text(7), *other = hundredth_text(8);

	assert_string_equal(first, again);
	assert_string_not_equal(first, other);
	free(first);
	free(again);
	free(other);
}

static void every_simpler_form_agrees_with_the_userspace_cm(void **state)
{
	struct generator generator;

	start(&generator, 4, false);
	for (int i = 0; i < 40; i++) {
		struct transcript *transcript = next_finished(&generator), *form;
		struct shrinker shrinker;

		shrinker_init(&shrinker, &transcript->conversation, PACE_CAREFUL, 1);
		while ((form = shrinker_next(&shrinker))) {
			assert_true(conversation_size(&form->conversation) <
				    conversation_size(&transcript->conversation));
			assert_passes(form, NULL);
			shrinker_hear(&shrinker, &form->conversation, false);
			transcript_free(form);
		}
		shrinker_free(&shrinker);
		transcript_free(transcript);
	}
	generator_free(&generator);
}

/* A CM that, one time in twelve, gets the QP number of a DREQ wrong. */
static void spoil_some_dreqs(struct dry_run *dry)
{
	static uint64_t random;

	EACH(mad, dry->packets)
		if (mad->message == CM_DREQ && random_next(&random) % 12 == 0)
			cm_set(mad, CM_QPN, 1);
}

/* Returns whether it failed, and then how, and without the steps that came after. */
static bool fails(const struct transcript *transcript, struct symptom *symptom,
		  struct conversation *cut)
{
	struct dry_run *dry = run_dry(transcript, NULL, spoil_some_dreqs);
	const bool differed = symptom_outcome(transcript, &dry->run) == RUN_DIFFERED;

	*symptom = symptom_of(transcript, &dry->run);
	*cut = symptom_cut(transcript, &dry->run);
	dry_run_free(dry);
	return differed;
}

static void a_rare_fault_shrinks_to_the_steps_that_it_needs(void **state)
{
	struct transcript *transcript = NULL;
	struct symptom first, symptom;
	struct generator generator;
	struct shrinker shrinker;
	struct conversation cut;

	start(&generator, 5, false);
	do {
		transcript_free(transcript);
		transcript = next_finished(&generator);
	} while (!fails(transcript, &first, &cut) || cut.count < 20);
	assert_string_equal(first.subject.text, "DREQ with qpn");
	transcript_free(transcript);
	shrinker_init(&shrinker, &cut, PACE_CAREFUL, 60);
	while ((transcript = shrinker_next(&shrinker))) {
		const bool shows =
			fails(transcript, &symptom, &cut) && symptom_same(&symptom, &first);

		shrinker_hear(&shrinker, shows ? &cut : &transcript->conversation, shows);
		transcript_free(transcript);
	}
	/* Three steps make a connection in either role, and the fourth closes it. */
	assert_int_equal(shrinker.best.count, 4);
	for (size_t i = 0; i < shrinker.best.count; i++)
		assert_int_equal(shrinker.best.steps[i].fields, 0);
	shrinker_free(&shrinker);
	generator_free(&generator);
}

/* A CM that resends its REQ at that time, whatever its state. */
static uint64_t resend_ns;

static void resend_req(struct dry_run *dry)
{
	const struct script_run *run = &dry->run;

	if (dry->now_ns < run->began_ns + resend_ns)
		return;
	EACH(entry, run->entries)
		if (entry->kind == ENTRY_HEARD && !dry->packets.count &&
		    run->verdict == SCRIPT_PASSED)
			*LIST_ADD(dry->packets) = entry->mad;
}

static enum run_outcome outcome_of(const char *statements, uint64_t resend_after_ns)
{
	struct transcript transcript = { .pace = PACE_BRISK };
	char copy[128], *rest = copy;
	enum run_outcome outcome;
	struct dry_run *dry;
	struct error err;
	size_t line = 0;

	text_copy(copy, sizeof(copy), statements);
	for (const char *text; (text = strsep(&rest, ";"));)
		assert_int_equal(script_add(&transcript.script, ++line, text, &err), 0);
	assert_int_equal(script_finish(&transcript.script, &line, &err), 0);
	resend_ns = resend_after_ns;
	dry = run_dry(&transcript, NULL, resend_req);
	outcome = symptom_outcome(&transcript, &dry->run);
	dry_run_free(dry);
	script_free(&transcript.script);
	return outcome;
}

static void only_a_due_resend_of_an_unanswered_req_proves_nothing(void **state)
{
	assert_int_equal(outcome_of("connect;> REQ;silence 1s", HOUR), RUN_AGREED);
	assert_int_equal(outcome_of("connect;> REQ;silence 9s", HOUR), RUN_PROVED_NOTHING);
	assert_int_equal(outcome_of("connect;> REQ;silence 1s;silence 1s", SECOND), RUN_DIFFERED);
	assert_int_equal(
		outcome_of("connect;> REQ;< REJ;event REJECTED;wait 9s;silence 1s", 9 * SECOND),
		RUN_DIFFERED);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(every_conversation_is_harmless_and_agrees_with_the_userspace_cm),
		cmocka_unit_test(the_conversations_reach_every_row_that_they_can),
		cmocka_unit_test(a_seed_gives_the_same_conversations),
		cmocka_unit_test(a_kernel_that_would_hang_gets_no_bad_lap),
		cmocka_unit_test(every_simpler_form_agrees_with_the_userspace_cm),
		cmocka_unit_test(a_rare_fault_shrinks_to_the_steps_that_it_needs),
		cmocka_unit_test(only_a_due_resend_of_an_unanswered_req_proves_nothing),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
