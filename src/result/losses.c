// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "result/losses.h"

#include "cm/timers.h"

/* A message that a CM resends until it is answered. A time is 0 if that never happened. */
struct cm_exchange {
	enum cm_message request, answer;
	const struct end_record *sender, *receiver;
	uint64_t sent_ns, read_ns, answered_ns, answer_read_ns;
	uint64_t last_resend_ns; /* only from exact counts */
	uint64_t gave_up_ns; /* when the sender's CM ran out of retries */
	uint64_t resends, interval_ns;
};

static bool is_later_by(uint64_t at_ns, uint64_t since_ns, uint64_t span_ns)
{
	return since_ns && at_ns > since_ns && at_ns - since_ns >= span_ns;
}

/* The ends' clocks differ and packets take time, so only a gap of half an interval counts. */
static bool is_long_after(const struct cm_exchange *exchange, uint64_t at_ns, uint64_t since_ns)
{
	return is_later_by(at_ns, since_ns, max_u64(exchange->interval_ns / 2, CM_EARLY_TOLERANCE));
}

/* Whether @at_ns is so near the last resend that the resend is what brought it about. */
static bool follows_resend(const struct cm_exchange *exchange, uint64_t at_ns, uint64_t within_ns)
{
	const uint64_t resend_ns = exchange->last_resend_ns;

	return resend_ns && max_u64(at_ns, resend_ns) - min_u64(at_ns, resend_ns) <=
				    max_u64(within_ns, CM_EARLY_TOLERANCE);
}

/* The receiver's kernel can hold a request that its program has yet to read. */
static bool may_have_been_queued(const struct cm_exchange *exchange)
{
	const struct end_record *receiver = exchange->receiver;

	if (exchange->request == CM_DREQ)
		return receiver->record.flags & RECORD_TRACED &&
		       receiver->traced.dreq_repeats >= exchange->resends;
	return conn_record_has_fault(&receiver->record, FAULT_DELAY + DELAY_LISTEN);
}

/* Judges a transmission at @sent_ns of a request that the receiver never read. */
static enum loss_evidence unread_evidence(const struct cm_exchange *exchange, uint64_t sent_ns)
{
	const struct end_record *receiver = exchange->receiver;

	if (exchange->read_ns || !exchange->gave_up_ns || receiver->record.cause == CAUSE_STUCK ||
	    (exchange->request == CM_DREQ && receiver->traced.dreq_repeats))
		return EVIDENCE_NONE;
	/* An id that was already gone would not have read a packet that did arrive. */
	if (!is_long_after(exchange, receiver->record.at_ns[MARK_DESTROY], sent_ns))
		return EVIDENCE_NONE;
	return EVIDENCE_TIMEOUT;
}

static enum loss_evidence request_evidence(const struct cm_exchange *exchange)
{
	if (!exchange->read_ns)
		return unread_evidence(exchange, exchange->sent_ns);
	if (!exchange->resends || !is_long_after(exchange, exchange->read_ns, exchange->sent_ns))
		return EVIDENCE_NONE;
	/* A slow reader causes resends too, so the read must be very close to one. */
	if (follows_resend(exchange, exchange->read_ns, exchange->interval_ns / 16) &&
	    !may_have_been_queued(exchange))
		return EVIDENCE_RESEND;
	return EVIDENCE_READ_LATE;
}

static enum loss_evidence answer_evidence(const struct cm_exchange *exchange)
{
	const uint64_t answered_ns = exchange->answered_ns, read_ns = exchange->answer_read_ns;

	/* A CM stops resending when the answer arrives, however slow its program is. */
	if (is_long_after(exchange, exchange->last_resend_ns, answered_ns) &&
	    (!read_ns || follows_resend(exchange, read_ns, exchange->interval_ns / 4)))
		return EVIDENCE_RESEND;
	if (!read_ns && is_long_after(exchange, exchange->gave_up_ns, answered_ns))
		return EVIDENCE_TIMEOUT;
	if (exchange->resends && is_long_after(exchange, read_ns, answered_ns))
		return EVIDENCE_READ_LATE;
	return EVIDENCE_NONE;
}

/* Takes the sender's exact counts, or else the estimate that its port's counters allowed. */
static void count_resends(struct cm_exchange *exchange, const struct sends *sends,
			  uint64_t estimate)
{
	const struct conn_record *record = &exchange->sender->record;
	uint64_t until_ns = exchange->answer_read_ns;

	exchange->resends = or_default(estimate, 0);
	if (conn_record_is_exact(record)) {
		exchange->resends = sends->count ? sends->count - 1 : 0;
		exchange->last_resend_ns = exchange->resends ? sends->last_ns : 0;
		until_ns = exchange->last_resend_ns;
	}
	exchange->interval_ns = record->interval_ms * MS;
	if (exchange->resends && until_ns > exchange->sent_ns)
		exchange->interval_ns = (until_ns - exchange->sent_ns) / exchange->resends;
}

static void strengthen(enum loss_evidence *known, enum loss_evidence found)
{
	if (found > *known)
		*known = found;
}

static void judge_exchange(struct losses *losses, const struct cm_exchange *exchange)
{
	if (!exchange->sent_ns)
		return;
	strengthen(&losses->first[exchange->request], request_evidence(exchange));
	strengthen(&losses->last[exchange->request],
		   unread_evidence(exchange, exchange->last_resend_ns));
	strengthen(&losses->first[exchange->answer], answer_evidence(exchange));
}

static struct cm_exchange handshake_from(const struct conn_result *conn, enum role role)
{
	const struct conn_record *own = &conn->end[role].record, *other = &conn->end[!role].record;
	const bool is_client = role == ROLE_CLIENT;
	struct cm_exchange exchange = {
		.request = is_client ? CM_REQ : CM_REP,
		.answer = is_client ? CM_REP : CM_RTU,
		.sender = &conn->end[role],
		.receiver = &conn->end[!role],
		.sent_ns = own->at_ns[MARK_SENT],
		.read_ns = other->at_ns[is_client ? MARK_START : MARK_REPLY],
		.answered_ns = other->at_ns[is_client ? MARK_SENT : MARK_ESTABLISHED],
		.answer_read_ns = own->at_ns[is_client ? MARK_REPLY : MARK_ESTABLISHED],
		.gave_up_ns = own->outcome == OUTCOME_UNREACHABLE ? own->at_ns[MARK_DESTROY] : 0,
	};

	if (is_client && other->outcome == OUTCOME_REJECTED && other->cause == CAUSE_PLANNED) {
		exchange.answer = CM_REJ;
		exchange.answered_ns = other->at_ns[MARK_DESTROY];
		if (own->outcome == OUTCOME_REJECTED)
			exchange.answer_read_ns = own->at_ns[MARK_DESTROY];
	}
	count_resends(&exchange, &conn->end[role].traced.handshake,
		      conn->retries[is_client ? RETRIED_REQ : RETRIED_REP]);
	return exchange;
}

static struct cm_exchange close_from(const struct conn_result *conn, enum role role)
{
	const struct conn_record *own = &conn->end[role].record, *other = &conn->end[!role].record;
	const bool gave_up = own->outcome == OUTCOME_DREQ_TIMEOUT;
	struct cm_exchange exchange = {
		.request = CM_DREQ,
		.answer = CM_DREP,
		.sender = &conn->end[role],
		.receiver = &conn->end[!role],
		.sent_ns = own->at_ns[MARK_CLOSE],
		.read_ns = other->at_ns[MARK_DISCONNECTED],
		.answered_ns = other->at_ns[MARK_CLOSE],
		.answer_read_ns = gave_up ? 0 : own->at_ns[MARK_DISCONNECTED],
		.gave_up_ns = gave_up ? own->at_ns[MARK_DISCONNECTED] : 0,
	};

	count_resends(&exchange, &conn->end[role].traced.dreq, conn->retries[RETRIED_DREQ]);
	return exchange;
}

struct losses losses_find(const struct conn_result *conn)
{
	struct losses losses = { .first = { EVIDENCE_NONE } };

	if (conn->over_tcp || conn->captured || !conn_result_has(conn, ROLE_CLIENT) ||
	    !conn_result_has(conn, ROLE_SERVER))
		return losses;
	for (enum role role = 0; role < ROLE_COUNT; role++) {
		struct cm_exchange exchange = handshake_from(conn, role);

		judge_exchange(&losses, &exchange);
		/* If both ends close, we cannot tell which message ended each one's wait. */
		if (!(conn->end[role].record.flags & RECORD_CLOSER) ||
		    conn->end[!role].record.flags & RECORD_CLOSER)
			continue;
		exchange = close_from(conn, role);
		judge_exchange(&losses, &exchange);
	}
	return losses;
}
