// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* The likely cause of failures and retries, and what to try next, from the evidence in a result. */
#include <inttypes.h>
#include <string.h>

#include "judge/causes.h"
#include "judge/judge.h"
#include "judge/loss.h"

#define SAY(...) lines_add(&result->diagnosis, __VA_ARGS__)
#define ANY_STATUS 0
#define RNR_TIMER_US 655000

static void dreq_timeouts(struct result *result)
{
	const uint64_t all = result->outcomes[OUTCOME_DREQ_TIMEOUT];
	uint64_t clean = 0;

	for (enum role responder = 0; responder < ROLE_COUNT; responder++) {
		const uint64_t count = result->evidence.dreq_timeouts_clean_at[responder];
		const struct words responding = result_end_name(result, responder),
				   closing = result_end_name(result, !responder);
		const char *there = responding.text, *closer = closing.text;

		clean += count;
		if (!count)
			continue;
		if (result->planned_faults >> (FAULT_DELAY + DELAY_DREP) & 1)
			SAY("The %s timed out on %" PRIu64
			    " DREQs because the %s withheld its DREP (--delay drep). The kernel "
			    "does not answer a DREQ by itself while the cm_id exists.",
			    closer, count, there);
		else if (result->plan.linger_ns)
			SAY("The %s timed out on %" PRIu64
			    " DREQs for connections that the %s closed cleanly. The DREP was lost, "
			    "and the %s kept its cm_id past timewait (--linger). Such a cm_id is "
			    "idle, and ignores every repeated DREQ. Destroying the cm_id at "
			    "TIMEWAIT_EXIT lets the kernel answer.",
			    closer, count, there, there);
		else
			SAY("The %s timed out on %" PRIu64
			    " DREQs for connections that the %s closed cleanly. Either every DREP "
			    "was lost, or its kernel does not answer a DREQ for a cm_id that has "
			    "been destroyed. Run again with --trace.",
			    closer, count, there);
	}
	if (all > clean && plan_peer_reports(&result->plan))
		SAY("%" PRIu64
		    " DREQs were never answered: neither they nor their resends reached the other "
		    "end's program. Check the link, and that the other end is alive.",
		    all - clean);
}

static const struct {
	enum outcome outcome;
	int client_status;
	const char *advice;
	const char *on_infiniband; /* NULL to use @advice; empty for a failed lookup */
} known_statuses[] = {
	{ OUTCOME_REJECTED, 8,
	  "Reject 8 means that nothing listens on that RDMA port and device. Check -p, "
	  "--rdma-addr, and the address that the server is bound to.",
	  NULL },
	{ OUTCOME_REJECTED, 10,
	  "Reject 10 means that the server already had a connection from that QP number, which it "
	  "has now disconnected. With --no-qp, choose another --qpn-base.",
	  NULL },
	{ OUTCOME_REJECTED, 12,
	  "Reject 12 means that the server could not build a path back. Check its route and "
	  "neighbour entry for the client.",
	  "Reject 12 means that the server could not build a path back. Check that its port is in "
	  "the partition." },
	{ OUTCOME_ADDR_ERROR, ANY_STATUS,
	  "The address did not resolve, so no CM message was sent. Ping the server's RDMA address, "
	  "and check the neighbour table's size with cmstress doctor.",
	  "" },
	{ OUTCOME_ROUTE_ERROR, ANY_STATUS,
	  "The path did not resolve. Check that the interface is up, and still has its address.",
	  "" },
	{ OUTCOME_DATA_ERROR, WC_RETRY_EXCEEDED,
	  "The CM connected, but the QPs got no ACKs. Try a larger ACK timeout (-a), then check "
	  "the data path for a low MTU and for packet loss.",
	  NULL },
	{ OUTCOME_TIMEWAIT_ERROR, ANY_STATUS,
	  "Timewait ended early or never ended, which suggests a fault in the kernel's CM. Run "
	  "'cmstress verify timewait-length'.",
	  NULL },
	{ OUTCOME_DISCONNECT_TIMEOUT, ANY_STATUS,
	  "The DISCONNECTED event did not come in time. Unless --disconnect-timeout is shorter "
	  "than the kernel's own wait, the kernel could not send the "
	  "DREQ. Lower --disconnect-window.",
	  NULL },
};

/* With --drop, or a peer that holds the requests, UNREACHABLE needs no other explanation. */
static void unreachable(struct result *result)
{
	const char *advice = "Check that UDP port 4791 passes both ways, and that both ends use "
			     "one RoCE version";
	uint64_t when_up = 0;

	EACH(failure, result->failures)
		if (failure->first.outcome == OUTCOME_UNREACHABLE &&
		    failure->first.phase > PHASE_CONNECT)
			when_up += failure->count;
	if (when_up && result_is_on(result, TRANSPORT_ROCE))
		SAY("%" PRIu64
		    " connections became UNREACHABLE after they were established. rdma_cm reports "
		    "that when the neighbour entry for the peer's address changes or fails. Run "
		    "'ip monitor neigh' to see such changes.",
		    when_up);
	if (result->outcomes[OUTCOME_UNREACHABLE] == when_up || result->planned_drops ||
	    causes_bare_peer_holds_requests(result))
		return;
	if (result_is_on(result, TRANSPORT_INFINIBAND))
		advice = "Check that both ports stayed active and in the partition, and read their "
			 "error counters with 'ibqueryerrors'";
	else if (result->established)
		advice = "Other connections came up, so no filter drops every packet. Look for "
			 "packet loss, or for a path that failed during the run";
	SAY("Attempts to the %s ended as UNREACHABLE, which means that the CM got no answer. %s.",
	    result_end_name(result, ROLE_SERVER).text, advice);
}

static void by_status(struct result *result)
{
	const bool on_infiniband = result_is_on(result, TRANSPORT_INFINIBAND);
	const uint64_t failed_lookups =
		result->outcomes[OUTCOME_ADDR_ERROR] + result->outcomes[OUTCOME_ROUTE_ERROR];

	for (size_t i = 0; i < COUNT_OF(known_statuses); i++) {
		const enum outcome outcome = known_statuses[i].outcome;
		const char *advice = on_infiniband && known_statuses[i].on_infiniband ?
					     known_statuses[i].on_infiniband :
					     known_statuses[i].advice;
		const int status = known_statuses[i].client_status;
		uint64_t count = result->outcomes[outcome];

		if (!*advice || (outcome == OUTCOME_DISCONNECT_TIMEOUT && result->plan.bare))
			continue;
		if (status != ANY_STATUS)
			count = result_status_count(result, ROLE_CLIENT, outcome, status);
		if (count)
			SAY("%s to the %s ended as %s. %s",
			    text_count(count, "attempt", "attempts").text,
			    result_end_name(result, ROLE_SERVER).text, outcome_names[outcome],
			    advice);
	}
	if (on_infiniband && failed_lookups)
		SAY("%" PRIu64 " attempts found no path to the %s. %s.", failed_lookups,
		    result_end_name(result, ROLE_SERVER).text,
		    result_ib_lookup_advice(result).text);
}

static void bare_peer(struct result *result)
{
	const struct words peer = result_end_name(result, ROLE_SERVER);
	uint64_t unanswered = 0;

	if (causes_bare_peer_holds_requests(result))
		SAY("The kernel of the %s sent MRAs, so the path works and a program listens, but "
		    "that program does not accept. Run 'cmstress doctor' on that host, which names "
		    "the program and its pid.",
		    peer.text);
	if (result_rejects(result, 28) && result->established)
		SAY("Reject 28 comes from the program at the %s, which accepted other requests of "
		    "the same kind. It may have run out of a resource. Read its log, and run "
		    "'cmstress doctor' on that host.",
		    peer.text);
	else if (result_rejects(result, 28))
		SAY("Reject 28 comes from the program at the %s, which may expect --private-data. "
		    "Any private data that it sent back is shown with the failure. If there is "
		    "none, the reject may also come from a kernel that has no route back through "
		    "its RDMA port.",
		    peer.text);
	EACH(failure, result->failures) {
		const struct attempt *first = &failure->first;

		if (first->outcome == OUTCOME_REJECTED &&
		    explain_nvme_reject(first->peer_private_data))
			SAY("From an NVMe target, the reject data %s means that %s. The example "
			    "nvme-stress.sh sends a request that an NVMe target accepts.",
			    first->peer_private_data,
			    explain_nvme_reject(first->peer_private_data));
		if (first->phase == PHASE_DISCONNECT && first->closer == CLOSER_CLIENT &&
		    first->outcome != OUTCOME_DEVICE_REMOVED)
			unanswered += failure->count;
	}
	if (unanswered)
		SAY("The %s did not answer %" PRIu64
		    " DREQs. Its kernel answers only once its program disconnects, and some "
		    "programs first wait for their own protocol's messages. If that program closes "
		    "connections by itself, try --closer server. Otherwise try a short "
		    "--disconnect-timeout with --require established==100%%.",
		    peer.text, unanswered);
}

static void over_tcp(struct result *result)
{
	const struct words server = result_end_name(result, ROLE_SERVER);

	if (result->outcomes[OUTCOME_ADDR_ERROR])
		SAY("The address of the %s did not resolve. Check that it answers ping.",
		    server.text);
	if (result->outcomes[OUTCOME_UNREACHABLE] || result->outcomes[OUTCOME_CONNECT_TIMEOUT])
		SAY("iWARP connects over TCP, to ports that the %s picks. Check that no firewall "
		    "blocks those ports.",
		    server.text);
}

/*
 * Saved results of release 1.0 have no stuck_calls. In them, a stuck call shows as a long stall
 * together with an error and no leak audit.
 */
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
		const char *limit = result->ends[role].limit, *host = result->ends[role].limit_host;
		const double stall = (double)result->ends[role].longest_stall_us / 1e6;

		if (*limit)
			SAY("The %s hit a limit: %s.",
			    *host ? result_host_name(role, host).text :
				    result_end_name(result, role).text,
			    limit);
		/*
		 * A call that never returned is among the errors, and more workers would not help.
		 */
		if (stall > 2 && !has_stuck_call(result))
			SAY("cmstress's event loop on the %s stalled for %s, which can itself "
			    "cause retries and timeouts. Raise --workers, or free a processor on "
			    "that host.",
			    result_end_name(result, role).text, units_time(stall).text);
	}
}

/* Slab use is measured for the whole host, so growth is a hint and does not fail the run. */
static void kernel_growth(struct result *result)
{
	for (enum role role = 0; role < ROLE_COUNT; role++) {
		const uint64_t bytes = result->ends[role].kernel_growth.bytes_per_id;

		if (or_default(bytes, 0))
			SAY("The kernel memory of the %s kept growing, by %" PRIu64
			    " bytes for each cm_id. That is a leak, unless something else on that "
			    "host grew as steadily. Watch slabtop on that host during a longer "
			    "run, and compare it with no run going.",
			    result_end_name(result, role).text, bytes);
	}
}

static void slots(struct result *result)
{
	if (result_ran_out_of_slots(result))
		SAY("For %s of %s no new attempt could start, so fewer than -c connections were "
		    "up. The client keeps at most twice -c connections, and too many of those were "
		    "still closing or in timewait. Use a longer --lifetime, a smaller -a, or "
		    "--timewait skip.",
		    units_ns(result->ends[ROLE_CLIENT].slot_wait_us * US).text,
		    units_time(result->seconds.connect).text);
}

static void say_blockage(struct result *result, const struct blockage *blockage)
{
	const struct line counters = causes_list_counters(result);

	SAY("%s.", blockage_text(blockage).text);
	if (!blockage->is_explained && counters.text[0])
		SAY("These drop and error counters grew during the run: %s.", counters.text);
}

static void failures_and_retries(struct result *result)
{
	const struct blockage blockage = result_blockage(result);
	uint64_t dropped = 0;

	if (*result->standout_host.text)
		SAY("%s stands out: the failures and retries are on its connections, and other "
		    "pairs of hosts fare better. Start with its port, cable and kernel log.",
		    result->standout_host.text);
	limits(result);
	if (blockage.is_total || blockage.is_explained || result->controls.known) {
		say_blockage(result, &blockage);
		return;
	}
	if (result_is_on(result, TRANSPORT_IWARP)) {
		over_tcp(result);
		return;
	}
	dreq_timeouts(result);
	for (int i = 0; fault_message_names[i]; i++)
		dropped += or_default(result->dropped[i], 0);
	if (dropped && or_default(result->retries.total, 0))
		SAY("--drop discarded %" PRIu64 " packets, so the CM was expected to retry.",
		    dropped);
	loss_diagnose(result);
	by_status(result);
	unreachable(result);
	if (result->plan.bare && result->ends[ROLE_CLIENT].known)
		bare_peer(result);
}

/* A receiver that is not ready costs the sender an RNR timer, which rdma_cm sets to 655 ms. */
static void rnr_waits(struct result *result)
{
	/* The counters are the whole port's, so this run's own times must agree. */
	const bool has_waited =
		or_default(result->steps[STEP_DATA].max_us, 0) >= RNR_TIMER_US ||
		result_status_count(result, ROLE_CLIENT, OUTCOME_DATA_ERROR, WC_RNR_RETRY_EXCEEDED);

	for (enum role role = 0; role < ROLE_COUNT; role++) {
		const uint64_t count =
			named_counts_sum(&result->ends[role].error_counters, RNR_COUNTERS);

		if (count && result->messages[role].sent && has_waited)
			SAY("The port of the %s got %" PRIu64
			    " RNR NAK%s during the run: the %s had no receive posted when a "
			    "message came, so the sender had to wait for the RNR timer. The "
			    "slowest exchange took %s. A program avoids that by posting receives "
			    "before it accepts or connects.",
			    result_end_name(result, role).text, count, count == 1 ? "" : "s",
			    result_end_name(result, !role).text,
			    units_time(real_of(result->steps[STEP_DATA].max_us) / 1e6).text);
	}
}

void result_diagnose(struct result *result)
{
	const bool had_trouble =
		result->failed || or_default(result->retries.total, 0) || result->errors.count;

	result->diagnosis.count = 0;
	if (result->qp_checks.wrong)
		SAY("A QP attribute is wrong: %s. The CM at either end may be at fault. To tell "
		    "which, run 'cmstress verify' with --engine udp or umad.",
		    result->qp_checks.first_wrong);
	/* The causes below would blame the hosts for what the lab did. */
	if (result_is_disturbed(result))
		return;
	/* After a change, full slots, failed calls and lost packets are only its effects. */
	if (had_trouble && result_path_changed(result)) {
		SAY("%s. That change explains the failures and retries around that time.",
		    result_describe_changes(result).text);
		return;
	}
	loss_diagnose_queues(result);
	loss_diagnose_delay(result);
	slots(result);
	kernel_growth(result);
	rnr_waits(result);
	if (had_trouble)
		failures_and_retries(result);
}
