/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Shared by the files that make up a script run. Nothing else includes this. */
#ifndef CMSTRESS_SCRIPT_RUN_STEPS_H
#define CMSTRESS_SCRIPT_RUN_STEPS_H

#include "script/run.h"

/* What a statement expected, beside what came. */
struct mismatch {
	struct words expected, observed;
};

/* Describes a field that differs, and returns false. */
static inline bool match_differ(struct mismatch *mismatch, const char *name, struct words expected,
				struct words observed)
{
	mismatch->expected = words_format(" with %s=%s", name, expected.text);
	mismatch->observed = words_format(" with %s=%s", name, observed.text);
	return false;
}

/* run.c. Past the last statement, this returns the last. */
const struct statement *script_run_statement_at(const struct script_run *run, size_t index);

/* The packet of entry @number. Entry 0 is the run's own bind, whose packet is all zeros. */
static inline const struct cm_mad *packet_at(const struct script_run *run, size_t number)
{
	return &run->entries.items[number].mad;
}

static inline bool kernel_is_active(const struct script_conn *connection)
{
	return connection->kernel_role == ROLE_CLIENT;
}

/* Whether the kernel has had the message that tells it our id. */
static inline bool kernel_knows_us(const struct script_conn *connection)
{
	return cm_observer_has_seen(&connection->kernel, CM_INBOUND,
				    kernel_is_active(connection) ? CM_REP : CM_REQ);
}

/* The kernel's request on a connection that it has begun. */
static inline enum cm_message kernel_request(const struct script_conn *connection)
{
	return connection->port_space == CM_PORT_SPACE_TCP ? CM_REQ : CM_SIDR_REQ;
}

/* The number of the entry of our SIDR_REQ that the kernel's SIDR_REP answers, or 0. */
static inline size_t sidr_req_answered_by(const struct script_run *run,
					  const struct script_conn *connection,
					  const struct cm_mad *rep)
{
	const size_t open = connection->open_sidr_req;

	if (open && cm_get(packet_at(run, open), CM_REQUEST_ID) == cm_get(rep, CM_REQUEST_ID))
		return open;
	return connection->last_sidr_req;
}

static inline bool has_begun(const struct script_conn *connection)
{
	return connection->last_sent || kernel_is_active(connection);
}

/* The entries before @entry, in order. */
#define EACH_EARLIER(earlier, run, entry)                                                  \
	for (const struct script_entry *earlier = (run)->entries.items; earlier < (entry); \
	     earlier++)

/* run_history.c */
/* Whether @earlier is of the same connection, or is a packet of ours that @entry may answer. */
bool history_concerns(const struct script_entry *earlier, const struct script_entry *entry);
/* The last such packet before @entry, or NULL. */
const struct script_entry *history_last(const struct script_run *run,
					const struct script_entry *entry,
					enum script_entry_kind kind, enum cm_message message);
/* The last such call of its connection before @entry that did not fail, or NULL. */
const struct script_entry *history_call(const struct script_run *run,
					const struct script_entry *entry, enum agent_op op);

/* run_timing.c */
/* When the packet or event of a statement with after= may come, if no host is behind. */
struct window {
	uint64_t earliest_ns, latest_ns;
};

/* The timer that can have brought the kernel's packet or event, or CM_TIMER_NONE. */
enum cm_timer timer_behind(const struct script_entry *entry);
/* The statement's time, with "response" as its connection's REQ gave it; UNSET if it has none. */
uint64_t timing_length_ns(const struct script_run *run, const struct statement *statement);
/* The statement's timer. If nothing showed it to start, it counts from the last sends and calls. */
struct kernel_timer timing_start_of(const struct script_run *run,
				    const struct statement *statement);
struct window timing_window(const struct script_run *run, const struct statement *statement);
/* Notes that the kernel's packet or event shows @timer to have started, at @earliest_ns or later. */
void timing_note_started(struct script_run *run, const struct script_entry *entry,
			 enum cm_timer timer, uint64_t earliest_ns);
/* Notes that a packet of ours has just started @timer. */
void timing_note_caused(struct script_run *run, const struct script_entry *entry,
			enum cm_timer timer);
/* The longest lag that was measured shortly before @now_ns. */
uint64_t timing_recent_lag_ns(const struct script_run *run, uint64_t now_ns);
/* Notes the end of a step that was to take @planned_ns. */
void timing_end_step(struct script_run *run, uint64_t planned_ns, uint64_t now_ns);

/* run_packets.c */
void packets_name_connections(struct script_run *run, uint64_t serial);
/* Fills in the packet of @entry as the statement says. */
void packets_compose(struct script_run *run, const struct statement *statement,
		     struct script_entry *entry);
/* Learns the kernel's ids and state from its packet. Returns the timer that the packet started. */
enum cm_timer packets_learn(struct script_run *run, const struct script_entry *entry);

/* The values that the fields of the kernel's packet must have when the scenario names none. */
struct usual {
	struct cm_mad mad;
	bool checked[CM_FIELD_COUNT];
};

/* run_bytes.c */
/* Fills in every field that is not checked yet. */
void bytes_hold_rest(const struct script_run *run, const struct script_entry *entry,
		     struct usual *usual);
bool bytes_reserved_are_clear(const struct cm_mad *mad, struct mismatch *mismatch);

/* run_headers.c */
bool headers_match(const struct script_run *run, const struct statement *statement,
		   const struct script_entry *entry, struct mismatch *mismatch);

/* run_qp.c */
/* The attributes of the passive id that our @req made. @rep is the kernel's, or NULL. */
void qp_expect_passive(const struct script_run *run, const struct script_entry *req,
		       const struct cm_mad *rep, struct qp_attrs *expected);
/* Checks the attributes that go with a packet or an event. Most have none, and so are right. */
bool qp_is_right(const struct script_run *run, const struct script_entry *entry,
		 struct qp_mismatch *mismatch);

/* run_match.c */
/* Whether an entry of the right kind is what the statement expects, leaving its time aside. */
bool match_entry(const struct script_run *run, const struct statement *statement,
		 const struct script_entry *entry, struct mismatch *mismatch);
/* What the statement expects, such as "b: REP". */
struct words match_subject(const struct statement *statement);

#endif
