// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * The server's listening process: it owns the TCP port, and forks and reaps a child for each run.
 * It never calls librdmacm or verbs, since a device that it had open could not be removed for as
 * long as the server ran.
 */
#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/memory.h"
#include "observe/tracer.h"
#include "os/async_writer.h"
#include "os/child.h"
#include "os/signals.h"
#include "server/admission.h"
#include "server/limits.h"

struct running {
	pid_t pid;
	struct load load;
};

struct listener {
	struct server_settings *settings;
	struct ev_loop *loop;
	struct signals signals;
	int fd, status;
	/*
	 * Each run's stderr. The listener prints its lines, so a run need not wait for a slow
	 * reader of the log.
	 */
	int log_fds[2];
	ev_io acceptor, log;
	ev_timer pause;
	struct admission admission;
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

static void stop_accepting(struct listener *listener)
{
	if (listener->closing)
		return;
	listener->closing = true;
	ev_io_stop(listener->loop, &listener->acceptor);
	ev_timer_stop(listener->loop, &listener->pause);
	close(listener->fd);
	admission_close(&listener->admission);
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

static int start_run(void *owner, int fd, const struct hello *hello, struct error *err)
{
	struct listener *listener = owner;
	struct running *run;

	/* A run that has just ended must not count against the limits. */
	reap(listener);
	if (check_limits(listener, &hello->plan, err))
		return -1;
	run = &listener->running[listener->run_count];
	run->load = limits_load_of(&hello->plan);
	run->pid = child_fork(fd, listener->log_fds[1], err);
	if (!run->pid)
		exit(server_run(fd, hello, listener->settings));
	if (run->pid < 0)
		return -1;
	listener->run_count++;
	if (listener->settings->once && !hello->dry && !hello->probe)
		stop_accepting(listener);
	return 0;
}

static void on_pause_over(struct ev_loop *loop, ev_timer *watcher, int events)
{
	ev_io_start(loop, &((struct listener *)watcher->data)->acceptor);
}

static void on_acceptable(struct ev_loop *loop, ev_io *watcher, int events)
{
	struct listener *listener = watcher->data;
	union address client = { 0 };
	socklen_t size = sizeof(client);
	const int fd = accept4(listener->fd, &client.any, &size, SOCK_NONBLOCK | SOCK_CLOEXEC);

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
	admission_add(&listener->admission, fd, &client);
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
		server_log(settings, "open to anyone %s, because the server has no --key-file",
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
	int status = -1;

	listener->settings = settings;
	listener->running = memory_new(settings->max_clients, sizeof(*listener->running));
	listener->loop = signals_open_loop(&listener->signals, on_signal, listener, err);
	if (listener->loop) {
		listener->admission.settings = settings;
		listener->admission.loop = listener->loop;
		listener->admission.start_run = start_run;
		listener->admission.owner = listener;
		status = serve(listener, err);
		signals_close_loop(&listener->signals, listener->loop);
	}
	free(listener->running);
	free(listener);
	return status;
}
