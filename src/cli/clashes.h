/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Refuses a command line on which an output would destroy a file. */
#ifndef CMSTRESS_CLI_CLASHES_H
#define CMSTRESS_CLI_CLASHES_H

#include "cli/settings.h"

/*
 * Fails if an output, or the part file of one, is also an input or another output, or would
 * replace a result, log, capture or scenario with a file of another kind. It changes no file.
 */
int clashes_check(const struct settings *settings, struct error *err);
/*
 * Whether the name after --json and the operands that follow it look like the expansion of one
 * shell pattern, as in "--json r-*.json": they begin alike, or are all that a leading '*' matches.
 */
bool clashes_json_is_from_pattern(const struct settings *settings);

#endif
