/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Whether the kernel's memory keeps growing with the ids that an end has used. No I/O. */
#ifndef CMSTRESS_OBSERVE_KERNEL_MEMORY_H
#define CMSTRESS_OBSERVE_KERNEL_MEMORY_H

#include "facts/facts.h"

#define KERNEL_MEMORY_READINGS 128

struct memory_reading {
	uint64_t at_ns, ids, bytes;
};

/* Starts zeroed. Its size is fixed: in a long run, one reading is the lowest of several. */
struct kernel_memory {
	uint64_t ids, longest_timewait_ns;
	uint64_t first_read_ns, ids_when_read;
	struct memory_reading readings[KERNEL_MEMORY_READINGS];
	size_t count;
	unsigned int halvings; /* each reading stands for 2^halvings */
	uint64_t in_last; /* how many the last one stands for so far */
};

/* An id has been destroyed. The kernel may keep a record of it for @timewait_ns more. */
void kernel_memory_count_id(struct kernel_memory *memory, uint64_t timewait_ns);
bool kernel_memory_is_due(const struct kernel_memory *memory);
/* What the kernel holds at a moment when this end has no connection. UNSET is ignored. */
void kernel_memory_add(struct kernel_memory *memory, uint64_t now_ns, uint64_t bytes);
/* Both figures are UNSET if the readings are too few, too close together or too noisy to tell. */
struct memory_growth kernel_memory_judge(const struct kernel_memory *memory);

#endif
