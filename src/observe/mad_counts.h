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

enum ledger_way { LEDGER_SENT, LEDGER_HEARD };

struct ledger {
	pthread_mutex_t lock;
	uint8_t *seen; /* by slot: a bit for each message that has passed once */
	struct ledger_page **pages; /* by slot: NULL until something is repeated */
	uint32_t slots;
	bool incomplete; /* memory ran out */
	atomic_uint_fast64_t repeats_until_ns;
};

/* Free it even on failure. */
int ledger_init(struct ledger *ledger, uint32_t slots);
void ledger_free(struct ledger *ledger);
void ledger_clear(struct ledger *ledger, uint32_t slot);
/* Only REQs, REPs and DREQs count. */
void ledger_note(struct ledger *ledger, uint32_t slot, enum ledger_way way,
		 enum cm_message message);
/* The answer to a repeated DREQ. */
void ledger_note_drep(struct ledger *ledger, uint32_t slot, bool stateless);
/* Fills in the record's counts, and sets HALF_COUNTED. */
void ledger_take(struct ledger *ledger, uint32_t slot, struct record *record);

/* Until when a bare peer may resend a DREQ or a REQ that we have answered. Any thread may ask. */
static inline uint64_t ledger_repeats_until_ns(const struct ledger *ledger)
{
	return ledger->repeats_until_ns;
}

static inline void ledger_expect_repeats(struct ledger *ledger, uint64_t until_ns)
{
	ledger->repeats_until_ns = until_ns;
}

#endif
