// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* cmstress watch: a small run against each host at every interval, each in a process of its own. */
#include <signal.h>
#include <stdlib.h>

#include "base/memory.h"
#include "client/child_run.h"
#include "cmd/cmd.h"
#include "cmd/watch_files.h"
#include "judge/judge.h"
#include "os/signals.h"
#include "os/system.h"
#include "plan/waits.h"
#include "report/health.h"

/*
 * Limits on the runs of each pool. A run counts as busy for its first BUSY_TIME. After that it
 * mostly waits, and costs only memory.
 */
#define MOST_BUSY 64
#define MOST_AT_ONCE 256
#define BUSY_TIME SECOND
/* Time allowed beyond a run's deadline, for lookups, host checks and a silent server. */
#define SETUP_PATIENCE (70 * SECOND)
#define RESENDS_AWAITED 2
#define WAITS_IN_DEADLINE 4

/* Hosts whose last run passed have their own pool, so slow failures cannot starve them. */
enum pool { POOL_PASSED, POOL_OTHERS, POOL_COUNT };

struct host_run {
	struct child_run child;
	bool under_way, given_up;
	uint64_t due_ns; /* 0 until its first run */
	uint64_t gives_up_ns;
};

struct watch {
	struct run_request run;
	const struct report_request *report;
	uint64_t interval_ns, until_ns;
	size_t count, under_way;
	struct host_run *host_runs;
	struct health *hosts;
	struct watch_files files;
	bool any_failed;
};

void watch_fill_defaults(struct plan *plan)
{
	struct plan usual;

	plan->connections = or_default(plan->connections, 4);
	plan->resends_awaited = RESENDS_AWAITED;
	/* A short --connect-timeout must leave time for the rest of the run. */
	usual = *plan;
	usual.connect_timeout_ns = UNSET;
	plan->deadline_ns =
		or_default(plan->deadline_ns,
			   WAITS_IN_DEADLINE * max_u64(wait_connect_ns(&usual, ROLE_CLIENT,
								       wait_planned_timers(plan)),
						       or_default(plan->connect_timeout_ns, 0)));
}

struct watched_run {
	const struct health *health;
	const struct result *result;
};

static void write_text(FILE *out, const void *subject)
{
	const struct watched_run *run = subject;

	health_write_text(out, run->health, run->result);
}

static void write_json(FILE *out, const void *subject)
{
	const struct watched_run *run = subject;

	health_write_json(out, run->health, run->result);
}

static void write_metrics(FILE *out, const void *subject)
{
	const struct watch *watch = subject;

	health_write_metrics(out, watch->hosts, watch->count);
}

static void record(struct watch *watch, struct health *health, const struct result *result)
{
	health_add(health, result, system_unix_us());
	watch->any_failed |= !health->passed;
	watch_files_add(&watch->files, !health->passed || result->warnings.count, write_text,
			write_json, &(struct watched_run){ health, result });
}

static void record_failure(struct watch *watch, struct health *health, const char *why)
{
	struct result *result = result_unstarted(&watch->run.plan, why);

	record(watch, health, result);
	result_free(result);
}

static void collect(struct watch *watch, size_t host)
{
	struct host_run *host_run = &watch->host_runs[host];
	struct result *result = host_run->child.result;

	host_run->under_way = false;
	watch->under_way -= !host_run->given_up;
	/* A run that we cut short says nothing about the host. */
	if (!signals_stop() && !host_run->given_up) {
		if (result) {
			/* Keep the timeout: only long runs measure it, and few at once. */
			watch->run.plan.cm_timeout = or_default(
				watch->run.plan.cm_timeout, result->ends[ROLE_CLIENT].cm_timeout);
			result_judge(result, &watch->report->gates);
			record(watch, &watch->hosts[host], result);
		} else {
			record_failure(watch, &watch->hosts[host], host_run->child.err.text);
		}
	}
	result_free(result);
}

/*
 * Kills an overdue run. A process that is stuck in the kernel survives even SIGKILL, so its host is
 * recorded as failed at every interval until the process has gone.
 */
static void give_up(struct watch *watch, size_t host, uint64_t now_ns)
{
	struct host_run *host_run = &watch->host_runs[host];

	kill(host_run->child.pid, SIGKILL);
	watch->under_way -= !host_run->given_up;
	host_run->given_up = true;
	host_run->gives_up_ns = now_ns + watch->interval_ns;
	record_failure(watch, &watch->hosts[host],
		       "the run against this server does not end. See the kernel log of the host "
		       "that runs watch");
}

static void start(struct watch *watch, size_t host, uint64_t now_ns)
{
	struct host_run *host_run = &watch->host_runs[host];
	struct hosts one = { .list = &watch->run.hosts->list[host], .count = 1 };
	struct run_request request = watch->run;

	request.hosts = &one;
	request.job = system_random();
	child_run_start(&host_run->child, &request);
	host_run->under_way = true;
	host_run->given_up = false;
	host_run->due_ns = now_ns + watch->interval_ns;
	host_run->gives_up_ns = now_ns + request.plan.deadline_ns +
				2 * request.plan.peer_timeout_ns + SETUP_PATIENCE;
	watch->under_way++;
}

static enum pool pool_of(const struct watch *watch, size_t host)
{
	return watch->hosts[host].passed ? POOL_PASSED : POOL_OTHERS;
}

/* Returns the pool's idle host that has waited longest, or watch->count if none may start. */
static size_t next_host(const struct watch *watch, enum pool pool, uint64_t now_ns)
{
	size_t next = watch->count, under_way = 0, busy = 0;

	for (size_t i = 0; i < watch->count; i++) {
		const struct host_run *host_run = &watch->host_runs[i];

		if (pool_of(watch, i) != pool)
			continue;
		if (!host_run->under_way) {
			if (next == watch->count ||
			    host_run->due_ns < watch->host_runs[next].due_ns)
				next = i;
		} else if (!host_run->given_up) {
			under_way++;
			busy += host_run->child.began_ns + BUSY_TIME > now_ns;
		}
	}
	return under_way < MOST_AT_ONCE && busy < MOST_BUSY ? next : watch->count;
}

/* Starts what is due in the pool, and returns when more will be. */
static uint64_t start_due(struct watch *watch, enum pool pool, uint64_t now_ns)
{
	while (!signals_stop()) {
		const size_t host = next_host(watch, pool, now_ns);

		if (host == watch->count)
			break;
		/* However short the watch, a pass must mean that every host was tried. */
		if (now_ns >= watch->until_ns && watch->host_runs[host].due_ns)
			break;
		if (watch->host_runs[host].due_ns > now_ns)
			return watch->host_runs[host].due_ns;
		start(watch, host, now_ns);
	}
	return NEVER;
}

static void poll_runs(struct watch *watch, uint64_t now_ns)
{
	for (size_t i = 0; i < watch->count; i++) {
		struct host_run *host_run = &watch->host_runs[i];

		if (host_run->under_way && child_run_poll(&host_run->child))
			collect(watch, i);
		else if (host_run->under_way && now_ns > host_run->gives_up_ns)
			give_up(watch, i, now_ns);
	}
	watch_files_flush(&watch->files);
}

static void await_signal(const struct watch *watch, uint64_t ns)
{
	const sigset_t set = signals_watched();
	const int signal = sigtimedwait(
		&set, NULL, &(struct timespec){ (time_t)(ns / SECOND), (long)(ns % SECOND) });

	if (signals_note(signal) == STOP_NONE)
		return;
	for (size_t i = 0; i < watch->count; i++)
		if (watch->host_runs[i].under_way && watch->host_runs[i].child.pid > 0)
			kill(watch->host_runs[i].child.pid, signal);
}

static int keep_watch(struct watch *watch)
{
	signals_block(true);
	for (;;) {
		const uint64_t now_ns = system_now_ns();
		uint64_t next_ns = NEVER;

		poll_runs(watch, now_ns);
		for (enum pool pool = 0; pool < POOL_COUNT; pool++)
			next_ns = min_u64(next_ns, start_due(watch, pool, now_ns));
		if (!watch->under_way && (signals_stop() || now_ns >= watch->until_ns))
			break;
		await_signal(watch, min_u64(next_ns - now_ns, SECOND));
	}
	if (signals_stop())
		return STATUS_SIGNAL + signals_stop();
	return watch->any_failed ? STATUS_FAILED : STATUS_PASSED;
}

static void prepare(struct watch *watch)
{
	struct plan *plan = &watch->run.plan;

	if (plan->duration_ns != UNSET)
		watch->until_ns = system_now_ns() + plan->duration_ns;
	watch->run.raw_plan.duration_ns = UNSET;
	plan->duration_ns = UNSET;
	plan->rounds = or_default(plan->rounds, 1);
	for (size_t i = 0; i < watch->count; i++)
		watch->hosts[i].host = host_title(&watch->run.hosts->list[i]);
}

static int watch_and_close(struct watch *watch, struct error *err)
{
	int status = -1;

	prepare(watch);
	if (!watch_files_open(&watch->files, watch->report, write_metrics, watch, err))
		status = keep_watch(watch);
	return watch_files_close(&watch->files, status);
}

int cmd_watch(const struct command_request *request, uint64_t interval_ns, struct error *err)
{
	struct watch watch = { .run = request->run,
			       .report = request->report,
			       .interval_ns = interval_ns,
			       .until_ns = NEVER,
			       .count = request->run.hosts->count };
	int status;

	if (request->only_check)
		return STATUS_PASSED;
	watch.host_runs = memory_new(watch.count, sizeof(*watch.host_runs));
	watch.hosts = memory_new(watch.count, sizeof(*watch.hosts));
	status = watch_and_close(&watch, err);
	free(watch.host_runs);
	free(watch.hosts);
	return status;
}
