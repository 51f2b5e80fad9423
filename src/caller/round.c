// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* A round's verdict, and its lists of ids and event channels. */
#include <errno.h>
#include <fcntl.h>
#include <rdma/rdma_cma.h>
#include <stdlib.h>
#include <sys/epoll.h>
#include <unistd.h>

#include "caller/state.h"
#include "caller/ucma_write.h"
#include "os/system.h"

void round_fail(struct call_round *round, enum call_verdict verdict, unsigned int line,
		const char *format, ...)
{
	struct call_result *result = &round->journal->result;
	va_list arguments;

	pthread_mutex_lock(&round->lock);
	if (verdict > result->verdict) {
		result->verdict = verdict;
		result->line = line;
		va_start(arguments, format);
		text_vformat(result->text, sizeof(result->text), format, arguments);
		va_end(arguments);
	}
	round->has_failed = true;
	pthread_cond_broadcast(&round->changed);
	pthread_mutex_unlock(&round->lock);
}

void round_note_impossible(struct call_round *round, const char *format, ...)
{
	va_list arguments;

	if (round->impossible.verdict)
		return;
	round->impossible.verdict = CALLS_IMPOSSIBLE;
	va_start(arguments, format);
	text_vformat(round->impossible.text, sizeof(round->impossible.text), format, arguments);
	va_end(arguments);
	round->has_failed = true;
}

bool round_is_over(const struct call_round *round)
{
	return round->has_failed || round->journal->stops;
}

struct live_id *round_add_id(struct call_round *round, enum role end, enum call_via via)
{
	struct live_id *id;

	if (round->ids.count >= ROUND_MOST_IDS)
		return NULL;
	id = memory_new(1, sizeof(*id));
	*(struct live_id **)list_add(&round->ids.list, sizeof(void *)) = id;
	id->round = round;
	id->number = round->ids.count;
	id->end = end;
	id->via = via;
	id->born_ns = system_now_ns();
	pthread_rwlock_init(&id->calls, NULL);
	pthread_mutex_init(&id->moving, NULL);
	return id;
}

struct live_id *round_add_request(const struct live_id *listener)
{
	struct live_id *id = round_add_id(listener->round, listener->end, listener->via);

	if (!id)
		return NULL;
	id->ps = listener->ps;
	id->qp_type = listener->qp_type;
	id->history.is_datagram = listener->history.is_datagram;
	id->history.is_request = true;
	id->is_unjudged = listener->is_unjudged;
	return id;
}

static struct event_channel *open_channel(enum role end, enum call_via via)
{
	struct event_channel channel = { .end = end, .via = via }, *kept;

	if (via == VIA_LIBRARY) {
		channel.library = rdma_create_event_channel();
		channel.fd = channel.library ? channel.library->fd : -errno;
	} else {
		channel.fd = ucma_open();
	}
	if (channel.fd < 0) {
		errno = -channel.fd;
		return NULL;
	}
	fcntl(channel.fd, F_SETFL, O_NONBLOCK);
	kept = memory_new(1, sizeof(*kept));
	*kept = channel;
	return kept;
}

struct event_channel *round_channel(struct call_round *round, enum role end, enum call_via via,
				    uint32_t number)
{
	struct event_channel **slot = &round->open[end][via][number], *channel;

	pthread_mutex_lock(&round->lock);
	if (!*slot || (*slot)->is_closed) {
		*slot = open_channel(end, via);
		if (*slot) {
			(*slot)->key = ++round->channel_keys;
			*(struct event_channel **)list_add(&round->channels.list, sizeof(void *)) =
				*slot;
			round_watch_channel(round, *slot, true);
		}
	}
	channel = *slot;
	pthread_mutex_unlock(&round->lock);
	return channel;
}

int round_watch_channel(struct call_round *round, struct event_channel *channel, bool watches)
{
	struct epoll_event interest = { .events = EPOLLIN, .data.u64 = channel->key };

	if (!epoll_ctl(round->epoll, watches ? EPOLL_CTL_ADD : EPOLL_CTL_DEL, channel->fd,
		       &interest))
		return 0;
	return errno == EEXIST || errno == ENOENT ? 0 : -errno;
}

void round_poll_channel(struct call_round *round, struct event_channel *channel)
{
	struct epoll_event interest = { .events = EPOLLIN, .data.u64 = channel->key };

	epoll_ctl(round->epoll, EPOLL_CTL_MOD, channel->fd, &interest);
}

int round_close_channel(struct call_round *round, struct event_channel *channel)
{
	bool was_closed;

	pthread_mutex_lock(&round->lock);
	was_closed = channel->is_closed;
	channel->is_closed = true;
	pthread_mutex_unlock(&round->lock);
	if (was_closed)
		return -EBADF;
	round_watch_channel(round, channel, false);
	return dup3(round->dead_fd, channel->fd, O_CLOEXEC) < 0 ? -errno : 0;
}
