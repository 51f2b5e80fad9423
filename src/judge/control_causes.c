// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Causes that the controls showed. */
#include <inttypes.h>
#include <string.h>

#include "cm/timers.h"
#include "judge/causes.h"

/* A message up to this size makes a packet no larger than the CM's own. */
#define CM_PACKET_BYTES 256
/* The IPv6, UDP and transport headers of a RoCE v2 packet, and its ICRC. */
#define MOST_HEADER_BYTES 64
/* No link has less, so a lower limit on pings is a filter's. */
#define LEAST_USABLE_MTU 576
/* The ACK timeout that is advised is this many round trips at least. */
#define ROUND_TRIPS_ADVISED 4

bool causes_bare_peer_holds_requests(const struct result *result)
{
	return !plan_peer_reports(&result->plan) && !result->established &&
	       !result->outcomes[OUTCOME_REJECTED] && result->foreign_traffic != ANSWER_YES &&
	       result_counter(result, COUNTER_RX_MSGS, CM_MRA) > 0;
}

static bool stalled_program(const struct result *result, struct blockage *blockage)
{
	if (blockage->at != BLOCKED_AT_HANDSHAKE || plan_peer_reports(&result->plan) ||
	    !(result->controls.no_listener == ANSWER_YES ||
	      causes_bare_peer_holds_requests(result)))
		return false;
	blockage->what = line_format("The %s accepted no request",
				     result_end_name(result, ROLE_SERVER).text);
	if (result_is_on(result, TRANSPORT_IWARP)) {
		CAUSE("That host refused a connection to a port with no listener, so the path "
		      "works. Either this port is filtered, or the program that listens on it "
		      "sends no iWARP reply: it is an ordinary TCP program, or an RDMA program "
		      "that does not accept");
		REMEDY("Run 'ss -ltnp' or 'cmstress doctor' on that host to find the program");
		return true;
	}
	CAUSE("That host's kernel answers: it %s. So the path works and a program listens, but "
	      "that program does not accept",
	      result->controls.no_listener == ANSWER_YES ?
		      "rejected a REQ to a port with no listener" :
		      "sent MRAs, which show that it has the requests");
	REMEDY("Run 'cmstress doctor' on that host, which names the program and its pid");
	return true;
}

static bool dropped_class(const struct result *result, struct blockage *blockage)
{
	const struct controls *controls = &result->controls;
	const uint64_t tos = result->plan.tos;

	if (controls->no_listener_without_tos != ANSWER_YES)
		return false;
	CAUSE("A REQ with DSCP %" PRIu64 " (-t %" PRIu64
	      ") got no answer, and the same REQ without -t did. So that traffic class is dropped "
	      "or paused",
	      tos >> 2, tos);
	REMEDY("Leave out -t, or check the filters, queues and flow control for that class along "
	       "the path");
	return true;
}

static bool icmp_error(const struct result *result, struct blockage *blockage)
{
	static const struct {
		const char *report, *remedy;
	} errors[] = {
		[ICMP_ERROR_NO_ROUTE] = { "it has no route to the server",
					  "Add a route to the server on that host" },
		[ICMP_ERROR_NO_HOST] = { "it cannot reach the server",
					 "Check its routes, and that the server answers its ARP" },
		[ICMP_ERROR_NO_PORT] = { "UDP port 4791 is unreachable, so a firewall rejects RoCE "
					 "v2 or no RDMA device listens on that port",
					 "Check its firewall, and that 'rdma link' there lists an "
					 "active RoCE port" },
		[ICMP_ERROR_PROHIBITED] = { "a filter forbids these packets",
					    "Allow UDP port 4791 through that filter, "
					    "in both directions" },
		[ICMP_ERROR_HOP_LIMIT] = { "the hop limit ran out",
					   "Look for a routing loop with traceroute" },
	};
	const struct controls *controls = &result->controls;
	const struct device_facts *client = result_device(result, ROLE_CLIENT);
	const enum icmp_error error = controls->icmp_error;

	/* An error from this host itself only repeats that its next hop is silent. */
	if (blockage->at > BLOCKED_AT_HANDSHAKE || blockage->by_rejects || !errors[error].report ||
	    controls->no_listener == ANSWER_YES || !client ||
	    client->transport == TRANSPORT_INFINIBAND ||
	    strcmp(controls->icmp_error_from, client->address) == 0)
		return false;
	CAUSE("%s answered an ordinary packet on that path with the ICMP error that %s",
	      controls->icmp_error_from, errors[error].report);
	if (controls->ping_with_hop_limit_255 == ANSWER_YES)
		REMEDY("Packets with a hop limit of 255 get through, so raise the "
		       "client's hop limit");
	else
		REMEDY("%s", errors[error].remedy);
	return true;
}

static bool short_ack_timeout(const struct result *result, struct blockage *blockage)
{
	const uint64_t timeout =
		or_default(result->ends[ROLE_CLIENT].qp_timeout, result->plan.ack_timeout);
	const double round_trip = fmin(real_of(result->controls.round_trip_us) / 1e6,
				       result->evidence.least_round_trip_ms / 1e3);
	uint64_t enough = timeout;

	if (result->controls.planned_timeout != ANSWER_NO || timeout > CM_MAX_EXPONENT)
		return false;
	/* The sender's QP fails, and then takes no message either, so neither direction is at fault. */
	blockage->from = ROLE_COUNT;
	blockage->what = line_format("Connections open, but their messages fail");
	if (!(cm_spec_seconds(timeout) < round_trip)) {
		CAUSE("A small message gets through with the default -a and --retry-count, but not "
		      "with this run's values");
		REMEDY("Raise those two options, or leave them out");
		return true;
	}
	while (enough < CM_MAX_EXPONENT &&
	       cm_spec_seconds(enough) < ROUND_TRIPS_ADVISED * round_trip)
		enough++;
	CAUSE("The ACK timeout, %s, is below the round trip of %s. A message passes with the "
	      "default -a and --retry-count",
	      units_time(cm_spec_seconds(timeout)).text, units_time(round_trip).text);
	REMEDY("Use '-a %" PRIu64 "'", enough);
	return true;
}

bool causes_only_large_packets_fail(const struct result *result, const struct blockage *blockage)
{
	const struct controls *controls = &result->controls;

	if (blockage->at != BLOCKED_AT_MESSAGES || !result_is_on(result, TRANSPORT_ROCE))
		return false;
	if (controls->small_message != ANSWER_UNKNOWN)
		return controls->large_message == ANSWER_NO;
	return blockage->is_total && result->plan.size > CM_PACKET_BYTES;
}

static bool unlike_port_mtus(const struct result *result, struct blockage *blockage)
{
	const struct device_facts *client = result_device(result, ROLE_CLIENT),
				  *server = result_device(result, ROLE_SERVER);
	const struct first_hop *hop = causes_hop(result, ROLE_CLIENT);
	const uint64_t server_mtu = causes_hop(result, ROLE_SERVER)->mtu;

	if (!causes_only_large_packets_fail(result, blockage) || !client || !server ||
	    client->mtu == UNSET || server->mtu >= min_u64(client->mtu, result->plan.size))
		return false;
	CAUSE("The port of %s has MTU %" PRIu64
	      ", which the connection uses, but the port of %s has only %" PRIu64,
	      client->host, client->mtu, server->host, server->mtu);
	REMEDY("Give both interfaces the same MTU");
	if (hop->interface[0] && server_mtu != UNSET)
		REMEDY(": on %s, run 'ip link set %s mtu %" PRIu64 "'", client->host,
		       hop->interface, server_mtu);
	return true;
}

static bool low_path_mtu(const struct result *result, struct blockage *blockage)
{
	const struct first_hop *hop = causes_hop(result, ROLE_CLIENT);
	const struct device_facts *client = result_device(result, ROLE_CLIENT);
	const uint64_t largest = result->controls.largest_ping,
		       packet = min_u64(result->plan.size, client ? client->mtu : UNSET) +
				MOST_HEADER_BYTES;

	if (!causes_only_large_packets_fail(result, blockage) ||
	    result->controls.large_message != ANSWER_NO)
		return false;
	CAUSE("In the follow-up probes, small packets got through and packets of this "
	      "size did not");
	if (largest >= LEAST_USABLE_MTU && largest < min_u64(packet, hop->mtu)) {
		CAUSE(". The largest ping that passes has %" PRIu64
		      " bytes, and %s has MTU %" PRIu64,
		      largest, hop->interface, hop->mtu);
		REMEDY("Raise the MTU along the path, or on the %s run 'ip link set %s mtu %" PRIu64
		       "'",
		       result_end_name(result, ROLE_CLIENT).text, hop->interface, largest);
	} else if (largest != UNSET && largest >= LEAST_USABLE_MTU) {
		CAUSE(". Pings of that size pass, so the limit applies only to RoCE");
		REMEDY("Look along the path for a filter or a queue that has a lower MTU for "
		       "RoCE's traffic class");
	} else {
		REMEDY("Look along the path for a link that has a lower MTU than the two ports");
	}
	return true;
}

static bool lost_bursts(const struct result *result, struct blockage *blockage)
{
	const struct device_facts *client = result_device(result, ROLE_CLIENT);
	const uint64_t mtu = client ? client->mtu : UNSET,
		       gaps = causes_count(result, SEQUENCE_COUNTERS);

	/* Without gaps in the sequence, the messages may only have been slow, or lost by chance. */
	if (result->controls.large_message != ANSWER_YES || mtu == UNSET ||
	    result->plan.size <= LARGE_MESSAGE_PACKETS * mtu ||
	    !(gaps || (blockage->is_total && result->outcomes[OUTCOME_DATA_ERROR])))
		return false;
	CAUSE("Bursts are lost: a message of %d full packets passes, so the MTU is right, but one "
	      "of %" PRIu64 " packets %s",
	      LARGE_MESSAGE_PACKETS, divide_up(result->plan.size, mtu),
	      result->steps[STEP_DATA].count ? "sometimes fails" : "does not");
	if (gaps)
		CAUSE(". The ports counted %" PRIu64 " sequence errors", gaps);
	REMEDY("Look for a policer or a short queue along the path, and check flow control");
	return true;
}

cause_rule *const control_causes[] = { stalled_program,	 dropped_class,
				       icmp_error,	 short_ack_timeout,
				       unlike_port_mtus, low_path_mtu,
				       lost_bursts,	 NULL };
