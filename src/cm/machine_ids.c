// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* The userspace CM's ids, and the index that finds them by what a packet says. */
#include <stdlib.h>

#include "base/memory.h"
#include "cm/machine_steps.h"

/*
 * Peers give out ids and QP numbers in sequence. This many consecutive numbers go to consecutive
 * buckets, which saves a cache miss for each. A peer still cannot guess the first of those buckets.
 */
#define HASH_RUN 256

void cm_machine_init(struct cm_machine *machine, uint32_t slots, uint64_t guid,
		     void (*send)(void *, const struct cm_outgoing *), void *context)
{
	*machine = (struct cm_machine){
		.slots = slots, .guid = guid, .send = send, .context = context
	};
	while (slots >> machine->slot_bits)
		machine->slot_bits++;
	machine->ids = memory_new(slots, sizeof(*machine->ids));
	machine->buckets = memory_new(slots + HASH_RUN, sizeof(*machine->buckets));
	alarms_init(&machine->alarms, slots);
}

void cm_machine_free(struct cm_machine *machine)
{
	for (uint32_t slot = 0; slot < machine->slots; slot++)
		free(machine->ids[slot].pending);
	spares_free(&machine->spare_pending);
	alarms_free(&machine->alarms);
	free(machine->ids);
	free(machine->buckets);
}

/* The low bits of a local id are one more than its slot, and the rest count the slot's uses. */
struct cm_id *id_begin(struct cm_machine *machine, uint32_t slot)
{
	struct cm_id *id = &machine->ids[slot];
	const uint32_t last = id->local_id ? id->local_id : (uint32_t)machine->guid;
	const uint32_t uses = (last >> machine->slot_bits) + 1;

	*id = (struct cm_id){ .local_id = uses << machine->slot_bits | (slot + 1) };
	return id;
}

struct cm_id *id_find_local(const struct cm_machine *machine, uint64_t local_id)
{
	const uint32_t slot = ((uint32_t)local_id & ((1U << machine->slot_bits) - 1)) - 1;

	if (slot >= machine->slots || machine->ids[slot].local_id != local_id)
		return NULL;
	return &machine->ids[slot];
}

/* Both keys share one chained hash table. An entry is 1 + slot * CM_KEYS + key; 0 ends a chain. */
static uint32_t *bucket_of(const struct cm_machine *machine, enum cm_key key, uint64_t guid,
			   uint64_t value)
{
	uint64_t state = (guid ^ machine->guid) + value / HASH_RUN * CM_KEYS + key;
	const uint64_t start = (random_next(&state) >> 32) * machine->slots >> 32;

	return &machine->buckets[start + value % HASH_RUN];
}

static uint32_t entry_of(const struct cm_machine *machine, const struct cm_id *id, enum cm_key key)
{
	return 1 + id_slot(machine, id) * CM_KEYS + key;
}

static struct cm_id *id_in(const struct cm_machine *machine, uint32_t entry)
{
	return &machine->ids[(entry - 1) / CM_KEYS];
}

static uint32_t *link_after(const struct cm_machine *machine, uint32_t entry)
{
	return &id_in(machine, entry)->next[(entry - 1) % CM_KEYS];
}

struct cm_id *id_find_remote(const struct cm_machine *machine, uint16_t peer, enum cm_key key,
			     uint64_t guid, uint64_t value)
{
	for (uint32_t entry = *bucket_of(machine, key, guid, value); entry;
	     entry = *link_after(machine, entry)) {
		struct cm_id *id = id_in(machine, entry);

		if (entry == entry_of(machine, id, key) && id->remote_guid == guid &&
		    id->remote[key] == value && id->peer == peer)
			return id;
	}
	return NULL;
}

static void add_to_index(struct cm_machine *machine, struct cm_id *id, enum cm_key key)
{
	uint32_t *bucket = bucket_of(machine, key, id->remote_guid, id->remote[key]);

	id->next[key] = *bucket;
	*bucket = entry_of(machine, id, key);
}

void id_learn_remote(struct cm_machine *machine, struct cm_id *id, const struct cm_mad *mad)
{
	const bool has_qp = mad->message != CM_SIDR_REQ;

	id->remote_guid = has_qp ? cm_get(mad, CM_GUID) : SIDR_GUID;
	id->remote[CM_BY_ID] = (uint32_t)cm_get(mad, has_qp ? CM_LOCAL_ID : CM_REQUEST_ID);
	id->remote[CM_BY_QPN] = (uint32_t)cm_get(mad, CM_QPN);
	add_to_index(machine, id, CM_BY_ID);
	if (has_qp)
		add_to_index(machine, id, CM_BY_QPN);
	id->indexed_by_id = true;
	id->indexed_by_qpn = has_qp;
}

static void unindex(struct cm_machine *machine, struct cm_id *id, enum cm_key key)
{
	uint32_t *link = bucket_of(machine, key, id->remote_guid, id->remote[key]);

	while (*link != entry_of(machine, id, key))
		link = link_after(machine, *link);
	*link = id->next[key];
}

void id_enter(struct cm_machine *machine, struct cm_id *id, enum cm_state state)
{
	const bool over = state == CM_STATE_IDLE || state == CM_STATE_NO_ID;

	id->state = (uint8_t)state;
	if (over || state == CM_STATE_ESTABLISHED || state == CM_STATE_TIMEWAIT) {
		spares_put(&machine->spare_pending, id->pending);
		id->pending = NULL;
	}
	/* Linux lets a QP number be used again during timewait, so its peers must allow that. */
	if (id->indexed_by_qpn && (over || state == CM_STATE_TIMEWAIT)) {
		unindex(machine, id, CM_BY_QPN);
		id->indexed_by_qpn = false;
	}
	if (id->indexed_by_id && over) {
		unindex(machine, id, CM_BY_ID);
		id->indexed_by_id = false;
	}
}

uint32_t cm_slot_for(const struct cm_machine *machine, uint16_t peer, const struct cm_mad *mad)
{
	const struct cm_id *id;

	if (mad->message == CM_REQ)
		id = id_find_remote(machine, peer, CM_BY_ID, cm_get(mad, CM_GUID),
				    cm_get(mad, CM_LOCAL_ID));
	else
		id = id_find_local(machine, cm_receivers_id(mad));
	return id && id->peer == peer ? id_slot(machine, id) : CM_NO_SLOT;
}
