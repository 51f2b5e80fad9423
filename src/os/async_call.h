/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Work that may block, such as a name lookup, done on a thread of its own so that a loop goes on. */
#ifndef CMSTRESS_OS_ASYNC_CALL_H
#define CMSTRESS_OS_ASYNC_CALL_H

#include <ev.h>

#include "base/base.h"

struct async_call_kind {
	const char *name; /* for "... has not returned" */
	size_t size; /* of its data */
	/* May outlive the errand, so it must touch only @data and what lasts as long as the process. */
	void (*work)(void *data);
	/* On the loop's thread, with either the data or why there is none. */
	void (*done)(void *owner, void *data, const struct error *err);
};

struct async_call {
	struct async_call_job *job; /* NULL unless it is under way */
	struct ev_loop *loop;
	void *owner;
	ev_async finished;
	ev_timer ticker;
};

/* Works on a copy of @data. Gives up after @patience_ns, or 30 s if that is longer. */
void async_call_start(struct async_call *call, struct ev_loop *loop,
		      const struct async_call_kind *kind, const void *data, uint64_t patience_ns,
		      void *owner);
/* done() will not be called. */
void async_call_cancel(struct async_call *call);

#endif
