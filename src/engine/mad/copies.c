// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* The copies that --repeat sends, at once or from a queue. */
#include <stdlib.h>

#include "base/memory.h"
#include "engine/mad/parts.h"

/*
 * The queue holds one copy for each slot, and this many more. Without a limit, churn or answers to
 * stray packets could fill it for as long as the delay, which may be hours.
 */
#define SPARE_COPIES 65536

struct copy {
	struct copy *next;
	uint64_t due_ns;
	struct cm_mad mad;
	struct link_peer to;
	uint32_t slot;
};

static void send_copy(struct mad_engine *engine, const struct link_peer *to,
		      const struct cm_mad *mad)
{
	engine->setup.facts->repeated[mad->message]++;
	outbox_add(engine, to, mad, (struct packet_origin){ .slot = CM_NO_SLOT });
}

void copies_add(struct mad_engine *engine, const struct link_peer *to,
		const struct cm_outgoing *outgoing)
{
	const uint64_t delay_ns = engine->plan->faults.repeat[outgoing->mad->message].delay_ns;
	struct copies *copies = &engine->copies[outgoing->mad->message];
	struct copy *copy;

	if (!delay_ns) {
		send_copy(engine, to, outgoing->mad);
		return;
	}
	if (copies->count == (size_t)engine->setup.slots + SPARE_COPIES) {
		named_counts_add(&engine->setup.facts->ignored, "copy that found its queue full",
				 1);
		return;
	}
	copy = memory_new(1, sizeof(*copy));
	*copy = (struct copy){ .due_ns = engine_now(engine) + delay_ns,
			       .mad = *outgoing->mad,
			       .to = *to,
			       .slot = outgoing->slot };
	if (copies->first)
		copies->last->next = copy;
	else
		copies->first = copy;
	copies->last = copy;
	copies->count++;
}

/*
 * Whether a later connection has the QP number of this old REQ. The peer would then take that
 * connection for stale. A slot has a new QP number for each attempt, unless --qpn-base fixes it or
 * the numbers have wrapped.
 */
static bool qpn_is_reused(const struct mad_engine *engine, const struct copy *copy)
{
	const struct cm_id *id;

	if (copy->mad.message != CM_REQ)
		return false;
	id = &engine->machine.ids[copy->slot];
	return id->local_id != cm_get(&copy->mad, CM_LOCAL_ID) &&
	       id->qpn == cm_get(&copy->mad, CM_QPN);
}

static void remove_first(struct copies *copies)
{
	struct copy *copy = copies->first;

	copies->first = copy->next;
	copies->count--;
	free(copy);
}

void copies_send_due(struct mad_engine *engine, uint64_t now_ns)
{
	for (enum cm_message message = 0; message < FAULT_MESSAGE_COUNT; message++) {
		struct copies *copies = &engine->copies[message];

		for (; copies->first && copies->first->due_ns <= now_ns; remove_first(copies)) {
			if (qpn_is_reused(engine, copies->first))
				named_counts_add(&engine->setup.facts->ignored,
						 "copy whose QP number was reused", 1);
			else
				send_copy(engine, &copies->first->to, &copies->first->mad);
		}
	}
}

uint64_t copies_next_due_ns(const struct mad_engine *engine)
{
	uint64_t next_ns = NEVER;

	for (enum cm_message message = 0; message < FAULT_MESSAGE_COUNT; message++)
		if (engine->copies[message].first)
			next_ns = min_u64(next_ns, engine->copies[message].first->due_ns);
	return next_ns;
}

void copies_free(struct mad_engine *engine)
{
	for (enum cm_message message = 0; message < FAULT_MESSAGE_COUNT; message++)
		while (engine->copies[message].first)
			remove_first(&engine->copies[message]);
}
