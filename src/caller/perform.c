// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Carries out one statement that names an id, and judges its result. */
#include <errno.h>
#include <rdma/rdma_cma.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include "caller/state.h"
#include "os/system.h"

static bool creates(enum call_op op)
{
	return op == CALL_CREATE_ID || op == CALL_CREATE_EP;
}

static bool destroys(enum call_op op)
{
	return op == CALL_DESTROY_ID || op == CALL_DESTROY_EP;
}

static bool is_on_qp(enum call_op op)
{
	return op >= CALL_CREATE_QP && op <= CALL_RECEIVE;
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
	if (destroys(op) || is_on_qp(op))
		return HOLD_ALONE;
	if (id->via == VIA_KERNEL)
		return is_handshake(op) ? HOLD_SHARED : HOLD_NONE;
	return op == CALL_MIGRATE_ID || op == CALL_LEAVE_MULTICAST || !id->channel ? HOLD_ALONE :
										     HOLD_SHARED;
}

static bool is_left_out(const struct live_id *id, const struct call *call)
{
	/* Closing a channel could wait for an answer that only an id of that channel can give. */
	if (call->op == CALL_CLOSE_CHANNEL)
		return unanswered_exist(id->round);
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
	/* A synchronous call also fails when its event has not come yet. */
	history_end(&id->history, call, error && !was_synchronous);
	if (has_destroyed(call, error) || (error && creates(call->op))) {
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

static int dispatch(struct active_call *active)
{
	const struct call *call = active->call;
	int error;

	if (is_on_channel(call->op))
		return call_on_channel(active);
	if (is_on_qp(call->op))
		return id_qp_call(active);
	if (call->op == CALL_MEMBERSHIP) {
		call_set(&active->seen, ARG_USERS,
			 leftovers_group_users(active->round->places,
					       call_value(call, ARG_GROUP, 1)));
		return 0;
	}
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
static int invoke(struct active_call *active, unsigned int branch)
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
		unanswered_await(round);
	error = invoke_now(active, branch);
	round->closing_listeners--;
	return error;
}

static void clean_up_id(struct live_id *id, struct journal_thread *thread, unsigned int branch)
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

/* A name has one id at a time, so the one that had it before is destroyed. */
static void give_name(const struct active_call *active, unsigned int name, struct live_id *id,
		      unsigned int branch)
{
	struct call_round *round = active->round;
	struct live_id *before;

	pthread_mutex_lock(&round->lock);
	before = round->named[name];
	round->named[name] = id;
	if (id)
		memcpy(id->name, round->program.names[name].text, sizeof(id->name));
	pthread_mutex_unlock(&round->lock);
	if (before)
		clean_up_id(before, active->thread, branch);
}

static struct live_id *new_id(struct call_round *round, const struct call *call)
{
	const struct call_name *name = &round->program.names[call->name];
	const uint16_t ps = (uint16_t)call_value(call, ARG_PS, RDMA_PS_TCP);
	const bool is_udp = ps == RDMA_PS_UDP || ps == RDMA_PS_IPOIB;
	struct live_id *id;

	pthread_mutex_lock(&round->lock);
	id = round_add_id(round, name->end, name->via);
	pthread_mutex_unlock(&round->lock);
	if (!id)
		return NULL;
	memcpy(id->name, name->text, sizeof(id->name));
	id->ps = ps;
	id->qp_type = (int)call_value(call, ARG_QP_TYPE, is_udp ? IBV_QPT_UD : IBV_QPT_RC);
	id->history.is_datagram = is_udp || (ps == RDMA_PS_IB && id->qp_type == IBV_QPT_UD);
	return id;
}

static int make_call(struct active_call *active, unsigned int branch)
{
	struct call_round *round = active->round;
	const struct call *call = active->call;
	const struct call_name *name = &round->program.names[call->name];
	const uint32_t channel = call_value(call, ARG_CHANNEL, call->op == CALL_CREATE_ID);
	int error;

	if (channel != CALL_NO_CHANNEL) {
		active->channel = round_channel(round, name->end, name->via, channel);
		if (!active->channel)
			return -errno;
	}
	if (!creates(call->op)) {
		pthread_mutex_lock(&round->lock);
		active->id = round->named[call->name];
		pthread_mutex_unlock(&round->lock);
		return active->id ? invoke(active, branch) : -EBADF;
	}
	give_name(active, call->name, NULL, branch);
	active->id = new_id(round, call);
	if (!active->id)
		return -EMFILE;
	active->id->channel = active->channel;
	error = invoke(active, branch);
	if (!error)
		give_name(active, call->name, active->id, branch);
	return error;
}

static struct words describe_result(int error)
{
	return error ? call_errno_name(-error) : words_format("success");
}

static void judge(const struct active_call *active, int error)
{
	struct call_round *round = active->round;
	const struct call *call = active->call;
	const enum call_argument wrong = call_first_difference(call, &active->seen);
	const int wanted = -(int)call_value(call, ARG_ERRNO, 0);
	struct words expected = words_format("success"), observed = describe_result(error);
	struct journal_entry *entry = journal_find(round->journal, active->thread->entry);

	if (call->expectation == MUST_FAIL) {
		if (error && (!wanted || error == wanted))
			return;
		expected = wanted ? describe_result(wanted) : words_format("failure");
	} else if (!error && active->complaint.text[0]) {
		observed = active->complaint;
	} else if (!error && wrong != ARG_COUNT) {
		expected = call_describe_value(&call->values, wrong);
		observed = call_describe_value(&active->seen, wrong);
	} else if (!error) {
		return;
	}
	if (round_is_over(round))
		return;
	if (entry && entry->line == call->line)
		entry->offending = true;
	round_fail(round, CALLS_UNEXPECTED, call->line, "expected %s of %s, observed %s",
		   expected.text, call_kinds[call->op].name, observed.text);
}

void perform(struct call_round *round, const struct call *call, struct journal_thread *thread,
	     unsigned int branch)
{
	const struct timespec pause = { (time_t)(call->time_ns / SECOND),
					(long)(call->time_ns % SECOND) };
	struct active_call active = { .round = round, .thread = thread, .call = call };
	int error = 0;

	if (call->op == CALL_WAIT)
		nanosleep(&pause, NULL);
	else if (call->op >= CALL_EVENT)
		active.request = events_expect(round, call);
	else
		error = make_call(&active, branch);
	if (call_has(&call->values, ARG_ID))
		give_name(&active, call->values.of[ARG_ID], active.request, branch);
	if (call->expectation == MAY_FAIL || call->op >= CALL_EVENT)
		return;
	if (active.lacks_address)
		round_fail(round, CALLS_UNAVAILABLE, call->line,
			   "a host has no such address, or a server without --allow-explore does "
			   "not offer it");
	else if (error == -EOPNOTSUPP && is_on_qp(call->op))
		round_fail(round, CALLS_UNAVAILABLE, call->line, "the device has no such QP");
	else if (error == -EMFILE)
		round_fail(round, CALLS_UNAVAILABLE, call->line,
			   "it has made too many ids or channels");
	else
		judge(&active, error);
}

void perform_destroy(struct live_id *id, struct journal_thread *thread)
{
	clean_up_id(id, thread, 0);
}

static struct live_id *id_at(struct call_round *round, size_t index)
{
	struct live_id *id;

	pthread_mutex_lock(&round->lock);
	id = index < round->ids.count ? round->ids.items[index] : NULL;
	pthread_mutex_unlock(&round->lock);
	return id;
}

static void close_channels(struct call_round *round, struct journal_thread *thread)
{
	for (size_t i = 0; i < round->channels.count; i++) {
		struct event_channel *channel = round->channels.items[i];

		journal_begin_call(round->journal, thread,
				   &(struct journal_entry){ .step = round->step,
							    .end = channel->end,
							    .op = CALL_CLOSE_CHANNEL });
		round_watch_channel(round, channel, false);
		if (channel->library)
			rdma_destroy_event_channel(channel->library);
		else
			close(channel->fd);
		journal_end_call(round->journal, thread, 0);
		free(channel);
	}
}

void perform_clean_up(struct call_round *round, struct journal_thread *thread)
{
	const bool is_iwarp = round->journal->setup.device.transport == TRANSPORT_IWARP;
	struct live_id *id;

	/* On iWARP the passive ids go first, since that answers the connects of the others. */
	for (size_t i = 0; is_iwarp && (id = id_at(round, i)); i++)
		if (id->history.calls[CALL_LISTEN] || id->history.is_request)
			clean_up_id(id, thread, 0);
	/* Ids that are via=kernel are left for the closing of their channel, as when a program dies. */
	for (size_t i = 0; (id = id_at(round, i)); i++)
		if (id->via == VIA_LIBRARY)
			clean_up_id(id, thread, 0);
	pthread_mutex_lock(&round->refusing);
	pthread_mutex_lock(&round->reading);
	close_channels(round, thread);
	round->channels.count = 0;
	memset(round->open, 0, sizeof(round->open));
	pthread_mutex_unlock(&round->reading);
	for (size_t i = 0; (id = id_at(round, i)); i++) {
		id->is_destroyed = true;
		if (id->via == VIA_KERNEL || !id_qp_is_librarys(id))
			clean_up_id(id, thread, 0);
		free(id->events.items);
		free(id->destination);
		free(id);
	}
	round->ids.count = 0;
	memset(round->named, 0, sizeof(round->named));
	pthread_mutex_unlock(&round->refusing);
}
