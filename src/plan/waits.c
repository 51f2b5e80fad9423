// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "plan/waits.h"

#include <math.h>

#define MARGIN (5 * SECOND)

static uint64_t past(uint64_t kernel_ns)
{
	return kernel_ns + kernel_ns / 8 + MARGIN;
}

static uint64_t past_give_up(const struct plan *plan, enum role role, struct cm_timers timers)
{
	const uint64_t interval_ns =
		cm_resend_interval_ns(role, timers.packet_lifetime, timers.timeout);

	return past(plan->resends_awaited ? plan->resends_awaited * interval_ns :
					    cm_give_up_ns(interval_ns, timers.retries));
}

uint64_t wait_resolve_ns(const struct plan *plan)
{
	return past(plan->resolve_timeout_ns);
}

uint64_t wait_connect_ns(const struct plan *plan, enum role role, struct cm_timers timers)
{
	const uint64_t delays = fault_finite_delay_ns(&plan->faults, DELAY_ACCEPT) +
				fault_finite_delay_ns(&plan->faults, DELAY_RTU) +
				fault_finite_delay_ns(&plan->faults, DELAY_LISTEN);

	return or_default(plan->connect_timeout_ns, past_give_up(plan, role, timers) + delays);
}

uint64_t wait_disconnect_ns(const struct plan *plan, enum role role, struct cm_timers timers)
{
	return or_default(plan->disconnect_timeout_ns,
			  past_give_up(plan, role, timers) +
				  fault_finite_delay_ns(&plan->faults, DELAY_DREP));
}

uint64_t wait_data_ns(const struct plan *plan, struct cm_timers timers, uint64_t qp_timeout)
{
	/* The specification lets a QP's timer run to four times its nominal length. */
	const uint64_t qp_gives_up = 4 * cm_kernel_ns(qp_timeout) * (plan->retry_count + 1);

	/* The other end may still be waiting for its RTU. */
	return wait_connect_ns(plan, ROLE_CLIENT, timers) + past(qp_gives_up);
}

static uint64_t planned_lifetime(const struct plan *plan)
{
	if (plan->packet_lifetime != UNSET)
		return plan->packet_lifetime;
	if (plan->ack_timeout != UNSET && plan->ack_timeout)
		return plan->ack_timeout - 1;
	return CM_ASSUMED_LIFETIME;
}

struct cm_timers wait_planned_timers(const struct plan *plan)
{
	return (struct cm_timers){ (uint8_t)planned_lifetime(plan),
				   (uint8_t)or_default(plan->cm_timeout, CM_LONGEST_KNOWN_TIMEOUT),
				   (uint8_t)plan->cm_retries };
}

static uint64_t to_connect_ns(const struct plan *plan, struct cm_timers timers)
{
	return 2 * wait_resolve_ns(plan) * (plan->resolve_retries + 1) +
	       wait_connect_ns(plan, ROLE_CLIENT, timers);
}

static uint64_t between_completions_ns(const struct plan *plan, struct cm_timers timers,
				       uint64_t ack_delay)
{
	const uint64_t qp_timeout =
		or_default(plan->ack_timeout, cm_ack_exponent(ack_delay, timers.packet_lifetime));

	return plan->messages ? wait_data_ns(plan, timers, qp_timeout) : 0;
}

static uint64_t after_disconnect_ns(const struct plan *plan, struct cm_timers timers,
				    uint64_t ack_delay)
{
	const uint64_t timewait = cm_kernel_ns(cm_ack_exponent(ack_delay, timers.packet_lifetime));

	return cm_late_after_ns(timewait) + CM_MISSING_AFTER + plan->linger_ns;
}

uint64_t wait_attempt_ns(const struct plan *plan, struct cm_timers timers, uint64_t ack_delay)
{
	return to_connect_ns(plan, timers) + between_completions_ns(plan, timers, ack_delay) +
	       wait_disconnect_ns(plan, ROLE_CLIENT, timers) +
	       after_disconnect_ns(plan, timers, ack_delay);
}

static double phase_ns(uint64_t connections, uint64_t window, double rate, uint64_t each_ns)
{
	/* A kernel may keep only this many MADs awaiting an answer, whatever our window is. */
	const uint64_t at_once = CM_OUTSTANDING_OF(CM_USUAL_QUEUE_SIZE);
	const uint64_t waves = divide_up(connections, window ? min_u64(window, at_once) : at_once);

	return (double)waves * (double)each_ns + (rate > 0 ? (double)connections / rate * 1e9 : 0);
}

double wait_run_seconds(const struct plan *plan, struct cm_timers timers, uint64_t ack_delay)
{
	const double round =
		phase_ns(plan->connections, plan->window, plan->rate, to_connect_ns(plan, timers)) +
		(double)plan->messages * (double)between_completions_ns(plan, timers, ack_delay) +
		(double)or_default(plan->lifetime_ns, plan->hold_ns) +
		phase_ns(plan->connections, plan->disconnect_window, plan->disconnect_rate,
			 wait_disconnect_ns(plan, ROLE_CLIENT, timers)) +
		(double)after_disconnect_ns(plan, timers, ack_delay);
	double longest = plan->rounds == UNSET ? INFINITY : round * (double)plan->rounds;

	if (plan->duration_ns != UNSET)
		longest = fmin(longest, (double)plan->duration_ns + round);
	if (plan->deadline_ns != UNSET)
		longest = fmin(longest, (double)(plan->deadline_ns + 2 * MARGIN));
	return longest / 1e9;
}
