// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "cm/timers.h"

#include <math.h>

double cm_spec_seconds(uint64_t exponent)
{
	return ldexp(4.096e-6, (int)exponent);
}

uint64_t cm_kernel_ns(uint64_t exponent)
{
	return exponent > 8 ? MS << (min_u64(exponent, CM_MAX_EXPONENT) - 8) : MS;
}

uint64_t cm_ack_exponent(uint64_t ack_delay, uint64_t packet_lifetime)
{
	const uint64_t round_trip = packet_lifetime + 1;
	const uint64_t larger = max_u64(ack_delay, round_trip);
	const bool close = larger - min_u64(ack_delay, round_trip) <= 1;

	return min_u64(larger + close, CM_MAX_EXPONENT);
}

uint8_t cm_lifetime_of_ack(uint64_t ack_timeout)
{
	return ack_timeout ? (uint8_t)(ack_timeout - 1) : 0;
}

uint64_t cm_resend_interval_ns(enum role role, uint64_t packet_lifetime, uint64_t response_timeout)
{
	const uint64_t travel = role == ROLE_CLIENT ? 2 * cm_kernel_ns(packet_lifetime) : 0;

	return travel + cm_kernel_ns(response_timeout);
}

uint64_t cm_interval_after_mra_ns(uint64_t service_timeout, uint64_t packet_lifetime)
{
	return cm_kernel_ns(service_timeout) + cm_kernel_ns(packet_lifetime + 1);
}

uint64_t cm_give_up_ns(uint64_t interval_ns, uint64_t retries)
{
	return interval_ns * (retries + 1);
}

uint64_t cm_rounded_up_ns(uint64_t nominal_ns)
{
	return nominal_ns + nominal_ns / 8;
}

bool cm_timer_may_end(uint64_t age_ns)
{
	uint64_t nominal_ns = 1024 * MS;

	while (cm_rounded_up_ns(nominal_ns) < age_ns)
		nominal_ns *= 2;
	return age_ns + CM_EARLY_TOLERANCE >= nominal_ns;
}

/*
 * An interval lasts from its nominal length to an eighth more. So after two or more resends, the
 * age divided by their number is less than twice the nominal length. After only one resend it can
 * be more, just before the second.
 */
uint64_t cm_timeout_of_resends(uint64_t resends, uint64_t age_ns, uint64_t not_resent_ns)
{
	uint64_t exponent = 8;

	if (!resends || resends == UNSET)
		return UNSET;
	while (exponent < CM_MAX_EXPONENT &&
	       cm_kernel_ns(exponent + 1) <= age_ns / resends + CM_EARLY_TOLERANCE)
		exponent++;
	if (resends == 1 && cm_rounded_up_ns(cm_kernel_ns(exponent - 1)) >= not_resent_ns &&
	    age_ns <= cm_rounded_up_ns(cm_kernel_ns(exponent)))
		return UNSET;
	return exponent;
}

uint64_t cm_late_after_ns(uint64_t nominal_ns)
{
	return cm_rounded_up_ns(nominal_ns) + SECOND;
}
