// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Takes all the peers through the phases together: connect, hold, disconnect. */
#include <errno.h>
#include <sys/socket.h>

#include "client/session.h"
#include "observe/counters.h"
#include "os/system.h"

static bool all(const struct session *session, bool (*holds)(const struct peer *))
{
	EACH_PEER(session)
		if (!holds(peer))
			return false;
	return true;
}

static bool is_set_up(const struct peer *peer)
{
	return peer->state == PEER_RUNNING || peer->state == PEER_DONE;
}

static bool is_done(const struct peer *peer)
{
	return peer->state == PEER_DONE;
}

static bool is_out(const struct peer *peer)
{
	return peer->state != PEER_RUNNING || peer->end.stopping || peer->end.status.gave_up;
}

static void enter(struct session *session, enum session_step step)
{
	session->step = step;
	session->step_began_ns = system_now_ns();
	ev_timer_stop(session->client.loop, &session->step_timer);
}

static void start_timer(const struct session *session, ev_timer *timer, uint64_t ns)
{
	ev_now_update(session->client.loop);
	ev_timer_set(timer, (double)ns / 1e9, 0);
	ev_timer_start(session->client.loop, timer);
}

static void enter_barrier(struct session *session, enum session_step step)
{
	enter(session, step);
	session->at_barrier = ev_is_active(&session->barrier);
	if (session->at_barrier)
		session->client.request->at_barrier(session->client.request->sinks.context);
}

static void start_clock(struct session *session)
{
	/*
	 * Read the port counters again: proofs of address for other servers may have moved them
	 * since this end opened.
	 */
	EACH_PEER(session)
		if (peer->state == PEER_RUNNING && !plan_has_userspace_cm(&peer->plan))
			counters_begin(&peer->end.facts);
	tally_start_clock(&session->client.tally);
	if (session->plan->deadline_ns != UNSET)
		start_timer(session, &session->deadline, session->plan->deadline_ns);
}

static void start_round(struct session *session)
{
	if (!session->client.tally.began_ns)
		start_clock(session);
	enter(session, SESSION_CONNECT);
	session->round_began_ns = session->step_began_ns;
	session->attempts_before_round = session->result->attempts;
	EACH_PEER(session)
		peer_order_here(peer, ORDER_CONNECT, session->result->rounds);
	session->result->rounds++;
}

static void note_connect_time(struct session *session)
{
	uint64_t last_ns = 0;

	EACH_PEER(session)
		last_ns = max_u64(last_ns, peer->end.status.last_connect_ns);
	if (last_ns > session->round_began_ns)
		seconds_add(&session->result->seconds.connect, last_ns - session->round_began_ns);
}

static void start_hold(struct session *session)
{
	const struct plan *plan = session->plan;
	/* With no --duration to end it, churn lets the last connections live out their time. */
	const uint64_t hold_ns =
		plan_churns(plan) && plan->duration_ns == UNSET ? plan->lifetime_ns : plan->hold_ns;

	enter(session, SESSION_HOLD);
	if (hold_ns)
		start_timer(session, &session->step_timer, hold_ns);
}

static void order_both(struct peer *peer, enum order_type type, uint64_t value)
{
	peer_order_there(peer, type, value);
	peer_order_here(peer, type, value);
}

static void expect_dreqs(struct session *session)
{
	enter(session, SESSION_EXPECT);
	session->batch_end = 0;
	EACH_PEER(session)
		order_both(peer, ORDER_EXPECT_DREQ,
			   plan_churns(&peer->plan) ?
				   UINT64_C(1) << 53 :
				   session->result->rounds * peer->plan.connections);
}

/*
 * Orders the next batch of DREQs, or returns false if none is left. There is more than one batch
 * only with --closer both.
 */
static bool disconnect_batch(struct session *session)
{
	const struct plan *largest = &session->peers[0].plan;
	const bool batched = largest->closer == CLOSER_BOTH && largest->disconnect_window;

	if (session->batch_end >= plan_slots(largest))
		return false;
	session->batch_end += batched ? largest->disconnect_window : plan_slots(largest);
	EACH_PEER(session)
		order_both(peer, ORDER_DISCONNECT, session->batch_end);
	return true;
}

static bool has_another_round(const struct session *session)
{
	const struct plan *plan = session->plan;

	return !session->stopping && !plan_churns(plan) && !all(session, is_out) &&
	       session->result->rounds < plan->rounds &&
	       system_now_ns() - session->client.tally.began_ns < plan->duration_ns;
}

static bool expects_no_repeat(const struct peer *peer)
{
	return is_out(peer) || system_now_ns() >= mad_counts_repeats_until_ns(&peer->end.counts);
}

static void stay(struct session *session)
{
	seconds_add(&session->result->seconds.total,
		    system_now_ns() - session->client.tally.began_ns);
	enter(session, SESSION_STAY);
}

static void finish(struct session *session)
{
	enter(session, SESSION_FINISH);
	ev_timer_stop(session->client.loop, &session->deadline);
	EACH_PEER(session)
		peer_finish(peer);
}

static bool step_is_over(const struct session *session)
{
	switch (session->step) {
	case SESSION_SETUP:
		return all(session, is_set_up);
	case SESSION_START_BARRIER:
	case SESSION_HOLD_BARRIER:
		return !session->at_barrier;
	case SESSION_CONNECT:
	case SESSION_SETTLE:
	case SESSION_EXPECT:
	case SESSION_DISCONNECT:
		return all(session, peer_settled);
	case SESSION_HOLD:
		return !ev_is_active(&session->step_timer) || all(session, is_out);
	case SESSION_DRAIN:
		return all(session, peer_drained) &&
		       !(session->behind && has_another_round(session));
	case SESSION_STAY:
		return all(session, expects_no_repeat);
	case SESSION_FINISH:
		return all(session, is_done);
	case SESSION_OVER:
		break;
	}
	return false;
}

static void wind_down(struct session *session)
{
	session->stopping = true;
	EACH_PEER(session)
		order_both(peer, ORDER_STOP, 0);
	enter(session, SESSION_DRAIN);
}

static void next_step(struct session *session)
{
	switch (session->step) {
	case SESSION_SETUP:
		if (all(session, is_done))
			finish(session);
		else
			enter_barrier(session, SESSION_START_BARRIER);
		break;
	case SESSION_START_BARRIER:
		start_round(session);
		break;
	case SESSION_CONNECT:
		note_connect_time(session);
		enter(session, SESSION_SETTLE);
		EACH_PEER(session)
			peer_order_there(peer, ORDER_CONNECT, session->result->rounds - 1);
		break;
	case SESSION_SETTLE:
		enter_barrier(session, SESSION_HOLD_BARRIER);
		break;
	case SESSION_HOLD_BARRIER:
		start_hold(session);
		break;
	case SESSION_HOLD:
		expect_dreqs(session);
		break;
	case SESSION_EXPECT:
		enter(session, SESSION_DISCONNECT);
		disconnect_batch(session);
		break;
	case SESSION_DISCONNECT:
		if (disconnect_batch(session))
			break;
		if (!all(session, is_out))
			seconds_add(&session->result->seconds.disconnect,
				    system_now_ns() - session->step_began_ns);
		enter(session, SESSION_DRAIN);
		break;
	case SESSION_DRAIN:
		if (has_another_round(session))
			enter_barrier(session, SESSION_START_BARRIER);
		else
			stay(session);
		break;
	case SESSION_STAY:
		finish(session);
		break;
	case SESSION_FINISH:
	case SESSION_OVER:
		enter(session, SESSION_OVER);
		ev_break(session->client.loop, EVBREAK_ALL);
		break;
	}
}

static void stop(struct session *session, enum stopper why)
{
	if (session->stopping || session->step == SESSION_FINISH || session->step == SESSION_OVER)
		return;
	/* Every attempt has ended by then, so nothing is cut short. */
	if (session->step == SESSION_STAY) {
		finish(session);
		return;
	}
	session->result->stopped = why;
	if (session->step == SESSION_CONNECT)
		note_connect_time(session);
	if (session->client.tally.began_ns)
		wind_down(session);
	else
		finish(session);
}

/* Moves on as far as the peers allow. */
static void advance(struct session *session)
{
	const uint64_t failures = session->result->failed;
	const struct census census = session_census(session);

	/* If every attempt has already ended, --max-failures has not stopped the run. */
	if (failures >= session->plan->max_failures &&
	    session->result->attempts != plan_attempts(session->plan))
		stop(session, STOPPED_BY_FAILURES);
	tally_sample(&session->client.tally, &census);
	session->behind = sinks_are_behind(&session->client.request->sinks);
	EACH_PEER(session)
		end_pause(&peer->end, session->behind);
	while (step_is_over(session))
		next_step(session);
}

void session_stop(struct session *session, enum stopper why)
{
	stop(session, why);
	advance(session);
}

static void on_step_timer(struct ev_loop *loop, ev_timer *watcher, int events)
{
	advance(watcher->data);
}

static void on_deadline(struct ev_loop *loop, ev_timer *watcher, int events)
{
	session_stop(watcher->data, STOPPED_BY_DEADLINE);
}

static void on_barrier(struct ev_loop *loop, ev_io *watcher, int events)
{
	struct session *session = watcher->data;
	char line[2];

	if (recv(watcher->fd, line, sizeof(line), MSG_DONTWAIT) <= 0 && errno != EAGAIN)
		ev_io_stop(loop, watcher);
	session->at_barrier = false;
	advance(session);
}

static void on_tick(struct ev_loop *loop, ev_timer *watcher, int events)
{
	session_show_progress(watcher->data);
}

static void on_changed(struct client *client)
{
	advance((struct session *)client);
}

void session_begin(struct session *session)
{
	session->client.changed = on_changed;
	ev_timer_init(&session->step_timer, on_step_timer, 0, 0);
	ev_timer_init(&session->deadline, on_deadline, 0, 0);
	ev_timer_init(&session->ticker, on_tick, 0.5, 1);
	ev_io_init(&session->barrier, on_barrier, session->client.request->barrier_fd, EV_READ);
	session->step_timer.data = session->deadline.data = session->ticker.data =
		session->barrier.data = session;
	ev_timer_start(session->client.loop, &session->ticker);
	if (session->client.request->at_barrier)
		ev_io_start(session->client.loop, &session->barrier);
	enter(session, SESSION_SETUP);
}
