/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* One server, with this process's end of the run against it. */
#ifndef CMSTRESS_CLIENT_PEER_H
#define CMSTRESS_CLIENT_PEER_H

#include "base/spares.h"
#include "client/client.h"
#include "client/dial.h"
#include "control/control.h"
#include "end/end.h"
#include "end/preflight.h"

struct peer;

/* What all the peers share. */
struct client {
	const struct run_request *request;
	struct ev_loop *loop;
	struct process_share share;
	struct device_facts self;
	size_t peer_count;
	struct tally tally;
	/* Called after anything has happened to a peer. */
	void (*changed)(struct client *client);
	/* Set for packet scenarios. It takes the peer over once the server's agent is ready. */
	void (*ready_for_calls)(struct peer *peer);
};

enum peer_state {
	PEER_DIALING, /* looking up its name, and then connecting */
	PEER_AWAIT_OFFER,
	PEER_CHECKING, /* this host's preflight checks, or the proof of our address */
	PEER_AWAIT_READY,
	PEER_OPENING,
	PEER_RUNNING,
	PEER_CLOSING,
	PEER_DONE
};

/* What is known of a slot's attempt, until its two records are joined. */
struct pending {
	struct end_record *server;
	uint64_t joined; /* one more than the last attempt that was joined */
	bool ended_here, told_worker;
};

struct peer {
	struct client *client;
	size_t index;
	struct words name;
	struct plan plan;
	enum peer_state state;

	struct async_call async_call;
	struct dial dial;
	int local_fd; /* to the server on this host, if that is the peer */
	ev_timer ticker;
	struct control control;
	struct offer offer;
	struct rails rails;
	struct local_port local_port;
	union address target;
	struct end end;

	struct pending *pending;
	struct spares spare_records; /* for pending.server */
	uint64_t unjoined;
	uint32_t server_overdue;
	struct resent server_resent, attributed[ROLE_COUNT];
	uint64_t ready_ns, server_epoch_us, progress_ns, orders, orders_settled;
	struct end_facts *summary;
	uint64_t answers_lost;
	bool has_progressed; /* since @progress_ns */
	bool told_cm_timeout;
	bool unproved; /* we did not prove our address, so the server accepts no request */
	bool has_offer, challenged, disconnecting, lost, failed;
	bool failed_here; /* the error is this host's, not the server's */
	struct error err;
	struct pair_tally tally;
};

/* greet.c: takes a peer as far as peer_run(). @host is NULL for the server on this host. */
void peer_start(struct peer *peer, const struct host *host);

/* peer.c */
/* Opens the control channel on @fd, and watches the server's progress. */
void peer_attach(struct peer *peer, int fd,
		 void (*on_greeting)(struct control *, const struct message *));
struct ib_target peer_ib_target(const struct peer *peer);
/* Opens the client's end, toward the RDMA ports in @ready. */
void peer_run(struct peer *peer, const struct ready *ready);
/* When a server that is being waited for counts as lost, or NEVER. */
uint64_t peer_gives_up_ns(const struct peer *peer);
/* Closes the control channel, and cancels whatever was on its way to opening it. */
void peer_hang_up(struct peer *peer);
/* Abandons the run against this server. peer_fail_here() blames the client's host. */
void peer_fail(struct peer *peer, const struct error *err);
void peer_fail_here(struct peer *peer, const struct error *err);
/* The next functions give an order to the client's end, and to the server's. */
void peer_order_here(struct peer *peer, enum order_type type, uint64_t value);
void peer_order_there(struct peer *peer, enum order_type type, uint64_t value);
/* Whether both ends have carried out every order so far. */
bool peer_settled(const struct peer *peer);
/* Whether every attempt that started has been joined into its result. */
bool peer_drained(const struct peer *peer);
/* Closes both ends. The peer is PEER_DONE once the summary has come, or cannot. */
void peer_finish(struct peer *peer);
void peer_free(struct peer *peer);

/* join.c */
/* The end's handler for an attempt that has finished at the client. */
void join_local(struct end *end, uint32_t slot);
/*
 * The join functions return false if the batch is malformed, or names an attempt that is not under
 * way.
 */
bool join_records(struct peer *peer, struct batch_reader batch);
bool join_done(struct peer *peer, struct batch_reader batch);
/* Once no more records can come, joins every attempt that has ended here. */
void join_rest(struct peer *peer);

static inline bool peer_has_control(const struct peer *peer)
{
	return peer->control.open && !peer->summary;
}

#endif
