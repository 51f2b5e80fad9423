// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "os/address.h"

#include <arpa/inet.h>
#include <ctype.h>
#include <endian.h>
#include <errno.h>
#include <ifaddrs.h>
#include <net/if.h>
#include <netdb.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/memory.h"
#include "base/units.h"
#include "cm/compose.h"

#define TRAFFIC_CLASS_SHIFT 20

static int look_up(const char *name, union address *addresses, int most)
{
	const struct addrinfo hints = { .ai_socktype = SOCK_STREAM };
	struct addrinfo *found;
	int count = getaddrinfo(name, NULL, &hints, &found);

	if (count)
		return -abs(count);
	for (const struct addrinfo *at = found; at && count < most; at = at->ai_next) {
		if (at->ai_addrlen > sizeof(*addresses))
			continue;
		memset(&addresses[count], 0, sizeof(*addresses));
		memcpy(&addresses[count], at->ai_addr, at->ai_addrlen);
		address_unmap(&addresses[count++]);
	}
	freeaddrinfo(found);
	return count;
}

/* Reads an IPv6 scope, which is an interface's name or index. */
static bool read_scope(const char *text, uint32_t *scope)
{
	char *end;
	const unsigned long long number = strtoull(text, &end, 10);

	*scope = if_nametoindex(text);
	if (!*scope && isdigit((unsigned char)*text) && !*end && number <= UINT32_MAX)
		*scope = (uint32_t)number;
	return *scope != 0;
}

/* This avoids getaddrinfo(), whose failure to allocate would look like a bad address. */
bool address_read(const char *text, union address *address)
{
	const size_t length = strcspn(text, "%");
	char bare[INET6_ADDRSTRLEN] = "";
	union address read;

	if (length >= sizeof(bare))
		return false;
	memcpy(bare, text, length);
	memset(&read, 0, sizeof(read));
	/* inet_aton() keeps forms such as 127.1 working, but ignores what follows a space. */
	if (!strpbrk(text, " \t\n\v\f\r") && inet_aton(text, &read.v4.sin_addr))
		read.any.sa_family = AF_INET;
	else if (inet_pton(AF_INET6, bare, &read.v6.sin6_addr) == 1 &&
		 (!text[length] || read_scope(text + length + 1, &read.v6.sin6_scope_id)))
		read.any.sa_family = AF_INET6;
	else
		return false;
	address_unmap(&read);
	*address = read;
	return true;
}

union address address_of_ib_port(const uint8_t gid[16], uint64_t pkey)
{
	union address address = { .ib = { .sib_family = AF_IB,
					  .sib_pkey = htons((uint16_t)pkey),
					  .sib_sid = htobe64(cm_service_id(0)),
					  .sib_sid_mask = UINT64_MAX } };

	memcpy(&address.ib.sib_addr, gid, sizeof(address.ib.sib_addr));
	return address;
}

bool address_read_gid(const char *text, uint64_t pkey, union address *address)
{
	uint8_t gid[CM_GID_BYTES];

	if (inet_pton(AF_INET6, text, gid) != 1)
		return false;
	*address = address_of_ib_port(gid, pkey);
	return true;
}

int address_resolve(const char *name, union address *addresses, int most, struct error *err)
{
	const int count = look_up(name, addresses, most);

	if (count <= 0)
		return error_set(err, STATUS_CANNOT_RUN, "cannot resolve '%s': %s", name,
				 gai_strerror(count));
	for (int i = 0; i < count; i++)
		if (address_is_link_local(&addresses[i]) && !addresses[i].v6.sin6_scope_id)
			return error_set(err, STATUS_USAGE,
					 "%s is link-local: add the interface, as in %s%%eth0",
					 name, name);
	return count;
}

struct words address_text(const union address *address, bool with_scope)
{
	struct words words = { "?" };

	if (address_is_gid(address))
		inet_ntop(AF_INET6, &address->ib.sib_addr, words.text, sizeof(words.text));
	else
		getnameinfo(&address->any, address_size(address), words.text, sizeof(words.text),
			    NULL, 0, NI_NUMERICHOST);
	if (!with_scope)
		words.text[strcspn(words.text, "%")] = '\0';
	return words;
}

static bool is_v6(const union address *address)
{
	return address->any.sa_family == AF_INET6;
}

socklen_t address_size(const union address *address)
{
	if (address_is_gid(address))
		return sizeof(address->ib);
	return is_v6(address) ? sizeof(address->v6) : sizeof(address->v4);
}

uint16_t address_port(const union address *address)
{
	if (address_is_gid(address))
		return (uint16_t)be64toh(address->ib.sib_sid);
	return ntohs(is_v6(address) ? address->v6.sin6_port : address->v4.sin_port);
}

void address_set_port(union address *address, uint16_t port)
{
	if (address_is_gid(address))
		address->ib.sib_sid = htobe64(cm_service_id(port));
	else if (is_v6(address))
		address->v6.sin6_port = htons(port);
	else
		address->v4.sin_port = htons(port);
}

void address_set_traffic_class(union address *address, uint8_t traffic_class)
{
	const uint32_t flow_info = htonl((uint32_t)traffic_class << TRAFFIC_CLASS_SHIFT);

	if (address_is_gid(address))
		address->ib.sib_flowinfo = flow_info;
	else if (is_v6(address))
		address->v6.sin6_flowinfo = flow_info;
}

static const uint8_t *bytes_of(const union address *address)
{
	if (address_is_gid(address))
		return address->ib.sib_addr.sib_raw;
	return is_v6(address) ? address->v6.sin6_addr.s6_addr :
				(const uint8_t *)&address->v4.sin_addr;
}

static unsigned int bits_of(const union address *address)
{
	return is_v6(address) || address_is_gid(address) ? 128 : 32;
}

bool address_same_host(const union address *a, const union address *b)
{
	return subnet_holds(&(struct subnet){ *a, bits_of(a) }, b);
}

bool address_is_loopback(const union address *address)
{
	if (address->any.sa_family == AF_INET)
		return ntohl(address->v4.sin_addr.s_addr) >> IN_CLASSA_NSHIFT == IN_LOOPBACKNET;
	return address->any.sa_family == AF_INET6 && IN6_IS_ADDR_LOOPBACK(&address->v6.sin6_addr);
}

bool address_is_link_local(const union address *address)
{
	return is_v6(address) && IN6_IS_ADDR_LINKLOCAL(&address->v6.sin6_addr);
}

void address_unmap(union address *address)
{
	struct sockaddr_in plain = { .sin_family = AF_INET };

	if (!is_v6(address) || !IN6_IS_ADDR_V4MAPPED(&address->v6.sin6_addr))
		return;
	plain.sin_port = address->v6.sin6_port;
	memcpy(&plain.sin_addr, &address->v6.sin6_addr.s6_addr[12], sizeof(plain.sin_addr));
	memset(address, 0, sizeof(*address));
	address->v4 = plain;
}

void address_to_gid(const union address *address, uint8_t gid[16])
{
	static const uint8_t prefix[12] = { [10] = 0xff, 0xff };

	if (is_v6(address) || address_is_gid(address)) {
		memcpy(gid, bytes_of(address), CM_GID_BYTES);
		return;
	}
	memcpy(gid, prefix, sizeof(prefix));
	memcpy(gid + sizeof(prefix), &address->v4.sin_addr, sizeof(address->v4.sin_addr));
}

union address address_of_gid(const uint8_t gid[16])
{
	union address address = { .v6.sin6_family = AF_INET6 };

	memcpy(&address.v6.sin6_addr, gid, sizeof(address.v6.sin6_addr));
	address_unmap(&address);
	return address;
}

int address_source_for(const union address *destination, union address *source)
{
	const int fd = socket(destination->any.sa_family, SOCK_DGRAM | SOCK_CLOEXEC, 0);
	union address target = *destination;
	socklen_t size = sizeof(*source);
	int error = 0;

	if (fd < 0)
		return -errno;
	memset(source, 0, sizeof(*source));
	address_set_port(&target, 9);
	if (connect(fd, &target.any, address_size(&target)) || getsockname(fd, &source->any, &size))
		error = -errno;
	close(fd);
	address_set_port(source, 0);
	return error;
}

bool subnet_read(const char *text, struct subnet *subnet)
{
	struct words copy = words_format("%s", text);
	char *length = copy.text;
	uint64_t bits;

	if (!address_read(text_trim(strsep(&length, "/")), &subnet->base))
		return false;
	bits = subnet->bits = bits_of(&subnet->base);
	if (length && (!units_read_count(length, &bits) || bits > subnet->bits))
		return false;
	subnet->bits = (unsigned int)bits;
	return true;
}

bool subnet_holds(const struct subnet *subnet, const union address *address)
{
	const uint8_t *a = bytes_of(&subnet->base), *b = bytes_of(address);
	const unsigned int whole = subnet->bits / 8, rest = subnet->bits % 8;

	return subnet->base.any.sa_family == address->any.sa_family && memcmp(a, b, whole) == 0 &&
	       (!rest || (a[whole] ^ b[whole]) >> (8 - rest) == 0);
}

/* Copies the entry's address and returns its rank, from 0 (best) to 3, or -1 if it is not IP. */
static int preference(const struct ifaddrs *entry, union address *address)
{
	const int family = entry->ifa_addr ? entry->ifa_addr->sa_family : AF_UNSPEC;

	if (family != AF_INET && family != AF_INET6)
		return -1;
	memset(address, 0, sizeof(*address));
	memcpy(address, entry->ifa_addr,
	       family == AF_INET ? sizeof(address->v4) : sizeof(address->v6));
	if (address_is_loopback(address))
		return 3;
	if (family == AF_INET)
		return 0;
	return address_is_link_local(address) ? 2 : 1;
}

static unsigned int prefix_bits(const struct ifaddrs *entry)
{
	union address mask;
	unsigned int bits = 0;

	if (!entry->ifa_netmask)
		return 0;
	memcpy(&mask, entry->ifa_netmask,
	       entry->ifa_netmask->sa_family == AF_INET6 ? sizeof(mask.v6) : sizeof(mask.v4));
	for (size_t i = 0; i < bits_of(&mask) / 8; i++)
		bits += (unsigned int)__builtin_popcount(bytes_of(&mask)[i]);
	return bits;
}

size_t address_list_local(struct local_address **list)
{
	struct ifaddrs *all;
	size_t count = 1;

	*list = NULL;
	if (getifaddrs(&all))
		return 0;
	for (const struct ifaddrs *at = all; at; at = at->ifa_next)
		count++;
	*list = memory_new(count, sizeof(**list));
	count = 0;
	for (int pass = 0; pass <= 3; pass++) {
		for (const struct ifaddrs *at = all; at; at = at->ifa_next) {
			struct local_address *local = &(*list)[count];

			if (preference(at, &local->address) != pass)
				continue;
			local->bits = prefix_bits(at);
			text_copy(local->interface, sizeof(local->interface), at->ifa_name);
			count++;
		}
	}
	freeifaddrs(all);
	return count;
}

struct words address_interface(const union address *address)
{
	struct local_address *list;
	const size_t count = address_list_local(&list);
	struct words name = { "" };

	for (size_t i = 0; i < count && !name.text[0]; i++)
		if (address_same_host(&list[i].address, address))
			name = words_format("%s", list[i].interface);
	free(list);
	return name;
}
