/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* cmstress verify. */
#ifndef CMSTRESS_VERIFY_VERIFY_H
#define CMSTRESS_VERIFY_VERIFY_H

#include "verify/command.h"

struct verify_choices {
	bool list, all;
	const char *failed; /* a saved result, or NULL */
	const char *show; /* or NULL */
	uint64_t repeats; /* how many times each scenario runs */
	uint64_t explore_ns; /* how long to explore instead, or UNSET */
	bool plans_need_kernel; /* with the userspace CM, plan scenarios are left to another client */
	bool is_part; /* verify --all started this process */
	const char *save; /* the folder for what exploring finds, or NULL */
};

/*
 * The operands name built-in scenarios, their subjects, files or folders. Returns the exit status,
 * or -1.
 */
int verify_run(const struct command_request *request, const struct verify_choices *choices,
	       struct error *err);

#endif
