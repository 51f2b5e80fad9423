/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * Checks and their outcomes, whichever command made them: scenarios, host checks, timers or a run.
 * verify's page, the report of verify --all and compare all work from such a list.
 */
#ifndef CMSTRESS_REPORT_CHECKLIST_H
#define CMSTRESS_REPORT_CHECKLIST_H

#include "report/markup.h"

/* From the worst to the best. */
enum checklist_state {
	CHECKLIST_FAILED,
	CHECKLIST_WARNED,
	CHECKLIST_DEVIATED, /* the kernel is known to get it wrong, and it did so in the known way */
	CHECKLIST_SKIPPED,
	CHECKLIST_PASSED,
	CHECKLIST_STATES,
};

struct captioned_ladder {
	struct line caption; /* may be empty */
	ladder_steps steps;
};

struct checklist_item {
	/* Together these identify the check from one result to the next. */
	char subject[256], name[256];
	enum checklist_state state;
	double seconds;
	struct line purpose; /* what it checks, or for a host check what it found */
	struct line reason; /* why it did not pass */
	line_list details;
	LIST_OF(struct captioned_ladder) ladders;
};

typedef LIST_OF(struct checklist_item) checklist;

struct check_counts {
	size_t in_state[CHECKLIST_STATES];
};

extern const char *const checklist_state_names[CHECKLIST_STATES];

/* Returns the new item, which stays valid until the next is added. */
struct checklist_item *checklist_add(checklist *list, const char *subject, const char *name,
				     enum checklist_state state);
/* Copies the steps. A ladder with none is left out. */
void checklist_add_ladder(struct checklist_item *item, const char *caption,
			  const ladder_steps *steps);
/* Returns the first item of the list with @item's subject and name, or NULL. */
const struct checklist_item *checklist_find(const checklist *list,
					    const struct checklist_item *item);
void checklist_item_free(struct checklist_item *item);
void checklist_free(checklist *list);

/* Counts the items of that @subject, or all if it is NULL. */
struct check_counts checklist_count(const checklist *list, const char *subject);
/* Such as "1 failed, 21 passed, 2 skipped". A state that no check has is left out. */
struct words check_counts_text(const struct check_counts *counts);
/* Adds the item's details, and its ladders as text. */
void checklist_item_lines(const struct checklist_item *item, line_list *lines);
void checklist_add_to_junit(const checklist *list, struct junit_suite *suite);

/* checklist_html.c. Each writes inside a page from page_begin(). */
/* The checks that failed, unfolded. */
void checklist_html_failures(FILE *out, const checklist *list);
/* Every check under its subject, with the worst first. Those that failed are only named. */
void checklist_html_subjects(FILE *out, const checklist *list);
/* Explains the states that occur in @counts, other than passed and failed. */
void checklist_html_legend(FILE *out, const struct check_counts *counts);

#endif
