// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "end/locate.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "host/system.h"
#include "host/trouble.h"

bool locate_address(struct place *place, const union address *address)
{
	int error;

	*place = (struct place){ place->engine, place->wanted, *address,
				 .obstacle = place->obstacle };
	address_set_port(&place->address, 0);
	system_describe(&place->device);
	text_copy(place->device.address, sizeof(place->device.address),
		  address_text(address, false).text);
	error = -place->engine->probe(address, place->wanted, &place->device);
	if (error == ENXIO || error == EIO || error == ENOMEM || error == EMFILE || error == ENFILE)
		place->obstacle = error;
	return !error;
}

static bool can_reach(const union address *local, const union address *toward)
{
	return !toward || (local->any.sa_family == toward->any.sa_family &&
			   address_is_link_local(local) == address_is_link_local(toward));
}

/* Prefers an active port, but returns one that is down for the checks to explain. */
static bool search(struct place *place, const char *wanted, const struct subnet *subnet,
		   const union address *toward)
{
	struct local_address *list;
	const size_t count = address_list_local(&list);
	struct place candidate = *place;
	bool found = false;

	for (size_t i = 0; i < count && !(found && place->device.active); i++) {
		if (!can_reach(&list[i].address, toward) ||
		    (subnet && !subnet_holds(subnet, &list[i].address)) ||
		    !locate_address(&candidate, &list[i].address))
			continue;
		if (wanted && !subnet && strcmp(wanted, list[i].interface) != 0 &&
		    !device_is_named(&candidate.device, wanted))
			continue;
		if (!found || candidate.device.active)
			*place = candidate;
		found = true;
	}
	place->obstacle = list ? candidate.obstacle : ENOMEM;
	free(list);
	return found;
}

static bool search_wanted(struct place *place, const char *wanted, const union address *toward)
{
	union address named[4];
	struct subnet subnet;
	struct error ignored;
	int count;

	if (subnet_read(wanted, &subnet))
		return search(place, wanted, &subnet, toward);
	if (search(place, wanted, NULL, toward))
		return true;
	count = address_resolve(wanted, named, (int)COUNT_OF(named), &ignored);
	for (int i = 0; i < count; i++)
		if (can_reach(&named[i], toward) && locate_address(place, &named[i]))
			return true;
	return false;
}

static int choose(struct place *place, const union address *toward, struct error *err)
{
	const char *wanted = place->wanted;
	union address source;

	if (wanted) {
		if (search_wanted(place, wanted, toward))
			return 0;
		if (place->engine->needs_no_device)
			return error_set(
				err, STATUS_CANNOT_RUN,
				"-b %s matches no address of this host%s. 'ip address' lists them",
				wanted, toward ? " that can reach the server" : "");
		return error_set(
			err, STATUS_CANNOT_RUN,
			"-b %s matches no local address that has an RDMA device%s%s. 'rdma link' "
			"and 'ip address' list them",
			wanted, toward ? " and can reach " : "",
			toward ? address_text(toward, false).text : "");
	}
	if (toward && !address_source_for(toward, &source) && locate_address(place, &source))
		return 0;
	if (toward && !address_is_link_local(toward))
		return error_set(
			err, STATUS_CANNOT_RUN,
			"no route to %s goes through an RDMA device: choose a port with -b, or "
			"another address with --rdma-addr",
			address_text(toward, false).text);
	if (search(place, NULL, NULL, toward))
		return 0;
	return error_set(
		err, STATUS_CANNOT_RUN,
		"no RDMA port has an IP address. Give its interface one with 'ip address add'; "
		"InfiniBand needs IPoIB (modprobe ib_ipoib)");
}

int locate(struct place *place, const union address *toward, struct error *err)
{
	const struct scene scene = { .wanted = place->wanted };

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

size_t locate_all(const struct place *like, union address *addresses, size_t most)
{
	struct local_address *list;
	const size_t count = address_list_local(&list);
	struct place place = *like;
	size_t found = 0;

	for (size_t i = 0; i < count && found < most; i++)
		if (!address_is_link_local(&list[i].address) &&
		    locate_address(&place, &list[i].address) && place.device.active &&
		    locate_allows(&place))
			addresses[found++] = place.address;
	free(list);
	return found;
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
				locate_allows(place);
	free(list);
	return found;
}

bool locate_allows(const struct place *place)
{
	struct place bound = *place;
	struct subnet subnet;
	struct error ignored;

	if (!place->wanted)
		return true;
	if (subnet_read(place->wanted, &subnet))
		return subnet_holds(&subnet, &place->address);
	if (strcmp(place->wanted, address_interface(&place->address).text) == 0 ||
	    device_is_named(&place->device, place->wanted))
		return true;
	/* What is left is a host name, or names another port. */
	return !locate(&bound, NULL, &ignored) &&
	       address_same_host(&bound.address, &place->address);
}
