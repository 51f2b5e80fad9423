/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* cmstress verify, and the request that it shares with the other subcommands that make many runs. */
#ifndef CMSTRESS_VERIFY_SUITE_H
#define CMSTRESS_VERIFY_SUITE_H

#include "client/client.h"
#include "report/outputs.h"

struct command_request {
	struct run_request run;
	const struct report_request *report;
	const char *const *operands;
	size_t operand_count;
	bool only_check; /* the operands */
};

struct verify_choices {
	bool list;
	const char *show; /* or NULL */
	uint64_t repeats; /* how many times each scenario runs */
};

/* The operands name built-in scenarios, their subjects, files or folders. Returns the exit status, or -1. */
int verify_run(const struct command_request *request, const struct verify_choices *choices,
	       struct error *err);

#endif
