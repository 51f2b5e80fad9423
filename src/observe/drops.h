/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* --drop between two kernels: nftables rules that drop and count incoming CM messages. */
#ifndef CMSTRESS_OBSERVE_DROPS_H
#define CMSTRESS_OBSERVE_DROPS_H

#include "observe/netfilter.h"
#include "os/address.h"
#include "plan/plan.h"

/* Packets come from @peer to @local. On the lab's InfiniBand they arrive on interface @cable. */
struct drop_path {
	const union address *local, *peer;
	const char *cable; /* an interface, or "" */
};

struct drops {
	struct netfilter *netfilter;
	struct words table;
	struct drop rules[FAULT_MESSAGE_COUNT]; /* the rules that are in force */
	uint64_t dropped[FAULT_MESSAGE_COUNT]; /* UNSET where there never was a rule */
	int locks[2];
	size_t lock_count;
};

/* Whether this process could add a rule. */
int drops_check_available(struct error *err);
/*
 * Locks the pair of addresses against other runs, and adds rules for the messages that @role
 * receives. Runs of the same @job may share a pair. Call drops_close() even on failure.
 */
int drops_open(struct drops *drops, const struct plan *plan, enum role role, uint64_t job,
	       const struct drop_path *path, struct error *err);
/* Whether a rule that drops the first N messages is still in force. */
bool drops_pending(const struct drops *drops);
/* Reads the rules' counters, and removes each first-N rule that has dropped its N. */
void drops_update(struct drops *drops);
void drops_close(struct drops *drops);

#endif
