/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* What an end's own kernel showed of the path to the other end. A diagnosis argues from these. */
#ifndef CMSTRESS_FACTS_NETWORK_H
#define CMSTRESS_FACTS_NETWORK_H

#include "base/text.h"

enum observation_kind {
	/* From the routing tables, after the run. */
	OBSERVED_NO_ROUTE,
	OBSERVED_REVERSE_PATH,
	OBSERVED_NO_ARP,
	OBSERVED_ARP_FLUX,
	OBSERVED_HOP_LIMIT,
	/* From the RDMA device, after the run. */
	OBSERVED_FAILED_QP1,
	/* From a packet socket on a software device's interfaces. */
	OBSERVED_MISDELIVERY,
	OBSERVED_FIREWALL,
	/* While the run went on. */
	OBSERVED_QDISC_DROPS,
	OBSERVED_CHANGE,
};

struct observation {
	enum observation_kind kind;
	char host[72];
	uint64_t unix_us; /* of a change, or UNSET */
	uint64_t packets; /* that it accounts for, or UNSET */
	char found[200]; /* follows "The client HOST found" */
	char fix[320]; /* may be empty */
};

struct observations {
	struct observation list[8];
	size_t count;
};

enum next_hop_state { NEXT_HOP_RESOLVED, NEXT_HOP_STATIC, NEXT_HOP_SILENT, NEXT_HOP_NOT_LISTED };

/* The first hop of the path, as one end has it. All of it is empty on a path by GID. */
struct first_hop {
	char interface[16], mac[24];
	uint64_t vlan, mtu; /* or UNSET */
	char peer[48];
	char next_hop[48]; /* a router, or else the peer */
	char next_hop_mac[24];
	enum next_hop_state next_hop_state;
	/* RoCE v2 packets from the peer and to it, or UNSET if nothing counted them. */
	uint64_t arrived, left;
};

extern const char *const observation_kind_names[], *const next_hop_state_names[];

/* Adds a copy of @observation, unless the list is full or says the same already. */
void observations_add(struct observations *observations, const struct observation *observation);
/* Returns the first of that kind, or NULL. */
const struct observation *observations_find(const struct observations *observations,
					    enum observation_kind kind);

#endif
