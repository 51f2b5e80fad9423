// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* A run's end at the server, and what the client is told of it. */
#include "server/served.h"

#include <inttypes.h>
#include <string.h>
#include <sys/socket.h>

#include "os/system.h"

/* How long a client has to read the last message of a run. */
#define FAREWELL_SECONDS 5.0

static void on_farewell(struct ev_loop *loop, ev_timer *watcher, int events)
{
	ev_break(loop, EVBREAK_ALL);
}

/* Closing with lines unread would reset the connection and could lose this one. */
void served_send_last(struct served *served, const struct message *message)
{
	served->sent_last = served->control.closes_when_sent = true;
	control_send(&served->control, message);
	ev_timer_init(&served->farewell, on_farewell, served->control.open ? FAREWELL_SECONDS : 0,
		      0);
	ev_timer_start(served->loop, &served->farewell);
}

void served_refuse(struct served *served, const struct error *err)
{
	server_log(served->settings, "%s: refused: %s", served->client.text, err->text);
	served->status = STATUS_CANNOT_RUN;
	served_send_last(served, &(struct message){ .type = MESSAGE_ERROR, .error = *err });
}

void served_flush(struct served *served)
{
	/* A record lets the client use its slot again, so the worker must have the slot back first. */
	end_flush(&served->end);
	control_flush(&served->control);
}

void served_send_record(struct served *served, uint32_t slot)
{
	struct end_record end_record;

	end_take(&served->end, slot, &end_record);
	served->held[slot] = false;
	served->attempts += !!(end_record.record.flags & RECORD_PRESENT);
	served->failed += end_record.record.outcome != OUTCOME_OK;
	end_record_rebase(&end_record, served->epoch_ns, 0);
	if (!control_add_record(&served->control, &end_record, served->end.resent))
		served_flush(served);
}

static void on_finished(struct end *end, uint32_t slot)
{
	struct served *served = end->setup.owner;
	const uint64_t attempt = end_attempt_in(end, slot);
	const bool counts_repeats =
		served->hello.plan.trace || plan_has_userspace_cm(&served->hello.plan);

	served->held[slot] = true;
	if (!counts_repeats || served->client_done[slot] > attempt || end->state != END_READY)
		served_send_record(served, slot);
	else if (!control_add_done(&served->control, slot, attempt))
		served_flush(served);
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
		   served->local_port.device.address, served->local_port.device.name,
		   served->local_port.device.port);
}

void served_send_stopping(struct served *served, const char *why, bool at_once)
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

/* A kernel's traces show its addresses and what else runs on its host. */
bool served_shares_traces(const struct served *served)
{
	return served->is_local || served->settings->key.is_set || served->settings->allowed.count;
}

void served_send_kernel_log(struct served *served)
{
	struct message message = { .type = MESSAGE_KERNEL_LOG, .kernel_log = { .count = 0 } };

	kernel_reader_take(served->share.kernel_reader, &message.kernel_log);
	server_log_kernel(served->settings, served->client.text, &message.kernel_log);
	served->kernel_failed |= kernel_log_fails(&message.kernel_log);
	if (!served_shares_traces(served))
		kernel_log_keep_first_lines(&message.kernel_log);
	control_send(&served->control, &message);
}

static void send_summary(struct served *served)
{
	struct end_facts *facts = &served->end.facts;
	uint64_t leaked = 0;

	process_share_report(&served->share, facts);
	if (!served_shares_traces(served))
		kernel_log_keep_first_lines(&facts->kernel_log);
	for (int i = 0; i < RESOURCE_COUNT; i++)
		leaked += or_default(facts->leaked[i], 0);
	server_log(served->settings,
		   "%s: run over: %" PRIu64 " attempts, %" PRIu64 " failed here, %s",
		   served->client.text, served->attempts, served->failed,
		   facts->leaked[0] == UNSET ?
			   "leaks not audited" :
			   words_format("%" PRIu64 " resources leaked", leaked).text);
	server_log_kernel(served->settings, served->client.text, &facts->kernel_log);
	if ((served->failed || kernel_log_fails(&facts->kernel_log)) &&
	    served->status == STATUS_PASSED)
		served->status = STATUS_FAILED;
	served_send_last(served, &(struct message){ .type = MESSAGE_SUMMARY, .summary = *facts });
}

static void send_overdue(struct served *served)
{
	if (served->overdue == served->end.status.census.overdue)
		return;
	served->overdue = served->end.status.census.overdue;
	control_send(&served->control,
		     &(struct message){ .type = MESSAGE_OVERDUE, .overdue = served->overdue });
}

void served_on_changed(struct end *end)
{
	struct served *served = end->setup.owner;

	if (end->state == END_READY && !served->sent_ready)
		send_ready(served);
	if (end->failed && served->sent_ready)
		served_send_stopping(served, end->err.text, true);
	for (uint32_t slot = 0;
	     end->state == END_CLOSED && end->was_ready && slot < plan_slots(&served->hello.plan);
	     slot++)
		if (served->held[slot])
			served_send_record(served, slot);
	served_flush(served);
	send_overdue(served);
	if (end->state == END_CLOSED) {
		if (served->sent_ready || !end->failed)
			send_summary(served);
		else
			served_refuse(served, &end->err);
	} else if (served->sent_stopping && end_settled(end)) {
		/*
		 * Close without waiting for the client, since the removal of a device may wait for
		 * us.
		 */
		end_close(end);
	} else if (served->orders_answered != served->orders && end_settled(end)) {
		served->orders_answered = served->orders;
		control_send(&served->control, &(struct message){ .type = MESSAGE_SETTLED,
								  .orders = served->orders });
	}
}

union address served_address(int fd, enum role whose)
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

void served_open_end(struct served *served)
{
	const struct validation *validation = &served->validation;
	const struct local_port *local_port = &served->local_port;
	static const struct end_handlers handlers = { on_finished, served_on_changed };
	const struct end_setup setup = {
		.loop = served->loop,
		.plan = &served->hello.plan,
		.role = ROLE_SERVER,
		.device = local_port->device,
		.local = local_port->address,
		.peer = validation->address,
		.client = validation->knows_client ? &validation->client : NULL,
		.listeners = served->hello.listeners,
		.token = served->ready.token,
		.job = served->hello.job,
		.peer_ack_delay = UNSET,
		.pcap = served->settings->pcap,
		.taps = served->hello.taps,
		.share = &served->share,
		.handlers = &handlers,
		.owner = served,
	};

	end_open(&served->end, &setup);
}
