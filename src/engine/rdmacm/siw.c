// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Workarounds for two bugs in Soft-iWARP (siw), which Linux 7.3 still has. */
#include <stdatomic.h>

#include "engine/rdmacm/parts.h"
#include "os/system.h"

#define PADDING_ENTRIES 32768
#define NUDGE_INTERVAL (250 * MS)

/*
 * The provider treats an mmap offset of 0x90000 (SIW_INVAL_UOBJ_KEY) as a failure, though the
 * kernel hands that offset out like any other. So create a CQ large enough to cover it, and never
 * destroy that CQ.
 */
void siw_pad_offsets(struct ibv_context *verbs)
{
	static atomic_bool padded[1024];
	const size_t index = (size_t)ibv_get_device_index(verbs->device) % COUNT_OF(padded);

	if (!atomic_exchange(&padded[index], true))
		padded[index] = ibv_create_cq(verbs, PADDING_ENTRIES, NULL, NULL, 0) != NULL;
}

/*
 * siw_accept() sends its MPA reply before it starts to read the socket. Data that arrives in
 * between stays unread until more comes. So if a client's first message gets no answer, the client
 * sends empty writes after it.
 */
void siw_await_answer(struct rdmacm_engine *engine, struct cm_conn *conn)
{
	conn->nudges_left = engine->nudges & MOST_NUDGES;
	if (engine->nudges && engine->nudge_due_ns == NEVER)
		engine->nudge_due_ns = system_now_ns() + NUDGE_INTERVAL;
}

void siw_nudge(struct rdmacm_engine *engine)
{
	if (engine->nudge_due_ns == NEVER || system_now_ns() < engine->nudge_due_ns)
		return;
	engine->nudge_due_ns = NEVER;
	for (struct cm_conn *conn = engine->conns; conn < engine->conns + engine->setup.slots;
	     conn++) {
		if (!conn->nudges_left || conn->received || conn->closed)
			continue;
		/* The first time round, its message may have only just left. */
		if (conn->nudges_left-- < MOST_NUDGES)
			messages_post_empty_write(conn);
		engine->nudge_due_ns = system_now_ns() + NUDGE_INTERVAL;
	}
}
