// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "os/signals.h"

#include <sys/signalfd.h>
#include <sys/wait.h>
#include <unistd.h>

#include "os/loop.h"
#include "os/system.h"

/* timeout(1) and mpirun signal a process and then its group. Signals this close count as one. */
#define SAME_REQUEST (200 * MS)

static int first;
static uint64_t first_ns;

sigset_t signals_watched(void)
{
	struct sigaction hangup;
	sigset_t set;

	sigemptyset(&set);
	sigaddset(&set, SIGINT);
	sigaddset(&set, SIGTERM);
	sigaddset(&set, SIGCHLD);
	/* Under nohup(1), SIGHUP is ignored, and must not stop the run. */
	if (!sigaction(SIGHUP, NULL, &hangup) && hangup.sa_handler != SIG_IGN)
		sigaddset(&set, SIGHUP);
	return set;
}

int signals_stop(void)
{
	return first;
}

enum stop_request signals_note(int signal)
{
	if (signal <= 0 || signal == SIGCHLD)
		return STOP_NONE;
	if (first)
		return system_now_ns() - first_ns > SAME_REQUEST ? STOP_AGAIN : STOP_NONE;
	first = signal;
	first_ns = system_now_ns();
	return STOP_FIRST;
}

enum stop_request signals_await(time_t seconds)
{
	sigset_t set = signals_watched();

	sigdelset(&set, SIGCHLD);
	return signals_note(sigtimedwait(&set, NULL, &(struct timespec){ .tv_sec = seconds }));
}

int signals_await_child(pid_t pid, time_t seconds, void (*tick)(const void *context),
			const void *context)
{
	const struct timespec period = { .tv_sec = seconds };
	const sigset_t set = signals_watched();
	int status = 0;

	if (signals_stop())
		kill(pid, signals_stop());
	while (!waitpid(pid, &status, WNOHANG)) {
		const int signal = sigtimedwait(&set, NULL, tick ? &period : NULL);

		if (signal < 0 && tick)
			tick(context);
		if (signals_note(signal) != STOP_NONE)
			kill(pid, signal);
	}
	return status;
}

bool signals_sleep_until(uint64_t until_ns)
{
	const sigset_t set = signals_watched();

	/* Once at least, so that a caller that is always late still sees a signal. */
	do {
		const uint64_t ns = until_ns - min_u64(until_ns, system_now_ns());

		signals_note(sigtimedwait(
			&set, NULL,
			&(struct timespec){ (time_t)(ns / SECOND), (long)(ns % SECOND) }));
	} while (!signals_stop() && system_now_ns() < until_ns);
	return !signals_stop();
}

void signals_block(bool block)
{
	const sigset_t set = signals_watched();

	pthread_sigmask(block ? SIG_BLOCK : SIG_UNBLOCK, &set, NULL);
}

static void on_readable(struct ev_loop *loop, ev_io *watcher, int events)
{
	struct signals *signals = watcher->data;
	struct signalfd_siginfo info;

	while (read(signals->fd, &info, sizeof(info)) == sizeof(info)) {
		const int signal = (int)info.ssi_signo;
		const enum stop_request request = signals_note(signal);

		if (signal == SIGCHLD || request != STOP_NONE)
			signals->handler(signals->owner, signal, request == STOP_AGAIN);
	}
}

struct ev_loop *signals_open_loop(struct signals *signals, void (*handler)(void *, int, bool),
				  void *owner, struct error *err)
{
	const sigset_t set = signals_watched();
	struct ev_loop *loop = loop_new(err);

	if (!loop)
		return NULL;
	*signals = (struct signals){ .fd = signalfd(-1, &set, SFD_NONBLOCK | SFD_CLOEXEC),
				     .handler = handler,
				     .owner = owner };
	if (signals->fd < 0) {
		loop_failure(err);
		ev_loop_destroy(loop);
		return NULL;
	}
	signals_block(true);
	ev_io_init(&signals->watcher, on_readable, signals->fd, EV_READ);
	signals->watcher.data = signals;
	ev_io_start(loop, &signals->watcher);
	return loop;
}

void signals_close_loop(struct signals *signals, struct ev_loop *loop)
{
	ev_loop_destroy(loop);
	close(signals->fd);
}
