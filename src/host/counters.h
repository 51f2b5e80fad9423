/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* The CM's message counters for one port. */
#ifndef CMSTRESS_HOST_COUNTERS_H
#define CMSTRESS_HOST_COUNTERS_H

#include "host/facts.h"

/* Reads them before a run. A port without them, as on iWARP, leaves them unknown. */
void counters_begin(struct end_facts *facts);
void counters_end(struct end_facts *facts);

#endif
