// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* How far the run has come, for the progress display. */
#include "client/session.h"

struct census session_census(const struct session *session)
{
	struct census sum = { .overdue = 0 };

	EACH_PEER(session) {
		if (peer->state == PEER_DONE)
			continue;
		for (int state = 0; state < CONN_STATE_COUNT; state++)
			sum.in_state[state] += peer->end.status.census.in_state[state];
		sum.overdue += peer->end.status.census.overdue + peer->server_overdue;
	}
	return sum;
}

static void name_wait(const struct session *session, const struct census *census,
		      struct progress *progress)
{
	uint64_t alarm_ns = NEVER, gives_up_ns = NEVER;

	EACH_PEER(session) {
		if (peer->state == PEER_DONE)
			continue;
		alarm_ns = min_u64(alarm_ns, peer->end.status.next_alarm_ns);
		gives_up_ns = min_u64(gives_up_ns, peer_gives_up_ns(peer));
	}
	if (!progress_name_wait(progress, &session->client.tally, census, alarm_ns) ||
	    progress->waiting_for.text[0])
		return;
	if (session->at_barrier)
		progress->waiting_for = words_format("the other ranks");
	else if (gives_up_ns != NEVER)
		progress->waiting_for = words_format("the server");
	else if (session->behind)
		progress->waiting_for = words_format("the program that reads --csv");
	progress_set_patience(progress, gives_up_ns);
}

static void measure(const struct session *session, const struct census *census,
		    struct progress *progress)
{
	const struct plan *plan = session->plan;
	const uint64_t ended = session->result->attempts - session->attempts_before_round;

	progress->total =
		plan_churns(plan) ? or_default(plan_attempts(plan), 0) : plan->connections;
	if (session->step == SESSION_CONNECT)
		progress->done = ended + census_count(census, CONNS_LIVE & ~CONNS_CONNECTING);
	else if (session->step == SESSION_DISCONNECT)
		progress->done =
			progress->total -
			min_u64(progress->total, census_count(census, CONNS_UP | CONNS_CLOSING));
	else if (session->step == SESSION_DRAIN)
		progress->done = ended;
	else
		progress->total = 0;

	if (ev_is_active(&session->step_timer))
		progress->left_ns =
			(uint64_t)(fmax(ev_timer_remaining(session->client.loop,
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

void session_show_progress(const struct session *session)
{
	static const char *const names[] = {
		[SESSION_SETUP] = "setup",	    [SESSION_START_BARRIER] = "setup",
		[SESSION_CONNECT] = "connect",	    [SESSION_SETTLE] = "connect",
		[SESSION_HOLD_BARRIER] = "connect", [SESSION_HOLD] = "hold",
		[SESSION_EXPECT] = "disconnect",    [SESSION_DISCONNECT] = "disconnect",
		[SESSION_DRAIN] = "timewait",	    [SESSION_STAY] = "finish",
		[SESSION_FINISH] = "finish",	    [SESSION_OVER] = "finish"
	};
	const struct run_sinks *sinks = &session->client.request->sinks;
	const struct census census = session_census(session);
	struct progress progress =
		progress_of(&session->client.tally, names[session->step], session->step_began_ns);

	if (session->stopping)
		progress.phase = "stopping";
	else if (session->step == SESSION_DRAIN && session->client.tally.over_tcp)
		progress.phase = "finish";
	else if (session->step == SESSION_CONNECT && plan_churns(session->plan))
		progress.phase = "churn";
	measure(session, &census, &progress);
	name_wait(session, &census, &progress);
	if (sinks->progress)
		sinks->progress(sinks->context, &progress);
}
