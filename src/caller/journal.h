/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * The memory that the executor shares with its supervisor. The executor notes each call here before
 * it makes it, so the supervisor can tell what happened even if the executor is stuck or dead.
 */
#ifndef CMSTRESS_CALLER_JOURNAL_H
#define CMSTRESS_CALLER_JOURNAL_H

#include <semaphore.h>
#include <stdatomic.h>

#include "caller/places.h"

/* The main thread, those that read events and refuse requests, and two sets for a race's branches. */
#define JOURNAL_THREADS (3 + 2 * CALL_MOST_BRANCHES)

/* A call or an event. */
struct journal_entry {
	uint64_t step, at_ns;
	unsigned int line, branch; /* 0 for the clean-up, and outside a race */
	enum role end;
	enum call_op op;
	enum call_event event;
	char name[CALL_NAME_BYTES];
	int status;
	bool returned, offending;
};

struct journal_thread {
	pid_t tid;
	_Atomic uint64_t since_ns; /* when its call began, or 0 between calls */
	struct journal_entry call;
	uint64_t entry; /* the call's number in the journal */
	bool may_block; /* the call is on a synchronous id, so it waits for an event */
};

struct journal {
	/* The supervisor writes these, and then posts @wake. */
	sem_t wake;
	struct caller_setup setup;
	struct places places;
	struct call_start start;
	_Atomic uint64_t round, peer_steps;
	uint64_t peer_ports[CALL_MOST_NAMES];
	_Atomic bool stops;

	/* The executor writes these. */
	struct call_result result;
	bool is_spent; /* the executor exits after this round */
	_Atomic bool awaits_peer;
	_Atomic uint64_t active_ns; /* when a thread last began a statement or ended a call */
	uint64_t began_ns, next_qpn;
	_Atomic uint64_t counts[CALL_COUNTS], entry_count;
	struct journal_entry entries[CALL_TRACE_STEPS]; /* the latest */
	struct journal_thread threads[JOURNAL_THREADS];
};

/* Returns the entry's number. */
uint64_t journal_add(struct journal *journal, const struct journal_entry *entry);
/* Returns NULL if later entries have taken its place. */
struct journal_entry *journal_find(struct journal *journal, uint64_t number);
void journal_begin_call(struct journal *journal, struct journal_thread *thread,
			const struct journal_entry *call);
void journal_end_call(struct journal *journal, struct journal_thread *thread, int status);
void journal_trace(struct journal *journal, struct call_trace *trace);
/* Such as "rdma_destroy_id()". */
struct words journal_function(enum call_op op);

#endif
