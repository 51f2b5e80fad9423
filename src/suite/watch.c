// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* cmstress watch: a small run against each host at every interval, each in a process of its own. */
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "host/signals.h"
#include "host/spool.h"
#include "host/system.h"
#include "report/health.h"
#include "result/judge.h"
#include "suite/suite.h"
#include "suite/trial.h"

#define MOST_AT_ONCE 64
/* Past this much that a reader has not taken, lines are left out. */
#define MOST_UNREAD (1 << 20)
/* Beside its deadline, a run may wait for lookups and checks, and for a server that falls silent. */
#define SETUP_PATIENCE (70 * SECOND)

struct visit {
	struct trial trial;
	bool under_way, given_up;
	uint64_t due_ns, gives_up_ns;
};

struct watch {
	struct run_request run;
	const struct report_request *report;
	uint64_t interval_ns, until_ns;
	size_t count, under_way;
	struct visit *visits;
	struct health *hosts;
	bool has_news, any_failed;
	bool cannot_write[OUTPUT_KINDS];
};

void watch_fill_defaults(struct plan *plan)
{
	plan->connections = or_default(plan->connections, 4);
	/* Long enough for two resends. */
	plan->connect_timeout_ns = or_default(plan->connect_timeout_ns, 15 * SECOND);
	plan->disconnect_timeout_ns = or_default(plan->disconnect_timeout_ns, 15 * SECOND);
	plan->deadline_ns = or_default(plan->deadline_ns, MINUTE);
}

static bool json_goes_to_stdout(const struct watch *watch)
{
	return watch->report->paths[OUTPUT_JSON] &&
	       strcmp(watch->report->paths[OUTPUT_JSON], "-") == 0;
}

/* Opened anew for each line, so that the file can be rotated. With no @result it only tries that. */
static int append_json(const struct watch *watch, const struct health *health,
		       const struct result *result, struct error *err)
{
	const char *path = watch->report->paths[OUTPUT_JSON];
	FILE *file;
	int fd;

	if (!path || json_goes_to_stdout(watch))
		return 0;
	fd = open(path, O_WRONLY | O_CREAT | O_APPEND | O_NONBLOCK | O_NOCTTY | O_CLOEXEC, 0666);
	file = fd < 0 ? NULL : fdopen(fd, "w");
	if (file && result)
		health_write_json(file, health, result);
	if (file && !fclose(file))
		return 0;
	return error_set(err, STATUS_USAGE, "cannot write %s: %s", path, strerror(errno));
}

static int replace_metrics(const struct watch *watch, struct error *err)
{
	const struct report_request request = { .paths[OUTPUT_METRICS] =
							watch->report->paths[OUTPUT_METRICS] };
	struct outputs outputs;
	struct output *metrics = &outputs.of[OUTPUT_METRICS];

	if (outputs_open(&outputs, &request, err))
		return -1;
	if (metrics->file)
		health_write_metrics(metrics->file, watch->hosts, watch->count);
	return outputs_commit(&outputs, err);
}

/* A full disk must not end the watch. It is said once, until the file can be written again. */
static void note_writing(struct watch *watch, enum output_kind kind, int failed,
			 const struct error *err)
{
	if (failed && !watch->cannot_write[kind])
		spool_say("cmstress: %s\n", err->text);
	watch->cannot_write[kind] = failed;
}

static void record(struct watch *watch, struct health *health, const struct result *result)
{
	FILE *text = json_goes_to_stdout(watch) ? stderr : stdout;
	struct error err;

	health_add(health, result, system_unix_us());
	watch->any_failed |= !health->passed;
	watch->has_news = true;
	if ((!watch->report->quiet || !health->passed) && spool_backlog(text) < MOST_UNREAD)
		health_write_text(text, health, result);
	if (json_goes_to_stdout(watch) && spool_backlog(stdout) < MOST_UNREAD)
		health_write_json(stdout, health, result);
	fflush(NULL);
	note_writing(watch, OUTPUT_JSON, append_json(watch, health, result, &err), &err);
}

static void record_failure(struct watch *watch, struct health *health, const char *why)
{
	struct result *result = result_unstarted(&watch->run.plan, why);

	if (result)
		record(watch, health, result);
	result_free(result);
}

static void collect(struct watch *watch, size_t host)
{
	struct visit *visit = &watch->visits[host];
	struct result *result = visit->trial.result;

	visit->under_way = false;
	watch->under_way -= !visit->given_up;
	/* One that we cut short says nothing of the host. */
	if (!signals_stop() && !visit->given_up) {
		if (result) {
			result_judge(result, &watch->report->gates);
			record(watch, &watch->hosts[host], result);
		} else {
			record_failure(watch, &watch->hosts[host], visit->trial.err.text);
		}
	}
	result_free(result);
}

/* A process that is stuck in the kernel outlives even SIGKILL. Its host fails until it has gone. */
static void give_up(struct watch *watch, size_t host, uint64_t now_ns)
{
	struct visit *visit = &watch->visits[host];

	kill(visit->trial.pid, SIGKILL);
	watch->under_way -= !visit->given_up;
	visit->given_up = true;
	visit->gives_up_ns = now_ns + watch->interval_ns;
	record_failure(watch, &watch->hosts[host],
		       "its run does not end: see this host's kernel log");
}

static void start(struct watch *watch, size_t host, uint64_t now_ns)
{
	struct visit *visit = &watch->visits[host];
	struct hosts one = { .list = &watch->run.hosts->list[host], .count = 1 };
	struct run_request request = watch->run;

	request.hosts = &one;
	request.job = system_random();
	trial_start(&visit->trial, &request);
	visit->under_way = true;
	visit->given_up = false;
	visit->due_ns = now_ns + watch->interval_ns;
	visit->gives_up_ns = now_ns + request.plan.deadline_ns + 2 * request.plan.peer_timeout_ns +
			     SETUP_PATIENCE;
	watch->under_way++;
}

/* The host that has waited longest, or the count if none is idle. */
static size_t next_host(const struct watch *watch)
{
	size_t next = watch->count;

	for (size_t i = 0; i < watch->count; i++)
		if (!watch->visits[i].under_way &&
		    (next == watch->count || watch->visits[i].due_ns < watch->visits[next].due_ns))
			next = i;
	return next;
}

/* Starts what is due, and returns when more will be. */
static uint64_t start_due(struct watch *watch, uint64_t now_ns)
{
	while (watch->under_way < MOST_AT_ONCE && !signals_stop() && now_ns < watch->until_ns) {
		const size_t host = next_host(watch);

		if (host == watch->count)
			break;
		if (watch->visits[host].due_ns > now_ns)
			return watch->visits[host].due_ns;
		start(watch, host, now_ns);
	}
	return NEVER;
}

static void tend(struct watch *watch, uint64_t now_ns)
{
	struct error err;

	for (size_t i = 0; i < watch->count; i++) {
		struct visit *visit = &watch->visits[i];

		if (visit->under_way && trial_poll(&visit->trial))
			collect(watch, i);
		else if (visit->under_way && now_ns > visit->gives_up_ns)
			give_up(watch, i, now_ns);
	}
	if (watch->has_news)
		note_writing(watch, OUTPUT_METRICS, replace_metrics(watch, &err), &err);
	watch->has_news = false;
}

static void await_signal(const struct watch *watch, uint64_t ns)
{
	const sigset_t set = signals_watched();
	const int signal = sigtimedwait(
		&set, NULL, &(struct timespec){ (time_t)(ns / SECOND), (long)(ns % SECOND) });

	if (signals_note(signal) == STOP_NONE)
		return;
	for (size_t i = 0; i < watch->count; i++)
		if (watch->visits[i].under_way && watch->visits[i].trial.pid > 0)
			kill(watch->visits[i].trial.pid, signal);
}

static int keep_watch(struct watch *watch)
{
	signals_block(true);
	for (;;) {
		const uint64_t now_ns = system_now_ns();
		uint64_t next_ns;

		tend(watch, now_ns);
		next_ns = start_due(watch, now_ns);
		if (!watch->under_way && (signals_stop() || now_ns >= watch->until_ns))
			break;
		await_signal(watch, min_u64(next_ns - now_ns, SECOND));
	}
	if (signals_stop())
		return STATUS_SIGNAL + signals_stop();
	if (watch->cannot_write[OUTPUT_JSON] || watch->cannot_write[OUTPUT_METRICS])
		return STATUS_CANNOT_RUN;
	return watch->any_failed ? STATUS_FAILED : STATUS_PASSED;
}

static int prepare(struct watch *watch, struct error *err)
{
	struct plan *plan = &watch->run.plan;

	if (plan->duration_ns != UNSET)
		watch->until_ns = system_now_ns() + plan->duration_ns;
	watch->run.raw_plan.duration_ns = UNSET;
	plan->duration_ns = UNSET;
	plan->rounds = or_default(plan->rounds, 1);
	for (size_t i = 0; i < watch->count; i++)
		watch->hosts[i].host = host_title(&watch->run.hosts->list[i]);
	/* This also takes away what an earlier watch left. */
	return append_json(watch, NULL, NULL, err) || replace_metrics(watch, err) ? -1 : 0;
}

int suite_watch(const struct suite_request *request, uint64_t interval_ns, struct error *err)
{
	struct watch watch = { .run = request->run,
			       .report = request->report,
			       .interval_ns = interval_ns,
			       .until_ns = NEVER,
			       .count = request->run.hosts->count };
	int status;

	if (request->only_check)
		return STATUS_PASSED;
	watch.visits = memory_watch(calloc(watch.count, sizeof(*watch.visits)));
	watch.hosts = memory_watch(calloc(watch.count, sizeof(*watch.hosts)));
	if (watch.visits && watch.hosts)
		status = prepare(&watch, err) ? -1 : keep_watch(&watch);
	else
		status = memory_require(err);
	free(watch.visits);
	free(watch.hosts);
	return status;
}
