/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* The record of one attempt at one end: its outcome, its times and its transmissions. */
#ifndef CMSTRESS_CONN_RECORD_H
#define CMSTRESS_CONN_RECORD_H

#include "cm/observer.h"
#include "cm/qp_attrs.h"
#include "plan/fault.h"

enum outcome {
	OUTCOME_OK,
	OUTCOME_ADDR_ERROR,
	OUTCOME_ROUTE_ERROR,
	OUTCOME_RESOURCE_ERROR,
	OUTCOME_REJECTED,
	OUTCOME_UNREACHABLE,
	OUTCOME_CONNECT_ERROR,
	OUTCOME_DREQ_TIMEOUT,
	OUTCOME_CONNECT_TIMEOUT,
	OUTCOME_DISCONNECT_TIMEOUT,
	OUTCOME_DATA_ERROR,
	OUTCOME_PEER_CLOSED,
	OUTCOME_TIMEWAIT_ERROR,
	OUTCOME_DEVICE_REMOVED,
	OUTCOME_ABORTED,
	OUTCOME_INTERRUPTED,
	OUTCOME_COUNT,
};

enum phase {
	PHASE_ADDR,
	PHASE_ROUTE,
	PHASE_QP,
	PHASE_CONNECT,
	PHASE_DATA,
	PHASE_HOLD,
	PHASE_DISCONNECT,
	PHASE_TIMEWAIT,
	PHASE_DESTROY,
	PHASE_COUNT,
};

/* What the state machine can ask of an engine. */
enum action {
	ACTION_CREATE_ID,
	ACTION_RESOLVE_ADDR,
	ACTION_RESOLVE_ROUTE,
	ACTION_CREATE_QP,
	ACTION_CONNECT,
	ACTION_READY_QP,
	ACTION_ACCEPT,
	ACTION_REJECT,
	ACTION_ESTABLISH,
	ACTION_NOTIFY,
	ACTION_SEND,
	ACTION_RECEIVE,
	ACTION_DISCONNECT,
	ACTION_DESTROY,
	ACTION_COUNT,
};

/* Why an attempt failed, and so what its status means. */
enum cause {
	CAUSE_NONE,
	CAUSE_EVENT, /* the event's status: a reject reason or a negative errno */
	CAUSE_CALL, /* a negative errno from the action */
	CAUSE_DEADLINE,
	CAUSE_COMPLETION, /* an enum ibv_wc_status */
	CAUSE_PAYLOAD, /* the number of the wrong message */
	CAUSE_EARLY_DREQ,
	CAUSE_PEER_ENDED,
	CAUSE_CONTROL_LOST,
	CAUSE_TIMEWAIT_EARLY,
	CAUSE_TIMEWAIT_MISSING,
	CAUSE_PLANNED,
	CAUSE_STOPPED,
	CAUSE_STUCK,
	CAUSE_WITHDRAWN, /* a capture shows the REJ by which the client took back its REQ */
	CAUSE_COUNT,
};

/* The points in a connection's life at which the time is recorded. */
enum mark {
	MARK_DUE,
	MARK_START, /* the client creates its id; the server reads the request */
	MARK_ADDR,
	MARK_ROUTE, /* the QP step begins */
	MARK_QP,
	MARK_SENT, /* just before rdma_connect or rdma_accept */
	MARK_REPLY,
	MARK_ESTABLISHED,
	MARK_DATA,
	MARK_CLOSE, /* just before this end's first rdma_disconnect */
	MARK_DISCONNECTED,
	MARK_TIMEWAIT,
	MARK_DESTROY,
	MARK_END,
	MARK_COUNT,
};

enum record_flag {
	RECORD_PRESENT = 1 << 0, /* clear if this end never saw the attempt */
	RECORD_CLOSER = 1 << 1,
	RECORD_FOLLOWS = 1 << 2, /* the failure results from one at the other end */
	RECORD_NOTIFIED = 1 << 3, /* data overtook the RTU */
	RECORD_TIMEWAIT_EARLY = 1 << 4,
	RECORD_TIMEWAIT_LATE = 1 << 5,
	RECORD_TIMEWAIT_MISSING = 1 << 6,
	RECORD_TRACED = 1 << 7,
	RECORD_COUNTED = 1 << 8, /* counted by the userspace CM, at either end */
	RECORD_TIMEWAIT_TOO_LONG = 1 << 9, /* for a bare server to wait out */
	RECORD_TIMEOUT_UNKNOWN = 1 << 10, /* @interval_ms assumes CM_LONGEST_KNOWN_TIMEOUT */
	RECORD_QP_SAMPLED = 1 << 11, /* its struct end_record has the QP's attributes */
};

struct conn_record {
	uint64_t attempt; /* from 0, among those of one server */
	uint64_t at_ns[MARK_COUNT]; /* 0 if never reached */
	uint32_t slot, qpn;
	uint32_t sent, verified;
	uint32_t interval_ms, timewait_ms; /* predicted; 0 if unknown */
	int32_t status;
	uint16_t flags, faults;
	uint8_t outcome, phase, cause, action; /* their enums, packed: there can be millions */
};

struct traced {
	struct sends handshake; /* the client's REQ, or the server's REP */
	struct sends dreq;
	uint32_t dreq_repeats, from_timewait, stateless;
	uint32_t comm_id; /* this end's, or 0 */
};

/* Resends that an end's port has counted, or UNSET. */
struct resent {
	uint64_t handshake, dreq;
};

struct end_record {
	struct conn_record record;
	struct traced traced; /* with RECORD_TRACED, or with RECORD_COUNTED but then untimed */
	/* At an end with the userspace CM: what it received from the other end. */
	struct {
		struct sends handshake, dreq;
	} heard;
	struct blob peer_data;
	struct qp_attrs qp_attrs;
};

/*
 * Whether both ends read the QP attributes of this attempt. The stride is a prime, so that the
 * sample falls on every worker and listener.
 */
static inline bool attempt_samples_qp(uint64_t attempt)
{
	return attempt < 4 || attempt % 97 == 0;
}

extern const char *const outcome_names[];
extern const char *const phase_names[];
extern const char *const action_names[];

/* Fills in what the observed end sent, and how it answered repeated DREQs. */
static inline void traced_from_observer(struct traced *traced, const struct cm_observer *observer)
{
	const struct cm_dreq_answers answers = cm_observer_dreq_answers(observer);

	traced->handshake = cm_observer_sends(observer, CM_OUTBOUND, CM_COUNTED_HANDSHAKE);
	traced->dreq = cm_observer_sends(observer, CM_OUTBOUND, CM_COUNTED_DREQ);
	traced->dreq_repeats = answers.repeats;
	traced->from_timewait = answers.from_timewait;
	traced->stateless = answers.stateless;
}

static inline bool conn_record_has_fault(const struct conn_record *record, unsigned int fault)
{
	return record->faults & 1U << fault;
}

static inline bool conn_record_is_exact(const struct conn_record *record)
{
	return record->flags & (RECORD_TRACED | RECORD_COUNTED);
}

static inline uint64_t conn_record_time_us(const struct conn_record *record, enum mark mark)
{
	return record->at_ns[mark] ? record->at_ns[mark] / US : UNSET;
}

/* Moves every time in the record, so that what was @from_ns becomes @to_ns. */
void end_record_rebase(struct end_record *end_record, uint64_t from_ns, uint64_t to_ns);
/*
 * Corrects a resend interval that was predicted without @cm_timeout. Does nothing if that is UNSET.
 */
void conn_record_learn_timeout(struct conn_record *record, uint64_t cm_timeout);

/* The time between two marks, or UNSET unless both were reached. */
static inline uint64_t conn_record_span_ns(const struct conn_record *record, enum mark from,
					   enum mark to)
{
	if (!record->at_ns[from] || record->at_ns[to] < record->at_ns[from])
		return UNSET;
	return record->at_ns[to] - record->at_ns[from];
}

#endif
