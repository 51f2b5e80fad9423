// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Passes packets between the userspace CM and the link, and counts, drops and repeats them. */
#include <search.h>
#include <stdlib.h>

#include "base/memory.h"
#include "engine/mad/parts.h"

/* A REQ that --drop took has no slot yet. It is counted here until a resend of it gets one. */
struct dropped_request {
	uint64_t guid, id;
	uint32_t count;
};

/*
 * A server with a control channel talks only to the address that its client has proved to hold.
 * On InfiniBand an IP address does not tell the port, and the adapter sets the source LID.
 */
static void restrict_peers(struct mad_engine *engine)
{
	const struct engine_setup *setup = &engine->setup;
	struct link_peer peer = engine->link.peer;

	if (setup->role == ROLE_SERVER) {
		if (engine->plan->bare || setup->device->transport == TRANSPORT_INFINIBAND)
			return;
		address_to_gid(&setup->peer, peer.gid);
	}
	peers_fix(&engine->peers, &peer);
}

void traffic_open(struct mad_engine *engine)
{
	struct end_facts *facts = engine->setup.facts;

	restrict_peers(engine);
	for (enum cm_message message = 0; message < FAULT_MESSAGE_COUNT; message++)
		if (fault_drops(&engine->plan->faults, message))
			facts->dropped[message] = 0;
	facts->change.known = true;
}

void traffic_close(struct mad_engine *engine)
{
	tdestroy(engine->dropped_requests, free);
	free(engine->peers.list.items);
}

static bool is_dropped(struct mad_engine *engine, enum cm_message message, uint64_t turn)
{
	if (!fault_drops_packet(&engine->plan->faults, message, turn))
		return false;
	engine->setup.facts->dropped[message]++;
	return true;
}

static struct mad_sighting sighting_in(const struct mad_engine *engine, uint32_t slot)
{
	return (struct mad_sighting){ .slot = slot,
				      .now_ns = engine_now(engine),
				      .has_id = engine->machine.ids[slot].state != CM_STATE_NO_ID };
}

/* Counts as cm_send_handler() does, where an answer to a duplicate is two messages and a retry. */
static void count_sent(struct mad_engine *engine, const struct cm_outgoing *outgoing)
{
	const enum cm_message message = outgoing->mad->message;
	struct counters *counters = &engine->setup.facts->change;

	counters->of[COUNTER_TX_MSGS][message] += outgoing->why == CM_SENT_FOR_REPEAT ? 2 : 1;
	if (outgoing->why != CM_SENT_FIRST)
		counters->of[COUNTER_TX_RETRIES][message]++;
	if (outgoing->slot != CM_NO_SLOT)
		mad_counts_add_sent(engine->setup.counts, sighting_in(engine, outgoing->slot),
				    outgoing);
}

void traffic_send(void *context, const struct cm_outgoing *outgoing)
{
	struct mad_engine *engine = context;
	const enum cm_message message = outgoing->mad->message;
	const struct link_peer *to = &engine->peers.list.items[outgoing->peer].address;
	const uint64_t turn = engine->passed[CM_OUTBOUND][message]++;

	count_sent(engine, outgoing);
	if (!is_dropped(engine, message, turn))
		outbox_add(engine, to, outgoing->mad,
			   (struct packet_origin){ outgoing->slot, outgoing->why });
	if (fault_takes_turn(engine->plan->faults.repeat[message].share, turn))
		copies_add(engine, to, outgoing);
	if (message == CM_DREP ||
	    (message == CM_REJ && cm_get(outgoing->mad, CM_ANSWERS) == CM_ANSWERS_REQ &&
	     engine->setup.role == ROLE_SERVER))
		stay_extend(engine, outgoing->why != CM_SENT_FIRST || outgoing->slot == CM_NO_SLOT);
}

static int compare_requests(const void *a, const void *b)
{
	const struct dropped_request *left = a, *right = b;
	const int order = compare_u64(left->guid, right->guid);

	return order ? order : compare_u64(left->id, right->id);
}

static struct dropped_request *find_dropped(const struct mad_engine *engine,
					    struct dropped_request *key)
{
	struct dropped_request **node;

	*key = (struct dropped_request){ cm_get(&engine->arrived, CM_GUID),
					 cm_get(&engine->arrived, CM_LOCAL_ID), 0 };
	node = tfind(key, &engine->dropped_requests, compare_requests);
	return node ? *node : NULL;
}

static void remember_dropped_request(struct mad_engine *engine)
{
	struct dropped_request key, *request = find_dropped(engine, &key);

	if (request) {
		request->count++;
		return;
	}
	/* Without a limit, REQs that never get through would pile up while a server runs. */
	if (engine->dropped_request_count >= engine->setup.slots)
		return;
	request = memory_new(1, sizeof(*request));
	*request = (struct dropped_request){ key.guid, key.id, 1 };
	memory_check(tsearch(request, &engine->dropped_requests, compare_requests));
	engine->dropped_request_count++;
}

void traffic_adopt(struct mad_engine *engine, uint32_t slot)
{
	struct dropped_request key, *dropped = find_dropped(engine, &key);
	const uint32_t count = dropped ? dropped->count + 1 : 1;

	mad_counts_clear(engine->setup.counts, slot);
	for (uint32_t i = 0; i < count; i++)
		mad_counts_add_received(engine->setup.counts, sighting_in(engine, slot),
					&engine->arrived);
	if (!dropped)
		return;
	tdelete(dropped, &engine->dropped_requests, compare_requests);
	engine->dropped_request_count--;
	free(dropped);
}

static void ignore(const struct mad_engine *engine, const char *what)
{
	named_counts_add(&engine->setup.facts->ignored, what, 1);
}

static void deliver(struct mad_engine *engine, uint16_t peer, uint32_t slot, struct cm_event *event)
{
	const enum cm_message message = engine->arrived.message;
	const char *title = cm_message_titles[message];
	struct counters *counters = &engine->setup.facts->change;
	const enum cm_rx_status rx_status =
		cm_receive(&engine->machine, peer, &engine->arrived, engine_now(engine), event);

	counters->of[COUNTER_RX_MSGS][message]++;
	if (rx_status == CM_RX_DUPLICATE)
		counters->of[COUNTER_RX_DUPLICATES][message]++;
	else if (rx_status == CM_RX_UNKNOWN_ID)
		ignore(engine, words_format("%s for no id", title).text);
	else if (rx_status == CM_RX_OUT_OF_STATE && slot != CM_NO_SLOT)
		ignore(engine, words_format("%s in %s", title,
					    cm_state_names[engine->machine.ids[slot].state])
				       .text);
}

/* The packets of one system call share the time at which it returned. */
static enum link_arrival receive(struct mad_engine *engine, struct link_peer *from)
{
	const bool was_unread = link_has_unread(&engine->link);
	const enum link_arrival arrival = link_receive(&engine->link, from, &engine->arrived);

	if (!was_unread && arrival != LINK_EMPTY)
		engine_expire_clock(engine);
	return arrival;
}

enum link_arrival traffic_receive(struct mad_engine *engine, struct cm_event *event)
{
	struct link_peer from;
	const enum link_arrival arrival = receive(engine, &from);
	const enum cm_message message = engine->arrived.message;
	/* A run makes only connections, so it counts SIDR, LAP and APR as foreign. */
	const bool is_for_us = arrival == LINK_GOT_MAD && message < CM_CONNECTION_MESSAGES;
	const int peer = is_for_us ? peers_number(&engine->peers, &from) : -1;
	uint32_t slot;

	event->type = CM_EVENT_NONE;
	if (peer < 0) {
		if (arrival != LINK_EMPTY && arrival != LINK_BROKEN)
			ignore(engine, arrival == LINK_SHORT ? "short" : "foreign");
		return arrival;
	}
	slot = cm_slot_for(&engine->machine, (uint16_t)peer, &engine->arrived);
	if (slot != CM_NO_SLOT)
		mad_counts_add_received(engine->setup.counts, sighting_in(engine, slot),
					&engine->arrived);
	if (!is_dropped(engine, message, engine->passed[CM_INBOUND][message]++))
		deliver(engine, (uint16_t)peer, slot, event);
	else if (message == CM_REQ && slot == CM_NO_SLOT)
		remember_dropped_request(engine);
	else if (message == CM_DREQ)
		stay_extend(engine, true);
	return arrival;
}
