// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * Finds the conversation behind a report in a kernel's log. A report does not say which of those
 * that ran together caused it, so each trial has a session to itself.
 */
#include <stdlib.h>
#include <string.h>

#include "os/signals.h"
#include "os/system.h"
#include "verify/explore/packet_finding.h"
#include "verify/explore/shrinker.h"

#define TRIAL_RUNS 48
#define QUICK_TRIAL_RUNS 4

struct search {
	struct exploration *exploration;
	const struct kernel_report *report;
	const struct conversation *list; /* that take turns in this trial */
	size_t count;
	uint64_t runs, started;
	struct run_evidence evidence; /* of a run in the last trial */
	bool counts; /* a trial goes on after the first report */
	bool is_broken;
};

static struct transcript *next_run(void *context)
{
	struct search *search = context;

	if (search->started == search->runs)
		return NULL;
	return transcript_of(&search->list[search->started++ % search->count], PACE_BRISK);
}

static void on_run(void *context, const struct transcript *transcript, const struct script_run *run)
{
	struct search *search = context;

	if (!search->evidence.statements && run->verdict != SCRIPT_CANNOT_RUN)
		evidence_take(&search->evidence, transcript, run);
}

/* A first line also has the numbers of a processor, a process or an address, which vary. */
static bool same_but_for_numbers(const char *a, const char *b)
{
	static const char digits[] = "0123456789abcdef";

	for (;; a++, b++) {
		a += strspn(a, digits);
		b += strspn(b, digits);
		if (*a != *b || !*a)
			return *a == *b;
	}
}

/* Runs the conversations in turn, and returns how often the kernel made the report again. */
static uint64_t trial(struct search *search, const struct conversation *list, size_t count,
		      uint64_t runs)
{
	struct packet_session session = { next_run, on_run, .context = search,
					  .stops_at_report = !search->counts };
	uint64_t reports = 0;
	struct error err;

	search->is_broken |= signals_stop();
	if (search->is_broken)
		return 0;
	search->list = list;
	search->count = count;
	search->runs = runs;
	search->started = 0;
	evidence_clear(&search->evidence);
	search->is_broken = packet_session_run(&session, search->exploration, &err);
	for (size_t i = 0; i < session.log.count; i++)
		if (same_but_for_numbers(session.log.reports[i].first_line,
					 search->report->first_line))
			reports += session.log.reports[i].count;
	free(session.near_report.items);
	return reports;
}

/* Returns the one that causes the report if any does, provided that no other has to run with it. */
static const struct conversation *bisect(struct search *search, const struct conversation *list,
					 size_t count)
{
	while (count > 1) {
		const size_t half = count / 2;

		if (trial(search, list, half, max_u64(half, TRIAL_RUNS))) {
			count = half;
		} else {
			list += half;
			count -= half;
		}
	}
	return list;
}

static void shorten(struct search *search, struct conversation *conversation, uint64_t runs)
{
	const uint64_t ends_ns = system_now_ns() + SHORTENING_TIME;
	struct transcript *form;
	struct shrinker shrinker;

	shrinker_init(&shrinker, conversation, PACE_BRISK, 1);
	while (!search->is_broken && system_now_ns() < ends_ns &&
	       (form = shrinker_next(&shrinker))) {
		shrinker_hear(&shrinker, &form->conversation,
			      trial(search, &form->conversation, 1, runs));
		transcript_free(form);
	}
	*conversation = shrinker.best;
	shrinker_free(&shrinker);
}

/* Leaves the evidence of a scenario that causes the report, or returns why there is none. */
static const char *find_cause(struct search *search, const conversation_list *near,
			      struct explore_finding *finding)
{
	struct conversation cause;
	uint64_t reports;

	if (!near->count || !trial(search, near->items, near->count, 2 * near->count + TRIAL_RUNS))
		return "the kernel did not log the report again, so there is no scenario for it; a "
		       "kernel logs many reports only once per boot";
	cause = *bisect(search, near->items, near->count);
	search->counts = true;
	reports = trial(search, &cause, 1, TRIAL_RUNS);
	if (!reports)
		return "the kernel logged the report again when many conversations ran together, "
		       "but not for any one alone, so there is no scenario for it";
	shorten(search, &cause, reports >= TRIAL_RUNS ? QUICK_TRIAL_RUNS : TRIAL_RUNS);
	reports = trial(search, &cause, 1, TRIAL_RUNS);
	finding->shown = min_u64(reports, TRIAL_RUNS);
	finding->tried = TRIAL_RUNS;
	return NULL;
}

void packet_report_pursue(struct exploration *exploration, const struct packet_session *session,
			  bool may_repeat)
{
	struct search search = { .exploration = exploration,
				 .report = session->log.reports,
				 .is_broken = !may_repeat };
	const struct kernel_sentence what = kernel_report_describe(search.report);
	struct explore_finding finding = { .what = what.text, .log = &session->log };

	if (may_repeat)
		exploration_say(exploration, "looking for the cause: %s", what.text);
	finding.caveat = find_cause(&search, &session->near_report, &finding);
	if (search.is_broken) {
		finding.caveat = "the search for the packets that cause the report could not be "
				 "started or finished, so there is no scenario for it";
		finding.shown = finding.tried = 0;
	}
	if (finding.caveat)
		evidence_clear(&search.evidence);
	evidence_report(&search.evidence, &finding, exploration);
}
