// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "engine/mad/peers.h"

/* Ports that can have connections to a server at once. */
#define MOST_PEERS 4096

void peers_fix(struct peers *peers, const struct link_peer *address)
{
	LIST_ADD(peers->list)->address = *address;
	peers->fixed = true;
}

int peers_number(struct peers *peers, const struct link_peer *address)
{
	struct numbered_peer *unused = NULL;
	size_t number;

	EACH(peer, peers->list) {
		if (!link_compare_peers(&peer->address, address) && (peer->ids || peers->fixed))
			return (int)(peer - peers->list.items);
		if (!peer->ids && (!unused || !link_compare_peers(&peer->address, address)))
			unused = peer;
	}
	if (peers->fixed || (!unused && peers->list.count == MOST_PEERS))
		return -1;
	number = unused ? (size_t)(unused - peers->list.items) : peers->list.count;
	if (!unused)
		LIST_ADD(peers->list);
	if (number == peers->list.count)
		return -1;
	peers->list.items[number].address = *address;
	return (int)number;
}
