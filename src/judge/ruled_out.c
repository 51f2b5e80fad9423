// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* For a failure whose cause nothing shows: what was ruled out, and what to try next. */
#include <errno.h>
#include <inttypes.h>

#include "check/sa_advice.h"
#include "judge/causes.h"

struct line result_ib_lookup_advice(const struct result *result)
{
	const enum sa_answer answer = result->ends[ROLE_CLIENT].sa_answer;
	const struct device_facts *client = result_device(result, ROLE_CLIENT);
	struct line line = { "" };

	if (client && sa_is_at_fault(answer)) {
		const struct sa_advice advice = sa_advise(answer, client);

		LINE_APPEND(line, "After the run, %s. %s", advice.what, advice.remedy);
	} else if (answer == SA_NOT_ASKED) {
		LINE_APPEND(line, "Check the subnet manager with 'sminfo', and that both ports are "
				  "in one partition");
	} else if (result_status_count(result, ROLE_CLIENT, OUTCOME_ROUTE_ERROR, -EINVAL)) {
		LINE_APPEND(line,
			    "The subnet manager refused path queries, but answered one after the "
			    "run. Check its log for a restart, or for a change of partitions");
	} else if (result->outcomes[OUTCOME_ROUTE_ERROR]) {
		LINE_APPEND(line,
			    "The subnet manager answered after the run, so it was overloaded or "
			    "briefly absent. Each attempt asks it for a path. Lower --window or "
			    "--rate to ask for fewer at once, or raise --resolve-timeout");
	} else {
		LINE_APPEND(line,
			    "The subnet manager answers, but IPoIB cannot resolve the server's "
			    "address. Check that the server's IPoIB interface is up and in this "
			    "partition, or use --addressing gid, which needs no IPoIB");
	}
	return line;
}

struct line blockage_cm_remedy(enum transport transport, uint64_t tos, const char *sender)
{
	struct line remedy = { "" };

	if (transport == TRANSPORT_IWARP) {
		LINE_APPEND(remedy, "iWARP connects over TCP, to ports that the server picks. "
				    "Check that no firewall blocks those ports");
	} else if (transport == TRANSPORT_INFINIBAND) {
		LINE_APPEND(remedy, "Check that both ports are in one partition, and that one of "
				    "them is a full member");
	} else {
		LINE_APPEND(remedy, "Check that UDP port 4791 passes in that direction through "
				    "firewalls and switches");
		if (tos != UNSET)
			LINE_APPEND(remedy, " with DSCP %" PRIu64 " (-t %" PRIu64 ")", tos >> 2,
				    tos);
		LINE_APPEND(remedy,
			    ", that 'ip neigh' on the %s has the right MAC address, and that both "
			    "ends use one RoCE version",
			    sender);
	}
	return remedy;
}

/* Pings pass and RoCE does not. The taps, if there were any, say on which stretch it is lost. */
static void rule_out_for_roce(const struct result *result, enum role from,
			      struct blockage *blockage)
{
	const struct first_hop *sender = causes_hop(result, from),
			       *receiver = causes_hop(result, !from);
	/* A server answers none of the run's requests if its challenge did not reach the client. */
	const bool kept_silent = from == ROLE_SERVER && result->evidence.challenge_answers_lost;
	const uint64_t left = kept_silent ? UNSET : sender->left, arrived = receiver->arrived;

	CAUSE("Pings pass between those addresses, which rules out the link, routes and ARP");
	if (!left) {
		CAUSE(". No RoCE packet left the %s's interface, which rules out the network",
		      role_names[from]);
		REMEDY("On that host, look at 'iptables-legacy -S', 'tc filter show dev %s egress' "
		       "and 'ip xfrm policy'",
		       sender->interface);
	} else if (or_default(arrived, 0)) {
		CAUSE(". RoCE packets reached the %s's interface, which rules out the network",
		      role_names[!from]);
		REMEDY("On that host, look at 'iptables-legacy -S', 'tc filter show dev %s "
		       "ingress' and its kernel log",
		       receiver->interface);
	} else if (!arrived && left == UNSET) {
		CAUSE(". No RoCE packet reached the %s's interface, which rules out its firewall",
		      role_names[!from]);
		REMEDY("Check that UDP port 4791 passes the %s's firewall, and the switches and "
		       "routers in that direction",
		       role_names[from]);
	} else if (!arrived) {
		CAUSE(". RoCE packets left the %s and none reached the %s, which rules out both "
		      "hosts' firewalls",
		      role_names[from], role_names[!from]);
		REMEDY("Check that UDP port 4791 passes in that direction through "
		       "switches and routers");
	} else {
		REMEDY("Check that UDP port 4791 passes in that direction through firewalls, "
		       "switches and routers, and that both ends use one RoCE version");
	}
}

static void rule_out_in_handshake(const struct result *result, struct blockage *blockage)
{
	const struct controls *controls = &result->controls;
	const enum role from = blockage->from == ROLE_SERVER ? ROLE_SERVER : ROLE_CLIENT;
	const bool is_roce = result_is_on(result, TRANSPORT_ROCE);

	if (controls->no_listener == ANSWER_YES) {
		CAUSE("The cause was not found. A REQ to a port with no listener was answered "
		      "afterwards, which rules out the route and a filter on every CM packet");
		REMEDY("Run again with --trace, and look for an intermittent fault or a filter "
		       "that inspects CM packets");
	} else if (controls->ping == ANSWER_YES && is_roce) {
		rule_out_for_roce(result, from, blockage);
	} else if (controls->ping == ANSWER_NO && !result_is_on(result, TRANSPORT_INFINIBAND)) {
		CAUSE("Pings get no answer either, so the fault affects more than RDMA, unless "
		      "ICMP is filtered");
		REMEDY("Follow the path each way with traceroute");
	} else {
		if (controls->ping == ANSWER_YES)
			CAUSE("Pings pass between those addresses");
		blockage->remedy =
			blockage_cm_remedy(result->devices.items->facts.transport, result->plan.tos,
					   result_end_name(result, from).text);
	}
}

static void rule_out_in_messages(const struct result *result, struct blockage *blockage)
{
	if (result_is_on(result, TRANSPORT_INFINIBAND)) {
		REMEDY("The handshake passes, so check the path's MTU and service level with "
		       "'saquery -p', and the ports' errors with 'ibqueryerrors'");
	} else if (result->controls.small_message == ANSWER_YES) {
		CAUSE("Messages passed afterwards on a few connections, which rules out a filter%s",
		      result->controls.large_message == ANSWER_YES ? " and the MTU" : "");
		REMEDY("The loss depends on load or on chance: try a smaller -c, and read the "
		       "discard counters of the switches");
	} else if (causes_only_large_packets_fail(result, blockage) || !blockage->is_total) {
		REMEDY("Run 'cmstress doctor' with the same options, to find out whether the cause "
		       "is a lower MTU, a short ACK timeout or packet loss");
	} else {
		REMEDY("The handshake passes, so look for a filter or a traffic class that treats "
		       "data differently from CM messages, and for a paused priority");
	}
}

void causes_rule_out(const struct result *result, struct blockage *blockage)
{
	const bool on_infiniband = result_is_on(result, TRANSPORT_INFINIBAND);

	if (blockage->at == BLOCKED_AT_MESSAGES)
		rule_out_in_messages(result, blockage);
	else if (blockage->by_rejects)
		REMEDY("%s", on_infiniband ? "Check that its port is in the partition" :
					     "Check its route back to the client, and its log");
	else if (blockage->at == BLOCKED_AT_HANDSHAKE)
		rule_out_in_handshake(result, blockage);
	else if (blockage->at == BLOCKED_AT_CLOSE && on_infiniband)
		REMEDY("Check the subnet manager's log for a link or a partition that changed "
		       "during the run");
	else if (blockage->at == BLOCKED_AT_CLOSE)
		REMEDY("Check whether a link or a route along the path changed during the run, and "
		       "look for a filter that inspects CM packets");
	else if (on_infiniband)
		blockage->remedy = result_ib_lookup_advice(result);
	else if (result->controls.ping == ANSWER_YES)
		REMEDY("Pings passed afterwards, so the answer to the address lookup was slow or "
		       "lost. Try a longer --resolve-timeout");
	else
		REMEDY("Check that both ports are on one network and VLAN, or have a route, and "
		       "that ARP or neighbour discovery passes ('ip neigh'). To use other ports, "
		       "give -b and --rdma-addr");
}
