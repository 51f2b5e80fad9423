// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "end/network.h"

#include <inttypes.h>
#include <linux/neighbour.h>
#include <stdlib.h>
#include <string.h>

#include "check/host_check.h"
#include "observe/firewall.h"
#include "observe/observation.h"

static void on_notified(struct ev_loop *loop, ev_io *watcher, int events)
{
	net_changes_read(watcher->data);
}

/* Reads the counters of one port, apart from those that an earlier port shares with it. */
static void read_port(const struct network_watch *watch, const struct watched_port *port,
		      counter_readings *readings)
{
	bool has_device = false;

	for (const struct watched_port *other = watch->ports.items; other < port; other++)
		has_device |= strcmp(other->device.name, port->device.name) == 0;
	if (port == watch->ports.items)
		error_counters_read_host(readings);
	if (!has_device)
		error_counters_read_port(readings, &port->device);
	if (port->interface.index)
		error_counters_read_interface(readings, port->interface.name.text);
}

static void add_port(struct network_watch *watch, const struct device_facts *device,
		     const struct interface *interface)
{
	struct watched_port *port;

	EACH(known, watch->ports)
		if (known->interface.index == interface->index &&
		    (interface->index || strcmp(known->device.name, device->name) == 0))
			return;
	port = LIST_ADD(watch->ports);
	*port = (struct watched_port){ *device, *interface, qdiscs_read(interface) };
	read_port(watch, port, &watch->before);
}

void network_watch_add(struct network_watch *watch, struct ev_loop *loop,
		       const struct device_facts *device, const union address *local,
		       const union address *peer)
{
	const struct interface interface = interface_of(local);
	const int fd =
		interface.index ? net_changes_follow(&watch->changes, &interface, local, peer) : -1;

	add_port(watch, device, &interface);
	if (fd < 0 || watch->loop)
		return;
	watch->loop = loop;
	ev_io_init(&watch->notified, on_notified, fd, EV_READ);
	watch->notified.data = &watch->changes;
	ev_io_start(loop, &watch->notified);
}

/* Soft-RoCE counts a packet that the IP stack refused, as a firewall or a full qdisc makes it. */
static void note_refused_sends(struct end_facts *facts)
{
	const uint64_t refused = named_counts_sum(&facts->error_counters, "* send_err");

	if (refused && !observations_find(&facts->observations, OBSERVED_QDISC_DROPS))
		firewall_note(FIREWALL_OUTGOING,
			      words_format("that its RDMA device could not send %" PRIu64
					   " packets",
					   refused)
				      .text,
			      refused, facts);
}

void network_watch_report(struct network_watch *watch, struct end_facts *facts)
{
	counter_readings after = { 0 };

	EACH(port, watch->ports) {
		read_port(watch, port, &after);
		if (device_uses_ip_stack(&port->device))
			qdiscs_report(&port->interface, &port->qdiscs, &facts->observations);
	}
	error_counters_compare(&watch->before, &after, &facts->error_counters);
	facts->error_counters_read = after.count;
	free(after.items);
	note_refused_sends(facts);
	net_changes_read(&watch->changes);
	for (size_t i = 0; i < watch->changes.seen.count; i++)
		observations_add(&facts->observations, &watch->changes.seen.list[i]);
}

void network_watch_close(struct network_watch *watch)
{
	if (watch->loop)
		ev_io_stop(watch->loop, &watch->notified);
	net_changes_close(&watch->changes);
	EACH(port, watch->ports)
		free(port->qdiscs.items);
	free(watch->ports.items);
	free(watch->before.items);
	*watch = (struct network_watch){ 0 };
}

static void describe_first_hop(const struct interface *interface, const union address *local,
			       const union address *peer, struct first_hop *hop)
{
	const struct route route = route_to(peer, local, interface->name.text);
	const struct neighbour neighbour = neighbour_find(interface->name.text, &route.next_hop);

	text_copy(hop->interface, sizeof(hop->interface), interface->name.text);
	text_copy(hop->mac, sizeof(hop->mac), interface->mac.text);
	hop->vlan = interface->vlan;
	hop->mtu = interface->mtu;
	text_copy(hop->next_hop, sizeof(hop->next_hop), address_text(&route.next_hop, false).text);
	text_copy(hop->next_hop_mac, sizeof(hop->next_hop_mac), neighbour.mac.text);
	if (neighbour.state & (NUD_INCOMPLETE | NUD_FAILED))
		hop->next_hop_state = NEXT_HOP_SILENT;
	else if (neighbour.state)
		hop->next_hop_state =
			neighbour.state & NUD_PERMANENT ? NEXT_HOP_STATIC : NEXT_HOP_RESOLVED;
}

/* Makes an observation of a check that fails. */
static void observe_by(const struct host_check *check, enum observation_kind kind,
		       const struct check_context *context, struct observations *observations)
{
	const struct host_check row[] = { *check, { 0 } };
	struct observation seen;
	struct finding finding;

	if (!host_checks_first(row, context, &finding) || finding.level == FINDING_OK)
		return;
	seen = observation_here(kind, "that %s", finding.found);
	observation_set_fix(&seen, "%s", finding.fix);
	observations_add(observations, &seen);
}

void network_describe_path(const union address *local, const union address *peer,
			   struct end_facts *facts)
{
	const struct check_context context = { .device = &facts->device,
					       .local = local,
					       .peer = peer };
	struct interface interface;

	observe_by(qp1_checks, OBSERVED_FAILED_QP1, &context, &facts->observations);
	if (peer->any.sa_family == AF_UNSPEC)
		return;
	text_copy(facts->first_hop.peer, sizeof(facts->first_hop.peer),
		  address_text(peer, false).text);
	if (address_is_gid(local) || peer->any.sa_family != local->any.sa_family)
		return;
	interface = interface_of(local);
	if (!interface.index)
		return;
	describe_first_hop(&interface, local, peer, &facts->first_hop);
	for (enum observation_kind kind = 0; path_checks[kind].name; kind++)
		observe_by(&path_checks[kind], kind, &context, &facts->observations);
}
