// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "plan/waits.h"

#include <math.h>

#include "cm/timers.h"

#define MARGIN (5 * SECOND)

static uint64_t past(uint64_t kernel_ns)
{
	return kernel_ns + kernel_ns / 8 + MARGIN;
}

static uint64_t past_give_up(const struct plan *plan, enum role role, uint64_t packet_lifetime)
{
	return past(cm_give_up_ns(cm_resend_interval_ns(role, packet_lifetime, plan->cm_timeout),
				  plan->cm_retries));
}

uint64_t wait_resolve_ns(const struct plan *plan)
{
	return past(plan->resolve_timeout_ns);
}

uint64_t wait_connect_ns(const struct plan *plan, enum role role, uint64_t packet_lifetime)
{
	const uint64_t delays = fault_finite_delay_ns(&plan->faults, DELAY_ACCEPT) +
				fault_finite_delay_ns(&plan->faults, DELAY_RTU) +
				fault_finite_delay_ns(&plan->faults, DELAY_LISTEN);

	return or_default(plan->connect_timeout_ns,
			  past_give_up(plan, role, packet_lifetime) + delays);
}

uint64_t wait_disconnect_ns(const struct plan *plan, enum role role, uint64_t packet_lifetime)
{
	return or_default(plan->disconnect_timeout_ns,
			  past_give_up(plan, role, packet_lifetime) +
				  fault_finite_delay_ns(&plan->faults, DELAY_DREP));
}

uint64_t wait_data_ns(const struct plan *plan, uint64_t packet_lifetime, uint64_t qp_timeout)
{
	/* The specification lets a QP's timer run to four times its nominal length. */
	const uint64_t qp_gives_up = 4 * cm_kernel_ns(qp_timeout) * (plan->retry_count + 1);

	/* The other end may still be waiting for its RTU. */
	return wait_connect_ns(plan, ROLE_CLIENT, packet_lifetime) + past(qp_gives_up);
}

uint64_t wait_planned_lifetime(const struct plan *plan)
{
	if (plan->packet_lifetime != UNSET)
		return plan->packet_lifetime;
	if (plan->ack_timeout != UNSET && plan->ack_timeout)
		return plan->ack_timeout - 1;
	return CM_ASSUMED_LIFETIME;
}

static uint64_t to_connect_ns(const struct plan *plan, uint64_t packet_lifetime)
{
	return 2 * wait_resolve_ns(plan) * (plan->resolve_retries + 1) +
	       wait_connect_ns(plan, ROLE_CLIENT, packet_lifetime);
}

static uint64_t between_completions_ns(const struct plan *plan, uint64_t lifetime,
				       uint64_t ack_delay)
{
	const uint64_t qp_timeout =
		or_default(plan->ack_timeout, cm_ack_exponent(ack_delay, lifetime));

	return plan->messages ? wait_data_ns(plan, lifetime, qp_timeout) : 0;
}

static uint64_t after_disconnect_ns(const struct plan *plan, uint64_t lifetime, uint64_t ack_delay)
{
	const uint64_t timewait = cm_kernel_ns(cm_ack_exponent(ack_delay, lifetime));

	return cm_late_after_ns(timewait) + CM_MISSING_AFTER + plan->linger_ns;
}

uint64_t wait_attempt_ns(const struct plan *plan, uint64_t packet_lifetime, uint64_t ack_delay)
{
	return to_connect_ns(plan, packet_lifetime) +
	       between_completions_ns(plan, packet_lifetime, ack_delay) +
	       wait_disconnect_ns(plan, ROLE_CLIENT, packet_lifetime) +
	       after_disconnect_ns(plan, packet_lifetime, ack_delay);
}

static double phase_ns(uint64_t connections, uint64_t window, double rate, uint64_t each_ns)
{
	/* A kernel may let no more than this await an answer, whatever our window is. */
	const uint64_t at_once = CM_OUTSTANDING_OF(CM_USUAL_QUEUE_SIZE);
	const uint64_t waves = divide_up(connections, window ? min_u64(window, at_once) : at_once);

	return (double)waves * (double)each_ns + (rate > 0 ? (double)connections / rate * 1e9 : 0);
}

double wait_run_seconds(const struct plan *plan, uint64_t packet_lifetime, uint64_t ack_delay)
{
	const double round =
		phase_ns(plan->connections, plan->window, plan->rate,
			 to_connect_ns(plan, packet_lifetime)) +
		(double)plan->messages *
			(double)between_completions_ns(plan, packet_lifetime, ack_delay) +
		(double)or_default(plan->lifetime_ns, plan->hold_ns) +
		phase_ns(plan->connections, plan->disconnect_window, plan->disconnect_rate,
			 wait_disconnect_ns(plan, ROLE_CLIENT, packet_lifetime)) +
		(double)after_disconnect_ns(plan, packet_lifetime, ack_delay);
	double longest = plan->rounds == UNSET ? INFINITY : round * (double)plan->rounds;

	if (plan->duration_ns != UNSET)
		longest = fmin(longest, (double)plan->duration_ns + round);
	if (plan->deadline_ns != UNSET)
		longest = fmin(longest, (double)(plan->deadline_ns + 2 * MARGIN));
	return longest / 1e9;
}
