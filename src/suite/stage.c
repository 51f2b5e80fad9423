// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "suite/stage.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "client/peer.h"
#include "host/signals.h"
#include "host/system.h"

/* Between two starts, so that their first packets do not all wait for one another. */
#define START_GAP (20 * MS)
#define PING_GAP (100 * MS)
#define PACKETS_PER_TURN 256
/* The last number is for our own pings. */
#define MOST_AT_ONCE (CALL_MOST_TALKS - 1)

struct stage {
	struct client client; /* first, so that the peer leads back here */
	struct peer peer;
	struct run_request request;
	struct programme *programme;
	struct signals signals;
	struct errand errand;
	struct mad_link link;
	struct talk_stage shared;
	ev_io packets;
	ev_prepare turn;
	ev_timer alarm;
	struct act *playing[MOST_AT_ONCE];
	uint64_t serial, next_start_ns, due_ns, ping_ns;
	bool ping_is_out;
};

struct opening {
	struct link_setup setup;
	struct mad_link link;
	struct error err;
	bool failed;
};

static void abandon(struct stage *stage, const char *what, const char *why)
{
	struct error err;

	error_set(&err, STATUS_CANNOT_RUN, "%s: %s", what, why);
	peer_fail(&stage->peer, &err);
	ev_break(stage->client.loop, EVBREAK_ALL);
}

static void send_packet(void *context, const struct cm_mad *mad)
{
	struct stage *stage = context;
	const int error = link_send(&stage->link, &stage->link.peer, mad);

	if (error)
		abandon(stage, "cannot send a CM message", strerror(-error));
}

static void send_call(void *context, const struct call *call)
{
	control_send(&((struct stage *)context)->peer.control,
		     &(struct message){ .type = MESSAGE_CALL, .call = *call });
}

static void note_lag(struct stage *stage, uint64_t lag_ns)
{
	for (size_t i = 0; i < MOST_AT_ONCE; i++)
		if (stage->playing[i])
			stage->playing[i]->talk.lag_ns =
				max_u64(stage->playing[i]->talk.lag_ns, lag_ns);
}

static void hand_over(struct stage *stage, const struct cm_mad *mad)
{
	unsigned int best = 0, connection = 0;
	struct talk *owner = NULL;

	for (size_t i = 0; i < MOST_AT_ONCE; i++) {
		unsigned int which = 0;
		const unsigned int claim =
			stage->playing[i] ? talk_claims(&stage->playing[i]->talk, mad, &which) : 0;

		if (claim <= best)
			continue;
		best = claim;
		connection = which;
		owner = &stage->playing[i]->talk;
	}
	if (owner)
		talk_hear(owner, connection, mad, system_now_ns());
}

static void on_packets(struct ev_loop *loop, ev_io *watcher, int events)
{
	struct stage *stage = watcher->data;

	for (int i = 0; i < PACKETS_PER_TURN; i++) {
		struct link_peer from;
		struct cm_mad mad;
		const enum link_arrival arrival = link_receive(&stage->link, &from, &mad);

		if (arrival == LINK_BROKEN)
			abandon(stage, "cannot read CM messages", strerror(errno));
		if (arrival == LINK_EMPTY || arrival == LINK_BROKEN)
			return;
		if (arrival == LINK_GOT_MAD && !link_compare_peers(&from, &stage->link.peer))
			hand_over(stage, &mad);
	}
}

static void on_message(struct control *control, const struct message *message)
{
	struct stage *stage = (struct stage *)((struct peer *)control->owner)->client;
	const struct notice *notice = &message->notice;

	if (message->type != MESSAGE_NOTICE)
		return;
	if (message->unusable) {
		abandon(stage, "it broke the control protocol", message->error.text);
	} else if (notice->talk == MOST_AT_ONCE) {
		stage->ping_is_out = false;
		note_lag(stage, system_now_ns() - stage->ping_ns);
	} else if (stage->playing[notice->talk]) {
		talk_notice(&stage->playing[notice->talk]->talk, notice, system_now_ns());
	}
}

/* How far behind either host is shows in a ping's round trip, and in how late our own alarm rings. */
static uint64_t measure_lag(struct stage *stage, uint64_t now_ns)
{
	struct call ping = { .verb = VERB_PING, .talk = MOST_AT_ONCE };

	note_lag(stage, now_ns - min_u64(now_ns, stage->due_ns));
	if (stage->ping_is_out) {
		note_lag(stage, now_ns - stage->ping_ns);
		return now_ns + PING_GAP;
	}
	if (now_ns >= stage->ping_ns + PING_GAP) {
		parameters_init(&ping.parameters);
		stage->ping_is_out = true;
		stage->ping_ns = now_ns;
		send_call(stage, &ping);
	}
	return stage->ping_ns + PING_GAP;
}

static bool is_waiting(const struct act *act)
{
	return !act->over && (!act->tries || act->talk.state == TALK_OVER);
}

/* The longest go first, and second tries last, when the hosts have least else to do. */
static bool goes_before(const struct act *a, const struct act *b)
{
	return a->tries != b->tries ? a->tries < b->tries :
				      a->script->waits_ns > b->script->waits_ns;
}

static struct act *next_act(const struct programme *programme)
{
	struct act *next = NULL;

	for (struct act *act = programme->acts; act < programme->acts + programme->count; act++)
		if (is_waiting(act) && (!next || goes_before(act, next)))
			next = act;
	return next;
}

static uint64_t start_next(struct stage *stage, uint64_t now_ns)
{
	const size_t seats = min_u64(stage->programme->at_once, MOST_AT_ONCE);
	struct act *act = next_act(stage->programme);
	size_t seat = 0;

	while (seat < seats && stage->playing[seat])
		seat++;
	if (!act || seat == seats)
		return NEVER;
	if (now_ns < stage->next_start_ns)
		return stage->next_start_ns;
	talk_free(&act->talk);
	act->tries++;
	stage->playing[seat] = act;
	talk_begin(&act->talk, act->script, &stage->shared, seat, stage->serial++, now_ns);
	return stage->next_start_ns = now_ns + START_GAP;
}

static void retire(struct stage *stage, size_t seat)
{
	struct act *act = stage->playing[seat];

	stage->playing[seat] = NULL;
	act->over = !stage->programme->tried(stage->programme->context, act);
	/* The server makes its calls on one thread, so nothing more can be asked of it. */
	if (act->talk.verdict == TALK_STUCK)
		abandon(stage, "a call into its kernel has not returned", "see its log");
}

/* The server makes the calls in order, so only the oldest can be the one that is stuck. */
static void find_oldest_call(struct stage *stage)
{
	uint64_t oldest_ns = NEVER;

	for (size_t i = 0; i < MOST_AT_ONCE; i++)
		if (stage->playing[i])
			oldest_ns =
				min_u64(oldest_ns, talk_oldest_call_ns(&stage->playing[i]->talk));
	for (size_t i = 0; i < MOST_AT_ONCE; i++)
		if (stage->playing[i])
			stage->playing[i]->talk.waits_for_another =
				talk_oldest_call_ns(&stage->playing[i]->talk) > oldest_ns;
}

/* Runs before the loop sleeps, and so after all that had arrived was handed over. */
static void on_turn(struct ev_loop *loop, ev_prepare *watcher, int events)
{
	struct stage *stage = watcher->data;
	uint64_t due_ns = measure_lag(stage, system_now_ns());
	bool playing = false;

	find_oldest_call(stage);
	for (size_t seat = 0; seat < MOST_AT_ONCE && !stage->peer.failed; seat++) {
		if (!stage->playing[seat])
			continue;
		due_ns =
			min_u64(due_ns, talk_advance(&stage->playing[seat]->talk, system_now_ns()));
		if (stage->playing[seat]->talk.state == TALK_OVER)
			retire(stage, seat);
		else
			playing = true;
	}
	if (memory_ran_out())
		abandon(stage, "cannot go on", "out of memory");
	if (!playing && !next_act(stage->programme))
		ev_break(loop, EVBREAK_ALL);
	stage->due_ns = min_u64(due_ns, start_next(stage, system_now_ns()));
	ev_now_update(loop);
	ev_timer_stop(loop, &stage->alarm);
	ev_timer_set(&stage->alarm,
		     (double)(stage->due_ns - min_u64(stage->due_ns, system_now_ns())) / 1e9, 0);
	ev_timer_start(loop, &stage->alarm);
}

static void on_alarm(struct ev_loop *loop, ev_timer *watcher, int events)
{
	/* Waking the loop is all it takes. */
}

static void open_link(void *data)
{
	struct opening *opening = data;

	opening->failed = link_open(&opening->link, &opening->setup, &opening->err);
}

static void on_linked(void *owner, void *data, const struct error *err)
{
	const struct opening *opening = data;
	struct stage *stage = owner;
	struct ev_loop *loop = stage->client.loop;
	const struct device_facts *server = &stage->peer.offer.device;

	if (!opening || opening->failed) {
		peer_fail(&stage->peer, opening ? &opening->err : err);
		ev_break(loop, EVBREAK_ALL);
		return;
	}
	stage->link = opening->link;
	stage->programme->began = true;
	stage->shared = (struct talk_stage){
		.path = stage->link.path,
		.kernel_guid = *server->guid ? strtoull(server->guid, NULL, 16) : UNSET,
		.kernel_ack_delay = server->ack_delay,
		.keeps_tids = stage->link.ops->keeps_tids,
		.send = send_packet,
		.call = send_call,
		.context = stage
	};
	stage->due_ns = NEVER;
	ev_io_init(&stage->packets, on_packets, stage->link.fd, EV_READ);
	ev_prepare_init(&stage->turn, on_turn);
	ev_timer_init(&stage->alarm, on_alarm, 0, 0);
	stage->packets.data = stage->turn.data = stage;
	ev_io_start(loop, &stage->packets);
	ev_prepare_start(loop, &stage->turn);
}

static void on_ready(struct peer *peer)
{
	static const struct errand_kind kind = { "the opening of the port", sizeof(struct opening),
						 open_link, on_linked };
	struct stage *stage = (struct stage *)peer->client;
	const struct opening opening = { .setup = { &peer->plan, &peer->place.device,
						    peer->place.address, &peer->target,
						    peer_ib_target(peer), stage->request.pcap } };

	stage->programme->server = peer->offer.device;
	peer->stage = PEER_RUNNING;
	peer->control.message = on_message;
	errand_start(&stage->errand, stage->client.loop, &kind, &opening,
		     peer->plan.peer_timeout_ns, stage);
}

static void on_changed(struct client *client)
{
	if (((struct stage *)client)->peer.failed)
		ev_break(client->loop, EVBREAK_ALL);
}

static void on_signal(void *owner, int signal, bool again)
{
	if (signal != SIGCHLD)
		ev_break(((struct stage *)owner)->client.loop, EVBREAK_ALL);
}

/* The server's limits and checks see a run of as many ids as the talks can hold. */
static int make_plan(struct run_request *request, struct error *err)
{
	request->plan = request->raw_plan;
	request->plan.connections = CALL_MOST_TALKS * CALL_MOST_IDS;
	request->plan.no_qp = true;
	return plan_complete(&request->plan, err);
}

int stage_run(const struct run_request *request, struct programme *programme, struct error *err)
{
	/* Static, since an errand that is stuck goes on using it. */
	static struct stage stage;
	struct peer *peer = &stage.peer;
	int unwritten;

	stage = (struct stage){ .client = { .request = &stage.request,
					    .peer_count = 1,
					    .changed = on_changed,
					    .ready_for_calls = on_ready },
				.request = *request,
				.programme = programme,
				.serial = system_random() };
	if (make_plan(&stage.request, err))
		return -1;
	stage.client.loop = signals_open_loop(&stage.signals, on_signal, &stage, err);
	if (!stage.client.loop)
		return -1;
	*peer = (struct peer){ .client = &stage.client, .plan = stage.request.plan };
	peer_start(peer, request->hosts->list);
	if (!peer->failed)
		ev_run(stage.client.loop, 0);
	errand_cancel(&stage.errand);
	peer_hang_up(peer);
	unwritten = programme->began ? link_close(&stage.link) : 0;
	signals_close_loop(&stage.signals, stage.client.loop);
	if (peer->failed) {
		*err = peer->err;
		return error_prefix(err, request->hosts->list->name);
	}
	return unwritten ? error_set(err, STATUS_CANNOT_RUN, "cannot write the --pcap file: %s",
				     strerror(unwritten)) :
			   0;
}
