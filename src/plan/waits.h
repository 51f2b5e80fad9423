/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* How long cmstress waits for each step: a little longer than the kernel does. */
#ifndef CMSTRESS_PLAN_WAITS_H
#define CMSTRESS_PLAN_WAITS_H

#include "cm/timers.h"
#include "plan/plan.h"

/* How long the other end's last packet has to arrive, once that end has finished an attempt. */
#define WAIT_LAST_PACKET (2 * SECOND)

uint64_t wait_resolve_ns(const struct plan *plan);
uint64_t wait_connect_ns(const struct plan *plan, enum role role, struct cm_timers timers);
uint64_t wait_disconnect_ns(const struct plan *plan, enum role role, struct cm_timers timers);
/* The wait for the next completion on a connection that is exchanging messages. */
uint64_t wait_data_ns(const struct plan *plan, struct cm_timers timers, uint64_t qp_timeout);

/*
 * The CM timers that the plan leads to on RoCE. A timer that the plan leaves open has the largest
 * value of any known kernel.
 */
struct cm_timers wait_planned_timers(const struct plan *plan);
/* The longest that one attempt can take, not counting the time that it is held open. */
uint64_t wait_attempt_ns(const struct plan *plan, struct cm_timers timers, uint64_t ack_delay);
/* An upper bound on the run if every wait ran out, in seconds. */
double wait_run_seconds(const struct plan *plan, struct cm_timers timers, uint64_t ack_delay);

#endif
