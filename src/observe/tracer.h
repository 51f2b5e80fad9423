/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Reads the kernel's CM tracepoints in a private instance. libtracefs is optional. */
#ifndef CMSTRESS_OBSERVE_TRACER_H
#define CMSTRESS_OBSERVE_TRACER_H

#include "observe/trace_matcher.h"

struct tracer;

/* Whether this process could trace. */
int tracer_check_available(struct error *err);
/* Feeds @matcher, whose role must be set. Events carry CLOCK_MONOTONIC times. */
struct tracer *tracer_open(struct trace_matcher *matcher, struct error *err);
/* Hands over every event that happened before the call. */
void tracer_drain(struct tracer *tracer);
void tracer_close(struct tracer *tracer);
/* Removes the instances of runs that were killed. */
void tracer_remove_stale(void);
/* The kernel memory that one tracer takes on this host. */
uint64_t tracer_buffer_bytes(void);

#endif
