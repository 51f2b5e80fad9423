/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * One try at a packet scenario. It does no I/O: packets, notices and the time come in
 * as arguments, and it sends and calls through its stage. Packets and events reach us
 * by different ways, so each kind keeps its own order on each connection.
 */
#ifndef CMSTRESS_SCRIPT_RUN_H
#define CMSTRESS_SCRIPT_RUN_H

#include "cm/compose.h"
#include "script/script.h"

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
	uint64_t lag_ns; /* the longest that was measured around that time */
	uint64_t after_ns,
		late_ns; /* for after=: its timer's length, and by how much that is late */
	bool open; /* no statement has taken it yet; or a call has not returned */
	size_t cue; /* that made the call or timed the entry; or SIZE_MAX */
	enum verb verb;
	struct notice notice; /* the event, or the call's return */
	struct cm_mad mad;
	bool malformed;
};

/* One of the kernel's timers. It is all zeros until it has been seen to start. */
struct kernel_timer {
	uint64_t earliest_ns, latest_ns; /* it started between these */
	uint64_t due_ns; /* it cannot rightly run out before this */
	uint64_t behind_ns; /* the talk's, when it started */
};

struct connection {
	bool begun, kernel_is_active, kernel_knows_us, has_id, had_mra;
	uint32_t our_id, our_qpn, kernel_id, kernel_qpn;
	uint16_t port; /* ours: the source of our REQ, or the destination of the kernel's */
	uint64_t id; /* the puppet's number for it */
	uint64_t packet_lifetime; /* that its connect asked for, or UNSET */
	uint64_t response_timeout; /* in its last REQ: the exponent by which the kernel resends */
	uint64_t handshake_tid, our_dreq_tid, kernel_dreq_tid;
	struct cm_mad handshake; /* our REQ or REP, for its repeats */
	struct cm_mad last_sent, last_dreq, kernel_req;
	bool has_handshake, has_last_sent, has_last_dreq, had_rep;
	struct kernel_timer handshake_timer, dreq_timer, timewait;
};

enum talk_state { TALK_BINDING, TALK_RUNNING, TALK_SETTLING, TALK_FORGETTING, TALK_OVER };

enum talk_verdict {
	TALK_PASSED,
	TALK_WRONG, /* something came that should not have */
	TALK_MISTIMED, /* what was expected came early or late */
	TALK_MISSING, /* or never */
	TALK_MALFORMED, /* a packet could not be decoded */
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
	/* The longest that the hosts took to attend to us: in the whole talk, and of late. */
	uint64_t lag_ns, recent_lag_ns, recent_lag_at_ns;
	/* How far lag has put the statements behind their schedule: by now, and by @cause_ns. */
	uint64_t behind_ns, behind_at_cause_ns;
	uint64_t stepped_ns; /* when the last statement ended */
	bool overran; /* our own socket lost packets, because we read it too late */
	bool waits_for_another; /* the server has yet to finish an older call, of another talk */

	enum talk_verdict verdict;
	size_t line, failed_cue, culprit; /* where it failed, and the entry at fault or SIZE_MAX */
	uint64_t failed_ns;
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
/* For a packet that could not be decoded. @flaw is from talk_find_flaw(). */
void talk_hear_malformed(struct talk *talk, unsigned int connection, const struct cm_mad *mad,
			 const char *flaw, uint64_t now_ns);
void talk_notice(struct talk *talk, const struct notice *notice, uint64_t now_ns);
/* Goes as far as it can, once all that has arrived was handed over. Returns when to call again. */
uint64_t talk_advance(struct talk *talk, uint64_t now_ns);
/* Ends a talk that cannot go on. Unless it has failed, its verdict is TALK_CANNOT_RUN. */
void talk_cut_short(struct talk *talk, const char *why, uint64_t now_ns);

/* When it made the oldest call that has not returned, or NEVER. */
uint64_t talk_oldest_call_ns(const struct talk *talk);
/* What a timer of @nominal_ns may take, as seen from here while no host is behind. */
uint64_t talk_latest_ns(uint64_t nominal_ns);
/* Such as "b: REP local_id=0x51 ...", "accept" or "DISCONNECTED status=-110". */
void talk_describe(const struct entry *entry, char *text, size_t size);

/* talk_match.c */
struct flaw {
	struct words text; /* such as "class_version=1" */
	bool may_be_anothers; /* it is well formed, but of a kind that only other programs use */
};

/* What keeps a packet from being decoded. Sets its message to the likeliest, for talk_claims(). */
struct flaw talk_find_flaw(struct cm_mad *mad, bool is_short);

/* talk_timing.c. A host has just taken @lag_ns to attend to us, or has kept us waiting for that long so far. */
void talk_note_lag(struct talk *talk, uint64_t lag_ns, uint64_t now_ns);

/* talk_lag.c. How measured lag explains the failure of a talk that is over. Empty if it does not. */
struct words talk_lag_excuse(const struct talk *talk);

/*
 * talk_deviation.c. Whether the failure is the one that the script's "instead" statements
 * describe. With none of those, whether it is a wrong answer to the script's last check.
 */
bool talk_deviated(const struct talk *talk);

#endif
