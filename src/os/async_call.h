/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Runs a call that may block, such as a name lookup, on its own thread, off the event loop. */
#ifndef CMSTRESS_OS_ASYNC_CALL_H
#define CMSTRESS_OS_ASYNC_CALL_H

#include <ev.h>

#include "base/base.h"

struct async_call_kind {
	const char *name; /* for "... has not returned" */
	size_t size; /* of the data that work() is given */
	/*
	 * Runs on the new thread. It can outlive a timeout or a cancellation, so it must touch
	 * only @data and what lasts as long as the process.
	 */
	void (*work)(void *data);
	/* Runs on the loop's thread. If @data is NULL, the call failed, and @err says why. */
	void (*done)(void *owner, void *data, const struct error *err);
};

struct async_call {
	struct async_call_job *job; /* NULL unless a call is in progress */
	struct ev_loop *loop;
	void *owner;
	ev_async finished;
	ev_timer ticker;
};

/*
 * Starts work() on a copy of @data. Gives up after @patience_ns, or 30 s if that is longer. If no
 * thread can be started, done() is called before this returns.
 */
void async_call_start(struct async_call *call, struct ev_loop *loop,
		      const struct async_call_kind *kind, const void *data, uint64_t patience_ns,
		      void *owner);
/* Abandons the call in progress, if there is one. done() will not be called. */
void async_call_cancel(struct async_call *call);

#endif
