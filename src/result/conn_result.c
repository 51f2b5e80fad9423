// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "result/conn_result.h"

#include "cm/timers.h"

const char *const step_names[] = {
	"addr",	    "route", "qp",   "connect", "connect_reply", "connect_accept",  "from_start",
	"from_due", "lag",   "data", "hold",	"disconnect",	 "disconnect_drep", "timewait",
	"destroy",  NULL
};
const char *const retried_names[] = { "req", "rep", "dreq", NULL };
const enum cm_message retried_messages[] = { CM_REQ, CM_REP, CM_DREQ };

bool conn_result_has(const struct conn_result *conn, enum role role)
{
	return conn->end[role].record.flags & RECORD_PRESENT;
}

static enum role primary_role(const struct conn_result *conn)
{
	return conn_result_has(conn, ROLE_CLIENT) ? ROLE_CLIENT : ROLE_SERVER;
}

const struct conn_record *conn_result_primary(const struct conn_result *conn)
{
	return &conn->end[primary_role(conn)].record;
}

const struct blob *conn_result_peer_data(const struct conn_result *conn)
{
	return &conn->end[primary_role(conn)].peer_data;
}

static bool closed_first(const struct end_record *end_record)
{
	/* After the peer's DREQ, rdma_disconnect() sends a DREP. Only exact counts show that. */
	return end_record->record.flags & RECORD_CLOSER &&
	       (!conn_record_is_exact(&end_record->record) || end_record->traced.dreq.count);
}

enum closer conn_result_closer(const struct conn_result *conn)
{
	const bool client = closed_first(&conn->end[ROLE_CLIENT]);
	const bool server = closed_first(&conn->end[ROLE_SERVER]);

	if (client)
		return server ? CLOSER_BOTH : CLOSER_CLIENT;
	return server ? CLOSER_SERVER : CLOSER_NONE;
}

uint64_t conn_result_all_retries(const struct conn_result *conn)
{
	uint64_t sum = 0;

	for (int i = 0; i < RETRIED_COUNT; i++)
		sum += or_default(conn->retries[i], 0);
	return sum;
}

/* The record with the lower rank decides the attempt's outcome. */
static unsigned int rank(const struct conn_record *record)
{
	enum { CAUSE, OWN_FAILURE, CONSEQUENCE, CLEAN };
	unsigned int kind = OWN_FAILURE;

	if (!(record->flags & RECORD_PRESENT) || record->outcome == OUTCOME_OK)
		return CLEAN * PHASE_COUNT;
	/* An end that loses its device also stops the other end. */
	if (record->outcome == OUTCOME_DEVICE_REMOVED)
		return 0;
	if (record->outcome == OUTCOME_RESOURCE_ERROR || record->outcome == OUTCOME_ABORTED ||
	    record->outcome == OUTCOME_INTERRUPTED)
		kind = CAUSE;
	else if (record->outcome == OUTCOME_PEER_CLOSED || record->flags & RECORD_FOLLOWS)
		kind = CONSEQUENCE;
	return kind * PHASE_COUNT + record->phase + (kind == CAUSE && !record->phase);
}

static void decide_outcome(struct conn_result *conn)
{
	const struct conn_record *client = &conn->end[ROLE_CLIENT].record,
				 *server = &conn->end[ROLE_SERVER].record;

	conn->decided_by = rank(server) < rank(client) ? ROLE_SERVER : primary_role(conn);
	conn->outcome = conn->end[conn->decided_by].record.outcome;
	if (conn->outcome == OUTCOME_OK && conn->other_record_lost)
		conn->outcome = OUTCOME_PEER_CLOSED;
}

/* Returns the time from the DREQ to the DREP, or UNSET if the DREQ timed out. */
static uint64_t disconnect_ns(const struct conn_record *record)
{
	if (!(record->flags & RECORD_CLOSER) || record->outcome == OUTCOME_DREQ_TIMEOUT)
		return UNSET;
	return conn_record_span_ns(record, MARK_CLOSE, MARK_DISCONNECTED);
}

static uint64_t drep_ns(const struct conn_record *record)
{
	return record->flags & RECORD_CLOSER ?
		       UNSET :
		       conn_record_span_ns(record, MARK_DISCONNECTED, MARK_CLOSE);
}

/*
 * Returns the resend interval. If the response timeout is unknown, this assumes the shortest known
 * one, and add_retries() caps the resulting estimate at the port's count.
 */
static uint64_t shortest_interval_ns(struct conn_record record)
{
	conn_record_learn_timeout(&record, CM_UPSTREAM_TIMEOUT);
	return record.interval_ms * MS;
}

/* Estimates the resends in a wait of @ns, of which the peer's program took @held_ns. */
static uint64_t resends_in(uint64_t ns, uint64_t held_ns, const struct conn_record *record,
			   const struct plan *plan)
{
	const uint64_t interval = shortest_interval_ns(*record);
	uint64_t answered_by_mra = 0;

	if (ns == UNSET || !interval)
		return UNSET;
	if (held_ns >= interval && held_ns <= ns) {
		ns -= held_ns;
		answered_by_mra = 1;
	}
	return min_u64((ns + CM_EARLY_TOLERANCE) / interval + answered_by_mra, plan->cm_retries);
}

static uint64_t until_or_end(const struct conn_record *record, enum mark from, enum mark to)
{
	return conn_record_span_ns(record, from, record->at_ns[to] ? to : MARK_DESTROY);
}

static uint64_t dreq_estimate(const struct conn_record *record, const struct plan *plan)
{
	if (!(record->flags & RECORD_CLOSER))
		return 0;
	return or_default(
		resends_in(until_or_end(record, MARK_CLOSE, MARK_DISCONNECTED), 0, record, plan),
		0);
}

static uint64_t resent(const struct sends *sends)
{
	return sends->count ? sends->count - 1 : 0;
}

static uint64_t dreq_resends(const struct end_record *end_record, const struct plan *plan)
{
	return conn_record_is_exact(&end_record->record) ? resent(&end_record->traced.dreq) :
							   dreq_estimate(&end_record->record, plan);
}

/*
 * Timewait starts when the DREP is sent or received, and no event marks that moment. The nearest
 * safe mark is the rdma_disconnect() before it, unless the DREP was slow to come.
 */
static void time_timewait(struct conn_result *conn, enum role role, const struct plan *plan)
{
	const struct conn_record *record = &conn->end[role].record;
	const bool slow_drep =
		dreq_estimate(record, plan) ||
		(record->flags & RECORD_CLOSER &&
		 conn_record_has_fault(&conn->end[!role].record, FAULT_DELAY + DELAY_DREP));
	const uint64_t ns = conn_record_span_ns(record, slow_drep ? MARK_DISCONNECTED : MARK_CLOSE,
						MARK_TIMEWAIT);
	const uint64_t predicted_ns = record->timewait_ms * MS;
	const bool looks_early =
		ns +
		CM_EARLY_TOLERANCE<predicted_ns, looks_late = ns> cm_late_after_ns(predicted_ns);

	/*
	 * The record's early and late flags allow for events that we read late. A length that
	 * contradicts them reflects our own delay, so it is not reported.
	 */
	conn->untimed[role] = ns != UNSET && predicted_ns &&
			      ((looks_early && !(record->flags & RECORD_TIMEWAIT_EARLY)) ||
			       (looks_late && !(record->flags & RECORD_TIMEWAIT_LATE)));
	conn->timewait_ns[role] = conn->untimed[role] ? UNSET : ns;
}

/*
 * Adds @count resends. A long wait can also come from an MRA, the kernel's MAD queue or our own
 * delay, so an estimate is capped at what the port counted and has not yet been attributed.
 */
static void add_retries(struct conn_result *conn, enum role role, enum retried message,
			uint64_t count)
{
	const struct port_account *port = &conn->ports[role];
	const uint64_t counted =
		message == RETRIED_DREQ ? port->counted.dreq : port->counted.handshake;
	uint64_t *attributed, kept = count;

	if (count != UNSET && port->attributed) {
		attributed = message == RETRIED_DREQ ? &port->attributed->dreq :
						       &port->attributed->handshake;
		if (!conn_record_is_exact(&conn->end[role].record))
			kept = min_u64(count, counted - min_u64(counted, *attributed));
		*attributed += kept;
		conn->unconfirmed[message] += count - kept;
	}
	measure_add(&conn->retries[message], kept);
}

static void count_retries(struct conn_result *conn, const struct plan *plan)
{
	static const enum mark answered[] = { MARK_REPLY, MARK_ESTABLISHED };
	const uint64_t held_ns[] = {
		until_or_end(&conn->end[ROLE_SERVER].record, MARK_START, MARK_SENT),
		until_or_end(&conn->end[ROLE_CLIENT].record, MARK_REPLY, MARK_ESTABLISHED),
	};

	conn->exact = (plan->trace || conn->counted) && !conn->other_record_lost;
	for (int i = 0; i < RETRIED_COUNT; i++)
		conn->retries[i] = UNSET;
	for (enum role role = 0; role < ROLE_COUNT && !conn->over_tcp; role++) {
		const struct end_record *end_record = &conn->end[role];
		uint64_t handshakes = 0;

		if (conn_record_is_exact(&end_record->record)) {
			handshakes = resent(&end_record->traced.handshake);
		} else if (!conn_result_has(conn, role)) {
			handshakes =
				!plan_peer_reports(plan) || conn->other_record_lost ? UNSET : 0;
		} else if (end_record->record.at_ns[MARK_SENT]) {
			handshakes = resends_in(
				until_or_end(&end_record->record, MARK_SENT, answered[role]),
				held_ns[role], &end_record->record, plan);
			conn->exact = false;
		}
		add_retries(conn, role, role == ROLE_CLIENT ? RETRIED_REQ : RETRIED_REP,
			    handshakes);
		add_retries(conn, role, RETRIED_DREQ, dreq_resends(end_record, plan));
	}
}

static void time_steps(struct conn_result *conn, const struct plan *plan)
{
	static const struct {
		enum step step;
		enum mark from, to;
	} spans[] = {
		{ STEP_ADDR, MARK_START, MARK_ADDR },
		{ STEP_ROUTE, MARK_ADDR, MARK_ROUTE },
		{ STEP_QP, MARK_ROUTE, MARK_QP },
		{ STEP_CONNECT, MARK_SENT, MARK_ESTABLISHED },
		{ STEP_CONNECT_REPLY, MARK_SENT, MARK_REPLY },
		{ STEP_FROM_START, MARK_START, MARK_ESTABLISHED },
		{ STEP_FROM_DUE, MARK_DUE, MARK_ESTABLISHED },
		{ STEP_LAG, MARK_DUE, MARK_START },
		{ STEP_DATA, MARK_ESTABLISHED, MARK_DATA },
		{ STEP_DESTROY, MARK_DESTROY, MARK_END },
	};
	const struct conn_record *client = &conn->end[ROLE_CLIENT].record,
				 *server = &conn->end[ROLE_SERVER].record;
	const struct conn_record *primary = conn_result_primary(conn);
	uint64_t *step = conn->step_ns;

	for (size_t i = 0; i < COUNT_OF(spans); i++)
		step[spans[i].step] = conn_record_span_ns(primary, spans[i].from, spans[i].to);
	step[STEP_CONNECT_ACCEPT] = conn_record_span_ns(server, MARK_START, MARK_SENT);
	step[STEP_HOLD] = conn_record_span_ns(
		primary, primary->at_ns[MARK_DATA] ? MARK_DATA : MARK_ESTABLISHED,
		primary->flags & RECORD_CLOSER ? MARK_CLOSE : MARK_DISCONNECTED);
	step[STEP_DISCONNECT] =
		disconnect_ns(closed_first(&conn->end[ROLE_CLIENT]) ? client : server);
	step[STEP_DISCONNECT_DREP] = or_default(drep_ns(server), drep_ns(client));
	time_timewait(conn, ROLE_CLIENT, plan);
	time_timewait(conn, ROLE_SERVER, plan);
	step[STEP_TIMEWAIT] = conn->timewait_ns[primary_role(conn)];
}

/*
 * The userspace CM counts what it receives, so it supplies the other end's transmissions too. Only
 * a trace of that end's kernel can say how it answered a repeated DREQ.
 */
static void share_counts(struct conn_result *conn, const struct plan *plan)
{
	const bool counts[ROLE_COUNT] = { conn->end[ROLE_CLIENT].record.flags & RECORD_COUNTED,
					  conn->end[ROLE_SERVER].record.flags & RECORD_COUNTED };

	conn->counted = counts[ROLE_CLIENT] || counts[ROLE_SERVER];
	conn->answers_known = true;
	for (enum role role = 0; role < ROLE_COUNT; role++) {
		struct end_record *end_record = &conn->end[role];

		if (!plan->trace && !counts[role] && plan_sends(plan, CM_DREP, role))
			conn->answers_known = false;
		if (!counts[!role] || conn_record_is_exact(&end_record->record))
			continue;
		end_record->record.flags |= RECORD_COUNTED;
		end_record->traced.handshake = conn->end[!role].heard.handshake;
		end_record->traced.dreq = conn->end[!role].heard.dreq;
	}
}

void conn_result_join(struct conn_result *conn, const struct plan *plan)
{
	share_counts(conn, plan);
	decide_outcome(conn);
	time_steps(conn, plan);
	count_retries(conn, plan);
	conn->answers_known &= conn->exact;
}
