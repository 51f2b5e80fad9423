/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Finds scenarios, in the program or in files, and has each parsed as its kind. */
#ifndef CMSTRESS_VERIFY_LOAD_H
#define CMSTRESS_VERIFY_LOAD_H

#include "verify/scenario.h"

typedef LIST_OF(struct scenario *) scenario_list;

/*
 * Adds the scenarios that the operands name, or with no operands the built-in ones of the @usual
 * kind; call scenarios come with plan scenarios. They are sorted in the order in which they run.
 * Free the list even if this fails.
 */
int scenarios_load(scenario_list *list, const char *const *operands, size_t count,
		   enum scenario_kind usual, struct error *err);
/* Parses @text and adds it as one scenario. */
int scenarios_add(scenario_list *list, const char *path, const char *text, size_t length,
		  struct error *err);
/* Whether a built-in call scenario has just these statements. */
bool scenarios_have_calls(const char *statements);
/* Whether a built-in scenario has that path, as in "plan/reject.cms". */
bool scenarios_have_path(const char *path);
/* The operand of verify that names this scenario and no other. */
struct pathname scenario_operand(const struct scenario *scenario);
void scenarios_free(scenario_list *list);

#endif
