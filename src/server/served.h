/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* One run at a server, as run.c, opening.c and served.c share it. */
#ifndef CMSTRESS_SERVER_SERVED_H
#define CMSTRESS_SERVER_SERVED_H

#include "end/end.h"
#include "os/signals.h"
#include "server/agent_proxy.h"
#include "server/caller_proxy.h"

struct served {
	const struct server_settings *settings;
	struct ev_loop *loop;
	struct signals signals;
	struct control control;
	ev_timer farewell, watchdog;
	struct hello hello;
	struct local_port local_port;
	struct async_call async_call;
	struct validation validation;
	struct ready ready;
	struct process_share share;
	struct end end;
	struct agent_proxy proxy; /* used in place of @end for packet scenarios */
	struct caller_proxy calls; /* likewise for call scenarios */
	struct words client;

	/*
	 * When repeated messages are counted, a slot's record is held until the client has finished
	 * the attempt too, since a late DREQ still belongs in that record.
	 */
	/* by slot: one more than the last attempt that the client finished */
	uint64_t *client_done;
	bool *held;

	uint64_t epoch_ns, orders, orders_answered, attempts, failed, overdue;
	uint64_t moved_ns; /* when the run last made progress, by any sign */
	bool has_hello, has_address, is_local, sent_offer, sent_ready, sent_stopping, sent_last;
	bool kernel_failed; /* while scenarios ran */
	enum status status;
};

/* opening.c */
void opening_take_hello(struct served *served, const struct hello *hello);
/* False if the "open" message is out of its turn, or names no address that could be reached. */
bool opening_take_address(struct served *served, const struct message *message);

/* served.c */
void served_open_end(struct served *served);
void served_on_changed(struct end *end);
void served_send_record(struct served *served, uint32_t slot);
/* Sends the records and the list of finished attempts that have gathered. */
void served_flush(struct served *served);
void served_send_stopping(struct served *served, const char *why, bool at_once);
/* Sends the last message of the run. The loop ends once the client has it, or after 5 s. */
void served_send_last(struct served *served, const struct message *message);
void served_refuse(struct served *served, const struct error *err);
/* Sends what the kernel has logged since the last call. */
void served_send_kernel_log(struct served *served);
/* Whether this client may see more than the first line of each of the kernel's reports. */
bool served_shares_traces(const struct served *served);
/* The address of one end of a control connection, or all zeros for a Unix socket. */
union address served_address(int fd, enum role whose);

#endif
