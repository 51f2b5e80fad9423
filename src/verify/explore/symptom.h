/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* How a conversation failed, in terms that stay the same when other steps are left out. */
#ifndef CMSTRESS_VERIFY_EXPLORE_SYMPTOM_H
#define CMSTRESS_VERIFY_EXPLORE_SYMPTOM_H

#include "script/run.h"
#include "verify/explore/exploration.h"
#include "verify/explore/transcript.h"

struct symptom {
	enum script_verdict verdict;
	const struct cm_row *row; /* that the failed line checks; NULL for a surplus answer */
	struct words subject; /* such as "REP with srq", or the surplus packet or event */
};

/* What a report needs of one run, which may also be one that passed. */
struct run_evidence {
	struct conversation conversation; /* up to the step that failed */
	struct symptom symptom;
	struct line what;
	char *statements; /* NULL while there is no evidence */
	struct scenario_try try;
};

enum run_outcome {
	RUN_AGREED,
	RUN_DIFFERED,
	RUN_PROVED_NOTHING, /* the run differed, but lag may be why */
	RUN_SKIPPED, /* the server could not run it */
};

enum run_outcome symptom_outcome(const struct transcript *transcript, const struct script_run *run);
struct symptom symptom_of(const struct transcript *transcript, const struct script_run *run);
bool symptom_same(const struct symptom *a, const struct symptom *b);
/* The conversation without the steps that come after the line that failed. */
struct conversation symptom_cut(const struct transcript *transcript, const struct script_run *run);

/* Replaces what @evidence holds, which starts as all zeros. */
void evidence_take(struct run_evidence *evidence, const struct transcript *transcript,
		   const struct script_run *run);
void evidence_clear(struct run_evidence *evidence);
/* Completes @finding from the evidence, reports it, and clears the evidence. */
void evidence_report(struct run_evidence *evidence, struct explore_finding *finding,
		     struct exploration *exploration);

#endif
