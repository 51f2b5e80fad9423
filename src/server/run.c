// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* The process of one run at a server: the client's messages, signals and the server's limits. */
#include <stdlib.h>
#include <unistd.h>

#include "os/async_writer.h"
#include "os/system.h"
#include "plan/waits.h"
#include "server/limits.h"
#include "server/served.h"

#define WATCHDOG_SECONDS 1.0
/* How long the listener has to take the log of a run that is over. */
#define LOG_PATIENCE (2 * SECOND)
/* The built-in packet scenarios, and timeouts --measure, wait less than this between two calls. */
#define USUAL_SCENARIO_WAIT MINUTE

static void drop_client(struct served *served, const char *why)
{
	control_close(&served->control);
	if (served->sent_last || served->end.state == END_UNUSED) {
		ev_break(served->loop, EVBREAK_ALL);
		return;
	}
	server_log(served->settings, "%s: lost the client: %s", served->client.text, why);
	served->status = STATUS_FAILED;
	end_order(&served->end, ORDER_ABANDON, OUTCOME_PEER_CLOSED);
	end_close(&served->end);
}

static bool on_done(struct served *served, struct batch_reader batch)
{
	struct done done;

	if (served->share.tracer)
		tracer_drain(served->share.tracer);
	while (batch_next_done(&batch, &done)) {
		if (done.slot >= plan_slots(&served->hello.plan) ||
		    done.attempt < served->client_done[done.slot])
			return false;
		served->client_done[done.slot] = done.attempt + 1;
		if (served->held[done.slot])
			served_send_record(served, done.slot);
		else if (!end_peer_settled(&served->end, done.slot, done.attempt))
			return false;
	}
	served_flush(served);
	return !batch.left;
}

static bool on_order(struct served *served, const struct order *order)
{
	/* A client waits for each phase to settle before it orders the next. */
	if (!order_stops(order->type) && served->orders != served->orders_answered)
		return false;
	served->orders++;
	end_order(&served->end, order->type,
		  order->type == ORDER_ABANDON ? OUTCOME_PEER_CLOSED : order->value);
	if (served->end.stopping)
		served_on_changed(&served->end);
	return true;
}

/*
 * Takes the CM timeout that the client has measured. It lengthens the server's deadlines, so it is
 * ignored if --max-delay would refuse it.
 */
static bool on_cm_timeout(struct served *served, uint64_t cm_timeout)
{
	if (cm_timeout > CM_LONGEST_MEASURED_TIMEOUT)
		return false;
	if (cm_timeout <= CM_LONGEST_KNOWN_TIMEOUT ||
	    cm_kernel_ns(cm_timeout) <= served->settings->max_delay_ns)
		end_learn_timeout(&served->end, cm_timeout);
	return true;
}

static bool runs_scenarios(const struct served *served)
{
	return served->proxy.control || served->calls.control;
}

static bool on_scenario_message(struct served *served, const struct message *message)
{
	if (message->type == MESSAGE_AGENT_REQUEST && served->proxy.control) {
		if (message->request.op != AGENT_PING)
			served->moved_ns = system_now_ns();
		return agent_proxy_take(&served->proxy, &message->request);
	}
	if (message->type == MESSAGE_CALLS && served->calls.control) {
		served->moved_ns = system_now_ns();
		return caller_proxy_take(&served->calls, message->calls);
	}
	/* A round of calls can be long, and a client that may explore is trusted with the time. */
	if (served->calls.control && served->settings->allow_explore)
		served->moved_ns = system_now_ns();
	/* The main thread answers, since the log matters most when a call is stuck. */
	if (message->type == MESSAGE_READ_LOG)
		served_send_kernel_log(served);
	return message->type == MESSAGE_READ_LOG;
}

static bool dispatch(struct served *served, const struct message *message)
{
	struct error err;

	if (!served->has_hello) {
		if (wire_expect(message, MESSAGE_HELLO, &err))
			served_refuse(served, &err);
		else
			opening_take_hello(served, &message->hello);
		return true;
	}
	if (message->unusable)
		return false;
	if (runs_scenarios(served))
		return on_scenario_message(served, message);
	if (message->type == MESSAGE_PATH_RESPONSE)
		return validation_take_response(&served->validation, message->secret);
	if (message->type == MESSAGE_OPEN)
		return opening_take_address(served, message);
	if (!served->sent_ready)
		return false;
	if (message->type == MESSAGE_ORDER)
		return on_order(served, &message->order);
	if (message->type == MESSAGE_DONE)
		return on_done(served, message->batch);
	if (message->type == MESSAGE_CM_TIMEOUT)
		return on_cm_timeout(served, message->cm_timeout);
	if (message->type == MESSAGE_FINISH)
		end_close(&served->end);
	return message->type == MESSAGE_FINISH;
}

static void on_message(struct control *control, const struct message *message)
{
	struct served *served = control->owner;

	if (!served->sent_last && !dispatch(served, message))
		drop_client(served, "it broke the control protocol");
}

static void on_lost(struct control *control, const char *why)
{
	drop_client(control->owner, why);
}

static void on_signal(void *owner, int signal, bool again)
{
	struct served *served = owner;

	if (signal == SIGCHLD || served->is_local || served->sent_last)
		return;
	if (again || !served->sent_ready) {
		drop_client(served, "the server was told to stop");
		return;
	}
	served_send_stopping(served, "the server was told to stop", false);
	end_order(&served->end, ORDER_STOP, 0);
}

/* A client need not follow the plan that it sent, so the limits are checked during the run too. */
static void on_watchdog(struct ev_loop *loop, ev_timer *watcher, int events)
{
	struct served *served = watcher->data;
	const struct plan *plan = &served->hello.plan;
	const uint64_t usual_ns = runs_scenarios(served) ?
					  USUAL_SCENARIO_WAIT :
					  wait_attempt_ns(plan, wait_planned_timers(plan),
							  served->local_port.device.ack_delay);
	struct error err;

	if (end_count(&served->end, CONN_SET(CONN_DATA)))
		served->moved_ns = system_now_ns();
	served->moved_ns = max_u64(served->moved_ns, served->end.progress_ns);
	if (served->sent_last ||
	    (!limits_check_memory(served->settings, &err) &&
	     !limits_check_standstill(served->settings, served->moved_ns, usual_ns, &err)))
		return;
	ev_timer_stop(loop, watcher);
	if (served->end.state == END_UNUSED) {
		validation_cancel(&served->validation);
		async_call_cancel(&served->async_call);
		served_refuse(served, &err);
		return;
	}
	if (served->sent_ready)
		served_send_stopping(served, err.text, true);
	end_close(&served->end);
}

static void start_watchdog(struct served *served)
{
	served->moved_ns = system_now_ns();
	ev_timer_init(&served->watchdog, on_watchdog, WATCHDOG_SECONDS, WATCHDOG_SECONDS);
	served->watchdog.data = served;
	ev_timer_start(served->loop, &served->watchdog);
}

static void serve(struct served *served, int fd, const struct hello *hello)
{
	const union address client = served_address(fd, ROLE_CLIENT);

	served->is_local = !hello;
	if (hello)
		served->client = address_text(&client, true);
	control_open(&served->control, served->loop, fd, served->settings->max_line, on_message,
		     on_lost, served);
	if (hello) {
		opening_take_hello(served, hello);
		start_watchdog(served);
	}
	ev_run(served->loop, 0);
	control_close(&served->control);
	async_call_cancel(&served->async_call);
	validation_cancel(&served->validation);
	caller_close(&served->calls.caller);
	process_share_close(&served->share);
	async_writer_wait(async_stderr(), 0, LOG_PATIENCE);
	/* The agent may be stuck in a call. The kernel destroys the ids that it has left. */
	if (runs_scenarios(served))
		_exit(served->kernel_failed ? STATUS_FAILED : STATUS_PASSED);
	if (served->end.stuck)
		_exit(STATUS_FAILED);
	end_free(&served->end);
}

int server_run(int fd, const struct hello *hello, const struct server_settings *settings)
{
	struct served *served;
	int status = STATUS_CANNOT_RUN;
	struct error err;

	control_report_no_memory_to(fd);
	served = memory_new(1, sizeof(*served));
	served->settings = settings;
	served->loop = signals_open_loop(&served->signals, on_signal, served, &err);
	if (served->loop) {
		serve(served, fd, hello);
		signals_close_loop(&served->signals, served->loop);
		status = (int)served->status;
	} else {
		server_log(settings, "%s", err.text);
		async_writer_wait(async_stderr(), 0, LOG_PATIENCE);
	}
	free(served->client_done);
	free(served->held);
	free(served);
	return status;
}
