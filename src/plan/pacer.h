/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* An open-loop schedule: when each arrival is due, whatever became of the others. */
#ifndef CMSTRESS_PLAN_PACER_H
#define CMSTRESS_PLAN_PACER_H

#include "plan/plan.h"

struct pacer {
	double rate;
	struct arrivals arrivals;
	uint64_t random, began_ns, stride;
	uint64_t index;
	double offset_seconds;
};

/* Several pacers with one seed share a schedule: each takes every @stride-th from @first. */
void pacer_start(struct pacer *pacer, double rate, struct arrivals arrivals, uint64_t seed,
		 uint64_t first, uint64_t stride, uint64_t now_ns);
/* When the next arrival is due, or 0 if there is no rate. */
uint64_t pacer_due_ns(const struct pacer *pacer);
void pacer_advance(struct pacer *pacer);

#endif
