/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Shared by the files that make up the state machine. Nothing else includes this. */
#ifndef CMSTRESS_CONN_CONN_STEPS_H
#define CMSTRESS_CONN_CONN_STEPS_H

#include "conn/conn_pool.h"

/* conn.c */
void conn_enter(struct conn_pool *pool, struct conn *conn, enum conn_state state);
void conn_mark(struct conn_pool *pool, struct conn *conn, enum mark mark);
/* Raises EVENT_ALARM after @after_ns, but only once the events that came before then were read. */
void conn_deadline(struct conn_pool *pool, struct conn *conn, uint64_t after_ns);
/* The same, for a deadline that allows for the kernel's @wait and so may need correcting. */
void conn_await(struct conn_pool *pool, struct conn *conn, enum cm_wait wait, uint64_t after_ns);
void conn_pause(struct conn_pool *pool, struct conn *conn, uint64_t for_ns);
/* Whether the plan picks this attempt for @fault. If so, the record notes the fault. */
bool conn_fault(const struct conn_pool *pool, struct conn *conn, unsigned int fault);
/* Leaves a message unanswered, with a deadline by which the other end has certainly given up. */
void conn_never_answer(struct conn_pool *pool, struct conn *conn, enum cm_wait wait);
/* If --delay picks this attempt for @step, enters @state, starts the delay and returns true. */
bool conn_delay(struct conn_pool *pool, struct conn *conn, enum delay_step step,
		enum conn_state state);
/* If --abort picks this attempt for @state, ends the attempt and returns true. */
bool conn_aborts(struct conn_pool *pool, struct conn *conn, enum abort_state state);
/* Records a failure, unless the attempt already has one. It does not end the attempt. */
void conn_fail(const struct conn_pool *pool, struct conn *conn, enum outcome outcome,
	       enum cause cause, int32_t status);
/* Performs @action. If that fails, so does the attempt, which the caller must then end. */
bool conn_try(struct conn_pool *pool, struct conn *conn, enum action action,
	      enum outcome on_failure);
/* Destroys the connection and hands over its record. */
void conn_finish(struct conn_pool *pool, struct conn *conn);
void conn_end(struct conn_pool *pool, struct conn *conn, enum outcome outcome, enum cause cause,
	      int32_t status);
void conn_count_up(struct conn_pool *pool, struct conn *conn, bool up);

/* conn_open.c. These return false for an event that does not fit the state. */
bool conn_open_event(struct conn_pool *pool, struct conn *conn, const struct conn_event *event);
void conn_open_alarm(struct conn_pool *pool, struct conn *conn);
/* Sends the REQ, REP or RTU for which the QP has been made ready. */
void conn_send_prepared(struct conn_pool *pool, struct conn *conn);

/* conn_burst.c. Sends that message with the next burst. Its preparation began at @began. */
void conn_burst_add(struct conn_pool *pool, struct conn *conn, enum mark began);
void conn_burst_send(struct conn_pool *pool);

/* conn_data.c */
void conn_established(struct conn_pool *pool, struct conn *conn);
void conn_data_event(struct conn_pool *pool, struct conn *conn, const struct conn_event *event);
void conn_data_alarm(struct conn_pool *pool, struct conn *conn);

/* conn_close.c */
bool conn_close_event(struct conn_pool *pool, struct conn *conn, const struct conn_event *event);
void conn_close_alarm(struct conn_pool *pool, struct conn *conn);
void conn_answer_dreq(struct conn_pool *pool, struct conn *conn);

#endif
