// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "end/local_port.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "check/host_check.h"
#include "os/ib_ports.h"
#include "os/system.h"

#define SUBNET_PREFIX_BITS 64

struct local_port local_port_for(const struct plan *plan, const char *bind)
{
	return (struct local_port){ .engine = engine_for(plan),
				    .filter = { .bind = bind,
						.pkey = or_default(plan->pkey, 0),
						.by_ip = plan->addressing == ADDRESSING_IP,
						.by_gid = plan->addressing == ADDRESSING_GID } };
}

bool local_port_use(struct local_port *local_port, const union address *address)
{
	struct device_facts *device = &local_port->device;
	int error;

	*local_port = (struct local_port){ local_port->engine, local_port->filter, *address,
					   .obstacle = local_port->obstacle };
	address_set_port(&local_port->address, 0);
	system_describe(device);
	text_copy(device->address, sizeof(device->address), address_text(address, false).text);
	error = -local_port->engine->probe(address, device);
	if (error == ENXIO || error == EIO || error == ENOMEM || error == EMFILE || error == ENFILE)
		local_port->obstacle = error;
	if (error || device->transport != TRANSPORT_INFINIBAND)
		return !error;
	ib_port_describe(device, address_is_gid(address) ? local_port->filter.pkey : device->pkey);
	if (address_is_gid(address) || local_port->filter.by_gid)
		local_port->address = ib_port_use_gid(device);
	return true;
}

bool local_port_suits(const struct local_port *local_port)
{
	const struct port_filter *filter = &local_port->filter;

	if (local_port->device.transport != TRANSPORT_INFINIBAND)
		return !filter->pkey && !filter->infiniband && !filter->by_gid;
	return !filter->pkey || cm_same_partition(filter->pkey, local_port->device.pkey);
}

/* The best port so far. One that is down or unsuitable is kept for the host checks to explain. */
struct choice {
	struct local_port *local_port;
	enum merit { NOT_FOUND, UNSUITED, INACTIVE, USABLE } merit;
};

static void offer(struct choice *choice, const struct local_port *candidate)
{
	const enum merit merit = !local_port_suits(candidate) ? UNSUITED :
				 candidate->device.active     ? USABLE :
								INACTIVE;

	if (merit <= choice->merit)
		return;
	*choice->local_port = *candidate;
	choice->merit = merit;
}

/* False if no RDMA device has the address. */
static bool describe(const struct choice *choice, const union address *address,
		     struct local_port *candidate)
{
	bool found;

	*candidate = *choice->local_port;
	found = local_port_use(candidate, address);
	choice->local_port->obstacle = candidate->obstacle;
	return found;
}

static bool can_reach(const union address *local, const union address *toward)
{
	return !toward || (local->any.sa_family == toward->any.sa_family &&
			   address_is_link_local(local) == address_is_link_local(toward));
}

static void search(struct choice *choice, const char *name, const struct subnet *subnet,
		   const union address *toward)
{
	struct local_address *list;
	const size_t count = address_list_local(&list);
	struct local_port candidate;

	for (size_t i = 0; i < count && choice->merit < USABLE; i++) {
		if (!can_reach(&list[i].address, toward) ||
		    (subnet && !subnet_holds(subnet, &list[i].address)) ||
		    !describe(choice, &list[i].address, &candidate))
			continue;
		if (!name || strcmp(name, list[i].interface) == 0 ||
		    device_is_named(&candidate.device, name))
			offer(choice, &candidate);
	}
	if (!list)
		choice->local_port->obstacle = ENOMEM;
	free(list);
}

static void search_by_ip(struct choice *choice, const union address *toward)
{
	const char *bind = choice->local_port->filter.bind;
	struct local_port candidate;
	union address source;
	struct subnet subnet;

	if (bind && subnet_read(bind, &subnet))
		search(choice, NULL, &subnet, toward);
	else if (!bind && toward && !address_source_for(toward, &source) &&
		 describe(choice, &source, &candidate))
		offer(choice, &candidate);
	else if (bind || !toward || address_is_link_local(toward))
		search(choice, bind, NULL, toward);
}

static bool names_port(const char *bind, const struct local_port *local_port)
{
	union address gid;

	return device_is_named(&local_port->device, bind) ||
	       (address_read_gid(bind, 0, &gid) && address_same_host(&gid, &local_port->address));
}

/* Ports in the subnet of @toward, if that is a GID, come first. */
static void search_by_gid(struct choice *choice, const union address *toward)
{
	const char *bind = choice->local_port->filter.bind;
	union address ports[IB_MOST_PORTS];
	const size_t count = ib_ports_list(ports);
	struct local_port candidate;

	for (int far = 0; far <= 1; far++) {
		for (size_t i = 0; i < count && choice->merit < USABLE; i++) {
			const struct subnet subnet = { ports[i], SUBNET_PREFIX_BITS };

			if (far != (toward && subnet_holds(&subnet, toward)) &&
			    describe(choice, &ports[i], &candidate) &&
			    (!bind || names_port(bind, &candidate)))
				offer(choice, &candidate);
		}
	}
}

static void search_by_host_name(struct choice *choice, const union address *toward)
{
	union address named[4];
	struct local_port candidate;
	struct error ignored;
	const int count = address_resolve(choice->local_port->filter.bind, named,
					  (int)COUNT_OF(named), &ignored);

	for (int i = 0; i < count; i++)
		if (can_reach(&named[i], toward) && describe(choice, &named[i], &candidate))
			offer(choice, &candidate);
}

static int refuse(const struct local_port *local_port, const union address *toward,
		  struct error *err)
{
	const char *bind = local_port->filter.bind;

	if (bind && !engine_uses_device(local_port->engine))
		return error_set(err, STATUS_CANNOT_RUN,
				 "-b %s matches no address of this host%s. 'ip address' lists them",
				 bind, toward ? " that can reach the server" : "");
	if (bind)
		return error_set(
			err, STATUS_CANNOT_RUN,
			"-b %s matches no local address that has an RDMA device%s%s. 'rdma link' "
			"and 'ip address' list them",
			bind, toward ? " and can reach " : "",
			toward ? address_text(toward, false).text : "");
	if (local_port->filter.by_gid ||
	    (local_port->filter.infiniband && !local_port->filter.by_ip))
		return error_set(err, STATUS_CANNOT_RUN,
				 "this host has no InfiniBand port. 'rdma link' lists its ports");
	if (toward && !address_is_link_local(toward))
		return error_set(err, STATUS_CANNOT_RUN,
				 "no route to %s goes through an RDMA device. Choose a port with "
				 "-b, or another address with --rdma-addr",
				 address_text(toward, false).text);
	return error_set(err, STATUS_CANNOT_RUN,
			 "no RDMA port has an IP address. Give its interface one with 'ip address "
			 "add'. InfiniBand needs IPoIB for that, or --addressing gid");
}

static int choose(struct local_port *local_port, const union address *toward, struct error *err)
{
	const struct port_filter *filter = &local_port->filter;
	const union address *toward_ip = toward && !address_is_gid(toward) ? toward : NULL;
	struct choice choice = { local_port, NOT_FOUND };

	if (filter->bind || toward == toward_ip)
		search_by_ip(&choice, toward_ip);
	if (!filter->by_ip && engine_uses_device(local_port->engine))
		search_by_gid(&choice, toward);
	if (filter->bind && choice.merit == NOT_FOUND)
		search_by_host_name(&choice, toward_ip);
	return choice.merit == NOT_FOUND ? refuse(local_port, toward_ip, err) : 0;
}

static bool is_named_by_bind(const struct local_port *local_port)
{
	const char *bind = local_port->filter.bind;
	struct subnet subnet;

	return !bind || names_port(bind, local_port) ||
	       strcmp(bind, address_interface(&local_port->address).text) == 0 ||
	       (!address_is_gid(&local_port->address) && subnet_read(bind, &subnet) &&
		subnet_holds(&subnet, &local_port->address));
}

static struct rails list_rails(const struct local_port *like,
			       bool (*is_allowed)(const struct local_port *))
{
	struct local_address *list;
	const size_t count = address_list_local(&list);
	struct rails rails = { .bound = like->filter.bind != NULL };
	union address ports[IB_MOST_PORTS];
	struct local_port local_port = *like;

	rails.only_infiniband = engine_uses_device(like->engine) && ib_ports_list(ports);
	for (size_t i = 0; i < count && rails.count < COUNT_OF(rails.addresses); i++) {
		if (address_is_link_local(&list[i].address) ||
		    !local_port_use(&local_port, &list[i].address) || !local_port.device.active ||
		    !is_allowed(&local_port))
			continue;
		rails.addresses[rails.count++] = list[i].address;
		rails.only_infiniband &= local_port.device.transport == TRANSPORT_INFINIBAND;
		if (rails.bound && !rails.pkey &&
		    !device_is_named(&local_port.device, like->filter.bind))
			rails.pkey = or_default(local_port.device.pkey, 0);
	}
	free(list);
	return rails;
}

static void explain_missing(const struct local_port *local_port, const union address *toward,
			    struct error *err)
{
	const struct rails rails = list_rails(local_port, is_named_by_bind);
	const struct check_context context = { .bind = local_port->filter.bind,
					       .peer = toward && !address_is_gid(toward) ? toward :
											   NULL,
					       .rails = &rails };

	if (!host_checks_explain(missing_path_checks, &context, err))
		host_checks_explain(missing_port_checks, &context, err);
}

int local_port_find(struct local_port *local_port, const union address *toward, struct error *err)
{
	local_port->obstacle = 0;
	if (local_port->engine->require_device(err))
		return -1;
	if (!choose(local_port, toward, err))
		return 0;
	if (!engine_uses_device(local_port->engine))
		return -1;
	if (!local_port->obstacle)
		explain_missing(local_port, toward, err);
	else if (local_port->obstacle != ENXIO ||
		 !host_checks_explain(access_checks, &(struct check_context){ 0 }, err))
		error_set(err, STATUS_CANNOT_RUN, "cannot open the RDMA device: %s",
			  local_port->obstacle == ENXIO ? "its verbs provider is missing, or "
							  "memory or file descriptors ran out" :
							  strerror(local_port->obstacle));
	return -1;
}

struct rails local_port_list_rails(const struct local_port *like)
{
	return list_rails(like, local_port_is_allowed);
}

bool local_port_find_near(struct local_port *local_port, const union address *others,
			  size_t other_count)
{
	struct local_address *list;
	const size_t count = address_list_local(&list);
	bool found = false;

	for (size_t i = 0; i < other_count && !found; i++)
		for (size_t j = 0; j < count && !found; j++)
			found = address_is_on_link(&list[j], &others[i]) &&
				local_port_use(local_port, &list[j].address) &&
				local_port->device.active && local_port_suits(local_port) &&
				local_port_is_allowed(local_port);
	free(list);
	return found;
}

bool local_port_is_allowed(const struct local_port *local_port)
{
	const char *bind = local_port->filter.bind;
	struct local_port bound = *local_port;
	struct subnet subnet;
	struct error ignored;

	if (is_named_by_bind(local_port))
		return true;
	if (!address_is_gid(&local_port->address) && subnet_read(bind, &subnet))
		return false;
	/* Here -b is a host name, another port, or the interface behind a GID. Look it up. */
	return !local_port_find(&bound, NULL, &ignored) &&
	       address_same_host(&bound.address, &local_port->address) &&
	       bound.device.pkey == local_port->device.pkey;
}
