/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * Carries the scripted engine's CM messages, called letters here, between processes. It keeps their
 * order, loses none and never blocks.
 */
#ifndef CMSTRESS_SCRIPTED_POST_H
#define CMSTRESS_SCRIPTED_POST_H

#include "conn/event.h"

struct mailbox {
	uint16_t port;
	uint32_t slot, generation;
};

struct letter {
	struct mailbox to, from;
	struct conn_event event;
	uint8_t data[64];
};

struct queue {
	struct letter *letters;
	size_t first, end, room;
};

struct post {
	int fd;
	uint16_t port;
	struct queue own, outgoing;
};

/* Port 0 takes a free one. Close it even on failure. */
int post_open(struct post *post, uint16_t port);
void post_close(struct post *post);
/* A letter to a port that nobody has is lost. Returns 0 or -ENOMEM. */
int post_send(struct post *post, const struct letter *letter);
bool post_receive(struct post *post, struct letter *letter);
uint64_t post_next_due_ns(const struct post *post);

#endif
