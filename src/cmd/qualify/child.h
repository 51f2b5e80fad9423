/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Runs one part of verify --all, as the very command that its report names. */
#ifndef CMSTRESS_CMD_QUALIFY_CHILD_H
#define CMSTRESS_CMD_QUALIFY_CHILD_H

#include "cmd/qualify/qualification.h"
#include "verify/saved.h"

/*
 * The first argument of such a command. It stands for --quiet --json -, and a server with --once
 * does not count the command's runs.
 */
#define PART_ARGUMENT "--part-of-all"

/* Runs cmstress with those arguments, and fills in @part. Signals to stop are passed on. */
void part_run(struct part *part, const operand_list *arguments, bool shows_progress);

#endif
