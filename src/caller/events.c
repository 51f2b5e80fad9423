// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Reads the event channels, and lets statements wait for what comes of them. */
#include <errno.h>
#include <sys/epoll.h>
#include <time.h>
#include <unistd.h>

#include "caller/state.h"
#include "os/system.h"

#define PUMP_THREAD 1
/* "maybe event" waits this many times as long as events have lately taken, within these bounds. */
#define WAIT_FACTOR 4
#define SHORTEST_WAIT (5 * MS)
#define LONGEST_WAIT (100 * MS)
/*
 * The supervisor cannot signal the condition, so a wait checks this often whether the round has
 * been stopped.
 */
#define STOP_CHECK (50 * MS)

/* The caller holds the round's "reading". */
static int read_one(struct call_round *round, struct event_channel *channel, enum call_form form)
{
	if (channel->via == VIA_LIBRARY)
		return library_read_event(round, channel);
	return ucma_read_event(round, channel, form);
}

int events_read(struct call_round *round, struct event_channel *channel, enum call_form form)
{
	int error;

	pthread_mutex_lock(&round->reading);
	error = read_one(round, channel, form);
	pthread_mutex_unlock(&round->reading);
	return error;
}

/* A key outlives its channel if the round ended while the pump was waking. */
static struct event_channel *find_channel(struct call_round *round, uint64_t key)
{
	struct event_channel *found = NULL;

	pthread_mutex_lock(&round->lock);
	for (size_t i = round->channels.count; i-- && !found;)
		if (round->channels.items[i]->key == key)
			found = round->channels.items[i];
	pthread_mutex_unlock(&round->lock);
	return found;
}

void *events_pump(void *context)
{
	struct call_round *round = context;
	struct journal_thread *thread = &round->journal->threads[PUMP_THREAD];

	thread->tid = gettid();
	thread->call.op = CALL_GET_CM_EVENT;
	for (;;) {
		struct event_channel *channel;
		struct epoll_event ready;

		if (epoll_wait(round->epoll, &ready, 1, -1) != 1)
			continue;
		thread->since_ns = system_now_ns();
		pthread_mutex_lock(&round->reading);
		channel = find_channel(round, ready.data.u64);
		if (channel)
			read_one(round, channel, FORM_USUAL);
		pthread_mutex_unlock(&round->reading);
		thread->since_ns = 0;
	}
	return NULL;
}

/* Returns false once the time is up. The caller holds the round's lock. */
static bool wait_until(struct call_round *round, uint64_t deadline_ns)
{
	const uint64_t now_ns = system_now_ns(),
		       until_ns = min_u64(deadline_ns, now_ns + STOP_CHECK);
	const struct timespec until = { (time_t)(until_ns / SECOND), (long)(until_ns % SECOND) };

	if (now_ns >= deadline_ns || round_is_over(round))
		return false;
	pthread_cond_clockwait(&round->changed, &round->lock, CLOCK_MONOTONIC, &until);
	return true;
}

/* A timewait ends at a time of its own, so only a statement that asks for that is told of it. */
static bool is_passed_over(const struct call *call, const struct id_event *event)
{
	if (call->op == CALL_EVENT && event->type == call->event)
		return false;
	return call->expectation == MAY_FAIL || event->type == ON_TIMEWAIT_EXIT;
}

/* "maybe" does not wait for an event that cannot come. */
static bool is_in_vain(const struct call *call, const struct live_id *id)
{
	if (call->expectation != MAY_FAIL)
		return false;
	return id->is_destroyed || !id->channel || id->channel->is_closed ||
	       !history_awaits(&id->history, call->event);
}

static bool take_next(struct call_round *round, const struct call *call, uint64_t wait_ns,
		      struct id_event *event)
{
	const uint64_t deadline_ns = system_now_ns() + wait_ns;
	bool has_one = false;
	struct live_id *id;

	pthread_mutex_lock(&round->lock);
	id = round->named[call->name];
	while (id && !has_one) {
		if (id->events_taken < id->events.count) {
			*event = id->events.items[id->events_taken++];
			has_one = !is_passed_over(call, event);
		} else if (is_in_vain(call, id) || !wait_until(round, deadline_ns)) {
			break;
		}
	}
	pthread_mutex_unlock(&round->lock);
	return has_one;
}

static void blame(struct call_round *round, const struct call *call, const struct id_event *event,
		  const char *expected, const char *observed)
{
	struct journal_entry *entry = journal_find(round->journal, event->entry);

	if (entry)
		entry->offending = true;
	round_fail(round, CALLS_UNEXPECTED, call->line, "expected %s, observed %s %s", expected,
		   call_event_name(event->type), observed);
}

static bool is_error(enum call_event event)
{
	return event == ON_ADDR_ERROR || event == ON_ROUTE_ERROR || event == ON_CONNECT_ERROR ||
	       event == ON_UNREACHABLE || event == ON_REJECTED || event == ON_MULTICAST_ERROR;
}

static void judge(struct call_round *round, const struct call *call, const struct id_event *event)
{
	const struct words status = call_describe_value(&event->values, ARG_STATUS);
	const enum call_argument wrong = call_first_difference(call, &event->values);

	if (call->op == CALL_SILENCE)
		blame(round, call, event, "no event", status.text);
	else if (event->type != call->event)
		blame(round, call, event, call_event_name(call->event), status.text);
	else if (wrong != ARG_COUNT)
		blame(round, call, event, call_describe_value(&call->values, wrong).text,
		      call_describe_value(&event->values, wrong).text);
	else if (!is_error(event->type) && !call_has(&call->values, ARG_STATUS) &&
		 event->values.of[ARG_STATUS])
		blame(round, call, event, "status=0", status.text);
}

/* Exploring waits for many events that never come, so that wait decides how fast it is. */
static struct live_id *wait_briefly(struct call_round *round, const struct call *call)
{
	static _Atomic uint64_t usual_ns = LONGEST_WAIT / WAIT_FACTOR;
	const uint64_t began_ns = system_now_ns();
	const uint64_t wait_ns = min_u64(SHORTEST_WAIT + WAIT_FACTOR * usual_ns, LONGEST_WAIT);
	struct id_event event;

	if (!take_next(round, call, wait_ns, &event))
		return NULL;
	/* A slow event counts at once, and is forgotten slowly. */
	usual_ns = max_u64(system_now_ns() - began_ns, usual_ns - usual_ns / 8);
	return event.request;
}

struct live_id *events_expect(struct call_round *round, const struct call *call)
{
	uint64_t wait_ns = round->journal->start.patience_ms * MS;
	struct id_event event;

	if (call->op == CALL_EVENT && call->expectation == MAY_FAIL)
		return wait_briefly(round, call);
	if (call->op == CALL_SILENCE)
		wait_ns = call->time_ns;
	if (take_next(round, call, wait_ns, &event)) {
		if (call->expectation != MAY_FAIL)
			judge(round, call, &event);
		return event.request;
	}
	if (call->op == CALL_EVENT && !round_is_over(round))
		round_fail(round, CALLS_UNEXPECTED, call->line, "expected %s, observed nothing",
			   call_event_name(call->event));
	return NULL;
}
