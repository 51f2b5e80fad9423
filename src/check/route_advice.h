/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Words for a peer that no route reaches through an RDMA port's interface. */
#ifndef CMSTRESS_CHECK_ROUTE_ADVICE_H
#define CMSTRESS_CHECK_ROUTE_ADVICE_H

#include "check/host_check.h"

/* False if the peer is on this host or has a link-local address, so that no route matters. */
bool check_peer_is_routed(const struct check_context *check);
/* Fails @check, saying where packets to its peer go instead, and which route to add. */
void check_fail_route(struct check_context *check, const union address *local);

#endif
