// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Makes one call on an id that other threads may be using, and keeps the id's history. */
#include <errno.h>
#include <string.h>
#include <unistd.h>

#include "caller/state.h"
#include "os/system.h"

/* Longer than unanswered_refuse() leaves a request. */
#define LONGEST_ANSWER (240 * MS)
#define LOOK_GAP_US 3000

static bool destroys(enum call_op op)
{
	return op == CALL_DESTROY_ID || op == CALL_DESTROY_EP;
}

static bool is_on_channel(enum call_op op)
{
	return op >= CALL_GET_CM_EVENT && op <= CALL_CLOSE_CHANNEL;
}

static bool is_handshake(enum call_op op)
{
	return op >= CALL_CONNECT && op <= CALL_ESTABLISH;
}

/* On a synchronous id. */
static bool waits_for_event(enum call_op op)
{
	return op == CALL_CREATE_EP || op == CALL_RESOLVE_ADDR || op == CALL_RESOLVE_ROUTE ||
	       op == CALL_GET_REQUEST || op == CALL_CONNECT || op == CALL_ACCEPT ||
	       op == CALL_DISCONNECT || op == CALL_JOIN_MULTICAST;
}

enum id_hold { HOLD_NONE, HOLD_SHARED, HOLD_ALONE };

/*
 * librdmacm frees an id's memory, so no other call may run beside one that does that. The kernel's
 * handles need no such care, except that a step of the handshake must not reach the next id to
 * have the handle.
 */
static enum id_hold hold_for(const struct live_id *id, enum call_op op)
{
	if (is_on_channel(op))
		return HOLD_NONE;
	if (destroys(op) || call_is_on_qp(op))
		return HOLD_ALONE;
	if (id->via == VIA_KERNEL)
		return is_handshake(op) ? HOLD_SHARED : HOLD_NONE;
	return op == CALL_MIGRATE_ID || op == CALL_LEAVE_MULTICAST || !id->channel ? HOLD_ALONE :
										     HOLD_SHARED;
}

/* Whether this is iWARP, and a connect has had no answer. The caller holds the round's lock. */
static bool has_unanswered(const struct call_round *round)
{
	if (round->journal->setup.device.transport != TRANSPORT_IWARP)
		return false;
	for (size_t i = 0; i < round->ids.count; i++) {
		const struct live_id *id = round->ids.items[i];

		if (!id->gone_at && id->history.calls[CALL_CONNECT] &&
		    history_is_unanswered(&id->history))
			return true;
	}
	return false;
}

static void await_answers(struct call_round *round)
{
	const uint64_t deadline_ns = system_now_ns() + LONGEST_ANSWER;

	pthread_mutex_lock(&round->lock);
	while (has_unanswered(round) && system_now_ns() < deadline_ns) {
		pthread_mutex_unlock(&round->lock);
		usleep(LOOK_GAP_US);
		pthread_mutex_lock(&round->lock);
	}
	pthread_mutex_unlock(&round->lock);
}

static bool is_left_out(const struct live_id *id, const struct call *call)
{
	/* Closing a channel could wait for an answer that only an id of that channel can give. */
	if (call->op == CALL_CLOSE_CHANNEL)
		return has_unanswered(id->round);
	if (call->op == CALL_CONNECT && id->round->closing_listeners)
		return true;
	return history_meets_known_fault(&id->history, call);
}

/* Returns 0 if the call may be made, and then counts it in the id's history. */
static int admit(struct active_call *active)
{
	struct call_round *round = active->round;
	const struct call *call = active->call;
	struct live_id *id = active->id;
	int error = 0;

	pthread_mutex_lock(&round->lock);
	if (id->is_destroyed && !is_on_channel(call->op) &&
	    !(call->op == CALL_DESTROY_QP && id->qp)) {
		error = -EBADF;
	} else if (call->expectation == MAY_FAIL && is_left_out(id, call)) {
		round->journal->counts[COUNT_LEFT_OUT]++;
		error = NOT_MADE;
	} else {
		history_begin(&id->history, call);
		if (id->via == VIA_KERNEL && id->calls_under_way &&
		    id->history.calls[CALL_DESTROY_ID])
			round->is_ambiguous = true;
		id->calls_under_way++;
		id->is_unjudged |= call->op == CALL_LISTEN && call->expectation == MAY_FAIL;
		round->has_joined |= call->op == CALL_JOIN_MULTICAST;
		round->journal->counts[COUNT_CALLS]++;
	}
	pthread_mutex_unlock(&round->lock);
	return error;
}

/* ucma_destroy_id() writes its response only after it has destroyed the id. */
static bool has_destroyed(const struct call *call, int error)
{
	if (!destroys(call->op))
		return false;
	return !error || (error == -EFAULT && call_value(call, ARG_FORM, 0) != FORM_BAD_COMMAND);
}

static void note_bound(struct call_round *round, const struct live_id *id, uint32_t number)
{
	const struct bound_port bound = { id->ps, places_port(round->places, id->end, number) };

	EACH(other, round->bound)
		if (other->ps == bound.ps && other->port == bound.port)
			return;
	*LIST_ADD(round->bound) = bound;
}

static void settle(struct active_call *active, int error, bool was_synchronous)
{
	struct call_round *round = active->round;
	const struct call *call = active->call;
	struct live_id *id = active->id;
	const uint32_t port =
		call_value(call, call->op == CALL_BIND_ADDR ? ARG_PORT : ARG_FROM_PORT, 0);

	pthread_mutex_lock(&round->lock);
	id->calls_under_way--;
	/* A synchronous call also fails when its event has not come yet. A leave has no event. */
	history_end(&id->history, call,
		    error && (!was_synchronous || call->op == CALL_LEAVE_MULTICAST));
	if (has_destroyed(call, error) || (error && call_creates(call->op))) {
		id->is_destroyed = true;
		id->gone_at = ++round->destructions;
		if (call->line && round->named[call->name] == id)
			round->ports[call->name] = 0;
	}
	if (!error && call->op == CALL_RESOLVE_ADDR)
		id->is_ipv6 = operand_family(active) == AF_INET6;
	if (!error && port)
		note_bound(round, id, port);
	pthread_mutex_unlock(&round->lock);
}

static int call_on_channel(const struct active_call *active)
{
	struct event_channel *channel = active->channel ? active->channel : active->id->channel;
	const struct call *call = active->call;

	if (!channel)
		return -EINVAL;
	if (call->op == CALL_GET_CM_EVENT)
		return events_read(active->round, channel, call_value(call, ARG_FORM, FORM_USUAL));
	if (call->op == CALL_CLOSE_CHANNEL)
		return round_close_channel(active->round, channel);
	if (call->op == CALL_PAUSE_EVENTS && call->expectation == MAY_FAIL)
		channel->paused_ns = system_now_ns();
	return round_watch_channel(active->round, channel, call->op == CALL_RESUME_EVENTS);
}

static int read_membership(struct active_call *active)
{
	const int users = leftovers_group_users(active->round->places,
						call_value(active->call, ARG_GROUP, 1));

	if (users < 0)
		return users;
	call_set(&active->seen, ARG_USERS, (uint32_t)users);
	return 0;
}

static int dispatch(struct active_call *active)
{
	const struct call *call = active->call;
	int error;

	if (is_on_channel(call->op))
		return call_on_channel(active);
	if (call_is_on_qp(call->op))
		return id_qp_call(active);
	if (call->op == CALL_MEMBERSHIP)
		return read_membership(active);
	error = (active->id->via == VIA_LIBRARY ? library_call : ucma_call)(active);
	/* ucma_migrate_id() wakes nobody for the events that it moves. */
	if (call->op == CALL_MIGRATE_ID && active->channel)
		round_poll_channel(active->round, active->channel);
	return error;
}

static void publish_port(const struct active_call *active)
{
	const struct call *call = active->call;
	const struct live_id *id = active->id;

	if (call->line && active->round->program.names[call->name].is_target &&
	    (call->op == CALL_CREATE_EP || (call->op >= CALL_BIND_ADDR && call->op <= CALL_LISTEN)))
		active->round->ports[call->name] =
			id->via == VIA_LIBRARY ? library_port(id) : ucma_port(id);
}

static int invoke_now(struct active_call *active, unsigned int branch)
{
	struct call_round *round = active->round;
	const struct call *call = active->call;
	struct live_id *id = active->id;
	struct journal_entry entry = { .step = round->step,
				       .line = call->line,
				       .branch = branch,
				       .end = id->end,
				       .op = call->op };
	const enum id_hold hold = hold_for(id, call->op);
	int error;

	if (hold != HOLD_NONE)
		(hold == HOLD_ALONE ? pthread_rwlock_wrlock : pthread_rwlock_rdlock)(&id->calls);
	error = admit(active);
	if (!error) {
		const bool is_synchronous = !id->channel;

		memcpy(entry.name, id->name, sizeof(entry.name));
		active->thread->may_block = is_synchronous && waits_for_event(call->op);
		journal_begin_call(round->journal, active->thread, &entry);
		error = dispatch(active);
		journal_end_call(round->journal, active->thread,
				 error == NOT_MADE ? -EADDRNOTAVAIL : error);
		if (!error)
			publish_port(active);
		settle(active, error, is_synchronous);
	}
	if (hold != HOLD_NONE)
		pthread_rwlock_unlock(&id->calls);
	return error;
}

/* siw breaks a rule of lockdep if a listener ends while TCP holds a connection for it. */
int invoke(struct active_call *active, unsigned int branch)
{
	struct call_round *round = active->round;
	const enum call_op op = active->call->op;
	const bool may_end_listener = destroys(op) ? active->id->is_unjudged &&
							     !active->id->history.is_request &&
							     !active->id->is_destroyed :
						     op == CALL_CLOSE_CHANNEL;
	int error;

	if (round->journal->setup.device.transport != TRANSPORT_IWARP || !may_end_listener)
		return invoke_now(active, branch);
	round->closing_listeners++;
	if (destroys(op))
		await_answers(round);
	error = invoke_now(active, branch);
	round->closing_listeners--;
	return error;
}

void invoke_destroy(struct live_id *id, struct journal_thread *thread, unsigned int branch)
{
	struct call call = { .op = CALL_DESTROY_ID };
	struct active_call active = {
		.round = id->round, .thread = thread, .call = &call, .id = id
	};

	invoke(&active, branch);
	call.op = CALL_DESTROY_QP;
	if (id->qp)
		invoke(&active, branch);
}
