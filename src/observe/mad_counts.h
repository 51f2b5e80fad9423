/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * Each connection's transmissions, as an engine with a CM of its own counts them: ours,
 * and those of the other end that arrived. A repeated DREQ can come after its id is
 * gone, so the engine writes here until the main thread takes the record.
 */
#ifndef CMSTRESS_OBSERVE_MAD_COUNTS_H
#define CMSTRESS_OBSERVE_MAD_COUNTS_H

#include <pthread.h>
#include <stdatomic.h>

#include "conn/record.h"

enum mad_counts_way { MAD_SENT, MAD_HEARD };

struct mad_counts {
	pthread_mutex_t lock;
	uint8_t *seen; /* by slot: a bit for each message that has passed once */
	struct mad_counts_page **pages; /* by slot: NULL until something is repeated */
	uint32_t slots;
	bool incomplete; /* memory ran out */
	atomic_uint_fast64_t repeats_until_ns;
};

/* Free it even on failure. */
int mad_counts_init(struct mad_counts *counts, uint32_t slots);
void mad_counts_free(struct mad_counts *counts);
void mad_counts_clear(struct mad_counts *counts, uint32_t slot);
/* Only REQs, REPs and DREQs count. */
void mad_counts_note(struct mad_counts *counts, uint32_t slot, enum mad_counts_way way,
		     enum cm_message message);
/* The answer to a repeated DREQ. */
void mad_counts_note_drep(struct mad_counts *counts, uint32_t slot, bool stateless);
/* Fills in the record's counts, and sets RECORD_COUNTED. */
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
