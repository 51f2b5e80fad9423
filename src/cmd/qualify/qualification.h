/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * A qualification: what verify --all found. Each of its parts is one cmstress command, and keeps
 * that command's JSON whole. Every format is made from those, so a saved one renders as a new one.
 */
#ifndef CMSTRESS_CMD_QUALIFY_QUALIFICATION_H
#define CMSTRESS_CMD_QUALIFY_QUALIFICATION_H

#include "report/checklist.h"
#include "report/outputs.h"
#include "verify/testbed.h"

/* In the order in which they run and are reported. */
enum part_kind {
	PART_DOCTOR,
	PART_SCENARIOS,
	PART_SCALE,
	PART_PACKETS,
	PART_TIMERS,
	PART_DREP_IN_TIMEWAIT,
	PART_DREP_AFTER_TIMEWAIT,
	PART_OWN_SCENARIOS,
	PART_EXPLORE_CALLS,
	PART_EXPLORE_PACKETS,
	/* verify --all runs none of the rest. */
	PART_RUN, /* any run that report was asked to join */
	PART_LAB, /* what cmstress-lab found once the guests had gone */
	PART_KINDS
};

enum part_state {
	PART_PASSED,
	PART_FAILED,
	PART_SKIPPED, /* these hosts cannot run it */
	PART_INCOMPLETE, /* it was tried, and could not get to its end */
	PART_NOT_REACHED, /* verify --all was stopped first */
	PART_STATES
};

struct part {
	enum part_kind kind;
	enum part_state state;
	double seconds;
	bool is_partial; /* it ran only the scenarios that had not passed before */
	bool needs_other_client; /* it was skipped, and a client with the other kind of CM can run it */
	struct line command; /* that ran it, or that would */
	struct line reason; /* why it did not pass, unless its checks say so */
	line_list details; /* more of the reason */
	line_list operands; /* the scenarios that it was to run, unless those were all */
	json_t *result; /* the command's --json, or NULL */

	/* From @result. */
	checklist checks;
	struct testbed *testbed; /* never NULL */
	line_list ran, unreached; /* operands for those of its scenarios */
	line_list cautions; /* what could not be judged, and the kernels' warnings */
};

struct qualification {
	LIST_OF(struct part) parts;
	line_list commands; /* one for each verify --all that was joined */
	uint64_t began_unix_us, seed; /* the seed may be UNSET */
	bool is_rerun; /* it holds only what had not passed in an earlier result */
};

enum saved_kind { SAVED_RUN, SAVED_VERIFY, SAVED_DOCTOR, SAVED_TIMERS, SAVED_QUALIFICATION };

/* names.c */
extern const char *const part_names[], *const part_titles[], *const part_purposes[];
extern const char *const part_state_names[];

/* part.c */
/* Which command wrote @doc. Whatever is not recognised counts as a run, whose reader refuses it. */
enum saved_kind saved_kind_of(const json_t *doc);
/* Fails if a later release wrote @doc in a format that this one does not know. */
int saved_check_format(const json_t *doc, struct error *err);
/* Returns the new part, which stays valid until the next is added. */
struct part *qualification_add(struct qualification *all, enum part_kind kind);
/* Keeps a reference to @result, and sets the part's checks and state from it. */
int part_take_result(struct part *part, json_t *result, struct error *err);
/* Returns the run in @doc, judged again by its own gates, or NULL. */
struct result *part_read_run(const json_t *doc, struct error *err);
void part_free(struct part *part);
void qualification_free(struct qualification *all);

/* file.c */
json_t *qualification_to_json(const struct qualification *all);
/* Adds the parts of a saved qualification, or makes one part of any other result. */
int qualification_read(struct qualification *all, json_t *doc, struct error *err);

/* join.c. Call it after reading, even of one result. It fails if the servers differ. */
int qualification_join(struct qualification *all, struct error *err);

/* summary.c */
size_t qualification_count(const struct qualification *all, enum part_state state);
enum status qualification_status(const struct qualification *all);
struct line qualification_headline(const struct qualification *all);
/* Gives @sink the server, each client, the date and the commands. */
void qualification_describe(const struct qualification *all, const struct summary_sink *sink);
/* The part's name, and its client if another part has the same name. */
struct words part_label(const struct qualification *all, const struct part *part);
/* The counts of the part's checks, or its reason. */
struct line part_outcome(const struct part *part);
/* Whether the check was skipped, and other hosts or options could run it. */
bool part_misses(const struct part *part, const struct checklist_item *item);
size_t part_count_missed(const struct part *part);
/* Adds a line for each reason why checks were skipped, with their names. */
void part_list_skips(const struct part *part, line_list *lines);

/* formats.c. Writes the text and every output that is open. Returns the exit status, or -1. */
int qualification_report(const struct qualification *all, struct outputs *outputs, bool verbose,
			 struct error *err);
/* html.c */
void qualification_write_html(FILE *out, const struct qualification *all);

struct check_changes {
	size_t newly_failing, in_both;
	bool lacks_subject; /* B has no check of a subject that passed in A */
};

/* changes.c. Prints what changed from @a to @b. */
struct check_changes qualification_compare(FILE *out, const struct qualification *a,
					   const struct qualification *b);

#endif
