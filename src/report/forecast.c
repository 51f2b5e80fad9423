// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* What a plan would cost, before it is run. */
#include <inttypes.h>
#include <stdlib.h>

#include "cm/timers.h"
#include "plan/waits.h"
#include "report/report.h"

/* The ACK delay of Soft-RoCE and of most hardware. It is assumed until a device is queried. */
#define USUAL_ACK_DELAY 15
#define WORTH_ANNOUNCING (30 * SECOND)

void report_long_timewait(FILE *out, const struct plan *plan)
{
	const struct cm_timers timers = wait_planned_timers(plan);
	const uint64_t timewait_ns =
		cm_kernel_ns(cm_ack_exponent(USUAL_ACK_DELAY, timers.packet_lifetime));
	const uint64_t interval_ns =
		cm_resend_interval_ns(ROLE_CLIENT, timers.packet_lifetime, timers.timeout);
	const bool by_path = plan->packet_lifetime != UNSET;

	if (timewait_ns < WORTH_ANNOUNCING)
		return;
	fprintf(out,
		"cmstress: %s %" PRIu64 " makes timewait last %s%s, %s. A lost REQ or DREQ is "
		"resent within %s and given up within %s.\n",
		by_path ? "--packet-lifetime" : "-a",
		by_path ? plan->packet_lifetime : plan->ack_timeout, units_ns(timewait_ns).text,
		by_path ? "" : " on RoCE",
		plan->timewait == TIMEWAIT_CHECK ?
			"and the run waits for it unless you give --timewait skip" :
			"which the run will not wait for",
		units_ns(interval_ns).text,
		units_ns(cm_give_up_ns(interval_ns, plan->cm_retries)).text);
}

/* Prints one server on each line, so that a script can compare them with its own list. */
static void list_servers(FILE *out, const struct hosts *servers)
{
	if (!servers->count)
		return;
	report_text_line(out, "servers", words_format("%zu", servers->count).text);
	for (size_t i = 0; i < servers->count; i++) {
		char *entry = host_entry(&servers->list[i]);

		report_text_line(out, "", entry);
		free(entry);
	}
}

void report_forecast(FILE *out, const struct plan *plan, const struct hosts *servers)
{
	const struct cm_timers timers = wait_planned_timers(plan);
	struct line line;

	summary_plan(plan, &(struct summary_sink){ report_text_line, out });
	line = line_format("about %s at each end (estimate), of which %s is locked for messages",
			   units_bytes(plan_memory_bytes(plan)).text,
			   units_bytes(plan_buffer_bytes(plan)).text);
	report_text_line(out, "memory", line.text);
	line = line_format("%s if every wait ran to its deadline, assuming a packet lifetime of %u "
			   "and a CM response timeout of %u. A handshake may take up to %s, and a "
			   "DREQ up to %s. Give --deadline to set a shorter bound",
			   units_time(wait_run_seconds(plan, timers, USUAL_ACK_DELAY)).text,
			   timers.packet_lifetime, timers.timeout,
			   units_ns(wait_connect_ns(plan, ROLE_CLIENT, timers)).text,
			   units_ns(wait_disconnect_ns(plan, ROLE_CLIENT, timers)).text);
	report_text_line(out, "longest", line.text);
	list_servers(out, servers);
}
