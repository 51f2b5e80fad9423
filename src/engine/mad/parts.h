/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Shared by the files that make up the engine. Nothing else includes this. */
#ifndef CMSTRESS_ENGINE_MAD_PARTS_H
#define CMSTRESS_ENGINE_MAD_PARTS_H

#include "base/list.h"
#include "cm/machine.h"
#include "engine/engine.h"

/* A copy that --repeat will send. */
struct copy {
	struct copy *next;
	uint64_t due_ns;
	struct cm_mad mad;
	uint16_t peer;
};

/* Those of one message share a delay, so they fall due in order. */
struct copies {
	struct copy *first, *last;
};

struct engine {
	struct engine_setup setup;
	const struct plan *plan;
	struct mad_link link;
	struct cm_machine machine;
	struct cm_mad req; /* what a client's REQs have in common */
	struct cm_mad arrived; /* behind the last event */
	uint8_t packet_lifetime;
	bool readable;

	/* The link knows the path already, so a lookup only has to be announced. */
	uint8_t *lookup; /* by slot: the event that it awaits, or EVENT_START for none */
	LIST_OF(uint32_t) lookups;
	size_t next_lookup;

	/* traffic.c */
	LIST_OF(struct link_peer) peers;
	uint64_t passed[2][CM_MESSAGE_COUNT]; /* by enum ledger_way, for the shares of faults */
	struct copies copies[CM_MESSAGE_COUNT];
	void *dropped_requests; /* a tsearch(3) tree */
	size_t dropped_request_count;
};

/* traffic.c: between the machine and the link, where packets are counted, dropped and repeated. */
void traffic_open(struct engine *engine);
void traffic_close(struct engine *engine);
void traffic_send(void *engine, const struct cm_outgoing *outgoing);
/* Hands one packet to the machine, if there is one and nothing takes it first. */
enum link_arrival traffic_receive(struct engine *engine, struct cm_news *news);
/* Starts the account of a request that has been adopted. */
void traffic_adopt(struct engine *engine, uint32_t slot);
void traffic_send_copies(struct engine *engine, uint64_t now_ns);
uint64_t traffic_next_copy_ns(const struct engine *engine);

/* calls.c */
int calls_perform(struct engine *engine, struct engine_call *call);
enum engine_poll calls_poll(struct engine *engine, enum engine_queue queue,
			    struct engine_event *event);
void calls_adopt(struct engine *engine, uint32_t slot);
void calls_refuse(struct engine *engine, const void *data, uint8_t length);

#endif
