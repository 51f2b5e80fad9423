// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * Gathers the REQs, REPs and RTUs that become ready while events are waiting, and sends them back
 * to back. Each packet wakes a chain of the kernel's workers, and a burst wakes them only once.
 */
#include "conn/conn_steps.h"

/* An adapter can take this long over one QP, and the other end must not be left idle meanwhile. */
#define LONGEST_GATHERING (2 * MS)

void conn_burst_add(struct conn_pool *pool, struct conn *conn, enum mark began)
{
	struct burst *burst = &pool->burst;

	/* The userspace CM has batches of its own. */
	if (plan_has_userspace_cm(pool->plan)) {
		conn_send_prepared(pool, conn);
		return;
	}
	if (!burst->count)
		burst->due_ns = conn->record.at_ns[began] + LONGEST_GATHERING;
	conn->in_burst = true;
	burst->indexes[burst->count++] = conn_pool_index(pool, conn);
	if (burst->count == COUNT_OF(burst->indexes))
		conn_burst_send(pool);
}

/* A pool that is stopping ends these connections itself. */
void conn_burst_send(struct conn_pool *pool)
{
	struct burst *burst = &pool->burst;

	for (size_t i = 0; i < burst->count && !pool->stopping; i++)
		if (pool->conns[burst->indexes[i]].in_burst)
			conn_send_prepared(pool, &pool->conns[burst->indexes[i]]);
	burst->count = 0;
}

void conn_pool_send_if_due(struct conn_pool *pool)
{
	if (pool->burst.count && conn_pool_now(pool) >= pool->burst.due_ns)
		conn_burst_send(pool);
}
