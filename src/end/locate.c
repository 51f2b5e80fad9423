// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "end/locate.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "check/host_check.h"
#include "os/ib_ports.h"
#include "os/system.h"

#define SUBNET_PREFIX_BITS 64

struct place place_for(const struct plan *plan, const char *bind)
{
	return (struct place){ .engine = engine_for(plan),
			       .wish = { .bind = bind,
					 .pkey = or_default(plan->pkey, 0),
					 .by_ip = plan->addressing == ADDRESSING_IP,
					 .by_gid = plan->addressing == ADDRESSING_GID } };
}

bool locate_address(struct place *place, const union address *address)
{
	struct device_facts *device = &place->device;
	int error;

	*place =
		(struct place){ place->engine, place->wish, *address, .obstacle = place->obstacle };
	address_set_port(&place->address, 0);
	system_describe(device);
	text_copy(device->address, sizeof(device->address), address_text(address, false).text);
	error = -place->engine->probe(address, device);
	if (error == ENXIO || error == EIO || error == ENOMEM || error == EMFILE || error == ENFILE)
		place->obstacle = error;
	if (error || device->transport != TRANSPORT_INFINIBAND)
		return !error;
	ib_port_describe(device, address_is_gid(address) ? place->wish.pkey : device->pkey);
	if (address_is_gid(address) || place->wish.by_gid)
		place->address = ib_port_use_gid(device);
	return true;
}

bool locate_suits(const struct place *place)
{
	const struct place_wish *wish = &place->wish;

	if (place->device.transport != TRANSPORT_INFINIBAND)
		return !wish->pkey && !wish->infiniband && !wish->by_gid;
	return !wish->pkey || cm_same_partition(wish->pkey, place->device.pkey);
}

/* The best place so far. One that is down or does not suit is kept for the checks to explain. */
struct choice {
	struct place *place;
	enum merit { NOT_FOUND, UNSUITED, INACTIVE, USABLE } merit;
};

static void offer(struct choice *choice, const struct place *candidate)
{
	const enum merit merit = !locate_suits(candidate) ? UNSUITED :
				 candidate->device.active ? USABLE :
							    INACTIVE;

	if (merit <= choice->merit)
		return;
	*choice->place = *candidate;
	choice->merit = merit;
}

/* False if no RDMA device has the address. */
static bool describe(const struct choice *choice, const union address *address,
		     struct place *candidate)
{
	bool found;

	*candidate = *choice->place;
	found = locate_address(candidate, address);
	choice->place->obstacle = candidate->obstacle;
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
	struct place candidate;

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
		choice->place->obstacle = ENOMEM;
	free(list);
}

static void search_by_ip(struct choice *choice, const union address *toward)
{
	const char *bind = choice->place->wish.bind;
	struct place candidate;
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

static bool names_port(const char *bind, const struct place *place)
{
	union address gid;

	return device_is_named(&place->device, bind) ||
	       (address_read_gid(bind, 0, &gid) && address_same_host(&gid, &place->address));
}

/* Ports in the subnet of @toward, if that is a GID, come first. */
static void search_by_gid(struct choice *choice, const union address *toward)
{
	const char *bind = choice->place->wish.bind;
	union address ports[IB_MOST_PORTS];
	const size_t count = ib_ports_list(ports);
	struct place candidate;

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
	struct place candidate;
	struct error ignored;
	const int count =
		address_resolve(choice->place->wish.bind, named, (int)COUNT_OF(named), &ignored);

	for (int i = 0; i < count; i++)
		if (can_reach(&named[i], toward) && describe(choice, &named[i], &candidate))
			offer(choice, &candidate);
}

static int refuse(const struct place *place, const union address *toward, struct error *err)
{
	const char *bind = place->wish.bind;

	if (bind && place->engine->needs_no_device)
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
	if (place->wish.by_gid || (place->wish.infiniband && !place->wish.by_ip))
		return error_set(err, STATUS_CANNOT_RUN,
				 "this host has no InfiniBand port. 'rdma link' lists its ports");
	if (toward && !address_is_link_local(toward))
		return error_set(
			err, STATUS_CANNOT_RUN,
			"no route to %s goes through an RDMA device: choose a port with -b, or "
			"another address with --rdma-addr",
			address_text(toward, false).text);
	return error_set(err, STATUS_CANNOT_RUN,
			 "no RDMA port has an IP address. Give its interface one with 'ip address "
			 "add'. InfiniBand needs IPoIB for that, or --addressing gid");
}

static int choose(struct place *place, const union address *toward, struct error *err)
{
	const struct place_wish *wish = &place->wish;
	const union address *toward_ip = toward && !address_is_gid(toward) ? toward : NULL;
	struct choice choice = { place, NOT_FOUND };

	if (wish->bind || toward == toward_ip)
		search_by_ip(&choice, toward_ip);
	if (!wish->by_ip && !place->engine->needs_no_device)
		search_by_gid(&choice, toward);
	if (wish->bind && choice.merit == NOT_FOUND)
		search_by_host_name(&choice, toward_ip);
	return choice.merit == NOT_FOUND ? refuse(place, toward_ip, err) : 0;
}

int locate(struct place *place, const union address *toward, struct error *err)
{
	const struct scene scene = { .wanted = place->wish.bind };

	place->obstacle = 0;
	if (place->engine->require_device(err))
		return -1;
	if (!choose(place, toward, err))
		return 0;
	if (place->engine->needs_no_device)
		return -1;
	if (!place->obstacle)
		troubles_explain(port_troubles, &scene, err);
	else if (place->obstacle != ENXIO || !troubles_explain(access_troubles, &scene, err))
		error_set(
			err, STATUS_CANNOT_RUN, "cannot open the RDMA device: %s",
			place->obstacle == ENXIO ?
				"its verbs provider is missing, or memory or descriptors ran out" :
				strerror(place->obstacle));
	return -1;
}

struct rails locate_rails(const struct place *like)
{
	struct local_address *list;
	const size_t count = address_list_local(&list);
	struct rails rails = { .bound = like->wish.bind != NULL };
	union address ports[IB_MOST_PORTS];
	struct place place = *like;

	rails.only_infiniband = !like->engine->needs_no_device && ib_ports_list(ports);
	for (size_t i = 0; i < count && rails.count < COUNT_OF(rails.addresses); i++) {
		if (address_is_link_local(&list[i].address) ||
		    !locate_address(&place, &list[i].address) || !place.device.active ||
		    !locate_allows(&place))
			continue;
		rails.addresses[rails.count++] = list[i].address;
		rails.only_infiniband &= place.device.transport == TRANSPORT_INFINIBAND;
		if (rails.bound && !rails.pkey && !device_is_named(&place.device, like->wish.bind))
			rails.pkey = or_default(place.device.pkey, 0);
	}
	free(list);
	return rails;
}

bool locate_near(struct place *place, const union address *others, size_t other_count)
{
	struct local_address *list;
	const size_t count = address_list_local(&list);
	bool found = false;

	for (size_t i = 0; i < other_count && !found; i++)
		for (size_t j = 0; j < count && !found; j++)
			found = address_is_on_link(&list[j], &others[i]) &&
				locate_address(place, &list[j].address) && place->device.active &&
				locate_suits(place) && locate_allows(place);
	free(list);
	return found;
}

bool locate_allows(const struct place *place)
{
	const char *bind = place->wish.bind;
	struct place bound = *place;
	struct subnet subnet;
	struct error ignored;

	if (!bind || names_port(bind, place) ||
	    strcmp(bind, address_interface(&place->address).text) == 0)
		return true;
	if (!address_is_gid(&place->address) && subnet_read(bind, &subnet))
		return subnet_holds(&subnet, &place->address);
	/* What is left is a host name, names another port, or names the interface behind a GID. */
	return !locate(&bound, NULL, &ignored) &&
	       address_same_host(&bound.address, &place->address) &&
	       bound.device.pkey == place->device.pkey;
}
