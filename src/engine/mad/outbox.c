// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Gathers the packets that the userspace CM sends, so that one system call carries many. */
#include <string.h>

#include "cm/timers.h"
#include "engine/mad/parts.h"

/* A full batch is sent before @mad is added, so that a request never leaves during its own call. */
void outbox_add(struct mad_engine *engine, const struct link_peer *to, const struct cm_mad *mad,
		struct packet_origin origin)
{
	struct outbox *outbox = &engine->outbox;

	if (outbox->count == engine->link.batch)
		outbox_flush(engine);
	if (!outbox->count)
		outbox->since_ns = engine_now(engine);
	outbox->packets[outbox->count].to = *to;
	outbox->packets[outbox->count].mad = *mad;
	outbox->origins[outbox->count++] = origin;
	if (engine->link.batch == 1)
		outbox_flush(engine);
}

static void send_all(struct mad_engine *engine)
{
	const struct outbox *outbox = &engine->outbox;

	for (size_t done = 0; done < outbox->count;) {
		const int sent = link_send_batch(&engine->link, outbox->packets + done,
						 outbox->count - done);

		if (sent < 0)
			named_counts_add(&engine->setup.facts->unsent, strerror(-sent), 1);
		done += sent < 0 ? 1 : (size_t)sent;
	}
}

/*
 * A timer that ran from the call would let a pause of this process cause a resend, which the report
 * would blame on the path. A resend's timer always restarts, since it was set from an earlier time
 * still.
 */
static void note_departure(struct mad_engine *engine, struct packet_origin origin,
			   struct conn_departure departure)
{
	struct outbox *outbox = &engine->outbox;
	const bool is_timed = cm_timer_that_resends(departure.message) != CM_TIMER_NONE;

	if (origin.slot == CM_NO_SLOT || origin.why == CM_SENT_FOR_REPEAT)
		return;
	if (is_timed && (origin.why == CM_SENT_BY_TIMER ||
			 departure.after_ns - outbox->since_ns > CM_PROMPT_SEND))
		cm_restart_resend_timer(&engine->machine, origin.slot, departure.after_ns);
	if (origin.why == CM_SENT_FIRST && (is_timed || departure.message == CM_RTU) &&
	    engine->link.batch > 1 && outbox->departure_count < MOST_DEPARTURES)
		outbox->departures[outbox->departure_count++] =
			(struct engine_departure){ origin.slot, departure };
}

void outbox_flush(struct mad_engine *engine)
{
	struct outbox *outbox = &engine->outbox;
	struct conn_departure departure;

	if (!outbox->count)
		return;
	engine_expire_clock(engine);
	departure.before_ns = engine_now(engine);
	send_all(engine);
	engine_expire_clock(engine);
	departure.after_ns = engine_now(engine);
	for (size_t i = 0; i < outbox->count; i++) {
		departure.message = outbox->packets[i].mad.message;
		note_departure(engine, outbox->origins[i], departure);
	}
	outbox->count = 0;
}
