/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * cm_find_remote_id() reads the root of the kernel's tree of remote ids before it takes the lock, so
 * a REJ that races with the end of that id reads freed memory. Random calls are full of both. With
 * enough standing connections in the tree, its root is hardly ever one of a round's ids.
 */
#ifndef CMSTRESS_CALLER_STANDING_H
#define CMSTRESS_CALLER_STANDING_H

#include <sys/types.h>

#include "os/address.h"

struct standing_place {
	union address address;
	uint16_t first_port, last_port; /* the run's own, which are left alone */
};

/*
 * Starts a process that connects the address to itself many times, gives it a moment to do so, and
 * returns its id or -1. It ends with its parent, or as soon as anything fails, since the calls can
 * be made without it.
 */
pid_t standing_start(const struct standing_place *place);

#endif
