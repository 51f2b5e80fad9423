// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "observe/mad_counts.h"

#include <stdlib.h>

#include "base/memory.h"

void mad_counts_init(struct mad_counts *counts, uint32_t slots)
{
	*counts = (struct mad_counts){ .slots = slots };
	pthread_mutex_init(&counts->lock, NULL);
	counts->observers = memory_new(slots, sizeof(*counts->observers));
}

void mad_counts_free(struct mad_counts *counts)
{
	/* Writing to the slots that were never used would make the kernel give them pages. */
	for (uint32_t slot = 0; slot < counts->slots; slot++)
		if (counts->observers[slot].repeats)
			cm_observer_clear(&counts->observers[slot]);
	free(counts->observers);
}

void mad_counts_clear(struct mad_counts *counts, uint32_t slot)
{
	cm_observer_clear(&counts->observers[slot]);
}

void mad_counts_add_sent(struct mad_counts *counts, struct mad_sighting sighting,
			 const struct cm_outgoing *outgoing)
{
	struct cm_observer *observer = &counts->observers[sighting.slot];

	if (!sighting.has_id)
		pthread_mutex_lock(&counts->lock);
	/* The observer also sees the packets that --drop takes, so the CM knows the state better. */
	observer->state = (uint8_t)outgoing->state;
	cm_observe(observer, sighting.now_ns, CM_OUTBOUND, outgoing->mad->message,
		   cm_conditions_of(outgoing->mad));
	if (!sighting.has_id)
		pthread_mutex_unlock(&counts->lock);
}

void mad_counts_add_received(struct mad_counts *counts, struct mad_sighting sighting,
			     const struct cm_mad *mad)
{
	if (!sighting.has_id)
		pthread_mutex_lock(&counts->lock);
	cm_observe(&counts->observers[sighting.slot], sighting.now_ns, CM_INBOUND, mad->message,
		   cm_conditions_of(mad));
	if (!sighting.has_id)
		pthread_mutex_unlock(&counts->lock);
}

/* The gaps are left out, since they would time the userspace CM's timers and not a kernel's. */
static struct sends untimed(struct sends sends)
{
	return (struct sends){ .count = sends.count,
			       .last_ns = sends.count > 1 ? sends.last_ns : 0 };
}

void mad_counts_take(struct mad_counts *counts, uint32_t slot, struct end_record *end_record)
{
	const struct cm_observer *observer = &counts->observers[slot];

	pthread_mutex_lock(&counts->lock);
	traced_from_observer(&end_record->traced, observer);
	end_record->traced.handshake = untimed(end_record->traced.handshake);
	end_record->traced.dreq = untimed(end_record->traced.dreq);
	end_record->heard.handshake =
		untimed(cm_observer_sends(observer, CM_INBOUND, CM_COUNTED_HANDSHAKE));
	end_record->heard.dreq = untimed(cm_observer_sends(observer, CM_INBOUND, CM_COUNTED_DREQ));
	end_record->record.flags |= RECORD_COUNTED;
	pthread_mutex_unlock(&counts->lock);
}
