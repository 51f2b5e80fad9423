// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "observe/mad_counts.h"

#include <errno.h>
#include <stdlib.h>

#include "base/memory.h"
#include "os/system.h"

enum tally_line { SENT_HANDSHAKE, SENT_DREQ, HEARD_HANDSHAKE, HEARD_DREQ, LINES };

struct mad_counts_page {
	uint32_t repeats[LINES];
	uint64_t last_ns[LINES];
	uint32_t from_timewait, stateless;
};

int mad_counts_init(struct mad_counts *counts, uint32_t slots)
{
	*counts = (struct mad_counts){ .slots = slots };
	pthread_mutex_init(&counts->lock, NULL);
	counts->seen = memory_new(slots, sizeof(*counts->seen));
	counts->pages = memory_new(slots, sizeof(struct mad_counts_page *));
	return counts->seen && counts->pages ? 0 : -ENOMEM;
}

void mad_counts_free(struct mad_counts *counts)
{
	for (uint32_t slot = 0; counts->pages && slot < counts->slots; slot++)
		free(counts->pages[slot]);
	free(counts->pages);
	free(counts->seen);
}

/* It writes only where there is a page, so that the rest of that array takes no memory. */
static void clear(struct mad_counts *counts, uint32_t slot)
{
	counts->seen[slot] = 0;
	if (!counts->pages[slot])
		return;
	free(counts->pages[slot]);
	counts->pages[slot] = NULL;
}

void mad_counts_clear(struct mad_counts *counts, uint32_t slot)
{
	pthread_mutex_lock(&counts->lock);
	clear(counts, slot);
	pthread_mutex_unlock(&counts->lock);
}

static struct mad_counts_page *page_of(struct mad_counts *counts, uint32_t slot)
{
	if (!counts->pages[slot])
		counts->pages[slot] = memory_new(1, sizeof(struct mad_counts_page));
	if (!counts->pages[slot])
		counts->incomplete = true;
	return counts->pages[slot];
}

void mad_counts_note(struct mad_counts *counts, uint32_t slot, enum mad_counts_way way,
		     enum cm_message message)
{
	const enum tally_line of_handshake = way == MAD_SENT ? SENT_HANDSHAKE : HEARD_HANDSHAKE;
	const enum tally_line of_dreq = way == MAD_SENT ? SENT_DREQ : HEARD_DREQ;
	const enum tally_line line = message == CM_DREQ ? of_dreq : of_handshake;
	struct mad_counts_page *page;

	if (message != CM_REQ && message != CM_REP && message != CM_DREQ)
		return;
	pthread_mutex_lock(&counts->lock);
	page = counts->seen[slot] >> line & 1 ? page_of(counts, slot) : NULL;
	counts->seen[slot] |= (uint8_t)(1U << line);
	if (page) {
		page->repeats[line]++;
		page->last_ns[line] = system_now_ns();
	}
	pthread_mutex_unlock(&counts->lock);
}

void mad_counts_note_drep(struct mad_counts *counts, uint32_t slot, bool stateless)
{
	struct mad_counts_page *page;

	pthread_mutex_lock(&counts->lock);
	/* The first DREQ can find its id gone too, and is no repeat. */
	page = counts->pages[slot];
	if (page && page->repeats[HEARD_DREQ] && stateless)
		page->stateless++;
	else if (page && page->repeats[HEARD_DREQ])
		page->from_timewait++;
	pthread_mutex_unlock(&counts->lock);
}

void mad_counts_take(struct mad_counts *counts, uint32_t slot, struct end_record *end_record)
{
	static const struct mad_counts_page blank;
	struct sends *const lines[LINES] = { &end_record->traced.handshake,
					     &end_record->traced.dreq, &end_record->heard.handshake,
					     &end_record->heard.dreq };
	const struct mad_counts_page *page;

	pthread_mutex_lock(&counts->lock);
	page = counts->pages[slot] ? counts->pages[slot] : &blank;
	for (enum tally_line line = 0; line < LINES; line++) {
		lines[line]->count = (counts->seen[slot] >> line & 1U) + page->repeats[line];
		lines[line]->last_ns = page->last_ns[line];
	}
	end_record->traced.dreq_repeats = page->repeats[HEARD_DREQ];
	end_record->traced.from_timewait = page->from_timewait;
	end_record->traced.stateless = page->stateless;
	if (!counts->incomplete)
		end_record->record.flags |= RECORD_COUNTED;
	clear(counts, slot);
	pthread_mutex_unlock(&counts->lock);
}
