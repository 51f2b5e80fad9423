/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * The userspace CM: a fixed number of ids, which obey the table in model.c. Where Linux deviates
 * from a rule, this CM follows the rule. It does no I/O: packets and the time come in as
 * arguments, packets go out through a callback, and events are returned to the caller.
 */
#ifndef CMSTRESS_CM_MACHINE_H
#define CMSTRESS_CM_MACHINE_H

#include "base/alarms.h"
#include "base/spares.h"
#include "cm/compose.h"
#include "cm/model.h"

#define CM_NO_SLOT UINT32_MAX

enum cm_sending {
	CM_SENT_FIRST,
	CM_SENT_BY_TIMER,
	CM_SENT_FOR_REPEAT, /* in answer to a message that the port counts as a duplicate */
};

struct cm_outgoing {
	const struct cm_mad *mad;
	enum cm_sending why;
	enum cm_state state; /* of the id, before it sent this */
	uint32_t slot; /* as cm_slot_for() would say */
	uint16_t peer;
};

struct cm_event {
	/* Answer a CONNECT_REQUEST with cm_adopt() or cm_refuse(), before any other call. */
	enum cm_event_type type;
	uint32_t slot;
	int32_t status; /* a REJ's reason, a SIDR_REP's status, or a negative errno */
};

/* What became of a packet. Only one that was taken can raise an event. */
enum cm_rx_status {
	CM_RX_TAKEN,
	CM_RX_DUPLICATE,
	CM_RX_STALE,
	CM_RX_UNKNOWN_ID,
	CM_RX_OUT_OF_STATE,
	CM_RX_STATUSES,
};

/* The message that awaits an answer: ours, which the timer resends, or the peer's. */
struct cm_pending_mad {
	struct cm_mad mad;
	uint64_t interval_ns;
	uint8_t resends_left;
};

/* The peer names a connection by its GUID together with either of these. */
enum cm_key { CM_BY_ID, CM_BY_QPN, CM_KEYS };

/* The struct is packed, since there can be millions of ids. */
struct cm_id {
	struct cm_pending_mad *pending;
	uint64_t remote_guid;
	uint32_t local_id, qpn;
	uint32_t remote[CM_KEYS];
	uint32_t next[CM_KEYS]; /* in the hash chains of machine_ids.c */
	uint16_t peer; /* the caller's number for the other host */
	uint8_t state; /* enum cm_state */
	uint8_t timeout, packet_lifetime, timewait; /* exponents */
	uint8_t retries;
	bool active : 1, disconnected : 1, indexed_by_id : 1, indexed_by_qpn : 1;
};

/* The rows that were taken. For each input and state, bit N stands for the input's row N. */
struct cm_coverage {
	uint16_t rows[CM_INPUT_COUNT][CM_STATE_COUNT];
};

struct cm_machine {
	struct cm_id *ids;
	uint32_t slots, slot_bits;
	uint32_t *buckets;
	struct alarms alarms;
	struct spares spare_pending;
	uint64_t guid;
	void (*send)(void *context, const struct cm_outgoing *outgoing);
	void *context;
	struct cm_coverage *coverage; /* the caller may set this, to have the rows recorded */
	/* The caller may set this path from its own port. Without it no alternate path is usable. */
	const struct cm_path *path;
	struct cm_mad request; /* the REQ or SIDR_REQ of the last CM_EVENT_CONNECT_REQUEST */
	uint16_t requester;
};

/* @guid should be random, since the ids start from it too. */
void cm_machine_init(struct cm_machine *machine, uint32_t slots, uint64_t guid,
		     void (*send)(void *, const struct cm_outgoing *), void *context);
void cm_machine_free(struct cm_machine *machine);

/*
 * The program's calls. Those that return an int return 0, or -EINVAL in the wrong state. @req
 * and @rep need every field but the ids, the GUID and the TID.
 */
int cm_connect(struct cm_machine *machine, uint32_t slot, uint16_t peer, const struct cm_mad *req,
	       uint8_t packet_lifetime, uint64_t now_ns);
int cm_accept(struct cm_machine *machine, uint32_t slot, const struct cm_mad *rep, uint64_t now_ns);
/*
 * The next two calls are for the datagram service. @timeout is the exponent by which @req is
 * resent.
 */
int cm_connect_datagram(struct cm_machine *machine, uint32_t slot, uint16_t peer,
			const struct cm_mad *req, uint8_t timeout, uint64_t now_ns);
int cm_accept_datagram(struct cm_machine *machine, uint32_t slot, uint32_t qpn, const void *data,
		       size_t length);
int cm_reject(struct cm_machine *machine, uint32_t slot, const void *data, size_t length,
	      uint64_t now_ns);
int cm_establish(struct cm_machine *machine, uint32_t slot, uint64_t now_ns);
int cm_notify(struct cm_machine *machine, uint32_t slot, struct cm_event *event);
int cm_disconnect(struct cm_machine *machine, uint32_t slot, uint64_t now_ns);
void cm_destroy(struct cm_machine *machine, uint32_t slot);

/* Gives the last request an id in @slot, which must be free. */
int cm_adopt(struct cm_machine *machine, uint32_t slot);
/*
 * Rejects the last request. @why is CM_IF_NO_LISTENER or CM_IF_REFUSED; or for a REQ, CM_IF_NO_PATH
 * or CM_IF_BAD_ALT_PATH.
 */
void cm_refuse(struct cm_machine *machine, enum cm_condition why, const void *data, size_t length);

enum cm_rx_status cm_receive(struct cm_machine *machine, uint16_t peer, const struct cm_mad *mad,
			     uint64_t now_ns, struct cm_event *event);
/* Serves the earliest timer, and returns false if none is due. */
bool cm_expire(struct cm_machine *machine, uint64_t now_ns, struct cm_event *event);
/* For a message that left later than its call said. Does nothing unless it still awaits an answer. */
void cm_restart_resend_timer(struct cm_machine *machine, uint32_t slot, uint64_t now_ns);
/* The slot that a packet names, even if its id has been destroyed since; or CM_NO_SLOT. */
uint32_t cm_slot_for(const struct cm_machine *machine, uint16_t peer, const struct cm_mad *mad);

static inline uint64_t cm_next_due_ns(const struct cm_machine *machine)
{
	return alarms_next(&machine->alarms).at_ns;
}

#endif
