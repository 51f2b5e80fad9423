/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Expands a list such as "a,root@b:7000,[::1]:7000,node[01-04,07]" into its entries. */
#ifndef CMSTRESS_PLAN_HOSTS_RANGE_H
#define CMSTRESS_PLAN_HOSTS_RANGE_H

#include "base/base.h"

struct entry_sink {
	/* take() may overwrite @entry, which lasts only for the call. */
	int (*take)(void *context, char *entry, struct error *err);
	void *context;
	uint64_t *entries; /* a count over many lists, which has a limit */
};

/* Gives each entry to @sink, with its port but without its user. */
int hosts_expand(const char *list, const struct entry_sink *sink, struct error *err);

#endif
