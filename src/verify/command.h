/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* The request of a subcommand that makes many runs: verify, timeouts, sweep, doctor or watch. */
#ifndef CMSTRESS_VERIFY_COMMAND_H
#define CMSTRESS_VERIFY_COMMAND_H

#include "client/client.h"
#include "report/outputs.h"

struct command_request {
	struct run_request run;
	const struct report_request *report;
	const char *const *operands;
	size_t operand_count;
	bool only_check; /* only check the operands, and run nothing */
};

#endif
