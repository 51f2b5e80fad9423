// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * The listening process. It never touches librdmacm or verbs: an open device
 * could not be removed for as long as the server ran.
 */
#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/memory.h"
#include "cm/compose.h"
#include "control/control.h"
#include "observe/tracer.h"
#include "os/async_writer.h"
#include "os/child.h"
#include "os/signals.h"
#include "os/system.h"
#include "server/limits.h"

/* Connections that have yet to send a plan. The oldest makes way, so they block nobody. */
#define MOST_WAITING 256
#define HELLO_PATIENCE (30 * SECOND)
#define PROOF_PATIENCE (5 * SECOND)

struct waiting {
	struct control control;
	struct words name;
	struct key_text challenge; /* empty until it has knocked */
};

struct running {
	pid_t pid;
	struct load load;
};

struct listener {
	struct server_settings *settings;
	struct ev_loop *loop;
	struct signals signals;
	int fd, status;
	/* The runs' lines come through here, so that none ends with some unwritten. */
	int log_fds[2];
	ev_io acceptor, log;
	ev_timer pause;
	struct waiting waiting[MOST_WAITING];
	struct running *running;
	size_t run_count;
	bool closing;
};

static int check_limits(struct listener *listener, const struct plan *plan, struct error *err)
{
	struct load others = { .runs = listener->run_count };

	if (!listener->run_count)
		listener->settings->free_memory = limits_free_memory();
	for (size_t i = 0; i < listener->run_count; i++) {
		others.connections += listener->running[i].load.connections;
		others.memory += listener->running[i].load.memory;
	}
	return limits_check(listener->settings, plan, &others, err);
}

static void turn_away(struct waiting *waiting, const struct message *answer)
{
	const struct listener *listener = waiting->control.owner;
	char unread[4096];

	server_log(listener->settings, "%s: refused: %s", waiting->name.text, answer->error.text);
	control_send(&waiting->control, answer);
	/* Unread bytes would turn the close into a reset, which could lose the answer. */
	recv(waiting->control.fd, unread, sizeof(unread), MSG_DONTWAIT);
	control_close(&waiting->control);
}

static void refuse(struct waiting *waiting, const struct error *err)
{
	turn_away(waiting, &(struct message){ .type = MESSAGE_ERROR, .error = *err });
}

static void deny(struct waiting *waiting, const char *why)
{
	struct message answer = { .type = MESSAGE_ERROR, .denied = true };

	error_set(&answer.error, STATUS_CANNOT_RUN, "%s", why);
	turn_away(waiting, &answer);
}

static void stop_accepting(struct listener *listener)
{
	if (listener->closing)
		return;
	listener->closing = true;
	ev_io_stop(listener->loop, &listener->acceptor);
	ev_timer_stop(listener->loop, &listener->pause);
	close(listener->fd);
	for (size_t i = 0; i < MOST_WAITING; i++)
		control_close(&listener->waiting[i].control);
}

static int start_run(struct listener *listener, struct waiting *waiting, const struct hello *hello,
		     struct error *err)
{
	struct running *run = &listener->running[listener->run_count];

	run->load = limits_load_of(&hello->plan);
	run->pid = child_fork(waiting->control.fd, listener->log_fds[1], err);
	if (!run->pid)
		exit(server_run(waiting->control.fd, hello, listener->settings));
	if (run->pid < 0)
		return -1;
	listener->run_count++;
	control_close(&waiting->control);
	if (listener->settings->once && !hello->dry && !hello->probe)
		stop_accepting(listener);
	return 0;
}

static void relay_log(const struct listener *listener)
{
	char line[4096];

	for (ssize_t length;
	     (length = recv(listener->log_fds[0], line, sizeof(line), MSG_DONTWAIT)) > 0;)
		async_log("%.*s", (int)length, line);
}

static void on_log(struct ev_loop *loop, ev_io *watcher, int events)
{
	relay_log(watcher->data);
}

static void reap(struct listener *listener)
{
	int status;

	for (pid_t pid; (pid = waitpid(-1, &status, WNOHANG)) > 0;) {
		for (size_t i = 0; i < listener->run_count; i++)
			if (listener->running[i].pid == pid)
				listener->running[i] = listener->running[--listener->run_count];
		listener->status = WIFEXITED(status) ? WEXITSTATUS(status) : STATUS_FAILED;
		if (WIFSIGNALED(status)) {
			server_log(listener->settings, "the run in process %d died: %s", pid,
				   strsignal(WTERMSIG(status)));
			tracer_remove_stale();
		}
	}
}

static int fit_to_engine(struct hello *hello, enum engine_kind engine, struct error *err)
{
	hello->plan.engine = engine;
	if (!plan_has_own_cm(&hello->plan))
		return 0;
	if (hello->wants_agent)
		return error_set(err, STATUS_CANNOT_RUN,
				 "this server has a CM of its own, and so no kernel to test");
	if (hello->messages_optional)
		hello->plan.messages = 0;
	return 0;
}

static int fit_to_partition(struct plan *plan, uint64_t pkey, struct error *err)
{
	if (!pkey)
		return 0;
	if (plan->pkey != UNSET && !cm_same_partition(plan->pkey, pkey))
		return error_set(err, STATUS_CANNOT_RUN,
				 "--pkey %#06x is outside the server's --pkey %#06x",
				 (unsigned int)plan->pkey, (unsigned int)pkey);
	plan->pkey = pkey;
	return 0;
}

static void on_hello(struct control *control, const struct message *message)
{
	struct waiting *waiting = (struct waiting *)(void *)control;
	struct listener *listener = control->owner;
	struct hello hello = message->hello;
	struct error err;

	reap(listener);
	if (message->other_protocol)
		deny(waiting, message->error.text);
	else if (message->type == MESSAGE_KNOCK && !listener->settings->key.is_set)
		deny(waiting,
		     "it has no key, and is open to anyone: give it --key-file, or leave ours out");
	else if (wire_expect(message, MESSAGE_HELLO, &err) ||
		 fit_to_engine(&hello, (enum engine_kind)listener->settings->engine, &err) ||
		 fit_to_partition(&hello.plan, listener->settings->pkey, &err) ||
		 check_limits(listener, &hello.plan, &err) ||
		 start_run(listener, waiting, &hello, &err))
		refuse(waiting, &err);
}

/* It counts from now, so that a stall of ours is not held against the client. */
static void allow_time(struct waiting *waiting, uint64_t patience_ns)
{
	const struct listener *listener = waiting->control.owner;

	waiting->control.heard_ns = system_now_ns();
	waiting->control.silence_ns =
		min_u64(listener->settings->max_idle_ns,
			max_u64(listener->settings->least_patience_ns, patience_ns));
}

static void await_hello(struct waiting *waiting)
{
	waiting->control.message = on_hello;
	waiting->control.hears_long_lines = false;
	allow_time(waiting, HELLO_PATIENCE);
}

/* Each connection gets one challenge of its own, and one try at it. */
static void on_stranger(struct control *control, const struct message *message)
{
	struct waiting *waiting = (struct waiting *)(void *)control;
	const struct server_settings *settings = ((struct listener *)control->owner)->settings;

	if (message->other_protocol) {
		deny(waiting, message->error.text);
	} else if (message->type == MESSAGE_KNOCK && !waiting->challenge.text[0]) {
		waiting->challenge = key_challenge();
		control_send(control, &(struct message){ .type = MESSAGE_CHALLENGE,
							 .challenge = waiting->challenge });
		allow_time(waiting, PROOF_PATIENCE);
	} else if (message->type != MESSAGE_PROOF || !waiting->challenge.text[0]) {
		deny(waiting, "it serves only clients that have its key: give --key-file");
	} else if (!key_is_proved(&settings->key, &waiting->challenge, &message->proof)) {
		deny(waiting, "the client's key is not the server's");
	} else {
		control_widen(control, settings->max_line);
		await_hello(waiting);
	}
}

static void on_silent(struct control *control)
{
	struct message answer = { .type = MESSAGE_ERROR, .denied = true };

	error_set(&answer.error, STATUS_CANNOT_RUN,
		  "the client's %s did not come within %s; is its host or the network overloaded?",
		  control->message == on_hello ? "plan" : "proof of the key",
		  units_ns(control->silence_ns).text);
	control_send(control, &answer);
}

static void on_lost(struct control *control, const char *why)
{
	const struct listener *listener = control->owner;

	server_log(listener->settings, "%s: no plan came: %s",
		   ((struct waiting *)(void *)control)->name.text, why);
}

static struct waiting *make_room(struct listener *listener)
{
	struct waiting *oldest = NULL;

	for (struct waiting *at = listener->waiting; at < listener->waiting + MOST_WAITING; at++) {
		if (!at->control.open)
			return at;
		if (!oldest || at->control.opened_ns < oldest->control.opened_ns)
			oldest = at;
	}
	control_close(&oldest->control);
	return oldest;
}

static bool is_allowed(const struct allowed *allowed, const union address *address)
{
	for (size_t i = 0; i < allowed->count; i++)
		if (subnet_holds(&allowed->list[i], address))
			return true;
	return !allowed->count;
}

static void on_pause_over(struct ev_loop *loop, ev_timer *watcher, int events)
{
	ev_io_start(loop, &((struct listener *)watcher->data)->acceptor);
}

static void on_acceptable(struct ev_loop *loop, ev_io *watcher, int events)
{
	struct listener *listener = watcher->data;
	const bool has_key = listener->settings->key.is_set;
	union address client = { 0 };
	socklen_t size = sizeof(client);
	const int fd = accept4(listener->fd, &client.any, &size, SOCK_NONBLOCK | SOCK_CLOEXEC);
	struct waiting *waiting;

	if (fd < 0) {
		/* Out of descriptors, the socket stays readable: retrying at once would spin. */
		if (errno != EAGAIN && errno != ECONNABORTED) {
			ev_io_stop(loop, watcher);
			ev_timer_set(&listener->pause, 0.2, 0);
			ev_timer_start(loop, &listener->pause);
		}
		return;
	}
	address_unmap(&client);
	waiting = make_room(listener);
	waiting->name = address_text(&client, true);
	waiting->challenge.text[0] = '\0';
	control_open(&waiting->control, loop, fd,
		     has_key ? KEY_LINE_BYTES : listener->settings->max_line, on_stranger, on_lost,
		     listener);
	waiting->control.wants_message = waiting->control.hears_long_lines = true;
	waiting->control.silent = on_silent;
	allow_time(waiting, PROOF_PATIENCE);
	if (!has_key)
		await_hello(waiting);
	if (!is_allowed(&listener->settings->allowed, &client))
		deny(waiting,
		     words_format("%s is not in the server's --allow list", waiting->name.text)
			     .text);
}

static void on_signal(void *owner, int signal, bool again)
{
	struct listener *listener = owner;

	if (signal == SIGCHLD) {
		reap(listener);
	} else {
		stop_accepting(listener);
		for (size_t i = 0; i < listener->run_count; i++)
			kill(listener->running[i].pid, again ? SIGKILL : SIGTERM);
	}
	if (again || (listener->closing && !listener->run_count))
		ev_break(listener->loop, EVBREAK_ALL);
}

static int open_port(const struct server_settings *settings, uint16_t *port, struct error *err)
{
	union address address = { .v6.sin6_family = AF_INET6 };
	int fd = socket(AF_INET6, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
	socklen_t size = sizeof(address);
	const int yes = 1, no = 0;

	if (fd < 0) {
		address.any.sa_family = AF_INET;
		fd = socket(AF_INET, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
	}
	address_set_port(&address, (uint16_t)settings->port);
	setsockopt(fd, IPPROTO_IPV6, IPV6_V6ONLY, &no, sizeof(no));
	setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &yes, sizeof(yes));
	if (fd >= 0 && !bind(fd, &address.any, address_size(&address)) && !listen(fd, SOMAXCONN) &&
	    !getsockname(fd, &address.any, &size)) {
		*port = address_port(&address);
		return fd;
	}
	error_set(err, STATUS_CANNOT_RUN, "cannot listen on TCP port %" PRIu64 ": %s",
		  settings->port, strerror(errno));
	if (fd >= 0)
		close(fd);
	return -1;
}

static bool allows_only_loopback(const struct allowed *allowed)
{
	struct subnet v4, v6;

	subnet_read("127.0.0.0/8", &v4);
	subnet_read("::1", &v6);
	for (const struct subnet *at = allowed->list; at < allowed->list + allowed->count; at++) {
		const struct subnet *loopback = at->base.any.sa_family == AF_INET ? &v4 : &v6;

		if (at->bits < loopback->bits || !subnet_holds(loopback, &at->base))
			return false;
	}
	return allowed->count;
}

static int serve(struct listener *listener, struct error *err)
{
	const struct server_settings *settings = listener->settings;
	uint16_t port = 0;

	if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, listener->log_fds))
		return error_set(err, STATUS_CANNOT_RUN, "cannot make a socket pair: %s",
				 strerror(errno));
	listener->fd = open_port(settings, &port, err);
	if (listener->fd < 0)
		return -1;
	ev_io_init(&listener->acceptor, on_acceptable, listener->fd, EV_READ);
	ev_timer_init(&listener->pause, on_pause_over, 0, 0);
	ev_io_init(&listener->log, on_log, listener->log_fds[0], EV_READ);
	listener->acceptor.data = listener->pause.data = listener->log.data = listener;
	ev_io_start(listener->loop, &listener->log);
	ev_io_start(listener->loop, &listener->acceptor);
	server_log(settings, "listening on port %u", port);
	if (!settings->key.is_set && !allows_only_loopback(&settings->allowed))
		server_log(settings, "open to anyone %s, since it has no --key-file",
			   settings->allowed.count ? "in its --allow list" : "who can reach it");
	if (settings->listening)
		settings->listening(port);
	ev_run(listener->loop, 0);
	relay_log(listener);
	return signals_stop() ? STATUS_SIGNAL + signals_stop() : listener->status;
}

int server_listen(struct server_settings *settings, struct error *err)
{
	struct listener *listener = memory_new(1, sizeof(*listener));
	struct running *running = memory_new(settings->max_clients, sizeof(*running));
	int status = error_set(err, STATUS_CANNOT_RUN, "out of memory");

	if (listener && running) {
		listener->settings = settings;
		listener->running = running;
		listener->loop = signals_open_loop(&listener->signals, on_signal, listener, err);
		if (listener->loop) {
			status = serve(listener, err);
			signals_close_loop(&listener->signals, listener->loop);
		}
	}
	free(running);
	free(listener);
	return status;
}
