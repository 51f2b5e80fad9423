// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "verify/script_runner.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "client/peer.h"
#include "os/signals.h"
#include "os/system.h"
#include "verify/log_watch.h"
#include "verify/path_probe.h"

/* The pause between starting two runs, so that their first packets do not queue up. */
#define START_GAP (20 * MS)
/* The pause grows by this much for each retry in a row. */
#define RETRY_GAP (200 * MS)
/*
 * A stall as long as the gap between pings can go unmeasured, so the gap is well within the slack
 * that every timer is given.
 */
#define PING_GAP (40 * MS)
#define PACKETS_PER_TURN 256
/* The last run number is kept for the runner's own pings. */
#define MOST_AT_ONCE (AGENT_MAX_RUNS - 1)

struct script_runner {
	struct client client; /* first, so that a pointer to it is one to the runner */
	struct peer peer;
	struct run_request request;
	struct job_list *job_list;
	struct signals signals;
	struct async_call async_call;
	struct mad_link link;
	struct script_io shared;
	ev_io packets;
	ev_prepare turn;
	ev_timer alarm;
	struct job *running[MOST_AT_ONCE];
	/* What the kernels have logged during each of those jobs, or NULL. */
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

static void abandon(struct script_runner *runner, const char *what, const char *why)
{
	struct error err;

	error_set(&err, STATUS_CANNOT_RUN, "%s: %s", what, why);
	peer_fail(&runner->peer, &err);
	ev_break(runner->client.loop, EVBREAK_ALL);
}

static void send_packet(void *context, const struct cm_mad *mad, struct cm_headers *headers)
{
	struct script_runner *runner = context;
	const int error = link_send_varied(&runner->link, mad, headers);

	if (error)
		abandon(runner, "cannot send a CM message", strerror(-error));
}

static void send_call(void *context, const struct agent_request *call)
{
	control_send(&((struct script_runner *)context)->peer.control,
		     &(struct message){ .type = MESSAGE_AGENT_REQUEST, .request = *call });
}

static void note_lag(struct script_runner *runner, uint64_t since_ns, uint64_t now_ns)
{
	for (size_t i = 0; i < MOST_AT_ONCE && since_ns < now_ns; i++)
		if (runner->running[i])
			script_run_note_lag(&runner->running[i]->run, now_ns - since_ns, now_ns);
}

static void note_overruns(struct script_runner *runner)
{
	const uint64_t overruns = or_default(runner->link.ops->overruns(&runner->link), 0);

	for (size_t i = 0; i < MOST_AT_ONCE && overruns > runner->overruns; i++)
		if (runner->running[i])
			runner->running[i]->run.overran = true;
	runner->overruns = overruns;
}

static struct script_run *owner_of(struct script_runner *runner, const struct cm_mad *mad,
				   unsigned int *connection)
{
	unsigned int best = 0;
	struct script_run *owner = NULL;

	for (size_t i = 0; i < MOST_AT_ONCE; i++) {
		unsigned int which = 0;
		const unsigned int score =
			runner->running[i] ?
				script_run_match_score(&runner->running[i]->run, mad, &which) :
				0;

		if (score <= best)
			continue;
		best = score;
		*connection = which;
		owner = &runner->running[i]->run;
	}
	return owner;
}

static void hand_over(struct script_runner *runner, const struct cm_mad *mad)
{
	unsigned int connection = 0;
	struct script_run *owner = owner_of(runner, mad, &connection);

	script_note_headers(&runner->shared, &runner->link.heard, !runner->probe.answered);
	path_probe_receive(&runner->probe, mad);
	if (owner)
		script_run_receive(owner, connection, mad, &runner->link.heard, system_now_ns());
}

/* A malformed packet that names no connection may answer any run, and so fails them all. */
static void hand_over_malformed(struct script_runner *runner, struct cm_mad *mad, bool is_short)
{
	const struct flaw flaw = script_find_flaw(mad, is_short);
	unsigned int connection = 0;
	const struct script_run *owner = owner_of(runner, mad, &connection);

	for (size_t i = 0; i < MOST_AT_ONCE; i++) {
		struct script_run *run = runner->running[i] ? &runner->running[i]->run : NULL;

		if (run && (owner ? run == owner : !flaw.may_be_anothers))
			script_run_receive_malformed(run, connection, mad, flaw.text.text,
						     system_now_ns());
	}
}

static void on_packets(struct ev_loop *loop, ev_io *watcher, int events)
{
	struct script_runner *runner = watcher->data;

	for (int i = 0; i < PACKETS_PER_TURN; i++) {
		struct link_peer from;
		struct cm_mad mad;
		const enum link_arrival arrival = link_receive(&runner->link, &from, &mad);

		if (arrival == LINK_BROKEN)
			abandon(runner, "cannot read CM messages", strerror(errno));
		if (arrival == LINK_EMPTY || arrival == LINK_BROKEN)
			break;
		if (link_compare_peers(&from, &runner->link.peer))
			continue;
		if (arrival == LINK_GOT_MAD)
			hand_over(runner, &mad);
		else
			hand_over_malformed(runner, &mad, arrival == LINK_SHORT);
	}
	note_overruns(runner);
}

/*
 * Blames a kernel's report on the tries that ran at any time since @since_ns. If none did, it
 * blames the last one to end. A report from before the first try is blamed on that try, which will
 * have run number 0.
 */
static void on_logged(void *owner, const struct kernel_log *log, uint64_t since_ns)
{
	struct script_runner *runner = owner;
	const struct job_list *job_list = runner->job_list;
	uint64_t last_ns = 0;

	for (size_t number = 0; number < MOST_AT_ONCE; number++) {
		if (!runner->running[number] && (number || runner->started_ns))
			continue;
		last_ns = NEVER;
		if (!runner->logs[number])
			runner->logs[number] = memory_new(1, sizeof(*log));
		if (runner->logs[number])
			kernel_log_merge(runner->logs[number], log);
	}
	for (size_t i = 0; i < job_list->count; i++)
		last_ns = max_u64(last_ns, job_list->jobs[i].tried_ns);
	for (size_t i = 0; i < job_list->count; i++) {
		const struct job *job = &job_list->jobs[i];

		if (job->tried_ns && job->tried_ns >= min_u64(since_ns, last_ns))
			job_list->logged(job_list->context, job, log);
	}
}

static void on_message(struct control *control, const struct message *message)
{
	struct script_runner *runner =
		(struct script_runner *)((struct peer *)control->owner)->client;
	const struct agent_reply *reply = &message->reply;

	if (message->type != MESSAGE_AGENT_REPLY && message->type != MESSAGE_KERNEL_LOG) {
		if (message->type == MESSAGE_ERROR)
			abandon(runner, "the server stopped", message->error.text);
		return;
	}
	if (message->unusable) {
		abandon(runner, "the server broke the control protocol", message->error.text);
	} else if (message->type == MESSAGE_KERNEL_LOG) {
		log_watch_hear(&runner->log_watch, &message->kernel_log);
	} else if (reply->run == MOST_AT_ONCE) {
		runner->ping_is_out = false;
		note_lag(runner, runner->ping_ns, system_now_ns());
	} else if (runner->probe.step != PROBE_OVER) {
		path_probe_take_reply(&runner->probe, reply, system_now_ns());
	} else if (runner->running[reply->run]) {
		script_run_take_reply(&runner->running[reply->run]->run, reply, system_now_ns());
	}
}

/* Measures lag by a ping's round trip, and by how late our own timer fires. */
static uint64_t measure_lag(struct script_runner *runner, uint64_t now_ns)
{
	struct agent_request ping = { .op = AGENT_PING, .run = MOST_AT_ONCE };

	note_lag(runner, runner->due_ns, now_ns);
	if (runner->ping_is_out) {
		note_lag(runner, runner->ping_ns, now_ns);
		return now_ns + PING_GAP;
	}
	if (now_ns >= runner->ping_ns + PING_GAP) {
		parameters_init(&ping.parameters);
		runner->ping_is_out = true;
		runner->ping_ns = now_ns;
		send_call(runner, &ping);
	}
	return runner->ping_ns + PING_GAP;
}

static bool is_waiting(const struct job *job)
{
	return !job->over && (!job->tries || job->run.state == SCRIPT_OVER);
}

/* The longest scenarios go first. Retries go last, when the hosts have least else to do. */
static bool goes_before(const struct job *a, const struct job *b)
{
	if (a->retries != b->retries)
		return a->retries < b->retries;
	return a->tries != b->tries ? a->tries < b->tries :
				      a->script->waits_ns > b->script->waits_ns;
}

static struct job *next_job(const struct job_list *job_list)
{
	struct job *next = NULL;

	for (struct job *job = job_list->jobs; job < job_list->jobs + job_list->count; job++)
		if (is_waiting(job) && (!next || goes_before(job, next)))
			next = job;
	return next;
}

static uint64_t start_next(struct script_runner *runner, uint64_t now_ns)
{
	const size_t most = min_u64(runner->job_list->at_once, MOST_AT_ONCE);
	struct job *job = next_job(runner->job_list);
	uint64_t start_ns;
	size_t number = 0;

	while (number < most && runner->running[number])
		number++;
	if (!job || number == most)
		return NEVER;
	start_ns = runner->started_ns + START_GAP + job->retries * RETRY_GAP;
	if (now_ns < start_ns)
		return start_ns;
	script_run_free(&job->run);
	job->tries++;
	runner->running[number] = job;
	script_run_begin(&job->run, job->script, &runner->shared, number, runner->serial++, now_ns);
	runner->started_ns = now_ns;
	return now_ns + START_GAP;
}

static void retire(struct script_runner *runner, size_t number)
{
	const struct job_list *job_list = runner->job_list;
	struct job *job = runner->running[number];
	const enum next_try next_try = job_list->tried(job_list->context, job);

	runner->running[number] = NULL;
	job->tried_ns = system_now_ns();
	job->over = next_try == NEXT_TRY_NONE;
	job->retries = next_try == NEXT_TRY_RETRY ? job->retries + 1 : 0;
	if (runner->logs[number])
		job_list->logged(job_list->context, job, runner->logs[number]);
	free(runner->logs[number]);
	runner->logs[number] = NULL;
	runner->is_stuck |= job->run.verdict == SCRIPT_STUCK;
}

/*
 * Ends the runs that are under way. With no @why, as after a signal, it reports only those that
 * have already failed or have a kernel's report against them.
 */
static void cut_short(struct script_runner *runner, const char *why)
{
	for (size_t number = 0; number < MOST_AT_ONCE; number++) {
		struct script_run *run =
			runner->running[number] ? &runner->running[number]->run : NULL;

		if (!run || (!why && run->verdict == SCRIPT_PASSED && !runner->logs[number]))
			continue;
		script_run_cut_short(run, why ? why : "it was interrupted", system_now_ns());
		retire(runner, number);
	}
}

/* The server makes the calls in order, so only the oldest can be the one that is stuck. */
static void find_oldest_call(struct script_runner *runner)
{
	uint64_t oldest_ns = NEVER;

	for (size_t i = 0; i < MOST_AT_ONCE; i++)
		if (runner->running[i])
			oldest_ns = min_u64(oldest_ns,
					    script_run_oldest_call_ns(&runner->running[i]->run));
	for (size_t i = 0; i < MOST_AT_ONCE; i++)
		if (runner->running[i])
			runner->running[i]->run.waits_for_another =
				script_run_oldest_call_ns(&runner->running[i]->run) > oldest_ns;
}

static void add_remedy(struct script_runner *runner, enum role sender)
{
	struct peer *peer = &runner->peer;

	text_append(peer->err.text, sizeof(peer->err.text), ". %s",
		    path_probe_remedy(&peer->plan, &peer->local_port.device,
				      &peer->local_port.address, sender)
			    .text);
}

/* Advances the probe of the path, and returns when to call it again. */
static uint64_t make_contact(struct script_runner *runner)
{
	const struct path_probe *probe = &runner->probe;
	const uint64_t due_ns = path_probe_advance(&runner->probe, system_now_ns());
	const char *ours = runner->peer.local_port.device.address,
		   *theirs = runner->peer.offer.device.address;
	char why[256] = "";

	if (due_ns != NEVER || runner->peer.failed)
		return due_ns;
	if (probe->server_is_stuck) {
		runner->is_stuck = runner->job_list->stuck_in_probe = true;
	} else if (probe->answered || (runner->logs[0] && kernel_log_fails(runner->logs[0]))) {
		/*
		 * A kernel's report may explain its silence, so the scenarios run and show that
		 * report.
		 */
		runner->job_list->began = true;
	} else {
		if (probe->arrived)
			text_append(why, sizeof(why),
				    "CM messages reach the server (%s), but its answers do not "
				    "come back to %s",
				    theirs, ours);
		else
			text_append(why, sizeof(why),
				    "no CM message from %s reaches the server (%s)", ours, theirs);
		abandon(runner, "no scenario was run, since the path is broken", why);
		add_remedy(runner, probe->arrived ? ROLE_SERVER : ROLE_CLIENT);
	}
	return NEVER;
}

/* Runs before the loop sleeps, and so after all that had arrived was handed over. */
static void on_turn(struct ev_loop *loop, ev_prepare *watcher, int events)
{
	struct script_runner *runner = watcher->data;
	uint64_t due_ns = measure_lag(runner, system_now_ns());
	bool running = false;

	if (!runner->job_list->began)
		due_ns = min_u64(due_ns, make_contact(runner));
	find_oldest_call(runner);
	for (size_t number = 0; number < MOST_AT_ONCE && !runner->peer.failed; number++) {
		if (!runner->running[number])
			continue;
		due_ns = min_u64(
			due_ns, script_run_advance(&runner->running[number]->run, system_now_ns()));
		if (runner->running[number]->run.state == SCRIPT_OVER)
			retire(runner, number);
		else
			running = true;
	}
	if (runner->is_stuck || (!running && !next_job(runner->job_list)))
		log_watch_wind_down(&runner->log_watch, system_now_ns());
	/* The server makes its calls on one thread, so after a stuck one no other can be made. */
	if (runner->is_stuck)
		cut_short(runner,
			  "another scenario's call into the server's kernel has not returned");
	else if (runner->job_list->began)
		due_ns = min_u64(due_ns, start_next(runner, system_now_ns()));
	runner->due_ns = min_u64(due_ns, log_watch_advance(&runner->log_watch, system_now_ns()));
	if (runner->log_watch.is_over && runner->is_stuck)
		abandon(runner, "a call into the server's kernel has not returned",
			"see the server's kernel log");
	else if (runner->log_watch.is_over)
		ev_break(loop, EVBREAK_ALL);
	ev_now_update(loop);
	ev_timer_stop(loop, &runner->alarm);
	ev_timer_set(&runner->alarm,
		     (double)(runner->due_ns - min_u64(runner->due_ns, system_now_ns())) / 1e9, 0);
	ev_timer_start(loop, &runner->alarm);
}

static void on_alarm(struct ev_loop *loop, ev_timer *watcher, int events)
{
	/* The timer only has to wake the loop, since on_turn() then does the work. */
}

static void open_link(void *data)
{
	struct opening *opening = data;

	opening->failed = link_open(&opening->link, &opening->setup, &opening->err);
}

static void on_linked(void *owner, void *data, const struct error *err)
{
	const struct opening *opening = data;
	struct script_runner *runner = owner;
	struct ev_loop *loop = runner->client.loop;
	const struct device_facts *server = &runner->peer.offer.device;

	if (!opening || opening->failed) {
		peer_fail(&runner->peer, opening ? &opening->err : err);
		ev_break(loop, EVBREAK_ALL);
		return;
	}
	runner->link = opening->link;
	runner->has_link = true;
	runner->probe = (struct path_probe){ &runner->link, send_call, .context = runner };
	log_watch_open(&runner->log_watch,
		       &(struct log_watch_setup){ runner->job_list->testbed, &runner->peer.control,
						  runner->peer.plan.peer_timeout_ns, on_logged,
						  runner },
		       system_now_ns());
	runner->shared = (struct script_io){
		.path = runner->link.path,
		.kernel_guid = *server->guid ? strtoull(server->guid, NULL, 16) : UNSET,
		.kernel_ack_delay = server->ack_delay,
		.kernel_port = server->port,
		.is_software = server->software,
		.delivered_dscps = system_network_keeps_dscp() ? UINT64_MAX : 0,
		.keeps_tids = runner->link.ops->keeps_tids,
		.send = send_packet,
		.call = send_call,
		.context = runner
	};
	runner->due_ns = NEVER;
	ev_io_init(&runner->packets, on_packets, runner->link.fd, EV_READ);
	ev_prepare_init(&runner->turn, on_turn);
	ev_timer_init(&runner->alarm, on_alarm, 0, 0);
	runner->packets.data = runner->turn.data = runner;
	ev_io_start(loop, &runner->packets);
	ev_prepare_start(loop, &runner->turn);
}

static void on_ready(struct peer *peer)
{
	static const struct async_call_kind kind = { "the call that opens the client's port",
						     sizeof(struct opening), open_link, on_linked };
	struct script_runner *runner = (struct script_runner *)peer->client;
	struct testbed *testbed = runner->job_list->testbed;
	const struct opening opening = {
		.setup = { &peer->plan, &peer->local_port.device, peer->local_port.address,
			   &peer->target, peer_ib_target(peer), .pcap = runner->request.pcap,
			   .reads_headers = true }
	};

	testbed->devices[ROLE_CLIENT] = peer->local_port.device;
	testbed->devices[ROLE_SERVER] = peer->offer.device;
	testbed->known = true;
	peer->state = PEER_RUNNING;
	peer->control.message = on_message;
	async_call_start(&runner->async_call, runner->client.loop, &kind, &opening,
			 peer->plan.peer_timeout_ns, runner);
}

static void on_changed(struct client *client)
{
	if (((struct script_runner *)client)->peer.failed)
		ev_break(client->loop, EVBREAK_ALL);
}

static void on_signal(void *owner, int signal, bool again)
{
	if (signal != SIGCHLD)
		ev_break(((struct script_runner *)owner)->client.loop, EVBREAK_ALL);
}

/* For its limits and checks, the server is told of as many ids as the runs can hold. */
static int make_plan(struct run_request *request, struct error *err)
{
	request->plan = request->raw_plan;
	request->plan.connections = AGENT_MAX_RUNS * AGENT_MAX_IDS;
	request->plan.no_qp = true;
	return plan_complete(&request->plan, err);
}

int script_runner_run(const struct run_request *request, struct job_list *job_list,
		      struct error *err)
{
	/* The runner is static because an asynchronous call that is stuck goes on using it. */
	static struct script_runner runner;
	struct peer *peer = &runner.peer;
	int unwritten;

	runner = (struct script_runner){ .client = { .request = &runner.request,
						     .peer_count = 1,
						     .changed = on_changed,
						     .ready_for_calls = on_ready },
					 .request = *request,
					 .job_list = job_list,
					 .serial = system_random() };
	if (make_plan(&runner.request, err))
		return -1;
	runner.client.loop = signals_open_loop(&runner.signals, on_signal, &runner, err);
	if (!runner.client.loop)
		return -1;
	*peer = (struct peer){ .client = &runner.client, .plan = runner.request.plan };
	peer_start(peer, request->hosts->list);
	if (!peer->failed)
		ev_run(runner.client.loop, 0);
	async_call_cancel(&runner.async_call);
	peer_hang_up(peer);
	if (peer->failed && peer->unproved)
		add_remedy(&runner, ROLE_CLIENT);
	if (runner.has_link) {
		log_watch_close(&runner.log_watch);
		cut_short(&runner, peer->failed ? peer->err.text : NULL);
		free(runner.logs[0]);
	}
	unwritten = runner.has_link ? link_close(&runner.link) : 0;
	signals_close_loop(&runner.signals, runner.client.loop);
	if (peer->failed) {
		*err = peer->err;
		return error_prefix(err, request->hosts->list->name);
	}
	return unwritten ? error_set(err, STATUS_CANNOT_RUN, "cannot write the --pcap file: %s",
				     strerror(unwritten)) :
			   0;
}
