/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Follows trace events, to give each connection of one role its exact transmissions. */
#ifndef CMSTRESS_OBSERVE_TRACE_MATCHER_H
#define CMSTRESS_OBSERVE_TRACE_MATCHER_H

#include "conn/record.h"
#include "observe/trace_event.h"

struct tracker {
	enum role role;
	uint8_t watched[(UINT16_MAX + 1) / 8];
	/* tsearch(3) trees. */
	void *by_local, *by_remote, *by_qpn, *by_thread;
	uint64_t lost; /* events that went missing, here or in the kernel */
};

/* Only connections to a watched listener's port are followed. */
void tracker_watch(struct tracker *tracker, uint16_t port);
/* Events must come in order of time. */
void tracker_add(struct tracker *tracker, const struct trace_event *event);
/*
 * Moves what is known of the record's connection into it, and sets HALF_TRACED
 * unless events were lost. Its times must be on the events' clock.
 */
void tracker_take(struct tracker *tracker, struct record *record);
void tracker_free(struct tracker *tracker);

#endif
