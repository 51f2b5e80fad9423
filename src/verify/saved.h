/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Reads back what verify --json wrote, in this release or an earlier one. */
#ifndef CMSTRESS_VERIFY_SAVED_H
#define CMSTRESS_VERIFY_SAVED_H

#include "verify/formats.h"

typedef LIST_OF(char *) operand_list;

struct saved_verdicts {
	struct verdicts verdicts; /* points into the rest, so the struct must not move */
	struct testbed testbed;
	LIST_OF(struct scenario_verdict) list;
	scenario_list scenarios; /* with only what the formats need: none can be run */
	line_list not_reached; /* operands for those that a verify that was stopped did not run */
	struct line stopped, others;
	size_t room; /* the bytes that reading may still take */
};

/* @doc must outlive @saved, which starts as zeros. Free it even if this fails. */
int saved_verdicts_read(struct saved_verdicts *saved, const json_t *doc, struct error *err);
void saved_verdicts_free(struct saved_verdicts *saved);
/*
 * Adds an operand of verify for each scenario that failed, was skipped or was not reached. Returns
 * false if something else did not pass, so that only the whole command can try it again.
 */
bool saved_verdicts_unpassed(const struct saved_verdicts *saved, operand_list *operands);
/* Adds a copy of @operand. */
void operands_add(operand_list *operands, const char *operand);
void operands_free(operand_list *operands);

#endif
