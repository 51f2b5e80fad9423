// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Writes the packet script that makes the server's kernel run one timer. */
#include <inttypes.h>

#include "verify/readings.h"

/* The longest that the kernel's timer wheel can stretch @ns, plus time for us to see it. */
static uint64_t with_slack(uint64_t ns)
{
	return cm_late_after_ns(ns) + SECOND;
}

/* As many resends as fit in LONGEST_WATCH, up to the field's limit of 15. */
uint64_t reading_retries_for(uint64_t exponent)
{
	uint64_t retries = cm_largest(CM_RETRIES);

	while (retries > 1 &&
	       with_slack(cm_give_up_ns(cm_kernel_ns(exponent), retries)) > LONGEST_WATCH)
		retries--;
	return retries;
}

static uint64_t whole_length_ns(const struct reading *reading)
{
	const uint64_t nominal_ns = cm_kernel_ns(reading->exponent);

	return reading->timer == TIMER_TIMEWAIT ? nominal_ns :
						  cm_give_up_ns(nominal_ns, reading->retries);
}

/*
 * Returns the statements between the connect request and the watch. A short timer leaves no time
 * for an RTU, so rdma_notify() replaces it. Longer timers use the RTU, because a disconnect right
 * after rdma_notify() can leave the REP's timer running, and rdma_destroy_id() then waits for it.
 */
static const char *const *middle_of(const struct reading *reading)
{
	static const char *const rep[] = { "accept", NULL };
	static const char *const dreq_by_notify[] = { "accept", "notify", "disconnect", NULL };
	static const char *const dreq[] = { "accept",	  "> REP", "< RTU", "event ESTABLISHED",
					    "disconnect", NULL };
	static const char *const timewait[] = { "accept",     "> REP",
						"< RTU",      "event ESTABLISHED",
						"< DREQ",     "event DISCONNECTED",
						"disconnect", NULL };

	if (reading->timer == TIMER_DREQ)
		return cm_kernel_ns(reading->exponent) < SECOND ? dreq_by_notify : dreq;
	return reading->timer == TIMER_REP ? rep : timewait;
}

int reading_write_script(struct reading *reading, struct error *err)
{
	static const char *const ends[] = { "UNREACHABLE", "DISCONNECTED", "TIMEWAIT_EXIT" };
	const uint64_t watch_ms =
		min_u64(with_slack(whole_length_ns(reading)) + 2 * SECOND, LONGEST_WATCH) / MS;
	const struct words req =
		reading->timer == TIMER_TIMEWAIT ?
			words_format("< REQ ack_timeout=%" PRIu64, reading->exponent) :
			words_format("< REQ timeout=%" PRIu64 " retries=%" PRIu64 " ack_timeout=22",
				     reading->exponent, reading->retries);
	const struct words watch =
		words_format("watch %" PRIu64 "ms until=%s", watch_ms, ends[reading->timer]);
	const char *lines[16] = { "listen", req.text, "event CONNECT_REQUEST" };
	size_t count = 3;

	for (const char *const *middle = middle_of(reading); *middle; middle++)
		lines[count++] = *middle;
	lines[count++] = watch.text;
	/* The event can overtake the last packet. */
	lines[count++] = "watch 200ms";
	lines[count++] = "destroy";
	/* Destroying a handshake that is still under way sends a REJ. */
	lines[count++] = "watch 200ms";
	for (size_t i = 0; i < count; i++)
		if (script_add(&reading->script, i + 1, lines[i], err))
			return -1;
	EACH(statement, reading->script.statements)
		statement->may_not_come = statement->kind == STATEMENT_WATCH;
	return 0;
}
