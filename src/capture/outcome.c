// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "capture/outcome.h"

#include "cm/timers.h"

/* This many unanswered resends cannot be put down to a capture that missed a packet or two. */
#define TELLING_RESENDS 2
/* A flow that has ended is kept for a resend that follows this many lost ones. */
#define LOST_RESENDS_AWAITED 2

#define CLOSING (MESSAGE(DREQ) | MESSAGE(DREP))

/* A DREQ ends the resends of a REP too, and of the DREQ that it crosses (cm_dreq_handler). */
static unsigned int answers_to(enum cm_message message)
{
	if (message == CM_REQ)
		return MESSAGE(REP) | MESSAGE(REJ);
	return message == CM_REP ? MESSAGE(RTU) | MESSAGE(REJ) | MESSAGE(DREQ) :
				   CLOSING | MESSAGE(REJ);
}

struct retransmission flow_retransmission(const struct flow *flow, enum role sender,
					  enum cm_message message)
{
	struct retransmission sent = { .first = flow_first(flow, sender, 1U << message) };

	if (!sent.first)
		return sent;
	sent.last = flow_last(flow, sender, 1U << message);
	sent.resends = flow_count(flow, sender, 1U << message) - 1;
	sent.first_answer = flow_next(flow, sent.first, !sender, answers_to(message));
	sent.last_answer = flow_next(flow, sent.last, !sender, answers_to(message));
	/* By then the sender had given up. */
	if (sent.last_answer && sent.resends >= flow_retry_limit(flow) &&
	    sent.last_answer->at_ns - sent.last->at_ns >
		    cm_late_after_ns(flow_longest_interval_ns(flow, sender)))
		sent.last_answer = NULL;
	return sent;
}

static uint64_t give_up_ns(const struct flow *flow, enum role sender)
{
	return cm_late_after_ns(
		cm_give_up_ns(flow_longest_interval_ns(flow, sender), flow_retry_limit(flow)));
}

/* Whether the sender is known to have run out of retries. */
static bool gave_up(const struct flow *flow, const struct retransmission *sent, uint64_t until_ns)
{
	const enum role sender = sent->first->sender;
	const uint64_t waited_ns = until_ns - min_u64(until_ns, sent->last->at_ns);

	if (sent->last_answer || sent->resends < flow_retry_limit(flow))
		return false;
	/* A capture that keeps only CM packets ends with the last resend. */
	if (sent->resends >= TELLING_RESENDS)
		return true;
	return flow_hears(flow, !sender) && sent->first->message != CM_DREQ &&
	       waited_ns > cm_late_after_ns(flow_longest_interval_ns(flow, sender));
}

/* The capture began during the resends of a REQ, and went on until they must have ended. */
static bool outlasts_request(const struct flow *flow, const struct retransmission *req,
			     uint64_t until_ns)
{
	return !req->first_answer && req->resends >= TELLING_RESENDS &&
	       flow_hears(flow, ROLE_SERVER) &&
	       until_ns > req->first->at_ns + give_up_ns(flow, ROLE_CLIENT);
}

static void fail(struct flow_outcome *decided, enum outcome outcome, enum phase phase,
		 enum role role, const struct flow_packet *decisive)
{
	decided->outcome = outcome;
	decided->phase = phase;
	decided->decided_by = role;
	decided->decisive = decisive;
}

static void doubt(struct flow_outcome *decided, const struct flow_packet *packet, const char *why)
{
	decided->outcome = OUTCOME_COUNT;
	decided->decisive = packet;
	decided->doubt = why;
}

static const struct flow_packet *earlier_of(const struct flow_packet *a,
					    const struct flow_packet *b)
{
	return a && (!b || a < b) ? a : b;
}

static const struct flow_packet *first_of_either(const struct flow *flow, unsigned int messages)
{
	return earlier_of(flow_first(flow, ROLE_CLIENT, messages),
			  flow_first(flow, ROLE_SERVER, messages));
}

/* Returns the REJ that ended the connection, or NULL. */
static const struct flow_packet *final_reject(const struct flow *flow)
{
	const struct flow_packet *rej = first_of_either(flow, MESSAGE(REJ));
	const struct flow_packet *dreq = first_of_either(flow, MESSAGE(DREQ));
	const struct flow_packet *rep = flow_first(flow, ROLE_SERVER, MESSAGE(REP));

	/* Only an end that is connected sends a DREQ. */
	if (!rej || (dreq && (dreq < rej || !rep)))
		return NULL;
	if (rej->sender == ROLE_CLIENT || !rep || rep < rej)
		return rej;
	/* The REJ was lost, and the server accepted the REQ when it came again. */
	return earlier_of(flow_first(flow, ROLE_CLIENT, MESSAGE(REJ)),
			  flow_next(flow, rep, ROLE_SERVER, MESSAGE(REJ)));
}

static void decide_by_reject(struct flow_outcome *decided, const struct flow *flow,
			     const struct flow_packet *rej)
{
	const bool names_no_server = !flow->ends[ROLE_SERVER].id && !rej->value;

	if (rej->sender == ROLE_CLIENT && (rej->value == CM_REASON_TIMEOUT || names_no_server))
		fail(decided, OUTCOME_CONNECT_TIMEOUT, PHASE_CONNECT, ROLE_CLIENT, rej);
	else
		fail(decided, OUTCOME_REJECTED, PHASE_CONNECT, !rej->sender, rej);
}

/* Decides a REP or a DREQ whose sender has used every retry. Returns false for any other. */
static bool decide_exhausted(struct flow_outcome *decided, const struct flow *flow,
			     const struct retransmission *sent, uint64_t until_ns)
{
	bool is_dreq;

	if (!sent->first || sent->resends < flow_retry_limit(flow))
		return false;
	is_dreq = sent->first->message == CM_DREQ;
	if (!is_dreq && flow_first(flow, ROLE_SERVER, MESSAGE(DREQ)))
		return false;
	/* Without retries, a server that data has reached looks like one that has given up. */
	if (sent->resends && gave_up(flow, sent, until_ns))
		fail(decided, is_dreq ? OUTCOME_DREQ_TIMEOUT : OUTCOME_UNREACHABLE,
		     is_dreq ? PHASE_DISCONNECT : PHASE_CONNECT, sent->first->sender, sent->last);
	else if (sent->resends && sent->first_answer && sent->first_answer < sent->last)
		doubt(decided, sent->last,
		      "answers were lost until the last retry, and the capture cannot show whether "
		      "the last one arrived");
	else
		return false;
	decided->unanswered = decided->outcome == OUTCOME_COUNT;
	return true;
}

/* The last resend of a DREQ can cross the answer that ends its resends. */
static bool crossed_its_answer(const struct flow *flow, const struct retransmission *dreq,
			       uint64_t until_ns)
{
	const enum role sender = dreq->first->sender;
	const struct flow_packet *answer = flow_last(flow, !sender, answers_to(CM_DREQ));

	/* An end that sends a DREP has had the other's DREQ. */
	if (flow_next(flow, dreq->first, sender, MESSAGE(DREP)))
		return true;
	return answer && flow_next(flow, answer, sender, MESSAGE(DREQ)) == dreq->last &&
	       dreq->last->at_ns - answer->at_ns < flow_longest_interval_ns(flow, sender) / 2 &&
	       until_ns >
		       dreq->last->at_ns + cm_late_after_ns(flow_longest_interval_ns(flow, sender));
}

static void decide_close(struct flow_outcome *decided, const struct flow *flow, uint64_t until_ns)
{
	for (enum role role = 0; role < ROLE_COUNT && decided->outcome == OUTCOME_OK; role++) {
		const struct retransmission dreq = flow_retransmission(flow, role, CM_DREQ);

		/*
		 * rdma_destroy_id() sends one DREQ and awaits no answer, so that alone is no
		 * failure.
		 */
		if (decide_exhausted(decided, flow, &dreq, until_ns) || !dreq.resends ||
		    dreq.last_answer || crossed_its_answer(flow, &dreq, until_ns))
			continue;
		doubt(decided, dreq.last, "the capture has no answer to the last DREQ");
		decided->unanswered = flow_hears(flow, !role) || dreq.resends >= TELLING_RESENDS;
	}
}

static void decide_handshake(struct flow_outcome *decided, const struct flow *flow,
			     uint64_t until_ns)
{
	const struct retransmission req = flow_retransmission(flow, ROLE_CLIENT, CM_REQ);
	const struct retransmission rep = flow_retransmission(flow, ROLE_SERVER, CM_REP);

	if (req.first && (gave_up(flow, &req, until_ns) || outlasts_request(flow, &req, until_ns)))
		fail(decided, OUTCOME_UNREACHABLE, PHASE_CONNECT, ROLE_CLIENT, req.last);
	else if (decide_exhausted(decided, flow, &rep, until_ns))
		return;
	else if (rep.first)
		doubt(decided, rep.last, "the capture has no RTU");
	else
		doubt(decided, req.first ? req.last : flow->packets, "the capture has no REP");
	decided->unanswered = decided->outcome == OUTCOME_COUNT &&
			      (req.resends || (rep.resends && (flow_hears(flow, ROLE_CLIENT) ||
							       rep.resends >= TELLING_RESENDS)));
}

struct flow_outcome flow_decide(const struct flow *flow, uint64_t until_ns)
{
	const struct flow_packet *rej = final_reject(flow);
	const bool has_rtu = flow_first(flow, ROLE_CLIENT, MESSAGE(RTU));
	const bool closes = first_of_either(flow, CLOSING);
	struct flow_outcome decided = { .outcome = OUTCOME_OK, .established = has_rtu };
	struct retransmission rep;

	if (rej) {
		decide_by_reject(&decided, flow, rej);
		return decided;
	}
	if (!has_rtu && !closes) {
		decide_handshake(&decided, flow, until_ns);
		return decided;
	}
	decided.established = true;
	rep = flow_retransmission(flow, ROLE_SERVER, CM_REP);
	if (!decide_exhausted(&decided, flow, &rep, until_ns))
		decide_close(&decided, flow, until_ns);
	return decided;
}

uint64_t flow_deadline_ns(const struct flow *flow)
{
	const uint64_t last_ns = flow->packets[flow->count - 1].at_ns;
	const uint64_t interval_ns = max_u64(flow_longest_interval_ns(flow, ROLE_CLIENT),
					     flow_longest_interval_ns(flow, ROLE_SERVER));
	const bool has_ended = flow->stage == STAGE_CLOSED || flow->stage == STAGE_REJECTED;

	if (has_ended && !flow->resends)
		return last_ns + cm_late_after_ns((LOST_RESENDS_AWAITED + 1) * interval_ns);
	/* A handshake that stops without a resend may have been finished out of the capture's sight. */
	if (flow->stage == STAGE_UP ||
	    (flow->stage == STAGE_CONNECTING && flow_decide(flow, NEVER).outcome == OUTCOME_COUNT))
		return NEVER;
	return last_ns + cm_late_after_ns(cm_give_up_ns(interval_ns, flow_retry_limit(flow)));
}
