/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * One try at a packet scenario. It does no I/O: packets, notices and the time come in
 * as arguments, and it sends and calls through its stage. Packets and events reach us
 * by different ways, so each kind keeps its own order on each connection.
 */
#ifndef CMSTRESS_TALK_TALK_H
#define CMSTRESS_TALK_TALK_H

#include "cm/compose.h"
#include "talk/script.h"

/* The kernel's side of a talk that went on for longer than this is a flood. */
#define TALK_MOST_ENTRIES 2000

/* What the talks of one session share. */
struct talk_stage {
	struct cm_path path;
	uint64_t kernel_guid; /* or UNSET */
	uint64_t kernel_ack_delay;
	bool keeps_tids;
	void (*send)(void *context, const struct cm_mad *mad);
	void (*call)(void *context, const struct call *call);
	void *context;
};

enum entry_kind { ENTRY_SENT, ENTRY_HEARD, ENTRY_CALL, ENTRY_EVENT };

/* One thing that happened. */
struct entry {
	enum entry_kind kind;
	unsigned int connection;
	uint64_t at_ns;
	bool open; /* no statement has taken it yet; or a call has not returned */
	size_t cue; /* of a call, or SIZE_MAX if it is our own */
	enum verb verb;
	struct notice notice; /* the event, or the call's return */
	struct cm_mad mad;
};

/* When something happened in the kernel: not before one moment, and by another. 0 if it has not. */
struct instant {
	uint64_t earliest_ns, latest_ns;
};

struct connection {
	bool begun, kernel_is_active, kernel_knows_us, has_id, had_mra;
	uint32_t our_id, our_qpn, kernel_id, kernel_qpn;
	uint16_t port; /* ours: the source of our REQ, or the destination of the kernel's */
	uint64_t id; /* the puppet's number for it */
	uint64_t packet_lifetime; /* that its connect asked for, or UNSET */
	uint64_t handshake_tid, our_dreq_tid, kernel_dreq_tid;
	struct cm_mad handshake; /* our REQ or REP, for its repeats */
	struct cm_mad last_sent, last_dreq, kernel_req;
	bool has_handshake, has_last_sent, has_last_dreq, had_rep;
	/* What started each of the kernel's timers. */
	struct instant handshake_timer, dreq_timer, timewait;
};

enum talk_state { TALK_BINDING, TALK_RUNNING, TALK_SETTLING, TALK_FORGETTING, TALK_OVER };

enum talk_verdict {
	TALK_PASSED,
	TALK_WRONG, /* something came that should not have */
	TALK_MISTIMED, /* or came early, late or never, as a slow host or a lost packet can make it */
	TALK_STUCK, /* a call did not return */
	TALK_CANNOT_RUN,
};

struct talk {
	const struct script *script;
	const struct talk_stage *stage;
	uint64_t number, guid;
	enum talk_state state;
	uint16_t listener;
	struct connection connections[SCRIPT_CONNECTIONS];
	LIST_OF(struct entry) entries;

	size_t cue;
	uint64_t began_ns, ended_ns, cue_began_ns;
	uint64_t cause_ns; /* when the last run of sends and calls began */
	bool was_causing;
	/* The longest that the hosts took to attend to us meanwhile. The stage keeps it up to date. */
	uint64_t lag_ns;
	bool waits_for_another; /* the server has yet to finish an older call, of another talk */

	enum talk_verdict verdict;
	size_t line, culprit; /* where it failed, and the entry at fault or SIZE_MAX */
	char expected[256], observed[256];
};

/* @number is below CALL_MOST_TALKS. @serial must differ from that of any recent talk. */
void talk_begin(struct talk *talk, const struct script *script, const struct talk_stage *stage,
		uint64_t number, uint64_t serial, uint64_t now_ns);
void talk_free(struct talk *talk);
/* How surely a packet is one of its connections': 0 for not at all. */
unsigned int talk_claims(const struct talk *talk, const struct cm_mad *mad,
			 unsigned int *connection);
void talk_hear(struct talk *talk, unsigned int connection, const struct cm_mad *mad,
	       uint64_t now_ns);
void talk_notice(struct talk *talk, const struct notice *notice, uint64_t now_ns);
/* Goes as far as it can, once all that has arrived was handed over. Returns when to call again. */
uint64_t talk_advance(struct talk *talk, uint64_t now_ns);

/* When it made the oldest call that has not returned, or NEVER. */
uint64_t talk_oldest_call_ns(const struct talk *talk);
/* What a timer of @nominal_ns may take, as seen from here. */
uint64_t talk_latest_ns(const struct talk *talk, uint64_t nominal_ns);
/* Such as "b: REP local_id=0x51 ...", "accept" or "DISCONNECTED status=-110". */
void talk_describe(const struct entry *entry, char *text, size_t size);

#endif
