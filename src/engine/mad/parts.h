/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Shared by the files that make up the engine. Nothing else includes this. */
#ifndef CMSTRESS_ENGINE_MAD_PARTS_H
#define CMSTRESS_ENGINE_MAD_PARTS_H

#include "base/list.h"
#include "cm/machine.h"
#include "engine/engine.h"
#include "engine/mad/peers.h"

/* The copies that --repeat will send of one message. They share a delay, so they fall due in order. */
struct copies {
	struct copy *first, *last;
	size_t count;
};

/* The slowest timers of a bare peer that are worth waiting for. */
struct stay {
	uint64_t interval_ns, resends;
	uint64_t give_up_ns; /* when the peer will have sent its last resend */
	bool lossy;
};

/* Twice the number of packets that the calls of one worker turn can send. */
#define MOST_DEPARTURES 512

/* The packets that wait to be sent in one system call. */
struct outbox {
	struct link_packet packets[LINK_BATCH];
	struct packet_origin {
		uint32_t slot;
		enum cm_sending why;
	} origins[LINK_BATCH];
	size_t count;
	uint64_t since_ns;
	struct engine_departure departures[MOST_DEPARTURES];
	size_t departure_count;
};

struct mad_engine {
	struct engine_setup setup;
	const struct plan *plan;
	struct mad_link link;
	struct cm_machine machine;
	struct cm_mad req; /* what a client's REQs have in common */
	struct cm_mad arrived; /* the packet that raised the last event */
	uint8_t packet_lifetime;
	/* Since the last flush, the link was read dry of what came before this time; or else 0. */
	uint64_t drained_ns;

	/* The link knows the path already, so a lookup only has to raise its event. */
	uint8_t *lookup; /* by slot: the event that it awaits, or EVENT_START for none */
	LIST_OF(uint32_t) lookups;
	size_t next_lookup;

	/* traffic.c */
	struct peers peers;
	uint64_t passed[CM_DIRECTIONS]
		       [FAULT_MESSAGE_COUNT]; /* for the shares of --drop and --repeat */
	void *dropped_requests; /* a tsearch(3) tree */
	size_t dropped_request_count;

	struct outbox outbox;
	struct copies copies[FAULT_MESSAGE_COUNT];
	struct stay stay;
};

static inline uint64_t engine_now(const struct mad_engine *engine)
{
	return engine->setup.clock ? cached_clock_now(engine->setup.clock) : system_now_ns();
}

static inline void engine_expire_clock(const struct mad_engine *engine)
{
	if (engine->setup.clock)
		cached_clock_expire(engine->setup.clock);
}

/* outbox.c. A packet that cannot be sent is counted, and the CM then treats it as lost. */
void outbox_add(struct mad_engine *engine, const struct link_peer *to, const struct cm_mad *mad,
		struct packet_origin origin);
void outbox_flush(struct mad_engine *engine);

/* traffic.c */
void traffic_open(struct mad_engine *engine);
void traffic_close(struct mad_engine *engine);
void traffic_send(void *engine, const struct cm_outgoing *outgoing);
/* Hands the next packet to the userspace CM, if there is one and --drop does not take it. */
enum link_arrival traffic_receive(struct mad_engine *engine, struct cm_event *event);
/* Starts the counts of a request that has been given @slot. */
void traffic_adopt(struct mad_engine *engine, uint32_t slot);

/* copies.c */
void copies_add(struct mad_engine *engine, const struct link_peer *to,
		const struct cm_outgoing *outgoing);
void copies_send_due(struct mad_engine *engine, uint64_t now_ns);
uint64_t copies_next_due_ns(const struct mad_engine *engine);
void copies_free(struct mad_engine *engine);

/* stay.c */
/* @req is the one that we sent or adopted. */
void stay_learn_timers(struct mad_engine *engine, const struct cm_mad *req);
/*
 * Notes that we sent an answer which the peer may ask for again. @repeated is false only for a
 * connection's own first DREP or REJ.
 */
void stay_extend(struct mad_engine *engine, bool repeated);

/* calls.c */
/* Takes the timers and the path from a REQ that we sent or adopted. */
void engine_note_req(struct mad_engine *engine, const struct cm_mad *req);
int calls_perform(void *state, struct engine_call *call);
enum engine_poll calls_poll(void *state, enum engine_queue queue, struct engine_event *event);
struct engine_departures calls_flush(void *state);
void calls_adopt(void *state, uint32_t slot);
void calls_refuse(void *state, const void *data, uint8_t length);

#endif
