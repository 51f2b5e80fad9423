/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * The options that each engine and a bare run refuse, and those that contradict each other.
 * plan_complete() applies those that a plan alone can break.
 * What an engine or a bare run can do is at the end of plan.h.
 */
#ifndef CMSTRESS_PLAN_RULES_H
#define CMSTRESS_PLAN_RULES_H

#include "plan/plan.h"

/* What a command line asks for besides its plan. */
struct invocation {
	bool is_mesh, is_bare_server;
	bool is_run; /* a plain run or a sweep, which with no server has both ends on this host */
	bool names_server; /* by -s or --hosts */
	bool has_lid, has_gid, has_pcap, has_key, has_rdma_addr;
};

/* Takes a plan that has passed plan_complete(), and fails with the first rule that is broken. */
int rules_check_invocation(const struct plan *plan, const struct invocation *asked,
			   struct error *err);

#endif
