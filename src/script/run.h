/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * One run of a packet scenario. A run does no I/O: the kernel's packets, the agent's replies and
 * the time come in as arguments, and its own packets and calls leave through a struct script_io.
 * Packets come over the link and events over the control channel, so their order is checked only
 * within each kind, on each connection.
 */
#ifndef CMSTRESS_SCRIPT_RUN_H
#define CMSTRESS_SCRIPT_RUN_H

#include "cm/compose.h"
#include "cm/observer.h"
#include "script/script.h"

/* A run fails once it has recorded this many entries, since the kernel is flooding it. */
#define SCRIPT_MOST_ENTRIES 2000

/* What all the runs against one server share: the path, facts of the server, and the way out. */
struct script_io {
	struct cm_path path;
	uint64_t kernel_guid; /* or UNSET */
	uint64_t kernel_ack_delay;
	uint64_t kernel_port; /* or UNSET */
	bool keeps_tids;
	bool is_software; /* the server's device is software, so no adapter rewrites IP headers */
	/* What the network has been seen to deliver from the kernel: see script_note_headers(). */
	uint64_t delivered_dscps; /* a bit for each */
	bool keeps_hop_limit;
	/* @headers has the fields that the scenario names. It comes back with those that were sent. */
	void (*send)(void *context, const struct cm_mad *mad, struct cm_headers *headers);
	void (*call)(void *context, const struct agent_request *call);
	void *context;
};

enum script_entry_kind { ENTRY_SENT, ENTRY_HEARD, ENTRY_CALL, ENTRY_EVENT };

/* One packet, call or event of the run. */
struct script_entry {
	enum script_entry_kind kind;
	unsigned int connection;
	uint64_t at_ns;
	uint64_t lag_ns; /* the longest lag that was measured around that time */
	uint64_t after_ns, late_ns; /* with after=: how long it took, and how late that is */
	bool open; /* no statement has taken it yet; or a call has not returned */
	size_t statement; /* the one that made the call or timed the entry, or SIZE_MAX */
	enum agent_op op;
	struct agent_reply reply; /* the event, or the call's return */
	struct cm_mad mad;
	struct cm_headers headers;
	bool malformed;
};

/* One of the kernel's timers. The struct is all zeros until the timer is seen to start. */
struct kernel_timer {
	uint64_t earliest_ns, latest_ns; /* the timer started between these two times */
	uint64_t due_ns; /* a sound timer cannot run out before this */
	uint64_t behind_ns; /* how far the run was behind when the timer started */
};

/* One of a scenario's connections, a to d. */
struct script_conn {
	/* The kernel's end, as far as the statements have taken its packets and events. */
	struct cm_observer kernel;
	struct kernel_timer timers[CM_TIMER_COUNT];
	enum role kernel_role; /* ROLE_CLIENT once the scenario has made it connect */

	uint32_t our_id, our_qpn, kernel_id, kernel_qpn;
	uint64_t handshake_tid, our_dreq_tid, kernel_dreq_tid;
	uint16_t port; /* ours: the source of our REQ, or the destination of the kernel's */
	uint64_t port_space; /* what its connect asked for */
	uint32_t request_id; /* of our SIDR_REQs */
	uint32_t q_key; /* of the kernel's UD id, as its connect reported it */
	uint64_t packet_lifetime; /* what its connect asked for, or UNSET */
	uint64_t response_timeout; /* in its last REQ: the exponent by which the kernel resends */
	uint64_t id; /* the agent's number for its rdma_cm id */
	bool has_id;

	/* Packets that later ones are made from or checked against, as numbers of entries; or 0. */
	size_t handshake; /* our first REQ or REP with no wrong field, of which repeats are copies */
	size_t last_sent, last_dreq, kernel_req; /* the kernel's is a REQ or a SIDR_REQ */
	size_t last_sidr_req, open_sidr_req; /* the program has yet to answer the open one */
};

enum script_state {
	SCRIPT_BINDING,
	SCRIPT_RUNNING,
	SCRIPT_SETTLING,
	SCRIPT_FORGETTING,
	SCRIPT_OVER
};

enum script_verdict {
	SCRIPT_PASSED,
	SCRIPT_WRONG, /* something came that should not have */
	SCRIPT_MISTIMED, /* what was expected came early or late */
	SCRIPT_MISSING, /* what was expected never came */
	SCRIPT_MALFORMED, /* a packet could not be decoded */
	SCRIPT_STUCK, /* a call did not return */
	SCRIPT_CANNOT_RUN,
};

struct script_run {
	const struct script *script;
	const struct script_io *io;
	uint64_t number, guid;
	enum script_state state;
	uint16_t listener;
	uint64_t port_space; /* the listener's */
	uint64_t kernel_timeout; /* the response timeout in the kernel's last REQ, or Linux's */
	struct script_conn connections[SCRIPT_CONNECTIONS];
	LIST_OF(struct script_entry) entries;

	size_t statement;
	uint64_t began_ns, ended_ns, statement_began_ns;
	uint64_t cause_ns; /* when the latest unbroken series of sends and calls began */
	bool was_causing;
	/* Lag is how long a busy host delayed the run. The peaks are overall and recent. */
	uint64_t lag_ns, recent_lag_ns, recent_lag_at_ns;
	/* How far lag has put the statements behind their schedule: by now, and by @cause_ns. */
	uint64_t behind_ns, behind_at_cause_ns;
	uint64_t stepped_ns; /* when the last statement ended */
	bool overran; /* our own socket lost packets, because we read it too late */
	bool waits_for_another; /* the server is still busy with an older call of another run */

	enum script_verdict verdict;
	size_t line, failed_statement;
	size_t culprit; /* the culprit is the entry at fault, or SIZE_MAX */
	uint64_t failed_ns;
	char expected[256], observed[256];
};

/*
 * Starts the run. @number is its number at the agent, below AGENT_MAX_RUNS. Its ids and ports are
 * made from @serial, which must differ from that of every recent run.
 */
void script_run_begin(struct script_run *run, const struct script *script,
		      const struct script_io *io, uint64_t number, uint64_t serial,
		      uint64_t now_ns);
void script_run_free(struct script_run *run);
/*
 * Returns how well a packet fits the best of the run's connections, and sets @connection to that
 * one. 0 means that the packet is not this run's.
 */
unsigned int script_run_match_score(const struct script_run *run, const struct cm_mad *mad,
				    unsigned int *connection);
/* @headers may be NULL. */
void script_run_receive(struct script_run *run, unsigned int connection, const struct cm_mad *mad,
			const struct cm_headers *headers, uint64_t now_ns);
/* Takes a packet that could not be decoded. @flaw is from script_find_flaw(). */
void script_run_receive_malformed(struct script_run *run, unsigned int connection,
				  const struct cm_mad *mad, const char *flaw, uint64_t now_ns);
void script_run_take_reply(struct script_run *run, const struct agent_reply *reply,
			   uint64_t now_ns);
/*
 * Carries out as many statements as it can, and returns when to call it again. Hand over all that
 * has arrived first, or the run may take it for missing.
 */
uint64_t script_run_advance(struct script_run *run, uint64_t now_ns);
/* Ends a run that cannot go on. Unless it has already failed, its verdict is SCRIPT_CANNOT_RUN. */
void script_run_cut_short(struct script_run *run, const char *why, uint64_t now_ns);

/* Returns when the run made its oldest call that has not returned, or NEVER. */
uint64_t script_run_oldest_call_ns(const struct script_run *run);
/* The longest that a timer of @nominal_ns may appear to take while no host is behind. */
uint64_t script_latest_ns(uint64_t nominal_ns);
/* Such as "b: REP local_id=0x51 ...", "accept" or "DISCONNECTED status=-110". */
void script_describe_entry(const struct script_entry *entry, char *text, size_t size);

/* run_match.c. What is wrong with a packet that could not be decoded. */
struct flaw {
	struct words text; /* such as "class_version=1" */
	bool may_be_anothers; /* the packet is of a kind that only other programs use */
};

/*
 * Finds the flaw, and sets the packet's message to the likeliest one, so that
 * script_run_match_score() can look for its run.
 */
struct flaw script_find_flaw(struct cm_mad *mad, bool is_short);

/* run_timing.c. Notes that a host delayed the run by @lag_ns, or has done so far. */
void script_run_note_lag(struct script_run *run, uint64_t lag_ns, uint64_t now_ns);

/* run_headers.c. Learns what the network leaves unchanged from any packet of the kernel's. */
void script_note_headers(struct script_io *io, const struct cm_headers *headers, bool is_probe);
/* Returns the service level that the fabric may have dropped a failed run's packets for, or 0. */
uint64_t script_run_silent_sl(const struct script_run *run);

/* run_lag.c. Says how measured lag explains a finished run's failure. Empty if it does not. */
struct words script_run_lag_excuse(const struct script_run *run);

/*
 * run_deviation.c. Whether the failure is the one that the script's "instead" statements describe.
 * If it has none of those, then whether the failure is a wrong answer to its last check.
 */
bool script_run_deviated(const struct script_run *run);

#endif
