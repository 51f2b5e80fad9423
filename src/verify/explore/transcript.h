/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * A conversation written out as a packet scenario. It keeps the steps from racing with each other
 * and with the kernel's timers, so that only one outcome is right.
 */
#ifndef CMSTRESS_VERIFY_EXPLORE_TRANSCRIPT_H
#define CMSTRESS_VERIFY_EXPLORE_TRANSCRIPT_H

#include "script/script.h"
#include "verify/explore/prediction.h"

/* How long the careful pace waits for the kernel to be done with a packet that has no answer. */
#define CAREFUL_PAUSE (150 * MS)

/*
 * Nothing shows when the kernel is done with a packet that has no answer. The brisk pace follows it
 * with a packet that has one, which is quick, but another processor may answer that first. The
 * careful pace waits. Both take the same rows of the model.
 */
enum pace { PACE_BRISK, PACE_CAREFUL };

/* One row of the model that the conversation takes, in one state. */
struct taken_row {
	unsigned int connection;
	enum cm_input input;
	enum cm_state state;
	const struct cm_row *row;
};

struct transcript_line {
	char *text;
	size_t steps; /* how many steps have begun by this line */
	struct taken_row taken; /* the row that the line checks, which may be NULL */
};

struct transcript {
	struct conversation conversation; /* without the steps that were left out */
	enum pace pace;
	struct prediction prediction;
	LIST_OF(struct transcript_line) lines;
	LIST_OF(struct taken_row) rows;
	struct script script; /* set by transcript_finish() */
	bool needs_time; /* a pause or a short timer matters, so lag can fail the run */

	/* What the kernel may not have got to yet: packets that change nothing, or a change. */
	unsigned int unsettled_strays;
	bool has_unsettled_change;
	char labels[CONVERSATION_CONNECTIONS], last_label;
};

struct transcript *transcript_new(const struct conversation_setup *setup, enum pace pace);
/* Returns false, and adds nothing, if the step must be left out. */
bool transcript_add(struct transcript *transcript, const struct conversation_step *step);
/* Parses the lines. Fails if they check nothing, or could do harm. */
int transcript_finish(struct transcript *transcript, struct error *err);
/* All three at once. Returns NULL if that fails. */
struct transcript *transcript_of(const struct conversation *conversation, enum pace pace);
/* Takes NULL. */
void transcript_free(struct transcript *transcript);

/* The scenario's text, which the caller frees. */
char *transcript_text(const struct transcript *transcript);
/* Whether the scenario passes against the userspace CM, which follows the model by other code. */
bool transcript_passes_dry_run(const struct transcript *transcript);

#endif
