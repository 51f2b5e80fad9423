// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* The likely cause of failures and retries, and what to try next, from the evidence in a result. */
#include <inttypes.h>

#include "cm/timers.h"
#include "result/judge.h"

#define SAY(...) lines_add(&result->diagnosis, __VA_ARGS__)
#define ANY_STATUS 0

static void dreq_timeouts(struct result *result)
{
	const uint64_t all = result->outcomes[OUTCOME_DREQ_TIMEOUT];
	uint64_t clean = 0;

	for (enum role responder = 0; responder < ROLE_COUNT; responder++) {
		const uint64_t count = result->evidence.dreq_timeouts_clean_at[responder];
		const char *there = role_names[responder], *closer = role_names[!responder];

		clean += count;
		if (!count)
			continue;
		if (result->planned_faults >> (FAULT_DELAY + DELAY_DREP) & 1)
			SAY("The %s timed out on %" PRIu64
			    " DREQs because the %s withheld its DREP (--delay drep): the kernel "
			    "does not answer a DREQ for a live id by itself.",
			    closer, count, there);
		else if (result->plan.linger_ns)
			SAY("The %s timed out on %" PRIu64
			    " DREQs that the %s closed cleanly: the DREP was lost, and the %s kept "
			    "its id past timewait (--linger), where an idle id ignores every "
			    "repeated DREQ. Destroying the id at TIMEWAIT_EXIT lets the kernel "
			    "answer.",
			    closer, count, there, there);
		else
			SAY("The %s timed out on %" PRIu64
			    " DREQs that the %s closed cleanly: every DREP was lost, or its kernel "
			    "does not answer a DREQ for an id that is gone. Run again with "
			    "--trace.",
			    closer, count, there);
	}
	if (all > clean)
		SAY("%" PRIu64
		    " DREQs were never answered: none of the transmissions reached the other end's "
		    "program. Check the link, and that the other end is alive.",
		    all - clean);
}

static uint64_t most_outstanding(const struct result *result, enum retried retried)
{
	const bool by_server = retried == RETRIED_DREQ && result->plan.closer == CLOSER_SERVER;

	return CM_OUTSTANDING_OF(
		result->ends[by_server ? ROLE_SERVER : ROLE_CLIENT].mad_queue_size);
}

/* RTU, DREP and MRA count twice when repeated; the rest count each transmission once. */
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

/* Waits with no resend that any kernel can have: by its timers' slack, by our reading late, or after an MRA. */
static double usual_excess(const struct result *result, enum retried retried)
{
	const double our_delay_ms =
		(real_of(result->ends[ROLE_CLIENT].longest_backlog_us) +
		 (double)or_default(result->ends[ROLE_SERVER].longest_backlog_us, 0)) /
		1e3;
	const double mras =
		retried == RETRIED_REQ ? result_counter(result, COUNTER_RX_MSGS, CM_MRA) : 0;
	/* The estimate allows for the time that a cmstress server held a request, but not for one that stood still. */
	const bool holds_known = !result->plan.bare && packets_missing(result, CM_REQ) > 0;

	return (real_of(result->retries.of[retried]) +
		(double)result->retries.unconfirmed[retried]) /
		       8 +
	       our_delay_ms / result->resends[RESENDER_REQ].predicted_min_ms *
		       (double)result->attempts +
	       (holds_known ? 0 : mras * (double)result->plan.cm_retries);
}

/*
 * A kernel that sends at once also resends what is not answered. So this one queues if it had the
 * chance, and either more waits passed with no resend, or it counted resends that never left.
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

static void queues(struct result *result)
{
	for (enum retried retried = 0; retried < RETRIED_COUNT; retried++) {
		if (retried == RETRIED_REP || !kernel_queued(result, retried))
			continue;
		if (result->retries.source == RETRIES_COUNTED)
			SAY("The kernel counted %.0f resent %ss that never arrived. Either they "
			    "were lost, or "
			    "it queues those past %" PRIu64
			    " that await an answer, and they never left. --trace tells which.",
			    result->retries.remainder[retried],
			    cm_message_titles[retried_messages[retried]],
			    most_outstanding(result, retried));
		else
			SAY("The kernel queues %s past %" PRIu64
			    " that await an answer (a quarter of ib_core's recv_queue_size), and "
			    "counts a resend that only went back into that queue. The wait is in "
			    "the latencies, and only --trace can tell those resends from loss. A "
			    "--%swindow up to that size avoids it.",
			    retried == RETRIED_REQ ? "REQs" : "DREQs",
			    most_outstanding(result, retried),
			    retried == RETRIED_REQ ? "" : "disconnect-");
	}
}

/* In a run that broke off, one end may read its counters while the other still sends. */
static bool counters_tell_the_whole_story(const struct result *result)
{
	return result->foreign_traffic != ANSWER_YES && !result->errors.count;
}

/* Returns whether an end with a CM of its own lost packets by itself. */
static bool own_losses(struct result *result)
{
	const size_t said = result->diagnosis.count;

	for (enum role role = 0; role < ROLE_COUNT; role++) {
		const struct end_facts *end = &result->ends[role];

		if (or_default(end->overruns, 0))
			SAY("The %s's own socket overflowed and lost %" PRIu64
			    " packets, which is no fault of "
			    "the fabric. Raise net.core.rmem_max there, or narrow the windows.",
			    role_names[role], end->overruns);
		for (size_t i = 0; i < end->unsent.count; i++)
			SAY("The %s could not send %" PRIu64
			    " packets: %s. Check its route and its firewall.",
			    role_names[role], end->unsent.list[i].count, end->unsent.list[i].name);
	}
	return result->diagnosis.count > said;
}

static void losses(struct result *result)
{
	char lost[256] = "";

	if (result->plan.bare || !counters_tell_the_whole_story(result))
		return;
	for (enum cm_message message = 0; message < CM_MESSAGE_COUNT; message++) {
		const double missing = packets_missing(result, message);

		if (queue_hides_loss(result, message))
			continue;
		if (missing > 0)
			text_append(lost, sizeof(lost), "%s%.0f of %.0f %ss", *lost ? ", " : "",
				    missing, packets_sent(result, message),
				    cm_message_titles[message]);
	}
	if (*lost)
		SAY("More was sent than the other port received (%s did not arrive): loss on the "
		    "fabric, or an overrun of QP1's receive queue. Try a narrower --window and "
		    "--disconnect-window; if that cures it, raise ib_core's recv_queue_size.",
		    lost);
}

static uint64_t rejects(const struct result *result, int reason)
{
	return result_status_count(result, ROLE_CLIENT, OUTCOME_REJECTED, reason);
}

static void undelivered_requests(struct result *result)
{
	const struct end_facts *server = &result->ends[ROLE_SERVER];
	const double refused = (double)(rejects(result, 8) + rejects(result, 10) +
					server->repeated_requests + server->foreign_requests);
	const double undelivered = result_counter(result, COUNTER_RX_MSGS, CM_REQ) -
				   result_counter(result, COUNTER_RX_DUPLICATES, CM_REQ) -
				   (double)result->evidence.requests_delivered - refused;

	if (undelivered > 0 && or_default(result->retries.of[RETRIED_REQ], 0) && server->known &&
	    counters_tell_the_whole_story(result))
		SAY("%.0f REQs reached the server's port but not its program: the listen backlog "
		    "was full, which drops them silently. Raise --backlog and "
		    "net.rdma_ucm.max_backlog, or narrow --window.",
		    undelivered);
	if (result_counter(result, COUNTER_TX_MSGS, CM_MRA) > 0 && !result->errors.count)
		SAY("MRAs were sent: a REQ or REP was repeated while the other end's program had "
		    "yet to answer it. Unless that is --delay at work, narrow --window or add "
		    "--workers.");
}

static void by_status(struct result *result)
{
	static const struct {
		enum outcome outcome;
		int client_status;
		const char *advice;
	} table[] = {
		{ OUTCOME_REJECTED, 8,
		  "Reject 8 means that nothing listens on that RDMA port and device. Check -p, "
		  "--rdma-addr, and the address that the server is bound to." },
		{ OUTCOME_REJECTED, 10,
		  "Reject 10 means that the server already had a connection from that QP number, "
		  "which it has now disconnected. With --no-qp, choose another --qpn-base." },
		{ OUTCOME_REJECTED, 12,
		  "Reject 12 means that the server could not build a path back. Check its route "
		  "and neighbour entry for the client." },
		{ OUTCOME_ADDR_ERROR, ANY_STATUS,
		  "The address did not resolve, so no CM message was sent. Ping the server's RDMA "
		  "address, and check the neighbour table's size with cmstress doctor." },
		{ OUTCOME_ROUTE_ERROR, ANY_STATUS,
		  "The path did not resolve. On InfiniBand check the subnet manager, or raise "
		  "--resolve-timeout." },
		{ OUTCOME_UNREACHABLE, ANY_STATUS,
		  "UNREACHABLE means that the CM heard no answer, or on RoCE that a neighbour's "
		  "MAC address changed. Check that UDP port 4791 passes both ways, and that both "
		  "ends use one RoCE version." },
		{ OUTCOME_DATA_ERROR, 12,
		  "The CM connected but the QPs got no ACKs. Try a larger -a, then check the MTU "
		  "and loss on the data path." },
		{ OUTCOME_TIMEWAIT_ERROR, ANY_STATUS,
		  "Timewait ended early or never, which points at the kernel's CM. Run 'cmstress "
		  "verify timewait-length'." },
		{ OUTCOME_DISCONNECT_TIMEOUT, ANY_STATUS,
		  "No DISCONNECTED came in time. Unless --disconnect-timeout is shorter than the "
		  "kernel's own wait, the kernel could not send the DREQ: narrow "
		  "--disconnect-window." },
	};

	for (size_t i = 0; i < COUNT_OF(table); i++)
		if (table[i].client_status == ANY_STATUS ?
			    result->outcomes[table[i].outcome] :
			    result_status_count(result, ROLE_CLIENT, table[i].outcome,
						table[i].client_status))
			SAY("%s", table[i].advice);
	if (rejects(result, 28) && result->plan.bare)
		SAY("Reject 28 comes from the server's program. It may expect --private-data; any "
		    "that it sent back is shown with the failure.");
}

static void over_tcp(struct result *result)
{
	if (result->outcomes[OUTCOME_ADDR_ERROR])
		SAY("The address did not resolve. Ping the server's RDMA address.");
	if (result->outcomes[OUTCOME_UNREACHABLE] || result->outcomes[OUTCOME_CONNECT_TIMEOUT])
		SAY("iWARP connects over TCP, to ports that the server picks. Check that no "
		    "firewall is in their way.");
}

/* Release 1.0 has no such count. There a stuck call is a long stall, an error and no audit. */
static bool has_stuck_call(const struct result *result)
{
	for (const struct end_facts *end = result->ends; end < result->ends + ROLE_COUNT; end++)
		if (end->stuck_calls ||
		    (end->longest_stall_us >= 10 * SECOND / US && result->errors.count &&
		     end->leaked[RESOURCE_CM_ID] == UNSET))
			return true;
	return false;
}

static void limits(struct result *result)
{
	for (enum role role = 0; role < ROLE_COUNT; role++) {
		const char *limit = result->ends[role].limit;
		const double stall = (double)result->ends[role].longest_stall_us / 1e6;

		if (*limit)
			SAY("The %s hit a limit: %s.", role_names[role], limit);
		/* A call that never returned is among the errors, and more workers would not help. */
		if (stall > 2 && !has_stuck_call(result))
			SAY("The %s's loop stood still for %s, which can itself cause retries and "
			    "timeouts. Add --workers, or free a processor.",
			    role_names[role], units_time(stall).text);
	}
}

/* The reading is the whole host's, so this names a suspect and fails nothing. */
static void kernel_growth(struct result *result)
{
	for (enum role role = 0; role < ROLE_COUNT; role++) {
		const uint64_t bytes = result->ends[role].kernel_growth.bytes_per_id;

		if (or_default(bytes, 0))
			SAY("The %s's kernel memory kept growing, by %" PRIu64
			    " bytes for each id: a leak, unless something else on that host grew "
			    "as steadily. Watch slabtop there, during a longer run and without "
			    "one.",
			    role_names[role], bytes);
	}
}

void result_diagnose(struct result *result)
{
	uint64_t dropped = 0;

	result->diagnosis.count = 0;
	queues(result);
	kernel_growth(result);
	if (!result->failed && !or_default(result->retries.total, 0) && !result->errors.count)
		return;
	if (*result->standout_host.text)
		SAY("%s stands out: the failures and retries are on its connections, and other "
		    "pairs of hosts fare better. Start with its port, cable and kernel log.",
		    result->standout_host.text);
	limits(result);
	if (result_is_on(result, TRANSPORT_IWARP)) {
		over_tcp(result);
		return;
	}
	dreq_timeouts(result);
	for (int i = 0; cm_message_names[i]; i++)
		dropped += or_default(result->dropped[i], 0);
	if (dropped && or_default(result->retries.total, 0))
		SAY("--drop took %" PRIu64 " packets, and retries are the CM's answer to that.",
		    dropped);
	if (!own_losses(result))
		losses(result);
	undelivered_requests(result);
	by_status(result);
}
