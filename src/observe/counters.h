/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* The CM's message counters for one port. */
#ifndef CMSTRESS_OBSERVE_COUNTERS_H
#define CMSTRESS_OBSERVE_COUNTERS_H

#include "facts/facts.h"

#define COUNTER_SIDR_REQ 7
#define COUNTER_SIDR_REP 8

/* Of a message in cm_message_names. UNSET if the port has no such counter. */
uint64_t counters_read(const struct device_facts *device, enum counter_group group, int message);
/* Reads them before a run. A port without them, as on iWARP, leaves them unknown. */
void counters_begin(struct end_facts *facts);
void counters_end(struct end_facts *facts);
/* Since counters_begin(), or UNSET. A message's sends are counted by the time that its id is gone. */
uint64_t counters_growth(const struct end_facts *facts, enum counter_group group,
			 enum cm_message message);
/* Of each port's QP1, or UNSET. */
uint64_t counters_mad_queue_size(void);

#endif
