// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "check/route_advice.h"

#include <errno.h>
#include <string.h>

#include "os/interfaces.h"
#include "os/routing.h"

bool check_peer_is_routed(const struct check_context *check)
{
	return !address_is_link_local(check->peer) && !address_interface(check->peer).text[0];
}

static void advise(struct check_context *check, const union address *local, const char *interface)
{
	const struct words peer = address_text(check->peer, false),
			   master = interface_master(interface);
	const bool in_vrf =
		strcmp(interface_attribute(master.text, "uevent").text, "DEVTYPE=vrf") == 0;
	const struct words device = words_format("dev %s%s%s", interface, in_vrf ? " vrf " : "",
						 in_vrf ? master.text : "");
	union address router;
	const bool has_router = route_find_router(interface, local->any.sa_family, &router);

	/* Unlike "add", "replace" also works if the peer has a wrong route of its own. */
	if (interface_on_link(check->peer, interface, true).text[0] ||
	    (has_router && address_same_host(&router, check->peer)))
		check_fix(check, "run 'ip route replace %s %s'", peer.text, device.text);
	else if (has_router)
		check_fix(check,
			  "run 'ip route replace %s via %s %s', if %s is that network's router",
			  peer.text, address_text(&router, false).text, device.text,
			  address_text(&router, false).text);
	else
		check_fix(check,
			  "run 'ip route replace %s via ROUTER %s', where ROUTER is the address of "
			  "that network's router. No route or neighbour entry on this host shows "
			  "that address",
			  peer.text, device.text);
}

void check_fail_route(struct check_context *check, const union address *local)
{
	const struct words interface = interface_of(local).name,
			   peer = address_text(check->peer, false);
	const struct words network = interface_on_link(check->peer, interface.text, false);
	const struct route usual = route_to(check->peer, NULL, NULL);

	/* No route leads from the RDMA port to a neighbour on another of this host's networks. */
	if (network.text[0] && !interface_on_link(check->peer, interface.text, true).text[0]) {
		check_fix(check, "give the address that the other end has on the network of %s",
			  interface.text);
		check_fail(check,
			   "%s is on the network of %s, and not on that of the RDMA port's "
			   "interface %s",
			   peer.text, network.text, interface.text);
		return;
	}
	advise(check, local, interface.text);
	if (!usual.error && strcmp(usual.interface.text, interface.text) != 0)
		check_fail(check,
			   "the route to %s leaves by %s, and no route leaves by the RDMA port's "
			   "interface %s",
			   peer.text, usual.interface.text, interface.text);
	else if (!usual.error)
		check_fail(check, "an 'ip rule' leaves %s with no route to %s by %s",
			   address_text(local, false).text, peer.text, interface.text);
	else if (usual.error == -ENETUNREACH)
		check_fail(check,
			   "there is no route to %s, by the RDMA port's interface %s or any other",
			   peer.text, interface.text);
	else
		check_fail(check, "a blackhole, prohibit or unreachable route covers %s",
			   peer.text);
}
