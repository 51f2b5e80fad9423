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

bool row_has(const struct row *row, enum role role)
{
	return row->end[role].half.flags & HALF_PRESENT;
}

static enum role lead_role(const struct row *row)
{
	return row_has(row, ROLE_CLIENT) ? ROLE_CLIENT : ROLE_SERVER;
}

const struct half *row_lead(const struct row *row)
{
	return &row->end[lead_role(row)].half;
}

const struct blob *row_peer_data(const struct row *row)
{
	return &row->end[lead_role(row)].peer_data;
}

static bool closed_first(const struct record *record)
{
	/* A call that came after the other end's DREQ sent a DREP. Only a trace shows that. */
	return record->half.flags & HALF_CLOSER &&
	       (!half_is_exact(&record->half) || record->traced.dreq.count);
}

enum closer row_closer(const struct row *row)
{
	const bool client = closed_first(&row->end[ROLE_CLIENT]);
	const bool server = closed_first(&row->end[ROLE_SERVER]);

	if (client)
		return server ? CLOSER_BOTH : CLOSER_CLIENT;
	return server ? CLOSER_SERVER : CLOSER_NONE;
}

uint64_t row_all_retries(const struct row *row)
{
	uint64_t sum = 0;

	for (int i = 0; i < RETRIED_COUNT; i++)
		sum += or_default(row->retries[i], 0);
	return sum;
}

/* The half with the lower rank names the attempt's outcome. */
static unsigned int rank(const struct half *half)
{
	enum { CAUSE, OWN_FAILURE, CONSEQUENCE, CLEAN };
	unsigned int kind = OWN_FAILURE;

	if (!(half->flags & HALF_PRESENT) || half->outcome == OUTCOME_OK)
		return CLEAN * PHASE_COUNT;
	/* The end that lost its device stops the other. */
	if (half->outcome == OUTCOME_DEVICE_REMOVED)
		return 0;
	if (half->outcome == OUTCOME_RESOURCE_ERROR || half->outcome == OUTCOME_ABORTED ||
	    half->outcome == OUTCOME_INTERRUPTED)
		kind = CAUSE;
	else if (half->outcome == OUTCOME_PEER_CLOSED || half->flags & HALF_FOLLOWS)
		kind = CONSEQUENCE;
	return kind * PHASE_COUNT + half->phase + (kind == CAUSE && !half->phase);
}

static void decide_outcome(struct row *row)
{
	const struct half *client = &row->end[ROLE_CLIENT].half,
			  *server = &row->end[ROLE_SERVER].half;

	row->decided_by = rank(server) < rank(client) ? ROLE_SERVER : lead_role(row);
	row->outcome = row->end[row->decided_by].half.outcome;
	if (row->outcome == OUTCOME_OK && row->other_half_lost)
		row->outcome = OUTCOME_PEER_CLOSED;
}

/* From the DREQ to the DREP. One that timed out has no such time. */
static uint64_t disconnect_ns(const struct half *half)
{
	if (!(half->flags & HALF_CLOSER) || half->outcome == OUTCOME_DREQ_TIMEOUT)
		return UNSET;
	return half_span_ns(half, MARK_CLOSE, MARK_DISCONNECTED);
}

static uint64_t drep_ns(const struct half *half)
{
	return half->flags & HALF_CLOSER ? UNSET :
					   half_span_ns(half, MARK_DISCONNECTED, MARK_CLOSE);
}

/* With the timeout unknown, this is the shortest known. The port's count then limits the estimate. */
static uint64_t shortest_interval_ns(struct half half)
{
	half_learn_timeout(&half, CM_UPSTREAM_TIMEOUT);
	return half.interval_ms * MS;
}

/* Resends that fit in @ns, of which the other end's program took @held_ns. */
static uint64_t resends_in(uint64_t ns, uint64_t held_ns, const struct half *half,
			   const struct plan *plan)
{
	const uint64_t interval = shortest_interval_ns(*half);
	uint64_t answered_by_mra = 0;

	if (ns == UNSET || !interval)
		return UNSET;
	if (held_ns >= interval && held_ns <= ns) {
		ns -= held_ns;
		answered_by_mra = 1;
	}
	return min_u64((ns + CM_EARLY_TOLERANCE) / interval + answered_by_mra, plan->cm_retries);
}

static uint64_t until_or_end(const struct half *half, enum mark from, enum mark to)
{
	return half_span_ns(half, from, half->at_ns[to] ? to : MARK_DESTROY);
}

static uint64_t dreq_estimate(const struct half *half, const struct plan *plan)
{
	if (!(half->flags & HALF_CLOSER))
		return 0;
	return or_default(
		resends_in(until_or_end(half, MARK_CLOSE, MARK_DISCONNECTED), 0, half, plan), 0);
}

static uint64_t resent(const struct sends *sends)
{
	return sends->count ? sends->count - 1 : 0;
}

static uint64_t dreq_resends(const struct record *record, const struct plan *plan)
{
	return half_is_exact(&record->half) ? resent(&record->traced.dreq) :
					      dreq_estimate(&record->half, plan);
}

/*
 * Timewait starts when the DREP comes or goes, which no event dates. The call
 * before it is the nearest safe moment, unless the DREP was long in coming.
 */
static void time_timewait(struct row *row, enum role role, const struct plan *plan)
{
	const struct half *half = &row->end[role].half;
	const bool slow_drep = dreq_estimate(half, plan) ||
			       (half->flags & HALF_CLOSER &&
				half_has_fault(&row->end[!role].half, FAULT_DELAY + DELAY_DREP));
	const uint64_t ns =
		half_span_ns(half, slow_drep ? MARK_DISCONNECTED : MARK_CLOSE, MARK_TIMEWAIT);
	const uint64_t predicted_ns = half->timewait_ms * MS;
	const bool looks_early =
		ns +
		CM_EARLY_TOLERANCE<predicted_ns, looks_late = ns> cm_late_after_ns(predicted_ns);

	/* The verdict allows for events that we read late. A length that contradicts it is our delay. */
	row->untimed[role] = ns != UNSET && predicted_ns &&
			     ((looks_early && !(half->flags & HALF_TIMEWAIT_EARLY)) ||
			      (looks_late && !(half->flags & HALF_TIMEWAIT_LATE)));
	row->timewait_ns[role] = row->untimed[role] ? UNSET : ns;
}

/* A wait can also be an MRA's, the kernel's queue or our own, so an estimate needs the port's count. */
static void add_retries(struct row *row, enum role role, enum retried message, uint64_t count)
{
	const struct port_account *port = &row->ports[role];
	const uint64_t counted =
		message == RETRIED_DREQ ? port->counted.dreq : port->counted.handshake;
	uint64_t *attributed, kept = count;

	if (count != UNSET && port->attributed) {
		attributed = message == RETRIED_DREQ ? &port->attributed->dreq :
						       &port->attributed->handshake;
		if (!half_is_exact(&row->end[role].half))
			kept = min_u64(count, counted - min_u64(counted, *attributed));
		*attributed += kept;
		row->unconfirmed[message] += count - kept;
	}
	measure_add(&row->retries[message], kept);
}

static void count_retries(struct row *row, const struct plan *plan)
{
	static const enum mark answered[] = { MARK_REPLY, MARK_ESTABLISHED };
	const uint64_t held_ns[] = {
		until_or_end(&row->end[ROLE_SERVER].half, MARK_START, MARK_SENT),
		until_or_end(&row->end[ROLE_CLIENT].half, MARK_REPLY, MARK_ESTABLISHED),
	};

	row->exact = (plan->trace || row->counted) && !row->other_half_lost;
	for (int i = 0; i < RETRIED_COUNT; i++)
		row->retries[i] = UNSET;
	for (enum role role = 0; role < ROLE_COUNT && !row->over_tcp; role++) {
		const struct record *record = &row->end[role];
		uint64_t handshakes = 0;

		if (half_is_exact(&record->half)) {
			handshakes = resent(&record->traced.handshake);
		} else if (!row_has(row, role)) {
			handshakes = plan->bare || row->other_half_lost ? UNSET : 0;
		} else if (record->half.at_ns[MARK_SENT]) {
			handshakes =
				resends_in(until_or_end(&record->half, MARK_SENT, answered[role]),
					   held_ns[role], &record->half, plan);
			row->exact = false;
		}
		add_retries(row, role, role == ROLE_CLIENT ? RETRIED_REQ : RETRIED_REP, handshakes);
		add_retries(row, role, RETRIED_DREQ, dreq_resends(record, plan));
	}
}

static void time_steps(struct row *row, const struct plan *plan)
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
	const struct half *client = &row->end[ROLE_CLIENT].half,
			  *server = &row->end[ROLE_SERVER].half;
	const struct half *lead = row_lead(row);
	uint64_t *step = row->step_ns;

	for (size_t i = 0; i < COUNT_OF(spans); i++)
		step[spans[i].step] = half_span_ns(lead, spans[i].from, spans[i].to);
	step[STEP_CONNECT_ACCEPT] = half_span_ns(server, MARK_START, MARK_SENT);
	step[STEP_HOLD] = half_span_ns(lead, lead->at_ns[MARK_DATA] ? MARK_DATA : MARK_ESTABLISHED,
				       lead->flags & HALF_CLOSER ? MARK_CLOSE : MARK_DISCONNECTED);
	step[STEP_DISCONNECT] =
		disconnect_ns(closed_first(&row->end[ROLE_CLIENT]) ? client : server);
	step[STEP_DISCONNECT_DREP] = or_default(drep_ns(server), drep_ns(client));
	time_timewait(row, ROLE_CLIENT, plan);
	time_timewait(row, ROLE_SERVER, plan);
	step[STEP_TIMEWAIT] = row->timewait_ns[lead_role(row)];
}

/* An end with a CM of its own has counted for both, though only a kernel can say how it answered. */
static void share_counts(struct row *row, const struct plan *plan)
{
	const bool counts[ROLE_COUNT] = { row->end[ROLE_CLIENT].half.flags & HALF_COUNTED,
					  row->end[ROLE_SERVER].half.flags & HALF_COUNTED };

	row->counted = counts[ROLE_CLIENT] || counts[ROLE_SERVER];
	row->answers_known = true;
	for (enum role role = 0; role < ROLE_COUNT; role++) {
		struct record *record = &row->end[role];

		if (!plan->trace && !counts[role] && plan_sends(plan, CM_DREP, role))
			row->answers_known = false;
		if (!counts[!role] || half_is_exact(&record->half))
			continue;
		record->half.flags |= HALF_COUNTED;
		record->traced.handshake = row->end[!role].heard.handshake;
		record->traced.dreq = row->end[!role].heard.dreq;
	}
}

void row_join(struct row *row, const struct plan *plan)
{
	share_counts(row, plan);
	decide_outcome(row);
	time_steps(row, plan);
	count_retries(row, plan);
	row->answers_known &= row->exact;
}
