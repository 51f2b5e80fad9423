// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "end/growth.h"

#include "cm/timers.h"
#include "os/system.h"

#define TCP_TIMEWAIT_NS (60 * SECOND)
/* The ACK delay of the slowest device that we allow for. */
#define SLOW_ACK_DELAY 21

/* How long a healthy kernel may keep a record of that connection after its id is gone. */
static uint64_t remembered_for_ns(const struct end *end, const struct conn *conn)
{
	if (end->setup.device.transport == TRANSPORT_IWARP)
		return TCP_TIMEWAIT_NS;
	if (conn->record.timewait_ms)
		return conn->record.timewait_ms * MS;
	return cm_kernel_ns(cm_ack_exponent(SLOW_ACK_DELAY, conn->timers.packet_lifetime));
}

void growth_watch(struct end *end)
{
	struct kernel_memory *memory = &end->kernel_memory;

	/* The userspace CM makes no ids in the kernel. */
	if (plan_has_userspace_cm(end->setup.plan))
		return;
	for (size_t i = 0; i < end->worker_count; i++) {
		const struct worker *worker = &end->workers[i];

		for (size_t j = 0; j < worker->collected.count; j++) {
			const struct conn *conn = &worker->pool.conns[worker->collected.indexes[j]];

			kernel_memory_count_id(memory, remembered_for_ns(end, conn));
		}
	}
	if (!census_count(&end->status.census, CONNS_LIVE) && kernel_memory_is_due(memory))
		kernel_memory_add(memory, system_now_ns(), system_unreclaimable_bytes());
}
