/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * An engine with no RDMA in it, which tests link in place of rdma_cm's. Its ends
 * pass the CM's messages over local sockets, lose none, and resend nothing. It
 * has a "device" on each loopback address.
 *
 * SCRIPT=iwarp makes that an iWARP device, and "roce=1" one with only RoCE v1.
 * Other values break it: "stuck=CALL" never returns from open, probe, poll, destroy or
 * close; "leak" destroys nothing; "qps=N" has only N QPs; "mute" answers no
 * request; "broken" cannot be polled once a connection is up. Once an earlier run
 * has sent MESSAGE, "mute-after=MESSAGE" is mute and "exit-after=MESSAGE" exits.
 * The device goes away when the file SCRIPT_REMOVAL appears. Each message that is
 * sent adds its name to the file SCRIPT_LOG. With "rnr-timer=N" it reports that one
 * attribute of its QPs.
 */
#include "engine/engine.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/alarms.h"
#include "base/memory.h"
#include "cm/timers.h"
#include "os/system.h"
#include "post.h"

#define USUAL_LIFETIME 10
#define REJECT_NO_LISTENER 8
#define REJECT_CONSUMER 28

struct link {
	struct mailbox here, there;
	uint8_t lifetime;
	bool exists, connected, has_qp, had_dreq, closed, in_timewait;
};

struct scripted_engine {
	struct engine_setup setup;
	struct link *links;
	struct post post;
	struct alarms timewaits;
	struct letter last; /* the one behind the last event */
	struct qp_attrs sample;
	uint64_t ids, qps;
	bool ever_connected, removed, is_mute;
};

static const char *script(void)
{
	return getenv("SCRIPT") ? getenv("SCRIPT") : "";
}

static bool scripted(const char *what)
{
	return strcmp(script(), what) == 0;
}

static void stick_if(const char *what)
{
	while (scripted(what))
		pause();
}

/* Whether the script is @prefix and then the name of a message that SCRIPT_LOG holds. */
static bool scripted_after(const char *prefix)
{
	const char *path = getenv("SCRIPT_LOG");
	bool was_sent = false;
	char name[16];
	FILE *log;

	if (!path || strncmp(script(), prefix, strlen(prefix)) != 0)
		return false;
	log = fopen(path, "re");
	if (!log)
		return false;
	while (!was_sent && fscanf(log, "%15s", name) == 1)
		was_sent = strcmp(name, script() + strlen(prefix)) == 0;
	fclose(log);
	return was_sent;
}

static int require_device(struct error *err)
{
	return 0;
}

static void show_engine(struct check_context *check)
{
	check_report(check, true, "scripted");
}

static const struct host_check host_checks[] = {
	{ "engine", FINDING_OK, show_engine, "any", NULL },
	{ 0 },
};

static int probe(const union address *address, struct device_facts *facts)
{
	struct subnet loopback;

	stick_if("stuck=probe");
	if (!subnet_read("127.0.0.0/8", &loopback) || !subnet_holds(&loopback, address))
		return -ENODEV;
	text_copy(facts->name, sizeof(facts->name), "script0");
	facts->transport = scripted("iwarp") ? TRANSPORT_IWARP : TRANSPORT_ROCE;
	facts->gid_type = scripted("roce=1") ? GID_ROCE_V1 : GID_ROCE_V2;
	facts->port = 1;
	facts->active = true;
	facts->has_cm_timers = !scripted("iwarp");
	facts->max_qp = facts->max_cqe = facts->max_qp_wr = facts->max_srq_wr = 1 << 20;
	return 0;
}

static void close_engine(void *state)
{
	struct scripted_engine *engine = state;
	uint64_t *leaked = engine->setup.facts->leaked;

	stick_if("stuck=close");
	leaked[RESOURCE_CM_ID] = engine->ids;
	leaked[RESOURCE_QP] = engine->qps;
	leaked[RESOURCE_CQ] = leaked[RESOURCE_MR] = 0;
	post_close(&engine->post);
	alarms_free(&engine->timewaits);
	free(engine->links);
	free(engine);
}

static void *open_engine(const struct engine_setup *setup, struct error *err)
{
	struct scripted_engine *engine = memory_new(1, sizeof(*engine));
	const bool serves = setup->role == ROLE_SERVER;

	stick_if("stuck=open");
	if (scripted_after("exit-after="))
		_exit(EXIT_FAILURE);
	engine->setup = *setup;
	engine->is_mute = scripted("mute") || scripted_after("mute-after=");
	engine->links = memory_new(setup->slots, sizeof(*engine->links));
	alarms_init(&engine->timewaits, setup->slots);
	if (post_open(&engine->post, serves ? setup->ports[0] : 0)) {
		error_set(err, STATUS_CANNOT_RUN, "cannot open the scripted engine: %s",
			  strerror(errno));
		close_engine(engine);
		return NULL;
	}
	for (size_t i = 0; serves && i < setup->port_count; i++, setup->facts->listeners++)
		setup->ports[i] = engine->post.port;
	if (setup->measures_cm_timeout)
		setup->facts->cm_timeout = CM_UPSTREAM_TIMEOUT;
	return engine;
}

static void fds(const void *state, int fds[ENGINE_FDS])
{
	const struct scripted_engine *engine = state;

	fds[0] = engine->post.fd;
	fds[1] = fds[2] = -1;
}

static bool wake(void *state, int which)
{
	return true;
}

static uint64_t next_due_ns(const void *state)
{
	const struct scripted_engine *engine = state;
	const uint64_t look_ns = getenv("SCRIPT_REMOVAL") ? system_now_ns() + 50 * MS : NEVER;

	return min_u64(min_u64(alarms_next(&engine->timewaits).at_ns, look_ns),
		       post_next_due_ns(&engine->post));
}

static int tell_self(struct scripted_engine *engine, const struct link *link,
		     struct conn_event event)
{
	return post_send(&engine->post, &(struct letter){ .to = link->here, .event = event });
}

/* @event is what the other end is to get. */
static int tell_peer(struct scripted_engine *engine, const struct link *link, const char *name,
		     struct conn_event event)
{
	FILE *log = getenv("SCRIPT_LOG") ? fopen(getenv("SCRIPT_LOG"), "ae") : NULL;
	struct letter letter = { .to = link->there, .from = link->here, .event = event };

	if (log) {
		fprintf(log, "%s\n", name);
		fclose(log);
	}
	if (event.data_length)
		memcpy(letter.data, event.data, event.data_length);
	return post_send(&engine->post, &letter);
}

static void begin_timewait(struct scripted_engine *engine, struct link *link)
{
	const uint64_t exponent = engine->setup.role == ROLE_CLIENT ?
					  cm_ack_exponent(0, link->lifetime) :
					  link->lifetime + 1U;

	if (!link->in_timewait)
		alarms_set(&engine->timewaits, link->here.slot,
			   system_now_ns() + cm_kernel_ns(exponent));
	link->in_timewait = true;
}

static struct link *create(struct scripted_engine *engine, uint32_t slot)
{
	struct link *link = &engine->links[slot];

	*link = (struct link){ .here = { engine->post.port, slot, link->here.generation + 1 },
			       .exists = true };
	engine->ids++;
	return link;
}

static int create_qp(struct scripted_engine *engine, struct link *link, struct engine_call *call)
{
	if (engine->setup.plan->no_qp)
		return 0;
	if (strncmp(script(), "qps=", 4) == 0 && engine->qps >= strtoull(script() + 4, NULL, 10))
		return -ENOMEM;
	link->has_qp = true;
	engine->qps++;
	call->qpn = 17 + call->slot;
	return 0;
}

static int resolve_route(struct scripted_engine *engine, struct link *link)
{
	const struct plan *plan = engine->setup.plan;

	link->lifetime = (uint8_t)or_default(plan->packet_lifetime,
					     or_default(plan->ack_timeout, USUAL_LIFETIME + 1) - 1);
	link->there = (struct mailbox){ engine->setup.ports[0], ENGINE_NO_SLOT, 0 };
	engine->setup.facts->packet_lifetime = link->lifetime;
	return tell_self(engine, link,
			 (struct conn_event){ .type = EVENT_ROUTE_RESOLVED,
					      .packet_lifetime = link->lifetime });
}

static int disconnect(struct scripted_engine *engine, struct link *link)
{
	if (link->closed)
		return 0;
	link->closed = true;
	if (link->had_dreq)
		begin_timewait(engine, link);
	return tell_peer(engine, link, link->had_dreq ? "DREP" : "DREQ",
			 (struct conn_event){ .type = EVENT_DISCONNECTED });
}

static int reject(struct scripted_engine *engine, struct link *link, int32_t reason,
		  const uint8_t *data, size_t length)
{
	link->closed = true;
	return tell_peer(engine, link, "REJ",
			 (struct conn_event){ .type = EVENT_REJECTED,
					      .status = reason,
					      .data = data,
					      .data_length = length });
}

/* Like the kernel, tells the other end of a connection that is still open. */
static int destroy(struct scripted_engine *engine, struct link *link)
{
	int error = 0;

	stick_if("stuck=destroy");
	if (link->connected)
		error = disconnect(engine, link);
	else if (!link->closed && link->there.generation)
		error = reject(engine, link, REJECT_CONSUMER, NULL, 0);
	if (link->has_qp && !scripted("leak"))
		engine->qps--;
	if (link->exists)
		engine->ids--;
	link->exists = link->has_qp = false;
	alarms_set(&engine->timewaits, link->here.slot, NEVER);
	return error;
}

static const struct qp_attrs *sample_qp(struct scripted_engine *engine, uint64_t attempt)
{
	static const char order[] = "rnr-timer=";

	if (strncmp(script(), order, strlen(order)) != 0 || !attempt_samples_qp(attempt))
		return NULL;
	qp_attr_set(&engine->sample, QP_MIN_RNR_TIMER,
		    strtoull(script() + strlen(order), NULL, 10));
	return &engine->sample;
}

static int perform(void *state, struct engine_call *call)
{
	struct scripted_engine *engine = state;
	struct link *link = &engine->links[call->slot];
	struct conn_event event = { .data = call->data, .data_length = call->data_length };

	switch (call->action) {
	case ACTION_CREATE_ID:
		create(engine, call->slot);
		break;
	case ACTION_RESOLVE_ADDR:
		return tell_self(engine, link, (struct conn_event){ .type = EVENT_ADDR_RESOLVED });
	case ACTION_RESOLVE_ROUTE:
		return resolve_route(engine, link);
	case ACTION_CREATE_QP:
		return create_qp(engine, link, call);
	case ACTION_CONNECT:
		event.type = EVENT_CONNECT_REQUEST;
		event.packet_lifetime = link->lifetime;
		return tell_peer(engine, link, "REQ", event);
	case ACTION_ACCEPT:
		event.type = EVENT_CONNECT_RESPONSE;
		return tell_peer(engine, link, "REP", event);
	case ACTION_REJECT:
		return reject(engine, link, REJECT_CONSUMER, call->data, call->data_length);
	case ACTION_ESTABLISH:
		link->connected = engine->ever_connected = true;
		return tell_peer(engine, link, "RTU",
				 (struct conn_event){ .type = EVENT_ESTABLISHED });
	case ACTION_SEND:
		if (tell_self(engine, link,
			      (struct conn_event){ .type = EVENT_COMPLETIONS,
						   .completed = call->send_to }))
			return -ENOMEM;
		return tell_peer(
			engine, link, "data",
			(struct conn_event){ .type = EVENT_COMPLETIONS,
					     .received = call->send_to - call->send_from });
	case ACTION_DISCONNECT:
		return disconnect(engine, link);
	case ACTION_DESTROY:
		return destroy(engine, link);
	case ACTION_READY_QP:
		call->qp_attrs = sample_qp(engine, call->attempt);
		break;
	case ACTION_NOTIFY:
	case ACTION_RECEIVE:
	case ACTION_COUNT:
		break;
	}
	return 0;
}

static void adopt(void *state, uint32_t slot)
{
	struct scripted_engine *engine = state;
	struct link *link = create(engine, slot);

	link->there = engine->last.from;
	link->lifetime = engine->last.event.packet_lifetime;
	engine->setup.facts->packet_lifetime = link->lifetime;
}

static void refuse(void *state, const void *data, uint8_t length)
{
	struct scripted_engine *engine = state;

	reject(engine, &(struct link){ .there = engine->last.from }, REJECT_CONSUMER, data, length);
}

/* Returns whether the last letter is an event for the caller. */
static bool take_letter(struct scripted_engine *engine)
{
	const struct letter *letter = &engine->last;
	const enum conn_event_type type = letter->event.type;
	struct link sender = { .there = letter->from }, *link;

	if (type == EVENT_CONNECT_REQUEST && engine->setup.plan->no_listener) {
		reject(engine, &sender, REJECT_NO_LISTENER, NULL, 0);
		return false;
	}
	if (type == EVENT_CONNECT_REQUEST)
		return !engine->is_mute;
	link = &engine->links[letter->to.slot];
	if (!link->exists || link->here.generation != letter->to.generation) {
		if (type == EVENT_CONNECT_RESPONSE)
			reject(engine, &sender, REJECT_CONSUMER, NULL, 0);
		return false;
	}
	if (type == EVENT_CONNECT_RESPONSE)
		link->there = letter->from;
	else if (type == EVENT_ESTABLISHED)
		link->connected = engine->ever_connected = true;
	else if (type == EVENT_REJECTED)
		link->closed = true;
	else if (type == EVENT_DISCONNECTED && link->closed)
		begin_timewait(engine, link);
	else if (type == EVENT_DISCONNECTED)
		link->had_dreq = true;
	return true;
}

static enum engine_poll poll_engine(void *state, enum engine_queue queue,
				    struct engine_event *event)
{
	struct scripted_engine *engine = state;
	const struct alarm timewait = alarms_next(&engine->timewaits);
	const char *removal = getenv("SCRIPT_REMOVAL");

	if (queue != ENGINE_CM)
		return ENGINE_DRAINED;
	if (engine->ever_connected)
		stick_if("stuck=poll");
	if (engine->ever_connected && scripted("broken")) {
		errno = EIO;
		return ENGINE_BROKEN;
	}
	if (removal && !engine->removed && !access(removal, F_OK)) {
		engine->removed = true;
		*event = (struct engine_event){ ENGINE_NO_SLOT, { .type = EVENT_DEVICE_REMOVAL } };
		return ENGINE_GOT_EVENT;
	}
	if (timewait.at_ns <= system_now_ns()) {
		alarms_set(&engine->timewaits, timewait.item, NEVER);
		*event = (struct engine_event){ timewait.item, { .type = EVENT_TIMEWAIT_EXIT } };
		return ENGINE_GOT_EVENT;
	}
	while (post_receive(&engine->post, &engine->last)) {
		if (!take_letter(engine))
			continue;
		*event = (struct engine_event){ engine->last.to.slot, engine->last.event };
		event->what.data = engine->last.data;
		return ENGINE_GOT_EVENT;
	}
	return ENGINE_DRAINED;
}

const struct engine_ops *engine_default(void)
{
	static const struct engine_ops ops = {
		.require_device = require_device,
		.host_checks = host_checks,
		.probe = probe,
		.open = open_engine,
		.close = close_engine,
		.fds = fds,
		.wake = wake,
		.next_due_ns = next_due_ns,
		.perform = perform,
		.poll = poll_engine,
		.adopt = adopt,
		.refuse = refuse,
	};

	return &ops;
}
