/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * Turns a call scenario's words for addresses, ports and groups into socket addresses. No word
 * stands for a third host, or for a port that another program uses.
 */
#ifndef CMSTRESS_CALLER_PLACES_H
#define CMSTRESS_CALLER_PLACES_H

#include "caller/caller.h"

/* Made-up QP numbers: first those that a scenario can name, and then those that are handed out. */
#define PLACES_QPNS 16384

struct places {
	struct call_host hosts[ROLE_COUNT];
	union address addresses[ROLE_COUNT][HOST_ADDRESSES]; /* of @hosts, or all zeros */
	union address others[HOST_LINK_LOCAL]; /* of another interface here, or all zeros */
	struct subnet subnet; /* of the usual address */
	uint32_t interface;
	uint16_t pkey;
	unsigned int ends; /* the roles that this host plays */
};

/* What a statement says about one address. */
struct place {
	enum role end;
	uint32_t family; /* any number, so that the kernel can be given a wrong one */
	enum call_address address;
	uint16_t port, ps;
};

/* A buffer as large as the kernel's, in which no byte is left unset. */
union padded_address {
	union address address;
	struct sockaddr_storage storage;
};

/* Describes this host, and chooses ports that nothing uses. The QP numbers stay reserved. */
int places_open(struct places *places, const struct caller_setup *setup, struct error *err);
void places_learn(struct places *places, enum role end, const struct call_host *host);
uint32_t places_usual_family(const struct places *places);
/* Returns the real port for a scenario's port from 1 up, and 0 for 0. */
uint16_t places_port(const struct places *places, enum role end, uint32_t number);
/* Returns false if that end has no such address. */
bool places_address(const struct places *places, const struct place *place,
		    union padded_address *address);
/* Group 0 is the address of all zeros. */
void places_group(const struct places *places, uint32_t family, uint32_t group,
		  union padded_address *address);

#endif
