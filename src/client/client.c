// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "client/session.h"
#include "end/checks.h"
#include "host/child.h"
#include "host/system.h"
#include "server/server.h"

static void on_signal(void *owner, int signal, bool again)
{
	struct session *session = owner;
	const struct run_sinks *sinks = &session->request->sinks;

	if (signal == SIGCHLD)
		return;
	if (again) {
		tracer_close(session->share.tracer);
		_exit(STATUS_SIGNAL + signal);
	}
	session->tally.result->signal = (uint64_t)signal;
	if (sinks->note)
		sinks->note(sinks->context, "stopping; signal again to exit at once");
	session_stop(session, STOPPED_BY_SIGNAL);
}

/* Before this process opens the device, which a child must not inherit. */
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
	pid = child_fork(pair[1], err);
	if (!pid)
		exit(server_run(pair[1], NULL, &settings));
	close(pair[1]);
	*fd = pair[0];
	return pid;
}

static struct words name_of(const struct host *host)
{
	if (host->label[0])
		return words_format("%s", host->label);
	if (!host->port)
		return words_format("%s", host->name);
	return words_format(strchr(host->name, ':') ? "[%s]:%u" : "%s:%u", host->name, host->port);
}

static void start_peers(struct session *session, int local_fd)
{
	const struct run_request *request = session->request;

	for (size_t i = 0; i < session->peer_count; i++) {
		struct peer *peer = &session->peers[i];

		peer->session = session;
		peer->index = i;
		peer->plan = plan_share(session->plan, i, session->peer_count);
		peer->name = request->hosts->count ? name_of(&request->hosts->list[i]) :
						     words_format("%s", session->self.host);
		if (request->hosts->count && !peer_resolve(peer, &request->hosts->list[i]))
			continue;
		if (session->plan->bare)
			peer_open_bare(peer);
		else if (request->hosts->count)
			peer_dial(peer);
		else
			peer_greet(peer, local_fd);
	}
}

static uint64_t not_started(const struct session *session, const struct peer *peer)
{
	const struct plan *plan = &peer->plan;
	uint64_t planned = plan_attempts(plan);

	if (session->request->bare_server)
		planned = plan->duration_ns == UNSET ? or_default(session->request->bare_limit, 0) :
						       0;
	else if (plan->duration_ns != UNSET)
		planned = plan_churns(plan) ? 0 : plan->connections * session->tally.result->rounds;
	return planned - min_u64(planned, peer->tally.pair.attempts);
}

static void add_peer(struct session *session, struct peer *peer)
{
	const struct run_request *request = session->request;
	struct result *result = session->tally.result;
	struct pair *pair = &peer->tally.pair;

	if (peer->end.was_ready)
		result_add_end(result, peer->end.setup.role, &peer->end.facts);
	if (peer->summary)
		result_add_end(result, ROLE_SERVER, peer->summary);
	else if (peer->has_offer)
		result_add_lost_end(result, ROLE_SERVER, &peer->plan, &peer->offer.device);
	pair->client = words_format("%s", request->label ? request->label : session->self.host);
	pair->client_host = words_format("%s", session->self.host);
	pair->peer = peer->name;
	/* A mesh label is the host, a slash and the rank. */
	pair->server_host =
		words_format("%.*s", (int)strcspn(peer->name.text, "/"), peer->name.text);
	if (peer->offer.device.host[0])
		pair->server_host = words_format("%s", peer->offer.device.host);
	pair->not_started = not_started(session, peer);
	text_copy(pair->error, sizeof(pair->error), peer->failed ? peer->err.text : "");
	tally_add_pair(&session->tally, &peer->tally);
	if (request->bare_server)
		result->pairs.count = 0;
	if (peer->failed)
		lines_add(&result->errors, "%s%s%s: %s", request->label ? request->label : "",
			  request->label ? " to " : "", peer->name.text, peer->err.text);
	else if (peer->end.status.gave_up)
		lines_add(&result->errors,
			  "%s: no more attempts were started, since a whole window timed out",
			  peer->name.text);
}

static struct result *conclude(struct session *session, struct error *err)
{
	struct peer *first_ready = NULL, *first_failed = NULL;

	for (struct peer *peer = session->peers + session->peer_count; peer-- > session->peers;) {
		first_ready = peer->end.was_ready ? peer : first_ready;
		first_failed = peer->failed ? peer : first_failed;
	}
	process_share_close(&session->share, first_ready ? &first_ready->end.facts : NULL);
	if (first_failed && !session->tally.began_ns && !session->signals.first) {
		*err = first_failed->err;
		if (session->request->hosts->count)
			error_prefix(err, first_failed->name.text);
		return NULL;
	}
	session->tally.result->peak_established = (uint64_t)session->share.up.peak;
	for (size_t i = 0; i < session->peer_count; i++)
		add_peer(session, &session->peers[i]);
	return tally_close(&session->tally, err);
}

static struct result *drive(struct session *session, int local_fd, struct error *err)
{
	struct result *result;

	if (tally_open(&session->tally, session->plan, session->request->job, err))
		return NULL;
	session->loop = signals_open_loop(&session->signals, on_signal, session, err);
	if (!session->loop)
		return NULL;
	system_describe(&session->self);
	session_begin(session);
	start_peers(session, local_fd);
	session_advance(session);
	if (session->step != SESSION_OVER)
		ev_run(session->loop, 0);
	result = conclude(session, err);
	for (size_t i = 0; i < session->peer_count; i++) {
		session->has_stuck_worker |= session->peers[i].end.stuck;
		peer_free(&session->peers[i]);
	}
	if (!session->has_stuck_worker)
		signals_close_loop(&session->signals, session->loop);
	signals_block(false);
	return result;
}

struct result *run_execute(const struct run_request *request, struct error *err)
{
	const size_t peer_count = max_u64(request->hosts->count, 1);
	struct session *session = calloc(1, sizeof(*session));
	struct peer *peers = calloc(peer_count, sizeof(*peers));
	struct result *result = NULL;
	pid_t server = 0;
	int local_fd = -1;

	if (!request->dry && checks_require_descriptors(&request->plan, peer_count, err))
		server = -1;
	else if (!request->hosts->count && !request->plan.bare)
		server = start_local_server(request, &local_fd, err);
	if (!session || !peers) {
		error_set(err, STATUS_CANNOT_RUN, "out of memory");
	} else if (server >= 0 && (request->dry || !engine_default()->require_device(err))) {
		session->request = request;
		session->plan = &request->plan;
		session->peers = peers;
		session->peer_count = peer_count;
		result = drive(session, local_fd, err);
		result_free(session->tally.result);
	}
	if (server > 0) {
		/* One that sent its summary is already on its way out. */
		if (!result || !result->ends[ROLE_SERVER].known)
			kill(server, SIGKILL);
		waitpid(server, NULL, 0);
		if (request->plan.trace)
			tracer_remove_stale();
	}
	if (!session || !session->has_stuck_worker) {
		free(peers);
		free(session);
	}
	return result;
}
