/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * Admission of clients, in the listening process. It takes each new control connection through
 * the --allow list and the proof of the key, up to the hello that carries the client's plan.
 */
#ifndef CMSTRESS_SERVER_ADMISSION_H
#define CMSTRESS_SERVER_ADMISSION_H

#include "control/control.h"
#include "server/server.h"

/* When this many are waiting, a new connection closes the oldest, so idle ones block nobody. */
#define MOST_WAITING 256

/* A connection that has not sent its hello yet. */
struct waiting {
	struct control control; /* first, so that its callbacks can find the rest */
	struct words name;
	struct key_text challenge; /* empty until the client has asked for one */
};

struct admission {
	/* The caller sets these, and zeroes the rest. */
	const struct server_settings *settings;
	struct ev_loop *loop;
	/* Serves an admitted client, or fills @err for it. @fd is closed here afterwards. */
	int (*start_run)(void *owner, int fd, const struct hello *hello, struct error *err);
	void *owner;

	struct waiting waiting[MOST_WAITING];
};

/* Takes over @fd, a connection that was just accepted from @client. */
void admission_add(struct admission *admission, int fd, const union address *client);
/* Closes every connection that is still waiting. */
void admission_close(struct admission *admission);

#endif
