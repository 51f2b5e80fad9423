// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "base/alarms.h"

#include <stdlib.h>

#include "base/memory.h"

void alarms_init(struct alarms *alarms, uint32_t items)
{
	alarms->heap = memory_new((size_t)items + 1, sizeof(*alarms->heap));
	alarms->position = memory_new(items, sizeof(*alarms->position));
	alarms->count = 0;
}

void alarms_free(struct alarms *alarms)
{
	free(alarms->heap);
	free(alarms->position);
}

static void put(struct alarms *alarms, uint32_t position, struct alarm alarm)
{
	alarms->heap[position] = alarm;
	alarms->position[alarm.item] = position;
}

static void sift(struct alarms *alarms, uint32_t position, struct alarm alarm)
{
	const struct alarm *heap = alarms->heap;

	for (; position > 1 && alarm.at_ns < heap[position / 2].at_ns; position /= 2)
		put(alarms, position, heap[position / 2]);
	for (uint32_t child = 2 * position; child <= alarms->count; child = 2 * position) {
		if (child < alarms->count && heap[child + 1].at_ns < heap[child].at_ns)
			child++;
		if (alarm.at_ns <= heap[child].at_ns)
			break;
		put(alarms, position, heap[child]);
		position = child;
	}
	put(alarms, position, alarm);
}

void alarms_set(struct alarms *alarms, uint32_t item, uint64_t at_ns)
{
	const uint32_t position = alarms->position[item];

	if (at_ns != NEVER) {
		sift(alarms, position ? position : ++alarms->count, (struct alarm){ at_ns, item });
	} else if (position) {
		const struct alarm last = alarms->heap[alarms->count--];

		alarms->position[item] = 0;
		if (last.item != item)
			sift(alarms, position, last);
	}
}

uint64_t alarms_of(const struct alarms *alarms, uint32_t item)
{
	return alarms->position[item] ? alarms->heap[alarms->position[item]].at_ns : NEVER;
}

struct alarm alarms_next(const struct alarms *alarms)
{
	return alarms->count ? alarms->heap[1] : (struct alarm){ NEVER, 0 };
}
