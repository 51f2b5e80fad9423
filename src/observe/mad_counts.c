// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "observe/mad_counts.h"

#include <errno.h>
#include <stdlib.h>

#include "os/system.h"

enum line { SENT_HANDSHAKE, SENT_DREQ, HEARD_HANDSHAKE, HEARD_DREQ, LINES };

struct ledger_page {
	uint32_t repeats[LINES];
	uint64_t last_ns[LINES];
	uint32_t from_timewait, stateless;
};

int ledger_init(struct ledger *ledger, uint32_t slots)
{
	*ledger = (struct ledger){ .slots = slots };
	pthread_mutex_init(&ledger->lock, NULL);
	ledger->seen = calloc(slots, sizeof(*ledger->seen));
	ledger->pages = calloc(slots, sizeof(struct ledger_page *));
	return ledger->seen && ledger->pages ? 0 : -ENOMEM;
}

void ledger_free(struct ledger *ledger)
{
	for (uint32_t slot = 0; ledger->pages && slot < ledger->slots; slot++)
		free(ledger->pages[slot]);
	free(ledger->pages);
	free(ledger->seen);
}

/* It writes only where there is a page, so that the rest of that array takes no memory. */
static void clear(struct ledger *ledger, uint32_t slot)
{
	ledger->seen[slot] = 0;
	if (!ledger->pages[slot])
		return;
	free(ledger->pages[slot]);
	ledger->pages[slot] = NULL;
}

void ledger_clear(struct ledger *ledger, uint32_t slot)
{
	pthread_mutex_lock(&ledger->lock);
	clear(ledger, slot);
	pthread_mutex_unlock(&ledger->lock);
}

static struct ledger_page *page_of(struct ledger *ledger, uint32_t slot)
{
	if (!ledger->pages[slot])
		ledger->pages[slot] = calloc(1, sizeof(struct ledger_page));
	if (!ledger->pages[slot])
		ledger->incomplete = true;
	return ledger->pages[slot];
}

void ledger_note(struct ledger *ledger, uint32_t slot, enum ledger_way way, enum cm_message message)
{
	const enum line of_handshake = way == LEDGER_SENT ? SENT_HANDSHAKE : HEARD_HANDSHAKE;
	const enum line of_dreq = way == LEDGER_SENT ? SENT_DREQ : HEARD_DREQ;
	const enum line line = message == CM_DREQ ? of_dreq : of_handshake;
	struct ledger_page *page;

	if (message != CM_REQ && message != CM_REP && message != CM_DREQ)
		return;
	pthread_mutex_lock(&ledger->lock);
	page = ledger->seen[slot] >> line & 1 ? page_of(ledger, slot) : NULL;
	ledger->seen[slot] |= (uint8_t)(1U << line);
	if (page) {
		page->repeats[line]++;
		page->last_ns[line] = system_now_ns();
	}
	pthread_mutex_unlock(&ledger->lock);
}

void ledger_note_drep(struct ledger *ledger, uint32_t slot, bool stateless)
{
	struct ledger_page *page;

	pthread_mutex_lock(&ledger->lock);
	/* The first DREQ can find its id gone too, and is no repeat. */
	page = ledger->pages[slot];
	if (page && page->repeats[HEARD_DREQ] && stateless)
		page->stateless++;
	else if (page && page->repeats[HEARD_DREQ])
		page->from_timewait++;
	pthread_mutex_unlock(&ledger->lock);
}

void ledger_take(struct ledger *ledger, uint32_t slot, struct record *record)
{
	static const struct ledger_page blank;
	struct sends *const lines[LINES] = { &record->traced.handshake, &record->traced.dreq,
					     &record->heard.handshake, &record->heard.dreq };
	const struct ledger_page *page;

	pthread_mutex_lock(&ledger->lock);
	page = ledger->pages[slot] ? ledger->pages[slot] : &blank;
	for (enum line line = 0; line < LINES; line++) {
		lines[line]->count = (ledger->seen[slot] >> line & 1U) + page->repeats[line];
		lines[line]->last_ns = page->last_ns[line];
	}
	record->traced.dreq_repeats = page->repeats[HEARD_DREQ];
	record->traced.from_timewait = page->from_timewait;
	record->traced.stateless = page->stateless;
	if (!ledger->incomplete)
		record->half.flags |= HALF_COUNTED;
	clear(ledger, slot);
	pthread_mutex_unlock(&ledger->lock);
}
