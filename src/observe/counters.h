/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Reads ib_cm's message counters for one port from sysfs. */
#ifndef CMSTRESS_OBSERVE_COUNTERS_H
#define CMSTRESS_OBSERVE_COUNTERS_H

#include "facts/facts.h"

#define COUNTER_SIDR_REQ 7
#define COUNTER_SIDR_REP 8

/* @message is an index into cm_message_names. Returns UNSET if the port has no such counter. */
uint64_t counters_read(const struct device_facts *device, enum counter_group group, int message);
/* Returns false if the port has none. */
bool counters_read_all(const struct device_facts *device, struct counters *counters);
/* Read all counters before and after a run. The counters stay unknown on iWARP, which has none. */
void counters_begin(struct end_facts *facts);
void counters_end(struct end_facts *facts);
/*
 * Returns a counter's increase since counters_begin(), or UNSET. The kernel has counted all the
 * sends of a message by the time that its cm_id is destroyed.
 */
uint64_t counters_growth(const struct end_facts *facts, enum counter_group group,
			 enum cm_message message);
/* Returns the size of QP1's receive queue, which is the same for every port, or UNSET. */
uint64_t counters_mad_queue_size(void);

#endif
