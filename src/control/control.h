/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* The control channel: lines of JSON and binary batches, with heartbeats. It never blocks. */
#ifndef CMSTRESS_CONTROL_CONTROL_H
#define CMSTRESS_CONTROL_CONTROL_H

#include <ev.h>

#include "control/wire.h"

struct control {
	struct ev_loop *loop;
	/* Either callback may call control_close(), but the struct must outlive the call. */
	void (*message)(struct control *control, const struct message *message);
	void (*lost)(struct control *control, const char *why);
	/* If set, it is called just before a silent peer is dropped, and may send a message. */
	void (*silent)(struct control *control);
	void *owner;
	int fd;
	bool open;
	ev_io reader, writer;
	ev_timer ticker;

	char *in, *out;
	size_t in_length, longest_line;
	size_t out_sent, out_length, out_room, most_unsent;
	const char *broken;

	struct batch_writer done, records;

	uint64_t opened_ns, heard_ns, silence_ns;
	uint64_t ticked_ns, woke_ns;
	bool wants_message; /* incoming bytes do not reset the timeout; the owner does that */
	bool delivers_long_lines; /* as MESSAGE_UNKNOWN, before the connection is dropped */
	bool sends_heartbeats;
	bool closes_when_sent;
};

/* Takes over @fd. */
void control_open(struct control *control, struct ev_loop *loop, int fd, size_t longest_line,
		  void (*message)(struct control *, const struct message *),
		  void (*lost)(struct control *, const char *), void *owner);
/* Allows longer lines from now on. */
void control_widen(struct control *control, size_t longest_line);
/* Reads what has arrived. A timer calls this before it gives up, in case input is waiting. */
void control_receive(struct control *control);
/* Queues and sends a message. A failure is reported by a later call of lost(). */
void control_send(struct control *control, const struct message *message);
/*
 * The control_add functions add to a batch. Call control_flush() after the last, and as soon as one
 * returns false.
 */
bool control_add_done(struct control *control, uint32_t slot, uint64_t attempt);
bool control_add_record(struct control *control, const struct end_record *end_record,
			struct resent resent);
void control_flush(struct control *control);
/* If this process runs out of memory, it will tell the client at @fd. Pass -1 to cancel that. */
void control_report_no_memory_to(int fd);
void control_close(struct control *control);

#endif
