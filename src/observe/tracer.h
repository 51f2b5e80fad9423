/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Reads the kernel's CM tracepoints in a private instance. libtracefs is optional. */
#ifndef CMSTRESS_OBSERVE_TRACER_H
#define CMSTRESS_OBSERVE_TRACER_H

#include "observe/trace_matcher.h"

struct tracer;

/* Returns 0 if this process could trace, or else -1 with the reason in @err. */
int tracer_check_available(struct error *err);
/*
 * Starts tracing for @matcher, whose role must be set. Returns NULL on failure. Events carry
 * CLOCK_MONOTONIC times.
 */
struct tracer *tracer_open(struct trace_matcher *matcher, struct error *err);
/* Gives the matcher every event that happened before this call, in order of time. */
void tracer_drain(struct tracer *tracer);
void tracer_close(struct tracer *tracer);
/* Removes the instances of runs that were killed. */
void tracer_remove_stale(void);
/* Returns how much kernel memory one tracer takes on this host. */
uint64_t tracer_buffer_bytes(void);

#endif
