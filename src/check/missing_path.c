// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Why no RDMA port can reach a peer, though the ports themselves are in order. */
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "check/route_advice.h"
#include "observe/nldev.h"
#include "os/interfaces.h"
#include "os/routing.h"

static const char *family_of(const union address *address)
{
	return address->any.sa_family == AF_INET ? "IPv4" : "IPv6";
}

static struct words port_on(const char *interface)
{
	const nldev_port_list ports = nldev_ports();
	struct words name = { "" };

	EACH(port, ports)
		if (interface[0] && strcmp(port->interface.text, interface) == 0)
			name = nldev_port_name(port);
	free(ports.items);
	return name;
}

/* Returns the interface that -b names, by itself or by its RDMA device. */
static struct words bound_interface(const char *bind)
{
	const struct words interface = nldev_interface_of(bind);

	return interface.text[0] ? interface : words_format("%s", bind);
}

/* No other driver has this attribute. */
static bool is_soft_roce(const struct nldev_port *port)
{
	return !access(pathname_format("/sys/class/infiniband/%s/parent", port->device.text).text,
		       F_OK);
}

/* Soft-RoCE gets no packet on a bond's port, so its devices there must make way for one on the bond. */
static void advise_for_bond(struct check_context *check, const char *bond)
{
	const nldev_port_list ports = nldev_ports();
	char removals[200] = "";
	struct words name = { "" };

	EACH(port, ports) {
		if (strcmp(interface_master(port->interface.text).text, bond) != 0 ||
		    !is_soft_roce(port))
			continue;
		text_append(removals, sizeof(removals), "rdma link del %s && ", port->device.text);
		name = port->device;
	}
	free(ports.items);
	if (removals[0])
		check_fix(check,
			  "Soft-RoCE must be on the bond itself, so run '%srdma link add %s type "
			  "rxe netdev %s' and use '-b %s'",
			  removals, name.text, bond, bond);
	else
		check_fix(check, "use '-b %s'", bond);
}

/* The kernel gives a bond's addresses only to the RDMA port of its active interface. */
static void check_bond(struct check_context *check)
{
	const struct words interface = bound_interface(check->bind ? check->bind : ""),
			   bond = interface_master(interface.text),
			   active = interface_attribute(bond.text, "bonding/active_slave");
	struct words port;

	if (!interface.text[0] || !bond.text[0] ||
	    !interface_attribute(bond.text, "bonding/mode").text[0])
		return;
	advise_for_bond(check, bond.text);
	if (!active.text[0] || strcmp(active.text, interface.text) == 0) {
		check_fail(check, "%s is a port of the bond %s, which has the addresses",
			   interface.text, bond.text);
		return;
	}
	port = port_on(active.text);
	check_fail(check, "%s is a standby port of the bond %s, whose active port is %s, with %s%s",
		   interface.text, bond.text, active.text,
		   port.text[0] ? "the RDMA port " : "no RDMA device", port.text);
}

static const union address *rail_like_peer(const struct check_context *check)
{
	for (size_t i = 0; i < check->rails->count; i++)
		if (check->rails->addresses[i].any.sa_family == check->peer->any.sa_family)
			return &check->rails->addresses[i];
	return NULL;
}

static void check_families(struct check_context *check)
{
	const union address *local = check->rails->addresses;

	if (!check->peer || !check->rails->count || rail_like_peer(check))
		return;
	check_fix(check,
		  "name an %s address of the other end with -s or --rdma-addr, or give %s an %s "
		  "address",
		  family_of(local), address_interface(local).text, family_of(check->peer));
	check_fail(check,
		   "the other end's %s is %s, and this host's RDMA ports have only %s, as in %s",
		   address_text(check->peer, false).text, family_of(check->peer), family_of(local),
		   address_text(local, false).text);
}

static void check_rail_routes(struct check_context *check)
{
	const union address *local = check->peer ? rail_like_peer(check) : NULL;

	if (!local || !check_peer_is_routed(check))
		return;
	for (size_t i = 0; i < check->rails->count; i++) {
		const union address *rail = &check->rails->addresses[i];
		const struct words interface = interface_of(rail).name;

		if (rail->any.sa_family != local->any.sa_family ||
		    route_to(check->peer, rail, interface.text).error)
			continue;
		check_fix(check, "use '-b %s'", address_text(rail, false).text);
		check_fail(check,
			   "the preferred route to %s has no RDMA device, but there is also a "
			   "route through %s",
			   address_text(check->peer, false).text, interface.text);
		return;
	}
	check_fail_route(check, local);
}

const struct host_check missing_path_checks[] = {
	{ "bond", FINDING_FATAL, check_bond, NULL, NULL },
	{ "address family", FINDING_FATAL, check_families, NULL, NULL },
	{ "route", FINDING_FATAL, check_rail_routes, NULL, NULL },
	{ 0 },
};
