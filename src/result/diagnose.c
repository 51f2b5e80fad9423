// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* The likely cause of failures and retries, and what to try next, from the evidence in a result. */
#include <inttypes.h>
#include <string.h>

#include "report/report.h"

#define SAY(...) doc_add_line(result, "diagnosis", __VA_ARGS__)

static void dreq_timeouts(json_t *result)
{
	const uint64_t all = doc_count(result, "outcomes.dreq_timeout");
	uint64_t clean = 0;

	for (enum role responder = 0; responder < ROLE_COUNT; responder++) {
		const uint64_t count = doc_count(result, "evidence.dreq_timeouts_clean_at_%s",
						 role_names[responder]);
		const char *there = role_names[responder], *closer = role_names[!responder];

		clean += count;
		if (!count)
			continue;
		if (strstr(doc_text(result, "plan.delay"), "drep="))
			SAY("The %s timed out on %" PRIu64
			    " DREQs because the %s withheld its DREP (--delay drep): "
			    "the kernel does not answer a DREQ for a live id by itself.",
			    closer, count, there);
		else if (doc_number(result, "plan.linger") > 0)
			SAY("The %s timed out on %" PRIu64
			    " DREQs that the %s closed cleanly: the DREP was lost, and the "
			    "%s kept its id past timewait (--linger), where an idle id ignores "
			    "every repeated DREQ. "
			    "Destroying the id at TIMEWAIT_EXIT lets the kernel answer.",
			    closer, count, there, there);
		else
			SAY("The %s timed out on %" PRIu64
			    " DREQs that the %s closed cleanly: every DREP was lost, or "
			    "its kernel does not answer a DREQ for an id that is gone. Run again "
			    "with --trace.",
			    closer, count, there);
	}
	if (all > clean)
		SAY("%" PRIu64
		    " DREQs were never answered: none of the transmissions reached the other end's "
		    "program. Check the link, and that the other end is alive.",
		    all - clean);
}

/* RTU, DREP and MRA count twice when repeated; the rest count each transmission once. */
static double packets_sent(const json_t *result, enum cm_message message)
{
	const char *name = cm_message_names[message];
	const bool doubled = message == CM_RTU || message == CM_DREP || message == CM_MRA;

	return doc_number(result, "all_ports.tx_msgs.%s", name) -
	       (doubled ? doc_number(result, "all_ports.tx_retries.%s", name) : 0);
}

/* In a run that broke off, one end may read its counters while the other still sends. */
static bool counters_tell_the_whole_story(const json_t *result)
{
	return !json_is_true(doc_get(result, "foreign_traffic")) &&
	       !json_array_size(doc_get(result, "errors"));
}

static void losses(json_t *result)
{
	static const char *const upper[] = { "REQ", "MRA", "REJ", "REP", "RTU", "DREQ", "DREP" };
	char lost[256] = "";

	if (json_is_true(doc_get(result, "plan.bare")) || !counters_tell_the_whole_story(result))
		return;
	for (enum cm_message message = 0; message < CM_MESSAGE_COUNT; message++) {
		const double sent = packets_sent(result, message);
		const double missing =
			sent -
			doc_number(result, "all_ports.rx_msgs.%s", cm_message_names[message]) -
			doc_number(result, "dropped.%s", cm_message_names[message]);

		if (missing > 0)
			text_append(lost, sizeof(lost), "%s%.0f of %.0f %ss", *lost ? ", " : "",
				    missing, sent, upper[message]);
	}
	if (*lost)
		SAY("More was sent than the other port received (%s did not arrive): loss on the "
		    "fabric, or an "
		    "overrun of QP1's receive queue. Try a narrower --window and "
		    "--disconnect-window; if that "
		    "cures it, raise ib_core's recv_queue_size.",
		    lost);
}

static void undelivered_requests(json_t *result)
{
	const double refused = (double)(doc_count(result, "statuses.client.rejected.8") +
					doc_count(result, "statuses.client.rejected.10") +
					doc_count(result, "ends.server.repeated_requests") +
					doc_count(result, "ends.server.foreign_requests"));
	const double undelivered = doc_number(result, "all_ports.rx_msgs.req") -
				   doc_number(result, "all_ports.rx_duplicates.req") -
				   doc_number(result, "evidence.requests_delivered") - refused;

	if (undelivered > 0 && doc_count(result, "retries.req") &&
	    json_is_object(doc_get(result, "ends.server")) && counters_tell_the_whole_story(result))
		SAY("%.0f REQs reached the server's port but not its program: the listen backlog "
		    "was full, which "
		    "drops them silently. Raise --backlog and net.rdma_ucm.max_backlog, or narrow "
		    "--window.",
		    undelivered);
	if (doc_count(result, "all_ports.tx_msgs.mra"))
		SAY("MRAs were sent: a REQ or REP was repeated while the other end's program had "
		    "yet to answer it. "
		    "Unless that is --delay at work, narrow --window or add --workers.");
}

static void by_status(json_t *result)
{
	static const struct {
		const char *path, *advice;
	} table[] = {
		{ "statuses.client.rejected.8",
		  "Reject 8 means that nothing listens on that RDMA port and device. Check -p, "
		  "--rdma-addr, and the address that the server is bound to." },
		{ "statuses.client.rejected.10",
		  "Reject 10 means that the server already had a connection from that QP number, "
		  "which it has now disconnected. With --no-qp, choose another --qpn-base." },
		{ "statuses.client.rejected.12",
		  "Reject 12 means that the server could not build a path back. Check its route "
		  "and neighbour entry for the client." },
		{ "outcomes.addr_error",
		  "The address did not resolve, so no CM message was sent. Ping the server's RDMA "
		  "address, and check the neighbour table's size with cmstress doctor." },
		{ "outcomes.route_error", "The path did not resolve. On InfiniBand check the "
					  "subnet manager, or raise --resolve-timeout." },
		{ "outcomes.unreachable",
		  "UNREACHABLE means that the CM heard no answer, or on RoCE that a neighbour's "
		  "MAC address changed. Check that UDP port 4791 passes both ways, and that both "
		  "ends use one RoCE version." },
		{ "statuses.client.data_error.12",
		  "The CM connected but the QPs got no ACKs. Try a larger -a, then check the MTU "
		  "and loss on the data path." },
		{ "outcomes.timewait_error",
		  "Timewait ended early or never, which points at the kernel's CM. Run 'cmstress "
		  "verify timewait-length'." },
		{ "outcomes.disconnect_timeout",
		  "No DISCONNECTED came in time. Unless --disconnect-timeout is shorter than the "
		  "kernel's own wait, the kernel could not send the DREQ: narrow "
		  "--disconnect-window." },
	};

	for (size_t i = 0; i < COUNT_OF(table); i++)
		if (doc_count(result, "%s", table[i].path))
			SAY("%s", table[i].advice);
	if (doc_count(result, "statuses.client.rejected.28") &&
	    json_is_true(doc_get(result, "plan.bare")))
		SAY("Reject 28 comes from the server's program. It may expect --private-data; any "
		    "that it sent back is shown with the failure.");
}

static bool has_stuck_call(const json_t *result)
{
	const json_t *errors = doc_get(result, "errors");

	for (size_t i = 0; i < json_array_size(errors); i++) {
		const char *text = json_string_value(json_array_get(errors, i));

		if (text && strstr(text, STUCK_CALL_TEXT))
			return true;
	}
	return false;
}

static void limits(json_t *result)
{
	for (enum role role = 0; role < ROLE_COUNT; role++) {
		const char *limit = doc_text(result, "ends.%s.limit", role_names[role]);
		const double stall =
			doc_number(result, "ends.%s.longest_stall_us", role_names[role]) / 1e6;

		if (*limit)
			SAY("The %s hit a limit: %s.", role_names[role], limit);
		/* A call that never returned is among the errors, and more workers would not help. */
		if (stall > 2 && !has_stuck_call(result))
			SAY("The %s's loop stood still for %s, which can itself cause retries. Add "
			    "--workers, or free a processor.",
			    role_names[role], units_time(stall).text);
	}
}

void report_diagnose(json_t *result)
{
	uint64_t dropped = 0;

	doc_set(result, json_array(), "diagnosis");
	if (!doc_count(result, "failed") && !doc_count(result, "retries.total") &&
	    !json_array_size(doc_get(result, "errors")))
		return;
	if (*doc_text(result, "standout_host"))
		SAY("%s stands out: the failures and retries are on its connections, and other "
		    "pairs of hosts fare better. Start with its port, cable and kernel log.",
		    doc_text(result, "standout_host"));
	limits(result);
	dreq_timeouts(result);
	for (int i = 0; cm_message_names[i]; i++)
		dropped += doc_count(result, "dropped.%s", cm_message_names[i]);
	if (dropped && doc_count(result, "retries.total"))
		SAY("--drop took %" PRIu64 " packets, and retries are the CM's answer to that.",
		    dropped);
	losses(result);
	undelivered_requests(result);
	by_status(result);
}
