/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * Works out which connection each of the kernel's trace events belongs to, and hands that
 * connection's MADs to an observer. That gives the exact transmissions of one role's connections.
 */
#ifndef CMSTRESS_OBSERVE_TRACE_MATCHER_H
#define CMSTRESS_OBSERVE_TRACE_MATCHER_H

#include "conn/record.h"
#include "observe/trace_event.h"

struct trace_matcher {
	enum role role;
	uint8_t watched[(UINT16_MAX + 1) / 8];
	/* tsearch(3) trees. */
	void *by_local, *by_remote, *by_qpn, *by_thread;
	uint64_t lost; /* events that went missing, here or in the kernel */
};

/* Only connections to a watched listener's port are followed. */
void trace_matcher_watch(struct trace_matcher *matcher, uint16_t port);
/* Events must come in order of time. */
void trace_matcher_add(struct trace_matcher *matcher, const struct trace_event *event);
/*
 * Moves what is known of the record's connection into the record, and sets RECORD_TRACED unless
 * events were lost. The record's times must be on the events' clock.
 */
void trace_matcher_take(struct trace_matcher *matcher, struct end_record *end_record);
void trace_matcher_free(struct trace_matcher *matcher);

#endif
