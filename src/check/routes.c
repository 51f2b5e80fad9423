// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Hosts with several ports or rails, and neighbours that were set by hand. */
#include <linux/neighbour.h>

#include "check/route_advice.h"
#include "os/interfaces.h"
#include "os/routing.h"

static void check_rails(struct check_context *check)
{
	const struct words ours = address_interface(check->local);
	const struct words other = interface_on_link(check->peer, ours.text, false);

	if (check_peer_is_routed(check) && other.text[0] &&
	    !interface_on_link(check->peer, ours.text, true).text[0])
		check_fail(check, "%s is on %s, but the other end's %s is in the subnet of %s",
			   check->device->address, ours.text, address_text(check->peer, false).text,
			   other.text);
}

static void check_static_neighbour(struct check_context *check)
{
	const struct neighbour neighbour =
		neighbour_find(interface_of(check->local).name.text, check->peer);

	if (neighbour.state & NUD_PERMANENT && neighbour.mac.text[0])
		check_fail(check, "%s is fixed at %s", address_text(check->peer, false).text,
			   neighbour.mac.text);
}

const struct host_check route_checks[] = {
	{ "rails", FINDING_WARNING, check_rails,
	  "both ends on one rail, or a route between the rails",
	  "choose ports in the same subnet with -b at each end" },
	{ "static neighbour", FINDING_WARNING, check_static_neighbour,
	  "that to be the MAC address of the other end's port",
	  "if it is not, remove the entry with 'ip neigh del'" },
	{ 0 },
};
