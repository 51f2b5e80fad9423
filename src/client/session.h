/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* What the files behind run_execute() share. */
#ifndef CMSTRESS_CLIENT_SESSION_H
#define CMSTRESS_CLIENT_SESSION_H

#include "client/client.h"
#include "control/control.h"
#include "end/end.h"
#include "end/locate.h"
#include "host/signals.h"
#include "result/tally.h"

#define MOST_ADDRESSES 4

enum peer_stage {
	PEER_DIALING,
	PEER_AWAIT_OFFER,
	PEER_AWAIT_READY,
	PEER_OPENING,
	PEER_RUNNING,
	PEER_CLOSING,
	PEER_DONE
};

/* A slot's attempt, until it has its row. */
struct pending {
	struct record *server;
	uint64_t joined; /* one more than the last attempt that got its row */
	bool ended_here, told_worker;
};

/* One server, or the world for a bare server, with this process's end of the run against it. */
struct peer {
	struct session *session;
	size_t index;
	struct words name;
	struct plan plan;
	enum peer_stage stage;

	union address addresses[MOST_ADDRESSES];
	int address_count, dialed;
	ev_io dialer;
	ev_timer ticker;
	struct control control;
	struct offer offer;
	struct place place;
	union address target;
	struct end end;

	struct pending *pending;
	uint64_t unjoined;
	uint64_t ready_ns, progress_ns, orders, orders_settled;
	struct end_facts *summary;
	bool has_offer, lost, failed;
	struct error err;
	struct pair_tally tally;
};

enum session_step {
	SESSION_SETUP,
	SESSION_START_BARRIER,
	SESSION_CONNECT,
	SESSION_SETTLE,
	SESSION_HOLD_BARRIER,
	SESSION_HOLD,
	SESSION_EXPECT,
	SESSION_DISCONNECT,
	SESSION_DRAIN,
	SESSION_SERVE,
	SESSION_FINISH,
	SESSION_OVER,
};

struct session {
	const struct run_request *request;
	const struct plan *plan;
	struct ev_loop *loop;
	struct signals signals;
	struct process_share share;
	struct device_facts self;
	struct peer *peers;
	size_t peer_count;
	bool checked, has_stuck_worker;

	enum session_step step;
	ev_timer step_timer, deadline, ticker;
	ev_io barrier;
	bool at_barrier, stopping;
	uint64_t step_began_ns, round_began_ns, attempts_before_round, batch_end;

	struct tally tally;
};

/* dial.c */
bool peer_resolve(struct peer *peer, const struct host *host);
void peer_dial(struct peer *peer);
void peer_hang_up(struct peer *peer);

/* peer.c */
void peer_open_bare(struct peer *peer);
/* When a server that is being waited for counts as lost, or NEVER. */
uint64_t peer_gives_up_ns(const struct peer *peer);
void peer_fail(struct peer *peer, const struct error *err);
void peer_greet(struct peer *peer, int fd);
void peer_order_here(struct peer *peer, enum order_type type, uint64_t value);
void peer_order_there(struct peer *peer, enum order_type type, uint64_t value);
bool peer_settled(const struct peer *peer);
/* Whether every attempt that started has its row. */
bool peer_drained(const struct peer *peer);
void peer_finish(struct peer *peer);
void peer_free(struct peer *peer);

/* join.c */
void join_own(struct end *end, uint32_t slot);
/* False if the server names an attempt that is not under way. */
bool join_records(struct peer *peer, const record_list *list);
bool join_done(struct peer *peer, const done_list *list);
/* Once no more records can come, gives a row to every attempt that has ended. */
void join_rest(struct peer *peer);

/* phases.c */
void session_begin(struct session *session);
/* Moves on as far as the peers allow. Call after anything has changed. */
void session_advance(struct session *session);
void session_stop(struct session *session, enum stopper why);

/* progress.c */
void session_sample(struct session *session);
void session_show_progress(struct session *session);

static inline bool peer_is_talking(const struct peer *peer)
{
	return peer->control.open && !peer->summary;
}

#endif
