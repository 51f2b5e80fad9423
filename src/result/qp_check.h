/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Holds a sampled connection's QP attributes against the plan, and each end's against the other's. */
#ifndef CMSTRESS_RESULT_QP_CHECK_H
#define CMSTRESS_RESULT_QP_CHECK_H

#include "result/conn_result.h"

struct qp_checks {
	uint64_t checked, at_both_ends, wrong; /* connections */
	char first_wrong[400];
};

/* Does nothing unless an end of @conn has read its attributes. */
void qp_checks_add(struct qp_checks *checks, const struct conn_result *conn,
		   const struct plan *plan, bool is_disturbed);

#endif
