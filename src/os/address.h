/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* The addresses that rdma_cm takes (IPv4, IPv6 or a GID), and the list of this host's own. */
#ifndef CMSTRESS_OS_ADDRESS_H
#define CMSTRESS_OS_ADDRESS_H

#include <infiniband/ib.h>
#include <netinet/in.h>

#include "base/text.h"

union address {
	struct sockaddr any;
	struct sockaddr_in v4;
	struct sockaddr_in6 v6;
	struct sockaddr_ib ib;
};

struct subnet {
	union address base;
	unsigned int bits;
};

struct local_address {
	union address address;
	unsigned int bits; /* the subnet's prefix length */
	char interface[16];
};

/* The addresses at which a client has RDMA ports. */
struct rails {
	union address addresses[16];
	size_t count;
	bool bound; /* the user chose them with -b */
	bool only_infiniband; /* all the client's ports are InfiniBand */
	uint64_t pkey; /* of the IPoIB interface that -b chose, or 0 */
};

/* Parses a literal address, with "%scope" if it needs one. It never asks a name server. */
bool address_read(const char *text, union address *address);
/*
 * The next functions make the AF_IB address of a port in a partition. A @pkey of 0 leaves that
 * open.
 */
bool address_read_gid(const char *text, uint64_t pkey, union address *address);
union address address_of_ib_port(const uint8_t gid[16], uint64_t pkey);
/* Resolves a name or a literal to at most @most addresses. Returns how many, or -1. May block. */
int address_resolve(const char *name, union address *addresses, int most, struct error *err);
/* Formats the address without its port. */
struct words address_text(const union address *address, bool with_scope);

static inline bool address_is_gid(const union address *address)
{
	return address->any.sa_family == AF_IB;
}

socklen_t address_size(const union address *address);
uint16_t address_port(const union address *address);
void address_set_port(union address *address, uint16_t port);
/* On InfiniBand, rdma_cm asks the SA for a path of this class, unless the address is IPv4. */
void address_set_traffic_class(union address *address, uint8_t traffic_class);
bool address_same_host(const union address *a, const union address *b);
bool address_is_loopback(const union address *address);
bool address_is_link_local(const union address *address);
/* Turns ::ffff:a.b.c.d into a.b.c.d. */
void address_unmap(union address *address);
/* Convert an address to and from a RoCE GID, in which an IPv4 address is ::ffff:a.b.c.d. */
void address_to_gid(const union address *address, uint8_t gid[16]);
union address address_of_gid(const uint8_t gid[16]);
/* Finds the source address that routing picks. Sends nothing. Returns 0 or a negative errno. */
int address_source_for(const union address *destination, union address *source);

/* Parses a subnet such as "192.0.2.0/24", or a single address. */
bool subnet_read(const char *text, struct subnet *subnet);
bool subnet_holds(const struct subnet *subnet, const union address *address);

static inline bool address_is_on_link(const struct local_address *local, const union address *other)
{
	return subnet_holds(&(struct subnet){ local->address, local->bits }, other);
}

/* Returns the name of the interface that has @address, or "". */
struct words address_interface(const union address *address);
/*
 * Lists this host's addresses in order of preference: IPv4, IPv6, link-local, loopback. Returns
 * how many. The caller frees the list.
 */
size_t address_list_local(struct local_address **list);

#endif
