/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Shared by the files of the userspace CM. Nothing else includes this. */
#ifndef CMSTRESS_CM_MACHINE_STEPS_H
#define CMSTRESS_CM_MACHINE_STEPS_H

#include "cm/machine.h"

/* One input, and all that is needed to carry out its row. */
struct cm_step {
	enum cm_input input;
	unsigned int conditions;
	struct cm_id *id; /* NULL for a message that reaches no id */
	uint64_t now_ns;
	/* For a message. */
	const struct cm_mad *received;
	uint16_t peer;
	/* For a call: the program's request or REP, or else what goes in its REJ or SIDR_REP. */
	const struct cm_mad *body;
	const void *data;
	size_t data_length;
	uint32_t qpn;
};

/* machine_step.c. Carries out the row that applies, and returns it. @event may be NULL. */
const struct cm_row *machine_step(struct cm_machine *machine, const struct cm_step *step,
				  struct cm_event *event);

/* machine_ids.c */
/* A SIDR_REQ has no GUID, so its id is indexed under this one, which no port can have. */
#define SIDR_GUID UINT64_MAX

static inline uint32_t id_slot(const struct cm_machine *machine, const struct cm_id *id)
{
	return (uint32_t)(id - machine->ids);
}

/* Clears the slot and gives it its next local id. */
struct cm_id *id_begin(struct cm_machine *machine, uint32_t slot);
/* Records the peer's GUID, id and QPN from its request or REP, and indexes the id by them. */
void id_learn_remote(struct cm_machine *machine, struct cm_id *id, const struct cm_mad *mad);
/* Looks only among the ids of @peer, since anyone can put another host's GUID in a packet. */
struct cm_id *id_find_remote(const struct cm_machine *machine, uint16_t peer, enum cm_key key,
			     uint64_t guid, uint64_t value);
/* Also finds an id that has been destroyed, until its slot is used again. */
struct cm_id *id_find_local(const struct cm_machine *machine, uint64_t local_id);
/* Sets the state, and drops the pending message and the index entries that it does not need. */
void id_enter(struct cm_machine *machine, struct cm_id *id, enum cm_state state);

#endif
