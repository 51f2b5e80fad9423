// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "base/list.h"

#include <stdlib.h>
#include <string.h>

void *list_add(struct list *list, size_t size)
{
	if (list->count == list->room) {
		list->room = 2 * list->room + 4;
		list->items = memory_resize(list->items, list->room, size);
	}
	return memset((char *)list->items + size * list->count++, 0, size);
}

void list_sort(struct list *list, size_t size, int (*compare)(const void *, const void *))
{
	if (list->count)
		qsort(list->items, list->count, size, compare);
}
