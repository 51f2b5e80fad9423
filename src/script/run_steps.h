/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Shared by the files that make up a talk. Nothing else includes this. */
#ifndef CMSTRESS_SCRIPT_RUN_STEPS_H
#define CMSTRESS_SCRIPT_RUN_STEPS_H

#include "script/run.h"

/* What a statement expected, beside what came. */
struct mismatch {
	struct words expected, observed;
};

/* talk.c */
/* Past the last statement, it is the last. */
const struct statement *script_run_statement_at(const struct script_run *run, size_t index);

/* talk_timing.c */
/* When what a cue with after= expects may come, if no host is behind. */
struct window {
	uint64_t earliest_ns, latest_ns;
};

/* The cue's time, with "response" as its connection's REQ gave it; or UNSET if it has none. */
uint64_t timing_length_ns(const struct script_run *run, const struct statement *statement);
/* The cue's timer. One that nothing seen has started counts from the last sends and calls. */
struct kernel_timer timing_start_of(const struct script_run *run,
				    const struct statement *statement);
struct window timing_window(const struct script_run *run, const struct statement *statement);
/* The timer that the entry shows to have started, no sooner than @earliest_ns. */
struct kernel_timer timing_started_by(const struct script_run *run,
				      const struct script_entry *entry, uint64_t earliest_ns,
				      bool is_timewait);
/* The longest lag that was measured shortly before @now_ns. */
uint64_t timing_recent_lag_ns(const struct script_run *run, uint64_t now_ns);
/* A step that was to take @planned_ns has ended. */
void timing_end_step(struct script_run *run, uint64_t planned_ns, uint64_t now_ns);

/* talk_packets.c */
void packets_name_connections(struct script_run *run, uint64_t serial);
void packets_compose(struct script_run *run, const struct statement *statement, struct cm_mad *mad,
		     uint64_t now_ns);
/* Takes from the kernel's packet what later ones are made from and checked against. */
void packets_learn(struct script_conn *connection, const struct cm_mad *mad);
/* By the handshake's fields: the least that the kernel's resend interval, or its timewait, lasts. */
uint64_t packets_shortest_timer_ns(const struct script_conn *connection, bool of_timewait);

/* talk_match.c: whether the entry, which is of the right kind, is what the cue expects. Its time aside. */
bool match_entry(const struct script_run *run, const struct statement *statement,
		 const struct script_entry *entry, struct mismatch *mismatch);
struct words match_subject(const struct statement *statement);

#endif
