/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* One alarm for each of a fixed number of items, in a binary heap. */
#ifndef CMSTRESS_BASE_ALARMS_H
#define CMSTRESS_BASE_ALARMS_H

#include "base/base.h"

struct alarm {
	uint64_t at_ns;
	uint32_t item;
};

struct alarms {
	struct alarm *heap; /* the root is at index 1 */
	uint32_t *position; /* each item's index in the heap, or 0 if it has no alarm */
	uint32_t count;
};

void alarms_init(struct alarms *alarms, uint32_t items);
void alarms_free(struct alarms *alarms);
/* Sets or moves the item's alarm; NEVER clears it. */
void alarms_set(struct alarms *alarms, uint32_t item, uint64_t at_ns);
/* Returns the time of the item's alarm, or NEVER. */
uint64_t alarms_of(const struct alarms *alarms, uint32_t item);
/* Returns the earliest alarm. Its time is NEVER if none is set. */
struct alarm alarms_next(const struct alarms *alarms);

#endif
