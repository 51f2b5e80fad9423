/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Opens the TCP connection to a server, trying each of its addresses in turn. */
#ifndef CMSTRESS_CLIENT_DIAL_H
#define CMSTRESS_CLIENT_DIAL_H

#include <ev.h>

#include "os/address.h"

#define MOST_ADDRESSES 4

struct dial {
	struct ev_loop *loop;
	union address addresses[MOST_ADDRESSES];
	int count, tried;
	uint64_t patience_ns;
	/* Called with the connected socket, which it takes over, or with -1 and an error. */
	void (*done)(void *owner, int fd, const struct error *err);
	void *owner;
	ev_io writable;
	ev_timer deadline;
};

void dial_start(struct dial *dial);
void dial_cancel(struct dial *dial);

#endif
