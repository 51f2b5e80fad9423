/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* The parts that verify --all is to run, or that --failed is to run again. */
#ifndef CMSTRESS_CMD_QUALIFY_PLAN_H
#define CMSTRESS_CMD_QUALIFY_PLAN_H

#include "cmd/qualify/qualification.h"
#include "verify/command.h"
#include "verify/saved.h"

struct planned_part {
	enum part_kind kind;
	operand_list scenarios; /* empty unless only some are to run */
	const struct part *went_wrong; /* the earlier part that failed or broke off, or NULL */
};

typedef LIST_OF(struct planned_part) part_plan;

/* With an @earlier result, only what did not pass there. The plan then points into it. */
part_plan part_plan_make(const struct command_request *command,
			 const struct qualification *earlier);
void part_plan_free(part_plan *plan);
/* Whether anything in @all failed, or was not run. */
bool qualification_has_unpassed(const struct qualification *all);

#endif
