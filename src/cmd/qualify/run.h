/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* cmstress verify --all. */
#ifndef CMSTRESS_CMD_QUALIFY_RUN_H
#define CMSTRESS_CMD_QUALIFY_RUN_H

#include "cmd/qualify/plan.h"
#include "verify/verify.h"

struct qualify_request {
	const struct command_request *command; /* its operands are the user's own scenarios */
	const struct verify_choices *choices;
	/* The options that say how to reach the server, as they were given. */
	const operand_list *server_options; /* those that hold for any client */
	const operand_list *client_options; /* those that hold only for this one */
	/* With --failed, the result whose passed parts and scenarios are left out. Or else NULL. */
	const struct qualification *earlier;
};

/* Returns the exit status, or -1. */
int qualify_run(const struct qualify_request *request, struct error *err);

#endif
