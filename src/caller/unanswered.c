// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * On iWARP, destroying an id waits until its connect has been answered, or until the driver gives up
 * after some 10 s. Random calls leave many requests unanswered, so a thread refuses those.
 */
#include <unistd.h>

#include "caller/state.h"
#include "os/system.h"

#define REFUSER_THREAD 2
#define LONGEST_UNANSWERED (60 * MS)
#define LOOK_GAP_US 30000

static struct live_id *find_unanswered(struct call_round *round, size_t *next)
{
	const uint64_t now_ns = system_now_ns();
	struct live_id *found = NULL;

	pthread_mutex_lock(&round->lock);
	for (; *next < round->ids.count && !found; ++*next) {
		struct live_id *id = round->ids.items[*next];

		if (id->history.is_request && id->is_unjudged && !id->is_destroyed &&
		    !id->history.calls[CALL_ACCEPT] && !id->history.calls[CALL_REJECT] &&
		    now_ns > id->born_ns + LONGEST_UNANSWERED)
			found = id;
	}
	pthread_mutex_unlock(&round->lock);
	return found;
}

static void resume_channels(struct call_round *round)
{
	pthread_mutex_lock(&round->lock);
	for (size_t i = 0; i < round->channels.count; i++) {
		struct event_channel *channel = round->channels.items[i];

		if (!channel->paused_ns || channel->is_closed ||
		    system_now_ns() < channel->paused_ns + LONGEST_UNANSWERED)
			continue;
		channel->paused_ns = 0;
		round_watch_channel(round, channel, true);
	}
	pthread_mutex_unlock(&round->lock);
}

void *unanswered_refuse(void *context)
{
	struct call_round *round = context;
	struct journal_thread *thread = &round->journal->threads[REFUSER_THREAD];

	thread->tid = gettid();
	for (;;) {
		struct live_id *id;
		size_t next = 0;

		usleep(LOOK_GAP_US);
		pthread_mutex_lock(&round->refusing);
		resume_channels(round);
		while ((id = find_unanswered(round, &next)))
			invoke_destroy(id, thread, 0);
		pthread_mutex_unlock(&round->refusing);
	}
	return NULL;
}
