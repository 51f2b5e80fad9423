/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * The caller makes a call scenario's calls at one end, or at both if they are on one host. It is a
 * process of its own, which forks another for the calls. So a call that never returns, and a crash
 * inside librdmacm, leave someone to report them.
 */
#ifndef CMSTRESS_CALLER_CALLER_H
#define CMSTRESS_CALLER_CALLER_H

#include <ev.h>
#include <sys/types.h>

#include "calls/messages.h"
#include "facts/facts.h"
#include "os/address.h"

#define CALLER_BOTH_ENDS (1U << ROLE_CLIENT | 1U << ROLE_SERVER)

struct caller_setup {
	unsigned int ends; /* a bit for each enum role that it plays */
	struct device_facts device;
	union address address;
	/* If set, a request is dropped unless its answers would go to this GID and LID. */
	bool guards;
	uint8_t peer_gid[16];
	uint16_t peer_lid;
};

struct caller_link {
	pid_t pid; /* 0 if there is none */
	int fd;
	struct ev_loop *loop;
	ev_io reader;
	/* @message is NULL once the caller's process has gone. */
	void (*heard)(void *owner, const struct call_message *message);
	void *owner;
};

/* Call it before this process first uses librdmacm, whose state a child cannot take over. */
int caller_fork(struct caller_link *caller, struct error *err);
/* The caller answers with CALLS_HOST; or with CALLS_RESULT, if it cannot make calls here. */
void caller_open(struct caller_link *caller, const struct caller_setup *setup, struct ev_loop *loop,
		 void (*heard)(void *, const struct call_message *), void *owner);
/* Returns false if the caller has gone, or is too far behind. */
bool caller_send(struct caller_link *caller, const struct call_message *message);
void caller_close(struct caller_link *caller);

#endif
