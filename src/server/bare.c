// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* The bare server. With no control channel there are no phases, only one end and its tally. */
#include "end/end.h"
#include "end/preflight.h"
#include "os/signals.h"
#include "os/system.h"
#include "server/server.h"

struct bare {
	const struct bare_request *request;
	struct ev_loop *loop;
	struct signals signals;
	struct async_call async_call;
	struct process_share share;
	struct end end;
	struct tally tally;
	struct resent attributed;
	ev_timer ticker, limit;
	bool refused;
	bool expired; /* --duration is over, and @limit now times --deadline */
	bool staying, hurried; /* a signal or --deadline ends the stay for repeats */
	struct error err;
};

static void stop(struct bare *bare, enum stopper why)
{
	bare->hurried |= why == STOPPED_BY_SIGNAL || why == STOPPED_BY_DEADLINE;
	if (bare->staying && bare->hurried)
		end_close(&bare->end);
	if (bare->end.stopping)
		return;
	bare->tally.result->stopped = why;
	if (bare->end.state == END_UNUSED)
		ev_break(bare->loop, EVBREAK_ALL);
	else
		end_order(&bare->end, ORDER_STOP, 0);
}

static void on_signal(void *owner, int signal, bool again)
{
	struct bare *bare = owner;

	if (process_share_heeds(&bare->share, &bare->request->sinks, signal, again))
		stop(bare, STOPPED_BY_SIGNAL);
}

static void on_limit(struct ev_loop *loop, ev_timer *watcher, int events)
{
	struct bare *bare = watcher->data;
	const struct plan *plan = &bare->request->plan;

	if (bare->expired || plan->deadline_ns < plan->duration_ns) {
		stop(bare, STOPPED_BY_DEADLINE);
		return;
	}
	bare->expired = true;
	stop(bare, NOT_STOPPED);
	if (plan->deadline_ns == UNSET)
		return;
	ev_timer_set(watcher, (double)(plan->deadline_ns - plan->duration_ns) / 1e9, 0);
	ev_timer_start(loop, watcher);
}

static void on_tick(struct ev_loop *loop, ev_timer *watcher, int events)
{
	const struct bare *bare = watcher->data;
	const struct run_sinks *sinks = &bare->request->sinks;
	const uint64_t duration_ns = bare->request->plan.duration_ns;
	struct progress progress = progress_of(
		&bare->tally, bare->end.stopping ? "stopping" : "serve", bare->tally.began_ns);

	if (duration_ns != UNSET && !bare->end.stopping)
		progress.left_ns = duration_ns - min_u64(duration_ns, progress.elapsed_ns);
	progress_name_wait(&progress, &bare->tally, &bare->end.status.census,
			   bare->end.status.next_alarm_ns);
	if (sinks->progress)
		sinks->progress(sinks->context, &progress);
}

static void begin(struct bare *bare)
{
	const struct plan *plan = &bare->request->plan;
	const uint64_t limit_ns = min_u64(plan->deadline_ns, plan->duration_ns);

	tally_start_clock(&bare->tally);
	bare->tally.result->rounds = 1;
	ev_timer_init(&bare->ticker, on_tick, 0.5, 1);
	ev_timer_init(&bare->limit, on_limit, (double)limit_ns / 1e9, 0);
	bare->ticker.data = bare->limit.data = bare;
	ev_now_update(bare->loop);
	ev_timer_start(bare->loop, &bare->ticker);
	if (limit_ns != UNSET)
		ev_timer_start(bare->loop, &bare->limit);
	sinks_note(&bare->request->sinks,
		   words_format("listening on RDMA port %u of %s", bare->end.setup.ports[0],
				bare->end.setup.device.address)
			   .text);
}

static void on_finished(struct end *end, uint32_t slot)
{
	struct bare *bare = end->setup.owner;
	const struct run_sinks *sinks = &bare->request->sinks;
	struct conn_result conn = { .round = 1,
				    .client = "",
				    .peer = "",
				    .over_tcp = bare->tally.over_tcp,
				    .ports[ROLE_SERVER] = { end->resent, &bare->attributed } };

	if (!bare->tally.began_ns)
		begin(bare);
	end_take(end, slot, &conn.end[ROLE_SERVER]);
	end_record_rebase(&conn.end[ROLE_SERVER], bare->tally.began_ns, 0);
	conn.zero_unix_us = bare->tally.result->began_unix_us;
	conn.zero_uptime_us[ROLE_SERVER] = bare->tally.began_ns / US;
	conn.number = conn.end[ROLE_SERVER].record.attempt + 1;
	conn_result_join(&conn, &bare->request->plan);
	tally_add(&bare->tally, NULL, &conn);
	if (sinks->conn)
		sinks->conn(sinks->context, &conn);
}

/*
 * A kernel answers repeats after its program has exited, but the userspace CM cannot. So the server
 * stays while a client whose DREP or REJ was lost may still resend.
 */
static bool stays_for_repeats(struct bare *bare)
{
	if (bare->hurried || bare->end.failed ||
	    system_now_ns() >= mad_counts_repeats_until_ns(&bare->end.counts))
		return false;
	if (!bare->staying)
		sinks_note(
			&bare->request->sinks,
			"waiting a little longer, to answer any client whose DREP or REJ was lost");
	bare->staying = true;
	return true;
}

static void on_changed(struct end *end)
{
	struct bare *bare = end->setup.owner;
	struct result *result = bare->tally.result;

	if (end->was_ready && !bare->tally.began_ns)
		begin(bare);
	tally_sample(&bare->tally, &end->status.census);
	end_pause(end, sinks_are_behind(&bare->request->sinks));
	if (result->attempts >= bare->request->limit)
		stop(bare, NOT_STOPPED);
	else if (result->failed >= result->plan.max_failures)
		stop(bare, STOPPED_BY_FAILURES);
	if (!end->stopping && end->state != END_CLOSED)
		return;
	if (end_settled(end) && bare->tally.began_ns && isnan(result->seconds.total))
		seconds_add(&result->seconds.total, system_now_ns() - bare->tally.began_ns);
	if (end->state == END_CLOSED)
		ev_break(bare->loop, EVBREAK_ALL);
	else if (end_settled(end) && !stays_for_repeats(bare))
		end_close(end);
}

static void on_preflight_done(void *owner, void *data, const struct error *err)
{
	static const struct end_handlers handlers = { on_finished, on_changed };
	const struct preflight *preflight = data;
	struct bare *bare = owner;
	const struct bare_request *request = bare->request;

	if (preflight && request->sinks.findings)
		request->sinks.findings(request->sinks.context, ROLE_SERVER,
					&preflight->local_port.device, &preflight->findings);
	bare->refused = !preflight || preflight->refused;
	if (bare->refused) {
		bare->err = preflight ? preflight->err : *err;
		ev_break(bare->loop, EVBREAK_ALL);
		return;
	}
	bare->tally.over_tcp = !preflight->local_port.device.has_cm_timers;
	end_open(&bare->end, &(struct end_setup){ .loop = bare->loop,
						  .plan = &request->plan,
						  .role = ROLE_SERVER,
						  .device = preflight->local_port.device,
						  .local = preflight->local_port.address,
						  .ports = { request->port },
						  .listeners = 1,
						  .token = system_random(),
						  .peer_ack_delay = UNSET,
						  .bare_limit = request->limit,
						  .pcap = request->pcap,
						  .share = &bare->share,
						  .handlers = &handlers,
						  .owner = bare });
}

static struct result *conclude(struct bare *bare, struct error *err)
{
	const struct bare_request *request = bare->request;
	struct result *result = bare->tally.result;
	struct end *end = &bare->end;

	if ((bare->refused || end->failed) && !end->was_ready) {
		*err = bare->refused ? bare->err : end->err;
		return NULL;
	}
	process_share_report(&bare->share, &end->facts);
	if (end->was_ready)
		result_add_end(result, ROLE_SERVER, &end->facts);
	if (end->failed)
		lines_add(&result->errors, "%s: %s", end->facts.device.host, end->err.text);
	if (request->limit != UNSET && request->plan.duration_ns == UNSET)
		result->not_started = request->limit - min_u64(request->limit, result->attempts);
	result->peak_established = (uint64_t)bare->share.up.peak;
	return tally_close(&bare->tally);
}

struct result *server_bare(const struct bare_request *request, struct error *err)
{
	static const struct async_call_kind kind = { PREFLIGHT_NAME, sizeof(struct preflight),
						     preflight_run, on_preflight_done };
	/* Static, since a worker that is stuck goes on using it. */
	static struct bare bare;
	const struct preflight preflight = {
		.plan = request->plan, .role = ROLE_SERVER, .servers = 1, .bind = request->bind
	};
	struct result *result;

	bare.request = request;
	if (host_check_descriptors(&request->plan, 1, err))
		return NULL;
	tally_open(&bare.tally, &request->plan, system_random());
	bare.loop = signals_open_loop(&bare.signals, on_signal, &bare, err);
	if (!bare.loop)
		return NULL;
	async_call_start(&bare.async_call, bare.loop, &kind, &preflight,
			 request->plan.peer_timeout_ns, &bare);
	if (!bare.refused)
		ev_run(bare.loop, 0);
	async_call_cancel(&bare.async_call);
	result = conclude(&bare, err);
	process_share_close(&bare.share);
	end_free(&bare.end);
	return result;
}
