/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* The client's whole run: all its peers, and the step that they have reached together. */
#ifndef CMSTRESS_CLIENT_SESSION_H
#define CMSTRESS_CLIENT_SESSION_H

#include "client/peer.h"
#include "os/signals.h"

enum session_step {
	SESSION_SETUP,
	SESSION_START_BARRIER, /* a rank of a mesh waits for the others */
	SESSION_CONNECT,
	SESSION_SETTLE, /* the servers finish their side of the handshakes */
	SESSION_HOLD_BARRIER,
	SESSION_HOLD,
	SESSION_EXPECT, /* both ends are told that DREQs are now planned */
	SESSION_DISCONNECT,
	SESSION_DRAIN, /* until every attempt has its result */
	SESSION_STAY, /* to answer a bare peer that has lost one of our DREPs */
	SESSION_FINISH,
	SESSION_OVER,
};

struct session {
	struct client client; /* first, so that a peer's client leads back here */
	const struct plan *plan;
	struct result *result; /* the tally's */
	struct signals signals;
	struct peer *peers;

	enum session_step step;
	ev_timer step_timer, deadline, ticker;
	ev_io barrier;
	bool at_barrier, stopping, behind;
	uint64_t step_began_ns, round_began_ns, attempts_before_round, batch_end;
};

#define EACH_PEER(session)                         \
	for (struct peer *peer = (session)->peers; \
	     peer < (session)->peers + (session)->client.peer_count; peer++)

/* phases.c */
void session_begin(struct session *session);
void session_stop(struct session *session, enum stopper why);

/* progress.c */
struct census session_census(const struct session *session);
void session_show_progress(const struct session *session);

#endif
