// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * Takes the place of the server's kernel in packet scenarios: the model agent over loopback UDP,
 * which misbehaves on order. Each run reads its orders from the file $MOCK_ORDERS:
 *
 *	deaf MESSAGE WHICH		does not hear it
 *	junk MESSAGE WHICH FIELD VALUE	on hearing it, also sends a REJ with that field
 *	stray MESSAGE WHICH FIELD VALUE	the same, but the REJ names no connection
 *	stump MESSAGE WHICH		on hearing it, also sends a packet that is cut short
 *	mute MESSAGE WHICH		does not send it
 *	corrupt MESSAGE WHICH FIELD VALUE
 *	delay MESSAGE WHICH MS		sends it that much later
 *	lag MESSAGE WHICH MS		the same, and nothing else leaves the server meanwhile
 *	stall CALL WHICH MS		makes the call that much later, while the CM goes on
 *	freeze CALL WHICH MS		makes the call, and attends to nothing after its return
 *	refuse CALL WHICH		with EPERM, as a server's limits do
 *	timeout connect WHICH EXPONENT	asks for that response timeout, and resends by it
 *	die CALL WHICH
 *	log CALL WHICH MS		that much later, adds $MOCK_REPORT to $SCRIPT_KMSG
 *
 * WHICH is N for the Nth time, or %N for every Nth. The probe of the path, which comes before the
 * first call, is not counted, and only %1 applies to it.
 */
#include <errno.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/list.h"
#include "cm/timers.h"
#include "engine/mad/frame.h"
#include "engine/mad/link.h"
#include "engine/rdmacm/agent.h"
#include "os/system.h"
#include "script/model_agent.h"

#define MOST_ORDERS 8

struct misdeed {
	char action[16], subject[16], first[32], second[32];
	uint64_t which, seen;
	bool recurs;
};

struct delayed {
	struct cm_mad mad;
	uint64_t due_ns;
};

struct mock {
	const struct agent_setup *setup;
	struct mad_link link;
	struct model_agent agent; /* a stall holds its replies back */
	struct misdeed orders[MOST_ORDERS];
	size_t order_count;
	LIST_OF(struct delayed) delayed;
	struct agent_request call;
	bool has_call, is_past_probe;
	const struct misdeed *freeze; /* that begins once the replies have gone */
	uint64_t stalled_until_ns, log_ns;
};

/* NOLINTNEXTLINE(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */
void __wrap_agent_serve(const struct agent_setup *setup);

static void read_orders(struct mock *mock)
{
	const char *path = getenv("MOCK_ORDERS");
	FILE *file = path ? fopen(path, "re") : NULL;
	char line[256], which[16];

	while (file && mock->order_count < MOST_ORDERS && fgets(line, sizeof(line), file)) {
		struct misdeed *order = &mock->orders[mock->order_count];

		if (sscanf(line, "%15s %15s %15s %31s %31s", order->action, order->subject, which,
			   order->first, order->second) < 3)
			continue;
		order->recurs = which[0] == '%';
		order->which = strtoull(which + order->recurs, NULL, 10);
		mock->order_count++;
	}
	if (file)
		fclose(file);
}

/* Counts the occasion, and returns the order that applies to it or NULL. */
static const struct misdeed *ordered(struct mock *mock, const char *action, const char *subject)
{
	const struct misdeed *found = NULL;

	for (struct misdeed *order = mock->orders; order < mock->orders + mock->order_count;
	     order++) {
		if (strcmp(order->action, action) != 0 || strcmp(order->subject, subject) != 0)
			continue;
		if (!mock->is_past_probe && !(order->recurs && order->which == 1))
			continue;
		order->seen++;
		if (order->recurs ? order->seen % order->which == 0 : order->seen == order->which)
			found = order;
	}
	return found;
}

static uint64_t time_of(const struct misdeed *order)
{
	return system_now_ns() + strtoull(order->first, NULL, 10) * MS;
}

static void spoil(struct cm_mad *mad, const struct misdeed *order)
{
	cm_set(mad, cm_field_named(order->first), strtoull(order->second, NULL, 0));
}

static void on_send(void *context, const struct cm_outgoing *outgoing)
{
	struct mock *mock = context;
	const char *title = cm_message_titles[outgoing->mad->message];
	const struct misdeed *corrupt = ordered(mock, "corrupt", title);
	const struct misdeed *delay = ordered(mock, "delay", title);
	const struct misdeed *lag = ordered(mock, "lag", title);
	struct cm_mad mad = *outgoing->mad;

	if (ordered(mock, "mute", title))
		return;
	if (corrupt)
		spoil(&mad, corrupt);
	if (lag)
		mock->stalled_until_ns = time_of(lag);
	if (system_now_ns() < mock->stalled_until_ns)
		*LIST_ADD(mock->delayed) = (struct delayed){ mad, mock->stalled_until_ns };
	else if (delay)
		*LIST_ADD(mock->delayed) = (struct delayed){ mad, time_of(delay) };
	else
		link_send(&mock->link, &mock->link.peer, &mad);
}

static void send_junk(struct mock *mock, const struct cm_mad *heard, const struct misdeed *order)
{
	struct cm_mad rej;

	cm_mad_init(&rej, CM_REJ);
	if (heard) {
		cm_set(&rej, CM_TID, cm_get(heard, CM_TID));
		cm_set(&rej, CM_REMOTE_ID, cm_get(heard, CM_LOCAL_ID));
	}
	spoil(&rej, order);
	link_send(&mock->link, &mock->link.peer, &rej);
}

static void send_stump(const struct mock *mock)
{
	/* A datagram's BTH and DETH, for QP 1, and the start of a MAD. */
	static const uint8_t stump[40] = { 0x64, 0,	   0xff, 0xff, [7] = 1, [12] = 0x80,
					   1,	 [19] = 1, 1,	 7,    2,	3 };
	union address to = mock->setup->peer;

	address_set_port(&to, ROCE_PORT);
	sendto(mock->link.fd, stump, sizeof(stump), 0, &to.any, address_size(&to));
}

static void hear(struct mock *mock, const struct cm_mad *mad)
{
	const char *title = cm_message_titles[mad->message];
	const struct misdeed *junk = ordered(mock, "junk", title);
	const struct misdeed *stray = ordered(mock, "stray", title);

	if (junk || stray)
		send_junk(mock, junk ? mad : NULL, junk ? junk : stray);
	if (ordered(mock, "stump", title))
		send_stump(mock);
	if (!ordered(mock, "deaf", title))
		model_agent_receive(&mock->agent, mad, system_now_ns());
}

static void refuse(struct mock *mock, const struct agent_request *call)
{
	struct agent_reply *reply = LIST_ADD(mock->agent.replies);

	*reply = (struct agent_reply){ .event = EVENT_COUNT, .run = call->run, .id = call->id };
	parameters_init(&reply->parameters);
	reply->parameters.of[PARAMETER_STATUS] = (uint32_t)-EPERM;
}

static void answer(struct mock *mock, const struct agent_request *call)
{
	const char *name = agent_op_names[call->op];
	const struct misdeed *log = ordered(mock, "log", name);
	const struct misdeed *timeout = ordered(mock, "timeout", name);

	if (ordered(mock, "die", name))
		_exit(STATUS_FAILED);
	if (log)
		mock->log_ns = time_of(log);
	mock->freeze = ordered(mock, "freeze", name);
	mock->agent.response_timeout =
		timeout ? (uint8_t)strtoul(timeout->first, NULL, 10) : CM_UPSTREAM_TIMEOUT;
	if (ordered(mock, "refuse", name))
		refuse(mock, call);
	else
		model_agent_call(&mock->agent, call, system_now_ns());
}

static void write_report(void)
{
	const char *path = getenv("SCRIPT_KMSG"), *report = getenv("MOCK_REPORT");
	FILE *log = path && report ? fopen(path, "ae") : NULL;
	struct error err;
	size_t length;
	char *text = log ? system_read_file(report, 1 << 16, &length, &err) : NULL;

	if (text)
		fputs(text, log);
	free(text);
	if (log)
		fclose(log);
}

/* Does what is due, and returns when more will be. */
static uint64_t catch_up(struct mock *mock, uint64_t now_ns)
{
	uint64_t due_ns = NEVER;

	model_agent_expire(&mock->agent, now_ns);
	if (mock->has_call && now_ns >= mock->stalled_until_ns) {
		mock->has_call = false;
		answer(mock, &mock->call);
	}
	EACH(delayed, mock->delayed) {
		if (delayed->due_ns <= now_ns) {
			link_send(&mock->link, &mock->link.peer, &delayed->mad);
			delayed->due_ns = NEVER;
		}
		due_ns = min_u64(due_ns, delayed->due_ns);
	}
	if (mock->log_ns <= system_now_ns()) {
		write_report();
		mock->log_ns = NEVER;
	}
	due_ns = min_u64(min_u64(due_ns, mock->log_ns), cm_next_due_ns(&mock->agent.machine));
	if (now_ns < mock->stalled_until_ns)
		return min_u64(due_ns, mock->stalled_until_ns);
	EACH(reply, mock->agent.replies)
		send(mock->setup->fd, reply, sizeof(*reply), MSG_NOSIGNAL);
	mock->agent.replies.count = 0;
	if (mock->freeze)
		mock->stalled_until_ns = time_of(mock->freeze);
	mock->freeze = NULL;
	return due_ns;
}

static bool turn(struct mock *mock)
{
	const uint64_t now_ns = system_now_ns(), due_ns = catch_up(mock, now_ns);
	struct pollfd sources[] = { { mock->has_call ? -1 : mock->setup->fd, POLLIN, 0 },
				    { mock->link.fd, POLLIN, 0 } };
	const struct misdeed *stall;
	struct link_peer from;
	struct cm_mad mad;

	poll(sources, COUNT_OF(sources),
	     (int)divide_up(min_u64(due_ns - min_u64(due_ns, now_ns), MINUTE), MS));
	while (link_receive(&mock->link, &from, &mad) == LINK_GOT_MAD)
		hear(mock, &mad);
	if (!sources[0].revents)
		return true;
	mock->has_call =
		recv(mock->setup->fd, &mock->call, sizeof(mock->call), 0) == sizeof(mock->call);
	mock->is_past_probe |= mock->has_call && mock->call.op != AGENT_PING;
	stall = mock->has_call ? ordered(mock, "stall", agent_op_names[mock->call.op]) : NULL;
	if (stall)
		mock->stalled_until_ns = time_of(stall);
	return mock->has_call;
}

/* NOLINTNEXTLINE(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */
void __wrap_agent_serve(const struct agent_setup *setup)
{
	static const struct device_facts device = { .transport = TRANSPORT_ROCE };
	static struct mock mock;
	static struct plan plan;
	const struct link_setup link_setup = {
		.plan = &plan, .device = &device, .local = setup->local, .peer = &setup->peer
	};
	struct error err;

	plan_init(&plan);
	plan.engine = ENGINE_UDP;
	mock = (struct mock){ .setup = setup, .log_ns = NEVER };
	read_orders(&mock);
	/* The process of the last run may still hold the port. */
	while (link_open(&mock.link, &link_setup, &err))
		poll(NULL, 0, 10);
	/* The ACK delay stays 0, which is that of the scripted engine's device. */
	mock.agent.path = mock.link.path;
	mock.agent.qpn_base = setup->qpn_base;
	model_agent_open(&mock.agent, system_random(), on_send, &mock);
	while (turn(&mock))
		;
	model_agent_close(&mock.agent);
	link_close(&mock.link);
}
