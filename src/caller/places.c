// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "caller/places.h"

#include <arpa/inet.h>
#include <net/if.h>
#include <rdma/rdma_cma.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "caller/ucma_write.h"
#include "os/qpn_range.h"
#include "os/system.h"

/*
 * The range is below the ports that Linux hands out by default, and above most well-known services.
 */
#define LOWEST_PORT 12000
#define PORT_RANGE 16000
#define PORT_TRIES 20

static enum host_address kind_of(const union address *address)
{
	if (address_is_gid(address))
		return HOST_GID;
	if (address->any.sa_family == AF_INET)
		return HOST_IPV4;
	return address_is_link_local(address) ? HOST_LINK_LOCAL : HOST_IPV6;
}

/* An interface with an RDMA device of its own takes an id further than one without. */
static void offer_other(union address *other, const union address *address)
{
	if (!other->any.sa_family ||
	    (!address_is_loopback(address) && ucma_address_has_device(address)))
		*other = *address;
}

static void find_addresses(struct places *places, const struct caller_setup *setup,
			   struct call_host *host)
{
	const struct words interface = address_interface(&setup->address);
	struct local_address *list;
	const size_t count = address_list_local(&list);

	places->interface = if_nametoindex(interface.text);
	host->usual = kind_of(&setup->address);
	host->addresses[HOST_GID] = words_format("%s", setup->device.gid);
	host->addresses[host->usual] = address_text(&setup->address, false);
	for (const struct local_address *local = list; local < list + count; local++) {
		const enum host_address kind = kind_of(&local->address);

		if (address_same_host(&local->address, &setup->address))
			places->subnet = (struct subnet){ local->address, local->bits };
		if (!strcmp(local->interface, interface.text)) {
			if (!host->addresses[kind].text[0])
				host->addresses[kind] = address_text(&local->address, false);
		} else if (kind < HOST_LINK_LOCAL) {
			offer_other(&places->others[kind], &local->address);
		}
	}
	free(list);
}

/* siw binds a TCP port of the same number, so that must be free too. */
static bool tcp_port_is_free(uint16_t port)
{
	const struct sockaddr_in any = { .sin_family = AF_INET, .sin_port = htons(port) };
	const int fd = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
	const bool is_free = !bind(fd, (const struct sockaddr *)&any, sizeof(any));

	close(fd);
	return is_free;
}

static bool ports_are_free(uint64_t base)
{
	for (uint64_t port = base + 1; port <= base + CALL_PORTS; port++)
		if (!tcp_port_is_free((uint16_t)port) || ucma_port_is_taken(0, (uint16_t)port))
			return false;
	return true;
}

int places_open(struct places *places, const struct caller_setup *setup, struct error *err)
{
	static struct qpn_range qpns;
	struct call_host host = { .usual = HOST_IPV4 };
	int tries = 0;

	*places = (struct places){ .ends = setup->ends,
				   .pkey = (uint16_t)or_default(setup->device.pkey, UINT16_MAX) };
	if (qpn_range_reserve(&qpns, PLACES_QPNS, err))
		return -1;
	host.qpn_base = qpns.base;
	do {
		if (tries++ == PORT_TRIES)
			return error_set(err, STATUS_CANNOT_RUN,
					 "cannot find %d consecutive free ports for the calls; "
					 "stop programs that hold many RDMA or TCP ports",
					 CALL_PORTS);
		host.port_base = LOWEST_PORT + system_random() % PORT_RANGE;
	} while (!ports_are_free(host.port_base));
	find_addresses(places, setup, &host);
	for (enum role end = 0; end < ROLE_COUNT; end++)
		if (setup->ends & 1U << end)
			places_learn(places, end, &host);
	return 0;
}

void places_learn(struct places *places, enum role end, const struct call_host *host)
{
	union address *addresses = places->addresses[end];

	places->hosts[end] = *host;
	memset(addresses, 0, sizeof(places->addresses[end]));
	for (enum host_address kind = 0; kind < HOST_ADDRESSES; kind++) {
		const char *text = host->addresses[kind].text;
		union address address;

		if (kind == HOST_GID ? address_read_gid(text, places->pkey, &address) :
				       address_read(text, &address) && kind_of(&address) == kind)
			addresses[kind] = address;
	}
	/* A link-local address is of no use beyond a router. */
	if (host->usual < HOST_LINK_LOCAL &&
	    !subnet_holds(&places->subnet, &addresses[host->usual]))
		memset(&addresses[HOST_LINK_LOCAL], 0, sizeof(*addresses));
	if (addresses[HOST_LINK_LOCAL].any.sa_family)
		addresses[HOST_LINK_LOCAL].v6.sin6_scope_id = places->interface;
}

uint32_t places_usual_family(const struct places *places)
{
	const enum host_address usual = places->hosts[ROLE_SERVER].usual;

	if (usual == HOST_GID || places->hosts[ROLE_CLIENT].usual == HOST_GID)
		return AF_IB;
	return usual == HOST_IPV4 ? AF_INET : AF_INET6;
}

uint16_t places_port(const struct places *places, enum role end, uint32_t number)
{
	return number ? (uint16_t)(places->hosts[end].port_base + number) : 0;
}

/* The addresses that no host has are from the ranges that RFC 5737 and RFC 3849 reserve. */
static const char *fixed_address(uint32_t family, enum call_address address)
{
	static const char *const fixed[][2] = {
		[ADDRESS_ANY] = { "0.0.0.0", "::" },
		[ADDRESS_LOOPBACK] = { "127.0.0.1", "::1" },
		[ADDRESS_ABSENT] = { "192.0.2.254", "fe80::200:ff:fe00:fffe" },
		[ADDRESS_UNROUTABLE] = { "198.51.100.254", "2001:db8:ffff::fffe" },
	};

	return fixed[address][family != AF_INET];
}

static union address own_address(const struct places *places, const struct place *place)
{
	const union address *addresses = places->addresses[place->end], none = { .ib = { 0 } };
	union address address = addresses[HOST_LINK_LOCAL];
	uint8_t gid[16];

	if (place->address == ADDRESS_OTHER)
		return place->family == AF_IB ? none : places->others[place->family == AF_INET6];
	if (place->family != AF_INET6)
		return place->address != ADDRESS_OWN ?
			       none :
			       addresses[place->family == AF_INET ? HOST_IPV4 : HOST_GID];
	if (place->address == ADDRESS_OWN && places->hosts[place->end].usual != HOST_LINK_LOCAL)
		return addresses[HOST_IPV6];
	if (place->address == ADDRESS_UNSCOPED)
		address.v6.sin6_scope_id = 0;
	if (place->address != ADDRESS_MAPPED)
		return address;
	if (!addresses[HOST_IPV4].any.sa_family)
		return none;
	address_to_gid(&addresses[HOST_IPV4], gid);
	address = (union address){ .v6 = { .sin6_family = AF_INET6 } };
	memcpy(&address.v6.sin6_addr, gid, sizeof(gid));
	return address;
}

bool places_address(const struct places *places, const struct place *place,
		    union padded_address *padded)
{
	const char *fixed = fixed_address(place->family, place->address);
	const union address *own_gid = &places->addresses[place->end][HOST_GID];
	union address address = { .ib = { 0 } };

	memset(padded, 0, sizeof(*padded));
	padded->storage.ss_family = (sa_family_t)place->family;
	if (place->family != AF_INET && place->family != AF_INET6 && place->family != AF_IB)
		return true;
	if (place->family == AF_INET6 &&
	    !places->addresses[place->end][HOST_LINK_LOCAL].any.sa_family &&
	    !places->addresses[place->end][HOST_IPV6].any.sa_family)
		return false;
	if (!fixed)
		address = own_address(places, place);
	else if (place->family == AF_IB)
		address_read_gid(fixed, places->pkey, &address);
	else
		address_read(fixed, &address);
	if (!address.any.sa_family)
		return false;
	/* cma_resolve_ib_dev() looks for a port with the destination's subnet prefix. */
	if (place->family == AF_IB && place->address == ADDRESS_ABSENT && address_is_gid(own_gid))
		address.ib.sib_addr.sib_subnet_prefix = own_gid->ib.sib_addr.sib_subnet_prefix;
	if (fixed && address_is_link_local(&address))
		address.v6.sin6_scope_id = places->interface;
	if (place->family == AF_IB) {
		address.ib.sib_sid = htobe64((uint64_t)place->ps << 16 | place->port);
		address.ib.sib_sid_mask = htobe64(place->port ? UINT64_MAX : RDMA_IB_IP_PS_MASK);
	} else {
		address_set_port(&address, place->port);
	}
	memcpy(padded, &address, address_size(&address));
	return true;
}

/* The groups are in the ranges for local use, and the client's ports make them this run's own. */
void places_group(const struct places *places, uint32_t family, uint32_t group,
		  union padded_address *padded)
{
	const unsigned int base = (uint16_t)places->hosts[ROLE_CLIENT].port_base;
	union address address = { .ib = { 0 } };

	memset(padded, 0, sizeof(*padded));
	padded->storage.ss_family = (sa_family_t)family;
	if (family == AF_INET)
		address_read(words_format("239.%u.%u.%u", base >> 8, base & 0xff, group).text,
			     &address);
	else if (family == AF_INET6)
		address_read(words_format("ff15::%x:%x", base, group).text, &address);
	else if (family == AF_IB)
		address_read_gid(
			words_format("ff12:a01b:%x::%x:%x", places->pkey, base, group).text,
			places->pkey, &address);
	if (group && address.any.sa_family)
		memcpy(padded, &address, address_size(&address));
}
