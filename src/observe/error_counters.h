/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* The drop and error counters of an RDMA port, its interface and the IP stack. */
#ifndef CMSTRESS_OBSERVE_ERROR_COUNTERS_H
#define CMSTRESS_OBSERVE_ERROR_COUNTERS_H

#include "base/list.h"
#include "facts/facts.h"

struct counter_reading {
	struct words name; /* such as "rxe0 rcvd_seq_err", "eth0 rx_dropped" or "IpInHdrErrors" */
	uint64_t value;
};

typedef LIST_OF(struct counter_reading) counter_readings;

/* Each adds what it can read to @readings. The caller frees the list's items. */
void error_counters_read_port(counter_readings *readings, const struct device_facts *device);
void error_counters_read_interface(counter_readings *readings, const char *interface);
void error_counters_read_host(counter_readings *readings);
/* Adds to @growth each counter that is higher in @after. */
void error_counters_compare(const counter_readings *before, const counter_readings *after,
			    struct named_counts *growth);
/* Returns one of a port's hw_counters, or UNSET. */
uint64_t error_counters_read_one(const struct device_facts *device, const char *name);

#endif
