/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * The monotonic clock, read at most once between two system calls. Whoever makes a call that can
 * take time expires it. It belongs to one thread, and starts as all zeros.
 */
#ifndef CMSTRESS_OS_CACHED_CLOCK_H
#define CMSTRESS_OS_CACHED_CLOCK_H

#include "os/system.h"

struct cached_clock {
	uint64_t now_ns; /* 0 once it has expired */
};

static inline uint64_t cached_clock_now(struct cached_clock *clock)
{
	if (!clock->now_ns)
		clock->now_ns = system_now_ns();
	return clock->now_ns;
}

static inline void cached_clock_expire(struct cached_clock *clock)
{
	clock->now_ns = 0;
}

#endif
