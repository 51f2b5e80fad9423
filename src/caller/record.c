// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Records an event that has been read, and holds it against its id's history. */
#include <string.h>

#include "caller/state.h"

static bool is_connection(const struct heard_event *heard)
{
	return heard->type == ON_ESTABLISHED && heard->id->history.is_request;
}

void record_event(struct call_round *round, const struct heard_event *heard)
{
	struct live_id *id = heard->id;
	struct journal_entry entry = { .step = round->step,
				       .end = id->end,
				       .op = CALL_EVENT,
				       .event = heard->type,
				       .status = (int32_t)heard->values.of[ARG_STATUS] };
	const char *why;

	pthread_mutex_lock(&round->lock);
	why = history_take(&id->history, heard->type);
	if (id->gone_at && id->gone_at <= heard->destructions)
		why = "came after the id had been destroyed";
	if (why)
		round_note_impossible(round, "%s %s", call_event_name(heard->type), why);
	memcpy(entry.name, id->name, sizeof(entry.name));
	entry.offending = why != NULL;
	*LIST_ADD(id->events) = (struct id_event){ heard->type, heard->values, heard->request,
						   journal_add(round->journal, &entry) };
	id->events_read++;
	round->is_worn_out |= heard->type == ON_DEVICE_REMOVAL;
	round->journal->counts[COUNT_EVENTS]++;
	round->journal->counts[COUNT_CONNECTIONS] += is_connection(heard);
	pthread_mutex_unlock(&round->lock);
	pthread_cond_broadcast(&round->changed);
}

bool record_admits(const struct call_round *round, const void *gid, uint16_t lid)
{
	const struct caller_setup *setup = &round->journal->setup;

	if (!setup->guards)
		return true;
	return !memcmp(gid, setup->peer_gid, sizeof(setup->peer_gid)) &&
	       (!setup->peer_lid || lid == setup->peer_lid);
}
