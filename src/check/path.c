// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Asks the kernel whether packets to and from the other end would pass the RDMA port. */
#include <errno.h>
#include <inttypes.h>
#include <net/if.h>
#include <string.h>

#include "check/route_advice.h"
#include "os/interfaces.h"
#include "os/routing.h"
#include "os/system.h"

/* The value of arp_ignore that answers no request. */
#define IGNORES_ALL_ARP 8
/* No path within a data centre has this many routers. */
#define LOW_HOP_LIMIT 16

static bool has_path(const struct check_context *check)
{
	return check->local->any.sa_family == check->peer->any.sa_family &&
	       check_peer_is_routed(check) && address_interface(check->local).text[0];
}

static void check_route(struct check_context *check)
{
	struct interface interface;
	struct route route;

	if (!has_path(check))
		return;
	interface = interface_of(check->local);
	route = route_to(check->peer, check->local, interface.name.text);
	/* An interface that is down has lost its routes, which is not the cause. */
	if (!(interface.flags & IFF_UP) || route.error == -EIO)
		return;
	if (route.error)
		check_fail_route(check, check->local);
	else if (address_same_host(&route.next_hop, check->peer))
		check_report(check, true, "%s is reached through %s",
			     address_text(check->peer, false).text, interface.name.text);
	else
		check_report(check, true, "%s is reached through %s and the router %s",
			     address_text(check->peer, false).text, interface.name.text,
			     address_text(&route.next_hop, false).text);
}

/* The kernel answers EXDEV for a packet that rp_filter would drop. */
static void check_reverse_path(struct check_context *check)
{
	const struct words interface = interface_of(check->local).name;

	if (!has_path(check) || route_accepts(check->peer, check->local, interface.text) != -EXDEV)
		return;
	check_fix(check, "run 'sysctl -w net/ipv4/conf/%s/rp_filter=2'", interface.text);
	check_fail(check,
		   "rp_filter drops ARP and IP packets from %s on %s, since the best route back "
		   "leaves by %s",
		   address_text(check->peer, false).text, interface.text,
		   route_to(check->peer, check->local, NULL).interface.text);
}

static void check_arp(struct check_context *check)
{
	const struct interface interface = interface_of(check->local);
	const char *name = interface.name.text;

	if (!has_path(check) || !interface.mac.text[0])
		return;
	if (interface.flags & IFF_NOARP) {
		check_fix(check, "run 'ip link set %s arp on'", name);
		check_fail(check, "ARP is off on %s", name);
	} else if (check->local->any.sa_family == AF_INET &&
		   interface_ipv4_setting(name, "arp_ignore") == IGNORES_ALL_ARP) {
		check_fix(check,
			  "run 'sysctl -w net/ipv4/conf/all/arp_ignore=1 "
			  "net/ipv4/conf/%s/arp_ignore=1'",
			  name);
		check_fail(check, "arp_ignore is 8 on %s, so it answers no ARP request", name);
	}
}

static void check_arp_flux(struct check_context *check)
{
	const struct words ours = address_interface(check->local);
	const struct words other = interface_on_link(check->local, ours.text, false);

	/* An address's label, as in eth0:1, is no interface. */
	if (has_path(check) && check->local->any.sa_family == AF_INET && other.text[0] &&
	    !strchr(other.text, ':') && !strchr(ours.text, ':') &&
	    !interface_ipv4_setting(other.text, "arp_ignore") &&
	    !interface_ipv4_setting(other.text, "arp_filter"))
		check_fail(check, "%s and %s are in one subnet, and either may answer ARP for %s",
			   ours.text, other.text, check->device->address);
}

static void check_hop_limit(struct check_context *check)
{
	const struct words interface = interface_of(check->local).name;
	const bool is_v4 = check->local->any.sa_family == AF_INET;
	const struct words setting =
		is_v4 ? words_format("net/ipv4/ip_default_ttl") :
			words_format("net/ipv6/conf/%s/hop_limit", interface.text);
	struct route route;
	uint64_t limit;

	if (!has_path(check))
		return;
	route = route_to(check->peer, check->local, interface.text);
	limit = or_default(route.hop_limit,
			   system_read_number(pathname_format("/proc/sys/%s", setting.text).text));
	if (route.error || address_same_host(&route.next_hop, check->peer) ||
	    limit >= LOW_HOP_LIMIT)
		return;
	if (route.hop_limit == UNSET)
		check_fix(check, "run 'sysctl -w %s=64'", setting.text);
	else
		check_fix(check, "run 'ip route replace %s via %s dev %s'",
			  address_text(check->peer, false).text,
			  address_text(&route.next_hop, false).text, interface.text);
	check_fail(check, "packets to %s leave with a hop limit of %" PRIu64,
		   address_text(check->peer, false).text, limit);
}

/* In the order of enum observation_kind, which end/network.c relies on. */
const struct host_check path_checks[] = {
	[OBSERVED_NO_ROUTE] = { "route", FINDING_WARNING, check_route,
				"a route through the RDMA port", NULL },
	[OBSERVED_REVERSE_PATH] = { "reverse path", FINDING_WARNING, check_reverse_path,
				    "those packets to be accepted", NULL },
	[OBSERVED_NO_ARP] = { "ARP", FINDING_WARNING, check_arp,
			      "ARP answers, or static neighbour entries at both ends", NULL },
	[OBSERVED_ARP_FLUX] = { "ARP flux", FINDING_WARNING, check_arp_flux,
				"each port to answer only for itself",
				"run 'sysctl -w net.ipv4.conf.all.arp_ignore=1'" },
	[OBSERVED_HOP_LIMIT] = { "hop limit", FINDING_WARNING, check_hop_limit,
				 "more than the number of routers on the path", NULL },
	{ 0 },
};
