// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Samples the run for the time series and for the progress display. */
#include <inttypes.h>
#include <string.h>

#include "client/session.h"
#include "host/system.h"

#define SILENCE (3 * SECOND)

static uint64_t count(const struct session *session, unsigned int set)
{
	uint64_t sum = 0;

	for (size_t i = 0; i < session->peer_count; i++)
		if (session->peers[i].stage != PEER_DONE)
			sum += end_count(&session->peers[i].end, set);
	return sum;
}

void session_sample(struct session *session)
{
	struct census census;

	for (int state = 0; state < CONN_STATE_COUNT; state++)
		census.in_state[state] = (uint32_t)count(session, CONN_SET(state));
	tally_sample(&session->tally, &census);
}

static void name_wait(const struct session *session, struct progress *progress)
{
	static const struct {
		unsigned int set;
		const char *what;
	} waits[] = {
		{ CONNS_RESOLVING, "an address or route" },
		{ CONN_SET(CONN_REQ_SENT), "a REP" },
		{ CONN_SET(CONN_REP_RCVD) | CONN_SET(CONN_REQ_RCVD), "a planned delay" },
		{ CONN_SET(CONN_REP_SENT), "an RTU" },
		{ CONN_SET(CONN_DATA), "messages" },
		{ CONN_SET(CONN_DREQ_SENT), "a DREP" },
		{ CONN_SET(CONN_DREQ_RCVD), "the end of a planned DREP delay" },
		{ CONN_SET(CONN_TIMEWAIT), "TIMEWAIT_EXIT" },
		{ CONN_SET(CONN_LINGER), "the end of --linger" },
	};
	const uint64_t now = system_now_ns();
	uint64_t until_ns = NEVER;

	for (size_t i = 0; i < COUNT_OF(waits) && !progress->waiting_for.text[0]; i++) {
		const uint64_t waiting = count(session, waits[i].set);

		if (waiting)
			progress->waiting_for = words_format("%s on %" PRIu64 " connection(s)",
							     waits[i].what, waiting);
	}
	for (size_t i = 0; i < session->peer_count; i++)
		if (session->peers[i].stage != PEER_DONE)
			until_ns = min_u64(until_ns,
					   progress->waiting_for.text[0] ?
						   session->peers[i].end.status.next_alarm_ns :
						   peer_gives_up_ns(&session->peers[i]));
	if (!progress->waiting_for.text[0] && session->at_barrier)
		progress->waiting_for = words_format("the other ranks");
	else if (!progress->waiting_for.text[0] && until_ns != NEVER)
		progress->waiting_for = words_format("the server");
	progress->patience_ns = until_ns == NEVER ? UNSET : until_ns - min_u64(now, until_ns);
}

static void measure(const struct session *session, struct progress *progress)
{
	const struct plan *plan = session->plan;
	const uint64_t ended = session->tally.result->attempts - session->attempts_before_round;

	progress->total =
		plan_churns(plan) ? or_default(plan_attempts(plan), 0) : plan->connections;
	if (session->step == SESSION_CONNECT)
		progress->done = ended + count(session, CONNS_LIVE & ~CONNS_CONNECTING);
	else if (session->step == SESSION_DISCONNECT)
		progress->done = progress->total -
				 min_u64(progress->total, count(session, CONNS_UP | CONNS_CLOSING));
	else if (session->step == SESSION_DRAIN)
		progress->done = ended;
	else
		progress->total = 0;

	if (ev_is_active(&session->step_timer))
		progress->left_ns =
			(uint64_t)(fmax(ev_timer_remaining(session->loop,
							   (ev_timer *)&session->step_timer),
					0) *
				   1e9);
	else if (session->step == SESSION_CONNECT && plan_churns(plan) &&
		 plan->duration_ns != UNSET)
		progress->left_ns =
			plan->duration_ns - min_u64(plan->duration_ns, progress->phase_ns);
	else if (progress->done && progress->total > progress->done &&
		 session->step != SESSION_DRAIN)
		progress->left_ns =
			progress->phase_ns / progress->done * (progress->total - progress->done);
}

void session_show_progress(struct session *session)
{
	static const char *const names[] = { "setup",	 "setup", "connect",	"connect",
					     "connect",	 "hold",  "disconnect", "disconnect",
					     "timewait", "serve", "finish",	"finish" };
	const struct run_sinks *sinks = &session->request->sinks;
	const uint64_t now = system_now_ns();
	struct progress progress = {
		.phase = session->stopping ? "stopping" :
			 session->step == SESSION_CONNECT && plan_churns(session->plan) ?
					     "churn" :
					     names[session->step],
		.elapsed_ns = session->tally.began_ns ? now - session->tally.began_ns :
							now - session->step_began_ns,
		.phase_ns = now - session->step_began_ns,
		.round = session->tally.result->rounds,
		.left_ns = UNSET,
	};

	if (!sinks->progress)
		return;
	if (session->tally.series.count)
		memcpy(progress.gauges,
		       session->tally.series.points[session->tally.series.count - 1].gauges,
		       sizeof(progress.gauges));
	measure(session, &progress);
	if (now - max_u64(session->tally.changed_ns, session->step_began_ns) > SILENCE)
		name_wait(session, &progress);
	sinks->progress(sinks->context, &progress);
}
