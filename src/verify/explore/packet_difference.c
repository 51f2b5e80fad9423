// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Decides whether a difference from the model is the kernel's fault, and makes a finding of it. */
#include "os/signals.h"
#include "os/system.h"
#include "verify/explore/packet_finding.h"
#include "verify/explore/shrinker.h"

/*
 * A fault that shows one time in twelve shows in this many runs, 999 times in 1000. Once it has,
 * it gets as many again in which to show a second time.
 */
#define CONFIRMING_RUNS 78
#define COUNTING_RUNS 96
/* Inconclusive runs are replaced by others, up to this many times the number wanted. */
#define MOST_EXTRA 2
#define MOST_SPOILT 3
#define MOST_SYMPTOMS 8
#define MOST_ROUNDS 36

struct pursuit {
	struct exploration *exploration;
	struct packet_session *session;
	struct conversation conversation; /* that is being repeated */
	uint64_t wanted, started, conclusive, shown, ends_ns;
	struct symptom first, seen[MOST_SYMPTOMS];
	bool has_recurred; /* the first symptom came in an inconclusive run */
	size_t seen_count;
	struct run_evidence proof, shortest;
	struct shrinker shrinker;
};

static struct transcript *next_repeat(void *context)
{
	struct pursuit *pursuit = context;

	if (pursuit->started >= pursuit->wanted)
		return NULL;
	pursuit->started++;
	return transcript_of(&pursuit->conversation, PACE_CAREFUL);
}

/* Counts the run, and returns whether it differed from the model. */
static bool count_run(struct pursuit *pursuit, const struct transcript *transcript,
		      const struct script_run *run, uint64_t planned)
{
	const enum run_outcome outcome = symptom_outcome(transcript, run);

	if (outcome == RUN_AGREED || outcome == RUN_DIFFERED)
		pursuit->conclusive++;
	else if (pursuit->wanted && pursuit->wanted < MOST_EXTRA * planned)
		pursuit->wanted++;
	return outcome == RUN_DIFFERED;
}

/* A race that even the careful pace lets through is too rare to fail twice in the same way. */
static void on_confirming_run(void *context, const struct transcript *transcript,
			      const struct script_run *run)
{
	struct pursuit *pursuit = context;
	struct symptom symptom;
	bool is_proof = run->verdict == SCRIPT_STUCK || run->verdict == SCRIPT_MALFORMED;

	if (run->verdict != SCRIPT_PASSED && pursuit->wanted)
		pursuit->wanted = MOST_EXTRA * (uint64_t)CONFIRMING_RUNS;
	if (symptom_outcome(transcript, run) == RUN_PROVED_NOTHING) {
		symptom = symptom_of(transcript, run);
		pursuit->has_recurred |= symptom_same(&symptom, &pursuit->first);
	}
	if (!count_run(pursuit, transcript, run, CONFIRMING_RUNS))
		return;
	symptom = symptom_of(transcript, run);
	pursuit->shown++;
	for (size_t i = 0; i < pursuit->seen_count; i++)
		is_proof |= symptom_same(&pursuit->seen[i], &symptom);
	if (is_proof && !pursuit->proof.statements) {
		evidence_take(&pursuit->proof, transcript, run);
		pursuit->wanted = 0;
	} else if (pursuit->seen_count < MOST_SYMPTOMS) {
		pursuit->seen[pursuit->seen_count++] = symptom;
	}
}

/* Once a fault is proved, a run is inconclusive only where lag is known to explain the failure. */
static bool shows_it(const struct pursuit *pursuit, const struct transcript *transcript,
		     const struct script_run *run)
{
	const struct symptom symptom = symptom_of(transcript, run);

	return symptom_same(&symptom, &pursuit->proof.symptom) &&
	       !script_run_lag_excuse(run).text[0];
}

static struct transcript *next_form(void *context)
{
	struct pursuit *pursuit = context;

	return system_now_ns() < pursuit->ends_ns ? shrinker_next(&pursuit->shrinker) : NULL;
}

static void on_form(void *context, const struct transcript *transcript,
		    const struct script_run *run)
{
	struct pursuit *pursuit = context;
	const bool shows = shows_it(pursuit, transcript, run);
	const struct conversation tried =
		shows ? symptom_cut(transcript, run) : transcript->conversation;

	if (shows || symptom_outcome(transcript, run) != RUN_PROVED_NOTHING)
		shrinker_hear(&pursuit->shrinker, &tried, shows);
}

static void on_counting_run(void *context, const struct transcript *transcript,
			    const struct script_run *run)
{
	struct pursuit *pursuit = context;

	if (!shows_it(pursuit, transcript, run)) {
		count_run(pursuit, transcript, run, COUNTING_RUNS);
		return;
	}
	pursuit->conclusive++;
	if (!pursuit->shown++)
		evidence_take(&pursuit->shortest, transcript, run);
}

static int repeat(struct pursuit *pursuit, const struct conversation *conversation, uint64_t runs,
		  struct error *err)
{
	pursuit->conversation = *conversation;
	pursuit->wanted = runs;
	pursuit->started = pursuit->conclusive = pursuit->shown = 0;
	pursuit->has_recurred = false;
	pursuit->session->next = next_repeat;
	return packet_session_run(pursuit->session, pursuit->exploration, err);
}

/* Each form is tried often enough to show a fault as frequent as this one, 19 times in 20. */
static int shorten(struct pursuit *pursuit, struct error *err)
{
	const uint64_t rounds = min_u64(3 * pursuit->conclusive / pursuit->shown - 2, MOST_ROUNDS);
	struct packet_session *session = pursuit->session;
	int failed;

	exploration_say(pursuit->exploration, "shortening: %s", pursuit->proof.what.text);
	shrinker_init(&pursuit->shrinker, &pursuit->proof.conversation, PACE_CAREFUL, rounds);
	pursuit->ends_ns = system_now_ns() + SHORTENING_TIME;
	session->next = next_form;
	session->ended = on_form;
	failed = packet_session_run(session, pursuit->exploration, err);
	session->ended = on_counting_run;
	if (!failed && !signals_stop())
		failed = repeat(pursuit, &pursuit->shrinker.best, COUNTING_RUNS, err);
	shrinker_free(&pursuit->shrinker);
	return failed;
}

static int report(struct pursuit *pursuit, struct error *err)
{
	struct explore_finding finding = { .shown = pursuit->shown, .tried = pursuit->conclusive };
	struct run_evidence *evidence = &pursuit->proof;
	int failed = 0;

	if (!signals_stop())
		failed = shorten(pursuit, err);
	if (pursuit->shortest.statements) {
		evidence = &pursuit->shortest;
		finding.shown = pursuit->shown;
		finding.tried = pursuit->conclusive;
	} else {
		finding.caveat = failed || signals_stop() ?
					 "the search for a shorter scenario was interrupted" :
					 "a shorter scenario showed the fault once but not again, "
					 "so the longer one is given";
	}
	evidence_report(evidence, &finding, pursuit->exploration);
	return failed;
}

/*
 * A rare fault leaves most runs agreeing, so what counts is how many of the others were
 * inconclusive.
 */
static enum suspicion judge(const struct pursuit *pursuit)
{
	if (pursuit->proof.statements)
		return SUSPICION_PROVED;
	if (pursuit->conclusive < CONFIRMING_RUNS ||
	    pursuit->started >= pursuit->conclusive + MOST_SPOILT)
		return pursuit->has_recurred ? SUSPICION_RECURRING : SUSPICION_UNDECIDED;
	return SUSPICION_DROPPED;
}

int packet_difference_pursue(struct exploration *exploration, const struct run_evidence *suspect,
			     struct packet_session *session, enum suspicion *suspicion,
			     struct error *err)
{
	struct pursuit pursuit = { .exploration = exploration,
				   .session = session,
				   .first = suspect->symptom };
	int failed;

	session->ended = on_confirming_run;
	session->context = &pursuit;
	session->stops_at_report = false;
	failed = repeat(&pursuit, &suspect->conversation, CONFIRMING_RUNS, err);
	if (!failed && !signals_stop() && judge(&pursuit) != SUSPICION_PROVED &&
	    judge(&pursuit) != SUSPICION_DROPPED) {
		session->is_gentle = true;
		failed = repeat(&pursuit, &suspect->conversation, CONFIRMING_RUNS, err);
	}
	*suspicion = judge(&pursuit);
	if (*suspicion == SUSPICION_PROVED && failed)
		evidence_report(&pursuit.proof,
				&(struct explore_finding){
					.caveat = "the scenario could not be shortened" },
				exploration);
	else if (*suspicion == SUSPICION_PROVED)
		failed = report(&pursuit, err);
	evidence_clear(&pursuit.proof);
	evidence_clear(&pursuit.shortest);
	session->context = NULL;
	return failed;
}
