// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "end/end.h"

#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/memory.h"
#include "end/growth.h"
#include "observe/counters.h"
#include "os/system.h"

/* If an orderly stop makes no progress for this long, the connections left are destroyed. */
#define STOP_PATIENCE (3 * SECOND)
#define FAST_TICK 0.1
#define SLOW_TICK 1.0

static void fail(struct end *end, const struct error *err)
{
	if (!end->failed)
		end->err = *err;
	end->failed = true;
}

static void note_progress(struct end *end)
{
	end->progress_ns = system_now_ns();
	end->idle_for_ns = 0;
}

static void order_workers(struct end *end, enum order_type type, uint64_t value)
{
	for (size_t i = 0; i < end->worker_count; i++)
		worker_order(&end->workers[i], &(struct order){ .type = type, .value = value });
	end_flush(end);
}

void end_order(struct end *end, enum order_type type, uint64_t value)
{
	if (end->state == END_CLOSED || end->abandoned || (end->stopping && type != ORDER_ABANDON))
		return;
	end->stopping |= order_stops(type);
	end->abandoned |= type == ORDER_ABANDON;
	end->goals++;
	note_progress(end);
	order_workers(end, type, value);
}

void end_learn_timeout(struct end *end, uint64_t cm_timeout)
{
	if (end->state != END_READY || end->cm_timeout != UNSET || cm_timeout == UNSET)
		return;
	end->cm_timeout = cm_timeout;
	order_workers(end, ORDER_CM_TIMEOUT, cm_timeout);
}

void end_pause(struct end *end, bool paused)
{
	if (end->state != END_READY || paused == end->paused)
		return;
	end->paused = paused;
	order_workers(end, ORDER_PAUSE, paused);
}

bool end_settled(const struct end *end)
{
	return end->state == END_CLOSED || end->status.goals_settled == end->goals;
}

static struct worker *worker_of(const struct end *end, uint32_t slot)
{
	return &end->workers[slot % end->worker_count];
}

bool end_peer_settled(struct end *end, uint32_t slot, uint64_t attempt)
{
	return worker_order(worker_of(end, slot),
			    &(struct order){ ORDER_PEER_SETTLED, slot, attempt });
}

void end_take(struct end *end, uint32_t slot, struct end_record *end_record)
{
	struct worker *worker = worker_of(end, slot);
	const struct conn *conn = &worker->pool.conns[slot / end->worker_count];

	*end_record = (struct end_record){ .record = conn->record };
	conn_record_learn_timeout(&end_record->record, process_share_cm_timeout(end->setup.share));
	if (conn->peer_data)
		end_record->peer_data = *conn->peer_data;
	if (conn->qp_attrs)
		end_record->qp_attrs = *conn->qp_attrs;
	if (end->setup.share->tracer)
		trace_matcher_take(&end->setup.share->matcher, end_record);
	/* A stuck worker may still write the counts of an attempt that it has not ended. */
	if (end->counts.slots && end_record->record.flags & RECORD_PRESENT &&
	    conn->state == CONN_IDLE)
		mad_counts_take(&end->counts, slot, end_record);
	worker_order(worker, &(struct order){ .type = ORDER_RELEASE, .slot = slot });
}

void end_flush(struct end *end)
{
	for (size_t i = 0; i < end->worker_count; i++)
		worker_wake(&end->workers[i]);
}

uint64_t end_attempt_in(const struct end *end, uint32_t slot)
{
	return end->started_below && slot < plan_slots(end->setup.plan) ?
		       end->started_below[slot] - 1 :
		       UNSET;
}

uint64_t end_count(const struct end *end, unsigned int set)
{
	return census_count(&end->status.census, set);
}

void end_close(struct end *end)
{
	if (end->state != END_OPENING && end->state != END_READY)
		return;
	end_order(end, ORDER_ABANDON, OUTCOME_INTERRUPTED);
	end->state = END_CLOSING;
	for (size_t i = 0; i < end->worker_count; i++)
		worker_close(&end->workers[i]);
	ev_async_send(end->setup.loop, &end->update);
}

/* Fails the end if its address was removed during the run. rdma_cm has no event for that. */
static void check_address(struct end *end)
{
	struct local_address *list;
	size_t left = address_list_local(&list);
	struct error err;

	while (left && !address_same_host(&list[left - 1].address, &end->setup.local))
		left--;
	error_set(&err, STATUS_FAILED, "%s is no longer an address of %s",
		  end->facts.device.address, end->facts.device.host);
	if (list && !left && !address_is_gid(&end->setup.local))
		fail(end, &err);
	free(list);
}

static void gather_facts(struct end *end)
{
	struct end_facts *facts = &end->facts;

	for (size_t i = 0; i < end->worker_count; i++)
		worker_add_facts(&end->workers[i], facts);
	if (!end->stuck)
		return;
	facts->stuck_calls = 1;
	facts->longest_stall_us = max_u64(facts->longest_stall_us, end->stuck_for_ns / US);
	for (int resource = 0; resource < RESOURCE_COUNT; resource++)
		facts->leaked[resource] = UNSET;
}

/* The userspace CM bypasses the port's counters and netfilter, so take the engine's own counts. */
static void take_engine_counts(struct end *end)
{
	const struct end_facts *seen = &end->workers->facts;
	struct error err;

	end->facts.change = seen->change;
	end->facts.mad_queue_size = UNSET;
	memcpy(end->facts.dropped, seen->dropped, sizeof(seen->dropped));
	if (!seen->capture_error)
		return;
	error_set(&err, STATUS_CANNOT_RUN, "cannot write the --pcap file: %s",
		  strerror(seen->capture_error));
	fail(end, &err);
}

/* Each takes many questions to the kernel, and a result has room for few observations. */
#define MOST_PATHS_DESCRIBED 16

static void closed(struct end *end)
{
	check_address(end);
	gather_facts(end);
	counters_end(&end->facts);
	if (end->setup.share->paths_described++ < MOST_PATHS_DESCRIBED)
		network_describe_path(&end->setup.local, &end->setup.peer, &end->facts);
	tap_report(&end->tap, &end->setup.local, &end->setup.peer, &end->facts);
	if (end->counts.slots && end->worker_count)
		take_engine_counts(end);
	end->facts.kernel_growth = kernel_memory_judge(&end->kernel_memory);
	drops_update(&end->drops);
	for (int message = 0; end->drops.netfilter && message < FAULT_MESSAGE_COUNT; message++)
		end->facts.dropped[message] = end->drops.dropped[message];
	drops_close(&end->drops);
	ev_timer_stop(end->setup.loop, &end->ticker);
	end->state = END_CLOSED;
}

static void add_status(struct worker_status *sum, const struct worker_status *one)
{
	sum->goals_settled = min_u64(sum->goals_settled, one->goals_settled);
	for (int state = 0; state < CONN_STATE_COUNT; state++)
		sum->census.in_state[state] += one->census.in_state[state];
	sum->census.overdue += one->census.overdue;
	sum->last_connect_ns = max_u64(sum->last_connect_ns, one->last_connect_ns);
	sum->packet_lifetime = max_u64(sum->packet_lifetime, one->packet_lifetime);
	sum->next_alarm_ns = min_u64(sum->next_alarm_ns, one->next_alarm_ns);
	sum->gave_up |= one->gave_up;
	sum->device_removed |= one->device_removed;
}

static void gather_status(struct end *end, size_t in_state[WORKER_CLOSED + 1])
{
	struct worker_status sum = { .goals_settled = UINT64_MAX, .next_alarm_ns = NEVER };

	for (size_t i = 0; i < end->worker_count; i++) {
		struct worker *worker = &end->workers[i];
		const struct worker_status status = worker_collect(worker);

		add_status(&sum, &status);
		in_state[status.state]++;
		if (status.cm_timeout)
			end->setup.share->cm_timeout = status.cm_timeout;
		if (status.failed)
			fail(end, &worker->err);
		if (worker->collected.count)
			note_progress(end);
	}
	for (int state = 0; state < CONN_STATE_COUNT; state++)
		if (sum.census.in_state[state] != end->status.census.in_state[state])
			note_progress(end);
	end->status = sum;
}

static void became_ready(struct end *end)
{
	for (size_t i = 0; i < end->worker_count * end->setup.listeners; i++)
		trace_matcher_watch(&end->setup.share->matcher, end->setup.ports[i]);
	end->state = END_READY;
	end->was_ready = true;
}

static void write_off_attempts(struct end *end, struct worker *worker)
{
	for (uint32_t i = 0; i < worker->pool.slots; i++) {
		struct conn *conn = &worker->pool.conns[i];

		if (conn->state == CONN_IDLE)
			continue;
		conn_write_off(&worker->pool, conn);
		end->setup.handlers->finished(end, conn->record.slot);
	}
}

static void count_resent(struct end *end)
{
	end->resent.handshake = counters_growth(&end->facts, COUNTER_TX_RETRIES,
						end->setup.role == ROLE_CLIENT ? CM_REQ : CM_REP);
	end->resent.dreq = counters_growth(&end->facts, COUNTER_TX_RETRIES, CM_DREQ);
}

static void collect(struct end *end)
{
	size_t in_state[WORKER_CLOSED + 1] = { 0 };
	bool counted = false;
	struct error err;

	gather_status(end, in_state);
	growth_watch(end);
	if (end->state == END_OPENING && in_state[WORKER_READY] == end->worker_count)
		became_ready(end);
	end_learn_timeout(end, process_share_cm_timeout(end->setup.share));
	/* Read the trace after collecting the records, so that it has all their transmissions. */
	if (end->setup.share->tracer && end->state != END_OPENING)
		tracer_drain(end->setup.share->tracer);
	for (size_t i = 0; i < end->worker_count; i++) {
		struct worker *worker = &end->workers[i];

		if (worker->collected.count && !counted) {
			count_resent(end);
			counted = true;
		}
		for (size_t j = 0; j < worker->collected.count; j++)
			end->setup.handlers->finished(
				end,
				(uint32_t)(worker->collected.indexes[j] * end->worker_count + i));
		if (end->stuck)
			write_off_attempts(end, worker);
	}
	if (end->status.device_removed) {
		error_set(&err, STATUS_FAILED, "the RDMA device %s was removed",
			  end->facts.device.name);
		fail(end, &err);
		end_order(end, ORDER_ABANDON, OUTCOME_DEVICE_REMOVED);
	}
	if (end->failed && end->state == END_OPENING)
		end_close(end);
	else if (end->failed)
		end_order(end, ORDER_ABANDON, OUTCOME_RESOURCE_ERROR);
	if (end->stuck ||
	    (end->state == END_CLOSING && in_state[WORKER_CLOSED] == end->worker_count))
		closed(end);
	end_flush(end);
	end->setup.handlers->changed(end);
}

static void on_update(struct ev_loop *loop, ev_async *watcher, int events)
{
	struct end *end = watcher->data;

	if (end->state != END_CLOSED)
		collect(end);
}

static void watch_for_stuck_worker(struct end *end, uint64_t tick_ns)
{
	struct error err;

	end->stuck_for_ns = 0;
	for (size_t i = 0; i < end->worker_count; i++)
		end->stuck_for_ns =
			max_u64(end->stuck_for_ns, worker_stuck_for_ns(&end->workers[i], tick_ns));
	if (end->stuck_for_ns <= max_u64(end->setup.plan->peer_timeout_ns, 10 * SECOND))
		return;
	error_set(&err, end->was_ready ? STATUS_FAILED : STATUS_CANNOT_RUN,
		  "a call into the RDMA stack has not returned for %s: see the kernel log",
		  units_ns(end->stuck_for_ns).text);
	fail(end, &err);
	end->stuck = true;
	for (size_t i = 0; i < end->worker_count; i++)
		worker_seize(&end->workers[i]);
}

static void watch_port(struct end *end)
{
	uint64_t sent;

	if (!end_count(end, CONN_SET(CONN_REQ_SENT) | CONN_SET(CONN_DREQ_SENT)))
		return;
	sent = or_default(counters_growth(&end->facts, COUNTER_TX_MSGS, CM_REQ), 0) +
	       or_default(counters_growth(&end->facts, COUNTER_TX_MSGS, CM_DREQ), 0);
	if (sent != end->port_sent)
		order_workers(end, ORDER_PORT_MOVED, 0);
	end->port_sent = sent;
}

/*
 * The watchdogs add up ticks instead of reading the clock. A time in which the process did not run,
 * such as after SIGSTOP or in a paused guest, then counts as one tick however long it was.
 */
static void on_tick(struct ev_loop *loop, ev_timer *watcher, int events)
{
	struct end *end = watcher->data;
	const uint64_t tick_ns = (uint64_t)(watcher->repeat * 1e9);

	if (drops_pending(&end->drops))
		drops_update(&end->drops);
	watcher->repeat =
		end->setup.share->tracer || drops_pending(&end->drops) ? FAST_TICK : SLOW_TICK;
	/* Otherwise libev would follow a late tick with another at once. */
	ev_timer_again(loop, watcher);
	end->idle_for_ns += tick_ns;
	if (end->stopping && !end_settled(end) && end->idle_for_ns > STOP_PATIENCE)
		end_order(end, ORDER_ABANDON, OUTCOME_INTERRUPTED);
	kernel_reader_poll(end->setup.share->kernel_reader);
	watch_port(end);
	watch_for_stuck_worker(end, tick_ns);
	collect(end);
}

static int prepare_host(struct end *end, struct error *err)
{
	const struct end_setup *setup = &end->setup;
	const struct plan *plan = setup->plan;
	struct process_share *share = setup->share;

	if (!share->kernel_reader)
		share->kernel_reader = kernel_reader_open();
	if (drops_open(&end->drops, plan, setup->role, setup->job,
		       &(struct drop_path){ &setup->local, &setup->peer, setup->device.cable },
		       err))
		return -1;
	end->qpns.base = (uint32_t)plan->qpn_base;
	/* --qpn-base applies only to the end that was given it, so never to a cmstress server. */
	if (!plan_has_qps(plan) &&
	    (plan->qpn_base == UNSET || (setup->role == ROLE_SERVER && !plan->bare)) &&
	    qpn_range_reserve(&end->qpns, plan_slots(plan), err))
		return -1;
	if (plan_has_userspace_cm(plan))
		mad_counts_init(&end->counts, (uint32_t)plan_slots(plan));
	if (plan->trace && !plan_has_userspace_cm(plan) && !share->tracer) {
		share->matcher.role = setup->role;
		share->tracer = tracer_open(&share->matcher, err);
		if (!share->tracer)
			return -1;
	}
	network_watch_add(&share->network, setup->loop, &setup->device, &setup->local,
			  &setup->peer);
	if (setup->taps)
		tap_open(&end->tap, &setup->device, &setup->local);
	counters_begin(&end->facts);
	return 0;
}

/* Only the first client worker measures. The client's REQ sets the timeout for both ends. */
static bool should_measure_timeout(const struct end_setup *setup)
{
	if (setup->share->measures_cm_timeout || setup->plan->cm_timeout != UNSET ||
	    !setup->device.has_cm_timers || setup->role == ROLE_SERVER)
		return false;
	setup->share->measures_cm_timeout = true;
	return true;
}

static int start_workers(struct end *end, struct error *err)
{
	struct end_setup *setup = &end->setup;
	struct worker_setup each = {
		.pool = {
			.plan = setup->plan,
			.role = setup->role,
			.has_cm_timers = setup->device.has_cm_timers,
			.peer_ack_delay = setup->peer_ack_delay,
			.bare_limit = setup->bare_limit,
		},
		.ops = engine_for(setup->plan),
		.engine = {
			.plan = setup->plan,
			.role = setup->role,
			.device = &setup->device,
			.local = setup->local,
			.peer = setup->peer,
			.port_count = setup->listeners,
			.token = setup->token,
			.counts = &end->counts,
			.target = setup->target,
			.client = setup->client,
			.pcap = setup->pcap,
			.checks_messages = plan_peer_follows(setup->plan),
		},
		.qpn_base = end->qpns.base,
		.up = &setup->share->up,
		.main_loop = setup->loop,
		.update = &end->update,
	};

	each.engine.learns_timewait = setup->role == ROLE_CLIENT && setup->device.has_cm_timers &&
				      setup->peer_ack_delay == UNSET;
	end->started_below = memory_new(plan_slots(setup->plan), sizeof(*end->started_below));
	each.started_below = end->started_below;
	end->workers = memory_new(setup->plan->workers, sizeof(*end->workers));
	for (; end->worker_count < setup->plan->workers; end->worker_count++) {
		each.pool.index = (uint32_t)end->worker_count;
		each.engine.measures_cm_timeout = should_measure_timeout(setup);
		each.engine.ports = &setup->ports[end->worker_count * setup->listeners];
		if (worker_start(&end->workers[end->worker_count], &each, err)) {
			worker_free(&end->workers[end->worker_count]);
			return -1;
		}
	}
	return 0;
}

void end_open(struct end *end, const struct end_setup *setup)
{
	struct error err;

	*end = (struct end){ .setup = *setup,
			     .state = END_OPENING,
			     .resent = { UNSET, UNSET },
			     .cm_timeout = setup->plan->cm_timeout };
	end_facts_init(&end->facts);
	end->facts.device = setup->device;
	ev_async_init(&end->update, on_update);
	ev_timer_init(&end->ticker, on_tick, FAST_TICK, FAST_TICK);
	end->update.data = end->ticker.data = end;
	ev_async_start(setup->loop, &end->update);
	ev_timer_start(setup->loop, &end->ticker);
	if (prepare_host(end, &err) || start_workers(end, &err)) {
		fail(end, &err);
		end_close(end);
	}
}

/* A stuck worker still uses its memory. The process exits without it. */
void end_free(struct end *end)
{
	if (end->state == END_UNUSED || end->stuck)
		return;
	for (size_t i = 0; i < end->worker_count; i++)
		worker_free(&end->workers[i]);
	ev_async_stop(end->setup.loop, &end->update);
	qpn_range_release(&end->qpns);
	mad_counts_free(&end->counts);
	free(end->workers);
	free(end->started_below);
}

void process_share_report(struct process_share *share, struct end_facts *facts)
{
	system_usage(facts);
	network_watch_report(&share->network, facts);
	kernel_reader_take(share->kernel_reader, &facts->kernel_log);
	if (share->tracer)
		facts->trace_lost = share->matcher.lost;
}

bool process_share_heeds(struct process_share *share, const struct run_sinks *sinks, int signal,
			 bool again)
{
	if (signal == SIGCHLD)
		return false;
	if (again) {
		tracer_close(share->tracer);
		_exit(STATUS_SIGNAL + signal);
	}
	sinks_note(sinks, "stopping; press Ctrl-C or send the signal again to exit at once");
	return true;
}

void process_share_close(struct process_share *share)
{
	tracer_close(share->tracer);
	share->tracer = NULL;
	kernel_reader_close(share->kernel_reader);
	share->kernel_reader = NULL;
	network_watch_close(&share->network);
	trace_matcher_free(&share->matcher);
	share->matcher = (struct trace_matcher){ 0 };
}
