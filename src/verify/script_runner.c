// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "verify/script_runner.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "client/peer.h"
#include "os/signals.h"
#include "os/system.h"
#include "verify/log_watch.h"
#include "verify/path_probe.h"

/* Between two starts, so that their first packets do not all wait for one another. */
#define START_GAP (20 * MS)
/* More of it, for each retry in a row. */
#define RETRY_GAP (200 * MS)
/* This much of a stall can go unmeasured, so it is well within the slack that every timer has. */
#define PING_GAP (40 * MS)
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
	/* What the kernels have logged during each of those, or NULL. */
	struct kernel_log *logs[MOST_AT_ONCE];
	struct log_watch log_watch;
	struct path_probe probe;
	uint64_t serial, started_ns, due_ns, ping_ns, overruns;
	bool has_link, ping_is_out, is_stuck;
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

static void note_lag(struct stage *stage, uint64_t since_ns, uint64_t now_ns)
{
	for (size_t i = 0; i < MOST_AT_ONCE && since_ns < now_ns; i++)
		if (stage->playing[i])
			talk_note_lag(&stage->playing[i]->talk, now_ns - since_ns, now_ns);
}

static void note_overruns(struct stage *stage)
{
	const uint64_t overruns = or_default(stage->link.ops->overruns(&stage->link), 0);

	for (size_t i = 0; i < MOST_AT_ONCE && overruns > stage->overruns; i++)
		if (stage->playing[i])
			stage->playing[i]->talk.overran = true;
	stage->overruns = overruns;
}

static struct talk *owner_of(struct stage *stage, const struct cm_mad *mad,
			     unsigned int *connection)
{
	unsigned int best = 0;
	struct talk *owner = NULL;

	for (size_t i = 0; i < MOST_AT_ONCE; i++) {
		unsigned int which = 0;
		const unsigned int claim =
			stage->playing[i] ? talk_claims(&stage->playing[i]->talk, mad, &which) : 0;

		if (claim <= best)
			continue;
		best = claim;
		*connection = which;
		owner = &stage->playing[i]->talk;
	}
	return owner;
}

static void hand_over(struct stage *stage, const struct cm_mad *mad)
{
	unsigned int connection = 0;
	struct talk *owner = owner_of(stage, mad, &connection);

	path_probe_hear(&stage->probe, mad);
	if (owner)
		talk_hear(owner, connection, mad, system_now_ns());
}

/* A malformed packet that names no connection may be the answer to any talk, and so fails them all. */
static void hand_over_malformed(struct stage *stage, struct cm_mad *mad, bool is_short)
{
	const struct flaw flaw = talk_find_flaw(mad, is_short);
	unsigned int connection = 0;
	const struct talk *owner = owner_of(stage, mad, &connection);

	for (size_t i = 0; i < MOST_AT_ONCE; i++) {
		struct talk *talk = stage->playing[i] ? &stage->playing[i]->talk : NULL;

		if (talk && (owner ? talk == owner : !flaw.may_be_anothers))
			talk_hear_malformed(talk, connection, mad, flaw.text.text, system_now_ns());
	}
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
			break;
		if (link_compare_peers(&from, &stage->link.peer))
			continue;
		if (arrival == LINK_GOT_MAD)
			hand_over(stage, &mad);
		else
			hand_over_malformed(stage, &mad, arrival == LINK_SHORT);
	}
	note_overruns(stage);
}

/*
 * Blames the tries that ran at any time since @since_ns. If none did, it blames the last to end.
 * What is logged before the first try falls on that one, which takes seat 0.
 */
static void on_logged(void *owner, const struct kernel_log *log, uint64_t since_ns)
{
	struct stage *stage = owner;
	const struct programme *programme = stage->programme;
	uint64_t last_ns = 0;

	for (size_t seat = 0; seat < MOST_AT_ONCE; seat++) {
		if (!stage->playing[seat] && (seat || stage->started_ns))
			continue;
		last_ns = NEVER;
		if (!stage->logs[seat])
			stage->logs[seat] = memory_watch(calloc(1, sizeof(*log)));
		if (stage->logs[seat])
			kernel_log_merge(stage->logs[seat], log);
	}
	for (size_t i = 0; i < programme->count; i++)
		last_ns = max_u64(last_ns, programme->acts[i].tried_ns);
	for (size_t i = 0; i < programme->count; i++) {
		const struct act *act = &programme->acts[i];

		if (act->tried_ns && act->tried_ns >= min_u64(since_ns, last_ns))
			programme->logged(programme->context, act, log);
	}
}

static void on_message(struct control *control, const struct message *message)
{
	struct stage *stage = (struct stage *)((struct peer *)control->owner)->client;
	const struct notice *notice = &message->notice;

	if (message->type != MESSAGE_NOTICE && message->type != MESSAGE_KERNEL_LOG) {
		if (message->type == MESSAGE_ERROR)
			abandon(stage, "it stopped", message->error.text);
		return;
	}
	if (message->unusable) {
		abandon(stage, "it broke the control protocol", message->error.text);
	} else if (message->type == MESSAGE_KERNEL_LOG) {
		log_watch_hear(&stage->log_watch, &message->kernel_log);
	} else if (notice->talk == MOST_AT_ONCE) {
		stage->ping_is_out = false;
		note_lag(stage, stage->ping_ns, system_now_ns());
	} else if (stage->probe.step != PROBE_OVER) {
		path_probe_notice(&stage->probe, notice, system_now_ns());
	} else if (stage->playing[notice->talk]) {
		talk_notice(&stage->playing[notice->talk]->talk, notice, system_now_ns());
	}
}

/* How far behind either host is shows in a ping's round trip, and in how late our own alarm rings. */
static uint64_t measure_lag(struct stage *stage, uint64_t now_ns)
{
	struct call ping = { .verb = VERB_PING, .talk = MOST_AT_ONCE };

	note_lag(stage, stage->due_ns, now_ns);
	if (stage->ping_is_out) {
		note_lag(stage, stage->ping_ns, now_ns);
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

/* The longest go first, and retries last, when the hosts have least else to do. */
static bool goes_before(const struct act *a, const struct act *b)
{
	if (a->retries != b->retries)
		return a->retries < b->retries;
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
	uint64_t start_ns;
	size_t seat = 0;

	while (seat < seats && stage->playing[seat])
		seat++;
	if (!act || seat == seats)
		return NEVER;
	start_ns = stage->started_ns + START_GAP + act->retries * RETRY_GAP;
	if (now_ns < start_ns)
		return start_ns;
	talk_free(&act->talk);
	act->tries++;
	stage->playing[seat] = act;
	talk_begin(&act->talk, act->script, &stage->shared, seat, stage->serial++, now_ns);
	stage->started_ns = now_ns;
	return now_ns + START_GAP;
}

static void retire(struct stage *stage, size_t seat)
{
	const struct programme *programme = stage->programme;
	struct act *act = stage->playing[seat];
	const enum sequel sequel = programme->tried(programme->context, act);

	stage->playing[seat] = NULL;
	act->tried_ns = system_now_ns();
	act->over = sequel == SEQUEL_NONE;
	act->retries = sequel == SEQUEL_RETRY ? act->retries + 1 : 0;
	if (stage->logs[seat])
		programme->logged(programme->context, act, stage->logs[seat]);
	free(stage->logs[seat]);
	stage->logs[seat] = NULL;
	stage->is_stuck |= act->talk.verdict == TALK_STUCK;
}

/* With no @why, as after a signal, only the talks that have something against them are kept. */
static void cut_short(struct stage *stage, const char *why)
{
	for (size_t seat = 0; seat < MOST_AT_ONCE; seat++) {
		struct talk *talk = stage->playing[seat] ? &stage->playing[seat]->talk : NULL;

		if (!talk || (!why && talk->verdict == TALK_PASSED && !stage->logs[seat]))
			continue;
		talk_cut_short(talk, why ? why : "it was interrupted", system_now_ns());
		retire(stage, seat);
	}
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

static void add_remedy(struct stage *stage, enum role sender)
{
	struct peer *peer = &stage->peer;

	text_append(
		peer->err.text, sizeof(peer->err.text), ". %s",
		path_probe_remedy(&peer->plan, &peer->place.device, &peer->place.address, sender)
			.text);
}

/* Returns when to call it again. */
static uint64_t make_contact(struct stage *stage)
{
	const struct path_probe *probe = &stage->probe;
	const uint64_t due_ns = path_probe_advance(&stage->probe, system_now_ns());
	const char *ours = stage->peer.place.device.address,
		   *theirs = stage->peer.offer.device.address;
	char why[256] = "";

	if (due_ns != NEVER || stage->peer.failed)
		return due_ns;
	if (probe->server_is_stuck) {
		stage->is_stuck = true;
	} else if (probe->answered || (stage->logs[0] && kernel_log_fails(stage->logs[0]))) {
		/* What a kernel has logged may be why it is silent, and the scenarios then show it. */
		stage->programme->began = true;
	} else {
		if (probe->arrived)
			text_append(why, sizeof(why),
				    "CM messages reach the server (%s), but its answers do not "
				    "come back to %s",
				    theirs, ours);
		else
			text_append(why, sizeof(why),
				    "no CM message from %s reaches the server (%s)", ours, theirs);
		abandon(stage, "no scenario was run, since the path is broken", why);
		add_remedy(stage, probe->arrived ? ROLE_SERVER : ROLE_CLIENT);
	}
	return NEVER;
}

/* Runs before the loop sleeps, and so after all that had arrived was handed over. */
static void on_turn(struct ev_loop *loop, ev_prepare *watcher, int events)
{
	struct stage *stage = watcher->data;
	uint64_t due_ns = measure_lag(stage, system_now_ns());
	bool playing = false;

	if (!stage->programme->began)
		due_ns = min_u64(due_ns, make_contact(stage));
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
	if (stage->is_stuck || (!playing && !next_act(stage->programme)))
		log_watch_wind_down(&stage->log_watch, system_now_ns());
	/* The server makes its calls on one thread, so after a stuck one no other can be made. */
	if (stage->is_stuck)
		cut_short(stage,
			  "another scenario's call into the server's kernel has not returned");
	else if (stage->programme->began)
		due_ns = min_u64(due_ns, start_next(stage, system_now_ns()));
	stage->due_ns = min_u64(due_ns, log_watch_advance(&stage->log_watch, system_now_ns()));
	if (stage->log_watch.is_over && stage->is_stuck)
		abandon(stage, "a call into its kernel has not returned", "see its log");
	else if (stage->log_watch.is_over)
		ev_break(loop, EVBREAK_ALL);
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
	stage->has_link = true;
	stage->probe = (struct path_probe){ &stage->link, send_call, .context = stage };
	log_watch_open(&stage->log_watch,
		       &(struct log_watch_setup){ stage->programme->testbed, &stage->peer.control,
						  stage->peer.plan.peer_timeout_ns, on_logged,
						  stage },
		       system_now_ns());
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
	struct testbed *testbed = stage->programme->testbed;
	const struct opening opening = {
		.setup = { &peer->plan, &peer->place.device, peer->place.address, &peer->target,
			   peer_ib_target(peer), .pcap = stage->request.pcap }
	};

	testbed->devices[ROLE_CLIENT] = peer->place.device;
	testbed->devices[ROLE_SERVER] = peer->offer.device;
	testbed->known = true;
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
	if (peer->failed && peer->unproved)
		add_remedy(&stage, ROLE_CLIENT);
	if (stage.has_link) {
		log_watch_close(&stage.log_watch);
		cut_short(&stage, peer->failed ? peer->err.text : NULL);
		free(stage.logs[0]);
	}
	unwritten = stage.has_link ? link_close(&stage.link) : 0;
	signals_close_loop(&stage.signals, stage.client.loop);
	if (peer->failed) {
		*err = peer->err;
		return error_prefix(err, request->hosts->list->name);
	}
	return unwritten ? error_set(err, STATUS_CANNOT_RUN, "cannot write the --pcap file: %s",
				     strerror(unwritten)) :
			   0;
}
