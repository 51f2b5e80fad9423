/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Runs nft commands through libnftables. In a build without it, netfilter_open() fails. */
#ifndef CMSTRESS_OBSERVE_NETFILTER_H
#define CMSTRESS_OBSERVE_NETFILTER_H

#include "base/base.h"

/* A netlink session. The kernel deletes its tables with "flags owner" when it is closed. */
struct netfilter;

struct netfilter *netfilter_open(struct error *err);
void netfilter_close(struct netfilter *netfilter);
/* Returns what the commands printed, valid until the next call, or NULL. */
const char *netfilter_run(struct netfilter *netfilter, const char *commands, struct error *err);

#endif
