// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * A cache grows and then stops, and memory that is freed late rises and falls. Only a leak keeps
 * raising the minimum. So we split the readings into parts, compare each part's minimum with that
 * of the part before, and take the smallest rise as the growth.
 */
#include "observe/kernel_memory.h"

#include "cm/timers.h"

#define PARTS 4
/* With two readings in a part, about one run in 2000 of pure noise would look like a leak. */
#define LEAST_READINGS_IN_PART 3
#define LEAST_IDS_IN_PART 1000
/* kfree_rcu() gathers objects for up to 5 s before it starts to free them. */
#define LATE_FREE_NS (5 * SECOND)
/* The kernel allocates whole slabs, so a small healthy host varies by nearly this much. */
#define NOISE_BYTES (256 * UINT64_C(1024))
#define LEAST_BYTES_PER_ID 32
/* This keeps a run of tiny rounds from spending its time on readings. */
#define IDS_BETWEEN_READINGS 50

void kernel_memory_count_id(struct kernel_memory *memory, uint64_t timewait_ns)
{
	memory->ids++;
	memory->longest_timewait_ns = max_u64(memory->longest_timewait_ns, timewait_ns);
}

bool kernel_memory_is_due(const struct kernel_memory *memory)
{
	return memory->ids - memory->ids_when_read >= IDS_BETWEEN_READINGS;
}

static struct memory_reading lowest(const struct memory_reading *readings, size_t count)
{
	struct memory_reading found = readings[0];

	for (size_t i = 1; i < count; i++)
		if (readings[i].bytes < found.bytes)
			found = readings[i];
	return found;
}

static void halve(struct kernel_memory *memory)
{
	memory->count /= 2;
	memory->halvings++;
	for (size_t i = 0; i < memory->count; i++)
		memory->readings[i] = lowest(&memory->readings[2 * i], 2);
}

void kernel_memory_add(struct kernel_memory *memory, uint64_t now_ns, uint64_t bytes)
{
	const struct memory_reading reading = { now_ns, memory->ids, bytes };

	memory->ids_when_read = memory->ids;
	if (bytes == UNSET)
		return;
	if (!memory->count)
		memory->first_read_ns = now_ns;
	if (memory->count && memory->in_last < UINT64_C(1) << memory->halvings) {
		memory->in_last++;
		if (bytes < memory->readings[memory->count - 1].bytes)
			memory->readings[memory->count - 1] = reading;
		return;
	}
	if (memory->count == KERNEL_MEMORY_READINGS)
		halve(memory);
	memory->readings[memory->count++] = reading;
	memory->in_last = 1;
}

/* Until the first ids' timewait is over and their memory is freed, a healthy kernel grows too. */
static size_t first_settled(const struct kernel_memory *memory)
{
	const uint64_t settled_ns = memory->first_read_ns +
				    cm_late_after_ns(memory->longest_timewait_ns) + LATE_FREE_NS;
	size_t first = 0;

	while (first < memory->count && memory->readings[first].at_ns < settled_ns)
		first++;
	return first;
}

/* A leak never gives memory back, so the largest fall measures the host's own noise. */
static uint64_t largest_fall(const struct memory_reading *readings, size_t count)
{
	uint64_t fall = 0;

	for (size_t i = 1; i < count; i++)
		if (readings[i].bytes < readings[i - 1].bytes)
			fall = max_u64(fall, readings[i - 1].bytes - readings[i].bytes);
	return fall;
}

struct memory_growth kernel_memory_judge(const struct kernel_memory *memory)
{
	const struct memory_growth unknown = { UNSET, UNSET };
	const size_t in_part = (memory->count - first_settled(memory)) / PARTS;
	const size_t count = PARTS * in_part;
	const struct memory_reading *judged = &memory->readings[memory->count - count];
	struct memory_growth growth = { .bytes_per_id = UINT64_MAX };
	uint64_t least_rise = UINT64_MAX;

	if (in_part < LEAST_READINGS_IN_PART)
		return unknown;
	for (size_t part = 1; part < PARTS; part++) {
		const struct memory_reading *earlier = &judged[(part - 1) * in_part];
		const struct memory_reading *later = &judged[part * in_part];
		const uint64_t ids = later->ids - earlier->ids;
		const uint64_t before = lowest(earlier, in_part).bytes;
		const uint64_t after = lowest(later, in_part).bytes;
		const uint64_t rise = after > before ? after - before : 0;

		if (ids < LEAST_IDS_IN_PART || later->at_ns - earlier->at_ns < LATE_FREE_NS)
			return unknown;
		least_rise = min_u64(least_rise, rise);
		growth.bytes_per_id = min_u64(growth.bytes_per_id, rise / ids);
	}
	growth.ids = judged[count - 1].ids - judged[0].ids;
	if (least_rise < NOISE_BYTES || growth.bytes_per_id < LEAST_BYTES_PER_ID)
		growth.bytes_per_id = 0;
	else if (least_rise <= largest_fall(judged, count))
		return unknown;
	return growth;
}
