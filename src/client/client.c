// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/memory.h"
#include "client/session.h"
#include "os/child.h"
#include "os/system.h"
#include "server/server.h"

static void on_signal(void *owner, int signal, bool again)
{
	struct session *session = owner;

	if (process_share_heeds(&session->client.share, &session->client.request->sinks, signal,
				again))
		session_stop(session, STOPPED_BY_SIGNAL);
}

/* Call this before the device is opened, since a child must not inherit it. */
static pid_t start_local_server(const struct run_request *request, int *fd, struct error *err)
{
	const struct server_settings settings = { .bind = request->bind,
						  .quiet = true,
						  .max_line = WIRE_LINE_BYTES };
	int pair[2];
	pid_t pid;

	if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0, pair))
		return error_set(err, STATUS_CANNOT_RUN, "cannot make a socket pair: %s",
				 strerror(errno));
	pid = child_fork(pair[1], STDERR_FILENO, err);
	if (!pid)
		exit(server_run(pair[1], NULL, &settings));
	close(pair[1]);
	*fd = pair[0];
	return pid;
}

static void start_peers(struct session *session, int local_fd)
{
	const struct run_request *request = session->client.request;

	for (size_t i = 0; i < session->client.peer_count; i++) {
		struct peer *peer = &session->peers[i];

		peer->client = &session->client;
		peer->local_fd = local_fd;
		peer->index = i;
		peer->plan = plan_share(session->plan, i, session->client.peer_count);
		peer->name = request->hosts->count ? host_title(&request->hosts->list[i]) :
						     words_format("%s", session->client.self.host);
		peer_start(peer, request->hosts->count ? &request->hosts->list[i] : NULL);
	}
}

static uint64_t not_started(const struct session *session, const struct peer *peer)
{
	const struct plan *plan = &peer->plan;
	uint64_t planned = plan_attempts(plan);

	if (plan->duration_ns != UNSET)
		planned = plan_churns(plan) ? 0 : plan->connections * session->result->rounds;
	return planned - min_u64(planned, peer->tally.pair.attempts);
}

static struct words host_at_fault(const struct peer *peer)
{
	const struct client *client = peer->client;
	const char *label = client->request->label;

	if (peer->failed_here)
		return result_host_name(ROLE_CLIENT, label ? label : client->self.host);
	return label ? words_format("%s to %s", label, peer->name.text) : peer->name;
}

static void add_peer(struct session *session, struct peer *peer)
{
	const struct run_request *request = session->client.request;
	struct result *result = session->result;
	struct pair *pair = &peer->tally.pair;

	if (peer->end.was_ready)
		result_add_end(result, ROLE_CLIENT, &peer->end.facts);
	if (peer->summary)
		result_add_end(result, ROLE_SERVER, peer->summary);
	else if (peer->has_offer)
		result_add_lost_end(result, ROLE_SERVER, &peer->plan, &peer->offer.device);
	pair->client =
		words_format("%s", request->label ? request->label : session->client.self.host);
	pair->client_host = words_format("%s", session->client.self.host);
	pair->peer = peer->name;
	/* A mesh label is the host, a slash and the rank. */
	pair->server_host =
		words_format("%.*s", (int)strcspn(peer->name.text, "/"), peer->name.text);
	if (peer->offer.device.host[0])
		pair->server_host = words_format("%s", peer->offer.device.host);
	pair->not_started = not_started(session, peer);
	text_copy(pair->error, sizeof(pair->error), peer->failed ? peer->err.text : "");
	tally_add_pair(&session->client.tally, &peer->tally);
	result->evidence.challenge_answers_lost += peer->answers_lost;
	/* If the path is still broken, the diagnosis explains more than this error could. */
	if (peer->unproved && !peer->answers_lost && result->evidence.requests_delivered)
		lines_add(&result->errors,
			  "%s accepted no request, because none reached it while it checked that "
			  "this client owns the address %s",
			  peer->name.text, peer->local_port.device.address);
	if (peer->failed)
		lines_add(&result->errors, "%s: %s", host_at_fault(peer).text, peer->err.text);
	else if (peer->end.status.gave_up)
		lines_add(&result->errors,
			  "%s: no more attempts were started, because a whole --window of attempts "
			  "timed out",
			  peer->name.text);
}

static struct result *conclude(struct session *session, struct error *err)
{
	struct peer *first_ready = NULL, *first_failed = NULL;

	for (struct peer *peer = session->peers + session->client.peer_count;
	     peer-- > session->peers;) {
		first_ready = peer->end.was_ready ? peer : first_ready;
		first_failed = peer->failed ? peer : first_failed;
	}
	if (first_ready)
		process_share_report(&session->client.share, &first_ready->end.facts);
	process_share_close(&session->client.share);
	if (first_failed && !session->client.tally.began_ns && !signals_stop()) {
		*err = first_failed->err;
		err->at_server = !first_failed->failed_here;
		if (session->client.request->hosts->count)
			error_prefix(err, first_failed->failed_here ?
						  host_at_fault(first_failed).text :
						  first_failed->name.text);
		return NULL;
	}
	session->result->peak_established = (uint64_t)session->client.share.up.peak;
	EACH_PEER(session)
		add_peer(session, peer);
	return tally_close(&session->client.tally);
}

static struct result *drive(struct session *session, int local_fd, struct error *err)
{
	struct client *client = &session->client;
	struct result *result;

	tally_open(&client->tally, session->plan, client->request->job);
	session->result = client->tally.result;
	client->loop = signals_open_loop(&session->signals, on_signal, session, err);
	if (!client->loop)
		return NULL;
	system_describe(&client->self);
	/* Start reading the kernel's log before the proof of address sends the first REQ. */
	client->share.kernel_reader = kernel_reader_open();
	session_begin(session);
	start_peers(session, local_fd);
	if (session->step != SESSION_OVER)
		ev_run(client->loop, 0);
	result = conclude(session, err);
	EACH_PEER(session)
		peer_free(peer);
	return result;
}

/* A disturbed run takes the loss of its server for a disturbance, but only SIGKILL is one. */
static void reap_local_server(pid_t server, struct result *result, struct error *err)
{
	struct line death;
	int status = 0;

	waitpid(server, &status, 0);
	if (!system_is_disturbed() || !WIFSIGNALED(status) || WTERMSIG(status) == SIGKILL)
		return;
	death = line_format("the local server crashed: %s", strsignal(WTERMSIG(status)));
	if (result) {
		lines_add(&result->lab_errors, "%s", death.text);
	} else {
		error_set(err, STATUS_FAILED, "%s", death.text);
		err->crashed = true;
	}
}

struct result *run_execute(const struct run_request *request, struct error *err)
{
	/* The session is never freed, since a worker that is stuck goes on using it. */
	static struct session session;
	struct result *result = NULL;
	pid_t server = 0;
	int local_fd = -1;

	session.client.request = request;
	session.client.peer_count = max_u64(request->hosts->count, 1);
	session.plan = &request->plan;
	if (!request->dry && host_check_descriptors(&request->plan, session.client.peer_count, err))
		return NULL;
	if (!request->hosts->count && !request->plan.bare)
		server = start_local_server(request, &local_fd, err);
	session.peers = memory_new(session.client.peer_count, sizeof(*session.peers));
	if (server >= 0 && (request->dry || !engine_for(&request->plan)->require_device(err)))
		result = drive(&session, local_fd, err);
	if (server > 0) {
		/* A server that has sent its summary is already exiting. */
		if (!result || !result->ends[ROLE_SERVER].known)
			kill(server, SIGKILL);
		reap_local_server(server, result, err);
		if (request->plan.trace)
			tracer_remove_stale();
	}
	return result;
}
