// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * Works out how long an end with a bare peer must keep running after its last connection. Nothing
 * acknowledges a DREP or a REJ. If one is lost the peer asks again, and a kernel would still be
 * there to answer.
 */
#include "cm/timers.h"
#include "engine/mad/parts.h"

/* Long enough for a response timeout of 22. A REQ can announce hours, which is too long to wait. */
#define LONGEST_AWAITED_INTERVAL (20 * SECOND)

void stay_learn_timers(struct mad_engine *engine, const struct cm_mad *req)
{
	const enum role peer = engine->setup.role == ROLE_CLIENT ? ROLE_SERVER : ROLE_CLIENT;
	const uint64_t interval_ns = cm_resend_interval_ns(
		peer, cm_lifetime_of_ack(cm_get(req, CM_ACK_TIMEOUT)),
		cm_get(req, peer == ROLE_CLIENT ? CM_REMOTE_TIMEOUT : CM_TIMEOUT));
	struct stay *stay = &engine->stay;

	if (!engine->plan->bare || interval_ns > LONGEST_AWAITED_INTERVAL)
		return;
	stay->interval_ns = max_u64(stay->interval_ns, interval_ns);
	stay->resends = max_u64(stay->resends, cm_get(req, CM_RETRIES));
}

void stay_extend(struct mad_engine *engine, bool repeated)
{
	struct stay *stay = &engine->stay;
	uint64_t now_ns;

	if (!stay->resends)
		return;
	/* The peer's wait starts only when the answer has left. */
	outbox_flush(engine);
	now_ns = engine_now(engine);
	/* Only our own connections move this limit, so stray packets cannot keep us running. */
	if (!repeated)
		stay->give_up_ns = now_ns + cm_late_after_ns(stay->resends * stay->interval_ns);
	/* On a path that has lost one packet, the next resend may be lost too. */
	stay->lossy |= repeated && now_ns < stay->give_up_ns;
	mad_counts_expect_repeats(
		engine->setup.counts,
		min_u64(stay->give_up_ns,
			now_ns + cm_late_after_ns((stay->lossy ? 2 : 1) * stay->interval_ns)));
}
