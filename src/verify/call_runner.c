// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "verify/call_runner.h"

#include <stdlib.h>
#include <string.h>

#include "caller/caller.h"
#include "client/peer.h"
#include "os/signals.h"
#include "os/system.h"

#define LOG_GAP_SECONDS 0.25

/* What the runner is waiting for from one end. */
struct call_end {
	bool awaits_host, awaits_result, awaits_trace;
	struct call_host host;
	struct call_result result;
	struct call_trace trace;
	uint64_t reported_us; /* when its kernel logged the last report that has been handed on */
};

struct call_runner {
	struct client client; /* first, so that a pointer to it is one to the runner */
	struct peer peer;
	struct run_request request;
	struct testbed *testbed;
	struct signals signals;
	struct caller_link caller;
	struct kernel_reader *reader;
	ev_timer ticker;
	struct call_end ends[ROLE_COUNT];
	struct call_message out;
	struct kernel_log fresh;
	void (*alert)(void *context, const struct kernel_report *report);
	void *alert_context;
	uint64_t round, opened_ns, idle_until_ns;
	unsigned int logs_awaited;
	bool has_server, awaits_server, has_failed;
	struct error err;
};

static void give_up(struct call_runner *runner, const struct error *err)
{
	if (!runner->has_failed)
		runner->err = *err;
	runner->has_failed = true;
}

static void give_up_on(struct call_runner *runner, enum role end, const char *why)
{
	struct error err;

	error_set(&err, STATUS_CANNOT_RUN, "%s", why);
	if (end == ROLE_SERVER)
		error_prefix(&err, runner->request.hosts->list->name);
	give_up(runner, &err);
}

static void tell(struct call_runner *runner, enum role end, const struct call_message *message)
{
	if (end == ROLE_CLIENT)
		caller_send(&runner->caller, message);
	else if (runner->has_server && runner->peer.control.open)
		control_send(&runner->peer.control,
			     &(struct message){ .type = MESSAGE_CALLS, .calls = message });
}

static struct call_message *compose(struct call_runner *runner, enum call_message_kind kind)
{
	runner->out.kind = kind;
	runner->out.round = runner->round;
	return &runner->out;
}

static void hear(struct call_runner *runner, enum role from, const struct call_message *message)
{
	const enum role other = from == ROLE_CLIENT ? ROLE_SERVER : ROLE_CLIENT;
	struct call_end *end = &runner->ends[from];

	if (message->kind == CALLS_HOST && end->awaits_host) {
		end->host = message->host;
		/* A server must not be able to aim the client's usual connects at a third host. */
		if (from == ROLE_SERVER)
			end->host.addresses[end->host.usual] =
				address_text(&runner->peer.target, false);
		end->awaits_host = false;
	} else if (message->kind == CALLS_RESULT && end->awaits_host) {
		give_up_on(runner, from, message->result.text);
		runner->err.unsupported = true;
	} else if (message->kind == CALLS_TRACE) {
		end->trace = message->trace;
		end->awaits_trace = false;
	} else if (message->kind == CALLS_PROGRESS) {
		tell(runner, other, message);
	} else if (message->kind == CALLS_RESULT && message->round == runner->round) {
		end->result = message->result;
		end->awaits_result = false;
		if (end->result.verdict != CALLS_PASSED && runner->ends[other].awaits_result)
			tell(runner, other, compose(runner, CALLS_STOP));
	}
}

static void on_caller(void *owner, const struct call_message *message)
{
	if (message)
		hear(owner, ROLE_CLIENT, message);
	else
		give_up_on(owner, ROLE_CLIENT,
			   "the client's process for the rdma_cm calls has ended unexpectedly");
}

/* A report that the kernel was still printing comes again, and must not be blamed on a later round. */
static void take_log(struct call_runner *runner, enum role end, const struct kernel_log *log)
{
	const uint64_t before_us = runner->ends[end].reported_us;

	kernel_log_merge(&runner->testbed->logs[end], log);
	if (!runner->has_server)
		kernel_log_merge(&runner->testbed->logs[ROLE_SERVER], log);
	for (const struct kernel_report *report = log->reports; report < log->reports + log->count;
	     report++) {
		const bool is_new = report->last_uptime_us > before_us;

		if (is_new && report->fails && runner->alert)
			runner->alert(runner->alert_context, report);
		if (is_new || runner->fresh.count)
			kernel_log_add(&runner->fresh, report);
		runner->ends[end].reported_us =
			max_u64(runner->ends[end].reported_us, report->last_uptime_us);
	}
}

static void ask_for_logs(struct call_runner *runner)
{
	struct kernel_log log = { .count = 0 };

	kernel_reader_take(runner->reader, &log);
	take_log(runner, ROLE_CLIENT, &log);
	if (!runner->has_server || runner->awaits_server || !runner->peer.control.open)
		return;
	runner->logs_awaited++;
	control_send(&runner->peer.control, &(struct message){ .type = MESSAGE_READ_LOG });
}

static void on_tick(struct ev_loop *loop, ev_timer *watcher, int events)
{
	struct call_runner *runner = watcher->data;

	for (enum role end = 0; end < ROLE_COUNT; end++)
		if (runner->ends[end].awaits_host &&
		    system_now_ns() > runner->opened_ns + 2 * CALL_PATIENCE)
			give_up_on(runner, end,
				   words_format("the %s's first rdma_cm calls have not returned; "
						"see its kernel log",
						role_names[end])
					   .text);
	if (!runner->logs_awaited)
		ask_for_logs(runner);
}

static void on_message(struct control *control, const struct message *message)
{
	struct call_runner *runner = (struct call_runner *)((struct peer *)control->owner)->client;

	if (message->unusable || message->type == MESSAGE_ERROR) {
		give_up_on(runner, ROLE_SERVER, message->error.text);
	} else if (message->type == MESSAGE_CALLS) {
		hear(runner, ROLE_SERVER, message->calls);
	} else if (message->type == MESSAGE_KERNEL_LOG && runner->logs_awaited) {
		runner->logs_awaited--;
		take_log(runner, ROLE_SERVER, &message->kernel_log);
	}
}

static bool is_waiting(const struct call_runner *runner)
{
	for (const struct call_end *end = runner->ends; end < runner->ends + ROLE_COUNT; end++)
		if (end->awaits_host || end->awaits_result || end->awaits_trace)
			return true;
	return runner->awaits_server || runner->logs_awaited ||
	       system_now_ns() < runner->idle_until_ns;
}

/* Runs the loop until all that is awaited has come. Returns false if it never will. */
static bool await(struct call_runner *runner)
{
	while (is_waiting(runner) && !runner->has_failed && !signals_stop())
		ev_run(runner->client.loop, EVRUN_ONCE);
	if (signals_stop())
		give_up_on(runner, ROLE_CLIENT, "it was interrupted");
	return !runner->has_failed;
}

static void open_caller(struct call_runner *runner, const struct local_port *local_port)
{
	const struct caller_setup setup = { .ends = runner->has_server ? 1U << ROLE_CLIENT :
									 CALLER_BOTH_ENDS,
					    .device = local_port->device,
					    .address = local_port->address };

	runner->testbed->devices[ROLE_CLIENT] = local_port->device;
	runner->testbed->devices[ROLE_SERVER] =
		runner->has_server ? runner->peer.offer.device : local_port->device;
	runner->testbed->known = true;
	runner->ends[ROLE_CLIENT].awaits_host = true;
	runner->opened_ns = system_now_ns();
	caller_open(&runner->caller, &setup, runner->client.loop, on_caller, runner);
}

static void on_ready(struct peer *peer)
{
	struct call_runner *runner = (struct call_runner *)peer->client;

	peer->state = PEER_RUNNING;
	peer->control.message = on_message;
	runner->awaits_server = false;
	runner->ends[ROLE_SERVER].awaits_host = true;
	open_caller(runner, &peer->local_port);
}

static void on_changed(struct client *client)
{
	struct call_runner *runner = (struct call_runner *)client;

	if (!runner->peer.failed || runner->has_failed)
		return;
	give_up(runner, &runner->peer.err);
	error_prefix(&runner->err, runner->request.hosts->list->name);
}

static void on_signal(void *owner, int signal, bool again)
{
	/* await() looks for a signal each time that the loop wakes. */
}

static void open_here(struct call_runner *runner)
{
	const struct run_request *request = &runner->request;
	struct preflight preflight = { .plan = request->plan,
				       .role = ROLE_SERVER,
				       .servers = 1,
				       .bind = request->bind,
				       .bind_is_clients = true };

	if (request->rdma_addr && request->plan.addressing == ADDRESSING_GID)
		address_read_gid(request->rdma_addr, 0, &preflight.asked);
	else if (request->rdma_addr &&
		 address_resolve(request->rdma_addr, &preflight.asked, 1, &preflight.err) < 0)
		preflight.refused = true;
	if (!preflight.refused)
		preflight_run(&preflight);
	if (preflight.refused)
		give_up(runner, &preflight.err);
	else
		open_caller(runner, &preflight.local_port);
}

static void introduce_ends(struct call_runner *runner)
{
	for (enum role end = 0; end < ROLE_COUNT; end++) {
		compose(runner, CALLS_HOST)->host = runner->ends[end].host;
		tell(runner, end == ROLE_CLIENT ? ROLE_SERVER : ROLE_CLIENT, &runner->out);
	}
}

struct call_runner *call_runner_open(const struct run_request *request, struct testbed *testbed,
				     struct error *err)
{
	/* The runner is static because an asynchronous call that is stuck goes on using it. */
	static struct call_runner runner;

	runner.client = (struct client){ .request = &runner.request,
					 .peer_count = 1,
					 .changed = on_changed,
					 .ready_for_calls = on_ready };
	runner.request = *request;
	runner.request.wants_caller = true;
	runner.request.plan = request->raw_plan;
	runner.request.plan.connections = CALL_MOST_NAMES;
	runner.testbed = testbed;
	runner.has_server = runner.awaits_server = request->hosts->count;
	if (plan_complete(&runner.request.plan, err) || caller_fork(&runner.caller, err))
		return NULL;
	runner.client.loop = signals_open_loop(&runner.signals, on_signal, &runner, err);
	if (!runner.client.loop) {
		caller_close(&runner.caller);
		return NULL;
	}
	runner.reader = kernel_reader_open();
	ev_timer_init(&runner.ticker, on_tick, LOG_GAP_SECONDS, LOG_GAP_SECONDS);
	runner.ticker.data = &runner;
	ev_timer_start(runner.client.loop, &runner.ticker);
	runner.peer = (struct peer){ .client = &runner.client, .plan = runner.request.plan };
	if (runner.has_server)
		peer_start(&runner.peer, request->hosts->list);
	else
		open_here(&runner);
	on_changed(&runner.client);
	if (!await(&runner)) {
		*err = runner.err;
		call_runner_close(&runner);
		return NULL;
	}
	if (runner.has_server)
		introduce_ends(&runner);
	return &runner;
}

bool call_runner_has(const struct call_runner *runner, enum host_address kind)
{
	return runner->ends[ROLE_CLIENT].host.addresses[kind].text[0] &&
	       (!runner->has_server || runner->ends[ROLE_SERVER].host.addresses[kind].text[0]);
}

void call_runner_on_report(struct call_runner *runner,
			   void (*alert)(void *context, const struct kernel_report *report),
			   void *context)
{
	runner->alert = alert;
	runner->alert_context = context;
}

void call_runner_settle(struct call_runner *runner, uint64_t wait_ns, struct call_outcome *outcome)
{
	runner->idle_until_ns = system_now_ns() + wait_ns;
	await(runner);
	ask_for_logs(runner);
	await(runner);
	kernel_log_merge(&outcome->log, &runner->fresh);
	runner->fresh.count = 0;
}

int call_runner_run(struct call_runner *runner, const char *text, uint64_t seed,
		    uint64_t patience_ns, struct call_outcome *outcome, struct error *err)
{
	struct call_result *results[] = { &runner->ends[ROLE_CLIENT].result,
					  &runner->ends[ROLE_SERVER].result };
	struct call_start *start;
	enum role worse;

	runner->round++;
	start = &compose(runner, CALLS_START)->start;
	start->seed = (uint32_t)seed;
	start->patience_ms = patience_ns / MS;
	snprintf(start->text, sizeof(start->text), "%s", text);
	for (enum role end = ROLE_COUNT; end-- > 0;) {
		*results[end] = (struct call_result){ .verdict = CALLS_PASSED };
		runner->ends[end].awaits_result = end == ROLE_CLIENT || runner->has_server;
		tell(runner, end, &runner->out);
	}
	*outcome = (struct call_outcome){ .end = ROLE_COUNT };
	call_runner_settle(runner, 0, outcome);
	worse = results[ROLE_SERVER]->verdict > results[ROLE_CLIENT]->verdict ? ROLE_SERVER :
										ROLE_CLIENT;
	outcome->result = *results[worse];
	for (enum call_count count = 0; count < CALL_COUNTS; count++)
		outcome->result.counts[count] =
			results[ROLE_CLIENT]->counts[count] + results[ROLE_SERVER]->counts[count];
	if (runner->has_server)
		outcome->end = worse;
	outcome->server_is_lost = runner->peer.lost;
	*err = runner->err;
	return runner->has_failed ? -1 : 0;
}

static int compare_steps(const void *left, const void *right)
{
	const struct call_trace_step *a = left, *b = right;

	return a->step != b->step ? compare_u64(a->step, b->step) : compare_u64(a->at_us, b->at_us);
}

/* The two hosts' clocks are not aligned, so the statements give the order, and time only within one. */
void call_runner_draw(struct call_runner *runner, ladder_steps *ladder)
{
	LIST_OF(struct call_trace_step) steps = { 0 };
	uint64_t at_us = 0;

	for (enum role end = 0; end < ROLE_COUNT; end++) {
		runner->ends[end].trace.count = 0;
		runner->ends[end].awaits_trace = end == ROLE_CLIENT || runner->has_server;
		tell(runner, end, compose(runner, CALLS_ASK_TRACE));
	}
	await(runner);
	for (const struct call_end *end = runner->ends; end < runner->ends + ROLE_COUNT; end++)
		for (size_t i = 0; i < end->trace.count; i++)
			*LIST_ADD(steps) = end->trace.steps[i];
	LIST_SORT(steps, compare_steps);
	EACH(step, steps) {
		at_us = max_u64(at_us, step->at_us);
		ladder_add_event(ladder, at_us * US, step->end, step->what.text)->offending =
			step->offending;
	}
	free(steps.items);
}

void call_runner_close(struct call_runner *runner)
{
	if (runner->has_server && runner->has_failed && runner->round)
		kernel_log_miss(&runner->testbed->logs[ROLE_SERVER],
				runner->testbed->devices[ROLE_SERVER].host,
				"the call scenarios stopped early");
	if (runner->has_server)
		peer_hang_up(&runner->peer);
	caller_close(&runner->caller);
	kernel_reader_close(runner->reader);
	signals_close_loop(&runner->signals, runner->client.loop);
}

void call_outcome_judge(const struct call_outcome *outcome, struct scenario_try *try)
{
	const struct call_result *result = &outcome->result;
	const struct words where = outcome->end == ROLE_COUNT ?
					   (struct words){ "" } :
					   words_format("at the %s, ", role_names[outcome->end]);
	const unsigned int line = (unsigned int)result->line;

	if (result->verdict == CALLS_PASSED)
		return;
	if (result->verdict == CALLS_STOPPED)
		try_skip(try, "the result is inconclusive, since a call raced with the destruction "
			      "of its id and may have reached another id; run the scenario again");
	else if (result->verdict == CALLS_CRASHED || result->verdict == CALLS_UNAVAILABLE)
		try_skip(try, "it cannot run: %s%s", where.text, result->text);
	else
		try_fail(try, line, "%s%s", where.text, result->text);
	if (result->verdict == CALLS_STUCK && result->stack[0])
		try_fail(try, line, "kernel stack of the blocked thread: %s", result->stack);
}
