/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * Handles SIGINT, SIGTERM and SIGHUP, which ask the process to stop, and SIGCHLD. An event loop
 * gets them through a signalfd, which stays correct across fork().
 */
#ifndef CMSTRESS_OS_SIGNALS_H
#define CMSTRESS_OS_SIGNALS_H

#include <ev.h>

#include "base/base.h"

enum stop_request { STOP_NONE, STOP_FIRST, STOP_AGAIN };

struct signals {
	ev_io watcher;
	int fd;
	/* @again is true for a second request to stop. */
	void (*handler)(void *owner, int signal, bool again);
	void *owner;
};

sigset_t signals_watched(void);
/* Returns the first signal that asked this process to stop, or 0. */
int signals_stop(void);
/*
 * Two functions are for code without an event loop. signals_note() records a signal that the caller
 * has received. signals_await() waits up to @seconds for one, and records it.
 */
enum stop_request signals_note(int signal);
enum stop_request signals_await(time_t seconds);
/*
 * Waits for a child, passes requests to stop on to it, and returns its wait status. The watched
 * signals must be blocked. If @tick is not NULL, it is called whenever @seconds have passed.
 */
int signals_await_child(pid_t pid, time_t seconds, void (*tick)(const void *context),
			const void *context);
/* Returns false, perhaps early, if a signal has asked this process to stop. */
bool signals_sleep_until(uint64_t until_ns);
void signals_block(bool block);
/* Blocks the watched signals, and returns a new loop that passes them to @handler, or NULL. */
struct ev_loop *signals_open_loop(struct signals *signals, void (*handler)(void *, int, bool),
				  void *owner, struct error *err);
void signals_close_loop(struct signals *signals, struct ev_loop *loop);

#endif
