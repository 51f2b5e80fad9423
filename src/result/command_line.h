/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* A command line for a report, quoted so that a shell would take it. */
#ifndef CMSTRESS_RESULT_COMMAND_LINE_H
#define CMSTRESS_RESULT_COMMAND_LINE_H

#include "result/lines.h"

/* @words are the arguments of cmstress, and end with NULL. */
struct line command_line_of(const char *const *words);
/* Adds the seed that was @used, unless the command line had @given one, which is otherwise UNSET. */
struct line command_line_with_seed(const struct line *command, uint64_t given, uint64_t used);

#endif
