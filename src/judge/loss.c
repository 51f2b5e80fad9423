// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "judge/loss.h"

#include <inttypes.h>

#include "cm/timers.h"
#include "judge/causes.h"

#define SAY(...) lines_add(&result->diagnosis, __VA_ARGS__)
/* No fabric in one building comes near this. */
#define LONG_ROUND_TRIP_MS 100

static uint64_t most_outstanding(const struct result *result, enum retried retried)
{
	const bool by_server = retried == RETRIED_DREQ && result->plan.closer == CLOSER_SERVER;

	return CM_OUTSTANDING_OF(
		result->ends[by_server ? ROLE_SERVER : ROLE_CLIENT].mad_queue_size);
}

/* The kernel counts a repeated RTU, DREP or MRA twice, and any other transmission once. */
static double packets_sent(const struct result *result, enum cm_message message)
{
	const bool doubled = message == CM_RTU || message == CM_DREP || message == CM_MRA;

	return result_counter(result, COUNTER_TX_MSGS, message) +
	       (double)result_repeated(result, message) -
	       (doubled ? result_counter(result, COUNTER_TX_RETRIES, message) : 0);
}

static double packets_missing(const struct result *result, enum cm_message message)
{
	const bool exact = result->retries.source == RETRIES_TRACED;
	double never_left = 0;

	for (int i = 0; exact && i < RETRIED_COUNT; i++)
		if (retried_messages[i] == message)
			never_left = fmax(result->retries.remainder[i], 0);
	return packets_sent(result, message) - never_left -
	       result_counter(result, COUNTER_RX_MSGS, message) - real_of(result->dropped[message]);
}

/*
 * Returns how many resend intervals can pass with no resend counted on any kernel. The causes are
 * timer slack, events that we read late, and the longer wait after an MRA.
 */
static double usual_excess(const struct result *result, enum retried retried)
{
	const double our_delay_ms =
		(real_of(result->ends[ROLE_CLIENT].longest_backlog_us) +
		 (double)or_default(result->ends[ROLE_SERVER].longest_backlog_us, 0)) /
		1e3;
	/* A run that ended before its kernel's first resend has no prediction. */
	const double interval_ms = fmin(result->resends[RESENDER_REQ].predicted_min_ms, INFINITY);
	const double mras =
		retried == RETRIED_REQ ? result_counter(result, COUNTER_RX_MSGS, CM_MRA) : 0;
	/* The estimate allows for a cmstress server's accept time, but not for a stalled server. */
	const bool holds_known =
		plan_peer_reports(&result->plan) && packets_missing(result, CM_REQ) > 0;

	return (real_of(result->retries.of[retried]) +
		(double)result->retries.unconfirmed[retried]) /
		       8 +
	       our_delay_ms / interval_ms * (double)result->attempts +
	       (holds_known ? 0 : mras * (double)result->plan.cm_retries);
}

/*
 * Returns whether the kernel queued MADs instead of sending them. A kernel that sends at once also
 * resends whatever is not answered. So, given enough in flight to fill its limit, it queued if too
 * many intervals passed with no resend, or if it counted resends that never left.
 */
static bool kernel_queued(const struct result *result, enum retried retried)
{
	const uint64_t window =
		retried == RETRIED_REQ ? result->plan.window : result->plan.disconnect_window;
	const double in_flight = (double)(result->pattern[0] ? result->merged : 1) *
				 (double)(window ? window : result->plan.connections);

	if (in_flight <= (double)most_outstanding(result, retried) ||
	    result->foreign_traffic == ANSWER_YES)
		return false;
	if (result->retries.source == RETRIES_TRACED || result->retries.source == RETRIES_COUNTED)
		return result->retries.remainder[retried] >
		       (double)most_outstanding(result, retried) / 8;
	return (double)result->retries.unconfirmed[retried] > usual_excess(result, retried);
}

static bool queue_hides_loss(const struct result *result, enum cm_message message)
{
	return result->retries.source != RETRIES_TRACED &&
	       (message == CM_REQ || message == CM_DREQ) &&
	       kernel_queued(result, message == CM_REQ ? RETRIED_REQ : RETRIED_DREQ);
}

void loss_diagnose_queues(struct result *result)
{
	for (enum retried retried = 0; retried < RETRIED_COUNT; retried++) {
		if (retried == RETRIED_REP || !kernel_queued(result, retried))
			continue;
		if (result->retries.source == RETRIES_COUNTED)
			SAY("The kernel counted %.0f resent %ss that never arrived. Either they "
			    "were lost, or they never left, because the kernel queues requests "
			    "once %" PRIu64
			    " are awaiting an answer. Run again with --trace to tell which.",
			    result->retries.remainder[retried],
			    cm_message_titles[retried_messages[retried]],
			    most_outstanding(result, retried));
		else
			SAY("The kernel queues %s once %" PRIu64
			    " are awaiting an answer (a quarter of ib_core's recv_queue_size). It "
			    "counts a resend even if that only goes back into the queue. The "
			    "latencies include the time in the queue, and only --trace can tell "
			    "such resends from packet loss. To avoid the queue, keep --%swindow at "
			    "or below that number.",
			    retried == RETRIED_REQ ? "REQs" : "DREQs",
			    most_outstanding(result, retried),
			    retried == RETRIED_REQ ? "" : "disconnect-");
	}
}

/* In a run that broke off, one end may read its counters while the other still sends. */
static bool counters_are_complete(const struct result *result)
{
	return result->foreign_traffic != ANSWER_YES && !result->errors.count;
}

static bool lost_by_us(const struct result *result)
{
	for (const struct end_facts *end = result->ends; end < result->ends + ROLE_COUNT; end++)
		if (or_default(end->overruns, 0) || end->unsent.count)
			return true;
	return false;
}

static void say_own_losses(struct result *result)
{
	for (enum role role = 0; role < ROLE_COUNT; role++) {
		const struct end_facts *end = &result->ends[role];
		const struct words name = result_end_name(result, role);

		if (or_default(end->overruns, 0))
			SAY("On the %s, cmstress's socket overflowed and lost %" PRIu64
			    " packets, which is no fault of the fabric. Raise net.core.rmem_max on "
			    "that host, or lower --window and --disconnect-window.",
			    name.text, end->overruns);
		for (size_t i = 0; i < end->unsent.count; i++)
			SAY("The %s could not send %" PRIu64 " packets: %s. Check its %s.",
			    name.text, end->unsent.list[i].count, end->unsent.list[i].name,
			    result_is_on(result, TRANSPORT_INFINIBAND) ? "port" :
									 "route and its firewall");
	}
}

/* ROLE_COUNT if either end may have sent it. */
static enum role sender_of(const struct plan *plan, enum cm_message message)
{
	if (!plan_sends(plan, message, ROLE_SERVER))
		return ROLE_CLIENT;
	return plan_sends(plan, message, ROLE_CLIENT) ? ROLE_COUNT : ROLE_SERVER;
}

static struct line missing_by_counters(const struct result *result, enum role from)
{
	struct line lost = { "" };

	for (enum cm_message message = 0; message < CM_CONNECTION_MESSAGES; message++) {
		const double missing = packets_missing(result, message);

		if (missing > 0 && sender_of(&result->plan, message) == from &&
		    !queue_hides_loss(result, message))
			LINE_APPEND(lost, "%s%.0f of %.0f %ss", lost.text[0] ? ", " : "", missing,
				    packets_sent(result, message), cm_message_titles[message]);
	}
	return lost;
}

/* A wait shows loss only if nothing else that we know of would have caused it. */
static bool waits_show_loss(const struct result *result)
{
	return !result->planned_drops && !result->planned_faults && !result->errors.count &&
	       !kernel_queued(result, RETRIED_REQ) && !kernel_queued(result, RETRIED_DREQ);
}

static struct line missing_by_waits(const struct result *result, enum role from)
{
	const struct legs *legs = &result->evidence.from[from];
	/* Unless the ports counted resends, a long wait was only a slow program. */
	const uint64_t missing =
		legs->unheard + (or_default(result->retries.total, 0) ? legs->late : 0);
	struct line lost = { "" };

	if (missing && waits_show_loss(result))
		LINE_APPEND(lost, "%" PRIu64 " of %" PRIu64 " messages", missing, legs->sent);
	return lost;
}

static bool counts_packets(const struct result *result)
{
	return result->all_ports.known && counters_are_complete(result);
}

/* Empty if nothing is known to be missing. */
static struct line missing(const struct result *result)
{
	struct line all = { "" };

	for (enum role from = 0; from <= ROLE_COUNT && plan_peer_reports(&result->plan); from++) {
		struct line lost = { "" };

		if (counts_packets(result))
			lost = missing_by_counters(result, from);
		else if (from != ROLE_COUNT)
			lost = missing_by_waits(result, from);
		if (!lost.text[0])
			continue;
		LINE_APPEND(all, "%s%s", all.text[0] ? "; " : "", lost.text);
		if (from != ROLE_COUNT)
			LINE_APPEND(all, " from the %s to the %s",
				    result_end_name(result, from).text,
				    result_end_name(result, !from).text);
	}
	return all;
}

static uint64_t phase_in_flight(const struct result *result, uint64_t window, double rate,
				enum gauge gauge)
{
	uint64_t seen = result->plan.arrivals.burst;

	if (window || rate == 0)
		return min_u64(window ? window : UINT64_MAX, result->plan.connections);
	EACH(point, result->series)
		seen = max_u64(seen, or_default(point->gauges[gauge], 0));
	return seen;
}

static uint64_t most_in_flight(const struct result *result)
{
	const struct plan *plan = &result->plan;

	return (result->pattern[0] ? result->merged : 1) *
	       max_u64(phase_in_flight(result, plan->window, plan->rate, GAUGE_CONNECTING),
		       phase_in_flight(result, plan->disconnect_window, plan->disconnect_rate,
				       GAUGE_CLOSING));
}

static uint64_t smallest_queue(const struct result *result)
{
	return or_default(min_u64(result->ends[ROLE_CLIENT].mad_queue_size,
				  result->ends[ROLE_SERVER].mad_queue_size),
			  CM_USUAL_QUEUE_SIZE);
}

/* Requests that the server's kernel took and its program never saw. */
static double undelivered_requests(const struct result *result)
{
	const struct end_facts *server = &result->ends[ROLE_SERVER];
	const double refused = (double)(result_rejects(result, 8) + result_rejects(result, 10) +
					server->repeated_requests + server->foreign_requests +
					server->late_requests);

	if (!or_default(result->retries.of[RETRIED_REQ], 0) || !server->known ||
	    !counts_packets(result))
		return 0;
	return result_counter(result, COUNTER_RX_MSGS, CM_REQ) -
	       result_counter(result, COUNTER_RX_DUPLICATES, CM_REQ) -
	       (double)result->evidence.requests_delivered - refused;
}

static bool sent_mras(const struct result *result)
{
	return result_counter(result, COUNTER_TX_MSGS, CM_MRA) > 0 && counters_are_complete(result);
}

enum loss_cause loss_cause(const struct result *result)
{
	if (lost_by_us(result))
		return LOSS_OURS;
	if (missing(result).text[0])
		return most_in_flight(result) > smallest_queue(result) ? LOSS_OVERLOAD : LOSS_PATH;
	return undelivered_requests(result) > 0 || sent_mras(result) ? LOSS_OVERLOAD : LOSS_NONE;
}

/* Returns whether a qdisc at either end dropped packets, and if so adds that to @line. */
static bool add_qdisc_drops(const struct result *result, struct line *line)
{
	struct blockage drops = { .at = NOT_BLOCKED };

	if (!causes_blame(result, ROLE_CLIENT, OBSERVED_QDISC_DROPS, &drops) &&
	    !causes_blame(result, ROLE_SERVER, OBSERVED_QDISC_DROPS, &drops))
		return false;
	LINE_APPEND(*line, "%s.", drops.cause.text);
	if (drops.remedy.text[0])
		LINE_APPEND(*line, " %s.", drops.remedy.text);
	return true;
}

static void add_counters(const struct result *result, struct line *line)
{
	const struct line grown = causes_list_counters(result);

	if (grown.text[0])
		LINE_APPEND(*line, " These drop and error counters grew: %s.", grown.text);
	else if (result->ends[ROLE_CLIENT].error_counters_read)
		LINE_APPEND(*line,
			    " No drop or error counter grew at %s, so check the firewalls, and the "
			    "discard counters of the switches.",
			    plan_peer_reports(&result->plan) ? "either host" : "this host");
	else
		LINE_APPEND(*line, " Check the error and discard counters of both ports, and of "
				   "the switches between them.");
}

/* A bare peer sends no counters. An MRA would say that a REQ arrived, and its program was slow. */
static void say_bare_loss(struct result *result)
{
	const uint64_t reqs = or_default(result->retries.of[RETRIED_REQ], 0),
		       reps = or_default(result->retries.of[RETRIED_REP], 0),
		       dreqs = or_default(result->retries.of[RETRIED_DREQ], 0);
	struct line line;

	if (plan_peer_reports(&result->plan) || !waits_show_loss(result) || !result->established ||
	    !(reqs + reps) || result_counter(result, COUNTER_RX_MSGS, CM_MRA) > 0)
		return;
	line = line_format("Handshakes needed %" PRIu64
			   " resend%s, and no MRA said that the other program was slow. So packets "
			   "were lost. With --bare, cmstress cannot tell in which direction. ",
			   reqs + reps, reqs + reps == 1 ? "" : "s");
	/* A backlog drops only REQs. */
	if (!reps && !dreqs && most_in_flight(result) > 1 &&
	    !(result_counter(result, COUNTER_RX_DUPLICATES, CM_REP) > 0))
		LINE_APPEND(line, "A full listen backlog also drops REQs. To rule that out, run "
				  "again with --window 1. ");
	if (!add_qdisc_drops(result, &line)) {
		text_trim(line.text);
		add_counters(result, &line);
	}
	SAY("%s", line.text);
}

static void say_missing(struct result *result)
{
	const struct line lost = missing(result);
	struct line line = { "" };

	if (!lost.text[0])
		return;
	if (counts_packets(result))
		LINE_APPEND(line, "The ports' counters show that some packets did not arrive: %s. ",
			    lost.text);
	else
		LINE_APPEND(line,
			    "This run's timings show that some messages did not arrive at the "
			    "first try: %s. ",
			    lost.text);
	if (add_qdisc_drops(result, &line)) {
		SAY("%s", line.text);
		return;
	}
	if (loss_cause(result) == LOSS_OVERLOAD)
		LINE_APPEND(line,
			    "That looks like overload: up to %" PRIu64
			    " were in flight, and QP1's receive queue holds %" PRIu64
			    ". Try a lower --window and --disconnect-window. If that cures it, "
			    "raise ib_core's recv_queue_size.",
			    most_in_flight(result), smallest_queue(result));
	else
		LINE_APPEND(line,
			    "That is loss on the path%s, since %" PRIu64
			    " messages in flight cannot overrun QP1's receive queue.",
			    result->foreign_traffic == ANSWER_YES ?
				    ", or other programs' load on these ports" :
				    "",
			    most_in_flight(result));
	if (loss_cause(result) == LOSS_PATH)
		add_counters(result, &line);
	SAY("%s", line.text);
}

void loss_diagnose(struct result *result)
{
	if (lost_by_us(result))
		say_own_losses(result);
	else
		say_missing(result);
	say_bare_loss(result);
	if (undelivered_requests(result) > 0)
		SAY("%.0f REQs reached the port of the %s but not its program: the listen backlog "
		    "was full, which drops them silently. Raise --backlog and "
		    "net.rdma_ucm.max_backlog, or lower --window.",
		    undelivered_requests(result), result_end_name(result, ROLE_SERVER).text);
	if (sent_mras(result))
		SAY("MRAs were sent: a REQ or REP was repeated before the other end's program had "
		    "answered it. Unless --delay caused that, lower --window or raise --workers.");
}

/*
 * Returns how many lost RTUs were made up for by data. Data overtakes RTUs on a healthy fabric too,
 * but then the RTUs still arrive, and the kernel counts them as duplicates.
 */
static double rtus_replaced_by_data(const struct result *result)
{
	const double overtaken = (double)result->evidence.data_before_rtu;
	const double unexplained =
		overtaken - result_counter(result, COUNTER_RX_DUPLICATES, CM_RTU);

	if (!result->all_ports.known || result->errors.count || result->planned_drops >> CM_RTU & 1)
		return 0;
	if (counts_packets(result))
		return fmin(overtaken, packets_missing(result, CM_RTU));
	/* An RTU that arrives after its id is destroyed is not counted, so a few prove no loss. */
	return 2 * unexplained > (double)result->established ? unexplained : 0;
}

void loss_warn(struct result *result)
{
	const double lost = rtus_replaced_by_data(result);

	if (lost > 0)
		lines_add(&result->warnings,
			  "%.0f of %" PRIu64
			  " RTUs from the %s never reached the %s. The client's first message "
			  "established those connections instead, but a program whose server sends "
			  "first would wait for a resend, or fail",
			  lost, result->established, result_end_name(result, ROLE_CLIENT).text,
			  result_end_name(result, ROLE_SERVER).text);
}

void loss_diagnose_delay(struct result *result)
{
	const double least_ms = result->evidence.least_round_trip_ms;
	double ours_ms = 0;

	for (const struct end_facts *end = result->ends; end < result->ends + ROLE_COUNT; end++)
		ours_ms += (double)max_u64(or_default(end->longest_backlog_us, 0),
					   end->longest_stall_us) /
			   1e3;
	if (least_ms > LONG_ROUND_TRIP_MS && least_ms > ours_ms && !result->planned_drops &&
	    !result->planned_faults)
		SAY("Even the quickest round trip between the %s and the %s took %s, not counting "
		    "the time spent in either program. That is delay on the path, not loss or "
		    "load. Compare it with ping, and look for queueing or traffic shaping along "
		    "the path.",
		    result_end_name(result, ROLE_CLIENT).text,
		    result_end_name(result, ROLE_SERVER).text, units_time(least_ms / 1e3).text);
}
