/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * A connection manager: the active and the passive state machine, for a fixed number
 * of ids. It does no I/O. Packets and the time come in as arguments, packets go out
 * through one callback, and what the program must know comes back as news. Its timers
 * and its choices are Linux's, so that one set of predictions serves for both.
 */
#ifndef CMSTRESS_CM_MACHINE_H
#define CMSTRESS_CM_MACHINE_H

#include "base/alarms.h"
#include "cm/message.h"

#define CM_NO_SLOT UINT32_MAX

enum cm_state {
	CM_STATE_FREE,
	CM_STATE_REQ_SENT,
	CM_STATE_REQ_RCVD,
	CM_STATE_REP_SENT,
	CM_STATE_REP_RCVD,
	CM_STATE_ESTABLISHED,
	CM_STATE_DREQ_SENT,
	CM_STATE_DREQ_RCVD,
	CM_STATE_TIMEWAIT,
	CM_STATE_IDLE, /* its connection is over, but it has not been destroyed */
	CM_STATE_COUNT,
};

enum cm_sending {
	CM_SENT_FIRST,
	CM_SENT_BY_TIMER,
	CM_SENT_FOR_REPEAT, /* an MRA, or an RTU or DREP again */
	CM_SENT_STATELESS, /* a DREP for an id that is gone */
};

struct cm_outgoing {
	const struct cm_mad *mad;
	enum cm_sending why;
	uint32_t slot; /* as cm_slot_for() would say */
	uint16_t peer;
};

enum cm_event_type {
	CM_EVENT_NONE,
	CM_EVENT_REQUEST, /* answer with cm_adopt() or cm_refuse(), before any other call */
	CM_EVENT_REPLY,
	CM_EVENT_ESTABLISHED,
	CM_EVENT_REJECTED,
	CM_EVENT_UNREACHABLE,
	CM_EVENT_DISCONNECTED,
	CM_EVENT_TIMEWAIT_EXIT,
};

struct cm_event {
	enum cm_event_type type;
	uint32_t slot;
	int32_t status; /* a reject's reason, or -ETIMEDOUT */
};

/* What became of a packet. Only the first kind can bring news. */
enum cm_rx_status {
	CM_TAKEN,
	CM_DUPLICATE,
	CM_STALE,
	CM_UNKNOWN_ID,
	CM_OUT_OF_STATE,
	CM_NO_MEMORY
};

/* A message that awaits an answer: ours, to be resent, or the peer's. */
struct cm_pending_mad {
	struct cm_mad mad;
	uint64_t interval_ns;
	uint8_t resends_left;
	bool had_mra;
};

/* The peer's GUID goes with each of these to name a connection. */
enum cm_key { CM_BY_ID, CM_BY_QPN, CM_KEYS };

/* There can be millions. */
struct cm_id {
	struct cm_pending_mad *pending;
	uint64_t remote_guid;
	uint32_t local_id, qpn;
	uint32_t remote[CM_KEYS];
	uint32_t next[CM_KEYS]; /* in the index */
	uint16_t peer; /* the caller's number for the other host */
	uint8_t state; /* enum cm_state */
	uint8_t timeout, packet_lifetime, timewait; /* exponents */
	uint8_t retries;
	bool active : 1, indexed_by_id : 1, indexed_by_qpn : 1;
};

struct cm_machine {
	struct cm_id *ids;
	uint32_t slots, slot_bits;
	uint32_t *buckets;
	struct alarms alarms;
	uint64_t guid;
	void (*send)(void *context, const struct cm_outgoing *outgoing);
	void *context;
	struct cm_mad request; /* behind the last CM_EVENT_REQUEST */
	uint16_t requester;
};

extern const char *const cm_state_names[];

/* @guid should be random: the ids start from it too. Free the machine even on failure. */
int cm_machine_init(struct cm_machine *machine, uint32_t slots, uint64_t guid,
		    void (*send)(void *, const struct cm_outgoing *), void *context);
void cm_machine_free(struct cm_machine *machine);

/* The program's calls. Each returns 0, -ENOMEM, or -EINVAL in the wrong state. */
/* @req and @rep need all but the ids, the GUID and the TID. */
int cm_connect(struct cm_machine *machine, uint32_t slot, uint16_t peer, const struct cm_mad *req,
	       uint8_t packet_lifetime, uint64_t now_ns);
int cm_accept(struct cm_machine *machine, uint32_t slot, const struct cm_mad *rep, uint64_t now_ns);
int cm_reject(struct cm_machine *machine, uint32_t slot, const void *data, size_t length);
int cm_establish(struct cm_machine *machine, uint32_t slot);
/* Sends a DREQ, or the DREP that is owed, or else nothing. */
int cm_disconnect(struct cm_machine *machine, uint32_t slot, uint64_t now_ns);
/* In any state. Tells the peer once, if there is something to tell. */
void cm_destroy(struct cm_machine *machine, uint32_t slot);
/* If this fails the slot stays free, as if the REQ had been lost. */
int cm_adopt(struct cm_machine *machine, uint32_t slot);
void cm_refuse(struct cm_machine *machine, enum cm_reason reason, const void *data, size_t length);

enum cm_rx_status cm_receive(struct cm_machine *machine, uint16_t peer, const struct cm_mad *mad,
			     uint64_t now_ns, struct cm_event *event);
/* Serves the earliest timer. False if none is due. */
bool cm_expire(struct cm_machine *machine, uint64_t now_ns, struct cm_event *event);
/* The slot that a packet is for, even if its id has been destroyed since; or CM_NO_SLOT. */
uint32_t cm_slot_for(const struct cm_machine *machine, uint16_t peer, const struct cm_mad *mad);

static inline uint64_t cm_next_due_ns(const struct cm_machine *machine)
{
	return alarms_next(&machine->alarms).at_ns;
}

#endif
