// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "base/list.h"

#include <assert.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

static atomic_bool ran_out;

void *list_add(struct list *list, size_t size)
{
	static _Alignas(max_align_t) char unkept[LIST_LARGEST_ITEM];

	assert(size <= sizeof(unkept));
	if (list->count == list->room) {
		void *items = memory_watch(reallocarray(list->items, 2 * list->room + 4, size));

		if (!items)
			return memset(unkept, 0, size);
		list->items = items;
		list->room = 2 * list->room + 4;
	}
	return memset((char *)list->items + size * list->count++, 0, size);
}

void list_sort(struct list *list, size_t size, int (*compare)(const void *, const void *))
{
	if (list->count)
		qsort(list->items, list->count, size, compare);
}

void *memory_watch(void *memory)
{
	if (!memory)
		ran_out = true;
	return memory;
}

bool memory_ran_out(void)
{
	return ran_out;
}

int memory_require(struct error *err)
{
	if (!ran_out)
		return 0;
	return error_set(err, STATUS_CANNOT_RUN,
			 "out of memory: the result could not be put together");
}
