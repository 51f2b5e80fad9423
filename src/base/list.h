/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Arrays that grow. A list starts as all zeros, and its owner frees the items. */
#ifndef CMSTRESS_BASE_LIST_H
#define CMSTRESS_BASE_LIST_H

#include "base/memory.h"

struct list {
	void *items;
	size_t count, room;
};

#define LIST_OF(type)                 \
	union {                       \
		struct list list;     \
		struct {              \
			type *items;  \
			size_t count; \
		};                    \
	}

#define EACH(item, of)                                                                           \
	for (__typeof__(*(of).items) *item = (of).items; item && item < (of).items + (of).count; \
	     item++)
#define LIST_ADD(of) ((__typeof__((of).items))list_add(&(of).list, sizeof(*(of).items)))
#define LIST_SORT(of, compare) list_sort(&(of).list, sizeof(*(of).items), compare)

/* Returns a new last item, all zeros. The other items may move. */
void *list_add(struct list *list, size_t size);
void list_sort(struct list *list, size_t size, int (*compare)(const void *, const void *));

#endif
