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

/* A worker that has been preempted has this long to take a finished lookup off the kernel's list. */
#define LOOKUP_END_NS (30 * MS)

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
		invoke_destroy(before, active->thread, branch);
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

/*
 * rdma_addr_cancel() finds a lookup by the address of its id's memory. For a young id it can find
 * the finished lookup of the id that had that memory before, and leave the id's own running.
 */
static void await_older_lookups(const struct live_id *id, const struct call *call)
{
	enum call_address address;
	uint64_t age_ns;

	if (call->op != CALL_RESOLVE_ADDR || call->expectation != MAY_FAIL)
		return;
	address = call_value(call, ARG_ADDRESS, ADDRESS_OWN);
	age_ns = system_now_ns() - id->born_ns;
	if (age_ns < LOOKUP_END_NS && (address == ADDRESS_ABSENT || address == ADDRESS_UNROUTABLE))
		nanosleep(&(struct timespec){ 0, (long)(LOOKUP_END_NS - age_ns) }, NULL);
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
	if (!call_creates(call->op)) {
		pthread_mutex_lock(&round->lock);
		active->id = round->named[call->name];
		pthread_mutex_unlock(&round->lock);
		if (!active->id)
			return -EBADF;
		await_older_lookups(active->id, call);
		return invoke(active, branch);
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

	round->journal->active_ns = system_now_ns();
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
			   "the scenario needs a kind of address that a host lacks or does not "
			   "offer; give both hosts one, and start the server with --allow-explore");
	else if (error == -EOPNOTSUPP && call_is_on_qp(call->op))
		round_fail(round, CALLS_UNAVAILABLE, call->line,
			   "the RDMA device does not support the QP that the scenario needs; "
			   "use another device");
	else if (error == -ENOENT && call->op == CALL_MEMBERSHIP)
		round_fail(round, CALLS_UNAVAILABLE, call->line,
			   "the scenario reads /proc/net/igmp, which this kernel lacks; "
			   "build it with CONFIG_IP_MULTICAST");
	else if (error == -EMFILE)
		round_fail(round, CALLS_UNAVAILABLE, call->line,
			   "the scenario created too many ids or event channels; "
			   "make it create fewer");
	else
		judge(&active, error);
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
			invoke_destroy(id, thread, 0);
	/* Ids that are via=kernel are left for the closing of their channel, as when a program dies. */
	for (size_t i = 0; (id = id_at(round, i)); i++)
		if (id->via == VIA_LIBRARY)
			invoke_destroy(id, thread, 0);
	pthread_mutex_lock(&round->refusing);
	pthread_mutex_lock(&round->reading);
	close_channels(round, thread);
	round->channels.count = 0;
	memset(round->open, 0, sizeof(round->open));
	pthread_mutex_unlock(&round->reading);
	for (size_t i = 0; (id = id_at(round, i)); i++) {
		id->is_destroyed = true;
		if (id->via == VIA_KERNEL || !id_qp_is_librarys(id))
			invoke_destroy(id, thread, 0);
		free(id->events.items);
		free(id->destination);
		free(id);
	}
	round->ids.count = 0;
	memset(round->named, 0, sizeof(round->named));
	pthread_mutex_unlock(&round->refusing);
}
