// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "base/alarms.h"

#include <stdlib.h>

#include "base/memory.h"

void alarms_init(struct alarms *alarms, uint32_t items)
{
	alarms->heap = memory_new((size_t)items + 1, sizeof(*alarms->heap));
	alarms->place = memory_new(items, sizeof(*alarms->place));
	alarms->count = 0;
}

void alarms_free(struct alarms *alarms)
{
	free(alarms->heap);
	free(alarms->place);
}

static void put(struct alarms *alarms, uint32_t place, struct alarm alarm)
{
	alarms->heap[place] = alarm;
	alarms->place[alarm.item] = place;
}

static void settle(struct alarms *alarms, uint32_t place, struct alarm alarm)
{
	const struct alarm *heap = alarms->heap;

	for (; place > 1 && alarm.at_ns < heap[place / 2].at_ns; place /= 2)
		put(alarms, place, heap[place / 2]);
	for (uint32_t child = 2 * place; child <= alarms->count; child = 2 * place) {
		if (child < alarms->count && heap[child + 1].at_ns < heap[child].at_ns)
			child++;
		if (alarm.at_ns <= heap[child].at_ns)
			break;
		put(alarms, place, heap[child]);
		place = child;
	}
	put(alarms, place, alarm);
}

void alarms_set(struct alarms *alarms, uint32_t item, uint64_t at_ns)
{
	const uint32_t place = alarms->place[item];

	if (at_ns != NEVER) {
		settle(alarms, place ? place : ++alarms->count, (struct alarm){ at_ns, item });
	} else if (place) {
		const struct alarm last = alarms->heap[alarms->count--];

		alarms->place[item] = 0;
		if (last.item != item)
			settle(alarms, place, last);
	}
}

uint64_t alarms_of(const struct alarms *alarms, uint32_t item)
{
	return alarms->place[item] ? alarms->heap[alarms->place[item]].at_ns : NEVER;
}

struct alarm alarms_next(const struct alarms *alarms)
{
	return alarms->count ? alarms->heap[1] : (struct alarm){ NEVER, 0 };
}
