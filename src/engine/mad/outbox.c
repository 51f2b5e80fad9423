// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Gathers the packets that the userspace CM sends, so that one system call carries many. */
#include <string.h>

#include "engine/mad/parts.h"

void outbox_add(struct mad_engine *engine, const struct link_peer *to, const struct cm_mad *mad,
		uint32_t timed_slot)
{
	struct outbox *outbox = &engine->outbox;

	if (!outbox->count)
		outbox->since_ns = engine_now(engine);
	outbox->packets[outbox->count].to = *to;
	outbox->packets[outbox->count].mad = *mad;
	outbox->timed_slots[outbox->count] = timed_slot;
	if (++outbox->count == engine->link.batch)
		outbox_flush(engine);
}

/* Otherwise a pause of ours would cause a resend, which the report would blame on the path. */
static void restart_timers(struct mad_engine *engine)
{
	const struct outbox *outbox = &engine->outbox;

	for (size_t i = 0; i < outbox->count; i++)
		if (outbox->timed_slots[i] != CM_NO_SLOT)
			cm_restart_resend_timer(&engine->machine, outbox->timed_slots[i],
						engine_now(engine));
}

void outbox_flush(struct mad_engine *engine)
{
	struct outbox *outbox = &engine->outbox;

	if (!outbox->count)
		return;
	for (size_t done = 0; done < outbox->count;) {
		const int sent = link_send_batch(&engine->link, outbox->packets + done,
						 outbox->count - done);

		if (sent < 0)
			named_counts_add(&engine->setup.facts->unsent, strerror(-sent), 1);
		done += sent < 0 ? 1 : (size_t)sent;
	}
	engine_expire_clock(engine);
	if (engine_now(engine) - outbox->since_ns > ENGINE_PROMPT_FLUSH)
		restart_timers(engine);
	outbox->count = 0;
}
