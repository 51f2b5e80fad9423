// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* cmstress timeouts: what an exponent means in time. */
#include <inttypes.h>

#include "cli/commands.h"
#include "cm/timers.h"

#define ROW "%3s %10s %10s %10s %10s %10s\n"

static void put_row(const struct settings *settings, uint64_t exponent)
{
	const struct plan *plan = &settings->plan;
	/* On RoCE, an ACK timeout of T gives the path a packet lifetime of T - 1. */
	const uint64_t interval_ns =
		cm_resend_interval_ns(ROLE_CLIENT, exponent - 1, plan->cm_timeout);
	const uint64_t timewait_ns =
		cm_kernel_ns(cm_ack_exponent(settings->ack_delay, exponent - 1));

	if (!exponent)
		printf(ROW, "0", "infinite", "-", "default", "default", "default");
	else
		printf(ROW, words_format("%" PRIu64, exponent).text,
		       units_time(cm_spec_seconds(exponent)).text,
		       units_ns(cm_kernel_ns(exponent)).text, units_ns(interval_ns).text,
		       units_ns(cm_give_up_ns(interval_ns, plan->cm_retries)).text,
		       units_ns(timewait_ns).text);
}

int command_timeouts(struct settings *settings, struct error *err)
{
	static const struct option_row operand = { .name = "ack-timeout",
						   .letter = 'a',
						   .kind = OPTION_EXPONENT };
	const uint64_t server_ns = cm_resend_interval_ns(ROLE_SERVER, 0, settings->plan.cm_timeout);
	uint64_t wanted = settings->operand_count ? 0 : UINT32_MAX, exponent;

	for (size_t i = 0; i < settings->operand_count; i++) {
		if (option_set(&operand, &exponent, settings->operands[i], err))
			return -1;
		wanted |= UINT64_C(1) << exponent;
	}
	if (settings->check_usage)
		return STATUS_PASSED;
	printf(ROW, "-a", "spec", "kernel", "resend", "give up", "timewait");
	for (exponent = 0; exponent <= CM_MAX_EXPONENT; exponent++)
		if (wanted >> exponent & 1)
			put_row(settings, exponent);
	printf("\nspec is 4.096 us x 2^EXP, the QP's ACK timeout; kernel is how the CM rounds it.\n"
	       "resend and give up are for the client's REQ and DREQ. The server resends its REP\n"
	       "and DREQ every %s and gives up after %s, whatever the exponent.\n"
	       "timewait is for devices whose ACK delay is %" PRIu64 " (--ack-delay).\n"
	       "The last three columns hold for -a EXP on RoCE, and for --packet-lifetime EXP-1\n"
	       "on any fabric. On InfiniBand, -a moves only the QP's timer.\n",
	       units_ns(server_ns).text,
	       units_ns(cm_give_up_ns(server_ns, settings->plan.cm_retries)).text,
	       settings->ack_delay);
	return STATUS_PASSED;
}
