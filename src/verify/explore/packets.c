// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Explores packets: runs conversations until the time is up, or until one brings out a fault. */
#include <stdlib.h>
#include <string.h>

#include "os/signals.h"
#include "os/system.h"
#include "verify/explore/generator.h"
#include "verify/explore/packet_finding.h"

/* The first release that cancels its REP when a DREQ follows an MRA: see on_dreq[] in model.c. */
#define CANCELS_REP_SINCE "5.18"

struct packet_explorer {
	struct exploration *exploration;
	uint64_t ends_ns;
	struct generator generator;
	struct row_counts reached; /* by the conversations that agreed with the model */
	uint64_t conversations, steps, spoilt, skipped, unconfirmed, undecided;
	struct line recurring; /* a difference that came again but could not be judged */
	struct run_evidence suspect; /* the shortest failure of this session */
	struct words why_skipped;
	bool has_begun, must_reconnect, has_found;
};

static struct kernel_traits traits_of(const struct testbed *testbed)
{
	const struct device_facts *server = &testbed->devices[ROLE_SERVER];

	if (!testbed->known)
		return (struct kernel_traits){ .is_known = false };
	return (struct kernel_traits){
		.is_known = true,
		.is_infiniband = server->transport == TRANSPORT_INFINIBAND,
		.cancels_rep_after_mra = strverscmp(server->kernel, CANCELS_REP_SINCE) >= 0,
		.survives_bad_lap = strverscmp(server->kernel, AGENT_BAD_LAP_SAFE_SINCE) >= 0
	};
}

static struct transcript *next_conversation(void *context)
{
	struct packet_explorer *explorer = context;

	explorer->generator.kernel = traits_of(explorer->exploration->testbed);
	while (!explorer->suspect.statements && !explorer->must_reconnect &&
	       system_now_ns() < explorer->ends_ns) {
		struct transcript *transcript = generator_next(&explorer->generator);
		struct error ignored;

		if (!transcript_finish(transcript, &ignored))
			return transcript;
		transcript_free(transcript);
	}
	return NULL;
}

static bool is_better_suspect(const struct run_evidence *suspect,
			      const struct transcript *transcript, const struct script_run *run)
{
	if (!suspect->statements)
		return true;
	if (suspect->symptom.verdict == SCRIPT_STUCK || run->verdict == SCRIPT_STUCK)
		return suspect->symptom.verdict != SCRIPT_STUCK;
	if ((suspect->symptom.verdict == SCRIPT_MALFORMED) != (run->verdict == SCRIPT_MALFORMED))
		return run->verdict == SCRIPT_MALFORMED;
	return symptom_cut(transcript, run).count < suspect->conversation.count;
}

static void on_conversation(void *context, const struct transcript *transcript,
			    const struct script_run *run)
{
	struct packet_explorer *explorer = context;
	const bool disturbed = explorer->exploration->disturbed;
	const enum run_outcome outcome = symptom_outcome(transcript, run);

	if (outcome == RUN_SKIPPED) {
		explorer->skipped++;
		explorer->why_skipped = words_format("%s", run->observed);
		/* The server's device may have been replaced, and its agent knows only the old one. */
		explorer->must_reconnect |= disturbed;
	} else if (outcome == RUN_AGREED) {
		explorer->conversations++;
		explorer->steps += transcript->conversation.count;
		row_counts_add(&explorer->reached, transcript);
	} else if (outcome == RUN_PROVED_NOTHING || (disturbed && run->verdict != SCRIPT_STUCK)) {
		explorer->spoilt++;
		explorer->must_reconnect |= disturbed && run->verdict == SCRIPT_MISSING;
	} else if (is_better_suspect(&explorer->suspect, transcript, run)) {
		evidence_take(&explorer->suspect, transcript, run);
	}
}

/* The server makes no more calls after one that is stuck, and each repeat would strand a thread. */
static void report_stuck_call(struct packet_explorer *explorer, const struct kernel_log *log)
{
	struct explore_finding finding = {
		.log = log,
		.caveat = "the scenario was neither repeated nor shortened, since each repeat "
			  "would leave another call stuck in the server's kernel"
	};

	evidence_report(&explorer->suspect, &finding, explorer->exploration);
	explorer->has_found = true;
}

static void report_stuck_probe(struct packet_explorer *explorer, const struct kernel_log *log)
{
	struct explore_finding finding = {
		.what = "a call into the server's kernel did not return while the path was probed",
		.try.lag_ns = UNSET,
		.log = log,
		.caveat = "no conversation was running, so there is no scenario"
	};

	exploration_add_finding(explorer->exploration, &finding);
	explorer->has_found = true;
}

/* No race explains a malformed packet, so it is a finding even if it never comes again. */
static void report_malformed(struct packet_explorer *explorer)
{
	struct explore_finding finding = {
		.caveat =
			"the malformed packet was seen only once, so the scenario is not shortened"
	};

	evidence_report(&explorer->suspect, &finding, explorer->exploration);
	explorer->has_found = true;
}

static void note_unproved(struct packet_explorer *explorer, enum suspicion suspicion)
{
	static const char *const how[] = {
		[SUSPICION_DROPPED] = "a difference from the model was seen once, but not when "
				      "repeated more slowly",
		[SUSPICION_UNDECIDED] =
			"a difference from the model was seen once, and could not be judged",
		[SUSPICION_RECURRING] =
			"a difference from the model was seen again, but could not be judged",
	};

	explorer->unconfirmed += suspicion == SUSPICION_DROPPED;
	explorer->undecided += suspicion != SUSPICION_DROPPED;
	if (suspicion == SUSPICION_RECURRING)
		explorer->recurring = explorer->suspect.what;
	exploration_say(explorer->exploration, "%s: %s", how[suspicion],
			explorer->suspect.what.text);
}

static int pursue_suspect(struct packet_explorer *explorer, struct packet_session *session,
			  struct error *err)
{
	struct run_evidence *suspect = &explorer->suspect;
	struct transcript *careful = transcript_of(&suspect->conversation, PACE_CAREFUL);
	enum suspicion suspicion = SUSPICION_UNDECIDED;
	int failed = 0;

	/* A scenario that the userspace CM fails too would show only a mistake in cmstress. */
	if (careful && transcript_passes_dry_run(careful) && !signals_stop())
		failed = packet_difference_pursue(explorer->exploration, suspect, session,
						  &suspicion, err);
	transcript_free(careful);
	explorer->has_found = suspicion == SUSPICION_PROVED;
	if (!explorer->has_found && suspect->symptom.verdict != SCRIPT_MALFORMED)
		note_unproved(explorer, suspicion);
	return failed;
}

/* Explores until something needs following up, and follows that up. */
static int explore_once(struct packet_explorer *explorer, struct error *err)
{
	struct exploration *exploration = explorer->exploration;
	struct packet_session session = { next_conversation, on_conversation, explorer,
					  .stops_at_report = true };
	int failed;

	explorer->must_reconnect = false;
	failed = packet_session_run(&session, exploration, err);
	explorer->has_begun |= session.began;
	if (explorer->suspect.symptom.verdict == SCRIPT_STUCK) {
		report_stuck_call(explorer, &session.log);
	} else {
		if (explorer->suspect.statements && !failed && !kernel_log_fails(&session.log))
			failed = pursue_suspect(explorer, &session, err);
		if (explorer->suspect.symptom.verdict == SCRIPT_MALFORMED && !explorer->has_found)
			report_malformed(explorer);
		if (session.stuck_in_probe) {
			report_stuck_probe(explorer, &session.log);
		} else if (kernel_log_fails(&session.log)) {
			packet_report_pursue(exploration, &session,
					     !failed && !exploration->disturbed);
			explorer->has_found = true;
		}
	}
	evidence_clear(&explorer->suspect);
	free(session.near_report.items);
	return failed;
}

static struct transcript *no_conversation(void *context)
{
	return NULL;
}

/* A server with --once counts only this session, so it serves all the others. */
static void take_leave(const struct exploration *exploration)
{
	struct packet_session session = { no_conversation, .is_last = true };
	struct testbed testbed = { .known = false };
	struct exploration apart = *exploration;
	struct error ignored;

	apart.testbed = &testbed;
	packet_session_run(&session, &apart, &ignored);
}

static void give_counts(const struct packet_explorer *explorer)
{
	struct exploration *exploration = explorer->exploration;

	if (explorer->skipped && !explorer->has_found)
		exploration_say(exploration, "some conversations could not run: %s",
				explorer->why_skipped.text);
	exploration_count(exploration, "conversations", explorer->conversations);
	if (!explorer->conversations)
		return;
	exploration_count(exploration, "steps", explorer->steps);
	exploration_count(exploration, "rows_reached", explorer->reached.rows_reached);
	exploration_count(exploration, "pairs_reached", explorer->reached.pairs_reached);
	exploration_count(exploration, "inconclusive", explorer->spoilt);
	exploration_count(exploration, "unconfirmed", explorer->unconfirmed);
	exploration_count(exploration, "undecided", explorer->undecided);
	exploration_count(exploration, "skipped", explorer->skipped);
}

int explore_packets(struct exploration *exploration, struct error *err)
{
	struct packet_explorer *explorer = memory_new(1, sizeof(*explorer));
	int failed;

	explorer->exploration = exploration;
	explorer->ends_ns = system_now_ns() + exploration->duration_ns;
	generator_init(&explorer->generator, exploration->seed);
	row_counts_init(&explorer->reached);
	do {
		failed = explore_once(explorer, err);
		if (failed && exploration->disturbed && !explorer->has_found) {
			signals_await(1);
			if (explorer->has_begun || system_now_ns() < explorer->ends_ns)
				failed = 0;
		}
	} while (!failed && !explorer->has_found && !signals_stop() &&
		 system_now_ns() < explorer->ends_ns);
	if (!failed && !signals_stop())
		take_leave(exploration);
	if (!failed && !explorer->has_found && explorer->recurring.text[0])
		failed = error_set(err, STATUS_CANNOT_RUN,
				   "the hosts were too busy to judge a repeated difference from "
				   "the model; retry with less load: %s",
				   explorer->recurring.text);
	give_counts(explorer);
	generator_free(&explorer->generator);
	row_counts_free(&explorer->reached);
	free(explorer);
	return failed;
}
