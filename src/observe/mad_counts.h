/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * Counts each connection's transmissions at an end that has the userspace CM: the ones that it
 * sent, and the ones that arrived from the other end. A repeated DREQ can come after its id is
 * gone, so a worker goes on writing here until the main thread takes the record. A lock makes
 * that safe. While the id exists the main thread has no reason to look, so no lock is needed.
 */
#ifndef CMSTRESS_OBSERVE_MAD_COUNTS_H
#define CMSTRESS_OBSERVE_MAD_COUNTS_H

#include <pthread.h>
#include <stdatomic.h>

#include "cm/machine.h"
#include "conn/record.h"

struct mad_counts {
	pthread_mutex_t lock;
	struct cm_observer *observers; /* by slot */
	uint32_t slots;
	atomic_uint_fast64_t repeats_until_ns;
};

/* Where and when a packet passed. */
struct mad_sighting {
	uint64_t now_ns;
	uint32_t slot;
	bool has_id;
};

void mad_counts_init(struct mad_counts *counts, uint32_t slots);
/* Also takes counts that are all zeros. */
void mad_counts_free(struct mad_counts *counts);
/* Forgets the connection that was in @slot, whose record has been taken. */
void mad_counts_clear(struct mad_counts *counts, uint32_t slot);
void mad_counts_add_sent(struct mad_counts *counts, struct mad_sighting sighting,
			 const struct cm_outgoing *outgoing);
void mad_counts_add_received(struct mad_counts *counts, struct mad_sighting sighting,
			     const struct cm_mad *mad);
/* Copies the slot's counts into the record, and sets RECORD_COUNTED. */
void mad_counts_take(struct mad_counts *counts, uint32_t slot, struct end_record *end_record);

/* Until when a bare peer may resend a DREQ or a REQ that we have answered. Any thread may ask. */
static inline uint64_t mad_counts_repeats_until_ns(const struct mad_counts *counts)
{
	return counts->repeats_until_ns;
}

static inline void mad_counts_expect_repeats(struct mad_counts *counts, uint64_t until_ns)
{
	counts->repeats_until_ns = until_ns;
}

#endif
