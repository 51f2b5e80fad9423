/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* libnftables, which is optional. */
#ifndef CMSTRESS_OBSERVE_NETFILTER_H
#define CMSTRESS_OBSERVE_NETFILTER_H

#include "base/base.h"

/* Tables made with "flags owner" last as long as this does. */
struct netfilter;

struct netfilter *netfilter_open(struct error *err);
void netfilter_close(struct netfilter *netfilter);
/* Returns what the commands printed, valid until the next call, or NULL. */
const char *netfilter_run(struct netfilter *netfilter, const char *commands, struct error *err);

#endif
