/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Judges whether kernel memory keeps growing with the number of cm_ids used. No I/O. */
#ifndef CMSTRESS_OBSERVE_KERNEL_MEMORY_H
#define CMSTRESS_OBSERVE_KERNEL_MEMORY_H

#include "facts/facts.h"

#define KERNEL_MEMORY_READINGS 128

struct memory_reading {
	uint64_t at_ns, ids, bytes;
};

/* Start from zeros. When the array is full, each pair of readings is replaced by its lower one. */
struct kernel_memory {
	uint64_t ids, longest_timewait_ns;
	uint64_t first_read_ns, ids_when_read;
	struct memory_reading readings[KERNEL_MEMORY_READINGS];
	size_t count;
	unsigned int halvings; /* each entry is the lowest of 2^halvings readings */
	uint64_t in_last; /* how many readings the last entry covers so far */
};

/* Counts a destroyed cm_id. The kernel may keep its timewait entry for @timewait_ns more. */
void kernel_memory_count_id(struct kernel_memory *memory, uint64_t timewait_ns);
bool kernel_memory_is_due(const struct kernel_memory *memory);
/* Adds a reading, which must be taken while this end has no connection. UNSET is ignored. */
void kernel_memory_add(struct kernel_memory *memory, uint64_t now_ns, uint64_t bytes);
/* Both figures are UNSET if the readings are too few, too close together or too noisy to tell. */
struct memory_growth kernel_memory_judge(const struct kernel_memory *memory);

#endif
