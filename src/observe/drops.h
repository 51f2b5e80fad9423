/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Drops CM messages that come from one address to another, and counts them. */
#ifndef CMSTRESS_OBSERVE_DROPS_H
#define CMSTRESS_OBSERVE_DROPS_H

#include "observe/netfilter.h"
#include "os/address.h"
#include "plan/plan.h"

/* Packets come from @peer to @local. To the lab's InfiniBand port they come over its @cable. */
struct drop_path {
	const union address *local, *peer;
	const char *cable; /* an interface, or "" */
};

struct drops {
	struct netfilter *netfilter;
	struct words table;
	struct drop rules[FAULT_MESSAGE_COUNT]; /* those in force */
	uint64_t dropped[FAULT_MESSAGE_COUNT]; /* UNSET where there never was a rule */
	int locks[2];
	size_t lock_count;
};

/* Whether this process could add a rule. */
int drops_check_available(struct error *err);
/*
 * Claims the pair of addresses, and adds the rules for what @role receives.
 * The runs of one @job may share a pair. Call drops_close() even on failure.
 */
int drops_open(struct drops *drops, const struct plan *plan, enum role role, uint64_t job,
	       const struct drop_path *path, struct error *err);
/* Whether a first-N rule is still in force. */
bool drops_pending(const struct drops *drops);
/* Updates the counts, and removes each first-N rule that is spent. */
void drops_update(struct drops *drops);
void drops_close(struct drops *drops);

#endif
