/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* A call scenario as lines that can be added and taken out, before it becomes text. */
#ifndef CMSTRESS_VERIFY_EXPLORE_CALL_DRAFT_H
#define CMSTRESS_VERIFY_EXPLORE_CALL_DRAFT_H

#include "verify/explore/call_flows.h"

struct draft_line {
	char text[420];
	/*
	 * The line is part of a correct sequence whose results are judged. Such lines go only all
	 * together, since a sound kernel would fail what was left.
	 */
	bool is_judged;
};

typedef LIST_OF(struct draft_line) call_draft;

void draft_add(call_draft *draft, bool is_judged, const char *format, ...) PRINTF_LIKE(3, 4);
/* Replaces the lines of @to. */
void draft_copy(call_draft *to, const call_draft *from);
/* Returns the lines for the caller to free, indented for a reader if @indents. */
char *draft_text(const call_draft *draft, bool indents);
/* Whether the line opens, divides or closes a block. */
bool draft_is_structure(const struct draft_line *line);
/* Removes the branches and blocks that are empty, and a race's lines if it has one branch. */
void draft_tidy(call_draft *draft);

/* call_duels.c. Adds two loops that race on one id. */
void draft_add_duel(call_draft *draft, struct call_dice *dice);

/* call_rounds.c. Replaces @draft with a round of random calls. */
void draft_generate(call_draft *draft, struct call_dice *dice, bool judges);

/* call_shrink.c. Makes @draft as short as it can while @shows still returns true for it. */
void draft_shrink(call_draft *draft, bool (*shows)(void *context, const call_draft *candidate),
		  void *context);

#endif
