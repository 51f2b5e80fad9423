// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* The server's side of one run. */
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#include "control/control.h"
#include "end/end.h"
#include "end/survey.h"
#include "host/signals.h"
#include "host/spool.h"
#include "host/system.h"
#include "server/relay.h"
#include "server/server.h"

#define UNSENT_PER_SLOT 640
/* How long a client has to take the last words of a run that is over. */
#define FAREWELL_SECONDS 5.0
/* And how long the listener has to take its log. */
#define LOG_PATIENCE (2 * SECOND)

struct served {
	const struct server_settings *settings;
	struct ev_loop *loop;
	struct signals signals;
	struct control control;
	ev_timer farewell;
	struct hello hello;
	struct place place;
	struct errand errand;
	struct ready ready;
	struct process_share share;
	struct end end;
	struct relay relay; /* in its place, for packet scenarios */
	struct words client;

	/* If repeats are counted, a record waits for the client, since a late DREQ still belongs in it. */
	uint64_t *client_done; /* by slot: one more than the attempt */
	bool *held;

	uint64_t epoch_ns, orders, orders_answered, attempts, failed, overdue;
	bool has_hello, is_local, sent_offer, sent_ready, sent_stopping, sent_last;
	enum status status;
};

static void on_farewell(struct ev_loop *loop, ev_timer *watcher, int events)
{
	ev_break(loop, EVBREAK_ALL);
}

/* Closing with lines unread would reset the connection and could lose this one. */
static void send_last(struct served *served, const struct message *message)
{
	served->sent_last = served->control.closes_when_sent = true;
	control_send(&served->control, message);
	ev_timer_init(&served->farewell, on_farewell, served->control.open ? FAREWELL_SECONDS : 0,
		      0);
	ev_timer_start(served->loop, &served->farewell);
}

static void refuse(struct served *served, const struct error *err)
{
	server_log(served->settings, "%s: refused: %s", served->client.text, err->text);
	served->status = STATUS_CANNOT_RUN;
	send_last(served, &(struct message){ .type = MESSAGE_ERROR, .error = *err });
}

static void drop_client(struct served *served, const char *why)
{
	control_close(&served->control);
	if (served->sent_last || served->end.stage == END_UNUSED) {
		ev_break(served->loop, EVBREAK_ALL);
		return;
	}
	server_log(served->settings, "%s: lost the client: %s", served->client.text, why);
	served->status = STATUS_FAILED;
	end_order(&served->end, ORDER_ABANDON, OUTCOME_PEER_CLOSED);
	end_close(&served->end);
}

static void send_record(struct served *served, uint32_t slot)
{
	struct record record;

	end_take(&served->end, slot, &record);
	served->held[slot] = false;
	served->attempts += !!(record.half.flags & HALF_PRESENT);
	served->failed += record.half.outcome != OUTCOME_OK;
	record_rebase(&record, served->epoch_ns, 0);
	control_add_record(&served->control, &record, served->end.resent);
}

static void on_finished(struct end *end, uint32_t slot)
{
	struct served *served = end->setup.owner;
	const uint64_t attempt = end_attempt_in(end, slot);
	const bool counts_repeats =
		served->hello.plan.trace || plan_has_own_cm(&served->hello.plan);

	served->held[slot] = true;
	if (!counts_repeats || served->client_done[slot] > attempt || end->stage != END_READY)
		send_record(served, slot);
	else
		control_add_done(&served->control, slot, attempt);
}

static void send_ready(struct served *served)
{
	struct ready *ready = &served->ready;

	ready->port_count = served->end.worker_count * served->hello.listeners;
	memcpy(ready->ports, served->end.setup.ports, sizeof(ready->ports));
	served->epoch_ns = system_now_ns();
	ready->epoch_us = served->epoch_ns / US;
	served->sent_ready = true;
	control_send(&served->control, &(struct message){ .type = MESSAGE_READY, .ready = *ready });
	server_log(served->settings, "%s: run of %" PRIu64 " connections on %s (%s:%" PRIu64 ")",
		   served->client.text, served->hello.plan.connections,
		   served->place.device.address, served->place.device.name,
		   served->place.device.port);
}

static void send_stopping(struct served *served, const char *why, bool at_once)
{
	struct message message = { .type = MESSAGE_STOPPING, .at_once = at_once };

	if (served->sent_stopping)
		return;
	served->sent_stopping = true;
	served->status = STATUS_FAILED;
	server_log(served->settings, "%s: %s", served->client.text, why);
	text_copy(message.error.text, sizeof(message.error.text), why);
	control_send(&served->control, &message);
}

static void send_summary(struct served *served)
{
	struct end_facts *facts = &served->end.facts;
	uint64_t leaked = 0;

	process_share_report(&served->share, facts);
	for (int i = 0; i < RESOURCE_COUNT; i++)
		leaked += or_default(facts->leaked[i], 0);
	server_log(served->settings,
		   "%s: run over: %" PRIu64 " attempts, %" PRIu64 " failed here, %s",
		   served->client.text, served->attempts, served->failed,
		   facts->leaked[0] == UNSET ?
			   "leaks not audited" :
			   words_format("%" PRIu64 " resources leaked", leaked).text);
	if (served->failed && served->status == STATUS_PASSED)
		served->status = STATUS_FAILED;
	send_last(served, &(struct message){ .type = MESSAGE_SUMMARY, .summary = *facts });
}

static void send_overdue(struct served *served)
{
	if (served->overdue == served->end.status.census.overdue)
		return;
	served->overdue = served->end.status.census.overdue;
	control_send(&served->control,
		     &(struct message){ .type = MESSAGE_OVERDUE, .overdue = served->overdue });
}

static void on_changed(struct end *end)
{
	struct served *served = end->setup.owner;

	if (end->stage == END_READY && !served->sent_ready)
		send_ready(served);
	if (end->failed && served->sent_ready)
		send_stopping(served, end->err.text, true);
	for (uint32_t slot = 0;
	     end->stage == END_CLOSED && end->was_ready && slot < plan_slots(&served->hello.plan);
	     slot++)
		if (served->held[slot])
			send_record(served, slot);
	control_flush(&served->control);
	send_overdue(served);
	if (end->stage == END_CLOSED) {
		if (served->sent_ready || !end->failed)
			send_summary(served);
		else
			refuse(served, &end->err);
	} else if (served->sent_stopping && end_settled(end)) {
		/* Whatever the client does, the device must not be kept waiting. */
		end_close(end);
	} else if (served->orders_answered != served->orders && end_settled(end)) {
		served->orders_answered = served->orders;
		control_send(&served->control, &(struct message){ .type = MESSAGE_SETTLED,
								  .orders = served->orders });
	}
}

/* All zeros for a socket that has none. */
static union address socket_address(int fd, enum role whose)
{
	const union address none = { .v6 = { 0 } };
	union address address = none;
	socklen_t size = sizeof(address);

	if ((whose == ROLE_CLIENT ? getpeername(fd, &address.any, &size) :
				    getsockname(fd, &address.any, &size)) ||
	    address.any.sa_family == AF_UNIX)
		return none;
	address_unmap(&address);
	return address;
}

static void open_end(struct served *served, const struct place *place, const union address *client)
{
	static const struct end_handlers handlers = { on_finished, on_changed };
	const struct end_setup setup = {
		.loop = served->loop,
		.plan = &served->hello.plan,
		.role = ROLE_SERVER,
		.device = place->device,
		.local = place->address,
		.peer = *client,
		.listeners = served->hello.listeners,
		.token = served->ready.token,
		.job = served->hello.job,
		.peer_ack_delay = UNSET,
		.pcap = served->settings->pcap,
		.share = &served->share,
		.handlers = &handlers,
		.owner = served,
	};

	end_open(&served->end, &setup);
}

/* Offers an address. The client answers with its own, which the drop rules need. */
static void on_surveyed(void *owner, void *data, const struct error *err)
{
	const struct survey *survey = data;
	struct message message = { .type = MESSAGE_OFFER };
	struct served *served = owner;

	if (!survey || survey->refused) {
		refuse(served, survey ? &survey->err : err);
		return;
	}
	served->place = survey->place;
	served->sent_offer = true;
	served->control.heard_ns = system_now_ns();
	served->control.silence_ns = survey->plan.peer_timeout_ns;
	message.offer.findings = survey->findings;
	message.offer.takes_calls = served->hello.makes_calls;
	if (survey->located)
		message.offer.device = survey->place.device;
	else
		system_describe(&message.offer.device);
	if (served->hello.dry)
		send_last(served, &message);
	else
		control_send(&served->control, &message);
}

static void on_hello(struct served *served, const struct hello *hello)
{
	static const struct errand_kind kind = { SURVEY_NAME, sizeof(struct survey), survey_work,
						 on_surveyed };
	struct survey survey = { .plan = hello->plan,
				 .role = ROLE_SERVER,
				 .servers = 1,
				 .bind = served->settings->bind,
				 .client_rails = hello->rails,
				 .thorough = hello->dry };

	served->control.packs_records = hello->reads_packed;
	served->hello = *hello;
	served->has_hello = served->control.beats = true;
	served->control.most_unsent += UNSENT_PER_SLOT * plan_slots(&hello->plan);
	address_read(hello->rdma_addr.text, &survey.asked);
	survey.dialed = socket_address(served->control.fd, ROLE_SERVER);
	errand_start(&served->errand, served->loop, &kind, &survey, hello->plan.peer_timeout_ns,
		     served);
}

static void open_relay(struct served *served, const union address *client)
{
	struct error err;

	if (relay_open(&served->relay, &served->control, &served->hello.plan,
		       &served->place.address, client, &err)) {
		refuse(served, &err);
		return;
	}
	control_send(&served->control, &(struct message){ .type = MESSAGE_READY });
	server_log(served->settings, "%s: packet scenarios on %s", served->client.text,
		   served->place.device.address);
}

static bool on_open(struct served *served, const struct message *message)
{
	const uint64_t slots = plan_slots(&served->hello.plan);
	union address client;
	struct error err;

	if (!served->sent_offer || served->end.stage != END_UNUSED ||
	    !address_read(message->address.text, &client) ||
	    client.any.sa_family != served->place.address.any.sa_family)
		return false;
	if (served->hello.makes_calls) {
		open_relay(served, &client);
		return true;
	}
	served->client_done = calloc(slots, sizeof(*served->client_done));
	served->held = calloc(slots, sizeof(*served->held));
	served->ready.token = system_random();
	if (!served->client_done || !served->held) {
		error_set(&err, STATUS_CANNOT_RUN, "out of memory");
		refuse(served, &err);
	} else if (fault_drops_any(&served->hello.plan.faults) &&
		   !plan_has_own_cm(&served->hello.plan) &&
		   address_same_host(&client, &served->place.address)) {
		error_unsupported(
			&err, "--drop: both ends are on one port, where packets bypass netfilter");
		refuse(served, &err);
	} else {
		open_end(served, &served->place, &client);
	}
	return true;
}

static bool on_done(struct served *served, const done_list *list)
{
	if (served->share.tracer)
		tracer_drain(served->share.tracer);
	EACH(done, *list) {
		const uint32_t slot = (uint32_t)done->slot;
		const uint64_t attempt = done->attempt;

		if (done->slot >= plan_slots(&served->hello.plan) ||
		    attempt < served->client_done[slot])
			return false;
		served->client_done[slot] = attempt + 1;
		if (served->held[slot])
			send_record(served, slot);
		else if (!end_peer_settled(&served->end, slot, attempt))
			return false;
	}
	end_flush(&served->end);
	control_flush(&served->control);
	return true;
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
		on_changed(&served->end);
	return true;
}

static bool dispatch(struct served *served, const struct message *message)
{
	struct error err;

	if (!served->has_hello) {
		if (wire_expect(message, MESSAGE_HELLO, &err))
			refuse(served, &err);
		else
			on_hello(served, &message->hello);
		return true;
	}
	if (served->relay.control)
		return message->type != MESSAGE_CALL ||
		       (!message->unusable && relay_call(&served->relay, &message->call));
	if (message->type == MESSAGE_OPEN)
		return on_open(served, message);
	if (!served->sent_ready || message->unusable)
		return false;
	if (message->type == MESSAGE_ORDER)
		return on_order(served, &message->order);
	if (message->type == MESSAGE_DONE)
		return on_done(served, &message->done);
	if (message->type == MESSAGE_FINISH)
		end_close(&served->end);
	return true;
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
	send_stopping(served, "the server was told to stop", false);
	end_order(&served->end, ORDER_STOP, 0);
}

static void serve(struct served *served, int fd, const struct hello *hello)
{
	const union address client = socket_address(fd, ROLE_CLIENT);

	served->is_local = !hello;
	if (hello)
		served->client = address_text(&client, true);
	if (control_open(&served->control, served->loop, fd, served->settings->max_line, on_message,
			 on_lost, served)) {
		served->status = STATUS_CANNOT_RUN;
		return;
	}
	if (hello)
		on_hello(served, hello);
	ev_run(served->loop, 0);
	control_close(&served->control);
	errand_cancel(&served->errand);
	process_share_close(&served->share);
	spool_wait(stderr, 0, LOG_PATIENCE);
	/* The kernel destroys the ids that the puppet has left. */
	if (served->relay.control)
		_exit(STATUS_PASSED);
	if (served->end.stuck)
		_exit(STATUS_FAILED);
	end_free(&served->end);
}

int server_run(int fd, const struct hello *hello, const struct server_settings *settings)
{
	struct served *served = calloc(1, sizeof(*served));
	int status = STATUS_CANNOT_RUN;
	struct error err = { .text = "out of memory" };

	if (served)
		served->loop = signals_open_loop(&served->signals, on_signal, served, &err);
	if (!served || !served->loop) {
		server_log(settings, "%s", err.text);
		if (!served)
			control_plead_no_memory(fd);
		spool_wait(stderr, 0, LOG_PATIENCE);
		free(served);
		return status;
	}
	served->settings = settings;
	serve(served, fd, hello);
	signals_close_loop(&served->signals, served->loop);
	status = (int)served->status;
	free(served->client_done);
	free(served->held);
	free(served);
	return status;
}
