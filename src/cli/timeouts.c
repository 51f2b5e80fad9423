// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* cmstress timeouts: what an exponent means in time. */
#include <inttypes.h>

#include "cli/commands.h"
#include "cm/timers.h"
#include "os/async_writer.h"
#include "verify/measure.h"

#define ROW "%3s %10s %10s %10s %10s %10s\n"
#define CMPOST_EXPONENT 40
#define LAST_SHIFT_THAT_FITS 38

/* The table is printed without opening a device, so the CM timeout is not measured. */
static uint64_t tabled_timeout(const struct plan *plan)
{
	return or_default(plan->cm_timeout, CM_UPSTREAM_TIMEOUT);
}

static void put_row(const struct settings *settings, uint64_t exponent)
{
	const struct plan *plan = &settings->plan;
	/* On RoCE, an ACK timeout of T gives the path a packet lifetime of T - 1. */
	const uint64_t interval_ns =
		cm_resend_interval_ns(ROLE_CLIENT, exponent - 1, tabled_timeout(plan));
	const uint64_t timewait_ns =
		cm_kernel_ns(cm_ack_exponent(settings->ack_delay, exponent - 1));

	if (!exponent)
		fprintf(async_stdout(), ROW, "0", "infinite", "-", "default", "default", "default");
	else
		fprintf(async_stdout(), ROW, words_format("%" PRIu64, exponent).text,
			units_time(cm_spec_seconds(exponent)).text,
			units_ns(cm_kernel_ns(exponent)).text, units_ns(interval_ns).text,
			units_ns(cm_give_up_ns(interval_ns, plan->cm_retries)).text,
			units_ns(timewait_ns).text);
}

/* cmpost passed such a number to the kernel, which took it unchecked. */
static void explain_excess(uint64_t exponent)
{
	const uint64_t kept = exponent & CM_MAX_EXPONENT;

	fprintf(async_stdout(),
		"%" PRIu64 " cannot be sent. It is an exponent: 4.096 us x 2^%" PRIu64
		" would be %s.\n"
		"The REQ's fields have 5 bits, so a peer would read %" PRIu64
		", which is %s, while the\n"
		"sender's kernel would shift a 32-bit count of milliseconds by %" PRIu64 ".\n",
		exponent, exponent, units_time(cm_spec_seconds(exponent)).text, kept,
		units_ns(cm_kernel_ns(kept)).text, exponent - 8);
	if (exponent > LAST_SHIFT_THAT_FITS)
		fputs("That overflows, so the wait is not what was asked for at either end.\n",
		      async_stdout());
	if (exponent == CMPOST_EXPONENT)
		fputs("This is the exponent with which cmpost crashed its kernel. rdma_cm no "
		      "longer lets a\n"
		      "program choose the response timeout. --engine udp --cm-timeout does, up to "
		      "31.\n",
		      async_stdout());
	fprintf(async_stdout(),
		"To see what a host does with the nearest values that can be sent:\n"
		"    cmstress timeouts --measure -s HOST --engine udp %" PRIu64 " 31\n",
		kept);
	fflush(async_stdout());
}

static int read_exponents(const struct settings *settings, uint64_t *wanted, struct error *err)
{
	uint64_t exponent;

	*wanted = settings->operand_count ? 0 : UINT32_MAX;
	for (size_t i = 0; i < settings->operand_count; i++) {
		if (!units_read_count(settings->operands[i], &exponent) || exponent > UINT8_MAX)
			return error_set(err, STATUS_USAGE,
					 "'%.60s' is not an exponent from 0 to 31",
					 settings->operands[i]);
		if (exponent <= CM_MAX_EXPONENT) {
			*wanted |= UINT64_C(1) << exponent;
			continue;
		}
		explain_excess(exponent);
		return error_set(err, STATUS_USAGE, "%" PRIu64 " is outside 0-31", exponent);
	}
	return 0;
}

static int check_mode(const struct settings *settings, struct error *err)
{
	const bool userspace = plan_has_userspace_cm(&settings->plan);

	if (settings->measure && (!userspace || !settings->hosts.count))
		return error_set(err, STATUS_USAGE, "--measure needs -s, and --engine udp or umad");
	if (!settings->measure && (userspace || settings->hosts.count))
		return error_set(err, STATUS_USAGE,
				 "timeouts talks to a server only with --measure");
	if (!settings->measure && settings->report.paths[OUTPUT_JSON])
		return error_set(err, STATUS_USAGE, "timeouts writes --json only with --measure");
	return 0;
}

int command_timeouts(struct settings *settings, struct error *err)
{
	const uint64_t server_ns =
		cm_resend_interval_ns(ROLE_SERVER, 0, tabled_timeout(&settings->plan));
	const struct command_request request = { .run = settings_request(settings),
						 .report = &settings->report };
	uint64_t wanted;

	if (read_exponents(settings, &wanted, err) || check_mode(settings, err))
		return -1;
	if (settings->check_usage)
		return STATUS_PASSED;
	if (settings->measure)
		return measure_timers(&request, wanted, err);
	fprintf(async_stdout(), ROW, "-a", "spec", "kernel", "resend", "give up", "timewait");
	for (uint64_t exponent = 0; exponent <= CM_MAX_EXPONENT; exponent++)
		if (wanted >> exponent & 1)
			put_row(settings, exponent);
	fprintf(async_stdout(),
		"\nspec is 4.096 us x 2^EXP, the QP's ACK timeout; kernel is how the CM rounds "
		"it.\n"
		"resend and give up are for the client's REQ and DREQ. The server resends its REP\n"
		"and DREQ every %s and gives up after %s, whatever the exponent.\n"
		"Those times are for a CM response timeout of %" PRIu64 " (--expect-cm-timeout).\n"
		"Upstream Linux has 20, and NVIDIA's drivers have 22.\n"
		"timewait is for devices whose ACK delay is %" PRIu64 " (--ack-delay).\n"
		"The last three columns hold for -a EXP on RoCE, and for --packet-lifetime EXP-1\n"
		"on any fabric. On InfiniBand, -a moves only the QP's timer.\n",
		units_ns(server_ns).text,
		units_ns(cm_give_up_ns(server_ns, settings->plan.cm_retries)).text,
		tabled_timeout(&settings->plan), settings->ack_delay);
	return STATUS_PASSED;
}
