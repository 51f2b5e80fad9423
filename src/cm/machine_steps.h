/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Shared by the files that make up the machine. Nothing else includes this. */
#ifndef CMSTRESS_CM_MACHINE_STEPS_H
#define CMSTRESS_CM_MACHINE_STEPS_H

#include "cm/machine.h"

/* machine_ids.c */
static inline uint32_t id_slot(const struct cm_machine *machine, const struct cm_id *id)
{
	return (uint32_t)(id - machine->ids);
}

/* Clears the slot and gives it its next local id. NULL if there is no memory for a flight. */
struct cm_id *id_begin(struct cm_machine *machine, uint32_t slot);
/* Records who the other end is, from its REQ or REP. */
void id_learn_remote(struct cm_machine *machine, struct cm_id *id, const struct cm_mad *mad);
/* Only among the ids of @peer: anyone can put another host's GUID in a packet. */
struct cm_id *id_find_remote(const struct cm_machine *machine, uint16_t peer, enum cm_key key,
			     uint64_t guid, uint64_t value);
/* Also finds one that has been destroyed, until its slot is used again. */
struct cm_id *id_find_local(const struct cm_machine *machine, uint64_t local_id);
/* Stops its timer, and drops the flight and the keys that the new state does not need. */
void id_enter(struct cm_machine *machine, struct cm_id *id, enum cm_state state);
void id_begin_timewait(struct cm_machine *machine, struct cm_id *id, uint64_t now_ns);
/* False if there is no memory for one. */
bool id_ensure_pending(struct cm_id *id);

/* machine_send.c */
/* A message of this connection, with nothing but its ids. */
void send_prepare(struct cm_mad *mad, enum cm_message message, const struct cm_id *id,
		  uint64_t tid);
void send_for(struct cm_machine *machine, const struct cm_id *id, const struct cm_mad *mad,
	      enum cm_sending why);
/* A REJ or DREP that takes its ids from the message that it answers. */
void send_mirror(struct cm_mad *mad, enum cm_message message, const struct cm_mad *answered);
void send_rejection(struct cm_machine *machine, uint16_t peer, const struct cm_mad *rejected,
		    enum cm_reason reason, const void *data, size_t length);
int send_dreq(struct cm_machine *machine, struct cm_id *id, uint64_t now_ns);

#endif
