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
	struct alarm *heap; /* from index 1 */
	uint32_t *position; /* of each item in the heap, or 0 */
	uint32_t count;
};

void alarms_init(struct alarms *alarms, uint32_t items);
void alarms_free(struct alarms *alarms);
/* Sets or moves the item's alarm; NEVER clears it. */
void alarms_set(struct alarms *alarms, uint32_t item, uint64_t at_ns);
/* When the item's alarm is set for, or NEVER. */
uint64_t alarms_of(const struct alarms *alarms, uint32_t item);
/* The earliest. Its time is NEVER if there is none. */
struct alarm alarms_next(const struct alarms *alarms);

#endif
