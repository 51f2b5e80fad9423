// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "judge/blockage.h"

#include <errno.h>
#include <inttypes.h>

#include "check/sa_advice.h"

/* A message up to this size makes a packet no larger than the CM's own. */
#define SMALL_MESSAGE 256

/* "the server node2 (192.0.2.2)" */
static struct words end_at(const struct result *result, enum role role)
{
	const struct device_facts *device = result_device(result, role);

	return device ? words_format("the %s (%s)", result_end_name(result, role).text,
				     device->address) :
			words_format("the %s", result_end_name(result, role).text);
}

static struct blockage blocked(const struct result *result, enum blocked_at at, enum role from,
			       const char *what)
{
	struct blockage blockage = { at, from, { "" }, { "" } };

	LINE_APPEND(blockage.what, "%s from %s reaches %s", what, end_at(result, from).text,
		    end_at(result, !from).text);
	return blockage;
}

struct line result_ib_lookup_advice(const struct result *result)
{
	const enum sa_answer answer = result->ends[ROLE_CLIENT].sa_answer;
	const struct device_facts *client = result_device(result, ROLE_CLIENT);
	struct line line = { "" };

	if (client && sa_is_at_fault(answer)) {
		const struct sa_advice advice = sa_advise(answer, client);

		LINE_APPEND(line, "After the run, %s. %s", advice.what, advice.remedy);
	} else if (answer == SA_NOT_ASKED) {
		LINE_APPEND(line,
			    "Check the subnet manager with 'sminfo', and that both ports are in "
			    "one partition");
	} else if (result_status_count(result, ROLE_CLIENT, OUTCOME_ROUTE_ERROR, -EINVAL)) {
		LINE_APPEND(
			line,
			"The subnet manager refused path queries, and answered one after the "
			"run. See in its log whether it was restarted, or the partitions changed");
	} else if (result->outcomes[OUTCOME_ROUTE_ERROR]) {
		LINE_APPEND(line,
			    "The subnet manager answered after the run, so it was overloaded or "
			    "away: each attempt asks it for a path. Ask for fewer at once with "
			    "--window or --rate, or raise --resolve-timeout");
	} else {
		LINE_APPEND(line,
			    "The subnet manager answers, but IPoIB does not find that address. "
			    "Check that its interface is up and in this partition. --addressing "
			    "gid needs no IPoIB");
	}
	return line;
}

static struct blockage at_neighbour(const struct result *result)
{
	struct blockage blockage = { BLOCKED_AT_NEIGHBOUR, ROLE_COUNT, { "" }, { "" } };
	const bool by_address = result->outcomes[OUTCOME_ADDR_ERROR];

	LINE_APPEND(blockage.what, "No %s from %s to %s resolved, so no CM message was sent",
		    by_address ? "address" : "path", end_at(result, ROLE_CLIENT).text,
		    end_at(result, ROLE_SERVER).text);
	if (result_is_on(result, TRANSPORT_INFINIBAND))
		blockage.remedy = result_ib_lookup_advice(result);
	else
		LINE_APPEND(
			blockage.remedy,
			"Check that both ports are on one network and VLAN, or have a route, and "
			"that ARP or neighbour discovery passes ('ip neigh'). -b and --rdma-addr "
			"choose other ports");
	return blockage;
}

struct line blockage_cm_remedy(enum transport transport, uint64_t tos, const char *sender)
{
	struct line remedy = { "" };

	if (transport == TRANSPORT_IWARP) {
		LINE_APPEND(remedy,
			    "iWARP connects over TCP, to ports that the server picks. Check "
			    "that no firewall is in their way");
	} else if (transport == TRANSPORT_INFINIBAND) {
		LINE_APPEND(remedy,
			    "Check that both ports are in one partition, and that one of them "
			    "is a full member");
	} else {
		LINE_APPEND(
			remedy,
			"Check that UDP port 4791 passes that way through firewalls and switches");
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

static void advise_on_cm_packets(const struct result *result, struct blockage *blockage)
{
	const struct words sender =
		result_end_name(result, blockage->from == ROLE_SERVER ? ROLE_SERVER : ROLE_CLIENT);
	enum transport transport = TRANSPORT_ROCE;

	if (result_is_on(result, TRANSPORT_IWARP))
		transport = TRANSPORT_IWARP;
	else if (result_is_on(result, TRANSPORT_INFINIBAND))
		transport = TRANSPORT_INFINIBAND;
	blockage->remedy = blockage_cm_remedy(transport, result->plan.tos, sender.text);
}

/*
 * Counts the attempts with one of the two outcomes at either end. Both ends are looked at because
 * the other may have been interrupted meanwhile.
 */
static uint64_t ended_as(const struct result *result, enum outcome one, enum outcome other)
{
	uint64_t count = 0;

	EACH(failure, result->failures) {
		const enum outcome *at = failure->first.end_outcome;

		if (at[ROLE_CLIENT] == one || at[ROLE_CLIENT] == other || at[ROLE_SERVER] == one ||
		    at[ROLE_SERVER] == other)
			count += failure->count;
	}
	return count;
}

static bool only_waited(const struct result *result)
{
	const uint64_t in_vain = ended_as(result, OUTCOME_UNREACHABLE, OUTCOME_CONNECT_TIMEOUT);

	return in_vain && in_vain + result->outcomes[OUTCOME_INTERRUPTED] >= result->attempts;
}

static bool requests_reached_port(const struct result *result)
{
	const struct counters *server = &result->counters[ROLE_SERVER];

	return server->known && server->of[COUNTER_RX_MSGS][CM_REQ] &&
	       result->foreign_traffic == ANSWER_NO;
}

static struct blockage at_handshake(const struct result *result)
{
	struct blockage blockage = { NOT_BLOCKED, ROLE_COUNT, { "" }, { "" } };

	if (!only_waited(result))
		return blockage;
	if (!plan_peer_reports(&result->plan)) {
		/* An MRA says that the peer's kernel has the request, and its program is slow. */
		if (result_counter(result, COUNTER_RX_MSGS, CM_MRA) > 0)
			return blockage;
		blockage.at = BLOCKED_AT_HANDSHAKE;
		LINE_APPEND(blockage.what,
			    "No answer came from %s to %s, and a bare peer cannot say which way "
			    "packets are lost",
			    end_at(result, ROLE_SERVER).text, end_at(result, ROLE_CLIENT).text);
	} else if (result->evidence.handshakes_sent[ROLE_SERVER] ||
		   result->evidence.challenge_answers_lost) {
		blockage = blocked(result, BLOCKED_AT_HANDSHAKE, ROLE_SERVER,
				   "Requests arrive, but no reply");
	} else if (!result->evidence.requests_delivered && !requests_reached_port(result)) {
		blockage = blocked(result, BLOCKED_AT_HANDSHAKE, ROLE_CLIENT, "Nothing");
	}
	advise_on_cm_packets(result, &blockage);
	return blockage;
}

static void advise_on_messages(const struct result *result, struct blockage *blockage)
{
	const struct device_facts *client = result_device(result, ROLE_CLIENT),
				  *server = result_device(result, ROLE_SERVER);
	const uint64_t mtu = client ? client->mtu : UNSET,
		       server_mtu = server ? server->mtu : UNSET;

	if (result_is_on(result, TRANSPORT_INFINIBAND)) {
		LINE_APPEND(blockage->remedy,
			    "The handshake passes, so check the path's MTU and service level with "
			    "'saquery -p', and the ports' errors with 'ibqueryerrors'");
	} else if (result->plan.size <= SMALL_MESSAGE || result_is_on(result, TRANSPORT_IWARP)) {
		LINE_APPEND(blockage->remedy,
			    "The handshake passes, so look for a filter or a traffic class that "
			    "treats data apart from it, and for a paused priority");
	} else if (mtu != UNSET && server_mtu < mtu && server_mtu < result->plan.size) {
		LINE_APPEND(blockage->remedy,
			    "The port of %s has MTU %" PRIu64
			    ", which the connection takes, and that of %s only %" PRIu64
			    ". Give both interfaces the same MTU",
			    client->host, mtu, server->host, server_mtu);
	} else {
		LINE_APPEND(blockage->remedy,
			    "The CM's small packets pass and these large ones do not: something on "
			    "the path has a lower MTU than the ports");
		if (mtu != UNSET)
			LINE_APPEND(blockage->remedy, " (%" PRIu64 " and headers)", mtu);
		LINE_APPEND(blockage->remedy,
			    ". Raise it on the switches, or lower that of both interfaces");
	}
}

static struct blockage at_messages(const struct result *result)
{
	const enum role first = (enum role)result->plan.first;
	const enum role from = result->messages[!first].received ? !first : first;
	struct blockage blockage = { .at = NOT_BLOCKED };

	if (!plan_peer_reports(&result->plan) || !result->messages[from].sent ||
	    result->messages[!from].received ||
	    (!result->outcomes[OUTCOME_DATA_ERROR] && result->stopped != STOPPED_BY_DEADLINE))
		return blockage;
	blockage = blocked(result, BLOCKED_AT_MESSAGES, from,
			   words_format("No message of %" PRIu64 " bytes", result->plan.size).text);
	advise_on_messages(result, &blockage);
	return blockage;
}

static struct blockage at_close(const struct result *result)
{
	const enum role closer = result->plan.closer == CLOSER_SERVER ? ROLE_SERVER : ROLE_CLIENT;
	const uint64_t unanswered =
		ended_as(result, OUTCOME_DREQ_TIMEOUT, OUTCOME_DISCONNECT_TIMEOUT);
	struct blockage blockage = { .at = NOT_BLOCKED };

	if (!unanswered || result->steps[STEP_DISCONNECT].count)
		return blockage;
	if (result->evidence.from[closer].unheard >= unanswered)
		blockage =
			blocked(result, BLOCKED_AT_CLOSE, closer, "Connections open, but no DREQ");
	else if (result->evidence.from[!closer].unheard >= unanswered)
		blockage = blocked(result, BLOCKED_AT_CLOSE, !closer, "DREQs arrive, but no DREP");
	LINE_APPEND(blockage.remedy, "%s",
		    result_is_on(result, TRANSPORT_INFINIBAND) ?
			    "See in the subnet manager's log whether a link or a partition changed "
			    "during the run" :
			    "Check whether the link or a route changed during the run, and for a "
			    "filter that looks into CM packets");
	return blockage;
}

/* Returns whether planned faults or a broken run, and not the path, can explain the silence. */
static bool has_other_excuse(const struct result *result)
{
	return result->planned_drops || result->planned_faults || result->plan.no_listener ||
	       result->plan.shrink_cq || result->evidence.server_records_missing ||
	       result->stopped == STOPPED_BY_SIGNAL || result->ends[ROLE_CLIENT].stuck_calls ||
	       result->ends[ROLE_SERVER].stuck_calls || result->ends[ROLE_CLIENT].unsent.count;
}

struct blockage result_blockage(const struct result *result)
{
	struct blockage blockage = { .at = NOT_BLOCKED };

	if (!result->attempts || result->outcomes[OUTCOME_OK])
		return blockage;
	if (result->outcomes[OUTCOME_ADDR_ERROR] + result->outcomes[OUTCOME_ROUTE_ERROR] ==
	    result->attempts)
		return at_neighbour(result);
	if (has_other_excuse(result) || !result->evidence.handshakes_sent[ROLE_CLIENT])
		return blockage;
	if (!result->established)
		return at_handshake(result);
	blockage = at_messages(result);
	return blockage.at == NOT_BLOCKED ? at_close(result) : blockage;
}
