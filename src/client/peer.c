// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* The client's dealings with one server once it is ready, up to its summary. */
#include "client/peer.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "os/system.h"
#include "plan/waits.h"

/* How long to wait for a server that has only its last records to send. */
#define STOP_PATIENCE (8 * SECOND)
#define UNSENT_PER_SLOT 64

static void note_error(struct peer *peer, const struct error *err)
{
	if (!peer->failed)
		peer->err = *err;
	peer->failed = true;
}

void peer_hang_up(struct peer *peer)
{
	async_call_cancel(&peer->async_call);
	dial_cancel(&peer->dial);
	control_close(&peer->control);
}

static void check_done(struct peer *peer)
{
	if (!peer_has_control(peer) &&
	    (peer->end.state == END_UNUSED || peer->end.state == END_CLOSED)) {
		join_rest(peer);
		peer_hang_up(peer);
		ev_timer_stop(peer->client->loop, &peer->ticker);
		peer->state = PEER_DONE;
	}
}

void peer_fail(struct peer *peer, const struct error *err)
{
	note_error(peer, err);
	peer->lost = peer_has_control(peer) || peer->lost;
	peer_hang_up(peer);
	if (peer->end.state != END_UNUSED) {
		end_order(&peer->end, ORDER_ABANDON, OUTCOME_PEER_CLOSED);
		end_close(&peer->end);
	}
	peer->state = PEER_CLOSING;
	join_rest(peer);
	check_done(peer);
}

void peer_fail_here(struct peer *peer, const struct error *err)
{
	peer->failed_here |= !peer->failed;
	peer_fail(peer, err);
}

static void lose(struct peer *peer, const char *why)
{
	struct error err;

	error_set(&err, STATUS_CANNOT_RUN, "lost the server: %s", why);
	peer->lost = true;
	peer_fail(peer, &err);
}

void peer_order_here(struct peer *peer, enum order_type type, uint64_t value)
{
	peer->progress_ns = system_now_ns();
	peer->disconnecting = type == ORDER_DISCONNECT;
	if (peer->state == PEER_RUNNING)
		end_order(&peer->end, type, value);
}

void peer_order_there(struct peer *peer, enum order_type type, uint64_t value)
{
	if (peer->state != PEER_RUNNING || !peer_has_control(peer) ||
	    (peer->end.stopping && !order_stops(type)))
		return;
	peer->progress_ns = system_now_ns();
	peer->orders++;
	control_send(&peer->control,
		     &(struct message){ .type = MESSAGE_ORDER,
					.order = { .type = type, .value = value } });
}

bool peer_settled(const struct peer *peer)
{
	/* A peer that is stopping takes no further part in the phases. */
	return peer->state != PEER_RUNNING || peer->end.stopping ||
	       (end_settled(&peer->end) &&
		(!peer_has_control(peer) || peer->orders_settled == peer->orders));
}

bool peer_drained(const struct peer *peer)
{
	if (peer->state != PEER_RUNNING)
		return peer->state == PEER_DONE;
	return end_settled(&peer->end) && !end_count(&peer->end, CONNS_LIVE) && !peer->unjoined;
}

void peer_finish(struct peer *peer)
{
	if (peer->state == PEER_CLOSING || peer->state == PEER_DONE)
		return;
	if (peer->state == PEER_RUNNING && peer_has_control(peer))
		control_send(&peer->control, &(struct message){ .type = MESSAGE_FINISH });
	else
		peer_hang_up(peer);
	peer->state = PEER_CLOSING;
	peer->progress_ns = system_now_ns();
	end_close(&peer->end);
	check_done(peer);
}

static void tell_cm_timeout(struct peer *peer)
{
	if (peer->told_cm_timeout || peer->end.cm_timeout == peer->plan.cm_timeout ||
	    peer->state != PEER_RUNNING || !peer_has_control(peer))
		return;
	peer->told_cm_timeout = true;
	control_send(&peer->control, &(struct message){ .type = MESSAGE_CM_TIMEOUT,
							.cm_timeout = peer->end.cm_timeout });
}

/* The clock is read once for a whole batch of attempts. */
static void note_progress(struct peer *peer)
{
	if (peer->has_progressed)
		peer->progress_ns = system_now_ns();
	peer->has_progressed = false;
}

static void on_changed(struct end *end)
{
	struct peer *peer = end->setup.owner;

	note_progress(peer);
	if (peer->state == PEER_OPENING && end->state == END_READY)
		peer->state = PEER_RUNNING;
	tell_cm_timeout(peer);
	control_flush(&peer->control);
	if (end->failed && !peer->failed) {
		peer->failed_here = true;
		note_error(peer, &end->err);
		peer_order_there(peer, ORDER_ABANDON, 0);
	}
	/*
	 * The kernel's removal of a device waits until we close it, so do not wait for other peers.
	 */
	if (end->state == END_CLOSED || (end->stopping && peer_drained(peer)))
		peer_finish(peer);
	check_done(peer);
	peer->client->changed(peer->client);
}

static void on_stopping(struct peer *peer, const struct message *message)
{
	struct error err;

	error_set(&err, STATUS_FAILED, "the server stopped the run: %s", message->error.text);
	note_error(peer, &err);
	if (message->at_once)
		end_order(&peer->end, ORDER_ABANDON, OUTCOME_PEER_CLOSED);
	else
		end_order(&peer->end, ORDER_STOP, 0);
}

static bool on_summary(struct peer *peer, const struct message *message)
{
	if (peer->state != PEER_CLOSING && !peer->end.stopping)
		return false;
	peer->summary = memory_new(1, sizeof(*peer->summary));
	*peer->summary = message->summary;
	control_close(&peer->control);
	join_rest(peer);
	on_changed(&peer->end);
	return true;
}

static bool on_run_message(struct peer *peer, const struct message *message)
{
	if (message->unusable)
		return false;
	if (message->type == MESSAGE_ERROR)
		lose(peer, message->error.text);
	if (message->type == MESSAGE_RECORDS) {
		peer->server_resent = message->resent;
		return join_records(peer, message->batch);
	}
	if (message->type == MESSAGE_DONE)
		return join_done(peer, message->batch);
	if (message->type == MESSAGE_SUMMARY)
		return on_summary(peer, message);
	if (message->type == MESSAGE_STOPPING)
		on_stopping(peer, message);
	if (message->type == MESSAGE_OVERDUE)
		peer->server_overdue = (uint32_t)min_u64(message->overdue, plan_slots(&peer->plan));
	if (message->type == MESSAGE_SETTLED)
		peer->orders_settled = message->orders;
	return peer->orders_settled <= peer->orders;
}

static void on_message(struct control *control, const struct message *message)
{
	struct peer *peer = control->owner;

	if (!on_run_message(peer, message)) {
		lose(peer, "it broke the control protocol");
	} else if (peer->end.stopping && peer_drained(peer)) {
		peer_finish(peer);
	}
	note_progress(peer);
	peer->client->changed(peer->client);
}

static void on_lost(struct control *control, const char *why)
{
	struct peer *peer = control->owner;

	lose(peer, why);
	peer->client->changed(peer->client);
}

/* The longest that a working server can go without anything to report. */
static uint64_t patience_ns(const struct peer *peer)
{
	const struct plan *plan = &peer->plan;
	const double pace =
		plan->disconnect_rate > 0 ? 1e9 * (double)plan->workers / plan->disconnect_rate : 0;
	struct cm_timers timers = wait_planned_timers(plan);

	if (peer->state == PEER_CLOSING)
		return STOP_PATIENCE + plan->peer_timeout_ns;
	if (peer->end.stopping)
		return STOP_PATIENCE;
	timers.packet_lifetime = (uint8_t)peer->end.status.packet_lifetime;
	if (peer->state == PEER_RUNNING)
		timers.timeout = (uint8_t)or_default(peer->end.cm_timeout, timers.timeout);
	return (uint64_t)pace + or_default(plan->lifetime_ns, 0) +
	       wait_attempt_ns(plan, timers, peer->local_port.device.ack_delay);
}

static bool awaits_server(const struct peer *peer)
{
	if (peer->state != PEER_RUNNING)
		return peer->state != PEER_CHECKING && peer->state != PEER_OPENING;
	if (peer->end.stopping)
		return end_settled(&peer->end);
	return peer->unjoined || peer->orders != peer->orders_settled ||
	       (peer->disconnecting && end_count(&peer->end, CONN_SET(CONN_HELD)));
}

uint64_t peer_gives_up_ns(const struct peer *peer)
{
	return peer_has_control(peer) && awaits_server(peer) ?
		       peer->progress_ns + patience_ns(peer) :
		       NEVER;
}

/* Heartbeats show that a server is alive. This checks that it is also making progress. */
static void on_tick(struct ev_loop *loop, ev_timer *watcher, int events)
{
	struct peer *peer = watcher->data;

	/* If this process was stalled, the server's messages may be waiting unread. */
	if (system_now_ns() > peer_gives_up_ns(peer))
		control_receive(&peer->control);
	if (peer_gives_up_ns(peer) == NEVER)
		peer->progress_ns = system_now_ns();
	else if (system_now_ns() > peer_gives_up_ns(peer))
		on_lost(&peer->control,
			words_format("it made no progress for %s",
				     units_ns(system_now_ns() - peer->progress_ns).text)
				.text);
}

void peer_attach(struct peer *peer, int fd,
		 void (*on_greeting)(struct control *, const struct message *))
{
	control_open(&peer->control, peer->client->loop, fd, WIRE_LINE_BYTES, on_greeting, on_lost,
		     peer);
	peer->control.silence_ns = peer->plan.peer_timeout_ns;
	peer->control.most_unsent += UNSENT_PER_SLOT * plan_slots(&peer->plan);
	peer->state = PEER_AWAIT_OFFER;
	peer->progress_ns = system_now_ns();
	ev_timer_init(&peer->ticker, on_tick, 1, 1);
	peer->ticker.data = peer;
	ev_timer_start(peer->client->loop, &peer->ticker);
}

struct ib_target peer_ib_target(const struct peer *peer)
{
	if (peer->has_offer)
		return (struct ib_target){ UNSET, peer->offer.device.gid };
	if (address_is_gid(&peer->target))
		return (struct ib_target){ UNSET,
					   peer->client->request->hosts->list[peer->index].name };
	return peer->client->request->target;
}

void peer_run(struct peer *peer, const struct ready *ready)
{
	static const struct end_handlers handlers = { join_local, on_changed };
	struct end_setup setup = {
		.loop = peer->client->loop,
		.plan = &peer->plan,
		.role = ROLE_CLIENT,
		.device = peer->local_port.device,
		.local = peer->local_port.address,
		.peer = peer->target,
		.listeners = ready->port_count / max_u64(peer->plan.workers, 1),
		.token = ready->token,
		.job = peer->client->request->job,
		.peer_ack_delay = peer->has_offer ? peer->offer.device.ack_delay : UNSET,
		.target = peer_ib_target(peer),
		.pcap = peer->client->request->pcap,
		.taps = peer->client->request->taps,
		.share = &peer->client->share,
		.handlers = &handlers,
		.owner = peer,
	};

	/* Beside its struct conn, a slot has about as much again in the tables of others. */
	if (!memory_has_room(plan_slots(&peer->plan) * 2 * sizeof(struct conn))) {
		struct error err;

		error_set(&err, STATUS_CANNOT_RUN,
			  "this host is out of memory for %" PRIu64 " connections",
			  plan_slots(&peer->plan));
		peer_fail_here(peer, &err);
		return;
	}
	memcpy(setup.ports, ready->ports, sizeof(setup.ports));
	peer->pending = memory_new(plan_slots(&peer->plan), sizeof(*peer->pending));
	peer->client->tally.over_tcp = !peer->local_port.device.has_cm_timers;
	peer->state = PEER_OPENING;
	peer->control.message = on_message;
	end_open(&peer->end, &setup);
}

void peer_free(struct peer *peer)
{
	end_free(&peer->end);
	free(peer->pending);
	spares_free(&peer->spare_records);
	free(peer->summary);
}
