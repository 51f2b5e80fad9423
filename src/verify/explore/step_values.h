/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* The optional fields that a step may give, and where each must show up again. */
#ifndef CMSTRESS_VERIFY_EXPLORE_STEP_VALUES_H
#define CMSTRESS_VERIFY_EXPLORE_STEP_VALUES_H

#include "result/lines.h"
#include "verify/explore/conversation.h"

/* The bits of conversation_step.fields that mean something for the step. */
uint32_t step_optional_fields(const struct conversation_step *step);
/*
 * Appends " NAME=VALUE" for each field that the step gives. The packet that a call sends has the
 * same words.
 */
void step_append_values(const struct conversation_step *step, struct line *line);
/* Appends what the event that the step's packet raises must say of those fields. */
void step_append_reported(const struct conversation_step *step, struct line *line);

#endif
