/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * Lists that grow. Running out of memory is remembered for the whole process, so
 * that those who build a result or a message need ask only once, at the end.
 */
#ifndef CMSTRESS_BASE_LIST_H
#define CMSTRESS_BASE_LIST_H

#include "base/base.h"

#define LIST_LARGEST_ITEM 2048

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

/* A new last item, all zeros. With no memory left it is one that nobody keeps. */
void *list_add(struct list *list, size_t size);
void list_sort(struct list *list, size_t size, int (*compare)(const void *, const void *));

/* Returns @memory, and remembers if it is NULL. */
void *memory_watch(void *memory);
bool memory_ran_out(void);
/* Fails if it did: any list or document may then have parts missing. */
int memory_require(struct error *err);

#endif
