/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * The numbers by which the userspace CM knows other ports. A port keeps its number only while it
 * has an id.
 */
#ifndef CMSTRESS_ENGINE_MAD_PEERS_H
#define CMSTRESS_ENGINE_MAD_PEERS_H

#include "base/list.h"
#include "engine/mad/link.h"

struct numbered_peer {
	struct link_peer address;
	uint32_t ids;
};

struct peers {
	LIST_OF(struct numbered_peer) list;
	bool fixed; /* the first is the only port that this end hears or answers */
};

void peers_fix(struct peers *peers, const struct link_peer *address);
/* Returns the port's number, or -1 if its packets are to be ignored. */
int peers_number(struct peers *peers, const struct link_peer *address);

#endif
