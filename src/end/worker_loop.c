// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* A worker's own thread: events in, one bounded turn at a time, then sleep. */
#include <errno.h>
#include <string.h>

#include "end/worker.h"
#include "host/audit.h"
#include "host/system.h"

#define EVENTS_PER_TURN 64
/* Routine news waits this long, since each delivery takes the processor from us. */
#define NEWS_INTERVAL (100 * MS)

static uint64_t now_ns(void *context)
{
	return system_now_ns();
}

static void note_failure(struct worker *worker, enum action action, int error)
{
	struct end_facts *facts = &worker->facts;
	const uint64_t qps = fabric_qps(worker->fabric);

	if (facts->limit[0] || !conn_is_shortage(action, error))
		return;
	spare_maps_release(&worker->spare);
	if (ceiling_name(action, error, qps, worker->setup.fabric.device, facts->limit,
			 sizeof(facts->limit))) {
		worker->qp_ceiling = qps;
		worker->ceiling_error = error;
	}
}

static int perform(void *context, struct conn *conn, enum action action)
{
	struct worker *worker = context;
	int error;

	/* Trying again would take what was freed for the report. */
	if (action == ACTION_CREATE_QP && fabric_qps(worker->fabric) >= worker->qp_ceiling)
		return worker->ceiling_error;
	pthread_mutex_unlock(&worker->lane_lock);
	error = fabric_perform(worker->fabric, conn, action);
	pthread_mutex_lock(&worker->lane_lock);
	if (error)
		note_failure(worker, action, error);
	return error;
}

static void count_up(void *context, int change)
{
	struct up_gauge *up = ((struct worker *)context)->setup.up;
	const int_fast64_t now = atomic_fetch_add(&up->now, change) + change;
	int_fast64_t peak = up->peak;

	while (now > peak && !atomic_compare_exchange_weak(&up->peak, &peak, now))
		;
}

static void started(void *context, const struct conn *conn)
{
	((struct worker *)context)->setup.claimed[conn->half.slot] = conn->claimed;
}

static void finished(void *context, const struct conn *conn)
{
	struct worker *worker = context;

	pthread_mutex_lock(&worker->lock);
	worker->finished.indexes[worker->finished.count++] = lane_index(&worker->lane, conn);
	pthread_mutex_unlock(&worker->lock);
	worker->has_news = true;
}

const struct lane_ops worker_lane_ops = { now_ns, perform, count_up, started, finished };

static void obey(struct worker *worker)
{
	const struct orders empty = { worker->obeying.list, 0 };

	if (!worker->has_orders)
		return;
	pthread_mutex_lock(&worker->lock);
	worker->obeying = worker->orders;
	worker->orders = empty;
	worker->has_orders = false;
	pthread_mutex_unlock(&worker->lock);
	pthread_mutex_lock(&worker->lane_lock);
	for (size_t i = 0; i < worker->obeying.count; i++) {
		const enum order_type type = worker->obeying.list[i].type;

		if (order_starts_phase(type) || order_stops(type))
			worker->goals++;
		lane_obey(&worker->lane, &worker->obeying.list[i]);
	}
	pthread_mutex_unlock(&worker->lane_lock);
}

static void abandon(struct worker *worker, enum outcome why)
{
	pthread_mutex_lock(&worker->lane_lock);
	lane_obey(&worker->lane, &(struct order){ .type = ORDER_ABANDON, .value = why });
	pthread_mutex_unlock(&worker->lane_lock);
}

/* --delay listen: the channel goes unread from when the first request is waiting in it. */
static bool plays_deaf(struct worker *worker)
{
	if (!worker->deaf_until_ns)
		return false;
	if (system_now_ns() < worker->deaf_until_ns && !worker->lane.stopping)
		return true;
	worker->deaf_until_ns = 0;
	ev_io_start(worker->loop, &worker->sources[FABRIC_CM]);
	return false;
}

/* Returns true if events may be left. */
static bool read_events(struct worker *worker)
{
	if (worker->broken || plays_deaf(worker)) {
		worker->drained_ns = system_now_ns();
		return false;
	}
	for (int i = 0; i < EVENTS_PER_TURN; i++) {
		const uint64_t before_ns = system_now_ns();
		const enum fabric_read read = fabric_read_event(worker->fabric);

		if (read == FABRIC_DRAINED) {
			worker->drained_ns = before_ns;
			return false;
		}
		if (read == FABRIC_BROKEN) {
			error_set(&worker->err, STATUS_FAILED, "cannot read CM events: %s",
				  strerror(errno));
			ev_io_stop(worker->loop, &worker->sources[FABRIC_CM]);
			worker->broken = true;
			abandon(worker, OUTCOME_RESOURCE_ERROR);
			return false;
		}
		/* An order that was given before an event happened must be seen before it. */
		obey(worker);
		fabric_deliver_event(worker->fabric);
	}
	return true;
}

static void tell_main(struct worker *worker)
{
	worker->has_news = false;
	worker->told_ns = system_now_ns();
	ev_async_send(worker->setup.main_loop, worker->setup.news);
}

static void publish(struct worker *worker)
{
	struct lane *lane = &worker->lane;
	const bool settled = lane_settled(lane);
	struct worker_status *status = &worker->status;
	bool urgent;

	pthread_mutex_lock(&worker->lock);
	worker->has_news |= memcmp(status->census.in_state, lane->census.in_state,
				   sizeof(lane->census.in_state)) != 0;
	urgent = (settled && status->goals_settled != worker->goals) ||
		 status->stage != WORKER_READY ||
		 status->device_removed != fabric_device_removed(worker->fabric) ||
		 status->broken != worker->broken ||
		 (worker->finished.count && !lane_count(lane, CONNS_LIVE));
	status->stage = WORKER_READY;
	status->goals_settled = settled ? worker->goals : status->goals_settled;
	memcpy(status->census.in_state, lane->census.in_state, sizeof(lane->census.in_state));
	status->last_connect_ns = lane->last_connect_ns;
	status->packet_lifetime = or_default(worker->facts.packet_lifetime, 0);
	status->next_alarm_ns = alarms_next(&lane->alarms).at_ns;
	status->gave_up = lane->gave_up;
	status->device_removed = fabric_device_removed(worker->fabric);
	status->broken = worker->broken;
	pthread_mutex_unlock(&worker->lock);
	if (urgent || (worker->has_news && system_now_ns() - worker->told_ns >= NEWS_INTERVAL))
		tell_main(worker);
}

/* Returns when the next turn is due, unless something happens first. */
static uint64_t turn(struct worker *worker)
{
	uint64_t next_ns;
	bool more;

	obey(worker);
	more = read_events(worker);
	if (fabric_device_removed(worker->fabric))
		abandon(worker, OUTCOME_DEVICE_REMOVED);
	more |= fabric_read_completions(worker->fabric);
	pthread_mutex_lock(&worker->lane_lock);
	next_ns = lane_run(&worker->lane, worker->drained_ns);
	pthread_mutex_unlock(&worker->lane_lock);
	publish(worker);
	if (worker->has_news)
		next_ns = min_u64(next_ns, worker->told_ns + NEWS_INTERVAL);
	if (worker->deaf_until_ns)
		next_ns = min_u64(next_ns, worker->deaf_until_ns);
	return more ? 0 : next_ns;
}

static void on_source(struct ev_loop *loop, ev_io *watcher, int events)
{
	struct worker *worker = watcher->data;
	const enum fabric_source source = (enum fabric_source)(watcher - worker->sources);

	worker->busy_since_ns = system_now_ns();
	if (source != FABRIC_CM) {
		if (!fabric_acknowledge(worker->fabric, source))
			ev_io_stop(loop, watcher);
	} else if (worker->deaf_until_ns == NEVER) {
		worker->deaf_until_ns =
			system_now_ns() + worker->lane.plan->faults.delay_ns[DELAY_LISTEN];
		ev_io_stop(loop, watcher);
	}
}

static void on_alarm(struct ev_loop *loop, ev_timer *watcher, int events)
{
	/* Waking the loop is all it takes. */
}

static void sleep_until(struct worker *worker, uint64_t next_ns)
{
	const uint64_t now = system_now_ns();

	ev_timer_stop(worker->loop, &worker->alarm);
	if (next_ns > now && next_ns != NEVER) {
		ev_now_update(worker->loop);
		ev_timer_set(&worker->alarm, (double)(next_ns - now) / 1e9, 0);
		ev_timer_start(worker->loop, &worker->alarm);
	}
	ev_run(worker->loop, next_ns <= now ? EVRUN_NOWAIT : EVRUN_ONCE);
}

static void serve(struct worker *worker)
{
	ev_timer_init(&worker->alarm, on_alarm, 0, 0);
	for (enum fabric_source source = 0; source < FABRIC_SOURCES; source++) {
		const int fd = fabric_fd(worker->fabric, source);

		if (fd < 0)
			continue;
		ev_io_init(&worker->sources[source], on_source, fd, EV_READ);
		worker->sources[source].data = worker;
		ev_io_start(worker->loop, &worker->sources[source]);
	}
	if (worker->lane.role == ROLE_SERVER &&
	    worker->lane.plan->faults.share[FAULT_DELAY + DELAY_LISTEN])
		worker->deaf_until_ns = NEVER;
	for (;;) {
		const uint64_t began_ns = system_now_ns();
		uint64_t next_ns;

		worker->busy_since_ns = began_ns;
		next_ns = turn(worker);

		worker->facts.longest_stall_us =
			max_u64(worker->facts.longest_stall_us, (system_now_ns() - began_ns) / US);
		if (worker->must_close && !worker->has_orders &&
		    !lane_count(&worker->lane, CONNS_LIVE))
			return;
		worker->busy_since_ns = 0;
		sleep_until(worker, next_ns);
	}
}

void worker_name_strays(struct worker *worker)
{
	for (int event = 0; event < EVENT_COUNT; event++)
		for (int state = 0; state < CONN_STATE_COUNT; state++)
			if (worker->lane.strays[event][state])
				oddities_add(&worker->facts.strays,
					     words_format("%s in %s", conn_event_names[event],
							  conn_state_names[state])
						     .text,
					     worker->lane.strays[event][state]);
	memset(worker->lane.strays, 0, sizeof(worker->lane.strays));
}

void *worker_main(void *context)
{
	struct worker *worker = context;

	worker->busy_since_ns = system_now_ns();
	worker->fabric = fabric_open(&worker->setup.fabric, &worker->err);
	if (worker->fabric) {
		spare_maps_take(&worker->spare);
		serve(worker);
		spare_maps_release(&worker->spare);
		fabric_close(worker->fabric);
		pthread_mutex_lock(&worker->lane_lock);
		worker_name_strays(worker);
		pthread_mutex_unlock(&worker->lane_lock);
		audit_thread(worker->setup.fabric.device->name, worker->facts.leaked);
	}
	worker->busy_since_ns = 0;
	pthread_mutex_lock(&worker->lock);
	worker->status.stage = WORKER_CLOSED;
	pthread_mutex_unlock(&worker->lock);
	tell_main(worker);
	return NULL;
}
