// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Causes that the kernels of the two ends showed: changes, routes, neighbours, filters and drops. */
#include <fnmatch.h>
#include <inttypes.h>
#include <string.h>

#include "judge/causes.h"

#define COUNTERS_LISTED 6

uint64_t causes_count(const struct result *result, const char *pattern)
{
	return named_counts_sum(&result->ends[ROLE_CLIENT].error_counters, pattern) +
	       named_counts_sum(&result->ends[ROLE_SERVER].error_counters, pattern);
}

struct line causes_list_counters(const struct result *result)
{
	struct line line = { "" };

	for (enum role role = 0; role < ROLE_COUNT; role++) {
		const struct named_counts *grown = &result->ends[role].error_counters;

		if (grown->count)
			LINE_APPEND(line, "%sat the %s", line.text[0] ? "; " : "",
				    result_end_name(result, role).text);
		for (size_t i = 0; i < min_u64(grown->count, COUNTERS_LISTED); i++)
			LINE_APPEND(line, ", %s by %" PRIu64, grown->list[i].name,
				    grown->list[i].count);
		if (grown->count > COUNTERS_LISTED)
			LINE_APPEND(line, ", and %zu more", grown->count - COUNTERS_LISTED);
	}
	return line;
}

bool causes_blame(const struct result *result, enum role role, enum observation_kind kind,
		  struct blockage *blockage)
{
	const struct observation *seen = observations_find(&result->ends[role].observations, kind);

	if (!seen)
		return false;
	CAUSE("The %s found %s", result_host_name(role, seen->host).text, seen->found);
	if (seen->fix[0])
		REMEDY("On the %s, %s", result_host_name(role, seen->host).text, seen->fix);
	return true;
}

static bool blame_either(const struct result *result, enum observation_kind kind,
			 struct blockage *blockage)
{
	return causes_blame(result, ROLE_CLIENT, kind, blockage) ||
	       causes_blame(result, ROLE_SERVER, kind, blockage);
}

/* These names go into commands, and a server or a saved result may have chosen them. */
static bool has_plain_names(const struct first_hop *hop)
{
	const char *const names[] = { hop->interface, hop->mac, hop->peer, hop->next_hop,
				      hop->next_hop_mac };

	for (size_t i = 0; i < COUNT_OF(names); i++)
		if (fnmatch("*([[:alnum:]_.:%@+-])", names[i], FNM_EXTMATCH))
			return false;
	return true;
}

const struct first_hop *causes_hop(const struct result *result, enum role role)
{
	static const struct first_hop unknown = { .vlan = UNSET,
						  .mtu = UNSET,
						  .next_hop_state = NEXT_HOP_NOT_LISTED,
						  .arrived = UNSET,
						  .left = UNSET };

	/* A result of several pairs keeps the first hop of only one. */
	return result_device(result, role) && result->ends[role].known &&
			       has_plain_names(&result->ends[role].first_hop) ?
		       &result->ends[role].first_hop :
		       &unknown;
}

static bool is_on_link(const struct first_hop *hop)
{
	return hop->next_hop[0] && strcmp(hop->next_hop, hop->peer) == 0;
}

/* Whether no packet was seen to make the whole round trip. */
static bool path_may_be_cut(const struct result *result, const struct blockage *blockage)
{
	return blockage->at <= BLOCKED_AT_HANDSHAKE && !blockage->by_rejects &&
	       !result->established && result->controls.no_listener != ANSWER_YES;
}

static bool failed_qp1(const struct result *result, struct blockage *blockage)
{
	return blockage->at != BLOCKED_AT_NEIGHBOUR &&
	       blame_either(result, OBSERVED_FAILED_QP1, blockage);
}

static bool missing_route(const struct result *result, struct blockage *blockage)
{
	return blockage->at <= BLOCKED_AT_HANDSHAKE &&
	       blame_either(result, OBSERVED_NO_ROUTE, blockage);
}

static bool refused_arp(const struct result *result, struct blockage *blockage)
{
	return path_may_be_cut(result, blockage) && result->controls.ping != ANSWER_YES &&
	       (blame_either(result, OBSERVED_REVERSE_PATH, blockage) ||
		blame_either(result, OBSERVED_NO_ARP, blockage));
}

static bool low_hop_limit(const struct result *result, struct blockage *blockage)
{
	for (enum role role = 0; role < ROLE_COUNT && path_may_be_cut(result, blockage); role++) {
		if ((named_counts_sum(&result->ends[role].error_counters, "Icmp?(6)InTimeExcds") ||
		     (role == ROLE_CLIENT &&
		      result->controls.icmp_error == ICMP_ERROR_HOP_LIMIT)) &&
		    causes_blame(result, role, OBSERVED_HOP_LIMIT, blockage)) {
			CAUSE(", and a router reported that the hop limit ran out");
			return true;
		}
	}
	return false;
}

static bool full_neighbour_table(const struct result *result, struct blockage *blockage)
{
	static const char *const tables[][2] = { { "arp_cache table_fulls", "ipv4" },
						 { "ndisc_cache table_fulls", "ipv6" } };

	for (enum role role = 0; role < ROLE_COUNT && blockage->at <= BLOCKED_AT_HANDSHAKE;
	     role++) {
		for (size_t i = 0; i < COUNT_OF(tables); i++) {
			const uint64_t count =
				named_counts_sum(&result->ends[role].error_counters, tables[i][0]);

			if (!count)
				continue;
			CAUSE("The neighbour table of the %s was full %" PRIu64 " times",
			      result_end_name(result, role).text, count);
			REMEDY("On the %s, run 'sysctl -w net.%s.neigh.default.gc_thresh3=65536'",
			       result_end_name(result, role).text, tables[i][1]);
			return true;
		}
	}
	return false;
}

static struct words vlan_text(const struct first_hop *hop)
{
	return hop->vlan == UNSET ?
		       words_format("%s has no VLAN tag", hop->interface) :
		       words_format("%s is on VLAN %" PRIu64, hop->interface, hop->vlan);
}

static bool unlike_vlans(const struct result *result, struct blockage *blockage)
{
	const struct first_hop *client = causes_hop(result, ROLE_CLIENT),
			       *server = causes_hop(result, ROLE_SERVER);

	if (!path_may_be_cut(result, blockage) || client->next_hop_state != NEXT_HOP_SILENT ||
	    !is_on_link(client) || !is_on_link(server) || client->vlan == server->vlan)
		return false;
	CAUSE("The client's %s and the server's %s. The client's requests for the server's MAC "
	      "address got no answer",
	      vlan_text(client).text, vlan_text(server).text);
	REMEDY("Put both addresses on one VLAN");
	return true;
}

static bool sends_to_other_mac(const struct result *result, enum role role)
{
	const struct first_hop *hop = causes_hop(result, role), *other = causes_hop(result, !role);

	/* Proxy ARP answers for a peer that is behind a router. */
	return is_on_link(hop) && is_on_link(other) && hop->next_hop_mac[0] && other->mac[0] &&
	       strcmp(hop->next_hop_mac, other->mac) != 0;
}

/* Two ports in one subnet do harm only once the wrong one has answered. */
static bool arp_flux(const struct result *result, struct blockage *blockage)
{
	for (enum role role = 0; role < ROLE_COUNT && path_may_be_cut(result, blockage); role++) {
		const struct observation *stray =
			observations_find(&result->ends[role].observations, OBSERVED_MISDELIVERY);
		const struct first_hop *sender = causes_hop(result, !role);

		if (!(stray || sends_to_other_mac(result, !role)) ||
		    !causes_blame(result, role, OBSERVED_ARP_FLUX, blockage))
			continue;
		if (stray)
			CAUSE(". It also found %s", stray->found);
		else
			CAUSE(". The %s sends to %s, which is not the MAC address of %s",
			      role_names[!role], sender->next_hop_mac,
			      causes_hop(result, role)->interface);
		REMEDY(". Then on the %s, run 'ip neigh flush to %s'",
		       result_end_name(result, !role).text, sender->peer);
		return true;
	}
	return false;
}

static bool wrong_mac(const struct result *result, struct blockage *blockage)
{
	for (enum role role = 0; role < ROLE_COUNT && path_may_be_cut(result, blockage); role++) {
		const struct first_hop *hop = causes_hop(result, role),
				       *other = causes_hop(result, !role);
		const struct words name = result_end_name(result, role);

		if (!sends_to_other_mac(result, role))
			continue;
		CAUSE("The %s sends packets for %s to the MAC address %s, but the %s's %s has %s",
		      name.text, hop->peer, hop->next_hop_mac, role_names[!role], other->interface,
		      other->mac);
		if (hop->next_hop_state == NEXT_HOP_STATIC) {
			REMEDY("The entry is static. On the %s, run 'ip neigh del %s dev %s'",
			       name.text, hop->peer, hop->interface);
			return true;
		}
		CAUSE(". Another interface or host answered for that address, or the neighbour "
		      "entry is stale");
		REMEDY("Find the interface that has the MAC address %s. Until then, on the %s, run "
		       "'ip neigh replace %s lladdr %s dev %s'",
		       hop->next_hop_mac, name.text, hop->peer, other->mac, hop->interface);
		return true;
	}
	return false;
}

/* One end's prefix is too short, or the other's too long. */
static bool unlike_prefixes(const struct result *result, struct blockage *blockage)
{
	for (enum role role = 0; role < ROLE_COUNT && path_may_be_cut(result, blockage); role++) {
		const struct first_hop *hop = causes_hop(result, role),
				       *other = causes_hop(result, !role);

		if (hop->next_hop_state != NEXT_HOP_SILENT || !is_on_link(hop) ||
		    !other->next_hop[0] || is_on_link(other))
			continue;
		CAUSE("The %s treats %s as directly reachable on %s, but nothing on that link "
		      "answers for it. The %s sends its own packets through the router %s",
		      result_end_name(result, role).text, hop->peer, hop->interface,
		      role_names[!role], other->next_hop);
		REMEDY("Compare the prefix lengths that 'ip address' shows on the two hosts");
		return true;
	}
	return false;
}

static bool silent_next_hop(const struct result *result, struct blockage *blockage)
{
	for (enum role role = 0; role < ROLE_COUNT && path_may_be_cut(result, blockage); role++) {
		const struct first_hop *hop = causes_hop(result, role);

		if (hop->next_hop_state != NEXT_HOP_SILENT || result->controls.ping == ANSWER_YES ||
		    result_is_on(result, TRANSPORT_INFINIBAND))
			continue;
		CAUSE("The %s asked on %s for the MAC address of %s%s, and got no answer",
		      result_end_name(result, role).text, hop->interface,
		      is_on_link(hop) ? "" : "its router ", hop->next_hop);
		if (is_on_link(hop) &&
		    causes_hop(result, !role)->next_hop_state == NEXT_HOP_RESOLVED)
			CAUSE(", though the %s knows the %s's MAC address", role_names[!role],
			      role_names[role]);
		REMEDY("Check that %s is up, that both hosts are on the same network and VLAN, and "
		       "that nothing filters ARP or neighbour discovery",
		       hop->next_hop);
		return true;
	}
	return false;
}

static bool misdelivery(const struct result *result, struct blockage *blockage)
{
	if (!blame_either(result, OBSERVED_MISDELIVERY, blockage))
		return false;
	if (!blockage->remedy.text[0])
		REMEDY("Check the routes, neighbour entries and address translation that lead to "
		       "that "
		       "host");
	return true;
}

/* A qdisc drops other programs' packets too, so it must have dropped one for each failure. */
static bool dropped_by_qdisc(const struct result *result, struct blockage *blockage)
{
	for (enum role role = 0; role < ROLE_COUNT; role++) {
		const struct observation *seen =
			observations_find(&result->ends[role].observations, OBSERVED_QDISC_DROPS);

		if (seen && seen->packets >= result->failed)
			return causes_blame(result, role, OBSERVED_QDISC_DROPS, blockage);
	}
	return false;
}

static bool dropped_by_host(const struct result *result, struct blockage *blockage)
{
	return blockage->at != BLOCKED_AT_NEIGHBOUR && !blockage->by_rejects &&
	       (blame_either(result, OBSERVED_FIREWALL, blockage) ||
		dropped_by_qdisc(result, blockage));
}

/* These counters are the whole host's, so only one that grew by a packet for each attempt counts. */
static bool dropped_by_stack(const struct result *result, struct blockage *blockage)
{
	static const struct {
		const char *pattern, *meaning, *remedy;
		bool on_adapters; /* whose packets bypass the IP stack */
	} counters[] = {
		{ "Xfrm*", "an IPsec policy dropped packets",
		  "Run 'ip xfrm policy' on that host to see the policies", false },
		{ "nf_conntrack drop", "the connection tracking table was full",
		  "Raise net.netfilter.nf_conntrack_max on that host", false },
		{ "* @(icrc_err*|rx_icrc_encapsulated)", "packets came with a wrong ICRC",
		  "Look for NAT, or anything else along the path that rewrites packets", true },
	};

	for (enum role role = 0; role < ROLE_COUNT && !blockage->by_rejects; role++) {
		const struct device_facts *device = result_device(result, role);

		for (size_t i = 0; device && i < COUNT_OF(counters); i++) {
			const uint64_t count = named_counts_sum(&result->ends[role].error_counters,
								counters[i].pattern);

			if (!count || count < result->failed ||
			    !(counters[i].on_adapters || device_uses_ip_stack(device)))
				continue;
			CAUSE("The %s counted %" PRIu64 " times that %s",
			      result_end_name(result, role).text, count, counters[i].meaning);
			REMEDY("%s", counters[i].remedy);
			return true;
		}
	}
	return false;
}

cause_rule *const host_causes[] = { failed_qp1,	     missing_route,
				    refused_arp,     full_neighbour_table,
				    low_hop_limit,   unlike_vlans,
				    arp_flux,	     wrong_mac,
				    unlike_prefixes, dropped_by_stack,
				    misdelivery,     dropped_by_host,
				    silent_next_hop, NULL };
