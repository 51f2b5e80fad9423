/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Requests to stop, and SIGCHLD, as loop events, through a signalfd, which survives fork() sanely. */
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
/* The first signal that asked this process to stop, or 0. */
int signals_stop(void);
/* For code that has no loop: of a signal that it took, and of one that comes in @seconds. */
enum stop_request signals_note(int signal);
enum stop_request signals_await(time_t seconds);
void signals_block(bool block);
/* A loop, with signals going to @handler. NULL on failure. */
struct ev_loop *signals_open_loop(struct signals *signals, void (*handler)(void *, int, bool),
				  void *owner, struct error *err);
void signals_close_loop(struct signals *signals, struct ev_loop *loop);

#endif
