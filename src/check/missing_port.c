// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Why no address of this host leads to an RDMA port, from what sysfs shows of the ports. */
#include <arpa/inet.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "check/host_check.h"
#include "observe/nldev.h"
#include "os/gids.h"
#include "os/system.h"
#include "os/wildcard.h"

#define CLASS "/sys/class/infiniband/"
#define GIDS_READ 16
#define NAMESPACE_FIX                                                                              \
	"run cmstress in that namespace (--network host for a container), or move the interface, " \
	"or a macvlan on it, into this namespace"

struct port_view {
	struct words name; /* DEVICE:PORT */
	uint64_t state;
	bool is_roce, is_infiniband;
	struct words address; /* the first in its GID table that is not link-local */
	bool address_is_here;
};

static struct words read_attribute(const char *folder, const char *name)
{
	struct words value;
	char path[256];

	snprintf(path, sizeof(path), "%s/%s", folder, name);
	system_read_line(path, value.text, sizeof(value.text));
	return value;
}

static void read_addresses(const char *folder, struct port_view *port)
{
	for (int i = 0; i < GIDS_READ; i++) {
		struct in6_addr gid;
		union address address;

		if (inet_pton(AF_INET6,
			      read_attribute(folder, words_format("gids/%d", i).text).text,
			      &gid) != 1 ||
		    IN6_IS_ADDR_UNSPECIFIED(&gid) || IN6_IS_ADDR_LINKLOCAL(&gid))
			continue;
		address = address_of_gid(gid.s6_addr);
		if (!port->address.text[0])
			port->address = address_text(&address, false);
		port->address_is_here |= address_interface(&address).text[0] != '\0';
	}
}

static struct port_view view_port(const char *folder)
{
	const char *device = folder + strlen(CLASS);
	struct port_view port = {
		.name = words_format("%.*s:%s", (int)strcspn(device, "/"), device,
				     basename(folder)),
		.state = (uint64_t)(read_attribute(folder, "state").text[0] - '0'),
		.is_infiniband =
			strcmp(read_attribute(folder, "link_layer").text, "InfiniBand") == 0,
	};

	/* An iWARP port has no CM counters, and its GID is a MAC address. */
	port.is_roce = !port.is_infiniband && read_attribute(folder, "cm_tx_msgs/req").text[0];
	if (port.is_roce)
		read_addresses(folder, &port);
	return port;
}

static bool is_wanted(const struct check_context *check, const struct port_view *port)
{
	const size_t length = check->bind ? strlen(check->bind) : 0;

	return check->bind && strncmp(port->name.text, check->bind, length) == 0 &&
	       strchr(":", port->name.text[length]);
}

static bool serves_this_host(const struct port_view *port)
{
	return port->state == PORT_ACTIVE && (port->address_is_here || !port->is_roce);
}

/*
 * Finds a port for which @holds. If -b names a port, only that one counts. Otherwise a faulty
 * port counts only if no other port works, since hosts often have unused ports.
 */
static bool find_port(const struct check_context *check, bool (*holds)(const struct port_view *),
		      struct port_view *found)
{
	bool any = false, any_works = false, named = false;
	wildcard_matches folders = wildcard_find(CLASS "*/ports/*");

	for (size_t i = 0; i < folders.count && !named; i++) {
		const struct port_view port = view_port(folders.items[i]);

		named = is_wanted(check, &port);
		any_works |= !holds(&port) && serves_this_host(&port);
		if (named || (!any && holds(&port))) {
			*found = port;
			any = holds(&port);
		}
	}
	wildcard_free(&folders);
	return any && (named || !any_works);
}

static bool is_down(const struct port_view *port)
{
	return port->state == PORT_DOWN;
}

static bool awaits_manager(const struct port_view *port)
{
	return port->is_infiniband && (port->state == PORT_INIT || port->state == PORT_ARMED);
}

static bool is_elsewhere(const struct port_view *port)
{
	return port->address.text[0] && !port->address_is_here;
}

static bool has_no_address(const struct port_view *port)
{
	return port->is_roce && port->state == PORT_ACTIVE && !port->address.text[0];
}

static void check_namespace(struct check_context *check)
{
	struct port_view port;

	if (find_port(check, is_elsewhere, &port))
		check_fail(check,
			   "the RDMA port %s has the address %s in another network namespace",
			   port.name.text, port.address.text);
}

/* Netlink names a port's interface only to a process in that interface's namespace. */
static void check_foreign_interfaces(struct check_context *check)
{
	const nldev_port_list ports = nldev_ports();
	bool any_is_here = false;

	EACH(port, ports)
		any_is_here |= port->interface.text[0] || port->has_lid;
	if (ports.count && !any_is_here && !check->rails->count)
		check_fail(check,
			   "the interface of the RDMA port %s is in another network namespace",
			   nldev_port_name(ports.items).text);
	free(ports.items);
}

static void check_link(struct check_context *check)
{
	struct port_view port;

	if (find_port(check, is_down, &port))
		check_fail(check, "the RDMA port %s is down", port.name.text);
}

static void check_manager(struct check_context *check)
{
	struct port_view port;

	if (find_port(check, awaits_manager, &port))
		check_fail(check,
			   "the RDMA port %s has a link, but no subnet manager has made it active",
			   port.name.text);
}

static void check_address(struct check_context *check)
{
	struct port_view port;

	if (find_port(check, has_no_address, &port))
		check_fail(check, "the RDMA port %s is up, but its interface has no IP address",
			   port.name.text);
}

const struct host_check missing_port_checks[] = {
	{ "namespace", FINDING_FATAL, check_namespace, "its interface in this namespace",
	  NAMESPACE_FIX },
	{ "namespace", FINDING_FATAL, check_foreign_interfaces, "its interface in this namespace",
	  NAMESPACE_FIX },
	{ "port state", FINDING_FATAL, check_link, "an active port",
	  "check its cable and switch port, and on RoCE 'ip link set INTERFACE up'" },
	{ "subnet manager", FINDING_FATAL, check_manager, "an active port",
	  "start opensm on one host of the fabric" },
	{ "address", FINDING_FATAL, check_address, "an IP address",
	  "run 'ip address add ADDRESS/BITS dev INTERFACE'. 'rdma link' names the interface" },
	{ 0 },
};
