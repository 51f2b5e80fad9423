/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Gathers what this host's kernel shows of the network under a run, as evidence for a diagnosis. */
#ifndef CMSTRESS_END_NETWORK_H
#define CMSTRESS_END_NETWORK_H

#include <ev.h>

#include "observe/error_counters.h"
#include "observe/net_changes.h"
#include "observe/qdiscs.h"

/* A local port that a run uses, and how its counters stood at the start. */
struct watched_port {
	struct device_facts device;
	struct interface interface;
	qdisc_list qdiscs;
};

/*
 * One network_watch serves all the ends in a process, since their counters and events are the
 * host's.
 */
struct network_watch {
	struct ev_loop *loop;
	ev_io notified;
	struct net_changes changes;
	LIST_OF(struct watched_port) ports;
	counter_readings before;
};

/* @peer may be all zeros. */
void network_watch_add(struct network_watch *watch, struct ev_loop *loop,
		       const struct device_facts *device, const union address *local,
		       const union address *peer);
/* Adds the changes so far, and the counters that have grown, to @facts. */
void network_watch_report(struct network_watch *watch, struct end_facts *facts);
void network_watch_close(struct network_watch *watch);

/* Asks the kernel how it would send to @peer and receive from it, and adds that to @facts. */
void network_describe_path(const union address *local, const union address *peer,
			   struct end_facts *facts);

#endif
